//! Money: the roll-forward, costs, invoices, closing months, purchases and exports.

mod closing;
mod exports;
mod invoices;
mod period;
pub(super) mod purchases;
mod reports;

use axum::response::Response;
use hourbook_reports::money::Cents;
use maud::{Markup, Render};

use super::{Heading, Pages, Visitor, kit::grouped, staff::tabbed};

pub(super) fn pages() -> Pages {
    Pages::of([reports::pages(), invoices::pages(), closing::pages(), purchases::pages(), exports::pages()])
}

const VIEWS: [(&str, &str); 6] = [
    ("Roll-forward", "/finance"),
    ("Costs", "/finance/costs"),
    ("Invoices", "/finance/invoices"),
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
