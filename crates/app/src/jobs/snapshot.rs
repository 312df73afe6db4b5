//! What Slurm's submit hook reads.

use std::sync::Arc;

use hourbook_api::{self as api, File};
use hourbook_reports::{
    quote::{
        Ranks,
        snapshot::{Charge, Records, snapshot},
    },
    usage::{Dimension, Filter},
};
use hourbook_rules::State;
use hourbook_types::Day;

use crate::{Audience, Call, Error, FEEDERS, Result, Service, UseCase};

impl UseCase for api::GetSnapshot {
    const AUDIENCE: Audience = FEEDERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let text = snapshot(&state, &self.name, call.engine.now(), &Views { service: call, state: &state })?;
        Ok(File::new("text/plain; charset=utf-8", text))
    }
}

struct Views<'a> {
    service: &'a Service,
    state: &'a State,
}

impl Records for Views<'_> {
    type Error = Error;

    fn ranks(&self) -> Result<Arc<Ranks>> {
        Ok(self.service.ranks.get(&self.service.engine, self.state, None)?)
    }

    fn charges(&self, from: Option<Day>) -> Result<Vec<Charge>> {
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
