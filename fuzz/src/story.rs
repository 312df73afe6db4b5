//! A short journal, decided from the commands in `story.jsonl`, for the fuzzers that change its entries.

use std::sync::LazyLock;

use hourbook_reports::{
    interventions::intervention,
    money::{self, Bookkeeper, CostKey, Interval, Priced},
};
use hourbook_rules::{Command, Entry, bounds};
use hourbook_types::{Day, Policy, policy::preset};

use crate::{
    NOW,
    bank::{Bank, beginning},
};

pub static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let (mut bank, policy) = (Bank::default(), Policy::from_toml(preset("hpc3").unwrap()).unwrap());
    let mut entries = Vec::from_iter(bank.ask(beginning(&policy), *NOW).unwrap());
    for line in include_str!("../story.jsonl").lines() {
        let command: Command = serde_json::from_str(line).unwrap_or_else(|wrong| panic!("{line}: {wrong}"));
        let mut ask = || bank.ask(command.clone(), *NOW).unwrap_or_else(|refusal| panic!("{line}: {refusal}"));
        entries.push(ask().unwrap_or_else(|| panic!("{line} gives no entry")));
        if matches!(command, Command::Settle { .. }) {
            entries.extend(std::iter::from_fn(ask));
        }
    }
    entries
});

/// Replays the story with `forged` in the place of the entries with their numbers, as a start or an export would.
pub fn replay_with(forged: &[Entry]) {
    if forged.iter().any(|entry| bounds::check(entry).is_err()) {
        return;
    }
    let (mut bank, mut books) = (Bank::default(), Bookkeeper::default());
    for real in ENTRIES.iter() {
        let entry = forged.iter().find(|entry| entry.seq == real.seq).unwrap_or(real);
        bank.take(entry);
        books.read(&bank.state, entry);
        intervention(&bank.state, entry, None);
    }
    bank.answer_questions();
    let (months, days) =
        (books.all_months(&bank.state, bank.state.today(*NOW), &mut Priced::default()), Day::FIRST..Day::LAST);
    money::roll_forward(&months, &days, Interval::default());
    money::costs(&months, &days, CostKey::ALL, None);
    money::invoices(&months);
    _ = money::general_ledger(&months, &days);
}

/// Decides the facts of `forged` after the entries before it, as an audit would, or the service if they were a request.
pub fn decide_again(forged: &Entry) {
    let mut bank = Bank::default();
    ENTRIES.iter().take_while(|entry| entry.seq < forged.seq).for_each(|entry| bank.take(entry));
    if let Ok(Some(_)) = bank.ask(forged.facts.clone(), forged.recorded_at) {
        bank.answer_questions();
    }
}
