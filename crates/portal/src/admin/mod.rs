//! Running the bank. Whoever may only read a list sees it without its forms.

mod accounts;
mod clusters;
mod deposits;
mod hardware;
mod overview;
mod people;
mod policy;
mod rejected;
mod sheets;
mod tokens;
mod unpriced;
mod warnings;

use axum::response::Response;
use maud::{Markup, Render};

use super::{Heading, Pages, Visitor, staff::tabbed};

pub(super) fn pages() -> Pages {
    Pages::of([
        overview::pages(),
        warnings::pages(),
        accounts::pages(),
        deposits::pages(),
        hardware::pages(),
        clusters::pages(),
        policy::pages(),
        rejected::pages(),
        unpriced::pages(),
        people::pages(),
        tokens::pages(),
        sheets::pages(),
    ])
}

const VIEWS: [(&str, &str); 13] = [
    ("Overview", "/admin"),
    ("Warnings", "/admin/warnings"),
    ("Accounts", "/admin/accounts"),
    ("Deposits", "/admin/deposits"),
    ("From a spreadsheet", "/admin/sheets"),
    ("Hardware", "/admin/hardware"),
    ("Clusters", "/admin/clusters"),
    ("Policy", "/admin/policy"),
    ("Rejected rows", "/admin/rejected"),
    ("Unpriced runs", "/admin/unpriced"),
    ("People", "/admin/roles"),
    ("Tokens", "/admin/tokens"),
    ("Contacts", "/admin/contacts"),
];

fn page(visitor: &Visitor, shown: &str, lead: impl Render, body: Markup) -> Response {
    tabbed(visitor, Heading::new("Admin").lead(lead), VIEWS.map(|(name, to)| (name, to.into())), shown, body)
}
