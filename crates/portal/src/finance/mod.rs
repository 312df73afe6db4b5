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
    Pages::new()
        .get("/finance", reports::roll_forward)
        .get("/finance/roll-forward.csv", reports::download_roll_forward)
        .get("/finance/costs", reports::costs)
        .get("/finance/costs.csv", reports::download_costs)
        .get("/finance/invoices", invoices::list)
        .get("/finance/invoices.pdf", invoices::register)
        .get("/finance/invoices/{number}", invoices::pdf)
        .get("/finance/months", closing::list)
        .get("/finance/close", closing::rehearse)
        .post("/finance/close", closing::close)
        .get("/finance/purchases", purchases::list)
        .post("/finance/purchases", purchases::record)
        .get("/finance/exports", exports::show)
        .get("/finance/exports/entries", exports::entries)
        .get("/finance/exports/general-ledger", exports::general_ledger)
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
