//! `hourbook export`, in every format.

mod outside;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    os::unix::fs::FileExt,
    process::Stdio,
};

use hourbook_types::Su;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Job, Ledger, Ran, answer, has};

const FORMATS: [&str; 6] = ["csv", "xlsx", "focus", "hledger", "beancount", "journal"];
const JANUARY: &str = "--from 2026-01-01 --to 2026-02-01";
const FEBRUARY: &str = "--from 2026-02-01 --to 2026-03-01";
const POLICY: &str = "currency = 'EUR'\n[[rates]]\ncore = 1\n[purchase]\nprice_per_su = 0.02\n";

/// Some would be one name to a careless mapping.
const AWKWARD_NAMES: [&str; 14] = [
    "=cmd()",
    "'=cmd()",
    "+1",
    "@sum(a1)",
    "a;b",
    "a,b",
    "a\"b\\",
    "a:b",
    "a%3ab",
    "a  b",
    "a_b",
    "a-b",
    "müller",
    "研究室",
];
const AWKWARD_TEXT: &str = "=HYPERLINK(\"x\"); a, date:2020-13-45 [2020/13/45] \\ 100% <b>&é";

type Balances = BTreeMap<String, Su>;

fn export(ledger: &Ledger, format: &str, options: &str) -> Vec<u8> {
    let output = ledger.command(["export", "--format", format]).args(options.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{format}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn rows(ledger: &Ledger, format: &str, options: &str) -> Vec<Value> {
    let file = export(ledger, format, options);
    let rows = csv::Reader::from_reader(&file[..]).into_deserialize::<BTreeMap<String, String>>();
    rows.map(|row| json!(row.unwrap())).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

/// Without those that come to nothing.
fn summed<'a>(amounts: impl IntoIterator<Item = (impl Into<String>, &'a str)>) -> Balances {
    let mut sums = Balances::new();
    for (name, amount) in amounts {
        *sums.entry(name.into()).or_default() += amount.parse().unwrap();
    }
    sums.retain(|_, sum| !sum.is_zero());
    sums
}

fn summed_rows(rows: &[Value], name: &str, amount: &str) -> Balances {
    summed(rows.iter().map(|row| (text(&row[name]).strip_prefix('\'').unwrap_or(text(&row[name])), text(&row[amount]))))
}

fn balances(ledger: &Ledger) -> Balances {
    let items = ledger.items("balance");
    summed(items.iter().map(|item| (text(&item["account"]), text(&item["balance"]))))
}

fn with_policy() -> Ledger {
    let ledger = Ledger::unmade();
    ledger.write("policy.toml", POLICY);
    ledger.run("init --policy policy.toml --timezone Europe/Berlin").exits(0);
    ledger
}

/// January is closed, and a run of it came late.
fn quarter() -> Ledger {
    let ledger = with_policy();
    for line in [
        "account open kelp --at 2025-12-01",
        "account open reef --at 2025-12-01",
        "grant kelp 100.000001 --at 2025-12-01",
        "purchase kelp 500 --at 2026-01-05 --fund F-7 --order PO-1",
        "transfer kelp reef 30 --at 2026-01-20 --reason loan",
    ] {
        ledger.run(line).exits(0);
    }
    ledger.import_rows(&[Job::hour(2, "kelp", "2026-02-01", 4).row(), Job::hour(1, "kelp", "2026-01-31", 8).row()]);
    ledger.run("refund 1 --amount 3 --at 2026-01-31 --reason outage").exits(0);
    ledger.run("close 2026-01").exits(0);
    ledger.import_rows(&[Job::hour(3, "reef", "2026-01-10", 2).row()]);
    ledger
}

fn awkward() -> Ledger {
    let (ledger, mut runs) = (with_policy(), Vec::new());
    let run = |words: &[&str]| Ran::of(&mut ledger.command(words)).exits(0);
    for (id, name) in (1..).zip(AWKWARD_NAMES) {
        run(&["account", "open", name, "--at", "2025-12-01"]);
        let amount = format!("{id}00.000001");
        run(&["purchase", name, &amount, "--at", "2025-12-05", "--fund", AWKWARD_TEXT, "--reason", AWKWARD_TEXT]);
        runs.push(Job { user: "=1+1;\"x\",y".into(), ..Job::hour(id, name, "2026-01-10", id) }.row());
    }
    ledger.import_rows(&runs);
    run(&["transfer", "a;b", "=cmd()", "7", "--at", "2026-01-11", "--reason", AWKWARD_TEXT]);
    run(&["refund", "2", "--at", "2026-01-12", "--reason", "no character of XML: \u{ffff}, a line's end: \u{2028}."]);
    run(&["close", "2026-01"]);
    ledger.import_rows(&[Job::hour(99, "a:b", "2026-01-15", 5).row()]);
    ledger
}

#[test]
fn rows_go_by_booking_day_and_add_up_to_the_balances() {
    let ledger = quarter();
    let brief = |period| {
        let fields = ["booked_on", "kind", "account", "amount", "against", "prior_period"];
        rows(&ledger, "csv", period).iter().map(|row| fields.map(|it| text(&row[it])).join(" ")).collect::<Vec<_>>()
    };
    let january = [
        "2026-01-05 purchase kelp 500 centre:sold false",
        "2026-01-20 transfer reef 30 account:kelp false",
        "2026-01-20 transfer kelp -30 account:reef false",
        "2026-01-31 charge kelp -8 centre:used false",
        "2026-01-31 refund kelp 3 centre:refunded false",
    ];
    assert_eq!(brief(JANUARY), january);
    let february = ["2026-02-01 charge kelp -4 centre:used false", "2026-02-01 charge reef -2 centre:used true"];
    assert_eq!(brief(FEBRUARY), february);

    let all = rows(&ledger, "csv", "");
    has(&all[1], json!({ "price": "10.00", "currency": "EUR", "fund": "F-7", "order": "PO-1" }));
    has(&all[4], json!({ "cluster": "tern", "job": "2", "user": "ines", "cpus": "4", "elapsed_seconds": "3600" }));
    assert_eq!(summed_rows(&all, "account", "amount"), balances(&ledger));
}

#[test]
fn a_reversed_purchase_gives_back_its_price_to_its_fund() {
    let ledger = quarter();
    ledger.run("purchase reef 50 --at 2026-02-10 --fund F-9").exits(0);
    let seq = rows(&ledger, "csv", "").pop().unwrap()["seq"].clone();
    ledger.run(&format!("reverse {} --reason typo", text(&seq))).exits(0);
    let last = rows(&ledger, "csv", "").pop().unwrap();
    has(&last, json!({ "amount": "-50", "price": "-1.00", "fund": "F-9", "reason": "typo" }));
}

#[test]
fn focus_prices_usage_by_the_policy_of_its_day() {
    let ledger = quarter();
    ledger.write("billed.toml", format!("{POLICY}[finance]\norganisation = 'Tern HPC'\nusage_price_per_su = 0.5\n"));
    ledger.run("policy set billed.toml --from 2026-02-01").exits(0);
    let costs = rows(&ledger, "focus", JANUARY);
    let costs: Vec<_> =
        costs.iter().map(|row| ["ChargeCategory", "BilledCost"].map(|it| text(&row[it])).join(" ")).collect();
    assert_eq!(costs, ["Credit 0.00", "Adjustment 0.00", "Adjustment 0.00", "Usage 0.16", "Credit -0.06"]);

    ledger.import_rows(&[Job::hour(4, "kelp", "2026-02-02", 4).row(), Job::hour(5, "reef", "2026-01-10", 2).row()]);
    let [earlier, _, own, late] = &rows(&ledger, "focus", FEBRUARY)[..] else { panic!("February has four charges") };
    // A backdated policy restates no charge.
    has(earlier, json!({ "PricingQuantity": "4.00", "BilledCost": "0.08" }));
    has(own, json!({ "PricingQuantity": "4.00", "BilledCost": "2.00", "ChargeClass": "", "ProviderName": "Tern HPC" }));
    has(late, json!({ "BilledCost": "0.04", "BillingCurrency": "EUR", "ChargeClass": "Correction" }));
    has(late, json!({ "ChargePeriodStart": "2026-01-10T12:00:00Z", "BillingPeriodStart": "2026-01-31T23:00:00Z" }));
}

#[test]
fn a_closed_month_keeps_its_bytes() {
    let ledger = quarter();
    let all = |period: &str| FORMATS.map(|format| export(&ledger, format, period));
    let (january, february, known) = (all(JANUARY), all(FEBRUARY), ledger.journal().lines().count());

    ledger.write("later.toml", format!("{POLICY}[finance]\norganisation = 'Other'\nusage_price_per_su = 9\n"));
    ledger.import_rows(&[Job::hour(4, "kelp", "2026-01-11", 6).row()]);
    for line in [
        "policy set later.toml --from 2026-01-01",
        "grant kelp 77 --at 2026-01-02",
        "account rename kelp wrack --reason moved",
        "close 2026-02",
    ] {
        ledger.run(line).exits(0);
    }
    let (january_now, february_now) = (all(JANUARY), all(FEBRUARY));
    let february_then = all(&format!("{FEBRUARY} --as-of {known}"));
    for (place, format) in FORMATS.iter().enumerate() {
        assert!(january_now[place] == january[place], "January changed in {format}");
        assert!(february_now[place] != february[place], "February lacks the late entries in {format}");
        assert!(february_then[place] == february[place], "--as-of differs in {format}");
    }
}

#[test]
fn the_journal_is_the_stored_lines_whole_or_of_a_period() {
    let ledger = quarter();
    let whole = ledger.journal();
    let lines: Vec<&str> = whole.split_inclusive('\n').collect();
    assert_eq!(ledger.run("export --format journal --as-of 3").exits(0).stdout, lines[..3].concat());
    let february = ledger.run(&format!("export --format journal {FEBRUARY}")).exits(0).says("For an audit");
    let booked = rows(&ledger, "csv", FEBRUARY);
    let booked: String = booked.iter().map(|row| lines[text(&row["seq"]).parse::<usize>().unwrap() - 1]).collect();
    assert_eq!(february.stdout, booked);
}

#[test]
fn awkward_text_stays_text() {
    let ledger = awkward();
    Ran::of(&mut ledger.command(["grant", "a-b", "1", "--reason", "two\nlines"])).exits(2).says("control characters");
    for (format, account, amount, fund) in
        [("csv", "account", "amount", "fund"), ("focus", "x_Account", "x_BalanceChange", "x_Fund")]
    {
        let rows = rows(&ledger, format, "");
        assert_eq!(summed_rows(&rows, account, amount), balances(&ledger));
        assert_eq!(rows[0][fund], format!("'{AWKWARD_TEXT}"));
        for cell in rows.iter().flat_map(|row| row.as_object().unwrap().values()).map(text) {
            assert!(!cell.starts_with(['=', '+', '@']), "{cell} in {format}");
        }
        assert!(String::from_utf8(export(&ledger, format, "")).unwrap().contains(",\"a;b\","));
    }
}

#[test]
fn rest_gives_the_same_bytes_and_says_whether_they_are_final() {
    let ledger = quarter();
    let (token, served) = (ledger.token("finance"), ledger.serve(""));
    let get = |query: &str| served.request(Method::GET, &format!("/v1/export?{query}")).bearer_auth(&token);
    for format in FORMATS {
        let response = get(&format!("format={format}&from=2026-01-01&to=2026-02-01")).send().unwrap();
        assert_eq!(response.headers()["hourbook-closed"], "true");
        assert!(response.bytes().unwrap() == export(&ledger, format, JANUARY), "{format}");
    }
    assert_eq!(get("format=csv&to=2026-03-01").send().unwrap().headers()["hourbook-closed"], "false");
    for (query, field) in [("from=2026-02-01&to=2026-01-01", "to"), ("as_of=0", "as_of"), ("as_of=999", "as_of")] {
        let (status, problem) = answer(get(&format!("format=csv&{query}")));
        assert_eq!((status, text(&problem["field"])), (422, field));
    }
}

#[test]
fn a_file_gets_what_a_pipe_does_and_a_full_disk_fails() {
    let ledger = quarter();
    let to = |file: File| Ran::of(ledger.command(["export", "--format", "xlsx"]).stdout(file));
    to(File::create(ledger.path("books.xlsx")).unwrap()).exits(0);
    assert!(fs::read(ledger.path("books.xlsx")).unwrap() == export(&ledger, "xlsx", ""));
    to(File::options().write(true).open("/dev/full").unwrap()).exits(1).says("No space left");
}

#[test]
fn a_workbook_is_not_written_to_a_terminal() {
    let ledger = Ledger::new("");
    let terminal = File::options().read(true).write(true).open("/dev/ptmx").unwrap();
    Ran::of(ledger.command(["export", "--format", "xlsx"]).stdout(Stdio::from(terminal))).exits(2).says("> books.xlsx");
}

#[test]
fn an_export_that_breaks_off_fails() {
    let ledger = Ledger::new("");
    ledger.import_rows(&(1..=4_000).map(|id| Job::hour(id, "kelp", "2026-01-10", 1).row()).collect::<Vec<_>>());
    let _served = ledger.serve("");
    let segments = fs::read_dir(ledger.data().join("journal")).unwrap().map(|file| file.unwrap().path());
    let segment = segments.max_by_key(|path| fs::metadata(path).unwrap().len()).unwrap();
    let last_run = fs::read_to_string(&segment).unwrap().rfind("\"postings\"").unwrap();
    File::options().write(true).open(segment).unwrap().write_all_at(b"?", last_run as u64).unwrap();

    for format in ["csv", "focus", "hledger", "beancount", "journal --from 2026-01-01"] {
        let Ran { code, stderr, .. } = ledger.run(&format!("export --format {format}"));
        // A connection that fails at once may lose even its headers.
        assert!(code == 1 && (stderr.contains("broke off") || stderr.contains("request")), "{format}: {stderr}");
    }
    ledger.run("export --format xlsx").exits(1).says("cannot be read");
}
