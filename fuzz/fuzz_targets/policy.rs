//! A policy file. One that loads survives being written out, and can run a ledger.

#![no_main]

use hourbook_fuzz::{NOW, bank::Bank, story::ENTRIES};
use hourbook_rules::Command;
use hourbook_types::Policy;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(policy) = Policy::from_toml(&String::from_utf8_lossy(bytes)) else { return };
    assert_eq!(Policy::from_toml(&policy.to_toml()).as_ref(), Ok(&policy));
    assert_eq!(policy.differences(&policy), []);
    let mut bank = Bank::new(&policy);
    for entry in ENTRIES.iter().filter(|entry| !matches!(entry.facts, Command::SetPolicy { .. })) {
        _ = bank.ask(entry.facts.clone(), *NOW);
    }
    bank.answer_questions();
});
