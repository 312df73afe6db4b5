//! Notices one file that has the same jobs under two names of a cluster, as two dumps that were joined do.

use std::hash::BuildHasher;

use foldhash::{HashMap, quality::FixedState};
use hourbook_engine::repeats::{MANY, Namesake};
use hourbook_rules::State;
use hourbook_types::{Label, RunRecord};

/// Dumps of one cluster overlap from their first rows on, so later ones need not be remembered.
const MAX_RUNS: usize = 100_000;

#[derive(Default)]
pub(super) struct Namesakes {
    /// By a hash of the run, the cluster that it was first seen on.
    clusters: HashMap<u64, Label>,
    first: Option<Label>,
    repeats: u64,
}

impl Namesakes {
    /// Gives the cause for a refusal, once there are many.
    pub fn note(&mut self, state: &State, run: &RunRecord) -> Option<Namesake> {
        let has_room = self.clusters.len() < MAX_RUNS;
        if !has_room && self.first.as_ref() == Some(&run.cluster) {
            return None;
        }
        self.first.get_or_insert_with(|| run.cluster.clone());
        let hash = FixedState::default().hash_one((run.key(), run.start, run.cpus, &run.user));
        let known = match has_room {
            true => self.clusters.entry(hash).or_insert_with(|| run.cluster.clone()),
            false => self.clusters.get(&hash)?,
        };
        self.repeats += u64::from(state.cluster_named(known) != state.cluster_named(&run.cluster));
        (self.repeats == MANY).then(|| Namesake {
            known: known.clone(),
            given: run.cluster.clone(),
            runs: MANY,
            example: run.shown_id(),
        })
    }
}
