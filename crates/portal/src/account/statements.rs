//! An account month by month, and each month's statement as a file.

use axum::{extract::Path, http::StatusCode};
use hourbook_api::{self as api, Account, MonthCharged, Period};
use hourbook_app::{
    fields,
    finance::papers::{self, StatementRow},
};
use hourbook_reports::statement::Line;
use hourbook_rules::Month;
use hourbook_types::{Su, Unit};
use maud::{Markup, html};
use serde_json::json;

use crate::{
    Shown, Trouble, Visitor, csv_file, in_path,
    kit::{
        Column::{Figure, Text},
        Series, Table, bar_chart, card, cells, link, path, su,
    },
};

/// `hourbook statement` draws up any period.
const MAX_MONTHS: usize = 36;
const MONTHS_UNFOLDED: usize = 6;
const MONTHS_CHARTED: usize = 12;

/// The latest first.
pub(super) async fn months(visitor: &Visitor, account: &Account) -> Result<Vec<MonthCharged>, Trouble> {
    Ok(visitor
        .first(MAX_MONTHS, api::ListMonths { name: account.name.clone(), unit: visitor.chosen_unit() })
        .await?
        .items)
}

pub(super) fn chart(months: &[MonthCharged], unit: Unit) -> Markup {
    let charted = months.iter().take(MONTHS_CHARTED).rev();
    let (names, values): (Vec<_>, _) =
        charted.map(|it| (it.month.days().start.date().strftime("%b").to_string(), it.charged.approximate())).unzip();
    let series = [Series { name: format!("{unit} used"), values }];
    card(
        "Use by month",
        bar_chart(&format!("{unit} used in each month. The list of statements has the figures."), &names, &series),
    )
}

pub(super) fn listed(account: &Account, months: &[MonthCharged], unit: Unit) -> Markup {
    let row = |MonthCharged { month, charged, booked_later, .. }: &MonthCharged| {
        let (name, words) = (account.name.as_str(), month.in_words());
        let file = |ending: &str| {
            let to = path(&["accounts", name, "statements", &format!("{month}.{}", ending.to_lowercase())]);
            html! { a href=(to) aria-label={ (ending) " statement for " (words) } { (ending) } }
        };
        let jobs = link(&["jobs"], &json!({ "account": name, "month": month }));
        let late = html! {
            @if !booked_later.is_zero() {
                p.note.prose {
                    @if *booked_later > Su::ZERO { "Its jobs cost " (su(*booked_later)) " more," } @else { "Its jobs cost " (su(-*booked_later)) " less," }
                    " which came after the month was closed and is on a later statement."
                }
            }
        };
        cells![html! { a href=(jobs) { (words) } (late) }, su(*charged), html! { (file("PDF")) " · " (file("CSV")) }]
    };
    let used = format!("{unit} charged");
    let columns = [Text("Month"), Figure(&used), Figure("Statement")];
    let (latest, earlier) = months.split_at(months.len().min(MONTHS_UNFOLDED));
    let body = html! {
        (Table::new("Statements", &columns).rows(latest.iter().map(row)))
        @if !earlier.is_empty() {
            details {
                summary { "Earlier months" } (Table::new("Earlier statements", &columns).rows(earlier.iter().map(row)))
            }
        }
    };
    card("Statements", body)
}

pub(super) async fn download(visitor: Visitor, Path((name, file)): Path<(String, String)>) -> Shown {
    let named = file.split_once('.').and_then(|(month, ending)| Some((month.parse::<Month>().ok()?, ending)));
    let Some((month, ending @ ("pdf" | "csv"))) = named else {
        return Err(Trouble::new(StatusCode::NOT_FOUND, "a statement's file is named like 2026-03.pdf or 2026-03.csv"));
    };
    let period = Period { from: month.days().start, to: month.days().end };
    let statement = api::GetStatement { name: in_path(&name)?, period, as_of: None, unit: None };
    if ending == "pdf" {
        return visitor.download(statement).await;
    }
    let lines = papers::statement_rows(&visitor.call(statement).await?);
    let fields = fields!(Line: subject.section, subject.day, subject.entry, subject.description, subject.user, subject.partition, runs, amount);
    let unit = fields!(StatementRow: unit).into_iter().filter(|_| lines.iter().any(|row| row.unit.is_some()));
    csv_file(&format!("statement-{name}-{file}"), &Vec::from_iter(fields.into_iter().chain(unit)), &lines)
}
