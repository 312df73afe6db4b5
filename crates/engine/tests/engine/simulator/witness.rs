//! Remembers every entry that the ledger has shown, and holds the ledger to its promises.

use std::collections::BTreeSet;

use hourbook_engine::{Engine, Receipt, audit, sha256};
use hourbook_reports::usage::Filter;
use hourbook_rules::{Book, Centre, Command, Entry, EntryKind, Source, balance::balance};
use hourbook_types::{Text, Unit};

use super::world::{FIRST_PLAIN_JOB, World};
use crate::{
    ledger::the,
    model::LABS,
    properties::{check_balances, check_usage, millionths},
};

#[derive(Default)]
pub struct Witness {
    lines: Vec<Vec<u8>>,
    entries: Vec<Entry>,
    keys: BTreeSet<Text>,
    charged_jobs: BTreeSet<u32>,
}

impl Witness {
    pub fn has_seen_any(&self) -> bool {
        !self.lines.is_empty()
    }

    pub fn entries_of_version(&self, version: u8) -> usize {
        self.entries.iter().filter(|entry| entry.v == version).count()
    }

    /// Reads the whole journal, and returns the entries that are new.
    fn follow(&mut self, engine: &Engine) -> &[Entry] {
        let (mut stored, known) = (engine.lines(u64::MAX), self.lines.len());
        for (seq, line) in (1..).zip(&self.lines) {
            let found = stored.next_line().unwrap().unwrap_or_else(|| panic!("acknowledged entry {seq} is lost"));
            assert!(found == line, "acknowledged entry {seq} was rewritten");
        }
        while let Some(line) = stored.next_line().unwrap() {
            self.lines.push(line.into());
            self.take(serde_json::from_slice(line).unwrap());
        }
        assert_eq!(engine.state().seq, self.lines.len() as u64, "the state is not at the journal's end");
        &self.entries[known..]
    }

    fn take(&mut self, entry: Entry) {
        assert_eq!(entry.seq, self.lines.len() as u64);
        let is_new_version = self.entries.last().is_some_and(|last| last.v != entry.v);
        assert_eq!(is_new_version, entry.kind == EntryKind::Upgrade, "entry {} has the wrong version", entry.seq);
        let sum: i64 = entry.postings.iter().map(|posting| millionths(posting.amount)).sum();
        assert_eq!(sum, 0, "entry {} does not balance", entry.seq);
        if let Some(Source::Key(key)) = &entry.source {
            assert!(self.keys.insert(key.clone()), "the command with the key {key} was taken twice");
        }
        let plain_job = entry.report().and_then(|report| report.job).filter(|job| *job >= FIRST_PLAIN_JOB);
        if let Some(job) = plain_job.filter(|_| !entry.postings.is_empty()) {
            assert!(self.charged_jobs.insert(job), "job {job} was charged twice");
        }
        self.entries.push(entry);
    }

    /// In millionths, of the entries that are wanted.
    fn posted(&self, book: &Book, wanted: impl Fn(&&Entry) -> bool) -> i64 {
        let postings = self.entries.iter().filter(wanted).flat_map(|entry| &entry.postings);
        postings.filter(|posting| posting.book == *book).map(|posting| millionths(posting.amount)).sum()
    }

    pub fn check_answer(&mut self, engine: &Engine, receipt: &Receipt) {
        // The writer adds a rejection of its own for each message that it refuses, and the upgrade.
        let is_asked = |entry: &&Entry| !matches!(entry.kind, EntryKind::Rejection | EntryKind::Upgrade);
        let appended = receipt.outcomes.iter().flatten().filter_map(|decision| decision.appended());
        let answered = appended.chain(&receipt.settled).filter(is_asked);
        assert!(answered.eq(self.follow(engine).iter().filter(is_asked)), "the journal is not what was answered");
        assert_ne!(self.entries.last().unwrap().kind, EntryKind::Upgrade, "an upgrade came with no other entry");
        assert_eq!(receipt.seq, engine.head().size);
    }

    /// Returns whether entries that were never acknowledged have come to light.
    pub fn check_start(&mut self, engine: &Engine) -> bool {
        let has_grown = !self.follow(engine).is_empty();
        let usage = engine.usage(&Filter::default(), &[]).unwrap().value;
        let charged: i64 = usage.iter().map(|row| millionths(row.measures.charged)).sum();
        assert_eq!(charged, self.posted(&Book::Centre(Centre::Used), |_| true), "the views are not the journal's");
        self.kept_bytes(engine);
        has_grown
    }

    fn kept_bytes(&self, engine: &Engine) -> Vec<Vec<u8>> {
        let kept = self.entries.iter().filter_map(|entry| {
            let (Command::Reject(rejection), Some(Source::Kafka(at))) = (&entry.facts, &entry.source) else {
                return None;
            };
            let bytes = engine.folder().rejected_bytes(rejection.id).unwrap_or_default();
            let place = format!("{}/{}/{}\n", at.topic, at.partition, at.offset);
            assert!(
                sha256(&[place.as_bytes(), &bytes]) == rejection.id,
                "the bytes of rejection {} are lost",
                entry.seq
            );
            Some(bytes)
        });
        kept.collect()
    }

    /// Once everything is delivered and settled.
    pub fn check_end(&self, engine: &Engine, world: &World) {
        check_usage(engine, &world.truth);
        check_balances(engine, &world.truth, &world.deposits);
        let (state, now) = (engine.state(), engine.now());
        for lab in LABS.map(the) {
            // A clock that was ahead has posted for days that are still to come.
            let is_due = |entry: &&Entry| state.today(entry.effective_at) <= state.today(now);
            let folded = balance(&state, &lab, state.account(&lab).unwrap(), Unit::SU, None, now).balance;
            assert_eq!(self.posted(&Book::Account(lab.clone()), is_due), millionths(folded), "the postings of {lab}");
        }
        let kept = self.kept_bytes(engine);
        for text in &world.unreadable {
            assert!(kept.iter().any(|bytes| bytes == text.as_bytes()), "the unreadable message {text} was dropped");
        }
        let verdict = audit::verify_folder(engine.folder()).unwrap();
        assert!(verdict.failure.is_none(), "the audit fails: {:?}", verdict.failure);
        assert_eq!(verdict.head, engine.head());
    }
}
