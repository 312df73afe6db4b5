//! Which associations to add and to remove.

use hourbook_rules::clusters::Area;

use super::plan::{Plan, Planner};
use crate::slurm::{AssociationKey, Change, Setting};

impl Planner<'_> {
    /// Says whether it could.
    pub(super) fn add(&mut self, place: AssociationKey, parent: &str, plan: &mut Plan) -> bool {
        let change = Change::Add { place: place.clone(), parent: parent.into() };
        let is_safe = change.is_safe();
        if is_safe {
            self.tree.add(&place, parent);
            plan.additions.push(change);
        }
        is_safe
    }

    pub(super) fn add_accounts(&mut self, plan: &mut Plan) {
        let open = self.sight.controls.iter().filter(|controls| controls.is_missing && self.manages(Area::Accounts));
        let mut missing: Vec<_> = open.filter(|controls| self.tree.get(controls.account.as_str()).is_none()).collect();
        loop {
            let before = missing.len();
            missing.retain(|controls| {
                let (place, parent) = (AssociationKey::of_account(controls.account.as_str()), controls.parent.as_str());
                !(self.tree.get(parent).is_some() && self.add(place, parent, plan))
            });
            if missing.len() == before {
                break;
            }
        }
        let names = missing.iter().map(|controls| format!("{:?}", controls.account.as_str())).collect();
        plan.warn_of(
            names,
            "accounts are not made whose parent Slurm lacks, or whose name has more than letters, digits and _-.@+",
        );
    }

    /// One whose new parent the cluster lacks, or has below it, stays where it is.
    pub(super) fn move_accounts(&mut self, plan: &mut Plan) {
        let mut stuck = Vec::new();
        for controls in self.sight.controls.iter().filter(|controls| controls.is_misplaced) {
            let (name, to) = (controls.account.as_str(), controls.parent.as_str());
            let Some(from) =
                self.tree.get(name).map(|node| node.parent.clone()).filter(|_| self.manages(Area::Accounts))
            else {
                continue;
            };
            if self.tree.get(to).is_none() || self.tree.ancestry(to).any(|above| above == name) {
                stuck.push(name.to_owned());
            } else if from != to {
                self.tree.move_under(name, to);
                plan.additions.push(Change::Move { place: AssociationKey::of_account(name), from, to: to.into() });
            }
        }
        plan.warn_of(stuck, "accounts are not moved whose new parent Slurm lacks, or has below them");
    }

    /// Slurm has no way to join two users, so where it has both logins, both stay.
    pub(super) fn rename_users(&self, plan: &mut Plan) {
        let has = |login: &str| self.sight.associations.keys().any(|place| place.user.eq_ignore_ascii_case(login));
        for (from, to) in self.sight.renames.iter().filter(|(_, to)| self.manages(Area::Members) && !has(to.as_str())) {
            plan.renames.push(Change::Rename { place: AssociationKey::of_user("", from.as_str()), to: to.to_string() });
        }
    }

    pub(super) fn follow_members(&mut self, plan: &mut Plan) {
        if !self.manages(Area::Members) {
            return;
        }
        let (mut joining, mut staying) = (Vec::new(), Vec::new());
        for (name, node) in self.tree.accounts() {
            let Some(controls) = self.controls.get(name) else { continue };
            let takes_members = name == controls.account.as_str() && !controls.is_closed;
            for (user, _) in controls.users.iter().filter(|(_, user)| user.is_joining && takes_members) {
                // The next round adds them, under their new login.
                if plan.renames.iter().any(|change| matches!(change, Change::Rename { to, .. } if to == user.as_str()))
                {
                    continue;
                }
                let place = AssociationKey::of_user(name, user.as_str());
                // One who has associations for some partitions only keeps just those.
                let is_there = node.users.range(&place..).next().is_some_and(|there| there.user == place.user);
                joining.extend((!is_there).then_some(place));
            }
            for place in node.users.iter().filter(|place| controls.removed_users.contains(place.user.as_str())) {
                if self.is_busy(place) {
                    [Setting::Jobs, Setting::Submissions].into_iter().for_each(|setting| plan.set(place, setting, 0));
                    staying.push(format!("{} in {name}", place.user));
                } else {
                    plan.removals.insert(place.clone());
                }
            }
        }
        let would_change =
            |place: &mut AssociationKey| !self.sight.survey.keeps_case && place.user.contains(char::is_uppercase);
        let capitalised =
            joining.extract_if(.., would_change).map(|place| format!("{} in {}", place.user, place.account));
        let why =
            "users are not added whose names Slurm would lower-case; add them so, or set PreserveCaseUser in slurmdbd";
        plan.warn_of(capitalised.collect(), why);
        joining.retain(|place| !self.add(place.clone(), "", plan));
        let unfit = joining.iter().map(|place| format!("{:?} in {}", place.user, place.account)).collect();
        plan.warn_of(unfit, "users are not added whose name has more than letters, digits and _-.@+");
        plan.warn_of(
            staying,
            "removed members can start nothing, and keep their associations until their jobs are gone",
        );
    }

    pub(super) fn is_busy(&self, place: &AssociationKey) -> bool {
        self.sight.busy.contains(&(place.account.clone(), place.user.clone()))
    }
}
