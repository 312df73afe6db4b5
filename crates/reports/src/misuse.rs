//! Jobs chained one after another, which gets round the time limit of a partition meant for short ones.

use std::collections::BTreeMap;

use hourbook_types::{Instant, JobId, Label, RunRecord, Text, policy::Chains};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Chain {
    pub start: Instant,
    pub end: Instant,
    pub cluster: Label,
    pub partition: Text,
    pub user: Text,
    /// What its jobs ran for, together.
    pub elapsed_seconds: u64,
    /// In the order they ran.
    pub jobs: Vec<JobId>,
}

/// Gathers one partition's runs, in any order, keeping little of each.
#[derive(Debug, Default)]
pub struct Links(BTreeMap<(Label, Text), Vec<Link>>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Link {
    start: Instant,
    end: Instant,
    job: JobId,
    elapsed_seconds: u32,
}

impl Links {
    /// A run counts once it has ended, and only if it names its user.
    pub fn add(&mut self, run: &RunRecord) {
        if let (Some(user), Some(end)) = (&run.user, run.end) {
            let link = Link { start: run.start, end, job: run.shown_id(), elapsed_seconds: run.elapsed_seconds };
            self.0.entry((run.cluster.clone(), user.clone())).or_default().push(link);
        }
    }

    /// Jobs that run side by side are in different chains.
    pub fn chains(self, partition: &Text, terms: Chains) -> Vec<Chain> {
        let mut found = Vec::new();
        for ((cluster, user), mut links) in self.0 {
            links.sort();
            let mut by_end: BTreeMap<(Instant, usize), Chain> = BTreeMap::new();
            for (place, Link { start, end, job, elapsed_seconds }) in links.into_iter().enumerate() {
                let earliest = start.plus_seconds(-60 * i64::from(terms.gap_minutes));
                let mut near = by_end.range((earliest, 0)..=(start, usize::MAX));
                let before = near.next_back().map(|(key, _)| *key);
                let mut chain = before.and_then(|key| by_end.remove(&key)).unwrap_or_else(|| {
                    let (cluster, partition, user) = (cluster.clone(), partition.clone(), user.clone());
                    Chain { start, end, cluster, partition, user, elapsed_seconds: 0, jobs: Vec::new() }
                });
                (chain.end, chain.elapsed_seconds) = (end, chain.elapsed_seconds + u64::from(elapsed_seconds));
                chain.jobs.push(job);
                by_end.insert((end, place), chain);
            }
            found.extend(by_end.into_values().filter(|chain| chain.jobs.len() >= terms.least_jobs as usize));
        }
        found
    }
}
