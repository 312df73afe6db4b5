//! `account import` beside changes made in the ledger, a person's several logins, and what is closed or retired.

use serde_json::{Value, json};

use crate::harness::{Job, Ledger, has};

/// Accounts are `name:shares user…`, with commas between them. A name may be `name<parent`.
fn dump(cluster: &str, accounts: &str) -> String {
    let lines = accounts.split(',').map(|account| {
        let mut words = account.split_whitespace();
        let (place, shares) = words.next().unwrap().split_once(':').unwrap();
        let (name, parent) = place.split_once('<').unwrap_or((place, "root"));
        let users: String = words.map(|user| format!("User - '{user}':Fairshare=1\n")).collect();
        format!("Parent - '{parent}'\nAccount - '{name}':Fairshare={shares}\nParent - '{name}'\n{users}")
    });
    format!("Cluster - '{cluster}':Fairshare=1\n{}", lines.collect::<String>())
}

#[track_caller]
fn import(ledger: &Ledger, cluster: &str, accounts: &str) -> String {
    ledger.write("tree.cfg", dump(cluster, accounts));
    ledger.run("account import tree.cfg").exits(0).stdout
}

fn members(ledger: &Ledger, account: &str) -> Vec<String> {
    ledger.json(&format!("account show {account}"))["members"].as_object().unwrap().keys().cloned().collect()
}

fn may_run(ledger: &Ledger, account: &str, user: &str) -> bool {
    ledger.run(&format!("quote -A {account} --user {user} -n 1 -t 60 --output json")).json()["allowed"] == true
}

fn with_labs() -> Ledger {
    let ledger = Ledger::new("");
    import(&ledger, "tern", "kelp:30 ines rafa, dune:10 noor");
    ["kelp", "dune"].iter().for_each(|name| _ = ledger.json(&format!("grant {name} 1000 --at 2026-01-01")));
    ledger
}

/// What the agent of a cluster would be told of an account.
fn controls(ledger: &Ledger, cluster: &str, account: &str) -> Value {
    let (token, served) = (ledger.json(&format!("token create {cluster}-{account} --role agent")), ledger.serve(""));
    let request = served.request(reqwest::Method::POST, &format!("/v1/clusters/{cluster}/controls"));
    let (_, answer) =
        crate::harness::answer(request.bearer_auth(token["token"].as_str().unwrap()).json(&json!({ "events": [] })));
    served.stop();
    answer["items"].as_array().unwrap().iter().find(|item| item["account"] == account).cloned().unwrap_or_default()
}

#[test]
fn a_second_clusters_dump_adds_to_the_first_and_neither_goes_to_the_other() {
    let ledger = with_labs();
    assert!(import(&ledger, "gull", "top:1, kelp<top:5 tomo").contains("kelp gains: tomo."));
    has(&ledger.json("account show kelp"), json!({ "shares": 30, "parent": "root" }));
    assert_eq!(members(&ledger, "kelp"), ["ines", "rafa", "tomo"]);
    ledger.json("account add-member kelp ines --cap 9 --reason test");
    ledger.json("account add-member kelp olga --reason test");

    let on_gull = controls(&ledger, "gull", "kelp");
    has(&on_gull, json!({ "shares": null, "parent": "top", "is_misplaced": false }));
    assert_eq!(["ines", "olga"].map(|user| on_gull["users"][user]["is_joining"].clone()), [false, true]);
    assert_eq!(controls(&ledger, "gull", "dune"), Value::Null);

    assert!(!import(&ledger, "tern", "kelp:30 ines rafa tomo, dune:10 noor").contains("gains"));
    assert!(!import(&ledger, "gull", "top:1, kelp<top:5").contains("loses"));
    assert!(import(&ledger, "tern", "kelp:30 ines rafa, dune:10 noor").contains("kelp loses: tomo."));
    ledger.assert_audit_passes();
}

#[test]
fn several_files_are_one_entry_and_a_dry_run_is_none() {
    let ledger = Ledger::new("");
    ledger.write("tern.cfg", dump("tern", "kelp:30 ines"));
    ledger.write("gull.cfg", dump("gull", "kelp:5 tomo"));
    ledger.write("bad.cfg", "Cluster - 'skua'\nnonsense");
    ledger.run("account import tern.cfg bad.cfg").exits(1).says("bad.cfg: line 2");
    ledger.run("account import tern.cfg gull.cfg --dry-run").exits(0).says("kelp gains: ines, tomo.").says("dry run");
    has(&ledger.json("account import tern.cfg gull.cfg"), json!({ "entry": 2, "accounts": 2, "users": 2 }));
    has(&ledger.json("account show kelp"), json!({ "shares": 30 }));
    ledger.run("account import gull.cfg tern.cfg").exits(0).says("Nothing had changed");
}

#[test]
fn an_account_whose_last_member_is_deleted_is_open_to_nobody() {
    let ledger = with_labs();
    ledger.json("account add-member dune noor --cap 7 --reason test");
    assert!(import(&ledger, "tern", "kelp:30 ines rafa, dune:10").contains("dune loses: noor."));
    assert!(!may_run(&ledger, "dune", "noor") && !may_run(&ledger, "dune", "stranger"));
    import(&ledger, "tern", "kelp:30 ines rafa, dune:10 noor");
    has(&ledger.json("account show dune"), json!({ "members": { "noor": "7" } }));
}

#[test]
fn a_deleted_account_is_named_keeps_its_credit_and_is_not_made_again() {
    let ledger = with_labs();
    let told = import(&ledger, "tern", "kelp:30 ines rafa");
    assert!(told.contains("dune is gone from tern") && told.contains("hourbook account close dune"), "{told}");
    has(&ledger.json("account show dune"), json!({ "deleted_on": ["tern"], "shares": 0, "members": {} }));
    has(&ledger.json("balance dune"), json!({ "available": "1000" }));
    ledger.run("status").exits(0).says("on tern: dune");
    assert_eq!(controls(&ledger, "tern", "dune"), Value::Null);

    assert!(import(&ledger, "tern", "kelp:30 ines rafa, dune:10 noor").contains("dune is back on tern."));
    has(&ledger.json("account show dune"), json!({ "deleted_on": [], "shares": 10 }));
    assert!(may_run(&ledger, "dune", "noor"));
}

#[test]
fn a_dump_that_did_not_change_undoes_no_merge_and_no_removal() {
    let ledger = with_labs();
    ledger.json("account merge dune kelp --reason test");
    ledger.json("account remove-member kelp rafa --reason test");
    for (cluster, accounts) in [
        ("tern", "kelp:30 ines rafa, dune:10 noor"),
        ("tern", "kelp:9 ines rafa, dune:10 noor"),
        ("gull", "kelp:1 rafa"),
    ] {
        assert!(import(&ledger, cluster, accounts).contains("were removed and stay so: rafa."));
        assert_eq!(members(&ledger, "kelp"), ["ines", "noor"]);
    }
    import(&ledger, "tern", "kelp:9 ines, dune:10 noor");
    assert!(import(&ledger, "tern", "kelp:9 ines rafa, dune:10 noor").contains("kelp gains: rafa."));
    ledger.assert_audit_passes();
}

#[test]
fn where_both_changed_the_ledgers_value_stands_and_status_says_so() {
    let ledger = with_labs();
    ledger.json("account open dune --shares 77");
    import(&ledger, "tern", "kelp:31 ines rafa, dune:12 noor");
    assert_eq!(["kelp", "dune"].map(|name| ledger.json(&format!("account show {name}"))["shares"].clone()), [31, 77]);
    ledger.run("status").exits(0).says("the shares of dune became 12 on tern; the ledger's 77 stands");
    has(&controls(&ledger, "tern", "dune"), json!({ "shares": 77 }));

    import(&ledger, "tern", "kelp:31 ines rafa, dune:77 noor");
    import(&ledger, "tern", "dune:5 noor, kelp<dune:31 ines rafa");
    has(&ledger.json("account show dune"), json!({ "shares": 5 }));
    has(&ledger.json("account show kelp"), json!({ "parent": "dune" }));
}

#[test]
fn a_dump_that_has_lost_much_needs_force_and_new_accounts_wait_for_credit() {
    let ledger = with_labs();
    import(&ledger, "tern", "kelp:30 ines rafa, dune:10 noor, reef:1 a b c d");
    has(&ledger.json("status"), json!({ "waiting_for_credit": ["reef"] }));
    ledger.write("tree.cfg", dump("tern", "kelp:30 ines rafa, dune:10 noor"));
    ledger.run("account import tree.cfg").exits(1).says("5 of the 11 associations of tern are gone").says("--force");
    assert_eq!(members(&ledger, "reef").len(), 4);
    ledger.run("account import tree.cfg --force").exits(0).says("reef loses: a, b, c, d.");
}

fn used_by(ledger: &Ledger) -> Vec<[String; 2]> {
    let rows = ledger.items("usage --by user").into_iter();
    rows.map(|row| ["user", "charged"].map(|field| row[field].as_str().unwrap().into())).collect()
}

#[test]
fn a_login_is_one_person_in_any_case() {
    for (listed, in_message) in [("mlee", "MLee"), ("MLee", "MLEE")] {
        let ledger = Ledger::new("");
        import(&ledger, "tern", &format!("kelp:1 {listed}"));
        ledger.json("grant kelp 1000 --at 2026-01-01");
        ledger.json("account add-member kelp mLEE --cap 50 --reason test");
        let job = Job { user: in_message.into(), ..Job::hour(1, "kelp", "2026-03-01", 80) };
        ledger.write("end.jsonl", job.end_message().to_string());
        ledger.json("import end.jsonl");
        for user in ["mlee", "MLee"] {
            ledger.run(&format!("quote -A kelp --user {user} -n 1 -t 60")).says("0 is left of the user's cap of 50");
        }
        let row = Job { user: "mlee".into(), ..job }.row();
        has(&ledger.import_rows(&[row]), json!({ "duplicates": 1, "flagged": 0 }));
        assert_eq!(
            (members(&ledger, "kelp"), used_by(&ledger)),
            (vec![listed.into()], vec![[listed.into(), "80".into()]])
        );
        ledger.assert_audit_passes();
    }
}

#[test]
fn a_renamed_user_keeps_their_runs_cap_roles_and_contact_whichever_side_is_first() {
    for is_slurm_first in [false, true] {
        let ledger = with_labs();
        ledger.json("account add-member kelp ines --cap 50 --reason test");
        ledger.json("role add ines finance --reason test");
        ledger.json("contact set ines --email ines@example.edu");
        ledger.import_rows(&[Job::hour(1, "kelp", "2026-03-01", 30).row()]);
        if is_slurm_first {
            import(&ledger, "tern", "kelp:30 iruiz rafa, dune:10 noor");
        }
        ledger.run("user rename inez iruiz --reason test").exits(1).says("names inez");
        ledger.run("user rename ines iruiz --reason test --dry-run").exits(0).says("Runs: 1");
        assert_eq!(used_by(&ledger)[0][0], "ines");
        ledger.json("user rename ines iruiz --reason test");
        ledger.import_rows(&[Job { user: "iruiz".into(), ..Job::hour(2, "kelp", "2026-03-02", 20) }.row()]);
        import(&ledger, "tern", "kelp:30 iruiz rafa, dune:10 noor");

        assert_eq!(used_by(&ledger), [["iruiz", "50"]]);
        assert_eq!(ledger.items("jobs --user iruiz").len(), 2);
        has(&ledger.json("account show kelp"), json!({ "members": { "iruiz": "50", "rafa": null } }));
        assert!(!may_run(&ledger, "kelp", "iruiz"));
        assert_eq!([&ledger.items("role list")[0]["user"], &ledger.items("contact list")[0]["user"]], ["iruiz"; 2]);
        ledger.run("user rename rafa ines --reason test").exits(1).says("old login of iruiz");
        ledger.json("user rename iruiz ines --reason test");
        assert_eq!(used_by(&ledger), [["ines", "50"]]);
        ledger.assert_audit_passes();
    }
}

#[test]
fn a_reopened_account_has_the_credit_that_its_close_ended() {
    for fate in ["forfeit", "repay"] {
        let [ledger, twin] = [(); 2].map(|()| {
            let ledger = Ledger::new("--policy hpc3");
            ledger.json("account open kelp --at 2026-01-05");
            ledger.json("purchase kelp 100000 --at 2026-02-01");
            ledger.import_rows(&[Job::hour(1, "kelp", "2026-03-01", 30).row()]);
            ledger
        });
        ledger.run("account reopen kelp --reason test").exits(1).says("not closed");
        ledger.json(&format!("account close kelp --purchased {fate} --at 2026-03-10 --reason test"));
        ledger.json("close 2026-03");
        let closed_month = ["statement kelp --month 2026-03", "finance roll-forward --month 2026-03"]
            .map(|line| (line, ledger.json(line)));
        has(&ledger.json("balance kelp"), json!({ "available": "0" }));
        ledger.json("account reopen kelp --reason test");

        let [reopened, never_closed] = [&ledger, &twin].map(|ledger| ledger.json("balance kelp"));
        has(&reopened, json!({ "available": never_closed["available"], "lots": never_closed["lots"] }));
        closed_month.iter().for_each(|(line, before)| assert_eq!(&ledger.json(line), before, "{line}"));
        let [reopened, never_closed] =
            [&ledger, &twin].map(|ledger| ledger.items("finance roll-forward").pop().unwrap());
        assert_eq!(reopened["closing"], never_closed["closing"]);
        assert!(!reopened["closing"].is_null());
        ledger.assert_audit_passes();
    }
}

#[test]
fn on_a_terminal_a_close_asks_first() {
    let ledger = with_labs();
    for (answer, code) in [("", 1), ("n", 1), ("y", 0)] {
        let close = format!("{} --data data account close kelp --reason test", env!("CARGO_BIN_EXE_hourbook"));
        let mut shell = std::process::Command::new("sh");
        shell.arg("-c").arg(format!("echo {answer} | script --quiet --return --command '{close}' /dev/null"));
        crate::harness::Ran::of(shell.current_dir(ledger.path("")))
            .exits(code)
            .says("1,000.00 granted SU")
            .says("Close it?");
        assert_eq!(ledger.json("account show kelp")["closed"].is_null(), code != 0);
    }
}

#[test]
fn a_retired_cluster_blocks_no_close_until_it_is_heard_again() {
    let ledger = Ledger::new("");
    let (token, served) = (ledger.token("agent"), ledger.serve(""));
    let sweep = |from: &str, through: &str| {
        let swept =
            json!({ "swept": { "from": format!("{from}T00:00:00Z"), "through": format!("{through}T00:00:00Z") } });
        let request = served.request(reqwest::Method::POST, "/v1/clusters/old/sweeps").bearer_auth(&token);
        assert_eq!(crate::harness::answer(request.json(&swept)).0, 200);
    };
    sweep("2026-01-01", "2026-02-10");
    ledger.run("close 2026-03").exits(1).says("retire it");
    ledger.run("cluster retire olde --reason test").exits(1).says("no cluster olde");
    ledger.run("cluster retire old --reason test").exits(0).says("reconciled through 2026-02-10");
    ledger.json("close 2026-03");
    sweep("2026-05-01", "2026-06-01");
    ledger.run("close 2026-04").exits(1).says("only through 2026-02-10");
    ledger.assert_audit_passes();
}

#[test]
fn a_removed_member_stays_out_under_the_accounts_new_name() {
    let ledger = with_labs();
    ledger.json("account remove-member kelp rafa --reason test");
    ledger.json("account rename kelp wrack --reason test");
    import(&ledger, "tern", "wrack:30 ines rafa, dune:10 noor");
    assert_eq!(members(&ledger, "wrack"), ["ines"]);
}

#[test]
fn two_clusters_are_not_joined_and_an_old_login_gets_nothing() {
    let ledger = with_labs();
    import(&ledger, "gull", "kelp:5 tomo");
    ledger.run("cluster join gull tern --reason test").exits(1).says("look like two clusters");
    ledger.json("user rename ines iruiz --reason test");
    ledger.run("token create mine --user ines").exits(1).says("old login of iruiz");
}
