//! The ledger's own records: its beginning, its places in Kafka and its keys.

use std::sync::Arc;

use hourbook_types::{Calendar, Day, Instant, RunRecord, Text, Zone};
use uuid::Uuid;

use crate::{
    command::Position,
    decide::billable_history,
    entry::Entry,
    months::{Gap, Month},
    state::State,
    v1,
    versions::Rules,
};

pub(super) fn begin(state: &mut State, ledger: Uuid, zone: &Zone, rules: Option<&Rules>, now: Instant) {
    let offsets = rules.map(|rules| rules.offsets.clone()).or_else(|| v1::offsets(zone));
    state.ledger = ledger;
    state.version = rules.map_or(v1::VERSION, |rules| rules.version);
    state.calendar = Calendar { zone: zone.clone(), offsets: Arc::new(offsets.unwrap_or_default()) };
    state.policies.made = state.today(now);
    state.policies.bills_from = if rules.is_some() { Day::FIRST } else { Day::LAST };
}

pub(super) fn upgrade(state: &mut State, rules: &Rules, from: Day) {
    state.version = rules.version;
    state.calendar.offsets = Arc::new(rules.offsets.clone());
    state.policies.bills_from = state.policies.bills_from.min(from);
    state.join_spellings();
}

pub(super) fn close(state: &mut State, month: Month, seq: u64) {
    state.note_parents();
    state.policies.close_before(month.days().end);
    state.months.invoiced_history = billable_history(state, month.days().end);
    state.months.close(month, seq);
}

pub(super) fn reach(state: &mut State, position: &Position, entry: &Entry) {
    let (fed_by, now) = (&mut state.months.fed_by, entry.recorded_at);
    if let Some(RunRecord { cluster, .. }) = entry.report()
        && !fed_by.get(&position.topic).is_some_and(|clusters| clusters.contains(cluster))
    {
        fed_by.entry(position.topic.clone()).or_default().insert(cluster.clone());
    }
    let partition = (position.topic.clone(), position.partition);
    state.months.heard_at = Some(now);
    state.months.heard_from.insert(partition.clone(), now);
    state.positions.insert(partition, position.clone());
}

pub(super) fn gap(state: &mut State, partition: (Text, i32), now: Instant) {
    let from = match state.version {
        v1::VERSION => v1::gap_start(&state.months),
        _ => state.months.heard_from.get(&partition).copied(),
    };
    state.positions.remove(&partition);
    state.gaps += 1;
    state.months.gaps.push(Gap { topic: partition.0, from: from.unwrap_or(now), through: now });
}

/// The first key enters the journal only when it is replaced.
pub(super) fn rotate_key(state: &mut State, seq: u64, retired: Option<&Text>, key: &Text) {
    if state.keys.is_empty() {
        state.keys.extend(retired.map(|first| (1, first.clone())));
    }
    state.keys.insert(seq, key.clone());
}
