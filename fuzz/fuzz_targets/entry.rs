//! A line of a journal from outside. One that parses prints and parses again, and can be audited and applied.

#![no_main]

use hourbook_fuzz::{
    plant,
    story::{ENTRIES, decide_again, replay_with},
};
use hourbook_rules::Entry;

libfuzzer_sys::fuzz_target!(
    init: plant(ENTRIES.iter().map(|entry| serde_json::to_vec(entry).unwrap())),
    |bytes: &[u8]| {
        let Ok(entry) = serde_json::from_slice::<Entry>(bytes) else { return };
        assert_eq!(serde_json::from_str::<Entry>(&serde_json::to_string(&entry).unwrap()).unwrap(), entry);
        decide_again(&entry);
        replay_with(&[entry]);
    }
);
