//! Who may use which partition and QOS.

use std::collections::BTreeSet;

use hourbook_reports::controls::Controls;

use hourbook_rules::clusters::Area;

use super::{
    plan::{Plan, Planner, user_of},
    tree::Node,
};
use crate::slurm::{AssociationKey, Setting};

impl Planner<'_> {
    /// Slurm prefers a user's association for a partition to their plain one, so one that may run no job closes it.
    pub(super) fn close_partitions(&mut self, plan: &mut Plan) {
        let mut closed = BTreeSet::new();
        for (name, node) in self.tree.accounts().filter(|_| self.manages(Area::Gates)) {
            let Some(controls) = self.controls.get(name) else { continue };
            for place in node.users.iter().filter(|place| !controls.removed_users.contains(place.user.as_str())) {
                let barred = &user_of(controls, place).closed_partitions;
                let partitions = self.sight.survey.partitions.iter().map(|partition| partition.name.to_lowercase());
                let partitions =
                    partitions.filter(|name| barred.iter().any(|barred| barred.as_str().eq_ignore_ascii_case(name)));
                let reached = partitions.filter(|name| place.partition.is_empty() || place.partition == *name);
                closed.extend(reached.map(|partition| AssociationKey { partition, ..place.clone() }));
            }
        }
        for place in &self.sight.claims.gates {
            let has_plain = self.sight.associations.contains_key(&AssociationKey::of_user(&place.account, &place.user));
            if has_plain && closed.contains(place) || self.is_busy(place) {
                plan.gates.insert(place.clone());
            } else {
                plan.removals.insert(place.clone());
            }
        }
        for place in closed {
            if !self.sight.associations.contains_key(&place) && self.add(place.clone(), "", plan) {
                plan.set(&place, Setting::Shares, "parent");
                plan.gates.insert(place.clone());
            }
            plan.set(&place, Setting::Jobs, 0);
        }
    }

    pub(super) fn gate_qos(&self, node: &Node, controls: &Controls, plan: &mut Plan) {
        let exists = |name: &&str| self.sight.survey.find_qos(name).is_some();
        let low = controls.low_qos.as_ref().map(|name| name.as_str()).filter(exists);
        for place in node.users.iter().filter(|_| self.manages(Area::Gates)) {
            let gated = &user_of(controls, place).gated_qos;
            if low.is_none() && gated.is_empty() {
                continue;
            }
            let usual = self.usual_qos(place);
            let mut allowed = usual.clone();
            for (name, is_allowed) in gated.iter().filter(|(name, _)| exists(&name.as_str())) {
                _ = if *is_allowed { allowed.insert(name.as_str()) } else { allowed.remove(name.as_str()) };
            }
            let allowed = low.map_or(allowed, |low| BTreeSet::from([low]));
            // An empty list would be the inherited one, so the user is stopped instead.
            let Some(first) = allowed.first().map(|first| *allowed.get("normal").unwrap_or(first)) else {
                plan.set(place, Setting::Jobs, 0);
                continue;
            };
            if allowed != usual {
                plan.set(place, Setting::Qos, Vec::from_iter(allowed.iter().copied()).join(","));
                if self.inherited(place, Setting::DefaultQos).first().is_some_and(|usual| !allowed.contains(usual)) {
                    plan.set(place, Setting::DefaultQos, first);
                }
            }
        }
    }

    /// Without the agent: the association's own value, then those above it.
    fn inherited(&self, place: &AssociationKey, setting: Setting) -> Vec<&str> {
        let places =
            [place.clone()].into_iter().chain(self.tree.ancestry(&place.account).map(AssociationKey::of_account));
        places.filter_map(|place| self.sight.claims.underlying(self.sight.associations, &place, setting)).collect()
    }

    /// A list takes the place of the one above it, unless its names begin with `+` or `-`.
    fn usual_qos(&self, place: &AssociationKey) -> BTreeSet<&str> {
        let mut usual = BTreeSet::new();
        for list in self.inherited(place, Setting::Qos).into_iter().rev() {
            usual.retain(|_| list.starts_with(['+', '-']));
            for name in list.split(',') {
                _ = match name.strip_prefix('-') {
                    Some(name) => usual.remove(name),
                    None => usual.insert(name.trim_start_matches('+')),
                };
            }
        }
        usual
    }
}
