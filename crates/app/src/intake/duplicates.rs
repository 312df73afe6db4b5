//! Runs that were booked twice, under two ids, times or clusters.

use hourbook_api::{self as api, DoubleCharge, DuplicatesCorrected};
use hourbook_engine::{Lane, Settle, repeats::Duplicate};
use hourbook_rules::{Command, Repetition, State};
use hourbook_types::{Su, Text};

use crate::{ADMINS, Audience, BOOKKEEPERS, Call, Load, Result, UseCase, credit::totals};

fn describe(state: &State, Duplicate { differ_in, extra, kept }: &Duplicate) -> DoubleCharge {
    let account = state.resolve(extra.facts.account_or_none());
    let refunded = state.accounts.get(account).map_or(Su::ZERO, |payer| payer.refunded(&extra.facts));
    DoubleCharge {
        differ_in: differ_in.word().into(),
        account: account.clone(),
        cluster: extra.facts.cluster.clone(),
        job: extra.facts.shown_id(),
        start: extra.facts.start,
        entry: extra.booked.seq,
        amount: extra.booked.amount - refunded,
        kept_cluster: kept.facts.cluster.clone(),
        kept_job: kept.facts.shown_id(),
        kept_start: kept.facts.start,
        unit: state.shown(extra.booked.unit),
    }
}

impl UseCase for api::ListDuplicates {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Journal;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let (window, state) = (call.window()?, call.state());
        let mut found = Vec::from_iter(call.engine.duplicates()?.iter().map(|pair| describe(&state, pair)));
        found.sort_by_key(|double| double.entry);
        Ok(window.page_of_rows(state.seq, found))
    }
}

impl UseCase for api::CorrectDuplicates {
    const AUDIENCE: Audience = ADMINS;
    const LOAD: Load = Load::Journal;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let api::DuplicatesOrder { entries, reason } = self.order;
        let mut found = call.engine.duplicates()?;
        found.retain(|pair| entries.is_empty() || entries.contains(&pair.extra.booked.seq));
        withdraw(call, &found, &reason)
    }
}

pub(super) fn withdraw(call: &Call, found: &[Duplicate], reason: &Text) -> Result<DuplicatesCorrected> {
    const BATCH_RUNS: usize = 4_096;

    let (state, dry_run) = (call.state(), call.options.dry_run);
    let amounts = found.iter().map(|pair| (pair.extra.booked.unit, describe(&state, pair).amount));
    let (returned, by_unit) = totals(&call.engine, amounts);
    let request = |Duplicate { extra, .. }: &Duplicate| {
        let (cluster, run) = (extra.facts.cluster.clone(), extra.facts.key());
        call.request(Command::Withdraw(Repetition { cluster, run, retimed_as: None, reason: reason.clone() }))
    };
    for batch in found.chunks(BATCH_RUNS).filter(|_| !dry_run) {
        call.engine.submit(Lane::Bulk, batch.iter().map(request).collect(), Settle::Touched)?;
    }
    Ok(DuplicatesCorrected { seq: call.state().seq, dry_run, runs: found.len(), returned, by_unit })
}
