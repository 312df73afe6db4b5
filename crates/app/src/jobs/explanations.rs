//! Why a job cost what it did.

use std::collections::BTreeMap;

use hourbook_api::{self as api, Explanation, PolicyName, RunSelection, Step};
use hourbook_engine::Engine;
use hourbook_reports::{
    efficiency::{Sums, advice},
    usage::Filter,
};
use hourbook_rules::{
    Command, Effect, Entry, EntryKind,
    credit::holds,
    runs::{Run, Status, pricing::arithmetic},
};

use super::usage::{describe, page_of_runs};
use crate::{Audience, Call, EVERYONE, Error, Result, Scope, UseCase, intake::batch::place, try_map};

impl UseCase for api::Explain {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { job, cluster } = self;
        let selection = RunSelection { job: Some(job), ..RunSelection::default() };
        let runs = page_of_runs(call, Filter { cluster, ..Filter::default() }, selection)?;
        if runs.items.is_empty() && call.options.paging.cursor.is_none() {
            let seen = if matches!(call.scope(), Scope::Everything) { "" } else { " that you may see" };
            let why = "it may not have started, or its report has not come";
            return Err(Error::not_found(format!("the ledger has no run of job {job}{seen}; {why}")));
        }
        try_map(runs, |run| explained(&call.engine, run))
    }
}

fn explained(engine: &Engine, run: Run) -> Result<Explanation> {
    let (state, facts, booked) = (engine.state(), &run.facts, &run.booked);
    // From the journal, since a later policy of the same day takes its place in the state.
    let Entry { facts: Command::Begin { policy, .. } | Command::SetPolicy { policy, .. }, effect, .. } =
        engine.entry(booked.policy)?
    else {
        return Err(Error::internal(format!("entry {} is no policy; run `hourbook audit verify`", booked.policy)));
    };
    let from = if let Some(Effect::Policy { from }) = effect { Some(from) } else { None };
    let arithmetic = match booked.status {
        Status::Charged | Status::Unpriced => arithmetic(&policy, facts, booked.day, facts.elapsed_seconds),
        Status::Held => arithmetic(&policy, facts, booked.day, holds::limit_seconds(&policy.holds, facts)),
        Status::Waiting => "nothing yet: it is part of a resized job, and its start or end is not known".into(),
        Status::Overdue => "nothing yet: it is long past its time limit, and no end has been reported".into(),
    };
    let account = state.account(state.resolve(facts.account_or_none()))?;
    let entries = account.refunds_of(&facts.cluster, facts.key()).map(|(seq, _)| *seq).chain([booked.seq]).collect();
    Ok(Explanation {
        memory_mib: facts.memory_mib,
        tres: facts.tres.clone(),
        efficiency: Sums::of(facts, booked).map(|sums| sums.efficiency()),
        advice: advice(facts),
        policy: PolicyName { entry: booked.policy, from, name: policy.name.clone() },
        arithmetic,
        refunded: account.refunded(facts),
        history: history(engine, entries)?,
        run: describe(&state, run),
    })
}

/// The entries, those that they mend, and so on.
fn history(engine: &Engine, mut wanted: Vec<u64>) -> Result<Vec<Step>> {
    let mut steps = BTreeMap::new();
    while let Some(seq) = wanted.pop() {
        let entry = engine.entry(seq)?;
        wanted.extend(
            entry.mends().iter().map(|mend| mend.seq).filter(|mended| *mended < seq && !steps.contains_key(mended)),
        );
        let unit = entry.bookings().first().map(|run| run.unit).or(entry.postings.first().map(|it| it.unit));
        let report = entry.report();
        let change = entry.change_to_accounts(unit.unwrap_or_default());
        let unit = unit.and_then(|unit| engine.state().shown(unit));
        let done = match &entry.facts {
            Command::MoveCharge { to, .. } => format!("moved to {to}"),
            _ if entry.kind == EntryKind::Refund => "refunded".into(),
            _ => "repriced".into(),
        };
        let reason = entry.facts.outline().reason.map(|reason| format!("{done}: {reason}"));
        let source = reason.or_else(|| entry.source.as_ref().map(|source| place(Some(source))));
        let (feed, state) = (report.map(|report| report.feed), report.and_then(|report| report.state.clone()));
        let elapsed_seconds = report.filter(|report| report.end.is_some()).map(|report| report.elapsed_seconds);
        let Entry { kind, recorded_at, actor, .. } = entry;
        steps.insert(
            seq,
            Step { entry: seq, kind, recorded_at, actor, source, feed, state, elapsed_seconds, change, unit },
        );
    }
    Ok(steps.into_values().collect())
}
