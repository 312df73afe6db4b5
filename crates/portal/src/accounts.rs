//! Every account that a visitor may see.

use std::collections::HashMap;

use axum::response::{IntoResponse, Redirect};
use hourbook_api::{self as api, AccountQuery, Options};
use hourbook_app::UseCase;
use hourbook_reports::{
    outlook::PACE_DAYS,
    usage::{Dimension, Filter},
};
use hourbook_rules::balance::Balance;
use hourbook_types::AccountName;
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    Filters, Pages, Shown, Trouble, Visitor,
    kit::{
        Column::{Figure, Text},
        Field, Table, account_link, available, cells, empty, paging, path, su,
    },
};

const ROWS: usize = 50;

pub(super) fn pages() -> Pages {
    Pages::new().get("/accounts", api::ListBalances::AUDIENCE, show)
}

#[derive(Deserialize)]
struct Wanted {
    name: Option<AccountName>,
    cursor: Option<String>,
}

async fn show(visitor: Visitor, Filters(Wanted { name, cursor }): Filters<Wanted>) -> Shown {
    if let Some(name) = name {
        let found = visitor.call(api::GetAccount { name }).await.map_err(|trouble| trouble.at("name"))?;
        return Ok(Redirect::to(&path(&["accounts", found.name.as_str()])).into_response());
    }
    let (table, next) = listed(&visitor, cursor, ROWS).await?;
    let find = visitor.filter_form("/accounts").field(Field::text("name", "Account's name").required());
    let body = html! { section.card { (find.submit("Open")) (table) (paging(&visitor.uri, next.as_deref())) } };
    Ok(crate::reports::page(&visitor, "All", "Every account that you may see.", body))
}

/// A table, and the cursor of the next page.
pub(super) async fn listed(
    visitor: &Visitor,
    cursor: Option<String>,
    rows: usize,
) -> Result<(Markup, Option<String>), Trouble> {
    let balances = api::ListBalances { query: AccountQuery::default(), at: None, unit: visitor.chosen_unit() };
    let usable = format!("Available {}", visitor.unit());
    let used_lately = format!("{} used in 30 days", visitor.unit());
    let page = visitor.call_with(balances, Options::page(cursor, rows)).await?;
    let table = if visitor.offers.needs_credit {
        let row = |of: &Balance| {
            cells![visitor.account_link_in_unit(&of.account), available(of), su(of.held), su(of.balance)]
        };
        Table::new("Accounts", &[Text("Account"), Figure(&usable), Figure("Held"), Figure("Balance")])
            .rows(page.items.iter().map(row))
    } else {
        let lately = Filter {
            from: Some(visitor.offers.today.plus_days(1 - PACE_DAYS as i32)),
            unit: visitor.chosen_unit(),
            ..Filter::default()
        };
        let used = HashMap::<AccountName, _>::from_iter(visitor.usage_by(Dimension::Account, lately).await?);
        let used = |name| su(used.get(name).copied().unwrap_or_default().charged);
        Table::new("Accounts", &[Text("Account"), Figure(&used_lately)])
            .rows(page.items.iter().map(|of| cells![account_link(&of.account), used(&of.account)]))
    };
    let table = table.or(empty("No accounts yet", "They appear as projects are created and as Slurm reports jobs."));
    Ok((html! { (visitor.unit_switch()) (table) }, page.next))
}
