//! The first page: a researcher's accounts, projects and jobs.

use hourbook_api::{self as api, Page, ProjectQuery, Run, UserBalance};
use hourbook_app::access::EVERYONE;
use hourbook_reports::usage::Filter;
use hourbook_rules::runs::Status;
use hourbook_types::{Su, Text};
use maud::{Markup, html};
use serde_json::json;

use super::{
    Heading, Pages, Shown, Trouble, Visitor, accounts, calculator,
    jobs::{self, RECENT_DAYS},
    kit::{
        Column::{Figure, Prose, Text as Plain},
        Table, Tone, account_link, alert, badge, card, card_with, cells, counted, day, empty, link, or_dash, su,
    },
};

/// Of each list. A link leads to the rest.
const ROWS: usize = 8;

pub(super) fn pages() -> Pages {
    Pages::new().get("/", EVERYONE, show)
}

async fn show(visitor: Visitor) -> Shown {
    let user = visitor.me.user.as_ref();
    let own = match user {
        Some(user) => Some(
            visitor
                .first(ROWS, api::ListUserBalances { name: user.clone(), at: None, unit: visitor.chosen_unit() })
                .await?,
        ),
        None => None,
    };
    let has_accounts = own.as_ref().is_some_and(|own| !own.items.is_empty());
    // Staff who run no jobs themselves are shown the centre's.
    let is_staff = !has_accounts && visitor.may::<api::GetStatus>();
    let whose = user.filter(|_| !is_staff);
    let accounts = match own.as_ref().filter(|_| !is_staff) {
        Some(own) => own_accounts(&visitor, own),
        None => card_with("Accounts", all_accounts(), accounts::listed(&visitor, None, ROWS).await?.0),
    };
    let names = calculator::likely_payers(&visitor, own.as_ref().map_or(&[], |own| &own.items)).await?;
    let to_decide = visitor.me.to_decide;
    let body = html! {
        @if to_decide > 0 {
            (alert(Tone::Info, html! {
                a href="/requests" { "You have " (counted(to_decide, "request")) " to decide." }
            }))
        }
        (accounts)
        @if let Some(user) = whose { (projects(&visitor, user).await?) }
        (latest_jobs(&visitor, whose, has_accounts || is_staff).await?)
        @if has_accounts || is_staff { (card("What would a job cost?", calculator::form(&visitor, names, &visitor.call(api::GetJobChoices {}).await?.value))) }
    };
    let lead = if is_staff { "The centre's accounts and jobs." } else { "Your accounts, projects and jobs." };
    Ok(visitor.page(Heading::new("Home").lead(lead), body))
}

fn all_accounts() -> Markup {
    html! { a href="/accounts" { "All accounts" } }
}

fn own_accounts(visitor: &Visitor, own: &Page<UserBalance>) -> Markup {
    let unit = visitor.unit();
    let [available, by_you, by_all] =
        [format!("Available {unit}"), format!("{unit} used by you"), format!("{unit} used by all")];
    let table = if visitor.offers.needs_credit {
        let columns = [
            Plain("Account"),
            Figure(&available),
            Figure("Used by you"),
            Figure("Used by all"),
            Plain("Next reallocation"),
        ];
        Table::new("Your accounts", &columns).rows(own.items.iter().map(|balance| {
            let available = html! {
                @if balance.is_blocked { (badge(Tone::Bad, "blocked")) " " }
                @else if balance.available <= Su::ZERO { (badge(Tone::Warning, "none available")) " " }
                @else if balance.cap.is_some() { (badge(Tone::Plain, "capped")) " " }
                strong { (su(balance.available)) }
            };
            let next = balance.next_reallocation.map_or(html! { "–" }, day);
            cells![account_link(&balance.account), available, su(balance.used), su(balance.account_used), next]
        }))
    } else {
        let row = |of: &UserBalance| cells![account_link(&of.account), su(of.used), su(of.account_used)];
        Table::new("Your accounts", &[Plain("Account"), Figure(&by_you), Figure(&by_all)])
            .rows(own.items.iter().map(row))
    };
    let advice = html! {
        "Ask the owner of a project or an account to add your login, " code { (visitor.me.actor) } "."
    };
    let body = html! {
        (visitor.unit_switch())
        (table.or(empty("You are in no account yet", advice)))
        @if own.items.iter().any(|balance| balance.next_reallocation.is_some()) {
            p.hint { "Use counts from each account's last reallocation." }
        }
    };
    let has_more = own.next.is_some() || visitor.may::<api::ListAccounts>();
    card_with("Your accounts", html! { @if has_more { (all_accounts()) } }, body)
}

async fn projects(visitor: &Visitor, user: &Text) -> Result<Markup, Trouble> {
    let query = ProjectQuery { user: Some(user.clone()), subtree: None };
    let page = visitor.first(ROWS, api::ListProjects { query }).await?;
    if page.items.is_empty() && !visitor.me.may_create_projects {
        return Ok(html! {});
    }
    let rows = page.items.iter().map(|project| {
        let title = html! { a href={ "/projects/" (project.number) } { (project.title) } };
        let ends =
            if project.has_ended { badge(Tone::Warning, "ended") } else { project.ends.map_or(html! { "–" }, day) };
        cells![title, or_dash(project.people.get(user)), ends]
    });
    let advice = html! { a href="/projects" { "Create one" } " to get an account for your group or course." };
    let table = Table::new("Your projects", &[Prose("Project"), Plain("You are"), Plain("Until (incl.)")]).rows(rows);
    let body = table.or(empty("You are in no project", advice));
    Ok(card_with("Your projects", html! { a href="/projects" { "All projects" } }, body))
}

async fn latest_jobs(visitor: &Visitor, user: Option<&Text>, shows_if_empty: bool) -> Result<Markup, Trouble> {
    let running = latest(visitor, user, Status::Held).await?;
    let mut ended = latest(visitor, user, Status::Charged).await?;
    ended.extend(latest(visitor, user, Status::Unpriced).await?);
    ended.sort_by_key(|run| std::cmp::Reverse(run.start));
    ended.truncate(ROWS);
    let advice = format!("Jobs of the last {RECENT_DAYS} days appear here once Slurm reports them.");
    let lists = [
        ("Running jobs", running, "Nothing is running", Some(Status::Held), "All running jobs"),
        ("Recent jobs", ended, "No job has ended lately", None, "All jobs"),
    ];
    Ok(html! {
        @for (title, runs, nothing, status, all) in lists.iter().filter(|list| shows_if_empty || !list.1.is_empty()) {
            @let more = html! { a href=(link(&["jobs"], &json!({ "user": user, "status": status }))) { (all) } };
            (card_with(title, more, jobs::table(visitor, title, runs).or(empty(nothing, &advice))))
        }
    })
}

async fn latest(visitor: &Visitor, user: Option<&Text>, status: Status) -> Result<Vec<Run>, Trouble> {
    let filter = Filter { user: user.cloned(), ..Filter::default() };
    Ok(visitor.first(ROWS, api::ListRuns { selection: jobs::recent(Some(status)), filter }).await?.items)
}
