//! What runs used of what they were allocated.

use hourbook_api::{self as api, EfficiencyItem, MeasuredRun};
use hourbook_engine::{Ranking, RunQuery};
use hourbook_reports::efficiency::{Sums, advice};

use super::usage::{describe, dimensions, namer, ranked};
use crate::{Audience, Call, EVERYONE, Result, UseCase, try_map};

impl UseCase for api::GetEfficiency {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let window = call.window()?;
        let by = dimensions(self.by.as_deref())?;
        let (filter, sight) = call.scope().usage(&call.state(), self.filter)?;
        let answer = call.engine.efficiency(&filter, &by, &sight)?;
        let named = namer(call, &filter, &by)?;
        let rest = answer.value.into_iter().filter(|(keys, _)| window.is_ahead(keys));
        let rest =
            rest.map(|(keys, sums)| (keys.clone(), EfficiencyItem { keys: named(keys), figures: sums.efficiency() }));
        Ok(window.page(answer.seq, rest))
    }
}

impl UseCase for api::ListMeasuredRuns {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let (filter, sight) = call.scope().usage(&state, self.filter)?;
        let runs = ranked(call, RunQuery { filter, job: self.job, ..RunQuery::default() }, Ranking::Idle, &sight)?;
        try_map(runs, |run| {
            let figures = Sums::of(&run.facts, &run.booked).unwrap_or_default().efficiency();
            let advice = advice(&run.facts);
            let memory_mib = run.facts.memory_mib;
            let api::Run { job, cluster, day, account, user, cpus, elapsed_seconds, charged, unit, .. } =
                describe(&state, run);
            Ok(MeasuredRun {
                job,
                cluster,
                day,
                account,
                user,
                cpus,
                memory_mib,
                elapsed_seconds,
                charged,
                figures,
                advice,
                unit,
            })
        })
    }
}
