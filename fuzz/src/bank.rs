//! A ledger in memory, which checks what must hold of every entry that the rules give.

use std::sync::Arc;

use hourbook_reports::{
    fairshare::{Usage, standings},
    history::history,
    utilisation::utilisation,
};
use hourbook_rules::{
    Command, Entry, NEWEST, Recalled, Refusal, Request, Rules, State, apply,
    balance::{balance, reallocations},
    bounds,
    credit::settling::unsettled,
    limits::Limits,
    runs::{Job, Run},
};
use hourbook_types::{Instant, Offsets, Policy, RunRecord, Su};

use crate::{NOW, the};

#[derive(Default, Clone)]
pub struct Bank {
    pub state: State,
    job: Job,
}

impl Bank {
    pub fn new(policy: &Policy) -> Self {
        let mut bank = Self::default();
        bank.ask(beginning(policy), *NOW).unwrap();
        bank
    }

    pub fn ask(&mut self, command: Command, now: Instant) -> Result<Option<Entry>, Refusal> {
        let run = command.outline().run.map(|(cluster, run)| (cluster.clone(), run.job));
        let is_of_job = |report: &RunRecord| {
            run.as_ref().is_some_and(|(cluster, job)| report.cluster == *cluster && report.ids().any(|id| id == *job))
        };
        let job = Job {
            reports: self.job.reports.iter().filter(|report| is_of_job(report)).cloned().collect(),
            runs: self.job.runs.iter().filter(|run| is_of_job(&run.facts)).cloned().collect(),
        };
        let request = Request { actor: the("ada"), source: None, command };
        let decision = Limits::USUAL.take(&self.state, &Recalled { job, ..Recalled::default() }, &request, now)?;
        let Some(entry) = decision.appended() else { return Ok(None) };
        assert_eq!(entry.postings.iter().map(|posting| posting.amount).sum::<Su>(), Su::ZERO);
        assert_eq!(bounds::check(entry), Ok(()), "the journal could not be read again");
        assert_eq!(serde_json::from_str::<Entry>(&serde_json::to_string(entry).unwrap()).unwrap(), *entry);
        self.take(entry);
        Ok(Some(entry.clone()))
    }

    pub fn take(&mut self, entry: &Entry) {
        apply(&mut self.state, entry);
        let is_mended =
            |run: &Run| entry.mends().iter().any(|it| (it.seq, it.run) == (run.booked.seq, run.facts.key()));
        self.job.runs.retain(|run| !is_mended(run));
        self.job.runs.extend(entry.runs().map(|(facts, booked)| Run { facts: facts.clone(), booked }));
        self.job.reports.extend(entry.report().cloned());
    }

    /// Asks what a service is asked. Whatever was applied, none of it may overflow or hang.
    pub fn answer_questions(&self) {
        let (state, today) = (&self.state, self.state.today(*NOW));
        for (name, account) in &state.accounts {
            unsettled(state, account, today, *NOW);
            for unit in state.units_of(account, today) {
                balance(state, name, account, unit, None, *NOW);
                reallocations(state, name, account, unit, today);
                history(
                    account,
                    &state.policies,
                    unit,
                    today,
                    today.plus_days(-2)..today.plus_days(2),
                    Default::default(),
                )
                .unwrap();
            }
        }
        standings(state, &Usage::new(), &state.policies.on(today).fairshare);
        utilisation(state, &[], today.plus_days(-2)..today, *NOW);
    }
}

pub fn beginning(policy: &Policy) -> Command {
    let rules = Some(Rules { version: NEWEST, offsets: Offsets::of(&policy.timezone, NOW.plus_seconds(1 << 28)) });
    Command::Begin {
        ledger: Default::default(),
        timezone: policy.timezone.clone(),
        policy: Arc::new(policy.clone()),
        rules,
    }
}
