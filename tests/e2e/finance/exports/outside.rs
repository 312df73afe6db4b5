//! Other projects' programs read the exports. `.ci/export-checkers` installs them.

use std::{
    env,
    fs::File,
    path::{Path, PathBuf},
    process::Command,
};

use hourbook_engine::{Engine, Folder, Options};
use hourbook_exports::{Export, Heading, Period};
use hourbook_types::Calendar;
use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{AWKWARD_TEXT, Balances, awkward, balances, export, quarter, rows, summed, summed_rows, text};
use crate::{
    credit::units::two_units,
    harness::{Ledger, Process, Ran, repository},
};

fn python() -> Command {
    let checkers = env::var_os("HOURBOOK_CHECKERS").expect("HOURBOOK_CHECKERS is set by .ci/export-checkers");
    Command::new(PathBuf::from(checkers).join("bin/python"))
}

fn saved(ledger: &Ledger, format: &str, period: &str) -> PathBuf {
    let name = format!("books.{}", if format == "focus" { "csv" } else { format });
    ledger.write(&name, export(ledger, format, period));
    ledger.path(&name)
}

fn read(format: &str, file: PathBuf) -> Value {
    let mut reader = python();
    reader
        .env("BEANCOUNT_DISABLE_LOAD_CACHE", "1")
        .arg(repository("tests/e2e/finance/exports/read.py"))
        .arg(format)
        .arg(file);
    Ran::of(&mut reader).exits(0).json()
}

fn hledger(file: &Path, words: &str) -> Ran {
    Ran::of(Command::new("hledger").env("LC_ALL", "C.UTF-8").arg("-f").arg(file).args(words.split(' ')))
}

fn percent_decoded(text: &str) -> String {
    serde_urlencoded::from_str::<Vec<(String, String)>>(text).unwrap().remove(0).0
}

fn by_hledger(ledger: &Ledger, period: &str) -> Balances {
    let table =
        hledger(&saved(ledger, "hledger", period), "balance ^account: --strict --no-total -O csv").exits(0).stdout;
    let rows: Vec<(String, String)> =
        csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect();
    summed(
        rows.iter().map(|(book, amount)| (percent_decoded(&book["account:".len()..]), amount.trim_end_matches(" SU"))),
    )
}

fn by_beancount(ledger: &Ledger, period: &str) -> Balances {
    let found = read("beancount", saved(ledger, "beancount", period));
    let books = found["balances"].as_object().unwrap();
    assert_eq!((&found["errors"], &found["assertions"]), (&json!([]), &json!(books.len())));
    summed(books.iter().filter_map(|(book, amount)| Some((book.strip_prefix("account:")?, text(amount)))))
}

fn cells(sheet: &Value) -> Vec<&Vec<Value>> {
    sheet["rows"].as_array().unwrap().iter().map(|row| row.as_array().unwrap()).collect()
}

/// The summary's closing balances, which its own figures and the rows must both add up to.
fn by_openpyxl(ledger: &Ledger, period: &str) -> Balances {
    let sheets = read("xlsx", saved(ledger, "xlsx", period));
    assert_eq!([&sheets[0]["name"], &sheets[1]["name"]], ["Summary", "Entries"]);
    let (summary, entries) = (cells(&sheets[0]), cells(&sheets[1]));
    assert!(summary.iter().chain(&entries).flat_map(|row| row.iter()).all(|cell| cell[0] != "f"));
    for row in &entries[1..] {
        assert_eq!(row[..9].iter().map(|cell| text(&cell[0])).collect::<String>(), "ndssnssdd");
    }
    let accounts = &summary[8..summary.len() - 1];
    let column = |place: usize| accounts.iter().map(move |row| (text(&row[0][1]), text(&row[place][1])));
    let moved = entries[1..].iter().map(|row| (text(&row[3][1]), text(&row[4][1])));
    let last = summary[7].iter().position(|title| title[1] == "Closing").unwrap();
    let closing = summed(column(last));
    assert_eq!(summed((1..last).flat_map(column)), closing);
    assert_eq!(summed(column(1).chain(moved)), closing);
    closing
}

/// The rules that it fails. The validator exits 0 either way.
fn focus_failures(file: PathBuf) -> Vec<String> {
    let mut validator = python();
    // It finds its list of currencies only from the folder that it is installed in.
    let packages = Ran::of(python().args(["-c", "import site; print(site.getsitepackages()[0])"])).exits(0).stdout;
    validator.current_dir(packages.trim()).args(["-m", "focus_validator.main", "--block-download"]);
    validator.args([
        "--applicability-criteria",
        "ACCOUNT_NAMING_SUPPORTED,USAGE_MEASUREMENT_SUPPORTED,UNIT_PRICING_SUPPORTED",
    ]);
    let report = Ran::of(validator.args(["--validate-version", "1.2", "--data-file"]).arg(file)).exits(0).stdout;
    assert!(report.matches(": PASS").count() > 100, "{report}");
    // Rule 003 is "004 or 005": null without an invoice, or set with one. One half is reported as failed for any file.
    assert!(report.contains("InvoiceId-C-003-C: PASS") && report.contains("InvoiceId-C-004-C: PASS"), "{report}");
    report
        .lines()
        .filter(|line| line.contains(": FAIL") && !line.contains("InvoiceId-C-005-C: FAIL"))
        .map(str::to_owned)
        .collect()
}

/// Whole, and from a day that leaves opening balances.
fn assert_all_agree(ledger: &Ledger, from: &str) {
    let wanted = balances(ledger);
    assert!(wanted.len() >= 10);
    for period in ["", &format!("--from {from}")] {
        assert_eq!(by_hledger(ledger, period), wanted, "hledger {period}");
        assert_eq!(by_beancount(ledger, period), wanted, "beancount {period}");
        assert_eq!(by_openpyxl(ledger, period), wanted, "xlsx {period}");
    }
    let focus = rows(ledger, "focus", "");
    assert_eq!(summed_rows(&focus, "x_Account", "x_BalanceChange"), wanted);
    let distinct = |column| focus.iter().map(|row| text(&row[column])).collect::<std::collections::BTreeSet<_>>().len();
    assert_eq!(distinct("BillingAccountId"), distinct("x_Account"));
    let used =
        focus.iter().filter(|row| row["ChargeCategory"] == "Usage").map(|row| ("", text(&row["PricingQuantity"])));
    assert_eq!(summed(used), summed([("", text(&ledger.items("usage")[0]["charged"]))]));
    assert_eq!(focus_failures(saved(ledger, "focus", "")), [""; 0]);
}

#[test]
#[ignore = "needs the programs of .ci/export-checkers"]
fn the_demo_year_is_accepted_and_agrees_with_its_balances() {
    for command in ["demo", "demo --billing"] {
        let ledger = Ledger::unmade();
        let mut demo = Process::start(&mut ledger.command(command.split(' ')));
        demo.wait_for("Serving on ");
        assert_eq!(demo.signal(Signal::TERM).code(), Some(0));
        assert_all_agree(&ledger, &Calendar::default().day_of(Timestamp::now().into()).plus_days(-60).to_string());
        let owed = ledger.items("finance receivables");
        let owed = summed(owed.iter().map(|invoice| ("", text(&invoice["outstanding"]))));
        assert_eq!(summed([("", text(&read("beancount", saved(&ledger, "beancount", ""))["owed"]))]), owed);
        assert!(!owed.is_empty());
    }
}

#[test]
#[ignore = "needs the programs of .ci/export-checkers"]
fn awkward_names_are_accepted_and_come_back_unchanged() {
    let ledger = awkward();
    assert_all_agree(&ledger, "2026-01-01");
    let funds = hledger(&saved(&ledger, "hledger", ""), "tags fund --values").exits(0).stdout;
    assert_eq!(funds.trim().replace("%2C", ",").replace("%5B", "[").replace("%25", "%"), AWKWARD_TEXT);
    let texts = read("beancount", saved(&ledger, "beancount", ""))["texts"].clone();
    assert!(texts.as_array().unwrap().contains(&json!(AWKWARD_TEXT)), "{texts}");
    assert!(cells(&read("xlsx", saved(&ledger, "xlsx", ""))[1])[1].contains(&json!(["s", AWKWARD_TEXT])));
}

#[test]
#[ignore = "needs the programs of .ci/export-checkers"]
fn a_closed_month_and_an_empty_period_have_their_balances() {
    let ledger = quarter();
    let january = summed([("kelp", "565.000001"), ("reef", "30")]);
    let periods = [
        (super::JANUARY, january),
        ("--from 2026-01-01 --to 2026-01-01", summed([("kelp", "100.000001")])),
        ("--from 2026-06-01", balances(&ledger)),
        ("--to 2020-01-01", Balances::new()),
    ];
    for (period, wanted) in periods {
        for reader in [by_hledger, by_beancount, by_openpyxl] {
            assert_eq!(reader(&ledger, period), wanted, "{period}");
        }
    }
}

#[test]
#[ignore = "needs the programs of .ci/export-checkers"]
fn each_unit_is_a_commodity_of_its_own() {
    let ledger = two_units();
    for period in ["", "--from 2025-01-11"] {
        let totals = hledger(&saved(&ledger, "hledger", period), "balance ^account:kelp --strict --no-total -O csv");
        totals.exits(0).says("45").says("GPU_HOUR, 900");
        let found = read("beancount", saved(&ledger, "beancount", period));
        assert_eq!((&found["errors"], &found["balances"]["account:kelp"]), (&json!([]), &json!("900")));
        let sheets = read("xlsx", saved(&ledger, "xlsx", period));
        let closing = |sheet| cells(sheet)[8].last().unwrap()[1].clone();
        let summaries = sheets.as_array().unwrap().iter().filter(|sheet| sheet["name"] != "Entries");
        assert_eq!(Vec::from_iter(summaries.map(closing)), ["900.000000", "45.000000"]);
    }
    assert_eq!(focus_failures(saved(&ledger, "focus", "")), [""; 0]);
}

#[test]
#[ignore = "needs the programs of .ci/export-checkers"]
fn the_checkers_notice_a_millionth_and_a_wrong_currency() {
    let ledger = quarter();
    let altered = |format, from, to| {
        let file = saved(&ledger, format, "");
        std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace(from, to)).unwrap();
        file
    };
    hledger(
        &altered("hledger", "100.000001 SU\n    centre:granted  -100.000001", "100 SU\n    centre:granted  -100"),
        "check",
    )
    .exits(1)
    .says("balance assertion");
    let errors = read("beancount", altered("beancount", "100.000001 SU", "100.000002 SU"))["errors"].to_string();
    assert!(errors.contains("Balance failed"), "{errors}");
    assert!(focus_failures(altered("focus", ",EUR,", ",SU,")).iter().any(|rule| rule.contains("BillingCurrency")));
}

#[test]
#[ignore = "needs the programs of .ci/export-checkers"]
fn rows_past_a_sheets_limit_go_on_to_the_next() {
    let ledger = quarter();
    let one_sheet = read("xlsx", saved(&ledger, "xlsx", ""));
    let engine = Engine::open(&Folder::new(ledger.data()), Options::default()).unwrap();
    let state = engine.state();
    for (most_rows, lengths) in [(4, vec![4, 4, 3]), (5, vec![5, 5])] {
        let (period, zone, root) = (Period::default(), state.calendar.zone.clone(), engine.head().root.to_string());
        let heading =
            Heading { has_units: false, ledger: state.ledger, zone, period, seq: state.seq, root, is_closed: false };
        let file = File::create(ledger.path("split.xlsx")).unwrap();
        let mut export = Export::xlsx_with_sheets_of(most_rows, file, heading).unwrap();
        for entry in (1..=state.seq).map(|seq| engine.entry(seq).unwrap()) {
            export.take(&state, &entry, state.booking_day(&entry)).unwrap();
        }
        export.finish(&state, Vec::new(), engine.now()).unwrap();

        let split = read("xlsx", ledger.path("split.xlsx"));
        let (sheets, whole) =
            (split.as_array().unwrap()[1..].iter().map(cells).collect::<Vec<_>>(), cells(&one_sheet[1]));
        assert_eq!((&split[0], &split[2]["name"]), (&one_sheet[0], &json!("Entries 2")));
        assert_eq!(sheets.iter().map(Vec::len).collect::<Vec<_>>(), lengths);
        assert!(sheets.iter().all(|sheet| sheet[0] == whole[0]));
        assert!(sheets.iter().flat_map(|sheet| &sheet[1..]).eq(&whole[1..]));
    }
    engine.close().unwrap();
}
