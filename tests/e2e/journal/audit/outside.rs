//! Other implementations check the demo year: Go's, of notes and proofs, and the Python verifier.

use std::{env, process::Command};

use rand::{SeedableRng, rngs::StdRng};
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::tampering::{Evidence, TAMPERS, signed_with_a_retired_key};
use crate::{
    credit::centres::centres,
    harness::{Job, Ledger, Process, Ran, answer, eventually, has, repository},
};

fn demo_year() -> Ledger {
    let ledger = Ledger::unmade();
    let mut demo = Process::start(&mut ledger.command(["demo", "--output", "json"]));
    eventually("the demo's results", || serde_json::from_str::<Value>(&demo.output()).ok());
    assert_eq!(demo.signal(Signal::TERM).code(), Some(0));
    ledger
}

fn python(ledger: &Ledger, checkpoint: &str) -> Ran {
    let mut python = Command::new(env::var_os("HOURBOOK_AUDIT_PYTHON").unwrap_or("python3".into()));
    python.current_dir(ledger.path("")).arg(repository("tools/verify_journal.py"));
    Ran::of(python.args(["journal", checkpoint, "key"]))
}

#[test]
#[ignore = "needs Python with cryptography"]
fn the_python_verifier_follows_a_ledger_of_format_1_through_its_upgrade() {
    let ledger = crate::journal::upgrades::golden("1-edge-cases");
    ledger.json(&format!("confirm date {}", ledger.json("status")["today"].as_str().unwrap()));
    // At half past midnight in Berlin, which is the day before in UTC.
    let start = "2025-12-05T23:30:00Z".parse().unwrap();
    ledger.import_rows(&[Job { start, partition: "cpu", ..Job::hour(20, "kelp", "2025-12-05", 2) }.row()]);
    ledger.save("audit key", "key");
    ledger.save("export --format journal", "journal");
    has(&python(&ledger, "checkpoint.note").exits(0).json(), json!({ "root": ledger.json("audit verify")["root"] }));

    let journal = ledger.journal();
    for (forged, cause) in [
        (journal.replace(r#""day":"2025-12-06""#, r#""day":"2025-12-05""#), "its day should be 2025-12-06"),
        (journal.replace(r#"{"v":2,"seq":40,"#, r#"{"v":1,"seq":40,"#), "its version should be 2"),
    ] {
        ledger.write("journal", forged);
        python(&ledger, "checkpoint.note").exits(1).says(cause);
    }
}

#[test]
#[ignore = "needs Python with cryptography"]
fn the_python_verifier_accepts_the_demo_year_and_agrees_on_its_balances() {
    let ledger = demo_year();
    ledger.save("audit key", "key");
    ledger.save("audit checkpoint", "note");
    ledger.save("export --format journal", "journal");
    let (verdict, ours) = (python(&ledger, "note").exits(0).json(), ledger.json("audit verify"));
    has(&verdict, json!({ "entries": ours["entries"], "root": ours["root"] }));
    let balances = ledger.items("balance");
    assert!(balances.len() > 5 && verdict["entries"].as_u64() > Some(1_000));
    for account in balances {
        let theirs = verdict["books"].get(format!("account:{}", account["account"].as_str().unwrap()));
        assert_eq!(theirs.unwrap_or(&json!("0")), &account["balance"], "{account}");
    }
}

#[test]
#[ignore = "needs Python with cryptography"]
fn the_python_verifier_prices_every_example_centres_jobs_itself() {
    for (centre, ledger) in centres() {
        ledger.save("audit key", "key");
        ledger.save("audit checkpoint", "note");
        ledger.save("export --format journal", "journal");
        has(&python(&ledger, "note").exits(0).json(), json!({ "root": ledger.json("audit verify")["root"] }));
        if centre == "lumi" {
            let journal = ledger.journal();
            for (from, to, cause) in [
                (r#""round":"up""#, r#""round":"down""#, "its price should be"),
                (r#"["standard-g"],"unit":"gpu-hour""#, r#"["standard-g"],"unit":"other""#, "its unit should be"),
            ] {
                ledger.write("journal", journal.replace(from, to));
                python(&ledger, "note").exits(1).says(cause);
            }
        }
    }
}

#[test]
#[ignore = "needs Python with cryptography"]
fn the_python_verifier_follows_a_moved_charge() {
    let (ledger, job) = (Ledger::new(""), Job::hour(7, "kelp", "2025-03-01", 10));
    ledger.json("account open tidal --at 2025-01-01");
    ledger.import_rows(&[job.row()]);
    ledger.json("move-charge 7 tidal");
    ledger.import_rows(&[Job { seconds: 7_200, ..job }.row()]);
    ledger.save("audit key", "key");
    ledger.save("audit checkpoint", "note");
    ledger.save("export --format journal", "journal");
    has(&python(&ledger, "note").exits(0).json()["books"], json!({ "account:tidal": "-20", "centre:used": "20" }));
}

#[test]
#[ignore = "needs Python with cryptography"]
fn the_python_verifier_finds_tampering() {
    let evidence = Evidence::new();
    let (ledger, mut dice) = (&evidence.ledger, StdRng::seed_from_u64(1));
    for (_, tamper) in TAMPERS {
        let mut lines = evidence.lines.clone();
        tamper(&mut lines, 100, &mut dice);
        evidence.export(&lines);
        python(ledger, "saved").exits(1).says("FAILED");
    }
    evidence.export(&evidence.overcharged(100));
    python(ledger, "redone").exits(1).says("entry 101: its price should be 100, and is 101");
    evidence.export(&[&evidence.lines[..], &[evidence.lines[9].replace("\"seq\":10", "\"seq\":301")]].concat());
    python(ledger, "redone").exits(1).says("entry 301: it books a run that is booked already");

    evidence.export(&evidence.lines);
    python(ledger, "saved").exits(0);
    ledger.write("changed", std::fs::read_to_string(ledger.path("saved")).unwrap().replace("\n300\n", "\n299\n"));
    python(ledger, "changed").exits(1).says("signature");
}

#[test]
#[ignore = "needs Go with golang.org/x/mod"]
fn gos_sumdb_accepts_the_demo_years_notes_and_proofs() {
    let ledger = demo_year();
    ledger.json("audit rotate-key --reason yearly");
    let (token, served) = (ledger.token("auditor"), ledger.serve(""));
    ledger.save("audit key --all", "keys");
    let size = ledger.save("export --format journal", "journal").lines().count();
    // Around the edges of frames and of larger subtrees, and the checkpoint that both keys signed.
    let edges = [1, 2, 3, 255, 256, 257, 512, 777, 1_024, 1_025, size / 2, size - 1, size];
    let mut proofs = Vec::new();
    for (seq, size) in edges.iter().flat_map(|seq| edges.map(|size| (*seq, size))).filter(|(seq, size)| seq <= size) {
        for kind in ["inclusion", "consistency"] {
            let route = format!("/v1/audit/{kind}/{seq}?size={size}");
            proofs.push(answer(served.request(Method::GET, &route).bearer_auth(&token)).1);
        }
    }
    served.stop();

    let go = |proofs: &[Value]| {
        ledger.write("proofs", json!(proofs).to_string());
        let mut go = Command::new("go");
        go.current_dir(ledger.path("")).envs([("GO111MODULE", "off"), ("GOPATH", "/usr/share/gocode")]);
        Ran::of(go.arg("run").arg(repository("tools/check_proofs.go")).args(["journal", "keys", "proofs"]))
    };
    go(&proofs).exits(0).says(&format!("{} proofs hold", proofs.len()));
    for place in [20, 21] {
        let mut wrong = proofs[place].clone();
        wrong["hashes"][0] = "00".repeat(32).into();
        go(&[wrong]).exits(1).says("invalid transparency proof");
    }
}

#[test]
#[ignore = "needs Python with cryptography"]
fn the_python_verifier_takes_no_later_checkpoint_from_a_retired_key() {
    let Evidence { ledger, .. } = signed_with_a_retired_key();
    ["saved", "honest"].into_iter().for_each(|note| _ = python(&ledger, note).exits(0));
    python(&ledger, "redone").exits(1).says("retired");
}
