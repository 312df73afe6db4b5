//! Rows and messages that could not be booked.

use axum::http::StatusCode;
use hourbook_api::{
    Page, Recorded,
    imports::Imported,
    rejections::{Dismissal, Rejection, Retry},
};
use maud::{Markup, html};

use super::page;
use crate::{
    Filters, Sent, Shown, Trouble, Visitor,
    kit::{Field, card, count, empty, message, paging},
    staff::{Place, some},
};

const RETRY: &str = "/admin/rejected/retry";

pub async fn list(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let open: Page<Rejection> = some(&visitor, &["rejections"], &(), place).await?;
    let fields = [
        Field::text("cluster", "Cluster").hint("For rows that name none."),
        Field::text("timezone", "Time zone").hint("If they were read in the wrong one."),
    ];
    let body = html! {
        @if open.items.is_empty() {
            (empty("No rejected rows", "A row or message that cannot be read waits here, until it is retried or dismissed."))
        } @else {
            @if visitor.may("POST", RETRY) {
                (card("Read them all again", html! { .roomy { (visitor.form(RETRY).fields(fields).in_a_row().submit("Retry all")) } }))
            }
            (card("Open, oldest first", html! {
                ul.items { @for rejection in &open.items { (item(&visitor, rejection)) } }
                (paging(&visitor.uri, open.next.as_deref()))
            }))
        }
    };
    Ok(page(
        &visitor,
        "Rejected rows",
        "What could not be booked. While any is open, a month closes only by override.",
        body,
    ))
}

fn item(visitor: &Visitor, Rejection { entry, recorded_at, place, cause, .. }: &Rejection) -> Markup {
    let reason = Field::text("reason", "Why it need not be booked").required();
    let dismissal = visitor.form("/admin/rejected/dismissal").hidden("entry", entry).field(reason).dangerous();
    html! {
        li {
            p { (message(cause.as_str())) }
            p.note { (place) " · entry " (entry) " · " (visitor.time(*recorded_at)) }
            @if visitor.may("POST", RETRY) {
                .actions {
                    (visitor.form(RETRY).hidden("entry", entry).quiet().submit("Retry"))
                    (dismissal.folded("Dismiss").submit("Dismiss it"))
                }
            }
        }
    }
}

pub async fn retry(visitor: Visitor, sent: Sent) -> Shown {
    let entries = sent.optional("entry")?.into_iter().collect();
    let retry = Retry { entries, timezone: sent.optional("timezone")?, cluster: sent.optional("cluster")? };
    let Imported { tally, rejections, .. } = visitor.post(&["rejections", "retry"], &retry).await?;
    let booked = format!(
        "{} charged, {} unpriced, {} known already",
        count(tally.charged),
        count(tally.unpriced),
        count(tally.duplicates)
    );
    match rejections.first() {
        None => Ok(visitor.done("/admin/rejected", format!("Read again: {booked}."))),
        Some(first) => {
            let left = format!(
                "read again: {booked}, and {} still rejected. The first: {}",
                count(tally.rejected),
                first.cause
            );
            Err(Trouble::new(StatusCode::UNPROCESSABLE_ENTITY, left))
        }
    }
}

pub async fn dismiss(visitor: Visitor, sent: Sent) -> Shown {
    let (entry, reason): (u64, _) = (sent.required("entry")?, sent.required("reason")?);
    let _: Recorded = visitor.post(&["rejections", &entry.to_string(), "dismissal"], &Dismissal { reason }).await?;
    Ok(visitor.done("/admin/rejected", format!("Entry {entry} is dismissed. Its bytes are kept.")))
}
