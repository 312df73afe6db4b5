//! The centre's rules over time, and trying a policy before it is set.

use std::sync::Arc;

use hourbook_api::{
    self as api, NewPolicy, PolicyDifferences, PolicyName, PolicySet, PolicyVersion, Simulated, Stated,
};
use hourbook_reports::{cautions::cautions, simulation::Simulation, usage::Filter};
use hourbook_rules::{Command, Refusal, State};
use hourbook_types::{Day, Policy, policy::Version};

use crate::{ADMINS, ANY_ROLE, Audience, BOOKKEEPERS, Call, Committed, Error, Load, Result, UseCase};

fn describe(Version { seq, from, policy }: &Version) -> PolicyVersion {
    let from = Some(*from).filter(|from| *from > Day::FIRST);
    PolicyVersion {
        version: PolicyName { entry: *seq, from, name: policy.name.clone() },
        policy: Policy::clone(policy),
    }
}

impl UseCase for api::GetPolicy {
    const AUDIENCE: Audience = ANY_ROLE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let day = self.at.unwrap_or(call.today(&state));
        Ok(Stated { seq: state.seq, value: describe(state.policies.version_on(day)) })
    }
}

impl UseCase for api::ListPolicies {
    const AUDIENCE: Audience = ANY_ROLE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let versions = state.policies.versions().iter().map(|version| (version.from, describe(version)));
        Ok(call.window()?.page_of_all(state.seq, versions))
    }
}

impl UseCase for api::SetPolicy {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let NewPolicy { toml, from, reason } = self.new;
        let state = call.state();
        let policy = checked(&state, &toml)?;
        let items = state.policies.on(from.unwrap_or(call.today(&state))).differences(&policy);
        let Committed { recorded, entry, state } =
            call.commit(Command::SetPolicy { policy: Arc::new(policy), from, reason })?;
        let warnings = entry.iter().flat_map(|entry| cautions(&state, entry)).collect();
        Ok(PolicySet { recorded, dry_run: call.options.dry_run, items, warnings })
    }
}

impl UseCase for api::ComparePolicy {
    const AUDIENCE: Audience = BOOKKEEPERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let in_force = state.policies.on(self.order.at.unwrap_or(call.today(&state)));
        Ok(PolicyDifferences { seq: state.seq, items: in_force.differences(&checked(&state, &self.order.toml)?) })
    }
}

impl UseCase for api::Simulate {
    const AUDIENCE: Audience = BOOKKEEPERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let tomorrow = call.today(&state).plus_days(1);
        let to = self.order.to.unwrap_or(tomorrow);
        let from = self.order.from.unwrap_or(to.years_before(1));
        if from >= to || to > tomorrow.plus_months(12) {
            return Err(Error::field("to", "give a day after from, and a year ahead at most"));
        }
        let policy = checked(&state, &self.order.toml)?;
        // The other policy may bring a unit that the ledger has never had.
        let only = self.order.unit;
        state.unit(only.filter(|unit| !policy.units().contains(unit)), from)?;
        let mut simulation = Simulation::new(state.clone(), policy, from..to);
        let filter = Filter { from: Some(from), to: Some(to), ..Filter::default() };
        call.engine.each_page_of_runs(&filter, None, None, |page| {
            page.iter().for_each(|run| simulation.reprice(run));
            if call.is_abandoned() { Err(hourbook_engine::Error::Stopped) } else { Ok(()) }
        })?;
        let Simulation { runs, unpriced_runs, .. } = simulation;
        let mut items = simulation.compare();
        items.retain(|item| only.is_none_or(|unit| item.unit.unwrap_or_default() == unit));
        Ok(Simulated { seq: state.seq, from, to, runs, unpriced_runs, items })
    }
}

fn checked(state: &State, toml: &str) -> Result<Policy, Refusal> {
    Ok(Policy { timezone: state.calendar.zone.clone(), ..Policy::from_toml(toml)? })
}
