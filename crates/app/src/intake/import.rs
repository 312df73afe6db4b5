//! Books dumps that lie in the scratch folder, in bounded batches. Running an import again finishes it.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Take},
    ops::ControlFlow,
    sync::{Arc, mpsc},
};

use hourbook_api::{self as api, ErrorCode, ImportOptions, ImportProgress, Imported, Page};
use hourbook_engine::{Lane, Settle, ShiftCheck};
use hourbook_reports::tally::Tally;
use hourbook_rules::Source;
use hourbook_slurm::{Row, read_dump};

use super::batch::{Batch, Intake};
use crate::{Audience, Call, Dump, Error, FEEDERS, Load, Result, UseCase, service::Progress};

/// In one file. Each is an entry that can never be taken out again.
const MAX_REJECTED_ROWS: usize = 10_000;
/// A file that begins with so many bad rows and no good one is the wrong file, or is being read wrongly.
const HOPELESS_ROWS: usize = 1_000;
const SHIFT_CHECK_ROWS: usize = 4_096;

impl UseCase for api::ListImports {
    const AUDIENCE: Audience = FEEDERS;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let items = call.imports.lock().iter().filter_map(|progress| progress.lock().clone()).collect();
        Ok(Page { seq: call.state().seq, items, next: None })
    }
}

impl UseCase for api::ImportDumps {
    const AUDIENCE: Audience = FEEDERS;
    const LOAD: Load = Load::Import;

    fn run(self, call: &Call) -> Result<Self::Output> {
        import(call, self.options)
    }
}

fn interrupted() -> Error {
    Error::new(ErrorCode::Unavailable, "the import was interrupted; run it again, which charges nothing twice")
}

fn import(call: &Call, given: ImportOptions) -> Result<Imported> {
    let progress = &Arc::new(Progress::default());
    let engine = &call.engine;
    let options = hourbook_slurm::Options {
        zone: given.timezone.unwrap_or_else(|| engine.state().calendar.zone.clone()),
        cluster: given.cluster,
        columns: given.columns.map(|names| names.split(',').map(str::to_owned).collect()),
        delimiter: given.delimiter,
        now: engine.now(),
    };
    let dry_run = call.options.dry_run;
    let mut intake = Intake::new(engine, call.caller.actor.clone(), Some(&options.zone), options.cluster.clone());
    if dry_run {
        intake.rehearse()?;
    }
    let (accounts_before, mut warnings) = (intake.state().accounts.len(), Vec::new());

    call.imports.lock().push(progress.clone());
    let booked = call.dumps.iter().try_for_each(|dump| {
        let reading = Reading { call, dump, options: &options, progress };
        if !given.allow_shifted.unwrap_or(false) && !intake.state().runs.is_empty() {
            reading.refuse_if_shifted(&mut intake)?;
        }
        let before = intake.tally;
        warnings.extend(reading.book(&mut intake)?.into_iter().map(|warning| format!("{}: {warning}", dump.name)));
        if intake.tally == before {
            warnings.push(format!("{}: it holds no rows; if it should, check that sacct succeeded", dump.name));
        }
        Ok(())
    });
    call.imports.lock().retain(|other| !Arc::ptr_eq(other, progress));

    let tally = intake.tally;
    let took_rows = tally != Default::default();
    let seq = if took_rows && !dry_run {
        engine.submit(Lane::Bulk, Vec::new(), Settle::All(None))?.seq
    } else {
        engine.state().seq
    };
    booked.map_err(|mut failure: Error| {
        if failure.code == ErrorCode::InvalidInput && took_rows && !dry_run {
            let Tally { charged, rejected, .. } = tally;
            failure.detail += &format!(
                "\nThe rows before that were booked ({charged} charged, {rejected} rejected). Importing them again charges \
                 nothing twice."
            );
        }
        failure
    })?;
    let new_accounts = intake.state().accounts.len().saturating_sub(accounts_before);
    Ok(Imported { seq, dry_run, tally, new_accounts, rejections: intake.rejections, warnings })
}

struct Reading<'a> {
    call: &'a Call,
    dump: &'a Dump,
    options: &'a hourbook_slurm::Options,
    progress: &'a Progress,
}

impl Reading<'_> {
    fn refusal(&self, cause: impl std::fmt::Display) -> Error {
        Error::invalid_input(format!("{}: {cause}", self.dump.name))
    }

    /// Gives `each` every row with its line, and returns the reader's warnings.
    fn rows(&self, checking: bool, mut each: impl FnMut(u64, Row) -> Result<()>) -> Result<Vec<String>> {
        let (mut spool, total_bytes) = (&*self.dump.spool, self.dump.bytes.end - self.dump.bytes.start);
        let sought = spool.seek(SeekFrom::Start(self.dump.bytes.start));
        sought.map_err(|cause| Error::internal(format!("the upload could not be read back: {cause}")))?;
        let file = spool.take(total_bytes);
        *self.progress.lock() =
            Some(ImportProgress { file: self.dump.name.clone(), checking, read_bytes: 0, total_bytes });
        let mut stopped = Ok(());
        let summary = read_dump(Counted { file, progress: self.progress }, self.options, |line, row| {
            stopped = if self.call.is_abandoned() { Err(interrupted()) } else { each(line, row) };
            if stopped.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        stopped?;
        Ok(summary.map_err(|cause| self.refusal(cause))?.warnings)
    }

    /// Reads the whole file first, since the runs that give a wrong zone away may be its last.
    fn refuse_if_shifted(&self, intake: &mut Intake) -> Result<()> {
        let (mut check, mut reports) = (ShiftCheck::default(), Vec::new());
        self.rows(true, |_, row| {
            if let Row::Report(report) = row {
                reports.push(report);
            }
            if reports.len() >= SHIFT_CHECK_ROWS {
                intake.check_shift(&mut check, &reports)?;
                reports.clear();
            }
            Ok(())
        })?;
        intake.check_shift(&mut check, &reports)?;
        let Some(shift) = check.verdict() else { return Ok(()) };
        Err(self.refusal(format_args!(
            "{shift}. Either this dump's local times are not in {}, and --timezone should name the zone that sacct ran \
             in, or an earlier dump was read in the wrong zone. If they really are other runs, add --allow-shifted.",
            self.options.zone,
        )))
    }

    /// One thread reads the next batch while the ledger books the last.
    fn book(&self, intake: &mut Intake) -> Result<Vec<String>> {
        std::thread::scope(|scope| {
            let (batches, read) = mpsc::sync_channel(1);
            let reader = scope.spawn(move || {
                hourbook_engine::give_way();
                self.batches(|batch| batches.send(batch).map_err(|_| interrupted()))
            });
            intake.book_all(read)?;
            reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn batches(&self, send: impl Fn(Batch) -> Result<()>) -> Result<Vec<String>> {
        let (mut rejected, mut any_readable) = (0, false);
        let mut hand_over = |batch: Batch| {
            (rejected, any_readable) = (rejected + batch.rejected, any_readable || batch.has_reports());
            let too_many = rejected > MAX_REJECTED_ROWS || (!any_readable && rejected >= HOPELESS_ROWS);
            match batch.first_rejected().filter(|_| too_many) {
                Some(row) => Err(self.refusal(format_args!(
                    "{rejected} rows cannot be read, too many to record; check the file and the options. At {}: {}",
                    row.place, row.cause
                ))),
                None => send(batch),
            }
        };
        let mut batch = Batch::with_room();
        let warnings = self.rows(false, |line, row| {
            batch.push(Source::File { name: self.dump.name.clone(), line }, row);
            if batch.is_full() { hand_over(std::mem::replace(&mut batch, Batch::with_room())) } else { Ok(()) }
        })?;
        hand_over(batch).map(|()| warnings)
    }
}

struct Counted<'a> {
    file: Take<&'a File>,
    progress: &'a Progress,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.progress.lock().iter_mut().for_each(|now| now.read_bytes += count as u64);
        Ok(count)
    }
}
