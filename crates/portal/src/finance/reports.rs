//! The roll-forward and costs.

use hourbook_api as api;
use hourbook_app::{UseCase, fields};
use hourbook_reports::money::{Cost, CostKey, Interval, Roll};
use maud::{Markup, html};
use serde::Deserialize;

use super::{money, page, period::Period};
use crate::{
    Filters, Pages, Shown, Visitor, csv_file,
    kit::{Column, Field, Table, Tone, badge, card_with, cells, empty, or_dash, tile, tiles},
    staff::{Place, download_button, part_of},
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/finance", api::RollForward::AUDIENCE, roll_forward)
        .get("/finance/roll-forward.csv", api::RollForward::AUDIENCE, download_roll_forward)
        .get("/finance/costs", api::ListCosts::AUDIENCE, costs)
        .get("/finance/costs.csv", api::ListCosts::AUDIENCE, download_costs)
}

fn controls(visitor: &Visitor, by: Field, period: &Period) -> Markup {
    let form = visitor.filter_form(visitor.uri.path()).field(by).fields(period.fields(visitor));
    html! { section.card.controls aria-label="What is shown" { (form.submit("Show")) } }
}

fn download(visitor: &Visitor, path: &str) -> Markup {
    download_button(&format!("{path}?{}", visitor.uri.query().unwrap_or_default()), "Download CSV")
}

#[derive(Deserialize)]
struct RollsBy {
    by: Option<Interval>,
}

async fn roll_forward(
    visitor: Visitor,
    Filters(period): Filters<Period>,
    Filters(RollsBy { by }): Filters<RollsBy>,
) -> Shown {
    let rolls = visitor.all(api::RollForward { months: period.months()?, by }).await?;
    let figures = ["Opening", "Moved in", "Sold", "Earned", "Forfeited", "Refunded", "Closing"].map(Column::Figure);
    let rows = rolls.iter().rev().map(|roll| {
        let state = if roll.closed { badge(Tone::Good, "Closed") } else { badge(Tone::Plain, "Open") };
        let amounts =
            [roll.opening, roll.moved_in, roll.sold, roll.earned, roll.forfeited, roll.refunded, roll.closing];
        [cells![roll.period, state, roll.currency], amounts.map(|amount| html! { (money(amount)) }).into()].concat()
    });
    let table =
        Table::new("Roll-forward", &[&["Period", "State", "Currency"].map(Column::Text)[..], &figures].concat())
            .rows(rows)
            .or(empty(
                "No prepaid money in this period",
                "A row appears from the month in which credit is first sold.",
            ));
    let latest = rolls.iter().filter(|roll| Some(roll.from) == rolls.last().map(|last| last.from)).flat_map(|roll| {
        let amount = |amount| format!("{} {}", money(amount), roll.currency);
        [
            tile("Paid for and not yet used", amount(roll.closing), format!("The closing balance of {}", roll.period)),
            tile("Sold", amount(roll.sold), format!("In {}", roll.period)),
            tile("Earned", amount(roll.earned), format!("In {}", roll.period)),
        ]
    });
    let sum = "Opening + moved in + sold − earned − forfeited − refunded = closing. An open period may still change.";
    let by = Field::select("by", "By", [(Interval::Month, "Month"), (Interval::Year, "Fiscal year")]);
    let body = html! {
        (controls(&visitor, by, &period))
        @if !rolls.is_empty() { (tiles(latest)) }
        (card_with("Roll-forward", download(&visitor, "/finance/roll-forward.csv"), html! { (table) p.note { (sum) } }))
    };
    Ok(page(&visitor, "Roll-forward", "How prepaid money moves from one period to the next.", body))
}

async fn download_roll_forward(
    visitor: Visitor,
    Filters(period): Filters<Period>,
    Filters(RollsBy { by }): Filters<RollsBy>,
) -> Shown {
    let rolls = visitor.all(api::RollForward { months: period.months()?, by }).await?;
    let fields = fields!(Roll: period, from, to, currency, opening, moved_in, sold, earned, forfeited, refunded, closing, closed, seq);
    csv_file("roll-forward.csv", &fields, &rolls)
}

const KEYS: [(CostKey, &str); 5] = [
    (CostKey::School, "School"),
    (CostKey::Department, "Department"),
    (CostKey::Account, "Account"),
    (CostKey::Fund, "Fund"),
    (CostKey::Month, "Month"),
];

#[derive(Deserialize)]
struct CostsBy {
    #[serde(default = "usual_key")]
    by: CostKey,
}

fn usual_key() -> CostKey {
    CostKey::School
}

async fn costs(
    visitor: Visitor,
    Filters(period): Filters<Period>,
    Filters(CostsBy { by }): Filters<CostsBy>,
    Filters(place): Filters<Place<usize>>,
) -> Shown {
    let totals = visitor.all(api::ListCosts { months: period.months()?, by: None, unit: None }).await?;
    let mut costs =
        visitor.all(api::ListCosts { months: period.months()?, by: Some(by.to_string()), unit: None }).await?;
    costs.sort_by_key(|cost| std::cmp::Reverse((cost.month, cost.cost, cost.granted_value)));
    let line = |name: String, cost: &Cost| {
        let Cost { prepaid_used, forfeited, billed, hardware, storage, granted_value, converted_value, .. } = *cost;
        let amounts = [cost.cost, prepaid_used, forfeited, billed, hardware, storage, granted_value, converted_value];
        [cells![html! { .name { (name) } }, cost.currency], amounts.map(|amount| html! { (money(amount)) }).into()]
            .concat()
    };
    let name = |cost: &Cost| match by {
        CostKey::School => or_dash(cost.school.as_ref()),
        CostKey::Department => or_dash(cost.department.as_ref()),
        CostKey::Account => or_dash(cost.account.as_ref()),
        CostKey::Fund => cost.fund.as_ref().map_or("No fund".into(), ToString::to_string),
        CostKey::Month => or_dash(cost.month),
    };
    let heading = KEYS.iter().find(|key| key.0 == by).map_or("", |key| key.1);
    let figures = ["Cost", "Prepaid used", "Forfeited", "Billed", "Hardware", "Storage", "Granted", "From hardware"];
    let columns = [&[heading, "Currency"].map(Column::Text)[..], &figures.map(Column::Figure)].concat();
    let (shown, more) = part_of(&visitor, &costs, place);
    let mut table = Table::new("Costs", &columns).rows(shown.iter().map(|cost| line(name(cost), cost)));
    if let [total] = &totals[..] {
        table = table.total(line("Total".into(), total));
    }
    let figures = html! {
        (table.or(empty("No costs in this period", "They appear as credit is used, and as hardware or storage is sold.")))
        (more)
        p.note {
            "Cost = prepaid used + forfeited + billed + hardware + storage. The last two columns are what the free credit \
             that was used is worth. Nobody pays that."
        }
    };
    let body = html! {
        (controls(&visitor, Field::select("by", "By", KEYS), &period))
        (card_with(format!("Costs by {by}"), download(&visitor, "/finance/costs.csv"), figures))
    };
    Ok(page(&visitor, "Costs", "What was paid for, and what was given.", body))
}

async fn download_costs(
    visitor: Visitor,
    Filters(period): Filters<Period>,
    Filters(CostsBy { by }): Filters<CostsBy>,
) -> Shown {
    let costs = visitor.all(api::ListCosts { months: period.months()?, by: Some(by.to_string()), unit: None }).await?;
    let figures = fields!(Cost:
        currency, bought, prepaid_used, forfeited, billed, hardware, storage, cost, granted_value, converted_value,
        purchased_su, granted_su, converted_su, uncovered_su, closed, seq
    );
    let keys = (by == CostKey::Department).then_some("school").into_iter().chain([by.word()]);
    csv_file(&format!("costs-by-{by}.csv"), &Vec::from_iter(keys.chain(figures)), &costs)
}
