//! A `sacctmgr dump`. A tree that reads is one that the ledger takes.

#![no_main]

use std::sync::LazyLock;

use hourbook_fuzz::{NOW, POLICIES, bank::Bank};
use hourbook_rules::Command;
use hourbook_slurm::read_tree;

static BANK: LazyLock<Bank> = LazyLock::new(|| Bank::new(&POLICIES[0]));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(tree) = read_tree(&String::from_utf8_lossy(bytes)) {
        let mut bank = BANK.clone();
        bank.ask(Command::ImportTree(tree.clone()), *NOW).expect("a tree that reads is taken");
        assert_eq!(bank.ask(Command::ImportTree(tree), *NOW), Ok(None), "it changes the ledger twice");
        bank.answer_questions();
    }
});
