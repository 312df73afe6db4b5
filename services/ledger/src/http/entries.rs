//! The journal, by the entry or whole.

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use hourbook_api::{
    Page, Paging,
    entries::{EntrySelection, ExportFormat, ExportQuery, Order, ROOT_HEADER, SEQ_HEADER, StoredEntry},
};
use hourbook_core::entry::Entry;
use hourbook_engine::{Engine, EntryQuery, Error, Lines};
use utoipa_axum::routes;

use super::{
    Routes, Shared, blocking,
    extract::{Query, Segment},
    paging::Window,
    problem::Problem,
};

const EXPORT_CHUNK_BYTES: usize = 256 << 10;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_entries)).routes(routes!(get_entry)).routes(routes!(export))
}

pub(super) fn check_exists(engine: &Engine, seq: u64) -> Result<(), Problem> {
    let size = engine.head().size;
    if !(1..=size).contains(&seq) {
        return Err(Problem::new(
            StatusCode::NOT_FOUND,
            format!("there is no entry {seq}; the journal has 1 to {size}"),
        ));
    }
    Ok(())
}

fn stored(engine: &Engine, seq: u64) -> Result<StoredEntry, Problem> {
    check_exists(engine, seq)?;
    let mut entry: StoredEntry = serde_json::from_slice(&engine.line(seq)?).map_err(Problem::internal)?;
    entry.0.insert("id".into(), Entry::id(engine.state().ledger, seq).to_string().into());
    Ok(entry)
}

/// Entries of the journal, in order.
#[utoipa::path(get, path = "/v1/entries", tag = "journal", params(EntrySelection, Paging), responses((status = OK, body = Page<StoredEntry>)))]
async fn list_entries(
    State(service): Shared,
    Query((selection, paging)): Query<(EntrySelection, Paging)>,
) -> Result<Json<Page<StoredEntry>>, Problem> {
    let window = Window::new(paging)?;
    let EntrySelection { account, kind, order } = selection;
    let query = EntryQuery {
        account,
        kind,
        newest_first: order == Some(Order::Newest),
        after: window.after,
        limit: window.wanted(),
    };
    blocking(service, move |service| {
        let answer = service.engine.entries(&query)?;
        let Page { seq, items, next } = window.page(answer.seq, answer.value.into_iter().map(|seq| (seq, seq)));
        let items = items.into_iter().map(|seq| stored(&service.engine, seq)).collect::<Result<_, _>>()?;
        Ok(Json(Page { seq, items, next }))
    })
    .await
}

/// One entry.
#[utoipa::path(get, path = "/v1/entries/{seq}", tag = "journal", params(("seq" = u64, Path)), responses((status = OK, body = StoredEntry)))]
async fn get_entry(State(service): Shared, Segment(seq): Segment<u64>) -> Result<Json<StoredEntry>, Problem> {
    blocking(service, move |service| stored(&service.engine, seq).map(Json)).await
}

/// The whole journal as it is stored, one entry a line. An export that breaks off fails the connection.
#[utoipa::path(get, path = "/v1/export", tag = "journal", params(ExportQuery), responses((
    status = OK,
    body = String,
    content_type = "application/x-ndjson",
    headers(
        ("hourbook-seq" = u64, description = "How many entries it holds"),
        ("hourbook-root" = String, description = "Their RFC 6962 Merkle root, in hex"),
    ),
)))]
async fn export(State(service): Shared, Query((query,)): Query<(ExportQuery,)>) -> Response {
    let ExportFormat::Journal = query.format;
    let head = service.engine.head();
    // No thread waits on a slow reader: each chunk is read only when the last has been sent.
    let chunks = futures_util::stream::try_unfold(service.engine.lines(head.size), async |lines| {
        let chunk = tokio::task::spawn_blocking(|| next_chunk(lines)).await.unwrap_or(Err(Error::Stopped));
        chunk.inspect_err(|error| tracing::error!(%error, "an export broke off"))
    });
    let stated = [(SEQ_HEADER, head.size.to_string()), (ROOT_HEADER, head.root.to_string())];
    ([(header::CONTENT_TYPE, "application/x-ndjson")], stated, Body::from_stream(chunks)).into_response()
}

fn next_chunk(mut lines: Lines) -> Result<Option<(Vec<u8>, Lines)>, Error> {
    let mut chunk = Vec::with_capacity(2 * EXPORT_CHUNK_BYTES);
    while chunk.len() < EXPORT_CHUNK_BYTES {
        let Some(line) = lines.next_line()? else { break };
        chunk.extend_from_slice(line);
        chunk.push(b'\n');
    }
    Ok((!chunk.is_empty()).then_some((chunk, lines)))
}
