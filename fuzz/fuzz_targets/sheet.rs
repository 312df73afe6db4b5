//! Another bank's CSV, or one of contacts. Accounts that move in have the balance that the file's totals say.

#![no_main]

use std::sync::LazyLock;

use hourbook_fuzz::{NOW, POLICIES, bank::Bank, the};
use hourbook_rules::{Command, MoveIn, balance::balance};
use hourbook_sheets::{
    Reading,
    comparison::{Terms, compare},
    contacts,
    openings::{self, OpeningTotals},
};
use hourbook_types::{Su, Unit};

static BANK: LazyLock<Bank> = LazyLock::new(|| Bank::new(&POLICIES[1]));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (text, reading, mut bank) = (String::from_utf8_lossy(bytes), Reading::default(), BANK.clone());
    let (policy, at) = (&POLICIES[1], the("2026-03-01"));
    if let Ok(read) = openings::read(&text, &reading, policy, Unit::SU, at) {
        assert_eq!(read.lines.len(), read.balances.len());
        let totals = OpeningTotals::of(&read.balances, policy, Unit::SU);
        if bank.ask(Command::MoveIn(MoveIn { at, replace: false, balances: read.balances, unit: None }), *NOW).is_ok() {
            let accounts = bank.state.accounts.iter();
            let each =
                accounts.map(|(name, account)| balance(&bank.state, name, account, Unit::SU, Some(at), *NOW).balance);
            assert_eq!(each.sum::<Su>(), totals.balance);
        }
    }
    let terms = Terms { unit: Unit::SU, at: Some(at), used_from: None, tolerance: Su::ZERO };
    if let Ok(found) = compare(&text, &reading, &terms, &bank.state, *NOW) {
        assert!(found.agreeing <= found.compared);
    }
    if let Ok((people, _)) = contacts::read(&text, &[]) {
        assert!(people.len() <= text.split(['\n', '\r']).count());
    }
});
