//! Months close while late runs, backdated deposits, renames and merges keep arriving.

use std::{cell::Cell, collections::BTreeMap};

use hourbook_engine::Settle;
use hourbook_reports::statement::{Statement, Statements};
use hourbook_rules::{Command, Month};
use hourbook_types::AccountName;

use crate::{
    daily_work,
    ledger::{Ledger, ask, the},
    properties::for_all,
};

/// Closes up to two more months after each batch, and keeps their statements as they were then.
struct Closer {
    next: Month,
    kept: BTreeMap<(AccountName, Month), (Statement, u64)>,
}

fn drawn(ledger: &Ledger, name: &AccountName, month: Month) -> (Statement, u64) {
    let (mut statements, pin, _) = ledger.engine.statement(name, month.days(), None).unwrap();
    (statements.finish(name, None, &[], &[]), pin.seq)
}

impl Closer {
    fn new() -> Self {
        Self { next: the("2026-01"), kept: BTreeMap::new() }
    }

    fn close_more(&mut self, ledger: &Ledger) {
        let today = ledger.engine.state().today(ledger.engine.now());
        for month in [self.next, self.next.next()].into_iter().filter(|month| month.days().end <= today) {
            ledger.submit([], Settle::All(None));
            ledger.take([ask(Command::CloseMonth { month, overriding: Some(the("a test")) })]);
            let state = ledger.engine.state();
            self.kept.extend(state.accounts.keys().map(|name| ((name.clone(), month), drawn(ledger, name, month))));
            self.next = month.next();
        }
    }

    /// Returns how many statements have a prior-period adjustment.
    fn check(&self, ledger: &Ledger) -> usize {
        for ((name, month), then) in &self.kept {
            assert_eq!(&drawn(ledger, name, *month), then);
        }
        let (state, mut adjusted) = (ledger.engine.state(), 0);
        let (last, entries) = (Month::of(state.today(ledger.engine.now())), ledger.entries());
        let drawn = |ledger, name, month: Month| {
            let ((statement, seq), mut whole) =
                (drawn(ledger, name, month), Statements::new(&state, name, month.days()));
            entries[..seq as usize].iter().for_each(|entry| whole.take(&state, entry));
            if whole.has(name) {
                assert_eq!(
                    statement,
                    whole.finish(name, None, &[], &[]),
                    "the indexes give what the whole journal does"
                );
            }
            statement
        };
        for name in state.accounts.keys() {
            let months =
                std::iter::successors(Some(the::<Month>("2025-12")), |month| (*month < last).then(|| month.next()));
            let closing = months.map(|month| drawn(ledger, name, month)).fold(the("0"), |closing, s: Statement| {
                assert_eq!(s.opening, closing, "{s:?}");
                assert_eq!(
                    s.opening + s.deposits + s.charges + s.refunds + s.lapses + s.transfers + s.prior_period,
                    s.closing
                );
                adjusted += usize::from(!s.prior_period.is_zero());
                s.closing
            });
            assert_eq!(closing, ledger.balance(name.as_str(), None).balance, "{name}");
        }
        ledger.passes_audit();
        adjusted
    }
}

#[test]
fn statements_chain_and_closed_ones_never_change_under_late_runs_and_backdated_deposits() {
    let adjusted = Cell::new(0);
    for_all(9, 8, |delivery| {
        let mut closer = Closer::new();
        let ledger = delivery.deliver(|ledger, _| closer.close_more(ledger));
        adjusted.set(adjusted.get() + closer.check(&ledger));
    });
    assert!(adjusted.get() >= 8);
}

#[test]
fn they_do_so_through_refunds_transfers_renames_and_merges() {
    for seed in 0..4 {
        let mut closer = Closer::new();
        let (ledger, _) =
            daily_work::deliver(&daily_work::told(seed).0, seed, 1, |ledger, _| closer.close_more(ledger));
        assert!(closer.check(&ledger) > 0, "seed {seed}");
    }
}
