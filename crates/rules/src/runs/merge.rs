//! Which reports are of the same run, and which of them stands.

use std::cmp::Reverse;

use hourbook_types::{Instant, RunRecord};

use super::{
    Flag, Run,
    resize::{Part, earlier_seconds, part_of, pinned_to_cut, same_job},
};
use crate::{state::State, v1};

/// A run as its reports have it, not yet priced.
pub(crate) struct Resolved {
    pub facts: RunRecord,
    pub waits: bool,
    pub flags: Vec<Flag>,
}

/// Weighs the reports of one job.
pub(crate) struct Judge<'a> {
    pub state: &'a State,
    pub booked: &'a [Run],
    /// The report that has just come, if one has.
    pub latest: Option<&'a RunRecord>,
}

impl Judge<'_> {
    pub fn resolve(&self, reports: &[&RunRecord]) -> Vec<Resolved> {
        let mut runs = resolve(self, reports);
        runs.iter_mut().for_each(|run| self.take_latest_limit(&mut run.facts));
        for place in 1..runs.len() {
            let policy = self.state.policies.on(self.state.calendar.day_of(runs[place].facts.start));
            if policy.rates.iter().any(|rate| rate.least_minutes.is_some()) {
                let before = runs[..place].iter().map(|run| &run.facts);
                runs[place].facts.earlier_seconds = earlier_seconds(&runs[place].facts, before);
            }
        }
        runs
    }

    /// Version 1 went by the longest time limit, and between two accounts by the alphabet.
    fn heeds_order(&self) -> bool {
        self.state.version != v1::VERSION
    }

    fn booked_as(&self, facts: &RunRecord) -> Option<&RunRecord> {
        self.booked.iter().map(|run| &run.facts).filter(|booked| same_run(booked, facts)).min()
    }

    /// A running job's time limit may change either way.
    fn take_latest_limit(&self, facts: &mut RunRecord) {
        let witnesses = self.booked_as(facts).into_iter().chain(self.latest.filter(|latest| same_run(latest, facts)));
        let witnesses = witnesses.filter(|witness| witness.end.is_none() && witness.limit_seconds.is_some());
        if let Some(last) =
            witnesses.max_by_key(|witness| witness.seen_at).filter(|_| self.heeds_order() && facts.end.is_none())
        {
            (facts.limit_seconds, facts.seen_at) = (last.limit_seconds, last.seen_at);
        }
    }

    /// Whether `new` gives a running job another time limit, and is no older than the word that stands.
    pub fn changes_limit(&self, new: &RunRecord) -> bool {
        let is_superseded = |booked: &RunRecord| {
            booked.end.is_none() && booked.limit_seconds != new.limit_seconds && booked.seen_at <= new.seen_at
        };
        self.heeds_order()
            && new.end.is_none()
            && new.limit_seconds.is_some()
            && self.booked_as(new).is_some_and(is_superseded)
    }

    fn agree_on_payer(&self, a: &RunRecord, b: &RunRecord) -> bool {
        self.conflicts(a, b).all(|flag| flag == Flag::SpansDiffer)
    }

    /// Between equals, the account and user of the latest report stand, or else those that were booked.
    fn recency(&self, report: &RunRecord) -> [bool; 2] {
        let witnesses = [self.latest.filter(|latest| same_run(latest, report)), self.booked_as(report)];
        witnesses
            .map(|witness| self.heeds_order() && witness.is_some_and(|witness| self.agree_on_payer(witness, report)))
    }

    /// Whether `kept` makes `new` worthless, whatever else may yet be reported.
    pub fn outweighs(&self, kept: &RunRecord, new: &RunRecord) -> bool {
        let new = &RunRecord { seen_at: kept.seen_at, ..new.clone() };
        let is_correction = self.heeds_order() && weight(kept) == weight(new) && !self.agree_on_payer(kept, new);
        !is_correction && outweighs(kept, new)
    }

    pub fn conflicts(&self, a: &RunRecord, b: &RunRecord) -> impl Iterator<Item = Flag> + use<> {
        fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
            a.zip(b).is_some_and(|(a, b)| a != b)
        }
        let [user, other] = [a, b].map(|report| report.user.as_ref().map(|user| self.state.person(user)));
        let found = [
            (Flag::SpansDiffer, differ(a.span_seconds(), b.span_seconds())),
            (Flag::AccountsDiffer, differ(a.account.as_ref(), b.account.as_ref())),
            (Flag::UsersDiffer, differ(user, other)),
        ];
        found.into_iter().filter_map(|(flag, differs)| differs.then_some(flag))
    }
}

fn resolve(judge: &Judge, reports: &[&RunRecord]) -> Vec<Resolved> {
    // Most runs have one report, and nothing to merge.
    if let [only] = reports {
        let Part { facts, waits } = part_of(only, reports);
        return vec![Resolved { facts, waits, flags: Vec::new() }];
    }
    let pinned: Vec<_> = reports.iter().map(|report| pinned_to_cut(report, reports)).collect();
    let reports: Vec<&RunRecord> = pinned.iter().map(AsRef::as_ref).collect();
    let parts: Vec<Part> = reports.iter().map(|report| part_of(report, &reports)).collect();
    let submits: Vec<Submits> = parts.iter().map(|part| likely_submits(&part.facts, &parts)).collect();
    let mut groups: Vec<Vec<(Part, Submits)>> = Vec::new();
    for (part, submits) in parts.into_iter().zip(submits) {
        let is_same = |(other, others): &(Part, Submits)| {
            same_job(&part.facts, &other.facts) && submits.iter().any(|submit| others.contains(submit))
        };
        // A report with both ids may join two runs that were known by one id each.
        let mut group: Vec<_> = groups.extract_if(.., |group| group.iter().any(is_same)).flatten().collect();
        group.push((part, submits));
        groups.push(group);
    }
    let merged = groups.into_iter().filter_map(|group| merge(judge, group.into_iter().map(|(part, _)| part).collect()));
    let mut runs: Vec<Resolved> = merged.collect();
    runs.sort_by_key(|run| (run.facts.submit, run.facts.home_id()));
    runs
}

/// The instants that a submit time may mean. An exact one is there twice.
type Submits = [Instant; 2];

/// A job may be submitted in both passes of the hour that repeats, and an ambiguous row must not join those two runs.
fn likely_submits(row: &RunRecord, parts: &[Part]) -> Submits {
    let Some(other_submit) = row.other_submit else { return [row.submit; 2] };
    let misfit = |submit: Instant| {
        let exact = parts.iter().map(|part| &part.facts).filter(|known| known.other_submit.is_none());
        let spans = exact.filter(|known| known.submit == submit && same_job(row, known)).map(RunRecord::span_seconds);
        spans.map(|span| span.zip(row.span_seconds()).map_or(u64::MAX, |(a, b)| a.abs_diff(b))).min()
    };
    match (misfit(row.submit), misfit(other_submit)) {
        (Some(first), Some(second)) if second < first => [other_submit; 2],
        (Some(_), Some(_)) => [row.submit; 2],
        _ => [row.submit, other_submit],
    }
}

pub(crate) fn same_run(a: &RunRecord, b: &RunRecord) -> bool {
    same_job(a, b) && a.keys().any(|key| b.keys().any(|other| key == other))
}

/// The longer span stands, since `sacct -T` clips; then sacct over a message. The rest only breaks ties.
fn weight(report: &RunRecord) -> impl Ord + use<> {
    (report.span_seconds(), report.feed, Reverse(report.elapsed_seconds), report.limit_seconds, report.cpus)
}

fn merge(judge: &Judge, mut group: Vec<Part>) -> Option<Resolved> {
    let rank = |part: &Part| (weight(&part.facts), judge.recency(&part.facts));
    group.sort_by(|a, b| (rank(a), &a.facts).cmp(&(rank(b), &b.facts)));
    let Part { mut facts, waits } = group.pop()?;
    let mut flags = Vec::new();
    for loser in group.into_iter().rev() {
        flags.extend(judge.conflicts(&facts, &loser.facts));
        fill_gaps(&mut facts, loser.facts);
    }
    flags.sort();
    flags.dedup();
    Some(Resolved { facts, waits, flags })
}

/// A dump with fewer columns must not erase the GPUs or the QOS that another report gave.
fn fill_gaps(winner: &mut RunRecord, loser: RunRecord) {
    if winner.other_submit.is_some() && loser.other_submit.is_none() {
        if winner.span_seconds() == loser.span_seconds() {
            (winner.start, winner.end) = (loser.start, loser.end);
        }
        (winner.submit, winner.other_submit) = (loser.submit, None);
    }
    if !names_one_partition(winner) && (winner.partition.is_none() || names_one_partition(&loser)) {
        winner.partition = loser.partition;
    }
    winner.gpus = winner.gpus.or(loser.gpus);
    if winner.gpu_types.is_empty() && winner.gpus == loser.gpus {
        winner.gpu_types = loser.gpu_types;
    }
    winner.memory_mib = winner.memory_mib.or(loser.memory_mib);
    winner.billing = winner.billing.or(loser.billing);
    for (name, count) in loser.tres {
        let known = winner.tres.entry(name).or_default();
        *known = known.or(count);
    }
    // A step's figures may reach slurmdbd after its job's end, so they only grow.
    winner.cpu_used = winner.cpu_used.max(loser.cpu_used);
    winner.mib_used = winner.mib_used.max(loser.mib_used);
    winner.job = winner.job.or(loser.job);
    winner.shown = winner.shown.or(loser.shown);
    winner.limit_seconds = winner.limit_seconds.or(loser.limit_seconds);
    winner.nodes = winner.nodes.or(loser.nodes);
    winner.state = winner.state.take().or(loser.state);
    winner.account = winner.account.take().or(loser.account);
    winner.user = winner.user.take().or(loser.user);
    winner.qos = winner.qos.take().or(loser.qos);
    winner.node_list = winner.node_list.take().or(loser.node_list);
}

fn names_one_partition(report: &RunRecord) -> bool {
    report.partition.as_ref().is_some_and(|partition| !partition.as_str().contains(','))
}

fn outweighs(kept: &RunRecord, new: &RunRecord) -> bool {
    // Parts of a resized job are ranked only once they are cut, and another start may date the first of them.
    let may_shape_parts = kept.shows_resize() || new.shows_resize() || (new.end.is_none() && new.start != kept.start);
    // An ambiguous row may yet prove to be of the run at its other instant.
    let surely_same = kept.other_submit.or(new.other_submit).is_none() && same_run(kept, new);
    let adds_nothing = || {
        let mut filled = kept.clone();
        fill_gaps(&mut filled, new.clone());
        filled == *kept
    };
    kept == new || (!may_shape_parts && surely_same && (weight(kept), kept) > (weight(new), new) && adds_nothing())
}
