//! The books and the journal as files.

use std::{
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use axum::{
    body::Body,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use hourbook_api::entries::{CLOSED_HEADER, ExportFormat, ExportQuery, ROOT_HEADER, SEQ_HEADER};
use hourbook_app::service::Service;
use hourbook_engine::{Engine, Error, Lines, Pin};
use hourbook_exports::{Export, Heading, Period};
use hourbook_rules::refusal::days_between;
use tokio::sync::Semaphore;
use utoipa_axum::routes;

use super::pipe::{self, CHUNK_BYTES, Pipe};
use crate::{
    http::{Routes, Shared, blocking, extract::Query},
    problem::Problem,
};

/// Each has two threads and a copy of the state.
const MAX_AT_ONCE: usize = 4;
/// For a reader who takes nothing.
const READER_TIMEOUT: Duration = Duration::from_secs(120);

static PLACES: Semaphore = Semaphore::const_new(MAX_AT_ONCE);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(export))
}

/// The entries booked in a period, or the journal as it is stored. An export that breaks off fails the connection.
///
/// Four run at once, and a fifth is answered 503. The journal without `from` and `to` does not count.
#[utoipa::path(get, path = "/v1/export", tag = "journal", params(ExportQuery), responses((
    status = OK,
    content(
        (String = "text/csv"),
        (String = "text/plain"),
        (String = "application/x-ndjson"),
        (String = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    ),
    headers(
        ("hourbook-seq" = u64, description = "The last entry read"),
        ("hourbook-closed" = bool, description = "Whether that entry closed the period, so that these bytes are final"),
        ("hourbook-root" = String, description = "For the journal without `from` and `to`: its RFC 6962 root, in hex"),
    ),
)))]
async fn export(State(service): Shared, Query((query,)): Query<(ExportQuery,)>) -> Result<Response, Problem> {
    let ExportQuery { format, from, to, as_of } = query;
    days_between(from, to)?;
    let pin = service.engine.pin(to, as_of)?;
    let (content_type, ending) = match format {
        ExportFormat::Csv => ("text/csv; charset=utf-8", "csv"),
        ExportFormat::Xlsx => ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"),
        ExportFormat::Focus => ("text/csv; charset=utf-8", "focus.csv"),
        ExportFormat::Hledger => ("text/plain; charset=utf-8", "journal"),
        ExportFormat::Beancount => ("text/plain; charset=utf-8", "beancount"),
        ExportFormat::Journal => ("application/x-ndjson", "jsonl"),
    };
    let described = [
        (header::CONTENT_TYPE, content_type.into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"hourbook-{}.{ending}\"", pin.seq)),
    ];
    let stated = [(SEQ_HEADER, pin.seq.to_string()), (CLOSED_HEADER, pin.is_closed.to_string())];
    if query.is_unbroken_journal() {
        return Ok((described, stated, journal(service, pin.seq).await?).into_response());
    }
    let place = PLACES.try_acquire().map_err(|_| {
        let detail = format!("{MAX_AT_ONCE} exports are under way, which is the most; try again when one has ended");
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    })?;
    let work = move |pipe: &mut Pipe| write(&service.engine, format, Period { from, to }, pin, pipe);
    Ok((described, stated, pipe::body(place, READER_TIMEOUT, work).await?).into_response())
}

fn write(engine: &Engine, format: ExportFormat, period: Period, pin: Pin, pipe: &mut Pipe) -> anyhow::Result<()> {
    let Pin { seq, is_closed } = pin;
    let heading = || {
        let (state, root) = (engine.state(), engine.head_at(seq)?.root.to_string());
        Ok::<_, Error>(Heading {
            ledger: state.ledger,
            zone: state.calendar.zone.clone(),
            period,
            seq,
            root,
            is_closed,
        })
    };
    let reader = pipe.reader();
    let mut export = match format {
        ExportFormat::Csv => Export::csv(pipe, period)?,
        ExportFormat::Xlsx => Export::xlsx(pipe, heading()?)?,
        ExportFormat::Focus => Export::focus(pipe, period)?,
        ExportFormat::Hledger => Export::hledger(pipe, heading()?)?,
        ExportFormat::Beancount => Export::beancount(pipe, heading()?)?,
        ExportFormat::Journal => return write_lines(engine, period, seq, pipe),
    };
    let state = engine.walk(seq, |state, entry, day| {
        reader.check()?;
        anyhow::Ok(export.take(state, entry, day)?)
    })?;
    Ok(export.finish(&state)?)
}

fn write_lines(engine: &Engine, period: Period, through: u64, pipe: &mut Pipe) -> anyhow::Result<()> {
    let (mut lines, reader) = (engine.lines(through), pipe.reader());
    let walked = engine.walk(through, |_, _, day| {
        reader.check()?;
        let line = lines.next_line()?.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?;
        if period.contains(day) {
            pipe.write_all(line)?;
            pipe.write_all(b"\n")?;
        }
        anyhow::Ok(())
    });
    walked.map(drop)
}

/// It needs no place, as no thread waits on a slow reader: each chunk is read only when the last has been sent.
async fn journal(service: Arc<Service>, through: u64) -> Result<Response, Problem> {
    let lines = service.engine.lines(through);
    let root = blocking(service, move |service| Ok(service.engine.head_at(through)?.root.to_string())).await?;
    let chunks = futures_util::stream::try_unfold(lines, async |lines| {
        let chunk = tokio::task::spawn_blocking(|| next_chunk(lines)).await.unwrap_or(Err(Error::Stopped));
        chunk.inspect_err(|error| tracing::error!(%error, "an export broke off"))
    });
    Ok(([(ROOT_HEADER, root)], Body::from_stream(chunks)).into_response())
}

fn next_chunk(mut lines: Lines) -> Result<Option<(Vec<u8>, Lines)>, Error> {
    let mut chunk = Vec::with_capacity(2 * CHUNK_BYTES);
    while chunk.len() < CHUNK_BYTES {
        let Some(line) = lines.next_line()? else { break };
        chunk.extend_from_slice(line);
        chunk.push(b'\n');
    }
    Ok((!chunk.is_empty()).then_some((chunk, lines)))
}
