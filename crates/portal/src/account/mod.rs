//! One account: what it has, where it is heading, who uses it, and its jobs and statements.

mod billing;
mod credit;
mod statements;

use axum::extract::Path;
use hourbook_api::{self as api, Account, BalanceDetail, MemberUse};
use hourbook_app::UseCase;
use hourbook_reports::{
    outlook::{Outlook, PACE_DAYS},
    roll_up::RollUp,
    usage::Filter,
};
use hourbook_types::{Su, Unit};
use maud::{Markup, html};
use serde_json::json;

use super::{
    Heading, Pages, Shown, Trouble, Visitor,
    jobs::{self, RECENT_DAYS},
    kit::{
        Column::{Figure, Text},
        Table, Tone, alert, card, card_with, cells, counted, day, empty, link, meter, or_dash, percent, sentence, su,
        tile, tiles,
    },
};
use crate::in_path;

const JOBS_SHOWN: usize = 10;
/// A course may have thousands. The rest are summed into one row.
const MEMBERS_SHOWN: usize = 50;

pub(super) fn pages() -> Pages {
    billing::pages().get("/accounts/{name}", api::GetAccount::AUDIENCE, show).get(
        "/accounts/{name}/statements/{file}",
        api::GetStatement::AUDIENCE,
        statements::download,
    )
}

async fn show(visitor: Visitor, Path(name): Path<String>) -> Shown {
    let account = visitor.call(api::GetAccount { name: in_path(&name)? }).await?;
    let detail = visitor
        .call(api::GetBalance {
            members: Some(true),
            unit: visitor.chosen_unit(),
            ..api::GetBalance::now(&account.name)
        })
        .await?;
    // Where use is only tracked, a balance is just all use so far with a minus before it.
    let has_credit = visitor.offers.needs_credit || !detail.balance.lots.is_empty();
    let unit = detail.balance.unit;
    let months = statements::months(&visitor, &account).await?;
    let warnings = detail.warnings.iter().filter(|warning| has_credit || !warning.contains("without credit"));
    // A school's own figures are all zero, and would read as if it had run out.
    let has_nothing =
        account.opened.is_none() && detail.members.iter().flatten().next().is_none() && detail.balance.lots.is_empty();
    if let Some(all) = detail.roll_up.as_ref().filter(|_| has_nothing && months.iter().all(|it| it.charged.is_zero())) {
        return Ok(visitor.page(heading(&visitor, &account), html! { (visitor.unit_switch()) (below(all, unit)) }));
    }
    let body = html! {
        (visitor.unit_switch())
        @for warning in warnings { (alert(Tone::Warning, sentence(warning))) }
        @if has_credit && !detail.balance.history.is_zero() {
            (alert(Tone::Info, format!("It used {} {unit} before it had credit here. No credit pays for that.", su(detail.balance.history))))
        }
        @if let Some(all) = &detail.roll_up { (below(all, unit)) }
        @if has_credit {
            (credit::overview(&visitor, &account, &detail).await?)
        } @else {
            (use_so_far(&detail))
            (statements::chart(&months, unit))
        }
        .columns { (members(&account, &detail)) (statements::listed(&account, &months, unit)) }
        (latest_jobs(&visitor, &account).await?)
    };
    Ok(visitor.page(heading(&visitor, &account), body))
}

fn heading(visitor: &Visitor, account: &Account) -> Heading {
    let mut about = Vec::new();
    about.extend(account.project.map(|number| html! { a href={ "/projects/" (number) } { "Project " (number) } }));
    about.extend(account.owner.iter().map(|owner| html! { "Owned by " (owner) }));
    about.extend(
        account
            .parent
            .iter()
            .filter(|parent| parent.as_str() != "root")
            .map(|parent| html! { "In " (visitor.title_of(parent.as_str())) }),
    );
    about.extend(account.opened.map(|opened| html! { "Opened " (day(opened)) }));
    about.extend(account.approved_qos.iter().map(|qos| html! { "May use QOS " (qos) }));
    let is_owner = account.owner.is_some() && account.owner == visitor.me.user;
    let ask = link(&["requests", "new"], &[("account", &account.name)]);
    Heading::new(&account.name)
        .under("Accounts", "/accounts")
        .lead(html! { @for (index, fact) in about.iter().enumerate() { @if index > 0 { " · " } (fact) } })
        .actions(html! { a.button.quiet href=(billing::address(&account.name, "billing")) { "Billing" } @if is_owner && account.closed.is_none() { a.button href=(ask) { "Make a request" } } })
}

fn use_so_far(detail: &BalanceDetail) -> Markup {
    let used = detail.members.iter().flatten().map(|member| member.used).sum();
    tiles([
        tile(format!("{} used", detail.balance.unit), su(used), since(detail)),
        tile(format!("{} a day", detail.balance.unit), su(detail.outlook.pace), pace_words(&detail.outlook)),
        tile("Running", counted(detail.running_jobs, "job"), "Jobs here need no credit"),
    ])
}

fn pace_words(outlook: &Outlook) -> String {
    format!("over the last {}", counted(outlook.pace_days.unwrap_or(PACE_DAYS) as usize, "day"))
}

fn below(all: &RollUp, unit: Unit) -> Markup {
    let figures = tiles([
        tile(format!("Available {unit}"), su(all.available), format!("of a balance of {}", su(all.balance))),
        tile(format!("{unit} used"), su(all.used), "in the last 30 days"),
    ]);
    let each = html! { a href=(link(&["reports", "tree"], &json!({ "subtree": all.account, "unit": all.unit }))) { "Each of them" } };
    card_with(format!("With the {} below it", counted(all.accounts_below, "account")), each, figures)
}

fn since(detail: &BalanceDetail) -> Markup {
    detail.balance.period.as_ref().map_or(html! { "in all" }, |period| html! { "since " (day(period.starts)) })
}

fn members(account: &Account, detail: &BalanceDetail) -> Markup {
    let mut members: Vec<&MemberUse> = detail.members.iter().flatten().collect();
    members.sort_by_key(|member| std::cmp::Reverse(member.used));
    let total: Su = members.iter().map(|member| member.used).sum();
    let share = |used: Su| {
        let share = if total.is_zero() { 0.0 } else { used.approximate() / total.approximate() };
        html! { (percent(share)) " " (meter(share)) }
    };
    let (shown, rest) = members.split_at(members.len().min(MEMBERS_SHOWN));
    let rows = shown.iter().map(|member| {
        let to = link(&["jobs"], &json!({ "account": account.name, "user": member.user }));
        let who = html! { @if let Some(user) = &member.user { a href=(to) { (user) } } @else { "Not reported" } };
        cells![who, su(member.used), share(member.used), or_dash(member.cap.map(su))]
    });
    let others = rest.iter().map(|member| member.used).sum();
    let others = (!rest.is_empty()).then(|| cells![counted(rest.len(), "other"), su(others), share(others), ""]);
    let used = format!("{} used", detail.balance.unit);
    let columns = [Text("Member"), Figure(&used), Figure("Share"), Figure("Cap")];
    let has_caps = shown.iter().any(|member| member.cap.is_some());
    let table = Table::new("Use by member", &columns[..if has_caps { 4 } else { 3 }]).rows(rows.chain(others));
    let nobody = empty("No members yet", "People appear here when they are added, or run a job.");
    let body = table.total(cells!["All", su(total), "", ""]).or(nobody);
    card_with("Use by member", html! { span.muted { (since(detail)) } }, body)
}

async fn latest_jobs(visitor: &Visitor, account: &Account) -> Result<Markup, Trouble> {
    let filter = Filter { account: Some(account.name.clone()), ..Filter::default() };
    let runs = visitor.first(JOBS_SHOWN, api::ListRuns { selection: jobs::recent(None), filter }).await?;
    let from = |cursor: Option<&String>| link(&["jobs"], &json!({ "account": account.name, "cursor": cursor }));
    let nothing = empty(
        format!("No jobs in the last {RECENT_DAYS} days"),
        html! { "Submit one with " code { "sbatch -A " (account.name) } "." },
    );
    let body = html! {
        (jobs::table(visitor, "Latest jobs", &runs.items).or(nothing))
        .actions.paging {
            a.button.quiet href=(from(None)) { "Search its jobs" }
            a.button.quiet href=(link(&["efficiency"], &[("account", &account.name)])) { "Their efficiency" }
            @if runs.next.is_some() { a.button.quiet rel="next" href=(from(runs.next.as_ref())) { "Next page" } }
        }
    };
    Ok(card("Latest jobs", body))
}
