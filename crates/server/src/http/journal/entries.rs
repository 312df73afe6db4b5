//! The journal, by the entry or whole.

mod exports;
mod pipe;

use axum::{Json, extract::State, http::StatusCode};
use hourbook_api::{
    Page, Paging,
    entries::{EntrySelection, Order, StoredEntry},
};
use hourbook_engine::{Engine, EntryQuery};
use hourbook_rules::entry::Entry;
use tokio::sync::Semaphore;
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Query, Segment},
        paging::Window,
    },
    problem::Problem,
};

/// Each question about the past reads the whole journal, so the others wait their turn.
pub static JOURNAL_READERS: Semaphore = Semaphore::const_new(2);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_entries)).routes(routes!(get_entry)).merge(exports::routes())
}

pub fn check_exists(engine: &Engine, seq: u64) -> Result<(), Problem> {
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
