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
use maud::{Markup, Render};

use super::{Heading, Pages, Visitor, kit::changed, staff::tabbed};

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

fn page(visitor: &Visitor, shown: &str, lead: impl Render, body: Markup) -> Response {
    let has_filters = VIEWS.iter().any(|view| view.0 == shown && view.2);
    let views = VIEWS.map(|(name, to, takes_filters)| match has_filters && takes_filters {
        true => (name, moved(visitor, to, &[("by", None)])),
        false => (name, to.into()),
    });
    tabbed(visitor, Heading::new("Usage").lead(lead), views, shown, body)
}

/// The first page at `path`, with this page's query and some changes to it.
fn moved(visitor: &Visitor, path: &str, changes: &[(&str, Option<&str>)]) -> String {
    let here = changed(&visitor.uri, &[changes, &[("cursor", None)]].concat());
    format!("{path}{}", here.find('?').map_or("", |query| &here[query..]))
}
