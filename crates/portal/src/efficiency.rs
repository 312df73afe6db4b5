//! What jobs used of what they asked for, and what to ask for instead.

use hourbook_api::{self as api, EfficiencyItem};
use hourbook_app::UseCase;
use hourbook_reports::{
    efficiency::Efficiency,
    usage::{Dimension, Filter},
};
use hourbook_types::Day;
use maud::{Markup, html};
use serde::Deserialize;

use crate::{
    Filters, Pages, Shown, Visitor, jobs,
    kit::{
        Column::{Figure, Prose, Text},
        Field, Table, account_link, card, cells, changed, count, empty, or_dash, paging, percent, su, tile, tiles,
    },
    staff::Place,
};

const GROUPS_SHOWN: usize = 15;

pub(super) fn pages() -> Pages {
    Pages::new().get("/efficiency", api::GetEfficiency::AUDIENCE, show)
}

#[derive(Deserialize)]
struct Through {
    through: Option<Day>,
}

async fn show(
    visitor: Visitor,
    Filters(filter): Filters<Filter>,
    Filters(Through { through }): Filters<Through>,
    Filters(place): Filters<Place>,
) -> Shown {
    let today = visitor.offers.today;
    let last = through.unwrap_or(today);
    let from = filter.from.unwrap_or(last.first_of_month().plus_days(-1).first_of_month());
    // Left open, the present month is read from its roll-up.
    let to = (last < today).then(|| last.plus_days(1));
    let filter = Filter { from: Some(from), to, unit: visitor.chosen_unit(), ..filter };
    let by = if filter.account.is_some() { Dimension::User } else { Dimension::Account };
    let total = visitor.all(api::GetEfficiency { by: None, filter: filter.clone() }).await?;
    let total = total.first().map(|item| item.figures).unwrap_or_default();
    let fields = [
        Field::text("account", "Account"),
        Field::text("user", "User"),
        Field::date("from", "Started from").value(from),
        Field::date("through", "Through").value(last),
    ];
    let form = visitor.filter_form("/efficiency").fields(fields).fields(visitor.unit_field()).submit("Show");
    let mut figures =
        empty("No job here was measured", "The figures come with the agent's sweep, or with a dump that has steps.");
    if total.measured_runs > 0 {
        let groups = visitor.all(api::GetEfficiency { by: Some(by.to_string()), filter: filter.clone() }).await?;
        let runs = place.page(&visitor, api::ListMeasuredRuns { job: None, filter }).await?;
        figures = html! {
            (tiles([
                tile("CPU time used", share(total.cpu_percent), "of what was allocated"),
                tile("Memory used", share(total.memory_percent), "at its peak"),
                tile(format!("{} that sat idle", visitor.unit()), or_dash(total.idle.map(su)), format!("in {} measured runs", count(total.measured_runs))),
            ]))
            (card("The jobs that waste most", html! { (run_table(&visitor, &runs.items)) (paging(&visitor.uri, runs.next.as_deref())) }))
            (card(format!("By {by}"), group_table(&visitor, by, groups)))
            p.note { "Idle credit is a charge's share for CPU time that was not used. Jobs with GPUs have none, as their GPUs' use is not measured." }
        };
    }
    let body = html! { section.card.controls aria-label="What is shown" { (form) } (figures) };
    Ok(jobs::page(&visitor, "Efficiency", "What jobs used of what they asked for. It changes no charge.", body))
}

pub(super) fn share(of_hundred: Option<f64>) -> String {
    or_dash(of_hundred.map(|share| percent(share / 100.0)))
}

fn figures(of: &Efficiency) -> Vec<Markup> {
    cells![or_dash(of.idle.map(su)), share(of.cpu_percent), share(of.memory_percent)]
}

fn run_table(visitor: &Visitor, runs: &[api::MeasuredRun]) -> Markup {
    let idle = format!("Idle {}", visitor.unit());
    let columns =
        [Text("Job"), Figure(&idle), Figure("CPU"), Figure("Memory"), Prose("Ask for"), Text("Account"), Text("User")];
    let rows = runs.iter().map(|run| {
        let rest = cells![or_dash(run.advice.as_ref()), account_link(&run.account), or_dash(run.user.as_ref())];
        [vec![jobs::job_link(run.job, &run.cluster)], figures(&run.figures), rest].concat()
    });
    html! { (Table::new("Jobs", &columns).rows(rows)) }
}

fn group_table(visitor: &Visitor, by: Dimension, mut groups: Vec<EfficiencyItem>) -> Markup {
    groups.retain(|group| group.figures.measured_runs > 0);
    groups.sort_by_key(|group| std::cmp::Reverse(group.figures.idle));
    let idle = format!("Idle {}", visitor.unit());
    let name = if by == Dimension::User { "User" } else { "Account" };
    let rows = groups.iter().take(GROUPS_SHOWN).map(|group| {
        let key = group.keys[by.word()].as_str();
        let name = html! { a href=(changed(&visitor.uri, &[(by.word(), key), ("cursor", None)])) { (or_dash(key)) } };
        [vec![name], figures(&group.figures), cells![count(group.figures.measured_runs)]].concat()
    });
    html! {
        (Table::new("Groups", &[Text(name), Figure(&idle), Figure("CPU"), Figure("Memory"), Figure("Runs")]).rows(rows))
        @if groups.len() > GROUPS_SHOWN { p.note { "These " (GROUPS_SHOWN) " of " (count(groups.len())) " have the most idle credit." } }
    }
}
