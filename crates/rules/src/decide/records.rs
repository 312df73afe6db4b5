//! Entries that move no credit: policies, keys, rejections, sweeps and Kafka positions.

use hourbook_types::{Day, Digest, Instant, Label, MAX_AHEAD_SECONDS, Policy, Swept, Text};

use super::{Draft, Recalled, billing::check_keeps_measure, dated};
use crate::{
    command::Source,
    entry::{Effect, EntryKind},
    refusal::Refusal,
    state::State,
};

pub(super) fn set_policy(
    state: &State,
    policy: &Policy,
    from: Option<Day>,
    now: Instant,
) -> Result<Option<Draft>, Refusal> {
    policy.check_sound()?;
    let from = dated(state, from, now);
    // An account whose kind is gone would lose its grants without a word.
    for (name, account) in &state.accounts {
        let kind = account.registration.as_ref().and_then(|registration| registration.kind.as_ref());
        if let Some(kind) = kind.filter(|kind| !policy.kinds.contains_key(*kind)) {
            return Err(Refusal::field(
                "kinds",
                format!("account {name} is of kind {kind}; keep a [kinds.{kind}] table"),
            ));
        }
    }
    policy.meters.iter().try_for_each(|(name, meter)| check_keeps_measure(state, name, meter.measure.as_str()))?;
    Ok((policy != state.policies.on(from))
        .then(|| Draft::dated(EntryKind::Policy, state, from, Effect::Policy { from })))
}

pub(super) fn resolve(rejection: &Digest, recalled: &Recalled) -> Result<Option<Draft>, Refusal> {
    let unknown =
        || Refusal::Unknown(format!("there is no rejection {rejection}; `hourbook rejected list` shows them"));
    Ok(recalled.rejection.ok_or_else(unknown)?.is_none().then(|| Draft::plain(EntryKind::Resolution)))
}

pub(super) fn advance(state: &State, source: Option<&Source>) -> Option<Draft> {
    let Some(Source::Kafka(position)) = source else { return None };
    let stored = state.positions.get(&(position.topic.clone(), position.partition));
    (stored != Some(position)).then(|| Draft::plain(EntryKind::Position))
}

pub(super) fn sweep(state: &State, cluster: &Label, swept: Swept, now: Instant) -> Result<Option<Draft>, Refusal> {
    if swept.through < swept.from || swept.through - now > MAX_AHEAD_SECONDS {
        return Err(Refusal::field("swept", "it must end after it begins and not in the future; check both clocks"));
    }
    let adds = state.sweeps.get(cluster).is_none_or(|known| known.joined(swept) != *known);
    Ok(adds.then(|| Draft::plain(EntryKind::Sweep)))
}

pub(super) fn rotate_key(state: &State, retired: Option<&Text>, key: &Text) -> Result<Draft, Refusal> {
    if let Some((_, present)) = state.keys.last_key_value().filter(|(_, present)| Some(*present) != retired) {
        return Err(Refusal::Conflict(format!("the key in use is {present}; retire that one")));
    }
    if retired == Some(key) || state.keys.values().any(|used| used == key) {
        return Err(Refusal::Conflict(format!("the key {key} was used before; make a new one")));
    }
    Ok(Draft::plain(EntryKind::Key))
}

pub(super) fn confirm_date(state: &State, day: Day, now: Instant) -> Result<Draft, Refusal> {
    let today = state.today(now);
    if day != today {
        return Err(Refusal::field(
            "today",
            format!("the ledger's clock says {today}; if that is wrong, mend the clock"),
        ));
    }
    Ok(Draft::plain(EntryKind::Clock))
}
