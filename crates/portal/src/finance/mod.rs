//! Money: the roll-forward, costs, invoices, payments, meters, closing months, purchases and exports.

mod closing;
mod exports;
mod invoices;
pub(super) mod meters;
pub(super) mod pasted;
pub(super) mod payments;
mod period;
pub(super) mod purchases;
mod reports;
mod sending;

use axum::response::Response;
use hourbook_types::Cents;
use maud::{Markup, Render};

use super::{Heading, Pages, Visitor, kit::grouped, staff::tabbed};

pub(super) fn pages() -> Pages {
    Pages::of([
        reports::pages(),
        invoices::pages(),
        payments::pages(),
        closing::pages(),
        sending::pages(),
        meters::pages(),
        purchases::pages(),
        exports::pages(),
    ])
}

const VIEWS: [(&str, &str); 9] = [
    ("Roll-forward", "/finance"),
    ("Costs", "/finance/costs"),
    ("Invoices", "/finance/invoices"),
    ("Receivables", "/finance/receivables"),
    ("Payments", "/finance/payments"),
    ("Meters", "/finance/meters"),
    ("Month close", "/finance/months"),
    ("Purchases", "/finance/purchases"),
    ("Exports", "/finance/exports"),
];

fn page(visitor: &Visitor, shown: &str, lead: impl Render, body: Markup) -> Response {
    tabbed(visitor, Heading::new("Finance").lead(lead), VIEWS.map(|(name, to)| (name, to.into())), shown, body)
}

fn money(amount: Cents) -> String {
    grouped(&amount.to_string())
}
