//! Jobs chained one after another on a partition that the policy marks.

use std::ops::Range;

use hourbook_api as api;
use hourbook_reports::{
    misuse::{Chain, Links},
    usage::{Dimension, Filter},
};
use hourbook_rules::days_between;
use hourbook_types::Text;

use crate::{ANY_ROLE, Audience, Call, Error, Result, UseCase};

impl UseCase for api::ListMisuse {
    const AUDIENCE: Audience = ANY_ROLE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let window = call.window()?;
        let state = call.state();
        let Range { start: from, end: to } = self.days.or_lately(call.today(&state));
        days_between(Some(from), Some(to))?;
        let admission = &state.policies.on(to.plus_days(-1)).admission;
        let days = Filter { from: Some(from), to: Some(to), ..Filter::default() };
        let mut chains = Vec::new();
        // As Slurm spells them, which the policy need not.
        let used = call.engine.usage(&days, &[Dimension::Partition])?.value;
        for partition in used.into_iter().filter_map(|mut row| row.keys.pop()??.parse::<Text>().ok()) {
            let Some(terms) = admission.rules_of(Some(partition.as_str())).and_then(|rules| rules.chains) else {
                continue;
            };
            let mut links = Links::default();
            call.engine.each_page_of_runs(
                &Filter { partition: Some(partition.clone()), ..days.clone() },
                None,
                None,
                |runs| {
                    runs.iter().for_each(|run| links.add(&run.facts));
                    Ok::<_, Error>(())
                },
            )?;
            chains.extend(links.chains(&partition, terms));
        }
        let key = |chain: &Chain| (chain.start, chain.cluster.clone(), chain.jobs.first().copied());
        chains.sort_by_key(key);
        Ok(window.page_of_all(state.seq, chains.into_iter().map(|chain| (key(&chain), chain))))
    }
}
