//! Rows and messages that could not be booked.

use axum::{extract::Path, http::StatusCode};
use hourbook_api::{self as api, Content, Dismissal, Imported, Rejection, Retry};
use hourbook_app::UseCase;
use maud::{Markup, html};

use super::page;
use crate::{
    Filters, Heading, Pages, Sent, Shown, Trouble, Visitor,
    kit::{Field, card, card_with, count, empty, message, paging},
    staff::{Place, download_button},
};

const BYTES_SHOWN: usize = 16 << 10;
const RETRY: &str = "/admin/rejected/retry";

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/admin/rejected", api::ListRejections::AUDIENCE, list)
        .get("/admin/rejected/{entry}", api::RejectedInput::AUDIENCE, show)
        .get("/admin/rejected/{entry}/file", api::RejectedInput::AUDIENCE, download)
        .post(RETRY, api::RetryRejections::AUDIENCE, retry)
        .post("/admin/rejected/dismissal", api::DismissRejection::AUDIENCE, dismiss)
}

async fn list(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let open = place.page(&visitor, api::ListRejections { all: None }).await?;
    let fields = [
        Field::text("cluster", "Cluster").hint("For rows that name none."),
        Field::text("timezone", "Time zone").hint("If they were read in the wrong one."),
    ];
    let body = html! {
        @if open.items.is_empty() {
            (empty("No rejected rows", "A row or message that cannot be read waits here, until it is retried or dismissed."))
        } @else {
            @if visitor.may::<api::RetryRejections>() {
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
    let dismissal = visitor
        .form("/admin/rejected/dismissal")
        .hidden("entry", entry)
        .field(reason)
        .dangerous(format!("Dismiss entry {entry}, and never book it?"));
    html! {
        li {
            p { (message(cause.as_str())) }
            p.note { (place) " · entry " (entry) " · " (visitor.time(*recorded_at)) }
            @if visitor.may::<api::RetryRejections>() {
                .actions {
                    (visitor.form(RETRY).hidden("entry", entry).quiet().submit("Retry"))
                    a.button.quiet href={ "/admin/rejected/" (entry) } aria-label={ "See the row of entry " (entry) } { "See the row" }
                    (dismissal.folded("Dismiss").submit("Dismiss it"))
                }
            }
        }
    }
}

async fn show(visitor: Visitor, Path(entry): Path<u64>) -> Shown {
    let Content::Whole(bytes) = visitor.call(api::RejectedInput { entry }).await?.content else {
        return Err(Trouble::internal("a rejection's bytes were streamed"));
    };
    let body = html! {
        pre { (String::from_utf8_lossy(&bytes[..bytes.len().min(BYTES_SHOWN)])) }
        @if bytes.len() > BYTES_SHOWN { p.note { "This is its beginning. The file has all " (count(bytes.len())) " bytes." } }
        p.note { "The file is a dump of its own. Mend it, import it, and dismiss this entry." }
    };
    let download = download_button(&format!("/admin/rejected/{entry}/file"), "Download");
    let heading = Heading::new(format!("Rejected entry {entry}")).under("Admin", "/admin");
    Ok(visitor.page(heading.under("Rejected rows", "/admin/rejected"), card_with("As it came", download, body)))
}

async fn download(visitor: Visitor, Path(entry): Path<u64>) -> Shown {
    visitor.download(api::RejectedInput { entry }).await
}

async fn retry(visitor: Visitor, sent: Sent) -> Shown {
    let entries = sent.optional("entry")?.into_iter().collect();
    let retry = Retry { entries, timezone: sent.optional("timezone")?, cluster: sent.optional("cluster")? };
    let Imported { tally, rejections, .. } = visitor.call(api::RetryRejections { retry }).await?;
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

async fn dismiss(visitor: Visitor, sent: Sent) -> Shown {
    let entry = sent.required("entry")?;
    visitor.call(api::DismissRejection { entry, dismissal: Dismissal { reason: sent.required("reason")? } }).await?;
    Ok(visitor.done("/admin/rejected", format!("Entry {entry} is dismissed. Its bytes are kept.")))
}
