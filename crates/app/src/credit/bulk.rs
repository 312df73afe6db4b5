//! Refunds, repricing and moves: one entry for each of many runs, in bounded batches, so that running one again finishes it.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_api::{AccountChange, MoveOrder, RefundOrder, RepriceOrder, RunsChanged};
use hourbook_engine::{DryRun, Engine, Error, Lane, Settle};
use hourbook_reports::usage::Filter;
use hourbook_rules::{
    Command, Decision, RefundRun, Refusal, Request, Source, State,
    balance::balance,
    runs::{
        REQUEUE_SECONDS, Run, Status,
        pricing::{Priced, value_under},
    },
};
use hourbook_types::{AccountName, Instant, JobId, Su, Text, Unit, hosts};

use crate::{Call, Result, figures::by_unit};

const WARNINGS_SHOWN: usize = 20;

pub struct Bulk<'a> {
    engine: &'a Engine,
    actor: Text,
    rehearsal: Option<DryRun>,
    changes: BTreeMap<(AccountName, Unit), (u64, Su)>,
    warnings: BTreeSet<String>,
    repeated: bool,
}

impl<'a> Bulk<'a> {
    pub fn new(call: &'a Call) -> Result<Self, Error> {
        let engine = &call.engine;
        let actor = call.caller.actor.clone();
        let rehearsal = call.options.dry_run.then(|| engine.rehearse()).transpose()?;
        Ok(Self { engine, actor, rehearsal, changes: BTreeMap::new(), warnings: BTreeSet::new(), repeated: false })
    }

    /// `key` counts only for a refund of a stated amount; one of the whole charge is safe to repeat anyway.
    pub fn refund(mut self, order: &RefundOrder, key: Option<Text>) -> Result<RunsChanged, Error> {
        let (engine, hit) = (self.engine, Hit::new(self.engine, order)?);
        let command = |Run { facts, .. }: &Run| {
            let (cluster, reason) = (facts.cluster.clone(), order.reason.clone());
            Command::Refund(RefundRun { cluster, run: facts.key(), amount: order.amount, at: order.at, reason })
        };
        if let Some(job) = order.job {
            let mut runs = Vec::new();
            engine.each_page_of_runs(&hit.filter, order.job, Some(Status::Charged), |page| {
                runs.extend(page.into_iter().filter(|run| hit.includes(run)));
                Ok::<_, Error>(())
            })?;
            let remedy = "choose one with --cluster, --account, or --from and --to";
            check_one_job(job, &runs, order.amount.is_none(), ("charged run", remedy))?;
            let source = key.filter(|_| order.amount.is_some()).map(Source::Key);
            self.submit(runs.iter().map(command), source, true)?;
        } else {
            let mut any_hit = false;
            engine.each_page_of_runs(&hit.filter, None, Some(Status::Charged), |page| {
                let commands = page.iter().filter(|run| hit.includes(run)).map(command);
                self.submit(commands.inspect(|_| any_hit = true), None, false)
            })?;
            if !any_hit {
                self.warn("no charged run fits; check the times, nodes and state against `hourbook jobs`".into());
            }
        }
        self.finish()
    }

    pub fn move_charge(mut self, job: JobId, order: &MoveOrder) -> Result<RunsChanged, Error> {
        let MoveOrder { to, account, cluster, started, reason } = order.clone();
        let filter =
            Filter { account, cluster, from: started, to: started.map(|day| day.plus_days(1)), ..Filter::default() };
        let mut runs = Vec::new();
        self.engine.each_page_of_runs(&filter, Some(job), None, |page| {
            runs.extend(page);
            Ok::<_, Error>(())
        })?;
        check_one_job(job, &runs, true, ("run", "choose one with --cluster, --account or --started"))?;
        let commands = runs.iter().map(|Run { facts, .. }| Command::MoveCharge {
            cluster: facts.cluster.clone(),
            run: facts.key(),
            to: to.clone(),
            reason: reason.clone(),
        });
        let mut trial = self.engine.rehearse()?;
        let before = trial.state().clone();
        let request = |command| Request { actor: self.actor.clone(), source: None, command };
        trial.submit(&Vec::from_iter(commands.clone().map(request)))?;
        self.submit(commands, None, true)?;
        self.weigh_move(&before, trial.state(), &to);
        if self.changes.is_empty() && self.warnings.is_empty() {
            self.warn(format!("{to} pays for job {job} already"));
        }
        let state = self.engine.state();
        if let Some(payer) = state.accounts.get(&to).filter(|payer| payer.is_members_only())
            && let Some(user) =
                runs.iter().filter_map(|run| run.facts.user.as_ref()).find(|user| !payer.admits(&state.person(user)))
        {
            self.warn(format!("{user} is not a member of {to}"));
        }
        self.finish()
    }

    /// By the balances, since refunds go along and what is history is in neither.
    fn weigh_move(&mut self, before: &State, after: &State, to: &AccountName) {
        let (now, mut warnings) = (self.engine.now(), Vec::new());
        for ((name, unit), (_, change)) in &mut self.changes {
            let of = |state: &State| Some(balance(state, name, state.accounts.get(name)?, *unit, None, now));
            let Some((was, is)) = of(before).zip(of(after)) else { continue };
            *change = is.balance - was.balance;
            if name == to && is.history > was.history {
                warnings.push(format!(
                    "the job ran before {to} had credit, so it is history there and no credit pays for it"
                ));
            }
        }
        warnings.into_iter().for_each(|warning| self.warn(warning));
    }

    pub fn reprice(mut self, order: &RepriceOrder) -> Result<RunsChanged, Error> {
        let filter = Filter { account: order.account.clone(), from: order.from, to: order.to, ..Filter::default() };
        let engine = self.engine;
        engine.each_page_of_runs(&filter, None, order.unpriced.then_some(Status::Unpriced), |page| {
            let (state, mut commands) = (engine.state(), Vec::new());
            for run in page.iter().filter(|run| run.booked.status.counts_as_usage()) {
                let value = value_under(state.policies.on(run.booked.day), run);
                if value.0 == Status::Unpriced {
                    // A policy that lacks a rate must not take a charge back in silence.
                    let partition = run.facts.partition.as_ref().map_or("-", Text::as_str);
                    self.warn(format!("the policy gives no price to some runs on {partition}, which stay as they are"));
                } else if value != (run.booked.status, Priced { amount: run.booked.amount, unit: run.booked.unit }) {
                    let (cluster, reason) = (run.facts.cluster.clone(), order.reason.clone());
                    commands.push(Command::Reprice { cluster, run: run.facts.key(), reason });
                }
            }
            self.submit(commands.into_iter(), None, false)
        })?;
        self.finish()
    }

    fn warn(&mut self, warning: String) {
        if self.warnings.len() < WARNINGS_SHOWN {
            self.warnings.insert(warning);
        }
    }

    /// A run that is refused draws a warning, and the rest go through. If it is `strict` and none did, that is an error.
    fn submit(
        &mut self,
        commands: impl Iterator<Item = Command>,
        source: Option<Source>,
        strict: bool,
    ) -> Result<(), Error> {
        let requests: Vec<_> =
            commands.map(|command| Request { actor: self.actor.clone(), source: source.clone(), command }).collect();
        let outcomes = match &mut self.rehearsal {
            _ if requests.is_empty() => Vec::new(),
            Some(rehearsal) => rehearsal.submit(&requests)?,
            None => self.engine.submit(Lane::Bulk, requests, Settle::Later)?.outcomes,
        };
        let state = self.engine.state();
        let any_booked =
            outcomes.iter().any(|outcome| matches!(outcome, Ok(Decision::Append(_) | Decision::Repeat(_))));
        for outcome in outcomes {
            let entry = match outcome {
                Ok(Decision::Append(entry)) => entry,
                Ok(Decision::Repeat(entry)) => {
                    self.repeated = true;
                    *entry
                }
                Ok(_) => continue,
                Err(refusal) if strict && !any_booked => return Err(refusal.into()),
                Err(refusal) => {
                    self.warn(refusal.to_string());
                    continue;
                }
            };
            if let Command::MoveCharge { .. } = entry.facts {
                let taken = entry.mends().iter().map(|mend| (&mend.account, mend.unit, 0));
                for (account, unit, runs) in
                    taken.chain(entry.runs().map(|(run, it)| (run.account_or_none(), it.unit, 1)))
                {
                    self.changes.entry((state.resolve(account).clone(), unit)).or_default().0 += runs;
                }
                continue;
            }
            let Some(account) = entry.accounts().next().map(|name| state.resolve(name)) else { continue };
            // A run that changes its unit counts once, under the new one.
            let own = entry.bookings().first().map(|run| run.unit).or(entry.postings.first().map(|it| it.unit));
            for unit in BTreeSet::from_iter(entry.postings.iter().map(|posting| posting.unit).chain(own)) {
                let (runs, change) = self.changes.entry((account.clone(), unit)).or_default();
                (*runs, *change) = (*runs + u64::from(own == Some(unit)), *change + entry.change_to_accounts(unit));
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<RunsChanged, Error> {
        let dry_run = self.rehearsal.is_some();
        if !dry_run && !self.changes.is_empty() {
            self.engine.submit(Lane::Bulk, Vec::new(), Settle::All(None))?;
        }
        let state = self.engine.state();
        let (change, by_unit) =
            totals(self.engine, self.changes.iter().map(|((_, unit), (_, change))| (*unit, *change)));
        let items = self.changes.into_iter().map(|((account, unit), (runs, change))| AccountChange {
            account,
            runs,
            change,
            unit: state.shown(unit),
        });
        let items: Vec<AccountChange> = items.collect();
        Ok(RunsChanged {
            seq: state.seq,
            dry_run,
            repeated: self.repeated,
            runs: items.iter().map(|item| item.runs).sum(),
            change,
            by_unit,
            items,
            warnings: self.warnings.into_iter().collect(),
        })
    }
}

/// The sum in the policy's first unit and, in a ledger with units, that in each.
pub(crate) fn totals(engine: &Engine, amounts: impl Iterator<Item = (Unit, Su)>) -> (Su, BTreeMap<Unit, Su>) {
    let state = engine.state();
    let mut sums = by_unit(amounts);
    let first = *sums.entry(state.policies.on(state.today(engine.now())).first_unit()).or_default();
    sums.retain(|unit, _| state.shown(*unit).is_some());
    (first, sums)
}

/// Slurm uses an id again, and a correction must not reach a stranger's job by it. `runs` have the latest first.
fn check_one_job(job: JobId, runs: &[Run], takes_several: bool, (what, remedy): (&str, &str)) -> Result<(), Refusal> {
    let Some(Run { facts: latest, .. }) = runs.first() else {
        return Err(Refusal::Unknown(format!(
            "job {job} has no {what} that fits; `hourbook jobs {job}` lists its runs"
        )));
    };
    let mut later_submits = BTreeMap::new();
    let is_one_job = runs.iter().all(|Run { facts, .. }| {
        let later = later_submits.insert(facts.shown_id(), facts.submit);
        (&facts.cluster, &facts.user) == (&latest.cluster, &latest.user)
            && facts.shown_id().whole() == latest.shown_id().whole()
            && later.is_none_or(|later| facts.end.is_some_and(|end| later - end <= REQUEUE_SECONDS))
    });
    if runs.len() > 1 && !(takes_several && is_one_job) {
        return Err(Refusal::field("job", format!("{job} names {} runs; {remedy}", runs.len())));
    }
    Ok(())
}

/// The runs that an order names.
struct Hit<'a> {
    filter: Filter,
    from: Option<Instant>,
    to: Option<Instant>,
    nodes: Option<BTreeSet<String>>,
    state: Option<&'a Text>,
}

impl<'a> Hit<'a> {
    fn new(engine: &Engine, order: &'a RefundOrder) -> Result<Self, Error> {
        let calendar = engine.state().calendar.clone();
        let time = |field, text: &Option<String>| {
            text.as_deref()
                .map(|text| calendar.zone.instant(text))
                .transpose()
                .map_err(|wrong| Refusal::field(field, wrong.to_string()))
        };
        let (from, to) = (time("from", &order.from)?, time("to", &order.to)?);
        if order.job.is_none() && (from.is_none() || to.is_none() || order.amount.is_some()) {
            return Err(Refusal::field("job", "name a job, or else give both from and to, and no amount").into());
        }
        if from.zip(to).is_some_and(|(from, to)| to <= from) {
            return Err(Refusal::field("to", "give a time after from").into());
        }
        let nodes = order.nodes.as_ref().map(|list| {
            hosts::expand(list.as_str())
                .ok_or_else(|| Refusal::field("nodes", "write them as Slurm does, such as n[01-04],g7"))
        });
        let longest = engine.longest_run_seconds()?;
        let filter = Filter {
            account: order.account.clone(),
            cluster: order.cluster.clone(),
            partition: order.partition.clone(),
            from: from.map(|from| calendar.day_of(from.plus_seconds(-longest))),
            to: to.map(|to| calendar.day_of(to).plus_days(1)),
            ..Filter::default()
        };
        Ok(Self { filter, from, to, nodes: nodes.transpose()?.map(BTreeSet::from_iter), state: order.state.as_ref() })
    }

    fn includes(&self, Run { facts, .. }: &Run) -> bool {
        let ran_on = || facts.node_list.iter().filter_map(|list| hosts::expand(list.as_str())).flatten();
        let ended_so =
            |state: &Text| facts.state.as_ref().is_some_and(|own| own.as_str().eq_ignore_ascii_case(state.as_str()));
        self.from.is_none_or(|from| facts.end.is_some_and(|end| end > from))
            && self.to.is_none_or(|to| facts.start < to)
            && self.state.is_none_or(ended_so)
            && self.nodes.as_ref().is_none_or(|nodes| ran_on().any(|node| nodes.contains(&node)))
    }
}
