//! A cluster's tree, its agent's settings, and its end.

use hourbook_types::{Instant, Label, MAX_AHEAD_SECONDS, Swept};

use super::Draft;
use crate::{clusters::AgentSettings, command::TreeChanges, entry::EntryKind, refusal::Refusal, state::State};

pub(super) fn see_trees(state: &State, seen: &[TreeChanges]) -> Option<Draft> {
    let is_news = |TreeChanges { cluster, branches, .. }: &TreeChanges| {
        let known = state.clusters.get(cluster);
        branches.iter().any(|(name, branch)| known.and_then(|known| known.branch(name)) != branch.as_ref())
    };
    seen.iter().any(is_news).then(|| Draft::plain(EntryKind::Tree))
}

pub(super) fn set_agent(state: &State, cluster: &Label, settings: &AgentSettings) -> Result<Option<Draft>, Refusal> {
    if !(1..=AgentSettings::MAX_SCALE).contains(&settings.scale) {
        return Err(Refusal::field("scale", format!("give from 1 to {}", AgentSettings::MAX_SCALE)));
    }
    let known = state.clusters.get(cluster).filter(|known| known.retired.is_none());
    Ok((known.and_then(|known| known.agent.as_ref()) != Some(settings)).then(|| Draft::plain(EntryKind::Cluster)))
}

pub(super) fn retire(state: &State, name: &Label) -> Result<Option<Draft>, Refusal> {
    Ok(state.cluster(name)?.retired.is_none().then(|| Draft::plain(EntryKind::Cluster)))
}

/// The old name may have no run yet, since the dump that has it was refused.
pub(super) fn join(state: &State, from: &Label, to: &Label) -> Result<Option<Draft>, Refusal> {
    if state.cluster_named(from) == state.cluster_named(to) && from != to {
        return Ok(None);
    }
    if let Some(old) = [from, to].into_iter().find(|name| state.cluster_named(name) != *name) {
        let present = state.cluster_named(old);
        return Err(Refusal::Conflict(format!("{old} is an old name of {present}; use that")));
    }
    if from == to {
        return Err(Refusal::field("to", "give the cluster's other name"));
    }
    // Both may be new, if one file had them. Otherwise a name that stays and is unknown is a slip.
    if state.clusters.contains_key(from) {
        state.cluster(to)?;
    }
    Ok(Some(Draft::plain(EntryKind::Cluster)))
}

/// It is of use only for a gap, so no other is kept.
pub(super) fn cover(state: &State, cluster: &Label, covered: Swept, now: Instant) -> Result<Option<Draft>, Refusal> {
    if covered.through < covered.from || covered.through - now > MAX_AHEAD_SECONDS {
        return Err(Refusal::field("covers", "it must end after it begins, and not in the future"));
    }
    let is_of_use = state.months.gaps.iter().any(|gap| gap.from <= covered.through && covered.from <= gap.through);
    Ok((is_of_use && !state.has_all_runs(cluster, covered)).then(|| Draft::plain(EntryKind::Sweep)))
}
