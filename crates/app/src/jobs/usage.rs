//! Usage, single runs and fairshare.

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_api::{self as api, FairshareQuery, Page, Run, RunSelection, UsageItem};
use hourbook_engine::{Answer, Grouped, Keys, Ranking, RunQuery, Sight};
use hourbook_reports::{
    fairshare::Standing,
    usage::{Dimension, Filter},
};
use hourbook_rules::{
    State,
    runs::{self, Status, pricing::price},
};
use hourbook_types::{AccountName, Su, Text, policy::Fairshare};
use serde_json::{Map, Value};

use crate::{Audience, Call, EVERYONE, Error, INSPECTORS_TOO, Result, UseCase, Window, try_map};

/// Those that a run can have in the ledger.
const STATES: [[&str; 2]; 14] = [
    ["RUNNING", "R"],
    ["COMPLETED", "CD"],
    ["FAILED", "F"],
    ["TIMEOUT", "TO"],
    ["CANCELLED", "CA"],
    ["OUT_OF_MEMORY", "OOM"],
    ["NODE_FAIL", "NF"],
    ["PREEMPTED", "PR"],
    ["REQUEUED", "RQ"],
    ["RESIZING", "RS"],
    ["BOOT_FAIL", "BF"],
    ["DEADLINE", "DL"],
    ["REVOKED", "RV"],
    ["SPECIAL_EXIT", "SE"],
];

impl UseCase for api::GetUsage {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let make = |filter: &Filter, by: &[Dimension], sight: &Sight| call.engine.usage_in_sight(filter, by, sight);
        page_of_groups(call, self.filter, self.by.as_deref(), make, |keys, measures| UsageItem { keys, measures })
    }
}

/// `item` is given a row's keys as fields, with the unit of its credit.
pub(super) fn page_of_groups<S: BorshSerialize + BorshDeserialize + Send + Sync + 'static, T>(
    call: &Call,
    filter: Filter,
    by: Option<&str>,
    make: impl FnOnce(&Filter, &[Dimension], &Sight) -> Result<Answer<Grouped<S>>, hourbook_engine::Error>,
    item: impl Fn(Map<String, Value>, S) -> T,
) -> Result<Page<T>> {
    let (window, by) = (call.window::<Keys>()?, dimensions(by)?);
    let (filter, sight) = call.scope().usage(&call.state(), filter)?;
    let unit = call.engine.unit_summed(&filter, &by)?.and_then(|unit| call.state().shown(unit));
    let named = |keys: &Keys| {
        let named = by.iter().zip(keys).map(|(dimension, key)| (dimension.word().into(), key.clone().into()));
        named.chain(unit.map(|unit| (Dimension::Unit.word().into(), unit.as_str().into()))).collect()
    };
    let weighed = || {
        let Answer { seq, value } = make(&filter, &by, &sight)?;
        let bytes = value.bytes();
        Ok((seq, value, bytes))
    };
    call.page_of_kept(&(&filter, &by, &sight), weighed, |seq, all| {
        let rest = all.rows_after(window.after.as_ref()).map(|(keys, sum)| (item(named(&keys), sum), keys));
        window.page(seq, rest.map(|(item, keys)| (keys, item)))
    })
}

fn dimensions(names: Option<&str>) -> Result<Vec<Dimension>> {
    let mut by = Vec::new();
    for name in names.iter().flat_map(|names| names.split(',')).filter(|name| !name.is_empty()) {
        let dimension = name.parse().map_err(|wrong| Error::field("by", wrong))?;
        by.extend((!by.contains(&dimension)).then_some(dimension));
    }
    Ok(by)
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
    let RunSelection { job, status, flagged, days, state, overlapping, all_users, by_cost } = selection;
    let today = call.today(&call.state());
    filter.from = filter.from.max(days.map(|days| today.plus_days(1 - i32::from(days.get()))));
    let (filter, sight) = call.scope().runs(&call.state(), filter, job.is_some() || all_users == Some(true))?;
    let flagged = flagged.unwrap_or(false);
    let overlapping = overlapping.unwrap_or(false);
    let state = state.as_ref().map(states).transpose()?;
    let query = RunQuery { filter, job, status, flagged, state, overlapping, ..RunQuery::default() };
    if by_cost == Some(true) {
        return ranked(call, query, Ranking::Cost, &sight);
    }
    let window = call.window::<String>()?;
    let after = window.after.as_deref().map(str::parse).transpose().map_err(|_| Window::<String>::wrong_cursor())?;
    let answer = call.engine.runs_in_sight(&RunQuery { after, limit: window.wanted(), ..query }, &sight)?;
    Ok(window.page(answer.seq, answer.value.into_iter().map(|(cursor, run)| (cursor.to_string(), run))))
}

pub(super) fn ranked(call: &Call, query: RunQuery, ranking: Ranking, sight: &Sight) -> Result<Page<runs::Run>> {
    let window = call.window::<usize>()?;
    let answer = call.engine.ranked_runs(&RunQuery { limit: window.depth(None)?, ..query }, ranking, sight)?;
    Ok(window.page_of_rows(answer.seq, answer.value))
}

/// In full, since Slurm's short forms are taken too. A slip is refused, as an empty list would pass for "none".
fn states(given: &Text) -> Result<Text> {
    let each = given.as_str().split(',').map(|word| {
        let word = word.trim().replace(['-', ' '], "_");
        let known = STATES.iter().find(|names| names.iter().any(|name| name.eq_ignore_ascii_case(&word)));
        let remedy = || format!("give some of {}", STATES.map(|[name, _]| name).join(", "));
        known.map(|[name, _]| *name).ok_or_else(|| Error::field("state", remedy()))
    });
    Ok(Text::fitted(&each.collect::<Result<Vec<_>>>()?.join(",")))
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
