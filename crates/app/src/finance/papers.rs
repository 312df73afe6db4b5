//! The words of a statement and a receipt, for paper and for the terminal alike.

use hourbook_api::{DrawnFrom, DrawnStatement, Receipt};
use hourbook_print::{Align, Document, Table};
use hourbook_reports::{
    money::MoneyLine,
    statement::{Line, Section, Statement, Subject},
};
use hourbook_types::{Policy, Su, Unit};
use serde::Serialize;

use crate::figures::{grouped, su};

pub fn issued(policy: &Policy, document: Document) -> Document {
    Document { issuer: policy.finance.organisation.as_ref().map(ToString::to_string), ..document }
}

pub fn source(DrawnFrom { ledger, size, root }: &DrawnFrom) -> [String; 2] {
    [format!("Drawn from ledger {ledger} at checkpoint {size}, whose root is"), root.clone()]
}

fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// The last so many hold figures.
pub(super) fn columns(names: &[&str], figures: usize) -> Vec<(String, Align)> {
    let align = |place| if place + figures < names.len() { Align::Left } else { Align::Right };
    names.iter().enumerate().map(|(place, name)| (name.to_string(), align(place))).collect()
}

/// The summary of one unit, and its sections.
fn tables(statement: &Statement) -> Vec<Table> {
    let unit = statement.unit.as_str();
    let sections = [
        (Section::Deposits, "Deposits", statement.deposits),
        (Section::Charges, "Charges", statement.charges),
        (Section::Refunds, "Refunds", statement.refunds),
        (Section::Lapses, "Lapses", statement.lapses),
        (Section::Transfers, "Transfers", statement.transfers),
        (Section::PriorPeriod, "Prior-period adjustments", statement.prior_period),
    ];
    let sums = [("Opening balance", statement.opening)].into_iter().chain(sections.map(|(_, title, sum)| (title, sum)));
    let summary = Table {
        title: "Summary".into(),
        columns: columns(&["", unit], 1),
        rows: sums.map(|(title, sum)| vec![title.into(), su(sum)]).collect(),
        total: Some(vec!["Closing balance".into(), su(statement.closing)]),
    };
    let details =
        sections.into_iter().map(|(section, title, sum)| detail(&statement.items, section, title, (sum, unit)));
    [summary].into_iter().chain(details.filter(|table| !table.rows.is_empty())).collect()
}

pub fn statement(drawn: &DrawnStatement) -> Document {
    let statement = &drawn.statement;
    let each = [statement].into_iter().chain(&statement.other_units).flat_map(|part| {
        let unit = if statement.other_units.is_empty() { String::new() } else { format!(", {}", part.unit) };
        tables(part).into_iter().map(move |table| Table { title: table.title.clone() + &unit, ..table })
    });
    let status =
        if drawn.is_closed { "Final: these days are closed" } else { "Provisional: these days are not all closed" };
    let is_in_su = statement.unit.is_su() && statement.other_units.is_empty();
    let what = if is_in_su { "service units (SU)" } else { "in the unit above each column" };
    let units = format!(
        "Amounts are {what}, shown to two places; totals are of the exact amounts. A job is charged on the day it started."
    );
    Document {
        issuer: None,
        issuer_address: Vec::new(),
        title: "Statement".into(),
        subtitle: format!("Account {}, {} to {}", statement.account, statement.from, statement.to.plus_days(-1)),
        facts: vec![("Status".into(), status.into())],
        tables: each.chain(Some(money(&statement.money)).filter(|table| !table.rows.is_empty())).collect(),
        footer: drawn.warnings.iter().cloned().chain([units]).chain(source(&drawn.checkpoint)).collect(),
    }
}

fn detail(lines: &[Line], section: Section, title: &str, (sum, unit): (Su, &str)) -> Table {
    let lines = lines.iter().filter(|line| line.subject.section == section);
    let count = |runs: i64| grouped(&runs.to_string());
    if section == Section::Charges {
        let row = |Line { subject, runs, amount }: &Line| {
            let who = if runs.is_some() { text(subject.user.as_ref()) } else { subject.description.clone() };
            vec![who, text(subject.partition.as_ref()), text(runs.map(count)), su(*amount)]
        };
        let runs = count(lines.clone().filter_map(|line| line.runs).sum());
        let (columns, total) =
            (columns(&["User", "Partition", "Runs", unit], 2), vec!["Total".into(), String::new(), runs, su(sum)]);
        return Table { title: title.into(), columns, rows: lines.map(row).collect(), total: Some(total) };
    }
    let row = |Line { subject, amount, .. }: &Line| {
        let who = [(" by", &subject.user), (" on", &subject.partition)]
            .map(|(word, name)| text(name.as_ref().map(|name| format!("{word} {name}"))));
        vec![text(subject.day), format!("{}{}", subject.description, who.concat()), text(subject.entry), su(*amount)]
    };
    let (columns, total) = (
        columns(&["Booked", "Description", "Entry", unit], 2),
        vec!["Total".into(), String::new(), String::new(), su(sum)],
    );
    Table { title: title.into(), columns, rows: lines.map(row).collect(), total: Some(total) }
}

fn money(lines: &[MoneyLine]) -> Table {
    let row = |MoneyLine { month, description, invoice, fund, amount, currency }: &MoneyLine| {
        let invoice = invoice.map_or("to come".into(), |number| number.to_string());
        vec![
            month.to_string(),
            description.clone(),
            text(fund.as_ref()),
            invoice,
            format!("{} {currency}", grouped(&amount.to_string())),
        ]
    };
    let columns = columns(&["Month", "Description", "Fund", "Invoice", "Amount"], 2);
    Table { title: "Billed and paid".into(), columns, rows: lines.iter().map(row).collect(), total: None }
}

pub fn receipt(receipt: &Receipt) -> Document {
    let last_day = receipt.expires.map_or("until it is used".into(), |day| format!("to {}", day.plus_days(-1)));
    let facts = [
        ("Status", receipt.is_reversed.then(|| "VOID: this sale was reversed".into())),
        ("Fund", receipt.fund.as_ref().map(ToString::to_string)),
        ("Order", receipt.order.as_ref().map(ToString::to_string)),
        ("Valid", Some(format!("from {} {last_day}", receipt.starts))),
        ("Recorded", Some(format!("{} by {}", receipt.recorded_at, receipt.actor))),
    ];
    let price = receipt.price.map_or("no price recorded".into(), |price| grouped(&price.to_string()));
    Document {
        issuer: None,
        issuer_address: Vec::new(),
        title: "Receipt".into(),
        subtitle: format!("No. {}, for account {}", receipt.entry, receipt.account),
        facts: facts.into_iter().filter_map(|(label, value)| Some((label.into(), value?))).collect(),
        tables: vec![Table {
            title: "Purchase".into(),
            columns: columns(&["Item", receipt.unit.as_str(), "Price"], 2),
            rows: vec![vec!["Computing credit".into(), su(receipt.amount), price.clone()]],
            total: Some(vec!["Total".into(), su(receipt.amount), price]),
        }],
        footer: source(&receipt.checkpoint).into(),
    }
}

#[derive(Serialize)]
pub struct StatementRow {
    #[serde(flatten)]
    line: Line,
    /// Left out of a statement that has only SU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}

/// CSV has only rows, so the balances, the money and the checkpoint become rows too.
pub fn statement_rows(drawn: &DrawnStatement) -> Vec<StatementRow> {
    let first = &drawn.statement;
    let has_units = !(first.unit.is_su() && first.other_units.is_empty());
    let each = [first].into_iter().chain(&first.other_units).flat_map(|statement| {
        let unit = has_units.then_some(statement.unit);
        lines_of(statement, &drawn.checkpoint).into_iter().map(move |line| StatementRow { line, unit })
    });
    each.collect()
}

fn lines_of(statement: &Statement, checkpoint: &DrawnFrom) -> Vec<Line> {
    let balance = |section, day, description, amount| {
        let subject = Subject { section, day: Some(day), entry: None, description, user: None, partition: None };
        Line { subject, runs: None, amount }
    };
    let opening =
        balance(Section::Opening, statement.from, format!("Account {}", statement.account), statement.opening);
    let origin = source(checkpoint).join(" ");
    let closing = balance(Section::Closing, statement.to.plus_days(-1), origin, statement.closing);
    let money = statement.money.iter().map(|MoneyLine { month, description, invoice, amount, currency, .. }| {
        let invoice = invoice.map_or(String::new(), |number| format!(", invoice {number}"));
        balance(Section::Money, month.last_day(), format!("{description}{invoice}: {amount} {currency}"), Su::ZERO)
    });
    [opening].into_iter().chain(statement.items.iter().cloned()).chain(money).chain([closing]).collect()
}
