//! A centre that bills afterwards, from its jobs to sent invoices, payments and the upload.

use std::{fs, io::Read, process::Command};

use hourbook_types::Cents;
use serde_json::{Value, json};

use crate::{
    harness::{Job, Ledger, Ran, has},
    people::warnings::sinks::Sink,
};

/// January 2025 is open. It bills kelp 28.00 for jobs and 40.00 for storage, and acme 50.00 and a fee of 25.00.
pub fn recharge() -> Ledger {
    let ledger = Ledger::new("--policy recharge");
    for line in [
        "account open kelp --at 2025-01-01",
        "account open acme --kind external --at 2025-01-01",
        "account billing kelp --payer NSF=60 START=40 --order NSF=PO-7 --address Ecology",
        "meter set kelp storage 7T --at 2025-01-01",
        "meter set kelp storage 0 --at 2025-02-01",
        "charge acme --price 25 --at 2025-01-20 --reason =Consulting",
    ] {
        ledger.json(line);
    }
    ledger.import_rows(&[
        Job::hour(1, "kelp", "2025-01-10", 3_000).row(),
        Job::hour(2, "acme", "2025-01-11", 1_000).row(),
    ]);
    ledger
}

fn picked(items: &[Value], fields: &[&str]) -> Value {
    items.iter().map(|item| Value::from_iter(fields.iter().map(|field| item[*field].clone()))).collect()
}

fn owed(ledger: &Ledger) -> Value {
    picked(&ledger.items("finance receivables"), &["number", "outstanding"])
}

fn unzipped(ledger: &Ledger, archive: &str, name: &str) -> Vec<u8> {
    let (mut zip, mut bytes) =
        (zip::ZipArchive::new(fs::File::open(ledger.path(archive)).unwrap()).unwrap(), Vec::new());
    zip.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_month_is_previewed_closed_archived_paid_and_uploaded() {
    let ledger = recharge();
    let (journal, preview) = (ledger.journal(), ledger.json("close 2025-01 --dry-run --archive january.zip"));
    assert!(ledger.journal() == journal && !ledger.path("january.zip").exists());
    let invoices = json!([[1, "acme", null, "75.00"], [2, "kelp", "NSF", "40.80"], [3, "kelp", "START", "27.20"]]);
    for close in [preview, ledger.json("close 2025-01 --archive january.zip")] {
        assert_eq!(picked(close["invoices"].as_array().unwrap(), &["number", "account", "fund", "total"]), invoices);
    }
    let invoice = ledger.run("finance invoice 2").exits(0).says("Research Computing").says("To: Ecology").says("PO-7");
    invoice.says("Computing in January 2025, 60% share").says("0.014").says("TB-months").says("Due: ");
    ledger.run("finance invoice 2 --pdf 2.pdf").exits(0);
    ledger.run("statement kelp --month 2025-01 --pdf kelp.pdf").exits(0);
    for (name, alone) in [("invoices/2-kelp.pdf", "2.pdf"), ("statements/kelp.pdf", "kelp.pdf")] {
        assert!(unzipped(&ledger, "january.zip", name) == fs::read(ledger.path(alone)).unwrap(), "{name}");
    }
    let jobs = ledger.run("finance invoice 2 --jobs").exits(0).says(",tern,1,ines,standard,").stdout;
    assert_eq!(unzipped(&ledger, "january.zip", "invoices/2-kelp-jobs.csv"), jobs.as_bytes());
    ledger.run("finance invoice 1 --output csv").says(",'=Consulting (2025-01-20),");
    ledger.run("statement acme --month 2025-01").says("=Consulting").says("25.00");

    let mistake = ledger.json("payment 1 70")["entry"].clone();
    ledger.json(&format!("reverse {mistake} --reason bounced"));
    ledger.write(
        "bank.csv",
        "Statement of account\n\nDate;Reference;Amount\n14.02.2025;Invoice 2, thanks;40,80\n15.02.2025;INV-1;50,00\n",
    );
    has(&ledger.json("payment import bank.csv"), json!({ "known": 0 }));
    has(&ledger.json("payment import bank.csv"), json!({ "known": 2, "items": [] }));
    ledger.json("write-off 3 7.20 --reason goodwill");
    assert_eq!(owed(&ledger), json!([[1, "25.00"], [3, "20.00"]]));
    assert_eq!(ledger.items("finance receivables --at 2025-02-14").len(), 2);

    let lines = ledger.items("finance general-ledger");
    let sum = |code: &str, side: &str| -> Cents {
        let its = lines.iter().filter(|line| code.is_empty() || line["code"] == code);
        its.map(|line| line[side].as_str().unwrap().parse::<Cents>().unwrap()).sum()
    };
    let held = ["", "1200", "1000", "6900", "4200", "4210", "4220"]
        .map(|code| (sum(code, "debit") - sum(code, "credit")).to_string());
    assert_eq!(held, ["0.00", "45.00", "90.80", "7.20", "-78.00", "-40.00", "-25.00"]);
    ledger.assert_audit_passes();
    fs::remove_dir_all(ledger.data().join("views")).unwrap();
    ledger.run("finance archive again.zip --month 2025-01").exits(0);
    assert!(fs::read(ledger.path("again.zip")).unwrap() == fs::read(ledger.path("january.zip")).unwrap());
}

#[test]
fn bad_input_is_refused_with_its_cause_and_books_nothing() {
    let ledger = recharge();
    ledger.json("close 2025-01");
    ledger.write("overpaid.csv", "invoice,amount,date\n1,50,2025-02-01\n1,25.01,2025-02-02\n");
    ledger.write("levels.csv", "account,meter,level,date\nkelp,storage,1T,2025-03-01\nacme,storage,-1,2025-03-01\n");
    ledger.write("names.csv", "account,meter,level,date\nkelp,storage,1T,2025-03-01\nacne,storage,1,2025-03-01\n");
    let before = ledger.journal();
    for (line, code, words) in [
        ("payment 1 75.01", 1, "75.00 USD outstanding"),
        ("payment 9 1", 1, "no invoice"),
        ("payment 1 5EUR", 1, "give it in USD"),
        ("payment 1 -5", 2, "above 0"),
        ("payment import overpaid.csv", 1, "line 3"),
        ("write-off 1 100 --reason no", 1, "75.00 USD outstanding"),
        ("account billing kelp --payer A=60 B=30", 1, "make 90"),
        ("account billing kelp --order NFS=PO-1", 2, "is no payer"),
        ("meter set kelp tape 1", 1, "tape"),
        ("meter set kelp storage -1T", 1, "level"),
        ("meter import levels.csv", 1, "line 3"),
        ("meter import names.csv", 1, "did you mean acme?"),
        ("charge kelp --price €40", 1, "give it in USD"),
        ("charge kelp 0", 1, "more than 0"),
        ("close 2025-02 --send", 1, "no mail server"),
        ("close 2025-02 --archive nowhere/february.zip", 1, "a folder that exists"),
        ("finance archive february.zip --month 2025-02", 1, "not closed"),
    ] {
        ledger.run(line).exits(code).says(words);
    }
    assert_eq!(ledger.journal(), before);
}

#[test]
fn sizes_are_read_as_people_write_them_and_the_same_readings_change_nothing() {
    let ledger = recharge();
    ledger.write(
        "quotas.csv",
        "Account\tMeter\tLevel\tDate\nkelp\tstorage\t1.5T\t2025-03-01\nacme\tstorage\t200 GiB\t2025-03-01\n",
    );
    has(&ledger.json("meter import quotas.csv"), json!({ "readings": 2, "changed": 2 }));
    let journal = ledger.journal();
    has(&ledger.json("meter import quotas.csv"), json!({ "readings": 2, "changed": 0 }));
    assert_eq!(ledger.journal(), journal);
    assert_eq!(
        picked(&ledger.items("meter list"), &["account", "level"]),
        json!([["acme", "0.214748"], ["kelp", "1.5"]])
    );
}

#[test]
fn a_fund_that_ends_is_warned_of_before_and_at_the_close() {
    let ledger = recharge();
    let soon = ledger.json("status")["today"].as_str().unwrap().parse::<hourbook_types::Day>().unwrap().plus_days(10);
    ledger.json(&format!("account billing kelp --last-day NSF={soon} --last-day START=2025-01-05"));
    ledger.run("warnings list").exits(0).says("NSF").says(&soon.to_string());
    ledger.run("close 2025-01 --dry-run").exits(0).says("after its fund START had ended");
    let invoices = ledger.json("close 2025-01")["invoices"].clone();
    let expected = json!([[null, "75.00"], [null, "24.62"], ["NSF", "40.80"], ["START", "2.58"]]);
    assert_eq!(picked(invoices.as_array().unwrap(), &["fund", "total"]), expected);
}

#[test]
fn each_invoice_and_statement_is_mailed_once_and_what_failed_goes_the_next_time() {
    let (ledger, mail) = (recharge(), Sink::mail());
    for line in [
        "contact set ines --email ines@example.edu",
        "contact set grants --email grants@example.edu",
        "account billing kelp --contact ines --contact NSF=grants",
    ] {
        ledger.json(line);
    }
    let smtp = format!(
        "[warnings.smtp]\nhost = '127.0.0.1'\nport = {}\nsecurity = 'none'\nfrom = 'hpc@example.edu'",
        mail.port
    );
    ledger.write("service.toml", smtp);
    let served = ledger.serve("--config service.toml");
    ledger.json("close 2025-01");
    mail.refuse_with(451);
    ledger.run("close 2025-01 --send").exits(1).says("Failed: 3");
    assert!(mail.all().is_empty());
    mail.refuse_with(0);
    ledger.run("close 2025-01 --send").exits(0).says("Sent: 3. Sent before: 0. Without an address: 2");
    served.stop();
    let _served = ledger.serve("--config service.toml");
    ledger.run("finance send --month 2025-01").exits(0).says("Sent: 0. Sent before: 3");
    let sent = Vec::from_iter(mail.all().iter().map(|one| format!("{} {}", one.to, one.headers["subject"])));
    let expected = [
        "grants@example.edu Invoice 2 for kelp, January 2025",
        "ines@example.edu Invoice 3 for kelp, January 2025",
        "ines@example.edu Statement for kelp, January 2025",
    ];
    assert_eq!(sent, expected);
    assert!(
        ["40.80 USD", "invoice-2.pdf", "invoice-2-jobs.csv"].iter().all(|words| mail.all()[0].body.contains(words))
    );
}

#[test]
fn a_closed_month_stays_under_the_school_that_it_was_closed_in() {
    let ledger = Ledger::unmade();
    ledger.write("policy.toml", "[[rates]]\ncore = 1\n[finance]\nusage_price_per_su = 0.013");
    ledger.json("init --policy policy.toml");
    let put_under = |school| {
        let tree = format!(
            "Cluster - 'tern'\nParent - 'root'\nAccount - 'ocean'\nAccount - 'earth'\nParent - '{school}'\nAccount - 'kelp'\n"
        );
        ledger.write("tree.cfg", tree);
        ledger.json("account import tree.cfg");
    };
    put_under("ocean");
    ledger.import_rows(&[Job::hour(1, "kelp", "2025-03-10", 100).row(), Job::hour(2, "kelp", "2025-04-10", 200).row()]);
    let close = ledger.json("close 2025-03")["entry"].clone();
    put_under("earth");
    let costs = ledger.items("finance costs --by school,month --from 2025-03-01 --to 2025-05-01");
    let expected = json!([["2025-03", "ocean", "1.30", true], ["2025-04", "earth", "2.60", false]]);
    assert_eq!((picked(&costs, &["month", "school", "billed", "closed"]), &costs[0]["seq"]), (expected, &close));
    for (school, month, charged) in [("ocean", "2025-03", "100"), ("earth", "2025-04", "200")] {
        let used = ledger.items(&format!("usage --by month --subtree {school}"));
        assert_eq!(picked(&used, &["month", "charged"]), json!([[month, charged]]));
        let mut rows = ledger.items("usage --by subtree,month");
        rows.retain(|row| row["subtree"] == school);
        assert_eq!(picked(&rows, &["month", "charged"]), json!([[month, charged]]));
    }
}

#[test]
#[ignore = "needs pdftotext, and a font for Chinese"]
fn names_in_any_script_are_printed() {
    let (ledger, names) = (recharge(), ["清华大学", "Ωκεανός", "Институт", "東京だいがく"]);
    ledger.json(&format!("account billing acme --address {}", names.join(" --address ")));
    ledger.json("close 2025-01");
    ledger.run("finance invoice 1 --pdf 1.pdf").exits(0);
    let text = Ran::of(Command::new("pdftotext").arg(ledger.path("1.pdf")).arg("-")).exits(0).stdout;
    assert!(names.iter().all(|name| text.contains(name)) && !text.contains("[U+"), "{text}");
}

#[test]
fn a_banks_statement_neither_doubles_a_payment_nor_brings_back_one_that_bounced() {
    let ledger = recharge();
    ledger.json("close 2025-01");
    ledger.json("payment 1 10 --at 2025-02-03 --reference 5531");
    ledger.json(&format!("reverse {} --reason bounced", ledger.json("payment 2 10 --at 2025-02-03")["entry"]));
    let before = ledger.journal();
    let rows = "2025-02-03,Invoice 1 cheque 5531,10\n2025-02-03,Invoice 2,10\n2025-02-04,000003,20\n2025-02-05,Returned inv 2,-10";
    ledger.write("bank.csv", format!("Date,Reference,Amount\n{rows}\n"));
    ledger.run("payment import bank.csv").exits(1).says("line 4").says("names no invoice");
    ledger
        .run("payment import bank.csv --skip-others")
        .exits(0)
        .says("New payments: 0")
        .says("was reversed")
        .says("was returned");
    ledger.write("undated.csv", "invoice,amount\n1,10\n");
    ledger.run("payment import undated.csv").exits(1).says("may be the payment of 2025-02-03");
    assert_eq!(ledger.journal(), before);
    assert_eq!(ledger.items("payment import undated.csv --at 2025-03-01").len(), 1);
}

#[test]
fn details_reach_todays_payers_and_those_to_come() {
    let ledger = recharge();
    ledger.json("account billing kelp --payer NIH=100 --at 2025-02-01");
    ledger.json("account billing kelp --address Biology --order NSF=PO-8 --order NIH=PO-9 --idempotency-key once");
    ledger.json("charge kelp 2000 --at 2025-02-02 --reason Reservation");
    let invoices = ledger.json("close 2025-02")["invoices"].as_array().unwrap()[1..].to_vec();
    let expected = json!([["NSF", "PO-8", ["Biology"]], ["START", null, ["Biology"]], ["NIH", "PO-9", ["Biology"]]]);
    assert_eq!(picked(&invoices, &["fund", "order", "address"]), expected);
    ledger.run("finance invoice 4 --jobs").says("2025-02-02,fee,").says(",Reservation");
    ledger.json("account billing kelp --payer DOE=100 --at 2025-06-01");
    ledger.run("account billing kelp --payer NSF=100").exits(0).says("that were to begin on 2025-06-01").says("PO-8");
    ledger.assert_audit_passes();
}
