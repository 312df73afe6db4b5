//! Reads rejected rows again from their kept bytes.

use std::ops::ControlFlow;

use hourbook_api::{Imported, RejectedRow, Retry};
use hourbook_engine::{
    Engine, Lane, Outcome, Rejected, Settle,
    repeats::{Findings, MANY, Screening, Twin, Witness},
};
use hourbook_rules::{Command, Rejection, Resolution};
use hourbook_slurm::{Options, Row, read_dump};
use hourbook_types::RunRecord;

use super::batch::{REJECTIONS_SHOWN, place, retiming};
use crate::{Call, Error, Result};

const RETRIED_AT_ONCE: usize = 1_000;

/// Those that now read are booked and closed; the others stay open. `entries` are in order.
pub fn retry(call: &Call, retry: Retry) -> Result<Imported> {
    let engine = &call.engine;
    let dry_run = call.options.dry_run;
    let mut scratch = dry_run.then(|| engine.rehearse()).transpose()?;
    let mut submit = |commands: Vec<Command>| {
        let requests = Vec::from_iter(commands.into_iter().map(|command| call.request(command)));
        Ok(match &mut scratch {
            Some(scratch) => scratch.submit(&requests)?,
            None => engine.submit(Lane::Bulk, requests, Settle::Touched)?.outcomes,
        })
    };
    let chosen = |seq| retry.entries.is_empty() || retry.entries.binary_search(&seq).is_ok();
    let (mut result, mut after, accounts_before) = (Imported::default(), 0, engine.state().accounts.len());
    loop {
        let wanted = |known: &Rejected| known.seq > after && known.resolution.is_none() && chosen(known.seq);
        let open = engine.rejections(wanted, RETRIED_AT_ONCE)?;
        let Some(last) = open.value.last().filter(|_| !call.is_stopping()) else {
            let new_accounts = engine.state().accounts.len().saturating_sub(accounts_before);
            return Ok(Imported { seq: open.seq, new_accounts, dry_run, ..result });
        };
        after = last.seq;
        let readings: Vec<_> = open.value.iter().map(|known| read_again(engine, &known.rejection, &retry)).collect();
        let mut screening = Screening::new(Witness::Dump);
        engine.screen(&mut screening, &readings.iter().flatten().flatten().collect::<Vec<_>>())?;
        let findings = screening.finish();
        if let Some(namesake) = findings.namesake.as_ref().filter(|namesake| namesake.runs >= MANY) {
            return Err(Error::invalid_input(namesake));
        }
        if let Some(shift) = &findings.shift {
            return Err(Error::invalid_input(format!(
                "{shift}; give the zone that sacct ran in; its flag is --timezone"
            )));
        }
        for (known, reading) in open.value.iter().zip(readings) {
            book(&mut submit, known, (reading, &findings), &mut result)?;
        }
    }
}

fn book(
    submit: &mut impl FnMut(Vec<Command>) -> Result<Vec<Outcome>>,
    known: &Rejected,
    (reading, findings): (Reading, &Findings),
    result: &mut Imported,
) -> Result<()> {
    let mut failed = reading.as_ref().err().cloned();
    if let Ok(reports) = reading {
        result.tally.skipped += u64::from(reports.is_empty());
        let mut commands = Vec::new();
        for report in reports {
            match findings.twin_of(&report) {
                Some(Twin::Stands) => result.tally.duplicates += 1,
                Some(twin) => commands.extend(retiming(twin, report)),
                None => commands.push(Command::report(report)),
            }
        }
        let is_move = Vec::from_iter(commands.iter().map(|command| matches!(command, Command::MoveCharge { .. })));
        let outcomes = submit(commands)?.into_iter().zip(is_move).filter_map(|(it, is_move)| (!is_move).then_some(it));
        for outcome in outcomes {
            match outcome {
                Ok(decision) => result.tally.count(&decision),
                Err(refusal) => failed = Some(refusal.to_string()),
            }
        }
    }
    let Some(cause) = failed else {
        let resolve = Command::Resolve { rejection: known.rejection.id, outcome: Resolution::Retried, reason: None };
        return submit(vec![resolve])?.into_iter().try_for_each(|outcome| Ok(outcome.map(drop)?));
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
