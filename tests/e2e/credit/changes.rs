//! Many changes at once, changes that are only tried, and a charge that moves.

use serde_json::json;

use crate::harness::{HEADER, Job, Ledger, has};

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
    ledger.write("accounts.csv", "account,parent,shares\nreef,marine,1\nmarine,science,2\nscience,,3\nTotal,,6\n");
    has(&ledger.json("account open --file accounts.csv"), json!({ "changed": 3 }));
    has(&ledger.items("report tree --subtree science")[2], json!({ "account": "reef", "depth": 2 }));

    ledger.write("caps.csv", "account,user,cap\nkelp,ines,40\nkelp,omar,\n");
    ledger.write("more.csv", "account,user\nkelp,ines\ntidal,ines\n");
    has(&ledger.json("account add-member --file caps.csv --reason term"), json!({ "changed": 2 }));
    has(&ledger.json("account add-member --file more.csv --reason term"), json!({ "changed": 1 }));
    let own = ledger.items("balance --user ines");
    has(&own[0], json!({ "account": "kelp", "available": "40" }));
    has(&own[1], json!({ "account": "tidal", "available": "1000" }));

    ledger.json("account add-member --file more.csv --cap 7 --reason term");
    has(&ledger.items("balance --user ines")[1], json!({ "available": "7" }));
    ledger.run("account add-member tidal ines --reason asked").exits(0).says("lifts the cap of 7 SU");
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-03-01", 10).row()]);
    ledger.json("account remove-member kelp ines --reason left");
    has(&ledger.items("balance --user ines")[0], json!({ "account": "kelp", "used": "10", "available": "0" }));
}

#[test]
fn a_running_service_lists_a_users_accounts_as_they_change() {
    let ledger = labs();
    let _service = ledger.serve("");
    let own = |user: &str| {
        let balances = ledger.items(&format!("balance --user {user}"));
        Vec::from_iter(balances.iter().map(|it| it["account"].as_str().unwrap().to_owned())).join(" ")
    };
    assert_eq!(own("noor"), "");
    for (change, user, accounts) in [
        ("account add-member tidal noor", "noor", "tidal"),
        ("account add-member kelp noor", "noor", "kelp tidal"),
        ("account rename kelp wrack", "noor", "tidal wrack"),
        ("account remove-member tidal noor", "noor", "wrack"),
        ("user rename noor nura", "nura", "wrack"),
    ] {
        ledger.json(&format!("{change} --reason asked"));
        assert_eq!(own(user), accounts, "after {change}");
    }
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
        "statement kelp --month 2025-03 --pdf copy",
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
    let changes = ledger.items("move-charge 7 tidal");
    assert_eq!([&changes[0]["change"], &changes[1]["change"]], ["70", "-70"]);
    assert_eq!(balances(&ledger), ["1000", "930"]);

    ledger.write("end.jsonl", job.end_message().to_string());
    ledger.json("import rows.txt end.jsonl");
    assert_eq!(balances(&ledger), ["1000", "930"]);
    ledger.import_rows(&[Job { seconds: 7_200, ..job }.row()]);
    assert_eq!(balances(&ledger), ["1000", "830"]);
    has(&ledger.items("usage --by account --where runs>0")[0], json!({ "account": "tidal", "charged": "200" }));

    ledger.run("audit verify --against rows.txt").exits(0);
    ledger.run("audit report").exits(0).says("sent to the wrong account");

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

#[test]
fn a_moved_job_stays_moved_when_it_is_requeued_or_resized_in_any_order() {
    // A run that began a while ago may still hold credit.
    let began = jiff::Timestamp::now().as_second() - 7_300;
    let row = |state: &str, hour: i64, cpus: u32| {
        let start = began + hour * 3_600;
        let end = if state == "RUNNING" { "Unknown".into() } else { (start + 3_600).to_string() };
        format!("tern|7|7|ines|kelp|standard|normal|{state}|{start}|{start}|{end}|3600|180|n1|cpu={cpus},node=1")
    };
    for state in ["REQUEUED", "RESIZING"] {
        let (first, next, last) = (row(state, 0, 100), row("RUNNING", 1, 50), row("COMPLETED", 1, 50));
        for order in [[&first, &next, &last], [&next, &first, &last], [&next, &last, &first]] {
            let ledger = labs();
            ledger.import_rows(&[row("RUNNING", 0, 100)]);
            ledger.json("move-charge 7 tidal");
            order.iter().for_each(|row| _ = ledger.import_rows(&[row.to_string()]));
            assert_eq!(balances(&ledger), ["1000", "850"], "{order:#?}");
            ledger.assert_audit_passes();
        }
    }
}

#[test]
fn a_moved_job_is_known_again_under_other_times_ids_and_clusters() {
    let ledger = labs();
    let rows = |cluster: &str, hours_off: i64| {
        let job = |id| Job::hour(id, "kelp", "2025-03-01", 10);
        let shifted = |id| Job { start: job(id).start + jiff::SignedDuration::from_hours(hours_off), ..job(id) };
        format!(
            "{HEADER}\n{}",
            String::from_iter((1..=8).map(|id| shifted(id).row().replacen("tern", cluster, 1) + "\n"))
        )
    };
    ledger.write("early.txt", rows("tern", 0));
    ledger.json("import early.txt");
    for job in [1, 2] {
        ledger.json(&format!("move-charge {job} tidal"));
    }
    ledger.write("right.txt", rows("tern", 2));
    has(&ledger.json("import right.txt --correct-times"), json!({ "charged": 0, "adjusted": 8 }));
    assert_eq!(balances(&ledger), ["940", "980"]);

    ledger.write("other.txt", rows("tern2", 2));
    ledger.json("import other.txt --allow-shifted");
    ledger.json("cluster join tern tern2 --reason one");
    assert_eq!(balances(&ledger), ["940", "980"]);

    let task = |column, id| {
        format!(
            "Cluster|{column}|Account|Submit|Start|End|AllocCPUS\ntern2|{id}|kelp|1750000000|1750000000|1750003600|5\n"
        )
    };
    ledger.write("shown.txt", task("JobID", "50_1"));
    ledger.write("raw.txt", task("JobIDRaw", "51"));
    ledger.json("import shown.txt");
    ledger.json("move-charge 50_1 tidal");
    has(&ledger.json("import raw.txt"), json!({ "duplicates": 1 }));
    assert_eq!(balances(&ledger), ["940", "975"]);
    ledger.assert_audit_passes();
}

#[test]
fn a_move_that_nobody_would_pay_for_says_so() {
    let ledger = labs();
    ledger.import_rows(&[Job::hour(7, "kelp", "2025-03-01", 100).row()]);
    ledger.json("account open fresh");
    ledger.json("grant fresh 500");
    ledger.run("move-charge 7 fresh --dry-run").exits(0).says("no credit pays for it");
    has(&ledger.items("move-charge 7 fresh")[0], json!({ "account": "fresh", "change": "0" }));
}
