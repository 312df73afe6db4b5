//! A closed month's archive, and mailing its invoices and statements.

use hourbook_api::{self as api, Mailing, Months, Options};
use hourbook_app::UseCase;
use hourbook_rules::Month;
use maud::html;

use super::period::Period;
use crate::{
    Filters, Heading, Pages, Sent, Shown, Visitor,
    kit::{Column, Table, card, cells, empty, or_dash, sentence},
    staff::{Place, part_of},
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/finance/archive.zip", api::GetArchive::AUDIENCE, archive)
        .get("/finance/mail", api::MailMonths::AUDIENCE, preview)
        .post("/finance/mail", api::MailMonths::AUDIENCE, send)
}

/// What `Period` reads.
pub(super) fn query(Months { from, to }: Months) -> String {
    let [from, through] =
        [from, to.map(|to| to.plus_days(-1))].map(|day| day.map(|day| Month::of(day).to_string()).unwrap_or_default());
    format!("from={from}&through={through}")
}

async fn archive(visitor: Visitor, Filters(period): Filters<Period>) -> Shown {
    visitor.download(api::GetArchive { months: period.months()? }).await
}

async fn preview(visitor: Visitor, Filters(period): Filters<Period>, Filters(place): Filters<Place<usize>>) -> Shown {
    let months = period.months()?;
    let heading = Heading::new("Send invoices and statements")
        .under("Finance", "/finance")
        .under("Month close", "/finance/months");
    if visitor.call(api::CheckMail {}).await.is_err() {
        let advice = "An admin can name one in the service's settings. Until then, download the month's archive and send its files.";
        return Ok(visitor.page(heading, empty("No mail server is set up", advice)));
    }
    let mailed = visitor.call_with(api::MailMonths { months }, Options::dry_run(true)).await?;
    let (shown, more) = part_of(&visitor, &mailed.items, place);
    let rows = shown.iter().map(|Mailing { document, to, outcome, .. }| {
        let state =
            if *outcome == api::MailingOutcome::Sent { "to send".into() } else { outcome.word().replace('_', " ") };
        cells![document, or_dash(to.as_ref()), state]
    });
    let table = Table::new("Mail", &["Document", "To", "State"].map(Column::Text)).rows(rows);
    let body = html! {
        p { (mailed.summary()) }
        @if mailed.count(api::MailingOutcome::Sent) > 0 { (visitor.form(format!("/finance/mail?{}", query(months))).submit("Send them")) }
        (table.or(empty("Nothing to send", "These months have no invoices and no statements."))) (more)
    };
    Ok(visitor.page(heading.lead("Each goes to its contacts, once."), card("Who gets what", body)))
}

async fn send(visitor: Visitor, Filters(period): Filters<Period>, _: Sent) -> Shown {
    let months = period.months()?;
    let mailed = visitor.call(api::MailMonths { months }).await?;
    let cause = mailed.items.iter().find_map(|item| item.cause.as_deref()).map(sentence).unwrap_or_default();
    Ok(visitor.done(&format!("/finance/mail?{}", query(months)), format!("{} {cause}", mailed.summary())))
}
