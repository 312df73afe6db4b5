//! Warnings that are due, and how their delivery goes.

use hourbook_api::{self as api, Channel, Delivery, Warning, WarningQuery};
use hourbook_app::access::ANY_ROLE;
use maud::{Markup, html};

use super::page;
use crate::{
    Filters, Pages, Shown, Trouble, Visitor,
    kit::{Column, Table, Tone, alert, badge, card, card_with, cells, count, empty, local, message, paging},
    staff::Place,
};

const SHOWN_IN_OVERVIEW: usize = 5;

pub(super) fn pages() -> Pages {
    Pages::new().get("/admin/warnings", ANY_ROLE, show)
}

async fn show(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let due = place.page(&visitor, api::ListWarnings { query: WarningQuery::default() }).await?;
    let body = html! {
        (card("Due now", html! { (list(&due.items)) (paging(&visitor.uri, due.next.as_deref())) }))
        (deliveries(&visitor, |_| true).await?)
    };
    Ok(page(&visitor, "Warnings", "What people should be told, the most pressing first.", body))
}

pub async fn summary(visitor: &Visitor) -> Result<Markup, Trouble> {
    let due = visitor.all(api::ListWarnings { query: WarningQuery::default() }).await?;
    let first = &due[..due.len().min(SHOWN_IN_OVERVIEW)];
    let more = html! { @if first.len() < due.len() { a href="/admin/warnings" { "All " (count(due.len())) } } };
    let is_notable = |delivery: &Delivery| delivery.channel != Channel::Person || delivery.failures > 0;
    Ok(html! { (card_with("Warnings due", more, list(first))) (deliveries(visitor, is_notable).await?) })
}

fn list(due: &[Warning]) -> Markup {
    if due.is_empty() {
        return alert(Tone::Good, "No warning is due.");
    }
    html! {
        ul.items {
            @for Warning { summary, advice, path, .. } in due {
                li {
                    @if path.is_some() { a href=(local(path.as_deref())) { (message(summary)) } } @else { (message(summary)) }
                    p.note { (message(advice)) }
                }
            }
        }
    }
}

async fn deliveries(visitor: &Visitor, is_wanted: fn(&Delivery) -> bool) -> Result<Markup, Trouble> {
    if !visitor.may::<api::ListDeliveries>() {
        return Ok(html! {});
    }
    let deliveries = visitor.all(api::ListDeliveries {}).await?;
    let time = |instant: Option<_>| instant.map_or(html! { "–" }, |instant| visitor.time(instant));
    let rows = deliveries.into_iter().filter(is_wanted).map(|one| {
        let state = match (one.failures, one.last_success) {
            (0, None) => badge(Tone::Plain, "Nothing sent yet"),
            (0, Some(_)) => badge(Tone::Good, "Delivered"),
            _ => html! { (badge(Tone::Bad, "Failing")) " " (one.cause.as_deref().unwrap_or_default()) },
        };
        cells![one.recipient, state, one.channel, time(one.last_success), time(one.next_try)]
    });
    let later = ["Channel", "Last delivered", "Next try"].map(Column::Text);
    let advice = html! { "List recipients as " code { "[[warnings.recipients]]" } " in the service's settings." };
    let table = Table::new("Deliveries", &[&[Column::Text("Recipient"), Column::Prose("State")], &later[..]].concat())
        .rows(rows)
        .or(empty("No recipient is set up", advice));
    Ok(card("Deliveries", table))
}
