//! Quotes from the ledger in memory, which checks what must hold of every one.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

use hourbook_reports::{
    fairshare::{self, Standing, window},
    quote::{History, JobRequest, Memory, Occasion, Per, Quote, Ranks, TimeLimit, quote},
};
use hourbook_rules::{Amendment, Change, Command, Opening};
use hourbook_types::{
    AccountName, Day, Policy, RunRecord, Su, Text, Unit,
    policy::{Algorithm, preset},
};

use crate::{
    bank::{Bank, the},
    reports::{at, row, running},
};

pub const HOUR: i64 = 3_600;

/// With the accounts `lab` and `other`.
pub fn centre(policy: &Policy) -> Bank {
    let mut bank = Bank::new(policy, at(0));
    ["lab", "other"].into_iter().for_each(|name| bank.open(name, "2026-01-30"));
    bank
}

pub fn preset_with(name: &str, old: &str, new: &str) -> Policy {
    let text = preset(name).unwrap();
    assert!(text.contains(old), "the preset has no {old}");
    Policy::from_toml(&text.replace(old, new)).unwrap()
}

/// Enough of sbatch's flags for these tests. The account is `lab` and the limit an hour, unless they say otherwise.
pub fn job(flags: &str) -> JobRequest {
    let mut job = JobRequest { account: Some(the("lab")), time: Some(TimeLimit::Minutes(60)), ..JobRequest::default() };
    let mut words = flags.split([' ', '=']).filter(|word| !word.is_empty());
    while let Some(flag) = words.next() {
        let value = if flag == "--exclusive" { "" } else { words.next().unwrap() };
        let mut gpus = || {
            job.gpu_type = value.split_once(':').map(|(name, _)| the(name));
            value.rsplit(':').next().map(the)
        };
        match flag {
            "-G" => job.gpus = gpus(),
            "--gpus-per-node" => job.gpus_per_node = gpus(),
            "-A" => job.account = Some(the(value)),
            "-p" => job.partition = Some(the(value)),
            "-q" => job.qos = Some(the(value)),
            "-C" => job.constraint = Some(the(value)),
            "-N" => job.nodes = value.split_once('-').or(Some((value, value))).map(|(a, b)| (the(a), the(b))),
            "-n" => job.tasks = Some(the(value)),
            "-c" => job.cpus_per_task = Some(the(value)),
            "--ntasks-per-node" => job.tasks_per_node = Some(the(value)),
            "--mem" => job.memory = Some(Memory::PerNode(1_024 * the::<u64>(value.trim_end_matches('G')))),
            "--mem-per-cpu" => job.memory = Some(Memory::PerCpu(the(value))),
            "--mincpus" => job.min_cpus = Some(the(value)),
            "--threads-per-core" => job.threads_per_core = Some(the(value)),
            "--ntasks-per-core" => job.tasks_per_core = Some(the(value)),
            "--gres" | "-L" => {
                let (name, count) = value.split_once(':').unwrap();
                let (per, kind) = if flag == "-L" { (Per::Job, "license") } else { (Per::Node, "gres") };
                job.resources.insert((per, the(&format!("{kind}/{name}"))), the(count));
            }
            "--exclusive" => job.exclusive = true,
            "-t" => {
                let (days, clock) = value.split_once('-').unwrap_or(("0", value));
                let minutes = clock.split(':').zip([60, 1]).map(|(part, unit)| the::<u32>(part) * unit);
                job.time = Some(TimeLimit::Minutes(1_440 * the::<u32>(days) + minutes.sum::<u32>()));
            }
            other => panic!("these tests do not read {other}"),
        }
    }
    job
}

impl History for Bank {
    type Error = Infallible;

    fn ranks(&self) -> Result<Arc<Ranks>, Infallible> {
        Ok(Arc::new(Ranks::new(self.standings())))
    }

    fn charged(&self, account: &AccountName, user: &Text, _: Unit, from: Option<Day>) -> Result<Su, Infallible> {
        let theirs = self.runs.iter().filter(|run| {
            (run.facts.account_or_none(), run.facts.user.as_ref()) == (account, Some(user))
                && run.booked.status.counts_as_usage()
                && Some(run.booked.day) >= from
        });
        Ok(theirs.map(|run| run.booked.amount).sum())
    }
}

impl Bank {
    /// With no decay, and each run whole on the day it started.
    pub fn standings(&self) -> Vec<Standing> {
        let today = self.state.today(self.now);
        let settings = &self.state.policies.on(today).fairshare;
        let (terms, mut usage, mut seconds) = (&settings.window, fairshare::Usage::new(), BTreeMap::new());
        let days = window::days(terms, today.plus_days(1));
        for run in self.runs.iter().filter(|run| run.booked.status.counts_as_usage()) {
            let (account, facts) = (run.facts.account_or_none(), &run.facts);
            *usage.entry(account.clone()).or_default().entry(facts.user.clone()).or_default() +=
                run.booked.amount.approximate();
            if days.contains(&run.booked.day) && terms.counts(facts.partition.as_ref()) {
                *seconds.entry(account.clone()).or_default() += u64::from(facts.nodes.unwrap() * facts.elapsed_seconds);
            }
        }
        match settings.algorithm {
            Algorithm::Window => window::standings(&self.state, &seconds, terms, days, today),
            _ => fairshare::standings(&self.state, &usage, settings),
        }
    }

    pub fn quote_of(&self, job: &JobRequest) -> Quote {
        let Ok(quote) = quote(&self.state, job, &Occasion { user: Some(the("ada")), at: None, now: self.now }, self);
        assert_eq!(quote.allowed, quote.reasons.is_empty());
        quote
    }

    /// For the user `ada`.
    #[track_caller]
    pub fn quote(&self, flags: &str) -> Quote {
        let quote = self.quote_of(&job(flags));
        if let Some(nearest) = &quote.nearest {
            assert_eq!(self.quote_of(&job(nearest)).reasons, [""; 0], "{nearest}, for {flags}");
        }
        quote
    }

    /// The quote costs so much, and so does the job when it has run.
    #[track_caller]
    pub fn allows(&self, flags: &str, cost: &str) -> Quote {
        let (quote, mut after) = (self.quote(flags), self.clone());
        assert_eq!((&quote.reasons, quote.cost), (&vec![], the(cost)), "{flags}");
        after.now = self.now.plus_seconds(quote.limit_seconds.into());
        let run = RunRecord {
            job: Some(9_999),
            account: Some(quote.account.clone()),
            partition: quote.partition.clone(),
            qos: quote.qos.clone(),
            nodes: Some(quote.nodes),
            gpus: Some(quote.gpus),
            gpu_types: quote.gpu_type.iter().map(|name| (name.clone(), quote.gpus)).collect(),
            memory_mib: quote.memory_mib,
            tres: quote.tres.iter().map(|(name, count)| (name.clone(), Some(*count))).collect(),
            ..row(self.now - at(0), self.now - at(0), after.now - at(0), quote.cpus)
        };
        after.report(&run);
        let booked = &after.runs.last().unwrap().booked;
        assert_eq!((booked.status.word(), booked.amount, booked.unit), ("charged", quote.cost, quote.unit), "{flags}");
        quote
    }

    /// `nearest` is without its `-A`; empty for none.
    #[track_caller]
    pub fn denies(&self, flags: &str, words: &str, nearest: &str) {
        let quote = self.quote(flags);
        assert!(quote.reasons.iter().any(|reason| reason.contains(words)), "{flags}: {quote:#?}");
        let expected = (!nearest.is_empty()).then(|| format!("-A {} {nearest}", quote.account));
        assert_eq!(quote.nearest, expected, "{flags}");
    }

    pub fn open_as(&mut self, name: &str, kind: &str) {
        let opening = Opening { kind: Some(the(kind)), at: Some(the("2026-01-30")), ..Opening::default() };
        self.take(Command::OpenAccount(the(name), opening));
    }

    pub fn amend(&mut self, change: Change) {
        self.take(Command::Amend(the("lab"), Amendment { change, reason: the("asked for") }));
    }

    /// A job of `ada` with one core on each node, which has just ended; with 0 hours, one that has just begun.
    pub fn ran(&mut self, account: &str, partition: &str, nodes: u32, hours: i64) {
        let (job, now) = (Some(100 + self.entries.len() as u32), self.now - at(0));
        let (account, partition, start) = (Some(the(account)), Some(the(partition)), now - hours * HOUR);
        let run = RunRecord { job, account, partition, nodes: Some(nodes), ..row(start, start, now, nodes) };
        self.report(&if hours == 0 { running(run) } else { run });
    }
}
