//! Jobs chained one after another on a partition that the policy marks.

use axum::{Json, extract::State};
use hourbook_api::{Page, Paging, hardware::Days};
use hourbook_reports::{
    misuse::{Chain, Links},
    usage::{Dimension, Filter},
};
use hourbook_rules::refusal::days_between;
use hourbook_types::{
    calendar::Instant,
    name::{Label, Text},
    report::JobId,
};
use utoipa_axum::routes;

use crate::{
    http::{Routes, Shared, blocking, extract::Query, paging::Window},
    problem::Problem,
};

const DEFAULT_DAYS: i32 = 30;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_misuse))
}

/// Chains among the jobs that started on these days, earliest first, by the policy of the last day.
#[utoipa::path(get, path = "/v1/misuse", tag = "usage", params(Days, Paging), responses((status = OK, body = Page<Chain>)))]
async fn list_misuse(
    State(service): Shared,
    Query((days, paging)): Query<(Days, Paging)>,
) -> Result<Json<Page<Chain>>, Problem> {
    let window: Window<(Instant, Label, Option<JobId>)> = Window::new(paging)?;
    blocking(service, move |service| {
        let state = service.engine.state();
        let to = days.to.unwrap_or(state.today(service.engine.now()).plus_days(1));
        let from = days.from.unwrap_or(to.plus_days(-DEFAULT_DAYS));
        days_between(Some(from), Some(to))?;
        let (admission, mut chains) = (&state.policies.on(to.plus_days(-1)).admission, Vec::new());
        let days = Filter { from: Some(from), to: Some(to), ..Filter::default() };
        // As Slurm spells them, which the policy need not.
        let used = service.engine.usage(&days, &[Dimension::Partition])?.value;
        for partition in used.into_iter().filter_map(|mut row| row.keys.pop()??.parse::<Text>().ok()) {
            let Some(terms) = admission.rules_of(Some(partition.as_str())).and_then(|rules| rules.chains) else {
                continue;
            };
            let (filter, mut links) = (Filter { partition: Some(partition.clone()), ..days.clone() }, Links::default());
            service.engine.each_page_of_runs(&filter, None, None, |runs| {
                runs.iter().for_each(|run| links.add(&run.facts));
                Ok::<_, Problem>(())
            })?;
            chains.extend(links.chains(&partition, terms));
        }
        let key = |chain: &Chain| (chain.start, chain.cluster.clone(), chain.jobs.first().copied());
        chains.sort_by_key(key);
        Ok(Json(window.page_of_all(state.seq, chains.into_iter().map(|chain| (key(&chain), chain)))))
    })
    .await
}
