//! The rules of version 1 that later ones have superseded. They are here only so that stored journals verify.

use std::sync::Arc;

use hourbook_types::{Instant, Offsets, Text, Tree, Zone};

use crate::{
    credit::account::Account,
    entry::{Effect, Entry},
    months::{Accrual, Doubt, Gap, Months},
    state::State,
};

pub const VERSION: u8 = 1;

/// The offsets that the database of version 1 gave. A line has the names of the zones that share them, joined by commas,
/// the first offset, and each change as `SECONDS SINCE THE LAST:OFFSET`. They are from IANA's database, which is in the
/// public domain.
const ZONES: &str = include_str!("zones.txt");
/// The start of 2045, where that table ends.
const ZONES_UNTIL_SECONDS: i64 = 2_366_841_600;

/// A ledger journaled only the name of its zone. `None` for a name that came later.
pub fn offsets(zone: &Zone) -> Option<Offsets> {
    let name = zone.to_string();
    let mut lines = ZONES.lines().filter_map(|line| line.split_once(' '));
    let mut figures = lines.find(|(names, _)| names.split(',').any(|listed| listed == name))?.1.split(' ');
    let initial = figures.next()?.parse().ok()?;
    let mut at = Instant::EPOCH;
    let changes = figures.map(|change| {
        let (wait, offset) = change.split_once(':')?;
        at = at.plus_seconds(wait.parse().ok()?);
        Some((at, offset.parse().ok()?))
    });
    Some(Offsets {
        initial,
        changes: changes.collect::<Option<_>>()?,
        until: Instant::EPOCH.plus_seconds(ZONES_UNTIL_SECONDS),
    })
}

/// A run was charged 0 if its rate priced only GPUs, and no report had counted them.
pub(crate) use crate::runs::pricing::price_as_reported as price;

/// A gap began at the last message of any partition, and so missed a loss on one while the others were being read.
pub fn gap_start(months: &Months) -> Option<Instant> {
    months.heard_at
}

/// Only sweeps made up for a gap, and only those of every cluster.
pub fn is_gap_mended(state: &State, gap: &Gap) -> bool {
    !state.sweeps.is_empty()
        && state.sweeps.values().all(|swept| swept.from <= gap.from && gap.through <= swept.through)
}

/// An import replaced each account that it named, whatever had changed in the ledger, and passed over old names. A
/// project's account kept only the project's people.
pub fn import_tree(state: &mut State, tree: &Tree) {
    for (name, branch) in tree {
        if state.aliases.contains_key(name) {
            continue;
        }
        let mut branch = branch.clone();
        if let Some(project) = state.project_of(name).and_then(|number| state.projects.get(&number)) {
            branch.users.retain(|user, _| project.people.contains_key(user));
        }
        let Account { branch: known, provenance, .. } = Arc::make_mut(state.accounts.entry(name.clone()).or_default());
        provenance.has_lost_members |= known.as_ref().is_some_and(|known| !known.users.is_empty());
        (provenance.is_from_slurm, provenance.parent, provenance.shares) = (true, None, None);
        *known = Some(branch);
    }
}

/// A close held what it overrode as sentences.
pub fn month_closed(doubts: &[Doubt], accruals: Vec<Accrual>) -> Effect {
    let overridden = doubts.iter().map(|doubt| Text::fitted(&doubt.to_string())).collect();
    Effect::MonthClosed { overridden, doubts: Vec::new(), accruals }
}

/// Gives `expected` the sentences that were stored, whose wording is no part of any rule. Their number is.
pub fn keep_wording(expected: &mut Entry, stored: &Entry) {
    if let (Some(Effect::MonthClosed { overridden, .. }), Some(Effect::MonthClosed { overridden: worded, .. })) =
        (&mut expected.effect, &stored.effect)
        && overridden.len() == worded.len()
    {
        overridden.clone_from(worded);
    }
}
