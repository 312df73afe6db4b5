//! Checkpoints, keys, proofs and the auditor's report.

mod against;
mod outside;
mod tampering;

use std::{fs, os::unix::fs::PermissionsExt};

use reqwest::Method;
use std::sync::Arc;

use hourbook_engine::{Folder, Options, Release, system_clock};
use hourbook_rules::Request;
use hourbook_types::{Calendar, Policy, policy::preset};
use serde_json::{Value, json};

use crate::harness::{Job, Ledger, Ran, answer, eventually, has, hourbook};

impl Ledger {
    /// Made before the runs of `charge`, so none of them is history, and each is one entry.
    fn three_days_old() -> Self {
        let (ledger, made, id) =
            (Self::unmade(), system_clock().plus_seconds(-3 * 86_400), uuid::Uuid::from_bytes(rand::random()));
        let (folder, options) =
            (Folder::new(ledger.data()), Options { clock: Arc::new(move || made), ..Options::default() });
        let command = Release::THIS.begin(id, Policy::from_toml(preset("default").unwrap()).unwrap(), made);
        folder.init(&Request { actor: "ada".parse().unwrap(), source: None, command }, &options).unwrap();
        hourbook_app::journal::checkpoints::make_first_key(&folder, id).unwrap();
        ledger
    }

    /// Keeps what a command prints, as `>` would.
    #[track_caller]
    fn save(&self, line: &str, name: &str) -> String {
        let printed = self.run(line).exits(0).stdout;
        self.write(name, &printed);
        printed
    }

    /// Beside the saved files, and with no ledger named.
    fn offline(&self, line: &str) -> Ran {
        Ran::of(hourbook().current_dir(self.path("")).args(line.split_whitespace()))
    }

    /// Job N costs N SU.
    fn charge(&self, jobs: std::ops::RangeInclusive<u32>) {
        let yesterday = Calendar::default().day_of(system_clock()).plus_days(-1).to_string();
        self.import_rows(&Vec::from_iter(jobs.map(|id| Job::hour(id, "kelp", &yesterday, id).row())));
    }
}

#[test]
fn a_saved_checkpoint_verifies_a_later_export_with_no_ledger() {
    let ledger = Ledger::three_days_old();
    ledger.charge(1..=3);
    let journal = ledger.journal();
    let (key, note) = (ledger.save("audit key", "key"), ledger.save("audit checkpoint", "note"));
    assert_eq!((key.lines().count(), note.lines().nth(1), note.lines().count()), (1, Some("4"), 5));
    assert_eq!(ledger.journal(), journal);
    assert_eq!(fs::metadata(ledger.data().join("signing.key")).unwrap().permissions().mode() & 0o777, 0o600);

    ledger.charge(4..=5);
    assert_eq!(ledger.save("audit checkpoint --size 4", "again"), note);
    ledger.run("audit checkpoint --size 7").exits(1).says("give 1 to 6");
    ledger.save("export --format journal", "journal");
    fs::remove_dir_all(ledger.data()).unwrap();
    for (name, text) in [("key", &key), ("note", &note)] {
        ledger.write(&format!("mailed-{name}"), format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")));
    }
    let verify = |more: &str| ledger.offline(&format!("audit verify --journal journal {more}"));
    for (note, key) in [("note", "key"), ("note", &key), ("mailed-note", "mailed-key")] {
        let verdict = verify(&format!("--checkpoint {note} --key {key} --output json")).exits(0).json();
        has(&verdict, json!({ "ok": true, "entries": 6, "signed_entries": 4 }));
    }

    let other = Ledger::new("");
    ledger.write("other-key", other.save("audit key", "key"));
    ledger.write("other-note", other.save("audit checkpoint", "note"));
    ledger.write("changed", note.replace("\n4\n", "\n3\n"));
    for (more, code, words) in [
        ("--checkpoint changed --key key", 1, "its signature is wrong"),
        ("--checkpoint note --key other-key", 1, "none of the keys given"),
        ("--checkpoint other-note --key other-key", 1, "the checkpoint is of the ledger"),
        ("--checkpoint key --key key", 1, "no signed checkpoint"),
        ("--checkpoint note --key note", 1, "no verifier key"),
        ("--checkpoint note --key nothing", 1, "neither a key"),
        ("--checkpoint note", 2, "--key"),
    ] {
        verify(more).exits(code).says(words);
    }
}

#[test]
fn proofs_are_checked_with_no_ledger() {
    let ledger = Ledger::three_days_old();
    ledger.charge(1..=300);
    ledger.save("audit key", "key");
    ledger.save("audit checkpoint", "old");
    // So that the last frame is one that this writer has filled.
    let _served = ledger.serve("");
    ledger.charge(301..=600);
    let check = |more: &str| ledger.offline(&format!("audit check proof --key key {more}"));

    let proof = ledger.save("audit prove 258", "proof");
    let checked = check("--output json").exits(0).json();
    assert_eq!((&checked["size"], &checked["entry"]["facts"]["report"]["job"]), (&json!(601), &json!(257)));
    check("--checkpoint old").exits(1).says("--size 301");
    for (old, new) in
        [(r#"\"-257\""#, r#"\"-25\""#), ("\"entry\": 258", "\"entry\": 259"), ("\"entry\": 258", "\"entry\": 0")]
    {
        assert!(proof.contains(old), "{proof}");
        ledger.write("proof", proof.replace(old, new));
        check("").exits(1).says("does not lead from entry");
    }
    ledger.save("audit prove 258 --size 301", "proof");
    check("--checkpoint old").exits(0);
    ledger.run("audit prove 258 --size 257").exits(1).says("at least 258");
    ledger.run("audit prove 602").exits(1).says("no entry 602");

    ledger.save("audit prove --since old", "proof");
    check("--checkpoint old").exits(0).says("601 entries begins with your checkpoint's 301");
    check("").exits(2).says("--checkpoint");
    ledger.save("audit checkpoint --size 300", "older");
    check("--checkpoint older").exits(1).says("does not lead from the root");
}

#[test]
fn a_new_key_is_journaled_and_vouched_for_by_the_old_one() {
    let ledger = Ledger::new("");
    let (old_key, secret) = (ledger.save("audit key", "old-key"), fs::read(ledger.data().join("signing.key")).unwrap());
    ledger.save("audit checkpoint", "before");
    let new_key = ledger.save("audit rotate-key --reason yearly", "new-key");
    ledger.charge(1..=1);
    ledger.save("audit checkpoint --size 2", "handover");
    ledger.save("audit checkpoint", "after");
    assert_eq!(ledger.save("audit key --all", "keys"), format!("{old_key}{new_key}"));
    for (notes, key, code) in [
        ("before handover", "old-key", 0),
        ("handover after", "new-key", 0),
        ("before after", "keys", 0),
        ("before", "new-key", 1),
        ("after", "old-key", 1),
    ] {
        ledger.run(&format!("audit verify --checkpoint {notes} --key {key}")).exits(code);
    }
    has(&ledger.items("audit report")[1], json!({ "kind": "key", "reason": "yearly" }));
    assert!(!ledger.journal().contains("PRIVATE"));
    ledger.save("audit prove 2 --size 2", "proof");
    ledger.offline("audit check proof --key old-key").exits(0).says(new_key.trim());

    // As if it had been cut short just after its entry.
    let [present, next] = ["signing.key", "signing.key.next"].map(|name| ledger.data().join(name));
    fs::rename(&present, &next).unwrap();
    fs::write(&present, &secret).unwrap();
    fs::remove_dir_all(ledger.data().join("checkpoints")).unwrap();
    for (line, saved) in [("audit checkpoint --size 2", "handover"), ("audit checkpoint", "after")] {
        assert_eq!(ledger.run(line).exits(0).stdout, fs::read_to_string(ledger.path(saved)).unwrap());
    }
    // And just before it: a key that the journal does not name never signs.
    fs::write(&next, &secret).unwrap();
    ledger.save("audit checkpoint", "after");
    ledger.run("audit verify --checkpoint after --key new-key").exits(0);

    fs::remove_file(&present).unwrap();
    ledger.run("audit checkpoint").exits(1).says("rotate-key");
    ledger.run("close 2025-03").exits(0).says("no checkpoint yet");
    let service = ledger.serve("");
    ledger.run("close 2025-04").exits(0).says("no checkpoint yet");
    drop(service);
    ledger.save("audit rotate-key --reason lost", "third-key");
    ledger.save("audit checkpoint", "last");
    ledger.run("audit verify --checkpoint last --key third-key").exits(0);
}

#[test]
fn the_service_keeps_checkpoints_of_the_journal_and_of_each_close() {
    let ledger = Ledger::three_days_old();
    // A ledger from before there were keys.
    fs::remove_file(ledger.data().join("signing.key")).unwrap();
    ledger.charge(1..=2);
    ledger.json("close 2025-03");
    ledger.charge(3..=3);
    let (token, served) = (ledger.token("inspector"), ledger.serve(""));
    let get = |route: &str| answer(served.request(Method::GET, &format!("/v1/audit/{route}")).bearer_auth(&token));
    let kept = eventually("both", || get("checkpoints").1["items"].as_array().filter(|kept| kept.len() == 2).cloned());
    has(&kept[0], json!({ "size": 6, "matches": true, "closed_before": null }));
    has(&kept[1], json!({ "size": 4, "matches": true, "closed_before": "2025-04-01" }));
    assert_eq!(get("checkpoint?size=4").1["note"], kept[1]["note"]);
    assert_eq!([get("inclusion/2").0, get("report").0, get("consistency/2").0], [403, 403, 200]);
    served.stop();

    let other = Ledger::three_days_old();
    other.charge(11..=15);
    fs::write(ledger.data().join("checkpoints/000000000006.note"), other.save("audit checkpoint", "note")).unwrap();
    has(&ledger.items("audit checkpoints")[0], json!({ "size": 6, "matches": false }));
    assert_eq!(ledger.json("audit checkpoint")["note"], kept[0]["note"]);
}

#[test]
fn the_report_has_what_people_decided_and_no_routine() {
    let ledger = Ledger::new("");
    ledger.json("account open kelp");
    ledger.import_rows(&[1, 2].map(|id| Job::hour(id, "kelp", "2025-03-01", id).row()));
    ledger.json("grant kelp 50 --reason pilot");
    ledger.write(
        "bad.txt",
        format!(
            "{}\n{}\n",
            crate::harness::HEADER,
            Job::hour(9, "kelp", "2025-03-01", 9).row().replace("|120|", "|soon|").replace("|9|9|", "|x|x|")
        ),
    );
    ledger.run("import bad.txt").exits(3);
    ledger.json("close 2025-03 --override urgent");
    ledger.json("grant kelp 7 --at 2025-03-05 --reason forgotten");
    ledger.import_rows(&[Job { seconds: 7_200, ..Job::hour(2, "kelp", "2025-03-01", 2) }.row()]);
    ledger.write("dearer.toml", ledger.run("policy preset default").exits(0).stdout.replace("core = 1", "core = 2"));
    ledger.json("policy set dearer.toml --from 2025-06-01 --reason costs");

    let told = |line: &str| {
        let row = |item: &Value| json!([item["kind"], item["grounds"], item["amount"], item["reason"]]);
        Vec::from_iter(ledger.items(line).iter().map(row))
    };
    let all = [
        json!(["ledger", ["manual", "policy"], "0", null]),
        json!(["account", ["manual"], "0", null]),
        json!(["grant", ["manual"], "50", "pilot"]),
        json!(["close", ["manual", "override"], "0", "urgent"]),
        json!(["grant", ["manual", "backdated", "closed_month"], "7", "forgotten"]),
        json!(["adjustment", ["manual", "backdated", "closed_month", "override"], "-2", null]),
        json!(["policy", ["manual", "backdated", "policy"], "0", "costs"]),
    ];
    assert_eq!(told("audit report"), all);
    assert_eq!(told("audit report --from 2025-03-01 --to 2025-04-01"), all[4..6]);
    assert_eq!(told("audit report --from 2025-03-02 --to 2025-06-01"), all[4..5]);
    ledger.run("audit report").exits(0).says("closed 2025-03; overrode: rejected rows are open");
    assert_eq!(ledger.items("audit report")[2]["actor"], ledger.items("entries --kind grant")[0]["actor"]);
}

#[test]
fn a_reversal_is_shown_with_the_day_and_the_amount_that_it_undoes() {
    let ledger = Ledger::new("");
    ledger.json("account open kelp --at 2025-01-01");
    let entry = ledger.json("purchase kelp 1000 --at 2025-01-10")["entry"].clone();
    ledger.json("close 2025-01");
    ledger.json(&format!("reverse {entry} --reason mistake"));
    let reversal = ledger.items("audit report --from 2025-01-01 --to 2025-02-01").pop().unwrap();
    let grounds = ["manual", "backdated", "closed_month", "override"];
    has(&reversal, json!({ "kind": "reversal", "effective": "2025-01-10", "amount": "-1000", "grounds": grounds }));
    ledger.run("statement kelp --month 2025-02").exits(0).says(&format!("Purchase (reversal of entry {entry})"));
    ledger.run(&format!("balance kelp --as-of {entry}")).exits(0).says(&format!("as known after entry {entry}"));
}

#[test]
fn a_journal_that_an_editor_changed_is_not_called_tampered() {
    let ledger = Ledger::new("");
    let journal = ledger.journal();
    let wide = "\u{feff}".encode_utf16().chain(journal.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for saved in [journal.replace('\n', "\r\n").into_bytes(), format!("\u{feff}{journal}").into_bytes(), wide] {
        ledger.write("journal", saved);
        ledger.offline("audit verify --journal journal").exits(1).says("CRLF or a byte-order mark");
    }
}
