//! Runs that are booked twice already.

use std::{collections::BTreeMap, iter::repeat};

use foldhash::HashSet;
use hourbook_reports::usage::Filter;
use hourbook_rules::{State, runs::Run};
use hourbook_types::{Feed, Label, RunKey};

use super::{MANY, as_reported, on_other_clusters, shift, tasks};
use crate::{Engine, Error, books::Books};

/// What differs between the two bookings of a run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Likeness {
    Id,
    Times,
    Cluster,
}

impl Likeness {
    pub fn word(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::Times => "times",
            Self::Cluster => "cluster",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Duplicate {
    pub differ_in: Likeness,
    pub extra: Run,
    pub kept: Run,
}

fn place(run: &Run) -> (Label, RunKey) {
    (run.facts.cluster.clone(), run.facts.key())
}

impl Engine {
    /// Reads every run. One that is booked three times stays in two pairs.
    pub fn duplicates(&self) -> Result<Vec<Duplicate>, Error> {
        self.duplicates_among(&self.state(), |_, _| true)
    }

    /// Of the runs that are `wanted`, with clusters joined as in `state`, which may be a dry run's.
    pub fn duplicates_among(
        &self,
        state: &State,
        wanted: impl Fn(Likeness, &Run) -> bool,
    ) -> Result<Vec<Duplicate>, Error> {
        let (mut found, mut extras, mut paired_by_id) = (Vec::new(), HashSet::default(), HashSet::default());
        self.each_page_of_runs(&Filter::default(), None, None, |page| {
            let twins = self.read(|books| page.iter().map(|run| twins(books, run)).collect::<Result<Vec<_>, _>>())?;
            for (run, (differ_in, twin)) in page.iter().zip(twins.value).flat_map(|(run, all)| repeat(run).zip(all)) {
                // Sibling tasks are alike, so each stands for just one other.
                let by_id = differ_in == Likeness::Id;
                let is_free =
                    |run: &Run| !(extras.contains(&place(run)) || by_id && paired_by_id.contains(&place(run)));
                if [run, &twin].iter().all(|run| wanted(differ_in, run) && is_free(run)) {
                    paired_by_id.extend([place(run), place(&twin)].into_iter().filter(|_| by_id));
                    let pair = pair(state, differ_in, [run.clone(), twin]);
                    extras.insert(place(&pair.extra));
                    found.push(pair);
                }
            }
            Ok::<_, Error>(())
        })?;
        let mut counts = BTreeMap::<_, u64>::new();
        let clusters = |pair: &Duplicate| {
            let mut names = [&pair.extra, &pair.kept].map(|run| state.cluster_named(&run.facts.cluster).clone());
            names.sort();
            names
        };
        found.iter().for_each(|pair| *counts.entry(clusters(pair)).or_default() += 1);
        found.retain(|pair| matches!(clusters(pair), [a, b] if a == b) || counts[&clusters(pair)] >= MANY);
        Ok(found)
    }
}

fn twins(books: &mut Books, run: &Run) -> Result<Vec<(Likeness, Run)>, Error> {
    if !run.booked.status.counts_as_usage() {
        return Ok(Vec::new());
    }
    let facts = &*as_reported(run);
    // From the side of the raw id alone, every sibling of a large array would be read for each of them.
    let by_id = if facts.job.is_none() { tasks::counterparts(books, facts)? } else { Vec::new() };
    let by_id = by_id
        .into_iter()
        .filter(|other| tasks::may_be_one(facts, &as_reported(other)))
        .map(|other| (Likeness::Id, other));
    let near = shift::keys_near(&mut books.decider, &facts.cluster, facts)?;
    let by_times = shift::twin(&mut books.decider, facts, &near, false)?;
    let by_times = by_times.filter(|other| [facts.feed, other.facts.feed].contains(&Feed::Sacct));
    let by_cluster = on_other_clusters(&mut books.decider, facts)?.into_iter().map(|other| (Likeness::Cluster, other));
    let all = by_id.chain(by_times.map(|other| (Likeness::Times, other))).chain(by_cluster);
    Ok(all.filter(|(_, other)| other.booked.status.counts_as_usage()).collect())
}

/// One that was refunded goes, since that was the remedy by hand. Otherwise one that was moved stays, or else the
/// one that is likelier to be right.
fn pair(state: &State, differ_in: Likeness, mut both: [Run; 2]) -> Duplicate {
    both.sort_by_key(|Run { facts, booked }| {
        let payer = state.accounts.get(state.resolve(facts.account_or_none()));
        let is_better = match differ_in {
            Likeness::Id => facts.job.is_some(),
            Likeness::Times => facts.feed == Feed::Message,
            Likeness::Cluster => *state.cluster_named(&facts.cluster) == facts.cluster,
        };
        let age = if differ_in == Likeness::Times { booked.seq } else { u64::MAX - booked.seq };
        (std::cmp::Reverse(payer.map(|payer| payer.refunded(facts))), booked.is_moved, is_better, age)
    });
    let [extra, kept] = both;
    Duplicate { differ_in, extra, kept }
}
