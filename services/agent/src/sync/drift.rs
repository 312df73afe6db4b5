//! The difference between the plan and Slurm, and whether it is too drastic to make unasked.

use std::collections::BTreeSet;

use super::{
    claims::{Claim, Claims},
    plan::{Plan, Sight},
};
use crate::slurm::{AssociationKey, Change, Setting};

/// A pass is drastic if it blocks or removes at least so many, and over a quarter of all.
const MIN_DRASTIC_COUNT: usize = 5;

pub struct Drift {
    pub changes: Vec<Change>,
    /// What holds while they are being made.
    pub claims: Claims,
    pub warnings: Vec<String>,
    /// Why it needs `--force`.
    pub alarm: Option<String>,
}

pub fn drift(sight: Sight, mut plan: Plan) -> Drift {
    let present =
        |place: &AssociationKey, setting: &Setting| sight.associations.get(place)?.settings.get(setting).cloned();
    let mut claims = Claims { gates: &sight.claims.gates | &plan.gates, ..sight.claims.clone() };
    let mut changes = std::mem::take(&mut plan.additions);
    for (key @ (place, setting), value) in plan.settings.iter().filter(|((place, _), _)| !plan.removals.contains(place))
    {
        let from = present(place, setting);
        // Shares have no neutral value to go back to, and a ceiling means nothing once the counter has moved.
        if *setting != Setting::Shares {
            let original = from.clone().filter(|from| from != value && setting.counted().is_none());
            let values =
                &mut claims.settings.entry(key.clone()).or_insert(Claim { original, values: Vec::new() }).values;
            values.extend((!values.contains(value)).then(|| value.clone()));
        }
        if from.as_ref() != Some(value) {
            changes.push(Change::Set { place: place.clone(), setting: *setting, from, to: Some(value.clone()) });
        }
    }
    let released = sight.claims.settings.iter().filter(|(key, _)| !plan.settings.contains_key(key));
    for ((place, setting), claim) in released.filter(|((place, _), _)| !plan.removals.contains(place)) {
        let (from, to) = (present(place, setting), claim.original.clone());
        changes.push(Change::Set { place: place.clone(), setting: *setting, from, to });
    }
    changes.extend(plan.removals.iter().map(|place| Change::Remove { place: place.clone() }));

    changes.append(&mut plan.renames);
    let unfit = changes.extract_if(.., |change| !change.is_safe()).map(|change| match change {
        Change::Set { place, setting, to, .. } => format!("{}={} of {place}", setting.name(), to.unwrap_or_default()),
        other => other.place().to_string(),
    });
    let unfit = unfit.collect();
    plan.warn_of(unfit, "not sent, as sacctmgr would misread the name or the number");
    let memberships = changes.iter().filter(|change| matches!(change, Change::Add { .. } | Change::Remove { .. }));
    claims.sent.extend(
        memberships.map(Change::place).filter(|place| !place.is_account() && !claims.gates.contains(place)).cloned(),
    );
    Drift {
        alarm: alarm(sight, &plan, &changes),
        changes,
        claims: claims.following(sight.renames),
        warnings: plan.warnings,
    }
}

fn alarm(sight: Sight, plan: &Plan, changes: &[Change]) -> Option<String> {
    let stops_jobs = |change: &&Change| {
        let Change::Set { place, setting, from, to } = change else { return false };
        let counter = setting.counted().and_then(|counted| sight.counters.get(&(place.clone(), counted)));
        let committed = counter.map_or(0, |counter| counter.committed);
        let is_shut =
            |value: &Option<String>| match (setting, value.as_ref().and_then(|value| value.parse::<u64>().ok())) {
                (Setting::BillingMinutes | Setting::GpuMinutes, Some(ceiling)) => ceiling <= committed,
                (Setting::Jobs | Setting::Nodes, Some(most)) => most == 0,
                _ => false,
            };
        is_shut(to) && !is_shut(from) && sight.associations.contains_key(place) && plan.blocked.contains(&place.account)
    };
    let blocked: BTreeSet<_> =
        changes.iter().filter(stops_jobs).map(|change| change.place().account.as_str()).collect();
    let members = sight.associations.keys().filter(|place| !place.is_account() && !sight.claims.gates.contains(place));
    let (members, removed) = (members.clone().count(), members.filter(|place| plan.removals.contains(place)).count());
    let is_drastic = |count: usize, of: usize| count >= MIN_DRASTIC_COUNT && count * 4 > of;
    if is_drastic(blocked.len(), plan.managed) {
        Some(format!("this pass would block {} of {} accounts", blocked.len(), plan.managed))
    } else {
        is_drastic(removed, members)
            .then(|| format!("this pass would remove {removed} of {members} users' associations"))
    }
}
