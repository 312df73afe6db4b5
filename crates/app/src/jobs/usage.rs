//! Usage, single runs and fairshare.

use hourbook_api::{self as api, FairshareQuery, Page, Run, RunSelection, UsageItem};
use hourbook_engine::{RunQuery, UsageRow};
use hourbook_reports::{
    fairshare::Standing,
    usage::{Dimension, Filter},
};
use hourbook_rules::{
    State,
    runs::{self, Status, pricing::price},
};
use hourbook_types::{AccountName, Su, Text, policy::Fairshare};

use crate::{Audience, Call, EVERYONE, Error, INSPECTORS_TOO, Result, UseCase, Window, try_map};

impl UseCase for api::GetUsage {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let window = call.window()?;
        let mut by: Vec<Dimension> = Vec::new();
        for name in self.by.iter().flat_map(|names| names.split(',')).filter(|name| !name.is_empty()) {
            let dimension = name.parse().map_err(|wrong| Error::field("by", wrong))?;
            by.extend((!by.contains(&dimension)).then_some(dimension));
        }
        let (filter, sight) = call.scope().usage(&call.state(), self.filter)?;
        let answer = call.engine.usage_in_sight(&filter, &by, &sight)?;
        let unit = call.engine.unit_summed(&filter, &by)?.and_then(|unit| call.state().shown(unit));
        let rest =
            answer.value.into_iter().filter(|row| window.is_ahead(&row.keys)).map(|UsageRow { keys, measures }| {
                let named = by.iter().zip(&keys).map(|(dimension, key)| (dimension.to_string(), key.clone().into()));
                let named = named.chain(unit.map(|unit| (Dimension::Unit.to_string(), unit.as_str().into()))).collect();
                (keys, UsageItem { keys: named, measures })
            });
        Ok(window.page(answer.seq, rest))
    }
}

impl UseCase for api::ListRuns {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let runs = page_of_runs(call, self.filter, self.selection)?;
        let state = call.state();
        try_map(runs, |run| Ok(describe(&state, run)))
    }
}

pub(super) fn page_of_runs(call: &Call, mut filter: Filter, selection: RunSelection) -> Result<Page<runs::Run>> {
    let RunSelection { job, status, flagged, days } = selection;
    let window = call.window::<String>()?;
    let after = window.after.as_deref().map(str::parse).transpose().map_err(|_| Window::<String>::wrong_cursor())?;
    let state = call.state();
    filter.from = filter.from.max(days.map(|days| call.today(&state).plus_days(1 - i32::from(days.get()))));
    let (filter, sight) = call.scope().runs(&state, filter, job.is_some())?;
    let query = RunQuery { filter, job, status, flagged: flagged.unwrap_or(false), after, limit: window.wanted() };
    let answer = call.engine.runs_in_sight(&query, &sight)?;
    Ok(window.page(answer.seq, answer.value.into_iter().map(|(cursor, run)| (cursor.to_string(), run))))
}

pub(crate) fn describe(state: &State, runs::Run { facts, booked }: runs::Run) -> Run {
    let amount_if = |status| if booked.status == status { booked.amount } else { Su::ZERO };
    let unpriced_because = (booked.status == Status::Unpriced).then(|| {
        let priced = price(state.policies.on(booked.day), &facts, booked.day, facts.elapsed_seconds);
        priced.map_or_else(
            |cause| cause.to_string(),
            |_| "the policy had no rate for it then; `hourbook reprice --unpriced` books it".into(),
        )
    });
    Run {
        job: facts.shown_id(),
        raw_job: facts.job,
        account: state.resolve(facts.account_or_none()).clone(),
        cluster: facts.cluster,
        user: facts.user.as_ref().map(|login| state.person(login).into_owned()),
        partition: facts.partition,
        qos: facts.qos,
        submit: facts.submit,
        start: facts.start,
        end: facts.end,
        elapsed_seconds: facts.elapsed_seconds,
        limit_seconds: facts.limit_seconds,
        state: facts.state,
        cpus: facts.cpus,
        gpus: facts.gpus,
        gpu_types: facts.gpu_types,
        nodes: facts.nodes,
        node_list: facts.node_list,
        status: booked.status,
        day: booked.day,
        charged: amount_if(Status::Charged),
        held: amount_if(Status::Held),
        unpriced_because,
        feed: facts.feed,
        entry: booked.seq,
        unit: state.shown(booked.unit),
        flags: booked.flags,
    }
}

impl UseCase for api::GetFairshare {
    const AUDIENCE: Audience = INSPECTORS_TOO;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let FairshareQuery { algorithm, half_life, at, subtree } = self.query;
        let window = call.window::<(AccountName, Option<Text>)>()?;
        let state = call.state();
        call.scope().check_known_subtree(&state, subtree.as_ref())?;
        let top = subtree.unwrap_or(AccountName::ROOT);
        let policy = &state.policies.on(at.unwrap_or(call.today(&state))).fairshare;
        let settings = Fairshare {
            algorithm: algorithm.unwrap_or(policy.algorithm),
            half_life_days: half_life.unwrap_or(policy.half_life_days),
            ..policy.clone()
        };
        let answer = call.engine.fairshare(&settings, at)?;
        let is_shown = |it: &Standing| state.is_within(&it.account, &top) && call.scope().inspects(&state, &it.account);
        let mut rest = answer.value.into_iter().filter(is_shown).map(|it| ((it.account.clone(), it.user.clone()), it));
        if let Some(after) = &window.after {
            rest.find(|(key, _)| key == after).ok_or_else(Window::<String>::wrong_cursor)?;
        }
        Ok(window.page(answer.seq, rest))
    }
}
