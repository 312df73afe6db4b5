//! The books and the journal as files.

use std::{
    io::{self, Write},
    time::Duration,
};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use hourbook_api::{
    self as api, CLOSED_HEADER, Content, ExportFormat, ExportQuery, File, ROOT_HEADER, SEQ_HEADER, XLSX_TYPE,
};
use hourbook_engine::{Engine, Excerpt, Lines, Pin};
use hourbook_exports::{Export, Heading, Period};
use hourbook_rules::{Command, Effect, EntryKind, State, apply, days_between};
use hourbook_types::Day;

use super::pipe::{self, CHUNK_BYTES, Pipe};
use crate::{Audience, BOOKKEEPERS, Call, Error, Load, Result, UseCase};

/// For a reader who takes nothing.
pub(crate) const READER_TIMEOUT: Duration = Duration::from_secs(120);

impl UseCase for api::Export {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Export;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let ExportQuery { format, from, to, as_of } = self.query;
        days_between(from, to)?;
        let pin = call.engine.pin(to, as_of)?;
        let (media_type, ending) = match format {
            ExportFormat::Csv => ("text/csv; charset=utf-8", "csv"),
            ExportFormat::Xlsx => (XLSX_TYPE, "xlsx"),
            ExportFormat::Focus => ("text/csv; charset=utf-8", "focus.csv"),
            ExportFormat::Hledger => ("text/plain; charset=utf-8", "journal"),
            ExportFormat::Beancount => ("text/plain; charset=utf-8", "beancount"),
            ExportFormat::Journal => ("application/x-ndjson", "jsonl"),
        };
        let mut headers = vec![(SEQ_HEADER, pin.seq.to_string()), (CLOSED_HEADER, pin.is_closed.to_string())];
        let chunks = if self.query.is_unbroken_journal() {
            headers.push((ROOT_HEADER, call.engine.head_at(pin.seq)?.root.to_string()));
            journal(call.engine.lines(pin.seq))
        } else {
            let service = call.service.clone();
            let work = move |pipe: &mut Pipe| write(&service.engine, format, Period { from, to }, pin, pipe);
            pipe::stream(call.quotas.export_place()?, READER_TIMEOUT, work).map_err(Error::internal)?
        };
        let name = Some(format!("hourbook-{}.{ending}", pin.seq));
        Ok(File { media_type, name, headers, content: Content::Stream(chunks) })
    }
}

fn write(engine: &Engine, format: ExportFormat, period: Period, pin: Pin, pipe: &mut Pipe) -> anyhow::Result<()> {
    let Pin { seq, is_closed } = pin;
    let heading = || {
        let (state, root) = (engine.state(), engine.head_at(seq)?.root.to_string());
        Ok::<_, Error>(Heading {
            ledger: state.ledger,
            has_units: state.policies.has_named_units(seq),
            zone: state.calendar.zone.clone(),
            period,
            seq,
            root,
            is_closed,
        })
    };
    let reader = pipe.reader();
    let export = match format {
        ExportFormat::Csv => Export::csv(pipe, heading()?)?,
        ExportFormat::Xlsx => Export::xlsx(pipe, heading()?)?,
        ExportFormat::Focus => Export::focus(pipe, heading()?)?,
        ExportFormat::Hledger => Export::hledger(pipe, heading()?)?,
        ExportFormat::Beancount => Export::beancount(pipe, heading()?)?,
        ExportFormat::Journal => return write_lines(engine, period, seq, pipe),
    };
    let mut export = export.with_invoices(engine.bookkeeper()?.0.closed_months());
    // A row needs of the state only what dealings have made it, so the runs of other days are not read.
    let mut state = State { meters: engine.state().meters.clone(), ..State::default() };
    let openings = engine.excerpt(&excerpt(period, seq, |_, _| true), |entry, day, _| {
        reader.check()?;
        if let Command::Rename(old, _) | Command::Merge(old, _) = &entry.facts {
            state.accounts.entry(old.clone()).or_default();
        }
        if !matches!(entry.effect, Some(Effect::Runs { .. } | Effect::Settled(_))) {
            apply(&mut state, entry);
        }
        anyhow::Ok(export.take(&state, entry, day)?)
    })?;
    Ok(export.finish(&state, openings, engine.entry(seq)?.recorded_at)?)
}

fn excerpt(Period { from, to }: Period, through: u64, needs: fn(EntryKind, bool) -> bool) -> Excerpt<'static> {
    let days = from.unwrap_or(Day::FIRST)..to.unwrap_or(Day::LAST);
    Excerpt { days, through, account: None, needs, follows_names: false }
}

fn write_lines(engine: &Engine, period: Period, through: u64, pipe: &mut Pipe) -> anyhow::Result<()> {
    let reader = pipe.reader();
    let written = engine.excerpt(&excerpt(period, through, |_, _| false), |_, day, line| {
        reader.check()?;
        if period.contains(day) {
            pipe.write_all(line)?;
            pipe.write_all(b"\n")?;
        }
        anyhow::Ok(())
    });
    written.map(drop)
}

/// It needs no place, as no thread waits on a slow reader: each chunk is read only when the last has been sent.
fn journal(lines: Lines) -> BoxStream<'static, io::Result<Vec<u8>>> {
    let next = |lines| async { tokio::task::spawn_blocking(|| next_chunk(lines)).await?.map_err(io::Error::other) };
    stream::try_unfold(lines, next).boxed()
}

fn next_chunk(mut lines: Lines) -> Result<Option<(Vec<u8>, Lines)>, hourbook_engine::Error> {
    let mut chunk = Vec::with_capacity(2 * CHUNK_BYTES);
    while chunk.len() < CHUNK_BYTES {
        let Some(line) = lines.next_line()? else { break };
        chunk.extend_from_slice(line);
        chunk.push(b'\n');
    }
    Ok((!chunk.is_empty()).then_some((chunk, lines)))
}
