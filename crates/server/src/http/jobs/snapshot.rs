//! What Slurm's submit hook reads.

use std::sync::Arc;

use axum::extract::State;
use hourbook_app::service::Service;
use hourbook_engine::Error;
use hourbook_reports::{
    quote::{
        Ranks,
        snapshot::{Charge, Records, snapshot},
    },
    usage::{Dimension, Filter},
};
use hourbook_rules::state;
use hourbook_types::{calendar::Day, name::Label};
use utoipa_axum::routes;

use crate::{
    http::{Routes, Shared, blocking, extract::Segment},
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_snapshot))
}

/// The policy and every enforced account, as the cluster's `job_submit.lua` reads them. Store it unchanged.
#[utoipa::path(get, path = "/v1/clusters/{name}/snapshot", tag = "clusters", params(("name" = Label, Path)), responses((status = OK, body = String, content_type = "text/plain")))]
async fn get_snapshot(State(service): Shared, Segment(cluster): Segment<Label>) -> Result<String, Problem> {
    blocking(service, move |service| {
        let state = service.engine.state();
        Ok(snapshot(&state, &cluster, service.engine.now(), &Views { service, state: &state })?)
    })
    .await
}

struct Views<'a> {
    service: &'a Service,
    state: &'a state::State,
}

impl Records for Views<'_> {
    type Error = Error;

    fn ranks(&self) -> Result<Arc<Ranks>, Error> {
        self.service.ranks.get(&self.service.engine, self.state, None)
    }

    fn charges(&self, from: Option<Day>) -> Result<Vec<Charge>, Error> {
        let by = Vec::from_iter([Dimension::Account, Dimension::User].into_iter().chain(from.map(|_| Dimension::Day)));
        let rows = self.service.engine.usage(&Filter { from, ..Filter::default() }, &by)?.value;
        let charges = rows.iter().filter_map(|row| {
            let key = |place: usize| row.keys.get(place)?.as_deref();
            let (account, user) = (key(0)?.parse().ok()?, key(1)?.parse().ok()?);
            Some(Charge { account, user, day: key(2).and_then(|day| day.parse().ok()), amount: row.measures.charged })
        });
        Ok(charges.collect())
    }
}
