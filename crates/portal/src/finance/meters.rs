//! Levels of storage and the like.

use hourbook_api::{self as api, MeterLevel, NewLevel, Options, ReadingSheet};
use hourbook_app::UseCase;
use hourbook_types::AccountName;
use maud::{Markup, html};

use super::{page, pasted};
use crate::{
    Filters, Pages, Sent, Shown, Visitor,
    kit::{Column, Field, Table, account_link, card, cells, count, counted, day, empty, or_dash, paging},
    staff::Place,
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/finance/meters", api::ListMeters::AUDIENCE, list)
        .post("/finance/meters", api::SetMeter::AUDIENCE, set)
        .post("/finance/readings", api::ImportReadings::AUDIENCE, import)
}

async fn list(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let levels = place.page(&visitor, api::ListMeters { account: None, at: None }).await?;
    let fields = [
        Field::text("account", "Account").required(),
        Field::text("meter", "Meter").required(),
        Field::text("level", "Level").required().hint("Such as 1.5T or 200 GiB."),
        Field::date("at", "From").hint("If empty, today."),
    ];
    let (hint, meter) =
        ("The columns account, meter, level and date.", Field::text("meter", "Meter").hint("For rows that name none."));
    let body = html! {
        @if visitor.may::<api::SetMeter>() {
            (card("Set a level", visitor.form("/finance/meters").fields(fields).in_a_row().submit("Set the level")))
            (card("Set many levels", pasted::form(&visitor, "/finance/readings", hint, meter, "Record the readings")))
        }
        (card("Levels today", html! { (table(&levels.items)) (paging(&visitor.uri, levels.next.as_deref())) }))
    };
    Ok(page(&visitor, "Meters", "What accounts hold. A level stands until the next, and costs by the day.", body))
}

pub(crate) fn table(levels: &[MeterLevel]) -> Markup {
    let rows = levels.iter().map(|it| {
        let measured = |figure| it.measure.iter().fold(count(figure), |figure, measure| format!("{figure} {measure}"));
        cells![account_link(&it.account), it.meter, day(it.since), measured(it.level), or_dash(it.free.map(measured))]
    });
    let columns =
        [&["Account", "Meter", "Since"].map(Column::Text)[..], &["Level", "Free"].map(Column::Figure)].concat();
    Table::new("Meters", &columns)
        .rows(rows)
        .or(empty("No readings", "The policy names the meters, such as storage, and their prices."))
}

async fn set(visitor: Visitor, sent: Sent) -> Shown {
    let name: AccountName = sent.required("account")?;
    let new = NewLevel {
        meter: sent.required("meter")?,
        level: sent.required("level")?,
        at: sent.optional("at")?,
        reason: None,
    };
    let notice = format!("{name} holds {} on the meter {}.", new.level, new.meter);
    visitor.call(api::SetMeter { name, new }).await?;
    Ok(visitor.done("/finance/meters", notice))
}

async fn import(visitor: Visitor, sent: Sent) -> Shown {
    let (csv, reading) = pasted::read(&sent)?;
    let sheet = ReadingSheet { csv, meter: sent.optional("meter")?, at: None, reading, reason: None };
    let taken = visitor.call_with(api::ImportReadings { sheet }, Options::dry_run(pasted::is_check(&sent))).await?;
    let found =
        format!("{}, beside {} recorded before", counted(taken.changed, "new reading"), taken.readings - taken.changed);
    pasted::finish(&visitor, &sent, &found, &taken.warnings)
}
