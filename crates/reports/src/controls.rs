//! What one cluster must enforce for each account, in the ledger's own units.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_rules::{
    State,
    balance::{balance, holds},
    clusters::Wanted,
    credit::account::Account,
};
use hourbook_types::{
    AccountName, Instant, Label, Policy, Shares, Su, Text, Unit,
    policy::{PastAllocation, Window},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    caps::{CappedUse, Caps},
    fairshare::Standing,
    quote::Ranks,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Controls {
    pub account: AccountName,
    /// Names that it had, and that Slurm may still have.
    pub former_names: Vec<AccountName>,
    /// The one that it has on the cluster, or is to have.
    pub parent: AccountName,
    /// Whether it is to be made there.
    pub is_missing: bool,
    /// Whether it is to be moved under `parent`.
    pub is_misplaced: bool,
    /// Null unless the ledger has some to send.
    pub shares: Option<Shares>,
    /// In SU, with its leeway. Null where the policy only tracks use, or no job draws on SU.
    pub available: Option<Su>,
    /// How much of that the cluster may spend; null for all of it.
    pub part: Option<Su>,
    /// The same for each named unit that jobs draw on. Left out if there is none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = Object)]
    pub units: BTreeMap<Unit, Credit>,
    /// Whether it ever had a deposit.
    pub is_funded: bool,
    pub is_frozen: bool,
    pub is_closed: bool,
    /// The most nodes that it and the rest of its group may run on, where it heads a group.
    pub node_cap: Option<u32>,
    /// The only QOS that its jobs may use.
    pub low_qos: Option<Label>,
    /// Its members, its owner, and others who have a standing in it, by the logins that the cluster has for them.
    pub users: BTreeMap<Text, UserControls>,
    /// For any other user.
    pub others: UserControls,
    pub removed_users: BTreeSet<Text>,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UserControls {
    /// Whether they are to get an association.
    pub is_joining: bool,
    /// The login that the ledger knows them by.
    pub person: Option<Text>,
    /// For a new association.
    pub shares: Option<Shares>,
    /// What is left of their cap, less what their running jobs hold, or the cluster's part of that.
    pub left_of_cap: Option<Su>,
    /// The same for their caps in named units. Left out if they have none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = Object)]
    pub left_of_caps: BTreeMap<Unit, Su>,
    /// Their fairshare factor, from 0 to 1.
    pub factor: f64,
    /// Those that their factor is too low for.
    pub closed_partitions: Vec<Text>,
    /// Each QOS that the policy gates, and whether they may use it.
    pub gated_qos: BTreeMap<Label, bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Credit {
    pub available: Su,
    pub part: Option<Su>,
}

impl Controls {
    /// In each unit that is limited, SU included.
    pub fn credit(&self) -> impl Iterator<Item = (Unit, Credit)> {
        let in_su = self.available.map(|available| (Unit::SU, Credit { available, part: self.part }));
        in_su.into_iter().chain(self.units.iter().map(|(unit, credit)| (*unit, *credit)))
    }

    /// Gives the cluster its part of what is available in each unit.
    pub fn divide(&mut self, mut part_of: impl FnMut(Unit, Su) -> Su) {
        self.part = self.available.map(|available| part_of(Unit::SU, available));
        self.units.iter_mut().for_each(|(unit, credit)| credit.part = Some(part_of(*unit, credit.available)));
    }
}

impl UserControls {
    /// What is left of each of their caps, SU included.
    pub fn caps(&self) -> impl Iterator<Item = (Unit, Su)> {
        let named = self.left_of_caps.iter().map(|(unit, left)| (*unit, *left));
        self.left_of_cap.map(|left| (Unit::SU, left)).into_iter().chain(named)
    }

    pub fn set_cap(&mut self, unit: Unit, left: Su) {
        match unit.named() {
            None => self.left_of_cap = Some(left),
            Some(unit) => _ = self.left_of_caps.insert(unit, left),
        }
    }
}

/// A unit that only a meter draws on stops no job.
pub fn units_of_jobs(policy: &Policy) -> Vec<Unit> {
    let mut units = policy.units();
    units.retain(|unit| *unit == policy.first_unit() || policy.rates.iter().any(|rate| rate.unit == *unit));
    units
}

/// Of the accounts that the cluster has or is to have. `root` has no controls.
pub fn controls(
    state: &State,
    cluster: &Label,
    standings: &[Standing],
    used: &CappedUse,
    now: Instant,
) -> Vec<Controls> {
    let (today, mut former_names) = (state.today(now), BTreeMap::<_, Vec<_>>::new());
    state.aliases.iter().for_each(|(old, present)| former_names.entry(present).or_default().push(old.clone()));
    let (policy, ranks, mut ranked) =
        (state.policies.on(today), Ranks::new(standings.to_vec()), BTreeMap::<_, Vec<_>>::new());
    standings.iter().for_each(|standing| ranked.entry(&standing.account).or_default().push(standing));
    let tree = state.clusters.get(cluster).and_then(|cluster| cluster.tree.as_ref());

    let units = units_of_jobs(policy);

    let of_account = |(name, account): (&AccountName, &std::sync::Arc<Account>)| {
        let former_names = former_names.remove(name).unwrap_or_default();
        let mut wanted = Wanted::of(state, cluster, name, &former_names, account);
        wanted.is_missing &= !account.is_closed(today) && account.branch.is_some();
        if *name == AccountName::ROOT || !(wanted.is_there || wanted.is_missing || tree.is_none()) {
            return None;
        }
        let caps_in = |unit: &Unit| (*unit, Caps::new(account, *unit, holds(state, account, None, now)));
        let caps = Vec::from_iter(units.iter().map(caps_in));
        let of_user = |login: &Text| {
            let user = state.person(login);
            let joining = wanted.joining.get(login);
            let mut own = user_controls(policy, account, ranks.factor(name, Some(&user)));
            for (unit, caps) in &caps {
                let used = used.get(&(name.clone(), *unit)).and_then(|used| used.get(&*user));
                if let Some(cap) = caps.of(&user, used.copied().unwrap_or_default()) {
                    own.set_cap(*unit, cap.left());
                }
            }
            let person = Some(user.into_owned());
            (
                login.clone(),
                UserControls { is_joining: joining.is_some(), shares: joining.copied().flatten(), person, ..own },
            )
        };
        let branches = former_names.iter().chain([name]).filter_map(|name| tree?.get(name));
        let listed = Vec::from_iter(branches.flat_map(|branch| branch.users.keys()));
        let standings = ranked.remove(name).unwrap_or_default();
        let users = standings.iter().flat_map(|standing| &standing.user).chain(listed.iter().copied());
        let users: BTreeSet<&Text> = users.chain(account.members()).chain(&account.terms.owner).collect();
        let removed = listed.into_iter().filter(|login| account.has_removed(&state.person(login)));
        let limited = units.iter().filter(|_| policy.is_prepaid(today));
        let mut credit =
            limited.map(|unit| (*unit, balance(state, name, account, *unit, None, now).spendable())).peekable();
        let mut controls = Controls {
            account: name.clone(),
            parent: wanted.parent.clone(),
            is_missing: wanted.is_missing,
            is_misplaced: wanted.is_misplaced,
            shares: wanted.shares,
            // Where jobs draw on SU, that is the first unit.
            available: credit.next_if(|(unit, _)| unit.is_su()).map(|(_, available)| available),
            part: None,
            units: credit.map(|(unit, available)| (unit, Credit { available, part: None })).collect(),
            is_funded: account.is_funded(),
            is_frozen: state.why_frozen(account, today).is_some(),
            is_closed: account.is_closed(today),
            node_cap: None,
            low_qos: None,
            users: users.into_iter().map(of_user).collect(),
            others: user_controls(policy, account, ranks.factor(name, None)),
            removed_users: removed.cloned().collect(),
            former_names,
        };
        standings.iter().for_each(|standing| by_investment(&policy.fairshare.window, standing, &mut controls));
        Some(controls)
    };
    state.accounts.iter().filter_map(of_account).collect()
}

fn user_controls(policy: &Policy, account: &Account, factor: f64) -> UserControls {
    let closed = policy.admission.partitions.iter().filter(|rules| !rules.takes_factor(factor));
    let gated = policy.admission.qos.iter().filter(|(_, rules)| rules.is_gated());
    let gated = gated.map(|(qos, rules)| {
        let is_approved = !rules.needs_approval || account.terms.approved_qos.contains(qos);
        (qos.clone(), is_approved && rules.takes_factor(factor))
    });
    UserControls {
        factor,
        closed_partitions: closed.flat_map(|rules| rules.names.iter().cloned()).collect(),
        gated_qos: gated.collect(),
        ..UserControls::default()
    }
}

/// Under the `window` algorithm, shares, the node cap and what follows overuse all come from the nodes a group bought.
fn by_investment(terms: &Window, standing: &Standing, controls: &mut Controls) {
    let Some(allocation) = &standing.allocation else { return };
    let is_past = |then| allocation.is_past && terms.past_allocation == then;
    controls.low_qos = terms.low_qos.clone().filter(|_| is_past(PastAllocation::LowQos));
    if allocation.group == controls.account {
        controls.node_cap = if is_past(PastAllocation::Stops) { Some(0) } else { allocation.node_cap };
        controls.shares = Some(standing.shares);
    }
}
