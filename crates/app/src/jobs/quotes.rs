//! What a job would be given and cost, whether it may run, and why one waits.

use std::{collections::BTreeSet, sync::Arc};

use hourbook_api::{self as api, JobChoices, JobFlags, Stated};
use hourbook_reports::{
    quote::{History, JobRequest, Occasion, Ranks, quote},
    usage::Filter,
    waiting::{Pending, wait},
};
use hourbook_rules::State;
use hourbook_slurm::sbatch::Flags;
use hourbook_types::{AccountName, Day, Label, Policy, Su, Text, Unit};

use crate::{Audience, Call, EVERYONE, Error, Result, Service, UseCase};

impl UseCase for api::GetQuote {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let (job, user) = request(call, &state, &self.flags, self.user)?;
        let occasion = Occasion { user, at: self.at, now: call.engine.now() };
        let mut value = quote(&state, &job, &occasion, &Views { service: call, state: &state, at: self.at })?;
        let policy = state.policies.on(call.today(&state));
        // Looking through the runs' names takes longer than the quote.
        if let Some(qos) = job.qos.filter(|qos| !qos_of(policy).contains(qos))
            && !choices(call, &state)?.qos.contains(&qos)
        {
            value
                .notes
                .push(format!("Neither the policy nor any run names the QOS {qos}; Slurm refuses one that it lacks."));
        }
        Ok(Stated { seq: state.seq, value })
    }
}

impl UseCase for api::GetJobChoices {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        Ok(Stated { seq: state.seq, value: choices(call, &state)? })
    }
}

fn choices(call: &Call, state: &State) -> Result<JobChoices> {
    let policy = state.policies.on(call.today(state));
    let (mut partitions, mut qos) = call.engine.partitions_and_qos()?;
    partitions.extend(partitions_of(policy));
    qos.extend(qos_of(policy));
    Ok(JobChoices { partitions: partitions.into_iter().collect(), qos: qos.into_iter().collect() })
}

pub(crate) fn partitions_of(policy: &Policy) -> BTreeSet<Text> {
    let ruled = policy.admission.partitions.iter().flat_map(|rules| &rules.names);
    policy.rates.iter().flat_map(|rate| &rate.partitions).chain(ruled).cloned().collect()
}

/// With the one that every Slurm has.
fn qos_of(policy: &Policy) -> BTreeSet<Label> {
    let named = policy.rates.iter().flat_map(|rate| &rate.qos).chain(policy.qos_factors.keys());
    let named = named.chain(policy.admission.qos.keys()).chain(policy.projects.resources.keys());
    named.cloned().chain("normal".parse()).collect()
}

impl UseCase for api::GetWait {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let beside = self.beside.unwrap_or_default();
        if !(Su::ZERO..=Su::MAX).contains(&beside) {
            return Err(Error::field("beside", "give 0 to 10^12 SU"));
        }
        let state = call.state();
        let (job, user) = request(call, &state, &self.flags, self.user)?;
        let views = Views { service: call, state: &state, at: None };
        Ok(Stated { seq: state.seq, value: wait(&state, &Pending { job, user, beside }, call.engine.now(), &views)? })
    }
}

/// The job with the account that would pay, and the user as whom it is asked about.
fn request(call: &Call, state: &State, given: &JobFlags, user: Option<Text>) -> Result<(JobRequest, Option<Text>)> {
    let mut flags = Flags::default();
    for (name, value) in serde_json::to_value(given).unwrap_or_default().as_object().into_iter().flatten() {
        value
            .as_str()
            .map_or(Ok(()), |value| flags.set(&name.replace('_', "-"), value))
            .map_err(Error::invalid_input)?;
    }
    let job = flags.request().map_err(Error::invalid_input)?;
    let user = call.scope().user(state, user)?;
    let payer = call.scope().payer(state, job.account.clone(), call.today(state))?;
    let payer = payer.ok_or_else(|| Error::field("account", "name the account that would pay"))?;
    Ok((JobRequest { account: Some(payer), ..job }, user))
}

struct Views<'a> {
    service: &'a Service,
    state: &'a State,
    at: Option<Day>,
}

impl History for Views<'_> {
    type Error = Error;

    fn ranks(&self) -> Result<Arc<Ranks>> {
        Ok(self.service.ranks.get(&self.service.engine, self.state, self.at)?)
    }

    fn charged(&self, account: &AccountName, user: &Text, unit: Unit, from: Option<Day>) -> Result<Su> {
        let (account, user) = (Some(account.clone()), Some(user.clone()));
        let filter = Filter { account, user, unit: Some(unit), from, to: self.at, ..Filter::default() };
        Ok(self.service.engine.usage(&filter, &[])?.value.iter().map(|row| row.measures.charged).sum())
    }
}
