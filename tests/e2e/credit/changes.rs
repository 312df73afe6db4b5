//! Many changes at once, changes that are only tried, and a charge that moves.

use serde_json::json;

use crate::harness::{Job, Ledger, has};

fn labs() -> Ledger {
    let ledger = Ledger::new("");
    for lab in ["kelp", "tidal"] {
        ledger.json(&format!("account open {lab} --at 2025-01-01"));
        ledger.json(&format!("grant {lab} 1000 --at 2025-01-01"));
    }
    ledger
}

fn balances(ledger: &Ledger) -> [String; 2] {
    ["kelp", "tidal"].map(|lab| ledger.json(&format!("balance {lab}"))["available"].as_str().unwrap().to_owned())
}

#[test]
fn a_sheet_of_grants_is_previewed_and_taken_whole_and_once() {
    let ledger = labs();
    let before = ledger.journal();
    ledger.write("wrong.csv", "account,amount\nkelp,5\nklep,7\ntidal,9\n");
    ledger.run("grant --file wrong.csv").exits(1).says("line 3").says("did you mean kelp?");
    ledger.write("twice.csv", "account,amount\nkelp,5\nkelp,5\n");
    ledger.run("grant --file twice.csv").exits(1).says("repeats line 2");
    ledger.write("grants.csv", "Spring awards\n\nAccount;Amount;Reason\nKELP;500;award\ntidal;70;\n");
    ledger.run("grant --file grants.csv --dry-run").exits(0).says("500").says("tidal");
    assert_eq!(ledger.journal(), before);

    has(&ledger.json("grant --file grants.csv"), json!({ "changed": 2 }));
    has(&ledger.json("grant --file grants.csv"), json!({ "changed": 0 }));
    assert_eq!(balances(&ledger), ["1500", "1070"]);
    ledger.assert_audit_passes();
}

#[test]
fn accounts_open_in_any_order_and_members_keep_their_caps() {
    let ledger = labs();
    ledger.write("accounts.csv", "account,parent\nreef,marine\nmarine,science\nscience,\n");
    has(&ledger.json("account open --file accounts.csv"), json!({ "changed": 3 }));
    has(&ledger.items("report tree --subtree science")[2], json!({ "account": "reef", "depth": 2 }));

    ledger.write("caps.csv", "account,user,cap\nkelp,ines,40\nkelp,omar,\n");
    ledger.write("more.csv", "account,user\nkelp,ines\ntidal,ines\n");
    has(&ledger.json("account add-member --file caps.csv --reason term"), json!({ "changed": 2 }));
    has(&ledger.json("account add-member --file more.csv --reason term"), json!({ "changed": 1 }));
    let own = ledger.items("balance --user ines");
    has(&own[0], json!({ "account": "kelp", "available": "40" }));
    has(&own[1], json!({ "account": "tidal", "available": "1000" }));
}

#[test]
fn a_dry_run_of_any_write_changes_nothing() {
    let ledger = labs();
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-03-01", 10).row()]);
    ledger.json("token create old --role finance");
    ledger.json("contact set ines --email ines@uni.example");
    let lists = ["contact list", "sign-in list", "token list", "audit checkpoints"];
    let stored = || (ledger.journal(), lists.map(|list| ledger.items(list)));
    let before = stored();
    for line in [
        "account open reef",
        "account add-member kelp omar --reason new",
        "account freeze kelp --reason unpaid",
        "account rename kelp seaweed --reason asked",
        "account close tidal --reason left",
        "grant kelp 5",
        "purchase kelp 5 --price 1",
        "transfer kelp tidal 5 --reason joint",
        "refund 1 --reason disk",
        "move-charge 1 tidal",
        "hardware add kelp --nodes 1 --cores-per-node 4",
        "token create new --role admin",
        "token revoke old",
        "role add ada admin --reason staff",
        "contact set omar --email omar@uni.example",
        "contact erase ines",
        "sign-in bind ada id-ada",
        "user rename ines i.ruiz --reason married",
        "backup copy",
    ] {
        ledger.run(&format!("{line} --dry-run")).exits(0).says("dry run");
        assert_eq!(stored(), before, "{line}");
    }
    assert!(!ledger.path("copy").exists());
    ledger.run("grant klep 5 --dry-run").exits(1).says("did you mean kelp?");
}

#[test]
fn a_moved_charge_stays_moved_whatever_is_reported_later() {
    let ledger = labs();
    let job = Job::hour(7, "kelp", "2025-03-01", 100);
    ledger.import_rows(&[job.row()]);
    ledger.json("refund 7 --amount 30 --reason disk");
    ledger.run("move-charge 7 tidl").exits(1).says("did you mean tidal?");
    ledger.json("move-charge 7 tidal");
    assert_eq!(balances(&ledger), ["1000", "930"]);

    ledger.write("end.jsonl", job.end_message().to_string());
    ledger.json("import rows.txt end.jsonl");
    assert_eq!(balances(&ledger), ["1000", "930"]);
    ledger.import_rows(&[Job { seconds: 7_200, ..job }.row()]);
    assert_eq!(balances(&ledger), ["1000", "830"]);
    has(&ledger.items("usage --by account --where runs>0")[0], json!({ "account": "tidal", "charged": "200" }));

    ledger.json("move-charge 7 kelp");
    assert_eq!(balances(&ledger), ["830", "1000"]);
    ledger.assert_audit_passes();
}

#[test]
fn a_running_job_takes_its_hold_along_and_ends_where_it_was_moved() {
    let ledger = labs();
    let start = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() - 3_700).unwrap();
    let job = Job { start, ..Job::hour(7, "kelp", "2025-03-01", 100) };
    ledger.write("start.jsonl", job.start_message().to_string());
    ledger.json("import start.jsonl");
    ledger.json("move-charge 7 tidal");
    assert_eq!(balances(&ledger), ["1000", "800"]);
    ledger.import_rows(&[job.row()]);
    assert_eq!(balances(&ledger), ["1000", "900"]);
    ledger.assert_audit_passes();
}

#[test]
fn an_arrays_id_stands_for_all_its_tasks() {
    let ledger = labs();
    let task = |raw: u32| {
        Job::hour(raw, "kelp", "2025-03-01", 4).row().replacen(&format!("|{raw}|"), &format!("|20_{}|", raw - 20), 1)
    };
    ledger.import_rows(&Vec::from_iter((20..28).map(task)));
    assert_eq!(ledger.items("jobs 20").len(), 8);
    assert_eq!(ledger.items("jobs 20_0").len(), 1);
    ledger.json("move-charge 20 tidal");
    assert_eq!(balances(&ledger), ["1000", "968"]);
}
