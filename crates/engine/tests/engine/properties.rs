//! What holds of any campus, however its reports and deposits arrive. The seeds are fixed, so a failure reproduces.

use std::{collections::BTreeMap, fs};

use hourbook_engine::{Engine, Settle};
use hourbook_reports::usage::{Dimension, Filter};
use hourbook_rules::{Book, Request, balance::balance, runs::Status};
use hourbook_types::{Su, Unit};
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};
use uuid::Uuid;

use crate::{
    campus::{Campus, PRESENT_DAY, campus},
    ledger::{DAY, Ledger, copy_folder, open, the},
    model::{Deposit, LABS, Ran, TURNS, day, mornings},
};

pub const LAST_DAY: i64 = 1_000;

#[derive(Debug, Clone)]
pub struct Delivery {
    campus: Campus,
    /// Places among the campus's requests: each at least once.
    order: Vec<usize>,
    /// The size of a batch, the days that pass before it and how it is settled, used in a circle.
    batches: Vec<(usize, i64, Settle)>,
    cache_percent: u16,
}

pub fn for_all(seed: u8, cases: u32, test: impl Fn(&Delivery)) {
    let deliveries = campus().prop_flat_map(|campus| {
        let count = campus.tell().1.len();
        let order = vec(0..count, 0..count).prop_map(move |again| (0..count).chain(again).collect::<Vec<_>>());
        let settle = select(&[Settle::Later, Settle::Touched, Settle::Touched, Settle::Holds, Settle::All(None)][..]);
        (order.prop_shuffle(), vec((1..40_usize, 0..40_i64, settle), 4), select(&[0, 100, 100][..])).prop_map(
            move |(order, batches, cache_percent)| Delivery { campus: campus.clone(), order, batches, cache_percent },
        )
    });
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 16, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]));
    let outcome = runner.run(&deliveries, |delivery| {
        test(&delivery);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure:?}"));
}

impl Delivery {
    /// Calls `after` when each batch is in, and last when everything is settled on the last day.
    pub fn deliver(&self, mut after: impl FnMut(&mut Ledger, Settle)) -> Ledger {
        let mut ledger = Ledger::with(Uuid::nil(), self.cache_percent);
        ledger.take(LABS.map(|lab| open(lab, "2026-01-30")));
        let requests = self.campus.tell().1;
        let (mut waiting, mut today) = (self.order.iter().map(|place| &requests[*place]).peekable(), PRESENT_DAY);
        for (size, days, settle) in self.batches.iter().cycle() {
            ledger.set_clock(today * DAY);
            let batch: Vec<Request> = waiting.by_ref().take(*size).cloned().collect();
            ledger.submit(batch, *settle).outcomes.into_iter().for_each(|outcome| drop(outcome.unwrap()));
            after(&mut ledger, *settle);
            today = (today + days).min(LAST_DAY);
            if waiting.peek().is_none() {
                break;
            }
        }
        ledger.set_clock(LAST_DAY * DAY);
        ledger.submit([], Settle::All(None));
        after(&mut ledger, Settle::All(None));
        ledger
    }
}

pub fn millionths(amount: Su) -> i64 {
    let decimal = amount.decimal();
    (decimal.mantissa() * 10_i128.pow(6 - decimal.scale())) as i64
}

pub fn posted(ledger: &Ledger) -> BTreeMap<Book, Su> {
    let mut books = BTreeMap::new();
    for entry in ledger.entries() {
        assert_eq!(entry.postings.iter().map(|posting| millionths(posting.amount)).sum::<i64>(), 0, "{entry:?}");
        entry.postings.into_iter().for_each(|posting| *books.entry(posting.book).or_default() += posting.amount);
    }
    books
}

pub fn check_usage(engine: &Engine, truth: &[Ran]) {
    let mut expected: BTreeMap<Vec<Option<String>>, [i64; 4]> = BTreeMap::new();
    for run in truth {
        let totals = expected.entry([run.lab, run.user, run.partition].map(|key| Some(key.into())).into()).or_default();
        let measures = [1, run.cpus * run.seconds, run.gpus * run.seconds, run.charge()];
        totals.iter_mut().zip(measures).for_each(|(total, measure)| *total += measure);
    }
    let by = [Dimension::Account, Dimension::User, Dimension::Partition];
    let found = engine.usage(&Filter::default(), &by).unwrap().value.into_iter().map(|row| {
        let m = row.measures;
        (row.keys, [m.runs as i64, m.cpu_seconds as i64, m.gpu_seconds as i64, millionths(m.charged)])
    });
    assert_eq!(found.collect::<BTreeMap<_, _>>(), expected, "usage is not what was run");
    let statuses = Status::ALL.iter().map(|status| engine.state().count_of(*status));
    assert_eq!(statuses.collect::<Vec<_>>(), [0, truth.len() as u64, 0, 0, 1]);
}

pub fn check_balances(engine: &Engine, truth: &[Ran], deposits: &[Deposit]) {
    let state = engine.state();
    let upgraded = i64::from(state.policies.bills_from.max(day(0)) - day(0));
    for lab in LABS {
        let (expected, account) =
            (mornings(lab, truth, deposits, upgraded, LAST_DAY), state.account(&the(lab)).unwrap());
        let eves_and_turns = TURNS[..6].iter().flat_map(|turn| [turn - 1, *turn]);
        for today in (0..=LAST_DAY).step_by(25).chain(eves_and_turns) {
            let b = balance(&state, &the(lab), account, Unit::SU, Some(day(today)), engine.now());
            let found = [b.converted, b.granted, b.purchased, b.overdraft, b.period.map_or(Su::ZERO, |p| p.grant)];
            assert_eq!(found.map(millionths), expected[today as usize], "the balance of {lab} on {}", day(today));
        }
    }
}

#[test]
fn order_repeats_and_batching_change_no_balance_grant_or_usage() {
    for_all(1, 48, |delivery| {
        let (ledger, truth) = (delivery.deliver(|_, _| {}), delivery.campus.tell().0);
        check_usage(&ledger.engine, &truth);
        check_balances(&ledger.engine, &truth, &delivery.campus.deposits);
        ledger.passes_audit();
    });
}

#[test]
fn postings_sum_to_zero_and_those_of_a_settled_account_equal_its_fold() {
    for_all(2, 16, |delivery| {
        let ledger = delivery.deliver(|ledger, settle| {
            if settle == Settle::All(None) {
                let books = posted(ledger);
                for lab in LABS {
                    assert_eq!(books[&Book::Account(the(lab))], ledger.balance(lab, None).balance);
                }
            }
        });
        let used = posted(&ledger).remove(&the("centre:used")).unwrap_or_default();
        assert_eq!(millionths(used), delivery.campus.tell().0.iter().map(Ran::charge).sum::<i64>());
        assert_eq!(ledger.submit([], Settle::All(None)).settled, []);
        ledger.passes_audit();
    });
}

#[test]
fn live_resumed_and_rebuilt_views_answer_alike() {
    for_all(3, 12, |delivery| {
        let mut ledger = delivery.deliver(|ledger, _| {
            if !ledger.path("snapshot").exists() {
                ledger.restart(|ledger| copy_folder(&ledger.path("data/views"), &ledger.path("snapshot")));
            }
        });
        let live = ledger.answers();

        // A rebuild would take this file away.
        fs::write(ledger.path("snapshot/kept"), "").unwrap();
        ledger.restart(|ledger| copy_folder(&ledger.path("snapshot"), &ledger.path("data/views")));
        assert_eq!(ledger.answers(), live);
        assert!(ledger.path("data/views/kept").exists());

        ledger.restart(|ledger| fs::remove_dir_all(ledger.path("data/views")).unwrap());
        assert_eq!(ledger.answers(), live);
        let head = ledger.engine.head();
        ledger.take(delivery.campus.tell().1);
        assert_eq!(ledger.engine.head(), head, "the rebuilt index knows every report and key");
        ledger.passes_audit();
    });
}
