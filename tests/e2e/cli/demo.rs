//! `hourbook demo`.

use std::{cmp::Ordering, fs, path::Path};

use hourbook_types::Su;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{
    harness::{Ledger, Process, Ran, answer, eventually, has, hourbook, http},
    people::portal::visit::Browser,
};

/// Its temporary folder is made in `scratch`.
fn demo_in(scratch: &Path) -> std::process::Command {
    fs::create_dir(scratch).unwrap();
    let mut command = hourbook();
    command.arg("demo").env("TMPDIR", scratch);
    command
}

fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).unwrap().next().is_none()
}

fn su(amount: &Value) -> Su {
    amount.as_str().unwrap().parse().unwrap()
}

#[test]
fn the_printed_lines_work_and_no_real_ledger_is_touched() {
    let real = Ledger::new("");
    let (scratch, journal) = (real.path("it's temporary"), real.journal());
    let mut demo = Process::start(demo_in(&scratch).env("HOURBOOK_DATA", real.data()).env("HOURBOOK_SERVER", "none"));
    demo.wait_for("Serving on ");
    let output = demo.output();
    assert!(output.starts_with("This data is made up"));

    let examples = output.split_once("another terminal:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let examples: Vec<Vec<String>> = examples.map(|line| shlex::split(line).unwrap()).collect();
    let [curl, flag, header, url] = &examples[0][..] else { panic!("{examples:?}") };
    assert_eq!([curl, flag], ["curl", "-H"]);
    let (name, value) = header.split_once(": ").unwrap();
    let (status, balance) = answer(http().get(url).header(name, value));
    assert_eq!(status, 200);
    assert_eq!(answer(http().get(url)).0, 401);

    let row = output.lines().find(|line| line.starts_with(balance["account"].as_str().unwrap())).unwrap();
    let printed: Vec<Su> = row.split_whitespace().skip(1).map(|cell| cell.replace(',', "").parse().unwrap()).collect();
    let fields = ["granted", "converted", "purchased", "overdraft", "balance", "held", "available"];
    assert!(printed.iter().map(|amount| amount.decimal()).eq(fields.map(|it| su(&balance[it]).decimal().round_dp(2))));

    for words in &examples[1..] {
        assert_eq!(fs::canonicalize(&words[0]).unwrap(), fs::canonicalize(hourbook().get_program()).unwrap());
        Ran::of(hourbook().args(&words[1..])).exits(0);
    }
    assert_eq!(demo.signal(Signal::TERM).code(), Some(0));
    assert!(is_empty(&scratch));
    assert_eq!(real.journal(), journal);
}

#[test]
fn its_figures_are_the_ledgers_and_a_named_folder_is_kept() {
    let ledger = Ledger::unmade();
    let mut demo = Process::start(&mut ledger.command(["demo", "--output", "json"]));
    let shown: Value = eventually("the results", || serde_json::from_str(&demo.output()).ok());
    assert_eq!(shown["data"], ledger.data().display().to_string());
    let items = |route: &str| {
        let request = http().get(format!("{}/v1/{route}", shown["url"].as_str().unwrap()));
        answer(request.bearer_auth(shown["token"].as_str().unwrap())).1["items"].as_array().unwrap().clone()
    };
    let [balances, turns] = ["balances", "reallocations"].map(|field| shown[field].as_array().unwrap());
    assert_eq!(items("usage"), [shown["usage"].clone()]);
    assert_eq!(&items("reallocations"), turns);
    assert!(balances.iter().all(|balance| items("balances").contains(balance)));
    assert_eq!(json!(items(&format!("fairshare?subtree={}", shown["school"].as_str().unwrap()))), shown["fairshare"]);

    for field in ["granted", "converted", "purchased", "overdraft", "held"] {
        assert!(balances.iter().any(|balance| !su(&balance[field]).is_zero()), "nothing is {field}");
    }
    for way in [Ordering::Less, Ordering::Equal, Ordering::Greater] {
        assert!(turns.iter().any(|turn| su(&turn["grant"]).cmp(&su(&turn["previous_grant"])) == way), "{way:?}");
    }

    assert_eq!(demo.signal(Signal::TERM).code(), Some(0));
    // As it stops, the feed records its place in each partition whose last message gave no entry.
    let (seq, positions) = (shown["seq"].as_u64().unwrap(), ledger.items("entries --kind position --all"));
    let at_the_stop = positions.iter().filter(|entry| entry["seq"].as_u64() > Some(seq)).count() as u64;
    has(&ledger.json("audit verify"), json!({ "ok": true, "entries": seq + at_the_stop }));
}

#[test]
fn it_stops_cleanly_while_starting() {
    let home = Ledger::unmade();
    let scratch = home.path("scratch");
    let mut demo = Process::start(&mut demo_in(&scratch));
    eventually("its folder", || (!is_empty(&scratch)).then_some(()));
    assert_eq!(demo.signal(Signal::INT).code(), Some(0));
    assert!(is_empty(&scratch));
}

#[test]
fn a_refusal_changes_nothing() {
    let real = Ledger::new("");
    let journal = real.journal();
    real.run("demo").exits(1).says("a ledger of its own");
    assert_eq!(real.journal(), journal);

    let unmade = Ledger::unmade();
    unmade.run("demo --listen no-port").exits(1).says("--listen");
    assert!(!unmade.data().exists());
}

#[test]
fn its_link_opens_the_portal_where_each_role_has_something_to_see() {
    let home = Ledger::unmade();
    let demo = Process::start(demo_in(&home.path("scratch")).args(["--output", "json"]));
    let shown: Value = eventually("the results", || serde_json::from_str(&demo.output()).ok());
    let [url, link, token] = ["url", "portal", "token"].map(|field| shown[field].as_str().unwrap());
    let browser = Browser::new(url);
    browser.get("/demo?key=wrong").is(401);
    browser.get("/demo").is(401);
    browser.get(link.strip_prefix(url).unwrap()).is(200);
    browser.get("/").shows("kelp-lab").shows("Kelp forest genomics").shows("Computing for biologists");
    assert!(browser.get("/accounts/kelp-lab").body.contains("/requests/new?account=kelp-lab"));

    let switch = |login| browser.submit("/", "/demo/role", &[("login", login)]);
    switch("kelp-u2").shows("kelp-lab").lacks("Computing for biologists");
    assert!(!browser.get("/accounts/kelp-lab").is(200).body.contains("/requests/new"));
    switch("juniper").shows("another set of samples");
    switch("root").shows("pick a role");
    switch("fennel");
    browser.get("/requests").shows("second data release");

    // The token that is printed can only read.
    let reader = Browser::signed_in(url, token);
    reader.post("/demo/role", &reader.get("/").lacks("View as").form("/sign-out", &[("login", "alder")]));
    reader.get("/").shows("token:demo");
}
