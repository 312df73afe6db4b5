//! Reads rejected rows again from their kept bytes.

use std::ops::ControlFlow;

use hourbook_api::{Imported, RejectedRow, Retry};
use hourbook_engine::{Engine, Lane, Rejected, Settle, ShiftCheck};
use hourbook_rules::{Command, Rejection, Request, Resolution};
use hourbook_slurm::{Options, Row, read_dump};
use hourbook_types::{RunRecord, Text};

use super::batch::{REJECTIONS_SHOWN, place};
use crate::{Error, Result, Service};

const RETRIED_AT_ONCE: usize = 1_000;

/// Those that now read are booked and closed; the others stay open. `entries` are in order.
pub fn retry(service: &Service, actor: &Text, retry: Retry) -> Result<Imported> {
    let engine = &service.engine;
    let chosen = |seq| retry.entries.is_empty() || retry.entries.binary_search(&seq).is_ok();
    let (mut result, mut after, accounts_before) = (Imported::default(), 0, engine.state().accounts.len());
    loop {
        let wanted = |known: &Rejected| known.seq > after && known.resolution.is_none() && chosen(known.seq);
        let open = engine.rejections(wanted, RETRIED_AT_ONCE)?;
        let Some(last) = open.value.last().filter(|_| !service.is_stopping()) else {
            let new_accounts = engine.state().accounts.len().saturating_sub(accounts_before);
            return Ok(Imported { seq: open.seq, new_accounts, ..result });
        };
        after = last.seq;
        let readings: Vec<_> = open.value.iter().map(|known| read_again(engine, &known.rejection, &retry)).collect();
        let mut check = ShiftCheck::default();
        engine.check_shift(&mut check, &readings.iter().flatten().flatten().cloned().collect::<Vec<_>>())?;
        if let Some(shift) = check.verdict() {
            return Err(Error::invalid_input(format!(
                "{shift}; give the zone that sacct ran in; its flag is --timezone"
            )));
        }
        for (known, reading) in open.value.iter().zip(readings) {
            book(engine, actor, known, reading, &mut result)?;
        }
    }
}

fn book(engine: &Engine, actor: &Text, known: &Rejected, reading: Reading, result: &mut Imported) -> Result<()> {
    let request = |command| Request { actor: actor.clone(), source: None, command };
    let mut failed = reading.as_ref().err().cloned();
    if let Ok(reports) = reading {
        result.tally.skipped += u64::from(reports.is_empty());
        let requests = reports.into_iter().map(|report| request(Command::Report(report))).collect();
        for outcome in engine.submit(Lane::Bulk, requests, Settle::Touched)?.outcomes {
            match outcome {
                Ok(decision) => result.tally.count(&decision),
                Err(refusal) => failed = Some(refusal.to_string()),
            }
        }
    }
    let Some(cause) = failed else {
        let resolve = Command::Resolve { rejection: known.rejection.id, outcome: Resolution::Retried, reason: None };
        return Ok(engine.command(request(resolve)).map(drop)?);
    };
    result.tally.rejected += 1;
    if result.rejections.len() < REJECTIONS_SHOWN {
        let place = format!("rejection {} ({})", known.seq, place(known.source.as_ref()));
        result.rejections.push(RejectedRow { place, cause });
    }
    Ok(())
}

/// Its reports, or why it still cannot be read.
type Reading = Result<Vec<RunRecord>, String>;

fn read_again(engine: &Engine, rejection: &Rejection, retry: &Retry) -> Reading {
    let bytes = engine.folder().rejected_bytes(rejection.id).map_err(|error| error.to_string())?;
    // One that read well and that the ledger refused was kept as its report.
    if let Ok(report) = serde_json::from_slice(&bytes) {
        return Ok(vec![report]);
    }
    let first_zone = rejection.timezone.as_ref().and_then(|zone| zone.as_str().parse().ok());
    let options = Options {
        zone: retry.timezone.clone().or(first_zone).unwrap_or_default(),
        cluster: retry.cluster.clone().or(rejection.cluster.clone()),
        columns: None,
        delimiter: None,
        now: engine.now(),
    };
    let (mut reports, mut verdict) = (Vec::new(), Err(rejection.cause.to_string()));
    let read = read_dump(&bytes[..], &options, |_, row| {
        verdict = match row {
            Row::Report(report) => {
                reports.push(report);
                Ok(())
            }
            Row::NotARun => Ok(()),
            Row::Rejected(rejected) => Err(rejected.cause),
        };
        if verdict.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    // Bytes that are no dump at all fail for the reason that they first did.
    read.map_err(|_| rejection.cause.to_string()).and(verdict).map(|()| reports)
}
