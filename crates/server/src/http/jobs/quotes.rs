//! What a job would be given and cost, and whether it may run.

use std::sync::Arc;

use axum::{Json, extract::State, http::StatusCode};
use hourbook_api::{
    Stated,
    quotes::{Asker, JobFlags},
};
use hourbook_app::{access::scope::Scope, service::Service};
use hourbook_engine::Error;
use hourbook_reports::{
    quote::{History, JobRequest, Occasion, Quote, Ranks, quote},
    usage::Filter,
};
use hourbook_rules::state;
use hourbook_slurm::sbatch::{BadRequest, Flags};
use hourbook_types::{
    amount::Su,
    calendar::{Day, Instant},
    name::{AccountName, Text},
};
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Query, Scoped},
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_quote))
}

/// What a job would be given, what it would cost and whether it may run. One that may not is answered with 200 too.
#[utoipa::path(get, path = "/v1/quote", tag = "quotes", params(JobFlags, Asker), responses((status = OK, body = Stated<Quote>)))]
async fn get_quote(
    State(service): Shared,
    Scoped(scope): Scoped,
    Query((flags, Asker { user, at })): Query<(JobFlags, Asker)>,
) -> Result<Json<Stated<Quote>>, Problem> {
    let (mut job, user) = (request(&flags)?, scope.user(user)?);
    blocking(service, move |service| {
        let (state, occasion) = (service.engine.state(), Occasion { user, at, now: service.engine.now() });
        job.account = Some(payer(&scope, &state, job.account, occasion.now)?);
        let value = quote(&state, &job, &occasion, &Views { service, state: &state, at })?;
        Ok(Json(Stated { seq: state.seq, value }))
    })
    .await
}

pub(super) fn payer(
    scope: &Scope,
    state: &state::State,
    named: Option<AccountName>,
    now: Instant,
) -> Result<AccountName, Problem> {
    scope
        .payer(state, named, state.today(now))?
        .ok_or_else(|| Problem::field("account", "name the account that would pay"))
}

pub(super) fn request(given: &JobFlags) -> Result<JobRequest, Problem> {
    let refused = |wrong: BadRequest| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, wrong.to_string());
    let (mut flags, given) = (Flags::default(), serde_json::to_value(given).unwrap_or_default());
    for (name, value) in given.as_object().into_iter().flatten() {
        value.as_str().map_or(Ok(()), |value| flags.set(&name.replace('_', "-"), value)).map_err(refused)?;
    }
    flags.request().map_err(refused)
}

pub(super) struct Views<'a> {
    pub service: &'a Service,
    pub state: &'a state::State,
    pub at: Option<Day>,
}

impl History for Views<'_> {
    type Error = Error;

    fn ranks(&self) -> Result<Arc<Ranks>, Error> {
        self.service.ranks.get(&self.service.engine, self.state, self.at)
    }

    fn charged(&self, account: &AccountName, user: &Text, from: Option<Day>) -> Result<Su, Error> {
        let (account, user) = (Some(account.clone()), Some(user.clone()));
        let filter = Filter { account, user, from, to: self.at, ..Filter::default() };
        Ok(self.service.engine.usage(&filter, &[])?.value.iter().map(|row| row.measures.charged).sum())
    }
}
