//! The ledger's own records: its beginning, its places in Kafka and its keys.

use std::sync::Arc;

use hourbook_types::{Calendar, Instant, RunRecord, Text, Zone};
use uuid::Uuid;

use crate::{command::Position, entry::Entry, months::Gap, state::State, v1, versions::Rules};

pub(super) fn begin(state: &mut State, ledger: Uuid, zone: &Zone, rules: Option<&Rules>) {
    let offsets = rules.map(|rules| rules.offsets.clone()).or_else(|| v1::offsets(zone));
    state.ledger = ledger;
    state.version = rules.map_or(v1::VERSION, |rules| rules.version);
    state.calendar = Calendar { zone: zone.clone(), offsets: Arc::new(offsets.unwrap_or_default()) };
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
