//! What holds of a bank's daily work, in any order that its commands are accepted in. A seed names each failure.

use std::fs;

use hourbook_engine::Settle;
use hourbook_reports::usage::{Dimension, Filter};
use hourbook_rules::{Book, Command, Request};
use hourbook_types::Su;
use proptest::{
    strategy::{Strategy, ValueTree},
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};
use uuid::Uuid;

use crate::{
    campus::{PRESENT_DAY, campus},
    ledger::{DAY, Ledger, ask, copy_folder, keyed, the},
    model::{Ran, day},
    properties::{millionths, posted},
    story::{Dice, Step, Story},
};

const LAST_DAY: i64 = 800;

/// A story among a campus's reports, and what those cost in millionths.
pub fn told(seed: u8) -> (Story, i64) {
    let mut runner = TestRunner::new_with_rng(Config::default(), TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]));
    let mut campus = campus().new_tree(&mut runner).unwrap().current();
    campus.deposits.clear();
    let (mut story, (truth, reports)) = (Story::new(seed.into()), campus.tell());
    let step = |request: Request| Step { command: Box::new(move |_| request.command.clone()), after: Vec::new() };
    story.steps.extend(reports.into_iter().map(step));
    (story, truth.iter().map(Ran::charge).sum())
}

/// Order 0 is the story's own. In any other, each step waits only for those it needs.
fn ordered(steps: &[Step], order: u64, dice: &mut Dice) -> Vec<usize> {
    let (mut waiting, mut places) = (Vec::from_iter(0..steps.len()), Vec::new());
    if order > 0 {
        // Without this, the end of a long chain of commands would nearly always follow every report.
        let mut urgency: Vec<i64> = steps.iter().map(|_| dice.roll(0..1_000)).collect();
        for (place, step) in steps.iter().enumerate().rev().filter(|_| order % 2 == 1) {
            step.after.iter().for_each(|needed| urgency[*needed] = urgency[*needed].min(urgency[place]));
        }
        waiting.sort_by_key(|place| urgency[*place]);
    }
    let mut is_done = vec![false; steps.len()];
    while let Some(next) = waiting.iter().position(|place| steps[*place].after.iter().all(|needed| is_done[*needed])) {
        is_done[waiting[next]] = true;
        places.push(waiting.remove(next));
    }
    assert_eq!(waiting, [0_usize; 0]);
    places
}

/// Returns the ledger, settled on the last day, and every request that may be made again.
pub fn deliver(
    story: &Story,
    seed: u8,
    order: u64,
    mut after: impl FnMut(&mut Ledger, Settle),
) -> (Ledger, Vec<Request>) {
    let (mut dice, steps) = (Dice(u64::from(seed) << 8 | order), &story.steps);
    let (mut ledger, mut today) = (Ledger::with(Uuid::nil(), 100), PRESENT_DAY);
    let (mut seqs, mut repeatable) = (vec![0; steps.len()], Vec::<Request>::new());
    let mut waiting = ordered(steps, order, &mut dice).into_iter().peekable();
    while waiting.peek().is_some() {
        let (mut places, size) = (Vec::new(), dice.roll(1..40) as usize);
        while let Some(place) =
            waiting.next_if(|place| !steps[*place].after.iter().any(|needed| places.contains(needed)))
        {
            places.push(place);
            if places.len() == size {
                break;
            }
        }
        let mut batch = Vec::from_iter(places.iter().map(|place| match (steps[*place].command)(&seqs) {
            report @ Command::Report(_) => ask(report),
            command => keyed(&place.to_string(), ask(command)),
        }));
        for _ in 0..repeatable.len().min(3) {
            batch.push(repeatable[dice.roll(0..repeatable.len() as i64) as usize].clone());
        }
        let settle = dice.pick(&[Settle::Later, Settle::Later, Settle::Touched, Settle::Touched, Settle::All(None)]);
        ledger.set_clock(today * DAY);
        let receipt = ledger.submit(batch, settle);
        for (turn, (request, outcome)) in receipt.requests.into_iter().zip(receipt.outcomes).enumerate() {
            let decision =
                outcome.unwrap_or_else(|refusal| panic!("seed {seed}, order {order}: {refusal}: {request:?}"));
            match (places.get(turn), decision.appended()) {
                (Some(place), Some(entry)) => {
                    seqs[*place] = entry.seq;
                    repeatable.push(request);
                }
                (None, Some(entry)) => panic!("seed {seed}, order {order}: a repeat gave {entry:?}"),
                (_, None) => {}
            }
        }
        after(&mut ledger, settle);
        today = (today + dice.roll(0..12)).min(LAST_DAY);
    }
    ledger.set_clock(LAST_DAY * DAY);
    ledger.submit([], Settle::All(None));
    after(&mut ledger, Settle::All(None));
    (ledger, repeatable)
}

/// Every balance, grant, book and usage, without the numbers of entries.
fn figures(ledger: &Ledger) -> Vec<String> {
    let (state, by) = (ledger.engine.state(), [Dimension::Account, Dimension::User, Dimension::Month]);
    let mut figures = vec![format!("{:?}", state.aliases)];
    for name in state.accounts.keys() {
        for today in (0..=LAST_DAY).step_by(20).map(day) {
            let b = ledger.balance(name.as_str(), Some(&today.to_string()));
            figures.push(format!(
                "{name} {today} {:?}",
                (b.converted, b.granted, b.purchased, b.overdraft, b.history, b.period)
            ));
        }
    }
    figures.extend(posted(ledger).iter().filter(|(_, sum)| !sum.is_zero()).map(|book| format!("{book:?}")));
    figures.extend(ledger.engine.usage(&Filter::default(), &by).unwrap().value.iter().map(|row| format!("{row:?}")));
    figures
}

#[test]
fn order_repeats_and_batching_change_no_balance_grant_or_usage() {
    for seed in 0..16 {
        let (story, campus_charges) = told(seed);
        let (ledger, _) = deliver(&story, seed, 0, |_, _| {});
        let (books, expected) = (posted(&ledger), figures(&ledger));
        let book = |name| millionths(books.get(&the(name)).copied().unwrap_or_default());
        assert_eq!(book("centre:used"), story.charged * 1_000_000 + campus_charges, "seed {seed}");
        assert_eq!(book("centre:refunded"), -story.refunded * 1_000_000, "seed {seed}");
        for order in 1..=2 {
            let found = figures(&deliver(&story, seed, order, |_, _| {}).0);
            found.iter().zip(&expected).for_each(|(a, b)| assert_eq!(a, b, "seed {seed}, order {order}"));
            assert_eq!(found.len(), expected.len(), "seed {seed}, order {order}");
        }
    }
}

#[test]
fn a_settled_accounts_postings_equal_its_fold_and_an_old_names_end_at_zero() {
    for seed in 100..108 {
        let (ledger, _) = deliver(&told(seed).0, seed, 1, |ledger, settle| {
            if settle == Settle::All(None) {
                let (books, state) = (posted(ledger), ledger.engine.state());
                let book = |name| books.get(&Book::Account(name)).copied().unwrap_or_default();
                for name in state.accounts.keys() {
                    assert_eq!(book(name.clone()), ledger.balance(name.as_str(), None).balance, "seed {seed}: {name}");
                }
                state.aliases.keys().for_each(|old| assert_eq!(book(old.clone()), Su::ZERO, "seed {seed}: {old}"));
            }
        });
        assert_eq!(ledger.engine.state().aliases.len(), 4);
        assert_eq!(ledger.submit([], Settle::All(None)).settled, []);
        ledger.passes_audit();
    }
}

#[test]
fn live_resumed_and_rebuilt_views_answer_alike() {
    for seed in 200..204 {
        let (mut ledger, requests) = deliver(&told(seed).0, seed, 1, |ledger, _| {
            if ledger.engine.state().aliases.len() >= 3 && !ledger.path("snapshot").exists() {
                ledger.restart(|ledger| copy_folder(&ledger.path("data/views"), &ledger.path("snapshot")));
            }
        });
        let live = ledger.answers();
        ledger.restart(|ledger| copy_folder(&ledger.path("snapshot"), &ledger.path("data/views")));
        assert_eq!(ledger.answers(), live, "seed {seed}");
        ledger.restart(|ledger| fs::remove_dir_all(ledger.path("data/views")).unwrap());
        assert_eq!(ledger.answers(), live, "seed {seed}");
        let head = ledger.engine.head();
        ledger.take(requests);
        assert_eq!(ledger.engine.head(), head, "seed {seed}: the rebuilt index knows every report and key");
        ledger.passes_audit();
    }
}
