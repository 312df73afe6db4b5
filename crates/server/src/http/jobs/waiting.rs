//! Why a pending job waits, so far as the bank has a part in it.

use axum::{Json, extract::State};
use hourbook_api::{Stated, quotes::JobFlags, waiting::Submission};
use hourbook_reports::waiting::{Pending, Wait, wait};
use hourbook_types::amount::Su;
use utoipa_axum::routes;

use super::quotes::{Views, payer, request};
use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Query, Scoped},
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_wait))
}

/// What a pending job lacks, whose jobs hold the credit, the longest time limit that would do, and the next credit.
#[utoipa::path(get, path = "/v1/waiting", tag = "quotes", params(JobFlags, Submission), responses((status = OK, body = Stated<Wait>)))]
async fn get_wait(
    State(service): Shared,
    Scoped(scope): Scoped,
    Query((flags, Submission { user, beside })): Query<(JobFlags, Submission)>,
) -> Result<Json<Stated<Wait>>, Problem> {
    let mut job = request(&flags)?;
    let (user, beside) = (scope.user(user)?, beside.unwrap_or_default());
    if !(Su::ZERO..=Su::MAX).contains(&beside) {
        return Err(Problem::field("beside", "give 0 to 10^12 SU"));
    }
    blocking(service, move |service| {
        let (state, now) = (service.engine.state(), service.engine.now());
        job.account = Some(payer(&scope, &state, job.account, now)?);
        let value = wait(&state, &Pending { job, user, beside }, now, &Views { service, state: &state, at: None })?;
        Ok(Json(Stated { seq: state.seq, value }))
    })
    .await
}
