//! The first page: a researcher's accounts.

use hourbook_api::Page;
use hourbook_core::balance::Balance;

use super::{
    Pages, Shown, Visitor,
    kit::{Column, Table, card, cells, empty, su},
};

pub(super) fn pages() -> Pages {
    Pages::new().get("/", show)
}

async fn show(visitor: Visitor) -> Shown {
    let balances: Page<Balance> = visitor.get(&["balances"], &[("limit", 20)]).await?;
    let table = Table::new("Accounts", &[Column::Text("Account"), Column::Figure("Available SU")])
        .rows(balances.items.iter().map(|balance| cells![balance.account, su(balance.available)]))
        .or(empty("No accounts yet", "An account's owner can have you added."));
    Ok(visitor.page("Home", card("Accounts", table)))
}
