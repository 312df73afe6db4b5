//! What runs used of what they were allocated.

use hourbook_api::{self as api, EfficiencyItem, MeasuredRun};
use hourbook_engine::{Ranking, RunQuery, Sight};
use hourbook_reports::{
    efficiency::{Sums, advice},
    usage::{Dimension, Filter},
};

use super::usage::{describe, page_of_groups, ranked};
use crate::{Audience, Call, EVERYONE, Result, UseCase, try_map};

impl UseCase for api::GetEfficiency {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let make = |filter: &Filter, by: &[Dimension], sight: &Sight| call.engine.efficiency(filter, by, sight);
        let item = |keys, sums: Sums| EfficiencyItem { keys, figures: sums.efficiency() };
        page_of_groups(call, self.filter, self.by.as_deref(), make, item)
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
