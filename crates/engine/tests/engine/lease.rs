//! A writer with a journal topic, which is here a list in memory that can refuse.

use std::{sync::Arc, time::Duration};

use hourbook_engine::{
    Chain, Error, Lane, Note, Settle,
    replica::{Marked, Relay, Undelivered},
};
use parking_lot::Mutex;

use crate::ledger::{DAY, Ledger, grant, hour, open, report, the};

#[derive(Clone, Default)]
struct Topic(Arc<Mutex<Vec<String>>>);

struct Turn {
    topic: Topic,
    commits_left: usize,
    is_in_doubt: bool,
}

impl Relay for Turn {
    fn commit(&mut self, entries: Marked, _: &mut dyn Iterator<Item = Note>) -> Result<(), Undelivered> {
        let refusal = Undelivered { cause: "another has taken over".into(), is_in_doubt: self.is_in_doubt };
        self.commits_left = self.commits_left.checked_sub(1).ok_or(refusal)?;
        self.topic.0.lock().extend(entries.map(|(_, line)| String::from_utf8_lossy(line).into_owned()));
        Ok(())
    }
}

impl Topic {
    fn with_lab() -> (Self, Ledger) {
        let ledger = Ledger::new();
        ledger.take([open("lab", "2026-01-30")]);
        (Self(Arc::new(ledger.lines().into())), ledger)
    }

    fn give_turn(&self, ledger: &Ledger, commits_left: usize, is_in_doubt: bool) {
        ledger.engine.hold_lease(Box::new(Turn { topic: self.clone(), commits_left, is_in_doubt }), Duration::ZERO);
    }
}

#[test]
fn what_the_topic_does_not_take_is_neither_stored_nor_shown() {
    for is_in_doubt in [false, true] {
        let (topic, ledger) = Topic::with_lab();
        topic.give_turn(&ledger, 1, is_in_doubt);
        ledger.take([grant("lab", "1")]);
        let before = ledger.answers();

        let refusal = ledger.engine.command(grant("lab", "20")).unwrap_err();
        assert_eq!(matches!(refusal, Error::InDoubt(_)), is_in_doubt, "{refusal}");
        assert!(matches!(ledger.engine.command(grant("lab", "300")), Err(Error::Unrelayed(_))));
        assert_eq!(ledger.answers(), before);

        topic.give_turn(&ledger, 1, is_in_doubt);
        ledger.take([grant("lab", "4000")]);
        assert_eq!(ledger.balance("lab", None).balance, the("104001"));
        assert_eq!(*topic.0.lock(), ledger.lines());
        ledger.passes_audit();
    }
}

#[test]
fn a_command_waits_for_a_lease_that_comes_back_unless_it_is_in_doubt() {
    for (is_in_doubt, balance) in [(false, "100020"), (true, "100000")] {
        let (topic, ledger) = Topic::with_lab();
        let failing = Turn { topic: topic.clone(), commits_left: 0, is_in_doubt };
        ledger.engine.hold_lease(Box::new(failing), Duration::from_secs(600));
        std::thread::scope(|scope| {
            let granted = scope.spawn(|| ledger.engine.command(grant("lab", "20")));
            while ledger.engine.writes() {
                std::thread::yield_now();
            }
            ledger.engine.deny_lease("its broker has died".into());
            topic.give_turn(&ledger, 9, false);
            assert_eq!(granted.join().unwrap().is_err(), is_in_doubt);
        });
        assert_eq!(ledger.balance("lab", None).balance, the(balance));
        assert_eq!(*topic.0.lock(), ledger.lines());
    }
}

#[test]
fn no_batch_of_a_chain_lands_after_one_that_was_lost() {
    let (chain, (topic, ledger)) = (Chain::default(), Topic::with_lab());
    let queue = |number: u32| {
        let runs = (1..=200).map(|job| report(hour(number * 200 + job, 40 * DAY, 1)));
        ledger.engine.queue_in(&chain, Lane::Bulk, runs.collect(), Settle::Later)
    };
    topic.give_turn(&ledger, 1, false);
    let landed = [0, 1, 2].map(queue).map(|queued| queued.and_then(|queued| queued.wait()).is_ok());
    assert_eq!(landed, [true, false, false]);

    topic.give_turn(&ledger, 9, false);
    assert!(matches!(queue(3).and_then(|queued| queued.wait()), Err(Error::ChainBroken)));
    assert_eq!(ledger.balance("lab", None).balance, the("99800"));
    assert_eq!(*topic.0.lock(), ledger.lines());
}
