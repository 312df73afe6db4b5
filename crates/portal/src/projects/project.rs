//! One project: its accounts, people and requests.

use std::collections::HashMap;

use axum::extract::Path;
use hourbook_api::{self as api, Project, RequestQuery};
use hourbook_reports::usage::{Dimension, Filter, Measures};
use hourbook_rules::ProjectChange;
use hourbook_types::{AccountName, ProjectRole};
use maud::{Markup, html};

use super::{change, is_admin, people, place_of, term_of};
use crate::{Heading, Sent, Shown, Trouble, Visitor, kit::*, requests};

const REQUESTS_SHOWN: usize = 20;
const RECENT_DAYS: i32 = 30;

pub(super) async fn show(visitor: Visitor, Path(number): Path<u32>) -> Shown {
    let project = visitor.call(api::GetProject { project: number }).await?;
    let query = RequestQuery { project: Some(number), ..RequestQuery::default() };
    let asked = visitor.first(REQUESTS_SHOWN, api::ListRequests { query }).await?;
    let is_owner = project.powers == Some(ProjectRole::Owner);
    let ask = html! { @if is_owner { a.button href={ "/requests/new?project=" (number) } { "Make a request" } } };
    let explore = html! {
        @if visitor.may_open("/explore") { a.button.quiet href={ "/explore?project=" (number) } { "Explore its usage" } }
    };
    let advice = "Its owner can ask for a special resource, a QOS, credit or a renewal.";
    let more = html! { @if asked.next.is_some() { a href={ "/requests?project=" (number) } { "All requests" } } };
    let body = html! {
        @if project.has_ended {
            (alert(Tone::Warning, "This project has ended, so no job starts on its accounts. Its owner can ask for a renewal."))
        }
        (accounts(&visitor, &project).await?)
        .columns { (people::card_of(&visitor, &project)) (about(&visitor, &project)) }
        (card_with("Requests", more, requests::table("Requests", &visitor, &asked.items).or(empty("No requests", advice))))
    };
    let heading = Heading::new(&project.title).under("Projects", "/projects").actions(html! { (explore) (ask) });
    Ok(visitor.page(heading.lead(format!("Project {number} · {}", place_of(&visitor, &project))), body))
}

async fn accounts(visitor: &Visitor, project: &Project) -> Result<Markup, Trouble> {
    let from = visitor.offers.today.plus_days(1 - RECENT_DAYS);
    let lately =
        Filter { project: Some(project.number), unit: visitor.chosen_unit(), from: Some(from), ..Filter::default() };
    let used = HashMap::<AccountName, _>::from_iter(visitor.usage_by(Dimension::Account, lately).await?);
    let mut rows = Vec::new();
    for name in &project.accounts {
        let Measures { runs, charged, .. } = used.get(name).copied().unwrap_or_default();
        let mut resources = visitor.offers.resources.iter();
        let resource = resources.find(|(resource, _)| name.as_str().ends_with(&format!("_{resource}")));
        let purpose = html! {
            @match resource {
                Some((resource, what)) => { (what) ": add " code.nowrap { "--qos=" (resource) } },
                None => "General use",
            }
        };
        let mut row = cells![account_link(name), purpose, count(runs), su(charged)];
        if visitor.offers.needs_credit {
            let balance =
                api::GetBalance { unit: visitor.chosen_unit(), members: Some(true), ..api::GetBalance::now(name) };
            let detail = visitor.call(balance).await?;
            row.push(usable(
                visitor.own_use(&detail).map_or(detail.balance.available, |me| me.available),
                detail.balance.is_blocked,
            ));
        }
        rows.push(row);
    }
    let used = format!("{}, 30 days", visitor.unit());
    let available = format!("Available {}", visitor.unit());
    let mut columns =
        vec![Column::Text("Account"), Column::Prose("For"), Column::Figure("Jobs, 30 days"), Column::Figure(&used)];
    columns.extend(visitor.offers.needs_credit.then_some(Column::Figure(&available)));
    let body = html! {
        (visitor.unit_switch())
        (Table::new("Accounts", &columns).rows(rows).or(empty("No accounts", "They were merged into others.")))
        @if let Some(first) = project.accounts.first() {
            p.muted { "A job names its account: " code.nowrap { "sbatch --account=" (first) } }
        }
    };
    Ok(card("Accounts", body))
}

fn about(visitor: &Visitor, project: &Project) -> Markup {
    let form = |part| visitor.form(format!("{}/{part}", project_path(project.number)));
    let hint = match is_admin(visitor) {
        true => "No job starts after it. Leave it empty for no end.",
        false => "No job starts after it. To make it later, ask for a renewal.",
    };
    let last = Field::date("ends", "Last day").hint(hint);
    let last = project.ends.into_iter().fold(if is_admin(visitor) { last } else { last.required() }, Field::value);
    let body = html! {
        (facts([
            ("Purpose", html! { (project.purpose) }),
            ("Belongs to", html! { (place_of(visitor, project)) }),
            ("Began", day(project.began)),
            ("Last day", term_of(project)),
        ]))
        @if project.powers >= Some(ProjectRole::Manager) {
            (form("title").field(Field::text("title", "Title").required().value(&project.title)).folded("Change the title").submit("Save title"))
        }
        @if project.powers == Some(ProjectRole::Owner) {
            (form("end").field(last).asks_first("Change the last day? No job starts after it, and only a renewal puts it off.").folded("Change the last day").submit("Save last day"))
        }
    };
    card("About", body)
}

pub(super) async fn retitle(visitor: Visitor, Path(number): Path<u32>, sent: Sent) -> Shown {
    change(&visitor, number, ProjectChange::Title(sent.required("title")?)).await?;
    Ok(visitor.done(&project_path(number), "The title is saved."))
}

pub(super) async fn end(visitor: Visitor, Path(number): Path<u32>, sent: Sent) -> Shown {
    change(&visitor, number, ProjectChange::Ends(sent.optional("ends")?)).await?;
    Ok(visitor.done(&project_path(number), "The last day is saved."))
}
