//! Closing a month: what is closed, a dry run, and the close itself.

use hourbook_api::{self as api, Close, CloseOrder};
use hourbook_app::{UseCase, figures::totals};
use hourbook_rules::Month;
use hourbook_types::Text;
use maud::{Markup, html};
use serde::Deserialize;

use super::{money, page, period::recent_months, sending};
use crate::{
    Filters, Heading, Pages, Sent, Shown, Trouble, Visitor,
    kit::{Column, Field, Table, Tone, account_link, alert, card, cells, count, empty, message, or_dash, sentence},
    staff::{Place, part_of},
};

/// The preview showed all that concern invoices.
const WARNINGS_SHOWN: usize = 3;

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/finance/months", api::ListCloses::AUDIENCE, list)
        .get("/finance/close", api::CloseMonth::AUDIENCE, rehearse)
        .post("/finance/close", api::CloseMonth::AUDIENCE, close)
}

async fn list(visitor: Visitor) -> Shown {
    let closes = visitor.all(api::ListCloses {}).await?;
    let last_closed = closes.last().map(|close| close.month);
    let open: Vec<_> = recent_months(&visitor).into_iter().skip(1).filter(|month| Some(*month) > last_closed).collect();
    let mut choice = Field::select("month", "Month", open.iter().map(|month| (month, month.in_words())));
    if let Some(last) = last_closed {
        choice = choice.value(last.next());
    }
    let form = html! {
        @if open.is_empty() {
            p { "Every month that is over is closed." }
        } @else {
            p { "First see what stands in its way. Nothing is closed until you confirm on the next page." }
            (visitor.filter_form("/finance/close").field(choice).submit("Check this month"))
        }
    };
    let rows = closes.iter().rev().map(|close| {
        let Close { month, closed_at, actor, entry, accruals, overriding, .. } = close;
        let (when, reason) = (visitor.time(*closed_at), or_dash(overriding.as_ref()));
        let months = sending::query(close.months());
        let papers = html! {
            a href={ "/finance/archive.zip?" (months) } aria-label={ "Archive of " (month.in_words()) } { "Archive (zip)" }
            @if visitor.may::<api::MailMonths>() { " · " a href={ "/finance/mail?" (months) } aria-label={ "Send by mail, " (month.in_words()) } { "Send by mail" } }
        };
        cells![month.in_words(), when, actor, reason, count(accruals.len()), or_dash(*entry), papers]
    });
    let columns = [
        Column::Text("Through"),
        Column::Text("Closed"),
        Column::Text("By"),
        Column::Prose("Reason for an override"),
        Column::Figure("Jobs accrued"),
        Column::Figure("Entry"),
        Column::Text("Invoices and statements"),
    ];
    let table = Table::new("Closes", &columns)
        .rows(rows)
        .or(empty("No month is closed yet", "Until one is, late jobs and corrections can still change its figures."));
    let body = html! {
        @if visitor.may::<api::CloseMonth>() { (card("Close a month", form)) }
        (card("Closed months", table))
    };
    Ok(page(&visitor, "Month close", "A closed month's statements, reports and invoices never change.", body))
}

#[derive(Deserialize)]
struct Chosen {
    month: Option<Month>,
}

async fn rehearse(visitor: Visitor, Filters(chosen): Filters<Chosen>, Filters(place): Filters<Place<usize>>) -> Shown {
    let month = chosen.month.unwrap_or(Month::of(visitor.offers.today.first_of_month().plus_days(-1)));
    // With an override, a dry run lists what would block the close instead of being refused for it.
    let order = CloseOrder { month, overriding: Some(Text::fitted("dry run")), dry_run: true };
    let close = visitor.call(api::CloseMonth { order }).await?;
    let name = month.in_words();
    let heading =
        Heading::new(format!("Close {name}")).under("Finance", "/finance").under("Month close", "/finance/months");
    if close.entry.is_some() {
        let closed =
            html! { (name) " is closed already: " (close.actor) " closed it on " (visitor.time(close.closed_at)) "." };
        return Ok(visitor.page(heading, alert(Tone::Info, closed)));
    }
    let is_blocked = !close.overridden.is_empty();
    let checks = html! {
        @for doubt in &close.overridden { (alert(Tone::Warning, message(doubt.as_str()))) }
        @for warning in &close.warnings { (alert(Tone::Warning, message(warning))) }
        @if is_blocked {
            p { "Usage may be missing. " a href="/admin" { "See what needs attention" } ", or close it anyway with a reason." }
        } @else {
            (alert(Tone::Good, "Nothing stands in its way: no rejected rows, unpriced runs or known gaps in the feeds."))
        }
    };
    let reason =
        Field::text("override", "Reason to close it anyway").required().hint("It stays in the journal, for auditors.");
    let form = visitor
        .form("/finance/close")
        .hidden("month", month)
        .fields(is_blocked.then_some(reason))
        .field(Field::checkbox("confirmed", "I understand that this cannot be undone").required());
    let confirmation = html! {
        p { "This closes " (name) " and every month before it, and issues their invoices. Whatever arrives for them later is booked in the first open month." }
        (form.submit(&format!("Close {name} for good")))
    };
    let body = html! {
        (card("Checks", checks))
        (card("What it invoices", invoices(&visitor, &close, Place { cursor: place.cursor })))
        (card("Jobs still running from that time", accruals(&visitor, &close, place)))
        (card("Confirm", confirmation))
    };
    Ok(visitor.page(heading.lead("This is a dry run. Nothing has changed yet."), body))
}

fn invoices(visitor: &Visitor, close: &Close, place: Place<usize>) -> Markup {
    let (shown, more) = part_of(visitor, &close.invoices, place);
    let rows = shown.iter().map(|it| {
        let (name, total) =
            (format!("{} {}", it.kind.title(), it.number), format!("{} {}", money(it.total), it.currency));
        cells![
            name,
            account_link(&it.account),
            or_dash(it.fund.as_ref()),
            it.month,
            visitor.credit(it.su, it.unit),
            total
        ]
    });
    let columns = [
        &["Document", "Account", "Fund", "Month"].map(Column::Text)[..],
        &[visitor.credit_heading(), "Total"].map(Column::Figure),
    ]
    .concat();
    let sum = totals(close.invoices.iter().map(|invoice| (invoice.currency, invoice.total)));
    let table = Table::new("Invoices to come", &columns).rows(rows).total(cells!["All", "", "", "", "", sum]);
    html! { (table.or(empty("Nothing to invoice", "No account is billed for these months."))) (more) }
}

fn accruals(visitor: &Visitor, close: &Close, place: Place<usize>) -> Markup {
    let (shown, more) = part_of(visitor, &close.accruals, place);
    let rows = shown.iter().map(|accrual| {
        let (account, user) = (account_link(&accrual.account), or_dash(accrual.user.as_ref()));
        cells![
            accrual.job,
            account,
            user,
            visitor.time(accrual.start),
            visitor.credit(accrual.accrued, accrual.unit),
            visitor.credit(accrual.held, accrual.unit)
        ]
    });
    let figures = if visitor.offers.units.is_empty() { ["Accrued SU", "Held SU"] } else { ["Accrued", "Held"] };
    let names = ["Job", "Account", "User", "Started"].map(Column::Text);
    let table = Table::new("Accruals", &[&names[..], &figures.map(Column::Figure)].concat())
        .rows(rows)
        .or(empty("Nothing to accrue", "No job that began before the month's end is still running."));
    html! { (table) (more) }
}

async fn close(visitor: Visitor, sent: Sent) -> Shown {
    if !sent.is_ticked("confirmed") {
        return Err(Trouble::field("confirmed", "tick this to close the month"));
    }
    let order = CloseOrder { month: sent.required("month")?, overriding: sent.optional("override")?, dry_run: false };
    let warnings = visitor.call(api::CloseMonth { order: order.clone() }).await?.value.warnings;
    let notes: String = warnings.iter().take(WARNINGS_SHOWN).map(|warning| format!(" {}", sentence(warning))).collect();
    Ok(visitor.done("/finance/months", format!("{} is closed.{notes}", order.month.in_words())))
}
