//! A ledger in memory, which checks what must hold of every entry.

use std::{fmt::Debug, str::FromStr, sync::Arc};

use hourbook_reports::money::Bookkeeper;
use hourbook_rules::{
    Book, Command, Decision, Entry, NEWEST, Opening, Recalled, Refusal, Request, Rules, State, apply,
    balance::{Balance, balance},
    bounds,
    limits::Limits,
    runs::{Job, Run},
};
use hourbook_types::{Instant, Offsets, Policy, RunRecord, Su, Unit, policy::preset};

pub fn the<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

pub fn shipped(name: &str) -> Policy {
    Policy::from_toml(preset(name).unwrap()).unwrap()
}

pub fn toml(text: &str) -> Policy {
    Policy::from_toml(text).unwrap()
}

/// The `hpc3` preset with one piece of its text replaced.
pub fn hpc3_with(old: &str, new: &str) -> Policy {
    let text = preset("hpc3").unwrap();
    assert!(text.contains(old), "the preset has no {old}");
    Policy::from_toml(&text.replace(old, new)).unwrap()
}

#[derive(Clone)]
pub struct Bank {
    pub state: State,
    pub now: Instant,
    pub entries: Vec<Entry>,
    pub runs: Vec<Run>,
    pub books: Bookkeeper,
    reports: Vec<RunRecord>,
}

impl Bank {
    pub fn new(policy: &Policy, now: Instant) -> Self {
        let mut bank = Self {
            state: State::default(),
            now,
            entries: vec![],
            runs: vec![],
            books: Bookkeeper::default(),
            reports: vec![],
        };
        let (timezone, policy) = (policy.timezone.clone(), Arc::new(policy.clone()));
        let rules = Some(Rules { version: NEWEST, offsets: Offsets::of(&timezone, Instant::LAST) });
        bank.take(Command::Begin { ledger: uuid::Uuid::nil(), timezone, policy, rules });
        bank
    }

    pub fn ask(&mut self, command: Command) -> Result<Decision, Refusal> {
        let cluster = command.outline().run.map(|(cluster, _)| cluster.clone());
        // Repricing would book any unpriced run that it is shown, so it sees only its own job.
        let only = if let Command::Reprice { run, .. } = &command { Some(run.job) } else { None };
        let in_cluster = |report: &RunRecord| {
            Some(&report.cluster) == cluster.as_ref() && only.is_none_or(|job| report.ids().any(|id| id == job))
        };
        let job = Job {
            reports: self.reports.iter().filter(|report| in_cluster(report)).cloned().collect(),
            runs: self.runs.iter().filter(|run| in_cluster(&run.facts)).cloned().collect(),
        };
        let request = Request { actor: the("ada"), source: None, command };
        let decision = Limits::USUAL.take(
            &self.state,
            &Recalled { job, invoices: Some(self.books.issued().clone()), ..Recalled::default() },
            &request,
            self.now,
        )?;
        if let Some(entry) = decision.appended() {
            self.record(entry);
        }
        Ok(decision)
    }

    fn record(&mut self, entry: &Entry) {
        for unit in entry.postings.iter().map(|posting| posting.unit) {
            assert_eq!(entry.postings.iter().filter(|it| it.unit == unit).map(|it| it.amount).sum::<Su>(), Su::ZERO);
        }
        assert_eq!(bounds::check(entry), Ok(()));
        assert_eq!(serde_json::from_str::<Entry>(&serde_json::to_string(entry).unwrap()).unwrap(), *entry);
        apply(&mut self.state, entry);
        self.books.read(&self.state, entry);
        for mend in entry.mends() {
            let mended = self.runs.iter().position(|run| (run.booked.seq, run.facts.key()) == (mend.seq, mend.run));
            self.runs.remove(mended.expect("a mend names a run that stands"));
        }
        self.runs.extend(entry.runs().map(|(facts, booked)| Run { facts: facts.clone(), booked }));
        self.reports.extend(entry.report().cloned());
        self.entries.push(entry.clone());
    }

    #[track_caller]
    pub fn take(&mut self, command: Command) -> Entry {
        self.ask(command).unwrap().appended().expect("the command gives an entry").clone()
    }

    #[track_caller]
    pub fn refuses(&mut self, command: Command, words: &str) {
        let refusal = self.ask(command).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }

    pub fn report(&mut self, report: &RunRecord) -> Decision {
        self.ask(Command::report(report.clone())).unwrap()
    }

    pub fn open(&mut self, name: &str, day: &str) {
        self.take(Command::OpenAccount(the(name), Opening { at: Some(the(day)), ..Opening::default() }));
    }

    pub fn set_policy(&mut self, policy: &Policy, from: &str) {
        self.take(Command::SetPolicy { policy: Arc::new(policy.clone()), from: Some(the(from)), reason: None });
    }

    /// What it posted, as `day kind change`.
    pub fn settle(&mut self, name: &str) -> Vec<String> {
        let (settle, mut posted) =
            (Command::Settle { account: the(name), through: self.state.today(self.now) }, vec![]);
        while let Decision::Append(entry) = self.ask(settle.clone()).unwrap() {
            let day = self.state.calendar.day_of(entry.effective_at);
            posted.push(format!("{day} {} {}", entry.kind, entry.postings[0].amount));
        }
        posted
    }

    pub fn balance(&self, name: &str, at: Option<&str>) -> Balance {
        self.balance_in(name, Unit::SU, at)
    }

    pub fn balance_in(&self, name: &str, unit: Unit, at: Option<&str>) -> Balance {
        balance(&self.state, &the(name), self.state.account(&the(name)).unwrap(), unit, at.map(the), self.now)
    }

    /// The sum of a book's postings.
    pub fn posted(&self, book: &str) -> Su {
        self.posted_in(book, Unit::SU)
    }

    pub fn posted_in(&self, book: &str, unit: Unit) -> Su {
        let (book, postings) = (the::<Book>(book), self.entries.iter().flat_map(|entry| &entry.postings));
        postings.filter(|posting| posting.book == book && posting.unit == unit).map(|posting| posting.amount).sum()
    }
}
