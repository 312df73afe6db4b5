//! Clusters: their sweeps, their agents, their names and their end.

use std::sync::Arc;

use hourbook_types::{Instant, Label, Swept};

use crate::{
    clusters::{AgentSettings, Cluster, Retirement},
    state::State,
};

pub(crate) fn cluster_mut<'a>(state: &'a mut State, name: &Label) -> &'a mut Cluster {
    Arc::make_mut(state.clusters.entry(name.clone()).or_default())
}

/// A retired cluster whose agent is heard again counts again, from where its sweeps stopped.
fn revive(state: &mut State, name: &Label) {
    let swept = cluster_mut(state, name).retired.take().and_then(|retired| retired.swept);
    state.sweeps.extend(swept.map(|swept| (name.clone(), swept)));
}

pub(super) fn sweep(state: &mut State, name: &Label, swept: Swept) {
    if state.clusters.get(name).is_none_or(|cluster| cluster.retired.is_some()) {
        revive(state, name);
    }
    state.sweeps.entry(name.clone()).and_modify(|known| *known = known.joined(swept)).or_insert(swept);
}

pub(super) fn set_agent(state: &mut State, name: &Label, settings: &AgentSettings) {
    revive(state, name);
    cluster_mut(state, name).agent = Some(settings.clone());
}

pub(super) fn cover(state: &mut State, name: &Label, covered: Swept) {
    cluster_mut(state, name).covered.push(covered);
}

pub(super) fn retire(state: &mut State, name: &Label, at: Instant) {
    cluster_mut(state, name).retired = Some(Retirement { at, swept: state.sweeps.remove(name) });
}

/// Where both names have a tree, settings or sweeps, those of the name that stays stand.
pub(super) fn join(state: &mut State, from: &Label, to: &Label) {
    let aliases = Arc::make_mut(&mut state.cluster_aliases);
    aliases.values_mut().filter(|name| *name == from).for_each(|name| *name = to.clone());
    aliases.insert(from.clone(), to.clone());
    if let Some(old) = state.sweeps.remove(from) {
        state.sweeps.entry(to.clone()).and_modify(|known| *known = known.joined(old)).or_insert(old);
    }
    let old = state.clusters.remove(from).map(Arc::unwrap_or_clone).unwrap_or_default();
    let new = cluster_mut(state, to);
    if new.tree.is_none() {
        (new.tree, new.deleted, new.renames_due) = (old.tree, old.deleted, old.renames_due);
    }
    new.agent = new.agent.take().or(old.agent);
    new.covered.extend(old.covered);
}
