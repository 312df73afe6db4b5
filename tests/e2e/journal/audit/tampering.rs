//! An operator who has the journal and the signing key, against an auditor who has a checkpoint.

use std::fs;

use hourbook_journal::{Frontier, Head, Journal, Options, leaf_hash};
use hourbook_proofs::{Checkpoint, SigningKey};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::harness::{Ledger, has};

const SEEDS: u64 = 8;
/// Past one frame. Entry 1 begins the ledger, and entry N + 1 charges N SU for job N.
const ENTRIES: usize = 300;

pub struct Evidence {
    pub ledger: Ledger,
    pub lines: Vec<String>,
}

impl Evidence {
    /// The auditor's files are `key` and `saved`.
    pub fn new() -> Self {
        let ledger = Ledger::three_days_old();
        ledger.charge(1..=ENTRIES as u32 - 1);
        ledger.save("audit key", "key");
        ledger.save("audit checkpoint", "saved");
        Self { lines: ledger.journal().lines().map(Into::into).collect(), ledger }
    }

    /// Writes `journal`, and `redone`: its checkpoint, signed with the ledger's own key.
    pub fn export(&self, lines: &[String]) {
        let mut tree = Frontier::default();
        lines.iter().for_each(|line| tree.push(leaf_hash(line.as_bytes())));
        let read = |name: &str| fs::read_to_string(self.ledger.path(name)).unwrap();
        let head = Head { size: tree.size(), root: tree.root() };
        let redone = Checkpoint { head, ..Checkpoint::unverified(&read("saved")).unwrap() };
        self.ledger.write("redone", redone.sign(&[&SigningKey::from_secret_text(&read("data/signing.key")).unwrap()]));
        self.ledger.write("journal", lines.join("\n") + "\n");
    }

    #[track_caller]
    fn verify(&self, checkpoints: &str, code: i32) -> Value {
        let line = format!("audit verify --journal journal --checkpoint {checkpoints} --key key --output json");
        self.ledger.offline(&line).exits(code).json()
    }

    /// The booking and both postings of the line at `place`, so that it still balances.
    pub fn overcharged(&self, place: usize) -> Vec<String> {
        let mut lines = self.lines.clone();
        for sign in ["", "-"] {
            let amount = |su: usize| format!("\"amount\":\"{sign}{su}\"");
            lines[place] = lines[place].replace(&amount(place), &amount(place + 1));
        }
        lines
    }
}

fn renumbered(mut lines: Vec<String>) -> Vec<String> {
    for (line, seq) in lines.iter_mut().zip(1..) {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        entry["seq"] = json!(seq);
        *line = entry.to_string();
    }
    lines
}

type Tamper = fn(&mut Vec<String>, usize, &mut StdRng);

/// Each first touches the line at the place that it is given.
pub const TAMPERS: [(&str, Tamper); 5] = [
    ("change", |lines, place, dice| {
        let mut bytes = lines[place].clone().into_bytes();
        let byte = dice.random_range(0..bytes.len());
        bytes[byte] = if bytes[byte] == b'1' { b'2' } else { b'1' };
        lines[place] = String::from_utf8(bytes).unwrap();
    }),
    ("drop", |lines, place, _| drop(lines.remove(place))),
    ("reorder", |lines, place, dice| lines.swap(place, dice.random_range(place + 1..ENTRIES))),
    ("insert", |lines, place, dice| {
        let job = format!("\"job\":{}", dice.random_range(1_000..2_000));
        lines.insert(place, lines[place - 1].replace(&format!("\"job\":{}", place - 1), &job));
    }),
    ("cut short", |lines, place, _| lines.truncate(place)),
];

#[test]
fn every_change_drop_reordering_insertion_and_cut_is_found() {
    let evidence = Evidence::new();
    evidence.export(&evidence.lines);
    has(&evidence.verify("saved redone", 0), json!({ "ok": true, "entries": ENTRIES }));
    assert_eq!(renumbered(evidence.lines.clone()), evidence.lines);

    for (seed, (name, tamper)) in (0..SEEDS).flat_map(|seed| TAMPERS.map(|tamper| (seed, tamper))) {
        let (mut dice, mut lines) = (StdRng::seed_from_u64(seed), evidence.lines.clone());
        let place = dice.random_range(2..ENTRIES - 1);
        tamper(&mut lines, place, &mut dice);
        println!("seed {seed}: {name} at entry {}", place + 1);
        evidence.export(&lines);
        let verdict = evidence.verify("saved", 1);
        let [first, last] = ["failed_entry", "failed_through"].map(|field| verdict[field].as_u64().unwrap() as usize);
        // A changed byte may keep to the rules, and then only the root tells.
        assert!(first == place + 1 || (name, first, last) == ("change", 1, ENTRIES), "{verdict}");

        if ["drop", "reorder", "insert"].contains(&name) {
            evidence.export(&renumbered(lines));
            has(&evidence.verify("redone", 0), json!({ "ok": true }));
            has(&evidence.verify("saved", 1), json!({ "ok": false, "failed_through": ENTRIES }));
        }
    }
}

#[test]
fn a_wrong_price_is_found_though_every_hash_and_signature_is_redone() {
    let evidence = Evidence::new();
    for seed in 0..SEEDS {
        let place = StdRng::seed_from_u64(seed).random_range(1..ENTRIES);
        evidence.export(&evidence.overcharged(place));
        let failure = format!("entry.effect.runs.booked[0].amount should be \"{place}\", and is \"{}\"", place + 1);
        has(&evidence.verify("redone", 1), json!({ "ok": false, "failed_entry": place + 1, "failure": failure }));
    }
}

#[test]
fn a_history_rewritten_after_a_checkpoint_was_saved_is_found() {
    let evidence = Evidence::new();
    let ledger = &evidence.ledger;
    ledger.save("audit checkpoint --size 100", "hundred");
    ledger.save("audit checkpoint --size 200", "two-hundred");
    let mut lines = evidence.lines.clone();
    lines[150] = lines[150].replace("account:kelp", "account:eel").replace("\"kelp\"", "\"eel\"");

    // The operator's ledger starts on the new history, carries on, and signs it.
    fs::remove_dir_all(ledger.data().join("journal")).unwrap();
    let mut journal = Journal::create(&ledger.data().join("journal"), Options::default()).unwrap();
    journal.append((lines.join("\n") + "\n").as_bytes()).unwrap();
    journal.close().unwrap();
    ledger.charge(400..=410);
    ledger.save("export --format journal", "journal");
    ledger.save("audit checkpoint", "redone");
    has(&evidence.verify("redone", 0), json!({ "ok": true }));

    has(&evidence.verify("saved", 1), json!({ "failed_entry": 1, "failed_through": ENTRIES }));
    let verdict = evidence.verify("redone saved hundred two-hundred", 1);
    has(&verdict, json!({ "entries": 100, "failed_entry": 101, "failed_through": 200 }));
    ledger.run("audit verify --checkpoint saved --key key").exits(1).says("the root of 300 entries should be");
    ledger.save("audit prove --since saved", "proof");
    ledger.offline("audit check proof --key key --checkpoint saved").exits(1).says("does not lead from the root");
}

/// `redone` is then signed with a copy of the first key, over the entry after the one that retired it.
pub fn signed_with_a_retired_key() -> Evidence {
    let evidence = Evidence::new();
    let (ledger, key_file) = (&evidence.ledger, evidence.ledger.path("data/signing.key"));
    let kept = fs::read(&key_file).unwrap();
    ledger.json("audit rotate-key --reason left");
    ledger.json("grant kelp 5");
    ledger.save("audit key --all", "key");
    ledger.save("audit checkpoint", "honest");
    let lines: Vec<_> = ledger.journal().lines().map(Into::into).collect();
    fs::write(key_file, kept).unwrap();
    evidence.export(&lines);
    evidence
}

#[test]
fn a_retired_key_vouches_for_nothing_later() {
    let evidence = signed_with_a_retired_key();
    evidence.verify("saved honest", 0);
    assert!(evidence.verify("saved redone", 1)["failure"].as_str().unwrap().contains("entry 301 retired"));
}
