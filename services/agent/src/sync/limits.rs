//! Credit and node caps. A limit on one of Slurm's accounts covers all below it, while the ledger's covers it alone.

use std::collections::BTreeMap;

use hourbook_reports::{
    controls::Controls,
    parts::{Outlet, Waiter, targets},
};
use hourbook_rules::clusters::Area;

use super::{
    plan::{Plan, Planner, user_of},
    tree::Node,
};
use crate::{
    slurm::{AssociationKey, Counted, Counter, Pending, Setting},
    survey::MAX_BILLING_MINUTES,
};

impl Planner<'_> {
    /// Those under any of its names, oldest first.
    fn waiting_in(&self, controls: &Controls) -> Vec<&Pending> {
        let names = controls.former_names.iter().chain([&controls.account]);
        let mut jobs = Vec::from_iter(names.filter_map(|name| self.waiting.get(name.as_str())).flatten().copied());
        jobs.sort_by_key(|job| job.submit);
        jobs
    }

    /// What an account's own jobs may still spend on this cluster, if they are limited on this counter.
    fn room(&self, controls: &Controls, counted: Counted) -> Option<i128> {
        let credit = controls.credit().filter(|_| self.manages(Area::Credit));
        let parts = credit.map(|(unit, credit)| (unit, credit.part.unwrap_or(credit.available))).collect();
        self.billing.gauge(&controls.account).room(self.sight.survey, counted, &parts, &self.waiting_in(controls))
    }

    /// Its own room and that of all below it, each account once by whatever names. None if any of them is unlimited.
    fn pool(&self, name: &str, node: &Node, counted: Counted) -> Option<i128> {
        let family = self.tree.below(name).into_iter().chain([(name, node)]);
        let rooms = family.map(|(name, node)| {
            match self.controls.get(name).and_then(|it| Some((it, self.room(it, counted)?))) {
                Some((controls, room)) => Some((controls.account.as_str(), room.max(0))),
                None => node.users.is_empty().then_some((name, 0)),
            }
        });
        Some(rooms.collect::<Option<BTreeMap<_, _>>>()?.values().sum())
    }

    pub(super) fn limit_credit(&self, controls: &Controls, counted: Counted, plan: &mut Plan) {
        let (survey, gauge) = (self.sight.survey, self.billing.gauge(&controls.account));
        let names = controls.former_names.iter().chain([&controls.account]).map(|name| name.as_str());
        let nodes = Vec::from_iter(names.filter_map(|name| Some((name, self.tree.get(name)?))));
        let mut rooms = BTreeMap::new();
        if let Some(own) = self.room(controls, counted) {
            let is_spent = controls.credit().all(|(_, credit)| survey.billing_minutes(credit.available) <= 0);
            plan.blocked.extend(nodes.iter().filter(|_| is_spent).map(|(name, _)| (*name).to_owned()));
            let mut outlets = Vec::new();
            for (name, node) in &nodes {
                let account = AssociationKey::of_account(name);
                if !node.children.is_empty() {
                    // No limit on a parent can keep its own users off its children's credit.
                    outlets.extend(node.users.iter().filter(|place| !self.is_shut(place, plan)).cloned());
                    rooms.extend(
                        self.pool(name, node, counted).filter(|_| controls.is_funded).map(|pool| (account, pool)),
                    );
                } else if node.users.is_empty() && nodes.iter().any(|(_, other)| !other.users.is_empty()) {
                    rooms.insert(account, own.min(0));
                } else {
                    outlets.push(account);
                }
            }
            rooms.extend(self.divide(counted, own, outlets, plan));
        }
        let mut capped = BTreeMap::<_, (_, Vec<_>)>::new();
        for place in nodes.iter().flat_map(|(_, node)| &node.users).filter(|place| !self.is_shut(place, plan)) {
            let user = user_of(controls, place);
            if user.caps().next().is_some() && self.manages(Area::Caps) {
                capped.entry(&user.person).or_insert((user, Vec::new())).1.push(place.clone());
            }
        }
        for (user, places) in capped.into_values() {
            let mut theirs = self.waiting_in(controls);
            theirs.retain(|job| outlet_of(job, &places).is_some());
            let Some(left) = gauge.room(survey, counted, &user.caps().collect(), &theirs) else { continue };
            for (place, room) in self.divide(counted, left, places, plan) {
                rooms.entry(place).and_modify(|of_credit| *of_credit = room.min(*of_credit)).or_insert(room);
            }
        }
        plan.follows_waiting |= !gauge.is_exact && !rooms.is_empty();
        rooms.iter().for_each(|(place, room)| self.allow(place, counted, *room, plan));
    }

    /// Whether it can start no job anyway.
    fn is_shut(&self, place: &AssociationKey, plan: &Plan) -> bool {
        plan.gates.contains(place) || plan.removals.contains(place)
    }

    /// An association is raised only by what the others have been seen to give up, so it may take another round.
    fn divide(
        &self,
        counted: Counted,
        room: i128,
        places: Vec<AssociationKey>,
        plan: &mut Plan,
    ) -> Vec<(AssociationKey, i128)> {
        if places.len() < 2 || room <= 0 {
            return places.into_iter().map(|place| (place, room)).collect();
        }
        plan.divides = true;
        let survey = self.sight.survey;
        let present = Vec::from_iter(places.iter().map(|place| self.counter(place, counted).room()));
        let waiting = self.sight.waiting.iter().filter_map(|job| {
            let outlet = outlet_of(job, &places)?;
            Some(Waiter {
                submit: job.submit,
                outlet,
                cost: survey.su(survey.cost(job, counted)),
                lacks_credit: job.lacks_credit,
            })
        });
        let targets = targets(survey.su(room), &vec![Outlet::default(); places.len()], waiting.collect());
        let mut slack = (room - present.iter().sum::<i128>()).max(0);
        let rooms = present.into_iter().zip(targets).map(|(present, target)| {
            let step = (survey.billing_minutes(target) - present).min(slack);
            slack -= step.max(0);
            present + step
        });
        places.iter().cloned().zip(rooms).collect()
    }

    fn counter(&self, place: &AssociationKey, counted: Counted) -> Counter {
        self.sight.counters.get(&(place.clone(), counted)).copied().unwrap_or_default()
    }

    /// Slurm's limit is a ceiling on its own counter. Set from the counter each time, it is right whatever that has lost.
    fn allow(&self, place: &AssociationKey, counted: Counted, room: i128, plan: &mut Plan) {
        let counter = self.counter(place, counted);
        // Without `safe`, a ceiling under what running jobs will reach would kill them.
        let is_safe = self.sight.survey.configuration.lists("AccountingStorageEnforce", "safe");
        let ceiling =
            (i128::from(counter.committed) + if is_safe { room } else { room.max(0) }).clamp(0, MAX_BILLING_MINUTES);
        // While a job runs, the two halves of the counter are each rounded down, and their sum wavers by one.
        let present = self.sight.associations.get(place).and_then(|found| found.settings.get(&counted.limit()));
        let near =
            present.and_then(|present| present.parse::<i128>().ok()).filter(|present| (present - ceiling).abs() <= 1);
        plan.set(place, counted.limit(), near.filter(|_| counter.is_moving).unwrap_or(ceiling));
    }

    pub(super) fn limit_nodes(&self, name: &str, node: &Node, controls: &Controls, plan: &mut Plan) {
        let survey = self.sight.survey;
        let Some(own) = controls.node_cap.filter(|_| self.manages(Area::Nodes)).map(u64::from) else { return };
        // It would shut the group out of the partitions that are open to all.
        if own == 0 && survey.uncapped_partitions().any(|partition| !survey.escapes_node_caps(partition)) {
            return;
        }
        let below = self.tree.below(name);
        let other_groups: Vec<u64> =
            below.iter().filter_map(|(name, _)| self.controls.get(name)?.node_cap).map(u64::from).collect();
        let account = AssociationKey::of_account(name);
        let uncounted = |place: &AssociationKey| self.sight.uncounted_nodes.get(place).copied().unwrap_or(0);
        let pooled = own + other_groups.iter().sum::<u64>();
        let in_use: u64 = below.iter().map(|(name, _)| uncounted(&AssociationKey::of_account(name))).sum::<u64>()
            + uncounted(&account);
        // Slurm counts the nodes of every job against the cap. A cap of nothing stays nothing, or such jobs would lend it room.
        let with = |cap: u64, in_use: u64| if cap == 0 { 0 } else { cap + in_use };
        plan.set(&account, Setting::Nodes, with(pooled, in_use));
        for place in node.users.iter().filter(|_| pooled != own) {
            plan.set(place, Setting::Nodes, with(own, uncounted(&account)));
        }
        if own == 0 && !node.users.is_empty() {
            plan.blocked.insert(name.into());
        }
    }
}

/// Slurm takes a user's association for the job's partition before their plain one.
fn outlet_of(job: &Pending, places: &[AssociationKey]) -> Option<usize> {
    let fits = |place: &AssociationKey| {
        place.account == job.account
            && (place.is_account() || place.user.eq_ignore_ascii_case(&job.user))
            && (place.partition.is_empty()
                || job.partition.split(',').any(|name| name.eq_ignore_ascii_case(&place.partition)))
    };
    places.iter().rposition(fits)
}
