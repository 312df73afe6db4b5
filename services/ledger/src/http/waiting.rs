//! Why a pending job waits, so far as the bank has a part in it.

use std::sync::Arc;

use axum::{Json, extract::State, http::StatusCode};
use hourbook_api::{Stated, quotes::JobFlags, waiting::Submission};
use hourbook_core::{
    amount::Su,
    calendar::Day,
    name::{AccountName, Text},
    quote::{History, JobRequest, Ranks},
    state,
    usage::Filter,
    waiting::{Pending, Wait, wait},
};
use hourbook_engine::Error;
use hourbook_slurm::sbatch::{BadRequest, Flags};
use utoipa_axum::routes;

use super::{Routes, Shared, blocking, extract::Query, problem::Problem};
use crate::{scope::Scope, service::Service};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_wait))
}

/// What a pending job lacks, whose jobs hold the credit, the longest time limit that would do, and the next credit.
#[utoipa::path(get, path = "/v1/waiting", tag = "quotes", params(JobFlags, Submission), responses((status = OK, body = Stated<Wait>)))]
async fn get_wait(
    State(service): Shared,
    scope: Scope,
    Query((flags, Submission { user, beside })): Query<(JobFlags, Submission)>,
) -> Result<Json<Stated<Wait>>, Problem> {
    let mut job = request(&flags).map_err(|wrong| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, wrong.to_string()))?;
    let (user, beside) = (scope.user(user)?, beside.unwrap_or_default());
    if !(Su::ZERO..=Su::LARGEST).contains(&beside) {
        return Err(Problem::field("beside", "give 0 to 10^12 SU"));
    }
    blocking(service, move |service| {
        let (state, now) = (service.engine.state(), service.engine.now());
        job.account = scope.payer(&state, job.account, state.today(now))?;
        if job.account.is_none() {
            return Err(Problem::field("account", "name the account that would pay"));
        }
        let value = wait(&state, &Pending { job, user, beside }, now, &Present { service, state: &state })?;
        Ok(Json(Stated { seq: state.seq, value }))
    })
    .await
}

fn request(given: &JobFlags) -> Result<JobRequest, BadRequest> {
    let (mut flags, given) = (Flags::default(), serde_json::to_value(given).unwrap_or_default());
    for (name, value) in given.as_object().into_iter().flatten() {
        value.as_str().map_or(Ok(()), |value| flags.set(&name.replace('_', "-"), value))?;
    }
    flags.request()
}

struct Present<'a> {
    service: &'a Service,
    state: &'a state::State,
}

impl History for Present<'_> {
    type Error = Error;

    fn ranks(&self) -> Result<Arc<Ranks>, Error> {
        self.service.ranks.get(&self.service.engine, self.state, None)
    }

    fn charged(&self, account: &AccountName, user: &Text, from: Option<Day>) -> Result<Su, Error> {
        let filter = Filter { account: Some(account.clone()), user: Some(user.clone()), from, ..Filter::default() };
        Ok(self.service.engine.usage(&filter, &[])?.value.iter().map(|row| row.measures.charged).sum())
    }
}
