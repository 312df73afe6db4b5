//! From a centre's own dump to its figures, with nothing set up.

use std::{io::Write, process::Stdio};

use serde_json::json;

use crate::{
    harness::{HEADER, Job, Ledger, Ran, has},
    people::portal::visit::Browser,
};

fn init_in(zone: &str, words: &[&str]) -> (Ledger, Ran) {
    let ledger = Ledger::unmade();
    let ran = Ran::of(ledger.command(["init"]).args(words).env("TZ", zone));
    (ledger, ran)
}

#[test]
fn a_ledger_takes_the_zone_given_or_the_policys_or_the_machines() {
    init_in("Asia/Tokyo", &[]).1.exits(0).says("Asia/Tokyo, which is this machine's");
    init_in("Asia/Tokyo", &["--policy", "recharge"]).1.exits(0).says("Asia/Tokyo");
    init_in("Asia/Tokyo", &["--timezone", "Europe/Oslo"]).1.exits(0).says("Europe/Oslo");
    init_in("Asia/Tokyo", &["--policy", "hpc3"]).1.exits(0).says("America/Los_Angeles, which is the policy's");

    let (ledger, nameless) = init_in("XXX-3", &[]);
    nameless.exits(2).says("give --timezone");
    assert!(!ledger.data().exists());
}

#[test]
fn times_are_shown_in_the_ledgers_zone() {
    let ledger = Ledger::new("--timezone Asia/Tokyo");
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-03-01", 4).row()]);
    for line in ["jobs --month 2025-03", "explain 1"] {
        ledger.run(line).exits(0).says("2025-03-01 21:00:00 JST");
    }
    has(&ledger.items("jobs --month 2025-03")[0], json!({ "start": "2025-03-01T12:00:00Z" }));
    assert_eq!(ledger.items("jobs --year 2025 --where started>2025-03-01T20:59").len(), 1);
    assert_eq!(ledger.items("jobs --year 2025 --where started>2025-03-01T21:01").len(), 0);
}

#[test]
fn the_service_tells_the_first_admin_how_to_sign_in() {
    let ledger = Ledger::new("");
    let served = ledger.serve("");
    let hint = served.process.wait_for("Run `hourbook ");
    let token =
        Ran::of(crate::harness::hourbook().args(hint.split('`').next().unwrap().split(' ')).args(["--output", "json"]));
    let browser = Browser::signed_in(&served.url, token.exits(0).json()["token"].as_str().unwrap());
    browser.get("/admin").is(200);
    served.stop();

    let again = ledger.serve("");
    again.request(reqwest::Method::GET, "/healthz").send().unwrap();
    assert!(!again.process.output().contains("nobody can sign in"));
}

fn compressed(program: &str, text: &str) -> Vec<u8> {
    let mut child = std::process::Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    child.wait_with_output().unwrap().stdout
}

#[test]
fn a_compressed_dump_is_read_whole_or_not_at_all() {
    let rows = |ids: std::ops::Range<u32>| {
        String::from_iter(ids.map(|id| Job::hour(id, "kelp", "2025-03-01", id).row() + "\n"))
    };
    for program in ["gzip", "bzip2", "xz", "zstd"] {
        let ledger = Ledger::new("");
        // As `gzip >> all.gz` each month leaves it.
        let parts = [format!("{HEADER}\n{}", rows(1..200)), rows(200..301)].map(|text| compressed(program, &text));
        let whole = parts.concat();
        ledger.write("cut", &whole[..whole.len() - 40]);
        ledger.run("import cut").exits(1).says("cut off or damaged");
        assert_eq!(ledger.totals()[0], 0, "{program}");

        ledger.write("whole", whole);
        has(&ledger.json("import whole"), json!({ "charged": 300 }));
        has(&ledger.json("audit verify --against whole"), json!({ "ok": true }));
    }
}
