//! Entries that parse and that no rule gave: each three bytes pick an entry, one of its values, and an extreme for it.

#![no_main]

use std::{collections::BTreeMap, sync::LazyLock};

use hourbook_fuzz::story::{ENTRIES, decide_again, replay_with};
use hourbook_rules::Entry;
use serde_json::Value;

const COUNTS: [u64; 8] = [0, 1, 2, 6, 1_200, 100_000_000, u32::MAX as u64, u64::MAX];
/// A value gives way to another of its own list.
const AMOUNTS: [&str; 8] =
    ["0", "0.000001", "-1", "100", "999999999999.999999", "1000000000000", "-1000000000000", "9999999999999999999999"];
const DAYS: [&str; 5] = ["1970-01-01", "2026-09-01", "2026-10-20", "2027-01-01", "2199-12-31"];
const INSTANTS: [&str; 3] = ["1970-01-01T00:00:00Z", "2026-10-05T11:00:00Z", "2199-12-31T00:00:00Z"];
const WORDS: &str = "kelp wren basalt root science (none) granted converted purchased held charged unpriced waiting \
    lapse arrival closing repayment never with_period history opening entry:4 carried:0 entry:4@19 EUR 1970-01 2199-12";

static LINES: LazyLock<Vec<Value>> =
    LazyLock::new(|| ENTRIES.iter().map(|entry| serde_json::to_value(entry).unwrap()).collect());

fn leaves(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

fn extreme(old: &Value, choice: usize) -> Value {
    let words: Vec<&str> = WORDS.split(' ').collect();
    let list = match old {
        Value::Bool(old) => return (!old).into(),
        Value::Number(_) => return COUNTS[choice % COUNTS.len()].into(),
        Value::String(old) if old.parse::<f64>().is_ok() => &AMOUNTS[..],
        Value::String(old) if old.ends_with('Z') => &INSTANTS,
        Value::String(old) if old.len() != 10 || !old.contains('-') => &words,
        _ => &DAYS,
    };
    list[choice % list.len()].into()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut lines = BTreeMap::new();
    for [line, leaf, choice] in bytes.as_chunks().0.iter().take(8).map(|edit: &[u8; 3]| edit.map(usize::from)) {
        let line = lines.entry(line % LINES.len()).or_insert_with_key(|line| LINES[*line].clone());
        let mut leaves = leaves(line);
        let place = leaf % leaves.len();
        *leaves[place] = extreme(leaves[place], choice);
    }
    let forged: Vec<Entry> = lines.into_values().filter_map(|line| serde_json::from_value(line).ok()).collect();
    forged.iter().take(1).for_each(decide_again);
    replay_with(&forged);
});
