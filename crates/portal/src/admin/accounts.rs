//! Finding an account, opening a new one, and reopening one that was closed.

use hourbook_api::{self as api, Account, AccountQuery, Because, NewAccount, Opened};
use hourbook_app::{UseCase, access::ANY_ROLE};
use maud::{Markup, html};
use serde::Deserialize;

use super::page;
use crate::{
    Filters, Pages, Sent, Shown, Trouble, Visitor,
    kit::{
        Column, Field, Table, Tone, account_link, available, badge, card, cells, counted, empty, link, or_dash,
        sentence, su,
    },
    staff::{Place, part_of},
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/admin/accounts", ANY_ROLE, list)
        .post("/admin/accounts/new", api::OpenAccount::AUDIENCE, open)
        .post("/admin/accounts/reopening", api::ReopenAccount::AUDIENCE, reopen)
}

#[derive(Deserialize)]
struct Search {
    search: Option<String>,
    flagged: Option<bool>,
}

fn is_found(account: &Account, words: &str) -> bool {
    let accounts = [&account.name].into_iter().chain(&account.parent).chain(&account.old_names);
    let people = account.owner.iter().chain(account.members.keys()).chain(account.users.keys());
    let mut names = accounts.map(|name| name.as_str()).chain(people.map(|login| login.as_str()));
    names.any(|name| name.to_lowercase().contains(words))
}

async fn list(visitor: Visitor, Filters(wanted): Filters<Search>, Filters(place): Filters<Place<usize>>) -> Shown {
    let query = AccountQuery { subtree: None, flagged: wanted.flagged };
    let mut accounts = visitor.all(api::ListAccounts { query }).await?;
    if let Some(words) = wanted.search.map(|words| words.to_lowercase()) {
        accounts.retain(|account| is_found(account, &words));
    }
    let closed = Vec::from_iter(accounts.iter().filter(|account| account.closed.is_some()));
    let ((shown, more), mut rows) = (part_of(&visitor, &accounts, place), Vec::new());
    for account in shown {
        let detail = visitor
            .call(api::GetBalance { unit: visitor.chosen_unit(), ..api::GetBalance::now(&account.name) })
            .await?;
        rows.push(cells![
            html! { (account_link(&account.name)) " " (state(account)) },
            available(&detail.balance),
            su(detail.balance.held),
            or_dash(account.parent.as_ref()),
            or_dash(account.kind.as_ref()),
            or_dash(account.owner.as_ref()),
        ]);
    }
    let [usable, held] = ["Available", "Held"].map(|what| format!("{what} {}", visitor.unit()));
    let columns = [
        &[Column::Text("Account"), Column::Figure(&usable), Column::Figure(&held)][..],
        &["Below", "Kind", "Owner"].map(Column::Text),
    ];
    let table = Table::new("Accounts", &columns.concat())
        .rows(rows)
        .or(empty("No account found", "Search for part of its name, its parent's, or a member's login."));
    let search = visitor
        .filter_form("/admin/accounts")
        .field(Field::text("search", "Name or login"))
        .field(Field::select("flagged", "Show", [("", "All accounts"), ("true", "Only flagged")]));
    let body = html! {
        section.card.controls aria-label="Search" {
            (search.submit("Search"))
            @if visitor.may::<api::OpenAccount>() { (opening(&visitor).await?) }
            @if visitor.may::<api::ReopenAccount>() && !closed.is_empty() { (reopening(&visitor, &closed)) }
        }
        (card(counted(accounts.len(), "account"), html! { (visitor.unit_switch()) (table) (more) }))
    };
    Ok(page(&visitor, "Accounts", "Choose one for its balance, its jobs and its statements.", body))
}

fn state(account: &Account) -> Markup {
    html! {
        @if account.closed.is_some() { (badge(Tone::Plain, "Closed")) }
        @else if account.frozen.is_some() { (badge(Tone::Bad, "Frozen")) }
        @else if !account.deleted_on.is_empty() { (badge(Tone::Warning, "Deleted in Slurm")) }
        @else if account.flagged { (badge(Tone::Warning, "Flagged")) }
    }
}

async fn opening(visitor: &Visitor) -> Result<Markup, Trouble> {
    let policy = visitor.call(api::GetPolicy { at: None }).await?.value.policy;
    let kinds = policy.kinds.keys().map(|kind| (kind.as_str(), kind.as_str()));
    let kind = Field::select("kind", "Kind", [("", "The policy's usual")].into_iter().chain(kinds));
    let form = visitor
        .form("/admin/accounts/new")
        .field(Field::text("name", "Name").required().hint("As Slurm knows it."))
        .fields((!policy.kinds.is_empty()).then_some(kind))
        .field(Field::text("parent", "Below").hint("Its school or department."))
        .field(Field::date("at", "Opened on").hint("Its periods count from this day. If empty, today."))
        .field(Field::checkbox("no_credit", "It only groups others, and gets no credit"));
    Ok(form.folded("Open a new account").submit("Open the account"))
}

async fn open(visitor: Visitor, sent: Sent) -> Shown {
    let new = NewAccount {
        name: sent.required("name")?,
        kind: sent.optional("kind")?,
        at: sent.optional("at")?,
        parent: sent.optional("parent")?,
        shares: None,
        no_credit: sent.is_ticked("no_credit"),
    };
    let Opened { account, available, unit, .. } = visitor.call(api::OpenAccount { new }).await?;
    let notice = format!("{} is open, with {} {unit} available.", account.name, su(available));
    Ok(visitor.done(&link(&["admin", "accounts"], &[("search", &account.name)]), notice))
}

fn reopening(visitor: &Visitor, closed: &[&Account]) -> Markup {
    let name = Field::text("account", "Closed account").required().suggest(closed.iter().map(|account| &account.name));
    let form = visitor.form("/admin/accounts/reopening").fields([name, Field::text("reason", "Reason").required()]);
    form.folded("Reopen an account").submit("Reopen it")
}

async fn reopen(visitor: Visitor, sent: Sent) -> Shown {
    let order = Because { reason: sent.required("reason")? };
    let moved = visitor.call(api::ReopenAccount { name: sent.required("account")?, order }).await?;
    let reopened = moved
        .accounts
        .iter()
        .map(|it| format!("{} is open again, with {} {} available.", it.account, su(it.available), it.unit));
    let notice = Vec::from_iter(reopened.chain(moved.warnings.iter().map(|warning| sentence(warning)))).join(" ");
    Ok(visitor.done("/admin/accounts", notice))
}
