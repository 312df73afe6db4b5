//! What Slurm shows, in the ledger's terms.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_api::{Limits, Room, WaitingJob};
use hourbook_types::{AccountName, Branch, Text, Tree};

use super::claims::Claims;
use crate::{
    billing::Billing,
    slurm::{AssociationKey, Associations, Counters, Pending, Setting},
    survey::Survey,
};

/// Enough to spend any part that a sync could move.
const MAX_WAITING_PER_ACCOUNT: usize = 200;

/// Without the associations that the agent made only to close a partition.
pub fn tree(associations: &Associations, claims: &Claims) -> Tree {
    let mut tree = Tree::new();
    for (place, association) in associations.iter().filter(|(place, _)| !claims.gates.contains(place)) {
        let Ok(account) = place.account.parse::<AccountName>() else { continue };
        let shares =
            association.settings.get(&Setting::Shares).and_then(|shares| shares.parse().ok()).unwrap_or_default();
        let branch: &mut Branch = tree.entry(account).or_default();
        match place.user.parse::<Text>() {
            // A user's plain association comes before those with partitions, and its shares stand.
            Ok(user) => _ = branch.users.entry(user).or_insert(shares),
            Err(_) => {
                branch.shares = shares;
                branch.parent = association.parent.parse().ok().filter(|parent| *parent != AccountName::ROOT);
            }
        }
    }
    tree
}

pub fn by_account(places: &BTreeSet<AssociationKey>) -> BTreeMap<AccountName, BTreeSet<Text>> {
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    for (account, user) in places.iter().filter_map(|place| place.account.parse().ok().zip(place.user.parse().ok())) {
        found.entry(account).or_default().insert(user);
    }
    found
}

pub fn limits(survey: &Survey, counters: &Counters, waiting: &[Pending]) -> Limits {
    let billing = Billing::present(survey);
    let mut limits = Limits::default();
    for ((place, counted), counter) in counters.iter().filter(|(_, counter)| counter.limit.is_some()) {
        let Ok(account) = place.account.parse() else { continue };
        let gauge = billing.gauge(&account);
        for (unit, left) in gauge.worth(*counted, counter.room()).filter(|_| counter.room() > 0) {
            limits.rooms.push(Room { account: account.clone(), user: place.user.parse().ok(), left, unit });
        }
        if place.is_account() && survey.forgets_usage() {
            let spent = gauge.worth(*counted, counter.committed.into());
            limits.decaying += spent.filter(|(unit, _)| *unit == survey.policy().first_unit()).map(|(_, su)| su).sum();
        }
    }
    let mut counts = BTreeMap::<_, usize>::new();
    let oldest = waiting.iter().filter(|job| {
        *counts.entry(&job.account).and_modify(|count| *count += 1).or_insert(1) <= MAX_WAITING_PER_ACCOUNT
    });
    for job in oldest {
        let Some((account, user)) = job.account.parse().ok().zip(job.user.parse::<Text>().ok()) else { continue };
        limits.waiting.extend(billing.gauge(&account).needs(survey, job).into_iter().map(|(unit, cost)| WaitingJob {
            account: account.clone(),
            user: user.clone(),
            submit: job.submit,
            cost,
            unit,
            lacks_credit: job.lacks_credit,
        }));
    }
    limits
}
