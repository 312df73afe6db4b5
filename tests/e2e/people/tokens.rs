//! What a token outlives, and whom the journal names.

use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Ledger, Ran, Served, answer, has, hourbook};

#[track_caller]
fn with(served: &Served, token: &str, line: &str) -> Ran {
    Ran::of(
        hourbook()
            .args(line.split(' '))
            .args(["--server", &served.url, "--output", "json"])
            .env("HOURBOOK_TOKEN", token),
    )
}

fn secret(issued: Value) -> String {
    issued["token"].as_str().unwrap().into()
}

fn works(served: &Served, token: &str) -> bool {
    answer(served.request(Method::GET, "/v1/me").bearer_auth(token)).0 == 200
}

#[test]
fn a_token_ends_with_the_one_that_it_was_made_with() {
    let ledger = Ledger::new("");
    let (first, other) = (ledger.json("token create first --role admin --expires 1d"), ledger.token("auditor"));
    let served = ledger.serve("");
    let second = with(&served, first["token"].as_str().unwrap(), "token create second --role admin")
        .exits(0)
        .says("note:")
        .json();
    assert_eq!(second["expires_at"], first["expires_at"]);
    let third = secret(with(&served, &secret(second), "token create third --user ines --expires 30d").exits(0).json());
    let fourth = with(&served, &third, "token create fourth").exits(0).json();
    assert_eq!(fourth["expires_at"], first["expires_at"]);

    let also = ledger.json("token revoke first")["also"].clone();
    assert_eq!(
        Vec::from_iter(also.as_array().unwrap().iter().map(|token| &token["name"])),
        ["second", "third", "fourth"]
    );
    assert_eq!([&secret(fourth), &third, &other].map(|token| works(&served, token)), [false, false, true]);
    ledger.assert_audit_passes();
}

#[test]
fn a_restored_backups_tokens_are_off_until_they_are_confirmed_at_the_folder() {
    let (ledger, restored) = (Ledger::new(""), Ledger::unmade());
    let [leaked, kept] = ["admin", "agent"].map(|role| ledger.token(role));
    ledger.json("backup old.tar.zst");
    ledger.json("token revoke admin");
    restored.run(&format!("restore {}", ledger.path("old.tar.zst").display())).exits(0).says("confirm tokens");
    let served = restored.serve("");
    assert!(!works(&served, &leaked) && !works(&served, &kept));
    restored.run("status").exits(0).says("tokens of a restored backup are off (2)");

    let new = secret(restored.json("token create new --role admin"));
    with(&served, &new, "confirm tokens").exits(1).says("at the ledger's folder");
    assert_eq!(restored.items("confirm tokens --dry-run").len(), 2);
    assert!(!works(&served, &kept));
    restored.json("token revoke admin");
    assert_eq!(restored.items("confirm tokens").len(), 1);
    served.stop();
    let served = restored.serve("");
    assert!(!works(&served, &leaked) && works(&served, &kept));
}

#[test]
fn a_login_that_changes_hands_loses_its_tokens() {
    let ledger = Ledger::new("");
    let token_of = |user: &str| secret(ledger.json(&format!("token create t --user {user}")));
    let [taken, freed, kept] = ["ines", "olga", "tomo"].map(|user| {
        ledger.json(&format!("sign-in bind {user} sub-{user}"));
        token_of(user)
    });
    let served = ledger.serve("");
    for change in ["bind ines another", "unbind olga", "bind tomo sub-tomo"] {
        ledger.json(&format!("sign-in {change}"));
    }
    assert_eq!([taken, freed, kept].map(|token| works(&served, &token)), [false, false, true]);
}

#[test]
fn finance_cannot_approve_its_own_request_by_a_purchase_that_names_it() {
    let ledger = Ledger::new("--policy hpc3");
    ledger.json("account open kelp");
    ledger.json("account owner kelp ines --reason test");
    let [own, other] = ["ines", "olga"].map(|user| {
        ledger.json(&format!("role add {user} finance --reason test"));
        secret(ledger.json(&format!("token create t --user {user}")))
    });
    let served = ledger.serve("");
    let asked = with(&served, &own, "request purchase kelp 100000 --fund f --reason test").exits(0).json();
    let order = json!({ "amount": "100000", "price": "0", "request": asked["entry"] });
    let buy =
        |token| answer(served.request(Method::POST, "/v1/accounts/kelp/purchases").bearer_auth(token).json(&order)).0;
    assert_eq!([buy(&own), buy(&other)], [403, 200]);
}

#[test]
fn plain_http_beyond_this_machine_must_be_chosen() {
    let ledger = Ledger::new("");
    for address in ["0.0.0.0:0", "[::]:0", "192.0.2.1:8470"] {
        ledger.run(&format!("serve --listen {address}")).exits(2).says("in the clear").says("--plain-http");
    }
}

#[test]
fn the_journal_names_whoever_ran_sudo() {
    let ledger = Ledger::unmade();
    let by = |person: &str, line: &str| {
        let mut command: Command = ledger.command(line.split(' '));
        Ran::of(command.env("SUDO_USER", person).env("SUDO_UID", "54321")).exits(0);
    };
    by("ines", "init");
    by("olga", "account open kelp");
    let served = ledger.serve("");
    by("tomo", "grant kelp 5");
    by("token:admin", "grant kelp 5");
    served.stop();
    let actors = Vec::from_iter(ledger.journal().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let actors = Vec::from_iter(
        actors.iter().map(|entry| entry["actor"].as_str().unwrap()).filter(|it| !it.starts_with("system:")),
    );
    assert_eq!(actors[..3], ["ines", "olga", "tomo"]);
    assert_ne!(actors[3], "token:admin");
    has(&ledger.json("balance kelp"), json!({ "balance": "10" }));
}
