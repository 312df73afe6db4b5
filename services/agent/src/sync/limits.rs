//! Credit and node caps. A limit on one of Slurm's accounts covers all below it, while the ledger's covers it alone.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_reports::controls::Controls;
use hourbook_types::Su;
use rust_decimal::{Decimal, prelude::ToPrimitive};

use super::{
    Area,
    plan::{Plan, Planner, user_of},
    tree::Node,
};
use crate::slurm::{AssociationKey, Setting};

/// Two billion years of a billing of 1, and well within what Slurm can count in seconds.
const MAX_BILLING_MINUTES: i128 = 1_000_000_000_000_000;

impl Planner<'_> {
    /// Rounded down.
    fn billing_minutes(&self, amount: Su) -> i128 {
        let minutes = amount.decimal().saturating_mul(Decimal::from(60 * self.sight.survey.measure.scale));
        minutes.floor().to_i128().unwrap_or(0).clamp(-MAX_BILLING_MINUTES, MAX_BILLING_MINUTES)
    }

    /// What an account's own jobs may still spend, if they are limited.
    fn room(&self, name: &str) -> Option<i128> {
        let available = self.controls.get(name)?.available.filter(|_| self.manages(Area::Credit))?;
        Some(self.billing_minutes(available))
    }

    /// Its own room and that of all below it, each account once by whatever names. None if any of them is unlimited.
    fn pool(&self, name: &str, node: &Node) -> Option<i128> {
        let family = self.tree.below(name).into_iter().chain([(name, node)]);
        let rooms = family.map(|(name, node)| match self.room(name) {
            Some(room) => Some((self.controls[name].account.as_str(), room.max(0))),
            None => node.users.is_empty().then_some((name, 0)),
        });
        Some(rooms.collect::<Option<BTreeMap<_, _>>>()?.values().sum())
    }

    pub(super) fn limit_credit(&self, name: &str, node: &Node, parents: &BTreeSet<&str>, plan: &mut Plan) {
        let (own, controls) = (self.room(name), self.controls[name]);
        let is_parent = !node.children.is_empty() || parents.contains(controls.account.as_str());
        if own.is_some_and(|own| own <= 0) {
            plan.blocked.insert(name.into());
        }
        let whole =
            if is_parent { own.filter(|_| controls.is_funded).and_then(|_| self.pool(name, node)) } else { own };
        whole.into_iter().for_each(|room| self.allow(&AssociationKey::of_account(name), room, plan));
        for place in &node.users {
            let cap = user_of(controls, place).left_of_cap.filter(|_| self.manages(Area::Caps));
            // No limit on a parent can keep its own users off its children's credit.
            let rooms = cap.map(|cap| self.billing_minutes(cap)).into_iter().chain(own.filter(|_| is_parent));
            rooms.min().into_iter().for_each(|room| self.allow(place, room, plan));
        }
    }

    /// Slurm's limit is a ceiling on its own counter. Set from the counter each time, it is right whatever that has lost.
    fn allow(&self, place: &AssociationKey, room: i128, plan: &mut Plan) {
        let counter = self.sight.counters.get(place).copied().unwrap_or_default();
        // Without `safe`, a ceiling under what running jobs will reach would kill them.
        let is_safe = self.sight.survey.configuration.lists("AccountingStorageEnforce", "safe");
        let ceiling =
            (i128::from(counter.committed) + if is_safe { room } else { room.max(0) }).clamp(0, MAX_BILLING_MINUTES);
        // While a job runs, the two halves of the counter are each rounded down, and their sum wavers by one.
        let present = self.sight.associations.get(place).and_then(|found| found.settings.get(&Setting::BillingMinutes));
        let near =
            present.and_then(|present| present.parse::<i128>().ok()).filter(|present| (present - ceiling).abs() <= 1);
        plan.set(place, Setting::BillingMinutes, near.filter(|_| counter.is_moving).unwrap_or(ceiling));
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
