//! From the ledger's controls to the settings that each association should have. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_reports::controls::{Controls, UserControls};

use hourbook_rules::clusters::Area;
use hourbook_types::Text;

use super::{
    claims::Claims,
    tree::{Node, Tree},
};
use crate::{
    billing::Billing,
    slurm::{AssociationKey, Associations, Change, Counted, Counters, Pending, Setting},
    survey::Survey,
};

/// Enough steps to rank by, and few enough that a little use changes nothing.
const PRIORITY_STEPS: f64 = 1_000.0;

/// All that a pass has read.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    pub survey: &'a Survey,
    pub controls: &'a [Controls],
    /// Logins that Slurm has, each with the ledger's new one.
    pub renames: &'a BTreeMap<Text, Text>,
    pub associations: &'a Associations,
    pub counters: &'a Counters,
    pub claims: &'a Claims,
    /// Accounts and users with a job running or waiting, whose association Slurm would not remove.
    pub busy: &'a BTreeSet<(String, String)>,
    /// Oldest first. Empty unless some credit is divided, or some limit goes by the jobs that wait.
    pub waiting: &'a [Pending],
    /// By account, the nodes that it uses on partitions which count against no cap.
    pub uncounted_nodes: &'a BTreeMap<AssociationKey, u64>,
    pub leaves_all: bool,
}

#[derive(Default)]
pub struct Plan {
    /// Parents first, with the accounts that move.
    pub additions: Vec<Change>,
    pub renames: Vec<Change>,
    pub settings: BTreeMap<(AssociationKey, Setting), String>,
    pub removals: BTreeSet<AssociationKey>,
    pub gates: BTreeSet<AssociationKey>,
    /// Accounts in which no paid job may start.
    pub blocked: BTreeSet<String>,
    /// Slurm's accounts that the ledger has.
    pub managed: usize,
    /// Whether some credit is divided among several associations.
    pub divides: bool,
    /// Whether Slurm counts some account's jobs otherwise than they cost, so that its limit goes by those that wait.
    pub follows_waiting: bool,
    pub warnings: Vec<String>,
}

pub(super) struct Planner<'a> {
    pub sight: Sight<'a>,
    pub tree: Tree,
    pub billing: Billing<'a>,
    /// By Slurm's name for the account.
    pub waiting: BTreeMap<&'a str, Vec<&'a Pending>>,
    /// By every name that Slurm may have for the account.
    pub controls: BTreeMap<&'a str, &'a Controls>,
}

pub fn plan(sight: Sight) -> Plan {
    let names = sight.controls.iter().flat_map(|controls| {
        controls.former_names.iter().chain([&controls.account]).map(move |name| (name.as_str(), controls))
    });
    let mut waiting = BTreeMap::<_, Vec<_>>::new();
    sight.waiting.iter().for_each(|job| waiting.entry(job.account.as_str()).or_default().push(job));
    let billing = Billing::present(sight.survey);
    let mut planner =
        Planner { sight, tree: Tree::of(sight.associations), billing, waiting, controls: names.collect() };
    let mut plan = Plan::default();
    planner.add_accounts(&mut plan);
    planner.move_accounts(&mut plan);
    planner.rename_users(&mut plan);
    planner.follow_members(&mut plan);
    planner.close_partitions(&mut plan);
    for counted in Counted::ALL {
        sight.controls.iter().for_each(|controls| planner.limit_credit(controls, counted, &mut plan));
    }
    for (name, node) in planner.tree.accounts() {
        let Some(controls) = planner.controls.get(name) else { continue };
        plan.managed += usize::from(sight.associations.contains_key(&AssociationKey::of_account(name)));
        planner.limit_nodes(name, node, controls, &mut plan);
        planner.freeze(name, node, controls, &mut plan);
        planner.rank(name, node, controls, &mut plan);
        planner.gate_qos(node, controls, &mut plan);
    }
    plan
}

impl Plan {
    pub(super) fn set(&mut self, place: &AssociationKey, setting: Setting, value: impl ToString) {
        self.settings.insert((place.clone(), setting), value.to_string());
    }

    /// One line, however many names there are.
    pub(super) fn warn_of(&mut self, names: Vec<String>, what: &str) {
        let more = if names.len() > 5 { format!(" and {} more", names.len() - 5) } else { String::new() };
        self.warnings
            .extend((!names.is_empty()).then(|| format!("{what}: {}{more}", names[..names.len().min(5)].join(", "))));
    }
}

pub(super) fn user_of<'a>(controls: &'a Controls, place: &AssociationKey) -> &'a UserControls {
    controls.users.get(place.user.as_str()).unwrap_or(&controls.others)
}

impl Planner<'_> {
    pub fn manages(&self, area: Area) -> bool {
        !self.sight.leaves_all && !self.sight.survey.settings.leave.contains(&area)
    }

    /// An account's limit would stop the accounts below it too, so there it goes on its own users.
    fn freeze(&self, name: &str, node: &Node, controls: &Controls, plan: &mut Plan) {
        if !(self.manages(Area::Freezes) && (controls.is_frozen || controls.is_closed)) {
            return;
        }
        plan.blocked.insert(name.into());
        let own = [AssociationKey::of_account(name)];
        for place in if node.children.is_empty() { Vec::from_iter(&own) } else { Vec::from_iter(&node.users) } {
            plan.set(place, Setting::Jobs, 0);
            if controls.is_closed {
                plan.set(place, Setting::Submissions, 0);
            }
        }
    }

    fn rank(&self, name: &str, node: &Node, controls: &Controls, plan: &mut Plan) {
        let (account, survey) = (AssociationKey::of_account(name), self.sight.survey);
        let present = controls.account.as_str();
        if self.manages(Area::Shares) && (name == present || self.tree.get(present).is_none()) {
            controls.shares.iter().for_each(|shares| plan.set(&account, Setting::Shares, shares));
            for place in node.users.iter().filter(|place| place.partition.is_empty()) {
                user_of(controls, place).shares.iter().for_each(|shares| plan.set(place, Setting::Shares, shares));
            }
        }
        // Slurm takes a priority of 0 for none, and would give the parent's.
        let priority = |user: &UserControls| (user.factor.clamp(0.0, 1.0) * PRIORITY_STEPS).round() as u32 + 1;
        match (self.manages(Area::Priority) && survey.pushes_priority(), survey.ranks_by_window()) {
            (true, true) => plan.set(&account, Setting::Priority, priority(&controls.others)),
            (true, false) => {
                node.users
                    .iter()
                    .for_each(|place| plan.set(place, Setting::Priority, priority(user_of(controls, place))));
            }
            (false, _) => {}
        }
    }
}
