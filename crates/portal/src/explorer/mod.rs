//! The inspector's explorer. Its whole question is in the address, so that any view can be bookmarked or passed on.

mod controls;
mod fairshare;
mod groups;
mod jobs;
mod over_time;
mod question;
mod usage;
mod utilisation;
mod waits;

use axum::response::Response;
use hourbook_app::access::INSPECTORS_TOO;
use hourbook_reports::usage::Subtrees;
use maud::{Markup, Render, html};

use super::{
    Heading, Pages, Sent, Visitor,
    kit::{changed, link},
    staff::tabbed,
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/explore", INSPECTORS_TOO, usage::show)
        .get("/explore/usage.csv", INSPECTORS_TOO, usage::download)
        .get("/explore/over-time.csv", INSPECTORS_TOO, usage::download_over_time)
        .get("/explore/jobs", INSPECTORS_TOO, jobs::show)
        .get("/explore/jobs.csv", INSPECTORS_TOO, jobs::download)
        .get("/explore/waits", INSPECTORS_TOO, waits::show)
        .get("/explore/waits.csv", INSPECTORS_TOO, waits::download)
        .get("/explore/utilisation", INSPECTORS_TOO, utilisation::show)
        .get("/explore/utilisation.csv", INSPECTORS_TOO, utilisation::download)
        .get("/explore/fairshare", INSPECTORS_TOO, fairshare::show)
        .get("/explore/fairshare.csv", INSPECTORS_TOO, fairshare::download)
}

/// Each with whether it takes the explorer's filters.
const VIEWS: [(&str, &str, bool); 5] = [
    ("Over time", "/explore", true),
    ("Jobs", "/explore/jobs", true),
    ("Queue waits", "/explore/waits", true),
    ("Utilisation", "/explore/utilisation", false),
    ("Fairshare", "/explore/fairshare", false),
];

/// What makes an address mean the same to everyone, on any day.
const PINNED: [&str; 4] = ["from", "through", "subtree", "subtrees"];

fn page(visitor: &Visitor, shown: &str, lead: impl Render, body: Markup) -> Response {
    let has_filters = VIEWS.iter().any(|view| view.0 == shown && view.2);
    let views = VIEWS.map(|(name, to, takes_filters)| match (has_filters, takes_filters) {
        (true, true) => (name, moved(visitor, to, &[("by", None)])),
        (false, true) => (name, format!("{to}{}", query_of(&entrance(visitor)))),
        (_, false) => (name, to.into()),
    });
    let link = html! { a.button.quiet href=(moved(visitor, visitor.uri.path(), &[])) { "Link to this view" } };
    tabbed(visitor, Heading::new("Usage").lead(lead).actions(link), views, shown, body)
}

fn query_of(address: &str) -> &str {
    address.find('?').map_or("", |query| &address[query..])
}

/// The explorer's first view, with what this visitor would be shown spelt out.
pub(crate) fn entrance(visitor: &Visitor) -> String {
    link(&["explore"], &usual(visitor, &Sent::default(), "/explore"))
}

/// For each of [`PINNED`] that the page at `path` takes and `given` leaves out, the value that it then has.
fn usual(visitor: &Visitor, given: &Sent, path: &str) -> Vec<(&'static str, String)> {
    let [from, through, subtree, subtrees] = PINNED;
    let last = given.optional(through).ok().flatten().unwrap_or(visitor.offers.today);
    let (first, takes_subtrees) = match path.trim_end_matches(".csv") {
        "/explore/fairshare" => return Vec::new(),
        "/explore/utilisation" => (last.plus_days(1 - utilisation::USUAL_DAYS), false),
        _ => (question::a_year_before(last), given.text(subtree).or(given.text(subtrees)).is_none()),
    };
    let mut values = vec![(from, first.to_string()), (through, last.to_string())];
    let tops = &visitor.me.inspects;
    let name = if tops.len() == 1 { subtree } else { subtrees };
    values.extend((takes_subtrees && !tops.is_empty()).then(|| (name, Subtrees(tops.clone()).to_string())));
    values.retain(|(name, _)| given.text(name).is_none());
    values
}

/// The first page at `path`, with this page's query and some changes to it. Its days and its subtree are spelt out.
fn moved(visitor: &Visitor, path: &str, changes: &[(&str, Option<&str>)]) -> String {
    let here = changed(&visitor.uri, &[changes, &[("cursor", None)]].concat());
    let given = query_of(&here).trim_start_matches('?');
    let added = serde_urlencoded::to_string(usual(visitor, &Sent::parse(given.as_bytes()), path)).unwrap_or_default();
    let query = Vec::from_iter([given, &added].into_iter().filter(|part| !part.is_empty())).join("&");
    if query.is_empty() { path.into() } else { format!("{path}?{query}") }
}
