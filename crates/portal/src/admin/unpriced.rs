//! Runs that have no charge yet.

use axum::http::StatusCode;
use hourbook_api::{self as api, RepriceOrder, RunSelection};
use hourbook_app::figures::total_of;
use hourbook_app::{UseCase, access::ANY_ROLE};
use hourbook_reports::usage::Filter;
use hourbook_rules::runs::Status;
use maud::html;
use serde::Deserialize;

use super::page;
use crate::{
    Filters, Pages, Sent, Shown, Trouble, Visitor,
    kit::{Column, Field, Table, account_link, card, cells, counted, empty, message, or_dash, paging},
    staff::Place,
};

pub(super) fn pages() -> Pages {
    Pages::new().get("/admin/unpriced", ANY_ROLE, list).post("/admin/unpriced", api::RepriceRuns::AUDIENCE, reprice)
}

#[derive(Deserialize)]
struct Which {
    status: Option<Status>,
}

async fn list(visitor: Visitor, Filters(which): Filters<Which>, Filters(place): Filters<Place>) -> Shown {
    let (status, title, why) = match which.status {
        Some(Status::Waiting) => (Status::Waiting, "Parts of resized jobs", "Its start or end is not known yet"),
        Some(Status::Overdue) => (Status::Overdue, "Overdue jobs", "No end was reported"),
        _ => (Status::Unpriced, "Unpriced runs", "The policy has no rate for it"),
    };
    let selection = RunSelection { status: Some(status), ..RunSelection::default() };
    let runs = place.page(&visitor, api::ListRuns { selection, filter: Filter::default() }).await?;
    let rows = runs.items.iter().map(|run| {
        cells![
            crate::jobs::job_link(run.job, &run.cluster),
            message(run.unpriced_because.as_deref().unwrap_or(why)),
            or_dash(run.partition.as_ref()),
            account_link(&run.account),
            visitor.time(run.start),
        ]
    });
    let later = ["Partition", "Account", "Started"].map(Column::Text);
    let table = Table::new("Runs", &[&[Column::Text("Job"), Column::Prose("Why")], &later[..]].concat())
        .rows(rows)
        .or(empty("None are waiting", "A run that the policy gives no price counts as usage, and waits here for one."));
    let form = visitor
        .form("/admin/unpriced")
        .field(Field::text("reason", "Reason").required())
        .asks_first("Charge every unpriced run that the policy now prices?");
    let body = html! {
        @if status == Status::Unpriced && !runs.items.is_empty() && visitor.may::<api::RepriceRuns>() {
            (card("Price them", html! {
                p { "First " a href="/admin/policy" { "set a policy" } " that has their rates, from a day before they started." }
                (form.submit("Price the unpriced runs"))
            }))
        }
        (card(title, html! { (table) (paging(&visitor.uri, runs.next.as_deref())) }))
    };
    Ok(page(&visitor, "Unpriced runs", "Runs that have no charge yet.", body))
}

async fn reprice(visitor: Visitor, sent: Sent) -> Shown {
    let order = RepriceOrder { unpriced: true, from: None, to: None, account: None, reason: sent.required("reason")? };
    let changed = visitor.call(api::RepriceRuns { order }).await?;
    if changed.runs == 0 {
        let detail = "no run could be priced; set a policy that has their rates, from a day before they started";
        return Err(Trouble::new(StatusCode::CONFLICT, detail));
    }
    let cost = total_of(-changed.change, &changed.by_unit.iter().map(|(unit, change)| (*unit, -*change)).collect());
    let notice = format!("Priced {}, at {cost} in all.", counted(changed.runs as usize, "run"));
    Ok(visitor.done("/admin/unpriced", notice))
}
