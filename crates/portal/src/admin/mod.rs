//! Running the bank. Whoever may only read a list sees it without its forms.

mod accounts;
mod deposits;
mod hardware;
mod overview;
mod people;
mod policy;
mod rejected;
mod unpriced;
mod warnings;

use axum::response::Response;
use maud::{Markup, Render};

use super::{Heading, Pages, Visitor, staff::tabbed};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/admin", overview::show)
        .get("/admin/warnings", warnings::show)
        .get("/admin/accounts", accounts::list)
        .post("/admin/accounts/new", accounts::open)
        .get("/admin/deposits", deposits::list)
        .post("/admin/grants", deposits::grant)
        .get("/admin/hardware", hardware::list)
        .post("/admin/hardware", hardware::add)
        .post("/admin/hardware/removals", hardware::remove)
        .get("/admin/policy", policy::show)
        .post("/admin/policy", policy::propose)
        .get("/admin/rejected", rejected::list)
        .post("/admin/rejected/retry", rejected::retry)
        .post("/admin/rejected/dismissal", rejected::dismiss)
        .get("/admin/unpriced", unpriced::list)
        .post("/admin/unpriced", unpriced::reprice)
        .get("/admin/roles", people::roles)
        .post("/admin/roles", people::change_role)
        .post("/admin/tokens", people::issue_token)
        .get("/admin/contacts", people::contacts)
        .post("/admin/contacts", people::set_contact)
        .post("/admin/contacts/erasure", people::erase_contact)
}

const VIEWS: [(&str, &str); 10] = [
    ("Overview", "/admin"),
    ("Warnings", "/admin/warnings"),
    ("Accounts", "/admin/accounts"),
    ("Deposits", "/admin/deposits"),
    ("Hardware", "/admin/hardware"),
    ("Policy", "/admin/policy"),
    ("Rejected rows", "/admin/rejected"),
    ("Unpriced runs", "/admin/unpriced"),
    ("People", "/admin/roles"),
    ("Contacts", "/admin/contacts"),
];

fn page(visitor: &Visitor, shown: &str, lead: impl Render, body: Markup) -> Response {
    tabbed(visitor, Heading::new("Admin").lead(lead), VIEWS.map(|(name, to)| (name, to.into())), shown, body)
}
