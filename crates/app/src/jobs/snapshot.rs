//! What Slurm's submit hook reads.

use hourbook_api::{self as api, File};
use hourbook_reports::quote::snapshot::snapshot;

use crate::{Audience, Call, FEEDERS, Result, UseCase};

impl UseCase for api::GetSnapshot {
    const AUDIENCE: Audience = FEEDERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let engine = &call.engine;
        engine.check_clock()?;
        let (state, used) = engine.state_with_capped_use()?;
        let text = snapshot(&state, &self.name, engine.now(), &used, || call.ranks.get(engine, &state, None))?;
        Ok(File::new("text/plain; charset=utf-8", text))
    }
}
