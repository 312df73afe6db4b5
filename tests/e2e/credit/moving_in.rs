//! Opening balances, and a month in shadow.

use reqwest::Method;
use serde_json::json;

use crate::harness::{Job, Ledger, answer, has};

const OPENING: &str = "account,kind,anniversary,bin,grant_used,overdraft,lot,remainder,price,expires
kelp,lab,2021-01-30,75000,41250.5,0,purchased,2000,20,2025-03-01
kelp,,,,,,converted,1000,,
wren,lab,2022-02-03,12500,12500,310,,,,
";
const MOVE_IN: &str = "move-in opening.csv --at 2024-07-01";

fn with_file(content: impl AsRef<[u8]>) -> Ledger {
    let ledger = Ledger::new("--policy hpc3");
    ledger.write("opening.csv", content);
    ledger
}

#[test]
fn the_fold_starts_from_the_opening_balances() {
    let ledger = with_file(OPENING);
    ledger
        .import_rows(&[Job::hour(1, "kelp", "2024-06-01", 900).row(), Job::hour(2, "kelp", "2024-07-02", 1_500).row()]);
    ledger.run(&format!("{MOVE_IN} --dry-run")).exits(0).says("check the spelling of wren (line 4)");
    has(
        &ledger.json(MOVE_IN),
        json!({ "moved_in": 2, "granted": "33749.5", "converted": "1000", "purchased": "2000", "overdraft": "310" }),
    );
    let kelp = |day: &str| ledger.json(&format!("balance kelp --at {day}"));
    has(&kelp("2024-07-01"), json!({ "granted": "33749.5", "converted": "1000", "purchased": "2000" }));
    has(&kelp("2024-07-03"), json!({ "granted": "33249.5", "converted": "0" }));
    // 41,750.5 of 75,000 keeps the bin.
    has(&kelp("2024-07-30"), json!({ "granted": "75000", "purchased": "2000" }));
    has(&kelp("2025-03-01"), json!({ "purchased": "0" }));
    has(&ledger.json("balance wren --at 2024-08-03"), json!({ "granted": "24690", "overdraft": "0" }));
    assert!(!ledger.journal().contains("centre:sold"), "an opening balance is no sale");
    ledger.assert_audit_passes();
}

#[test]
fn a_dry_run_and_a_repeat_change_nothing_and_other_figures_need_replace() {
    let ledger = with_file(OPENING);
    let empty = ledger.journal();
    ledger.run(&format!("{MOVE_IN} --dry-run")).exits(0).says("36,439.5").says("2 would move in");
    assert_eq!(ledger.journal(), empty);

    ledger.json(MOVE_IN);
    let moved = ledger.journal();
    // As a spreadsheet saves "Unicode text".
    let saved_again = format!("\u{feff}{}", OPENING.replace(',', "\t").replace('\n', "\r\n"));
    ledger.write("opening.csv", saved_again.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    ledger.run(MOVE_IN).exits(0).says("nothing was changed");
    ledger.write("opening.csv", OPENING.replace("310", "130"));
    ledger.run(MOVE_IN).exits(1).says("line 4: account wren: it is open already");
    assert_eq!(ledger.journal(), moved);

    has(&ledger.json(&format!("{MOVE_IN} --replace")), json!({ "accounts": 2, "moved_in": 1 }));
    has(&ledger.json("balance wren --at 2024-07-01"), json!({ "balance": "-130" }));
    ledger.assert_audit_passes();
}

#[test]
fn every_row_that_the_rules_refuse_is_named_and_nothing_is_applied() {
    let ledger = with_file(format!("{OPENING}\nash,lab,,60000,,,,,,\nfir,club,,,,,,,,\n"));
    let empty = ledger.journal();
    ledger.run(MOVE_IN).exits(1).says("line 6: account ash: bin").says("line 7: account fir: kind");
    ledger.write("opening.csv", OPENING);
    ledger.run("move-in opening.csv --at 2199-01-01").exits(1).says("line 2: expires");
    assert_eq!(ledger.journal(), empty);
}

#[test]
fn flags_settle_an_ambiguous_file() {
    let ledger = with_file("Account;Anniversary;Bin;Grant used;PI\nkelp;01/02/2024;25.000;1.234;Ines\n");
    ledger.run(MOVE_IN).exits(1).says("--ignore \"PI\"");
    ledger.run(&format!("{MOVE_IN} --ignore PI")).exits(1).says("--dates dmy").says("--decimal comma");
    ledger.json(&format!("{MOVE_IN} --ignore PI --dates dmy --decimal comma"));
    let kelp = ledger.json("balance kelp --at 2024-07-01");
    assert_eq!((&kelp["granted"], &kelp["period"]["ends"]), (&json!("23766"), &json!("2024-08-01")));
}

#[test]
fn a_comparison_lists_differences_and_missing_accounts() {
    let ledger = with_file(OPENING);
    ledger.json(MOVE_IN);
    ledger.import_rows(&[Job::hour(1, "kelp", "2024-06-01", 900).row(), Job::hour(2, "kelp", "2024-07-02", 100).row()]);
    let before = ledger.journal();
    let compare = |rows: &str, flags: &str| {
        ledger.write("old.csv", format!("Account,Balance,Used\n{rows}"));
        ledger.run(&format!("compare old.csv --at 2024-07-15 {flags}"))
    };
    compare("KELP,\"36,649.50\",1000\nwren,(310),-\n", "").exits(0).says("2 of 2 accounts agree");
    compare("kelp,36649,100\nwren,-310,\n", "--tolerance 0.5 --used-from 2024-07-01").exits(0);
    compare("kelp,1,\nkelp,2,\nwren,,\n", "").exits(1).says("line 3: account").says("line 4: account");
    assert_eq!(
        compare("kelp,36649,1000\nash,5,0\n", "--output csv").exits(1).stdout,
        "account,line,figure,old_bank,ledger,difference\nash,3,balance,5,,\nkelp,2,balance,36649,36649.5,0.5\nwren,,balance,,-310,\n"
    );
    assert_eq!(ledger.journal(), before);

    ledger.json("account rename wren finch --reason moved");
    compare("kelp,36649.5,\nwren,-310,\n", "").exits(0);
}

#[test]
fn finance_may_compare_and_only_an_admin_may_move_in() {
    let ledger = Ledger::new("--policy hpc3");
    let ([admin, finance], served) = (["admin", "finance"].map(|role| ledger.token(role)), ledger.serve(""));
    let post = |route, token: &str, csv: &str| {
        answer(served.request(Method::POST, route).bearer_auth(token).json(&json!({ "csv": csv, "at": "2024-07-01" })))
    };
    assert_eq!(post("/v1/opening-balances", &finance, OPENING).0, 403);
    assert_eq!(post("/v1/opening-balances", &admin, "account,bin\nkelp,many").0, 422);
    has(&post("/v1/opening-balances", &admin, OPENING).1, json!({ "moved_in": 2 }));
    let (_, found) = post("/v1/comparisons", &finance, "account,available\nkelp,36749.5\nwren,-310");
    has(&found, json!({ "agreeing": 2, "items": [] }));
}
