//! What happened on a campus, and the order in which the ledger hears of it: shuffled, and much of it twice.

use hourbook_rules::{Command, Request};
use hourbook_types::{Feed, RunRecord};
use proptest::{
    strategy::{Strategy, ValueTree},
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};

use super::{Bug, topic::Message};
use crate::{
    campus::campus,
    ledger::{DAY, HOUR, hour, keyed, open, report, running, the},
    model::{Deposit, LABS, Ran},
    story::Dice,
};

/// Jobs from this id on ran once, and all their reports agree. They are there to fill segments.
pub const FIRST_PLAIN_JOB: u32 = 2_000;

pub struct World {
    pub truth: Vec<Ran>,
    pub deposits: Vec<Deposit>,
    /// Commands with their keys, and rows of dumps. Each is sent until it is answered.
    pub requests: Vec<Request>,
    pub messages: Vec<Message>,
    pub unreadable: Vec<String>,
}

impl World {
    pub fn new(dice: &mut Dice, bug: Option<Bug>) -> Self {
        let seed: [u8; 32] = std::array::from_fn(|_| dice.roll(0..256) as u8);
        let mut runner = TestRunner::new_with_rng(Config::default(), TestRng::from_seed(RngAlgorithm::ChaCha, &seed));
        let campus = campus().new_tree(&mut runner).unwrap().current();
        let (mut truth, mut told) = campus.tell();
        told.retain(|request| !matches!(request.command, Command::Reject(_)));
        for job in (FIRST_PLAIN_JOB..).take(dice.pick(&[0, 130, 130, 130, 130, 130, 130, 300])) {
            told.extend(plain_job(job, dice, &mut truth).map(report));
        }
        for place in 0..told.len() {
            if dice.one_in(5) {
                let mut again = told[place].clone();
                if let (Command::Report(report), Some(Bug::ShiftsRepeats)) = (&mut again.command, bug) {
                    std::sync::Arc::make_mut(report).submit = report.submit.plus_seconds(-HOUR);
                }
                told.push(again);
            }
        }

        let unreadable = Vec::from_iter((0..dice.roll(1..3)).map(|number| format!("{{\"jobid\": {number}")));
        let (mut requests, mut messages) = (Vec::new(), Vec::from_iter(unreadable.iter().cloned().map(Err)));
        for request in told {
            match request.command {
                Command::Report(report) if report.feed == Feed::Message => messages.push(Ok(RunRecord::clone(&report))),
                _ => requests.push(request),
            }
        }
        shuffle(&mut messages, dice);
        shuffle(&mut requests, dice);
        requests.splice(..0, LABS.map(|lab| keyed(lab, open(lab, "2026-01-30"))));
        Self { truth, deposits: campus.deposits, requests, messages, unreadable }
    }
}

fn plain_job(job: u32, dice: &mut Dice, truth: &mut Vec<Ran>) -> impl Iterator<Item = RunRecord> + use<> {
    let (lab, start, cpus) = (dice.pick(&LABS), dice.roll(0..420 * DAY), dice.roll(1..1_500));
    truth.push(Ran { lab, user: "ada", partition: "standard", high: false, start, seconds: HOUR, cpus, gpus: 0 });
    let row = RunRecord { account: Some(the(lab)), ..hour(job, start, cpus as u32) };
    let end = RunRecord { feed: Feed::Message, ..row.clone() };
    [running(end.clone()), end].into_iter().chain(dice.one_in(3).then_some(row))
}

pub fn shuffle<T>(items: &mut [T], dice: &mut Dice) {
    (1..items.len()).for_each(|place| items.swap(place, dice.roll(0..place as i64 + 1) as usize));
}
