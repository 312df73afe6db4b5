//! A `sacctmgr dump`. A tree that reads is one that the ledger takes.

#![no_main]

use std::sync::LazyLock;

use hourbook_fuzz::{NOW, POLICIES, bank::Bank};
use hourbook_rules::{Command, TreeChanges, clusters::Cluster};
use hourbook_slurm::read_trees;

static BANK: LazyLock<Bank> = LazyLock::new(|| Bank::new(&POLICIES[0]));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bank = BANK.clone();
    for (cluster, tree) in read_trees(&String::from_utf8_lossy(bytes)).unwrap_or_default() {
        let command = match cluster {
            Some(cluster) => {
                let branches = Cluster::default().changes_to(tree);
                Command::SeeTrees(vec![TreeChanges { cluster, branches, sent: Default::default() }])
            }
            None => Command::ImportTree(tree),
        };
        bank.ask(command.clone(), *NOW).expect("a tree that reads is taken");
        assert_eq!(bank.ask(command, *NOW), Ok(None), "it changes the ledger twice");
        bank.answer_questions();
    }
});
