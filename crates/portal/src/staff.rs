//! What the explorer, finance and administration share.

use axum::response::Response;
use hourbook_api::Options;
use hourbook_app::UseCase;
use maud::{Markup, html};
use serde::Deserialize;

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

impl Place {
    /// One page of a list.
    pub async fn page<U: UseCase>(self, visitor: &Visitor, operation: U) -> Result<U::Output, Trouble> {
        visitor.call_with(operation, Options::page(self.cursor, ROWS_A_PAGE)).await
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
    let open = views.into_iter().filter(|(_, to)| visitor.may_open(to));
    visitor.page(heading, html! { (tabs("Views", open.map(|(name, to)| (name, to, name == shown)))) (body) })
}

pub(super) fn download_button(to: &str, words: &str) -> Markup {
    html! { a.button.quiet href=(to) { (words) } }
}
