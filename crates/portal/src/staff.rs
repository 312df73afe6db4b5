//! What the explorer, finance and administration share.

use axum::response::Response;
use hourbook_api::{MAX_PAGE_ITEMS, Page};
use maud::{Markup, html};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Heading, Trouble, Visitor,
    kit::{count, paging, tabs},
};

pub(super) const ROWS_A_PAGE: usize = 50;

/// Where a list is taken up again.
#[derive(Deserialize)]
pub(super) struct Place<T = String> {
    pub cursor: Option<T>,
}

/// `query`, which has named fields or none, with those of `more` set.
pub(super) fn with(query: &impl Serialize, more: Value) -> Value {
    let mut query = json!(query);
    more.as_object().into_iter().flatten().for_each(|(name, value)| query[name] = value.clone());
    query
}

/// One page of a REST list.
pub(super) async fn some<T: DeserializeOwned>(
    visitor: &Visitor,
    route: &[&str],
    query: &impl Serialize,
    Place { cursor }: Place,
) -> Result<Page<T>, Trouble> {
    visitor.get(route, &with(query, json!({ "cursor": cursor, "limit": ROWS_A_PAGE }))).await
}

/// A REST list to its end.
pub(super) async fn all<T: DeserializeOwned>(
    visitor: &Visitor,
    route: &[&str],
    query: &impl Serialize,
) -> Result<Vec<T>, Trouble> {
    let (mut items, mut query) = (Vec::new(), with(query, json!({ "limit": MAX_PAGE_ITEMS })));
    loop {
        let page: Page<T> = visitor.get(route, &query).await?;
        items.extend(page.items);
        let Some(next) = page.next else { return Ok(items) };
        query["cursor"] = next.into();
    }
}

/// One page of a list that the portal itself has sorted or searched, and the links to the others.
pub(super) fn part_of<'a, T>(visitor: &Visitor, rows: &'a [T], place: Place<usize>) -> (&'a [T], Markup) {
    let first = place.cursor.filter(|first| *first < rows.len()).unwrap_or(0);
    let end = rows.len().min(first + ROWS_A_PAGE);
    let links = html! {
        @if rows.len() > ROWS_A_PAGE {
            p.note { "Rows " (count(first + 1)) " to " (count(end)) " of " (count(rows.len())) "." }
            (paging(&visitor.uri, (end < rows.len()).then(|| end.to_string()).as_deref()))
        }
    };
    (&rows[first..end], links)
}

/// A page below those of its section's tabs that the visitor may open. Each tab is its name and its address.
pub(super) fn tabbed(
    visitor: &Visitor,
    heading: Heading,
    views: impl IntoIterator<Item = (&'static str, String)>,
    shown: &str,
    body: Markup,
) -> Response {
    let open = views.into_iter().filter(|(_, to)| visitor.may("GET", to.split('?').next().unwrap_or_default()));
    visitor.page(heading, html! { (tabs("Views", open.map(|(name, to)| (name, to, name == shown)))) (body) })
}

pub(super) fn download_button(to: &str, words: &str) -> Markup {
    html! { a.button.quiet href=(to) { (words) } }
}
