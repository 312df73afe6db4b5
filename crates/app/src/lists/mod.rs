//! Sorts and filters any list by the fields of its items, and gives it as CSV. It reads the list's own pages, so it needs
//! nothing of a use case, and shows nothing that those do not.

mod terms;

use std::{io, sync::Arc};

use futures_util::{StreamExt, stream};
use hourbook_api::{Content, File, MAX_PAGE_ITEMS, Options, Page};
use hourbook_types::spreadsheet::csv_line;
use indexmap::IndexSet;
use serde_json::Value;

use self::terms::Terms;
use crate::{Call, Error, ErrorCode, Result, figures::csv_row, paging::Window};

/// How far into a sorted or filtered list one may read. So many items are in memory at most.
pub(crate) const MAX_DEPTH: usize = hourbook_api::MAX_SHAPED_ITEMS;
const CSV: &str = "text/csv; charset=utf-8";

/// Runs the use case for the page that the call names.
type Source = Arc<dyn Fn(&Call) -> Result<File> + Send + Sync>;

pub(crate) fn answer(call: &Call, source: Source) -> Result<File> {
    if call.options.as_file {
        return Err(Error::field("format", "that file has an order of its own; leave out sort, top and where"));
    }
    let terms = Terms::parse(&call.options.shape)?;
    if call.options.as_csv && call.options.paging.cursor.is_some() {
        return Err(Error::field("cursor", "a file comes whole; leave it out"));
    }
    let top = call.options.shape.top.into_iter().chain(call.options.paging.limit.filter(|_| call.options.as_csv)).min();
    if top.is_some_and(|top| !(1..=MAX_DEPTH).contains(&top)) {
        return Err(Error::field("top", format!("give 1 to {MAX_DEPTH}")));
    }
    if !call.options.as_csv {
        // Each page reads the list from its beginning, so the whole of it may be had as one.
        let window = Window::<usize>::up_to(MAX_DEPTH, &call.options.paging)?;
        let (seq, items) = first(call, &source, &terms, window.depth(top)?)?;
        let page = serde_json::to_vec(&window.page_of_rows(seq, items)).map_err(Error::internal)?;
        return Ok(File::new("application/json", page));
    }
    if !terms.sorts() && top.is_none() {
        return stream_csv(call.with_options(Options::default()), source, terms);
    }
    let (_, items) = first(call, &source, &terms, top.unwrap_or(MAX_DEPTH + 1))?;
    if items.len() > MAX_DEPTH {
        return Err(too_deep());
    }
    Ok(File::new(CSV, csv(&items, &mut None)))
}

pub(crate) fn too_deep() -> Error {
    Error::field(
        "top",
        format!("a sorted or filtered list reaches {MAX_DEPTH} items deep; ask for its top, or narrow it"),
    )
}

/// One page of the list itself, without the items that fail the conditions.
fn read(call: &Call, source: &Source, terms: &Terms, cursor: Option<String>) -> Result<Page<Value>> {
    if call.is_abandoned() {
        return Err(Error::new(ErrorCode::Unavailable, "the list was interrupted; ask for it again"));
    }
    let Content::Whole(json) = source(&call.with_options(Options::page(cursor, MAX_PAGE_ITEMS)))?.content else {
        return Err(Error::internal("a list was streamed"));
    };
    let mut page: Page<Value> = serde_json::from_slice(&json).map_err(Error::internal)?;
    terms.check(&page.items)?;
    page.items.retain(|item| terms.admits(item));
    Ok(page)
}

/// The first `count` items, and the entry that the list's first page reflects.
fn first(call: &Call, source: &Source, terms: &Terms, count: usize) -> Result<(u64, Vec<Value>)> {
    let mut kept = Vec::new();
    let mut page = read(call, source, terms, None)?;
    let seq = page.seq;
    loop {
        // As text, an item takes a tenth of the memory.
        kept.extend(page.items.iter().map(|item| (terms.sort_key(item), item.to_string())));
        kept.sort_by(|one, other| terms.order(&one.0, &other.0));
        kept.truncate(count);
        if page.next.is_none() || !terms.sorts() && kept.len() == count {
            let items = kept.iter().map(|(_, json)| serde_json::from_str(json));
            return Ok((seq, items.collect::<Result<_, _>>().map_err(Error::internal)?));
        }
        page = read(call, source, terms, page.next)?;
    }
}

/// The first page is read at once, so that a fault in the question is answered as one.
fn stream_csv(call: Call, source: Source, terms: Terms) -> Result<File> {
    let page = read(&call, &source, &terms, None)?;
    let mut fields = None;
    let begun = csv(&page.items, &mut fields);
    if page.next.is_none() {
        return Ok(File::new(CSV, begun));
    }
    let list = Arc::new((call, source, terms));
    let rest = stream::try_unfold((page.next, fields), move |(cursor, mut fields)| {
        let list = list.clone();
        async move {
            let Some(_) = cursor else { return Ok(None) };
            let page = tokio::task::spawn_blocking(move || read(&list.0, &list.1, &list.2, cursor));
            let page = page.await?.map_err(io::Error::other)?;
            Ok(Some((csv(&page.items, &mut fields).into_bytes(), (page.next, fields))))
        }
    });
    let content = Content::Stream(stream::iter([Ok(begun.into_bytes())]).chain(rest).boxed());
    Ok(File { content, ..File::new(CSV, "") })
}

/// Every field of the items, under a header that is written once.
pub fn csv(items: &[Value], fields: &mut Option<Vec<String>>) -> String {
    let mut text = String::new();
    if fields.is_none() && !items.is_empty() {
        // Some fields are left out of the items that lack them.
        let names = IndexSet::<_>::from_iter(items.iter().filter_map(Value::as_object).flat_map(|known| known.keys()));
        text += &csv_line(&names);
        *fields = Some(names.into_iter().cloned().collect());
    }
    text.extend(fields.iter().flat_map(|fields| items.iter().map(move |item| csv_row(item, fields))));
    text
}
