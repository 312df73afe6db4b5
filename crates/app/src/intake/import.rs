//! Books dumps that lie in the scratch folder, in bounded batches. Running an import again finishes it.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Take},
    ops::ControlFlow,
    sync::{Arc, mpsc},
};

use hourbook_api::{self as api, ErrorCode, ImportOptions, ImportProgress, Imported, MAX_UPLOAD_BYTES, Page};
use hourbook_engine::{
    Lane, Settle,
    repeats::{Findings, MANY, Namesake, Screening, Witness},
};
use hourbook_reports::tally::Tally;
use hourbook_rules::Source;
use hourbook_slurm::{Row, read_dump};
use hourbook_types::Swept;

use super::{
    batch::{Batch, Intake},
    coverage::Coverage,
    namesakes::Namesakes,
    spool::{Sorter, Spool},
};
use crate::{Audience, Call, Dump, Error, FEEDERS, Load, Result, UseCase, service::Progress};

/// In one file. Each is an entry that can never be taken out again.
const MAX_REJECTED_ROWS: usize = 10_000;
/// A file that begins with so many bad rows and no good one is the wrong file, or is being read wrongly.
const HOPELESS_ROWS: usize = 1_000;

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

fn stated_window(call: &Call, given: &ImportOptions) -> Result<Option<Swept>> {
    let zone = given.timezone.clone().unwrap_or_else(|| call.state().calendar.zone.clone());
    let time = |field, text: &Option<String>| {
        text.as_deref().map(|text| zone.instant(text)).transpose().map_err(|wrong| Error::field(field, wrong))
    };
    match (time("covers_from", &given.covers_from)?, time("covers_to", &given.covers_to)?) {
        (None, None) => Ok(None),
        (Some(from), to) if to.is_none_or(|to| from < to) => {
            Ok(Some(Swept { from, through: to.unwrap_or(call.engine.now()) }))
        }
        _ => Err(Error::field("covers_from", "give a time before covers_to")),
    }
}

fn import(call: &Call, given: ImportOptions) -> Result<Imported> {
    let progress = &Arc::new(Progress::default());
    let engine = &call.engine;
    let covers = stated_window(call, &given)?;
    let witness = match (given.correct_times, given.exact) {
        (Some(true), _) => Witness::Correction,
        (_, Some(true)) => Witness::Live,
        _ => Witness::Dump,
    };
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
        let takes_repeats = given.allow_shifted.unwrap_or(false);
        let reading = Reading { call, dump, options: &options, progress, takes_repeats };
        let is_screened = !takes_repeats && !intake.state().runs.is_empty();
        let before = intake.tally;
        intake.findings = Findings::default();
        let (of_reader, coverage) = match is_screened {
            true => reading.screen_and_book(&mut intake, witness)?,
            false => piped(|send| reading.batches(false, send), |batches| Ok(intake.book_all(batches)?))?,
        };
        warnings.extend(of_reader.into_iter().map(|warning| format!("{}: {warning}", dump.name)));
        let state = engine.state();
        // A sweep records its own time.
        if !dry_run && witness != Witness::Live && !state.months.gaps.is_empty() {
            let commands = coverage.commands(&state, covers, engine.now());
            engine.submit(Lane::Bulk, commands.map(|command| call.request(command)).collect(), Settle::Later)?;
        }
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
    takes_repeats: bool,
}

impl Reading<'_> {
    fn refusal_of(&self, namesake: &Namesake) -> Error {
        self.refusal(format_args!(
            "{namesake} and import it again. If they really are other runs, add --allow-shifted."
        ))
    }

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
        let file = unpacked(Counted { file, progress: self.progress }).map_err(|cause| self.refusal(cause))?;
        let mut file = file.take(MAX_UPLOAD_BYTES + 1);
        let summary = read_dump(&mut file, self.options, |line, row| {
            stopped = if self.call.is_abandoned() { Err(interrupted()) } else { each(line, row) };
            if stopped.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        stopped?;
        if file.limit() == 0 {
            return Err(self.refusal("it unpacks to over 16 GiB; split it"));
        }
        Ok(summary.map_err(|cause| self.refusal(cause))?.warnings)
    }

    /// Reads the whole file first, since the runs that give a wrong zone away may be its last.
    fn screen_and_book(&self, intake: &mut Intake, witness: Witness) -> Result<(Vec<String>, Coverage)> {
        let (mut screening, mut spool) = (Screening::new(witness), Spool::new(&self.call.engine.folder().scratch())?);
        let mut batch = Batch::with_room();
        let screen = |batches: mpsc::Receiver<Batch>| {
            batches.into_iter().try_for_each(|read| {
                intake.screen(&mut screening, &read.reports())?;
                batch.skipped += read.skipped;
                read.rows.iter().try_for_each(|(source, row)| spool.push(0, line_of(source), row))
            })
        };
        let read = piped(|send| self.batches(true, send), screen)?;
        intake.findings = self.unless_repeats(screening.finish())?;
        let (rows, mut sent) = (u128::from(spool.rows), 0);
        let unspool = |send: &dyn Fn(Batch) -> Result<()>| {
            spool.drain(|line, row| {
                batch.push(self.source(line), row);
                if !batch.is_full() {
                    return Ok(());
                }
                sent += batch.rows.len() as u128;
                for progress in self.progress.lock().iter_mut() {
                    (progress.checking, progress.read_bytes) =
                        (false, (u128::from(progress.total_bytes) * sent / rows) as u64);
                }
                if self.call.is_abandoned() {
                    Err(interrupted())
                } else {
                    send(std::mem::replace(&mut batch, Batch::with_room()))
                }
            })?;
            send(batch)
        };
        piped(unspool, |batches| Ok(intake.book_all(batches)?)).map(|()| read)
    }

    fn source(&self, line: u64) -> Source {
        Source::File { name: self.dump.name.clone(), line }
    }

    fn unless_repeats(&self, findings: Findings) -> Result<Findings> {
        if let Some(namesake) = findings.namesake.as_ref().filter(|namesake| namesake.runs >= MANY) {
            return Err(self.refusal_of(namesake));
        }
        let Some(shift) = &findings.shift else { return Ok(findings) };
        Err(self.refusal(format_args!(
            "{shift}. If this dump's local times are not in {}, name the zone that sacct ran in with --timezone. If an \
             earlier dump was read in the wrong zone, add --correct-times. If they really are other runs, add --allow-shifted.",
            self.options.zone,
        )))
    }

    fn batches(&self, checking: bool, send: &dyn Fn(Batch) -> Result<()>) -> Result<(Vec<String>, Coverage)> {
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
        let (mut batch, mut coverage) = (Batch::with_room(), Coverage::default());
        let (state, mut namesakes) = (self.call.state(), Namesakes::default());
        let mut sorter = Sorter::new(&self.call.engine.folder().scratch())?;
        let mut push = |line, row| {
            batch.push(self.source(line), row);
            if batch.is_full() { hand_over(std::mem::replace(&mut batch, Batch::with_room())) } else { Ok(()) }
        };
        let warnings = self.rows(checking, |line, row| {
            if let Row::Report(report) = &row {
                coverage.note(report);
                let namesake = namesakes.note(&state, report).filter(|_| !self.takes_repeats);
                namesake.map_or(Ok(()), |namesake| Err(self.refusal_of(&namesake)))?;
            }
            if sorter.holds_back(line, &row)? { Ok(()) } else { push(line, row) }
        });
        // Also after a fault further on in the file, since the rows before that are said to be booked.
        sorter
            .held_back
            .drain(|line, row| if self.call.is_abandoned() { Err(interrupted()) } else { push(line, row) })?;
        let warnings = warnings?;
        hand_over(batch).map(|()| (warnings, coverage))
    }
}

fn line_of(source: &Source) -> u64 {
    if let Source::File { line, .. } = source { *line } else { 0 }
}

/// One thread makes the next batch while this one takes the last.
fn piped<T: Send>(
    make: impl FnOnce(&dyn Fn(Batch) -> Result<()>) -> Result<T> + Send,
    take: impl FnOnce(mpsc::Receiver<Batch>) -> Result<()>,
) -> Result<T> {
    std::thread::scope(|scope| {
        let (batches, made) = mpsc::sync_channel(1);
        let maker = scope.spawn(move || {
            hourbook_engine::give_way();
            make(&|batch| batches.send(batch).map_err(|_| interrupted()))
        });
        take(made)?;
        maker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// As it is, unless it is gzip, bzip2, xz or zstd. Files of those that were joined into one are read to the last.
pub fn unpacked<'a>(mut file: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut head = Vec::new();
    file.by_ref().take(6).read_to_end(&mut head)?;
    let file = io::Cursor::new(head.clone()).chain(file);
    Ok(match head[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(file)),
        [b'B', b'Z', b'h', ..] => Box::new(bzip2::read::MultiBzDecoder::new(file)),
        [0xfd, b'7', b'z', b'X', b'Z', 0] => Box::new(liblzma::read::XzDecoder::new_multi_decoder(file)),
        // pzstd begins with a frame that is to be skipped.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => Box::new(zstd::Decoder::new(file)?),
        _ => Box::new(file),
    })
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
