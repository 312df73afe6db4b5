//! The REST API over TCP.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use reqwest::{Method, blocking::multipart::Form};
use serde_json::{Value, json};

use crate::harness::{Job, Ledger, Ran, Served, answer, capture, eventually, has, hourbook};

/// Every method and route that the description has, with its parameters filled in.
fn operations(served: &Served) -> Vec<(Method, String)> {
    operations_of(&answer(served.request(Method::GET, "/v1/openapi.json")).1, "nobody", "1")
}

pub fn operations_of(description: &Value, name: &str, job: &str) -> Vec<(Method, String)> {
    let paths = description["paths"].as_object().unwrap().iter();
    let filled = |path: &str| {
        path.replace("{name}", name)
            .replace("{seq}", "1")
            .replace("{entry}", "1")
            .replace("{number}", "1")
            .replace("{job}", job)
            .replace("{project}", "1")
            .replace("{request}", "1")
            .replace("{list}", "unused")
    };
    paths
        .flat_map(|(path, item)| {
            item.as_object().unwrap().keys().map(|method| (method.to_uppercase().parse().unwrap(), filled(path)))
        })
        .collect()
}

#[test]
fn only_health_checks_and_the_description_answer_a_stranger() {
    let ledger = Ledger::new("");
    let served = ledger.serve("");
    let mut open = Vec::new();
    for (method, route) in
        operations(&served).into_iter().chain([(Method::GET, "/v1/nothing".into()), (Method::PUT, "/v1/usage".into())])
    {
        let response = served.request(method, &route).bearer_auth("hb_guess").send().unwrap();
        if response.status() == 401 {
            assert_eq!(response.headers()["content-type"], "application/problem+json");
        } else {
            open.push((route, response.status().as_u16()));
        }
    }
    open.sort();
    assert_eq!(open, [("/healthz".into(), 200), ("/readyz".into(), 200), ("/v1/openapi.json".into(), 200)]);

    let mut stream = TcpStream::connect(served.url.trim_start_matches("http://")).unwrap();
    stream.write_all(b"POST /v1/imports HTTP/1.1\r\nHost: test\r\nContent-Length: 999999\r\n\r\n").unwrap();
    let mut status_line = [0; 12];
    stream.read_exact(&mut status_line).unwrap();
    assert_eq!(&status_line, b"HTTP/1.1 401", "it is answered although its body never comes");
}

#[test]
fn a_token_ends_when_it_is_revoked_or_expires() {
    let ledger = Ledger::new("");
    let served = ledger.serve("");
    let status = |token: &str| answer(served.request(Method::GET, "/v1/usage").bearer_auth(token)).0;
    let token = ledger.token("inspector");
    assert_eq!(status(&token), 200);
    ledger.json("token revoke inspector");
    assert_eq!(status(&token), 401);
    assert!(!ledger.journal().contains(&token));

    let lasting = ledger.run("token create lasting --role inspector --expires 90d").exits(0).stdout;
    let brief = ledger.run("token create brief --role inspector --expires 3s").exits(0).stdout;
    eventually("the token to expire", || (status(brief.trim()) == 401).then_some(()));
    assert_eq!(status(lasting.trim()), 200);
    ledger.run("token create old --role admin --expires 2020-01-01").exits(1).says("in the future");
}

#[test]
fn cursors_walk_every_list_without_loss_or_repeat() {
    let ledger = Ledger::new("");
    ledger.import(&[&capture("26.05-kafka/sacct.json")], &[]).exits(0);
    let (token, served) = (ledger.token("admin"), ledger.serve(""));
    for route in [
        "accounts?",
        "balances?",
        "usage?by=user,gpu_type&",
        "runs?",
        "entries?",
        "entries?order=newest&account=cfd&",
        "fairshare?",
    ] {
        let get = |more: &str| answer(served.request(Method::GET, &format!("/v1/{route}{more}")).bearer_auth(&token)).1;
        let (whole, mut walked, mut page) = (get("limit=10000"), Vec::new(), get("limit=2"));
        loop {
            walked.extend(page["items"].as_array().unwrap().clone());
            let Some(cursor) = page["next"].as_str() else { break };
            page = get(&format!("limit=2&cursor={cursor}"));
        }
        assert!(walked.len() > 2, "{route}");
        has(&whole, json!({ "items": walked, "next": null, "seq": 53 }));
    }
}

#[test]
fn usage_is_filtered_and_grouped() {
    let ledger = Ledger::new("");
    ledger.import(&[&capture("26.05-kafka/sacct.json")], &[]).exits(0);
    Ran::of(ledger.command(["account", "import"]).arg(capture("26.05-kafka/sacctmgr-dump.cfg"))).exits(0);
    ledger.import_rows(&[Job { seconds: 86_400, ..Job::hour(900, "chem", "2025-02-28", 2) }.row()]);
    let (token, served) = (ledger.token("inspector"), ledger.serve(""));
    let check = |query: &str, wanted: &[Value]| {
        let (_, page) = answer(served.request(Method::GET, &format!("/v1/usage?{query}")).bearer_auth(&token));
        assert_eq!(page["items"].as_array().map(Vec::len), Some(wanted.len()), "{page}");
        wanted.iter().enumerate().for_each(|(place, item)| has(&page["items"][place], item.clone()));
    };
    check(
        "by=subtree&cluster=lab",
        &[json!({ "subtree": "eng", "cpu_seconds": 457 }), json!({ "subtree": "science", "cpu_seconds": 514 })],
    );
    check(
        "by=account&subtree=science&from=2026-01-01",
        &[json!({ "account": "chem", "runs": 11 }), json!({ "account": "physics", "runs": 22 })],
    );
    check(
        "by=month&user=ines&partition=standard&qos=normal",
        &[
            json!({ "month": "2025-02", "runs": 1, "cpu_seconds": 86_400, "charged": "48" }),
            json!({ "month": "2025-03", "runs": 0, "cpu_seconds": 86_400, "charged": "0" }),
        ],
    );
    check("by=day&to=2025-03-01", &[json!({ "day": "2025-02-28", "node_seconds": 43_200 })]);
    check("account=physics&gpu_type=kepler", &[json!({ "gpu_seconds": 5 })]);
}

#[test]
fn a_bad_request_gets_a_problem_and_appends_nothing() {
    let ledger = Ledger::new("");
    ledger.json("account open kelp");
    let (token, served) = (ledger.token("admin"), ledger.serve(""));
    let (before, grants) = (ledger.journal(), "/v1/accounts/kelp/grants");
    for (route, body, status, words) in [
        ("/v1/usage?acount=kelp", None, 400, "no parameter \"acount\""),
        ("/v1/usage?by=colour", None, 422, "by: \"colour\" is not one of"),
        ("/v1/usage?from=yesterday", None, 400, "from"),
        ("/v1/runs?limit=0", None, 422, "limit"),
        ("/v1/runs?cursor=22", None, 422, "cursor"),
        ("/v1/entries/99", None, 404, "no entry 99"),
        ("/v1/accounts/nobody/balance", None, 404, "no account nobody"),
        ("/v1/accounts/%00/balance", None, 400, "control characters"),
        ("/v1/nothing", None, 404, "no such route"),
        (grants, Some("{".to_owned()), 400, "JSON"),
        (grants, Some(r#"{"amount": "ten"}"#.into()), 422, "amount"),
        (grants, Some(r#"{"amount": "10", "date": "2025-01-01"}"#.into()), 422, "unknown field `date`"),
        (grants, Some(format!(r#"{{"amount": {}}}"#, "[".repeat(100_000))), 422, "amount"),
        (grants, Some(" ".repeat((2 << 20) + 1)), 413, "limit"),
        ("/v1/accounts/kelp/grants?dryrun=true", Some(r#"{"amount": "10"}"#.into()), 400, "no parameter"),
        ("/v1/reallocations", Some(r#"{"dry_run": true}"#.into()), 400, "no body is taken"),
        ("/v1/imports", Some("{}".into()), 415, "curl -F"),
    ] {
        let request =
            served.request(if body.is_some() { Method::POST } else { Method::GET }, route).bearer_auth(&token);
        let (found, problem) =
            answer(request.header("content-type", "application/json").body(body.unwrap_or_default()));
        assert_eq!((found, &problem["status"]), (status, &json!(status)), "{route}: {problem}");
        assert!(problem["detail"].as_str().unwrap().contains(words), "{route}: {problem}");
    }
    let form = Form::new().file("file", capture("26.05-kafka/sacct.json")).unwrap().text("dry_run", "true");
    let (_, problem) = answer(served.request(Method::POST, "/v1/imports").bearer_auth(&token).multipart(form));
    has(&problem, json!({ "status": 422, "field": "file" }));
    assert_eq!(ledger.journal(), before);
}

#[test]
fn the_command_line_works_against_a_server_and_the_journal_names_the_token() {
    let ledger = Ledger::new("");
    let (admin, inspector, served) = (ledger.token("admin"), ledger.token("inspector"), ledger.serve(""));
    let run = |token: &str, words: &[&str]| {
        let mut command = hourbook();
        command.env("HOURBOOK_MUNGE_SOCKET", ledger.path("no-munged"));
        Ran::of(command.args(words).env("HOURBOOK_SERVER", &served.url).env("HOURBOOK_TOKEN", token))
    };
    let dump = capture("26.05-kafka/sacct.json");
    run(&inspector, &["import", &dump]).exits(1).says("needs the role admin or agent");
    run("", &["usage"]).exits(1).says("HOURBOOK_TOKEN");
    run(&admin, &["import", &dump]).exits(0);
    run(&admin, &["account", "open", "a/b?c#d"]).exits(0);
    run(&inspector, &["balance", "a/b?c#d"]).exits(0).says("a/b?c#d, now");
    run(&admin, &["audit", "verify"]).exits(0).says("All 55 entries");
    has(&ledger.items("entries --kind charge --limit 1")[0], json!({ "actor": "token:admin" }));

    let metrics = served.request(Method::GET, "/metrics").bearer_auth(&inspector).send().unwrap().text().unwrap();
    assert!(metrics.contains("hourbook_charged_runs 48\n"), "{metrics}");
    served.stop();
}

#[test]
fn every_error_has_a_code() {
    let ledger = Ledger::new("");
    ledger.json("account open kelp");
    let (admin, inspector, served) = (ledger.token("admin"), ledger.token("inspector"), ledger.serve(""));
    let grant = |account: &str, amount: &str| {
        served.request(Method::POST, &format!("/v1/accounts/{account}/grants")).json(&json!({ "amount": amount }))
    };
    let keyed = |amount| grant("kelp", amount).bearer_auth(&admin).header("idempotency-key", "once");
    assert_eq!(answer(keyed("1")).0, 200);
    for (request, status, code) in [
        (grant("kelp", "1"), 401, "unauthenticated"),
        (grant("kelp", "1").bearer_auth(&inspector), 403, "forbidden"),
        (grant("nobody", "1").bearer_auth(&admin), 404, "unknown_account"),
        (grant("kelp", "0").bearer_auth(&admin), 422, "invalid_field"),
        (keyed("2"), 409, "idempotency_key_reused"),
        (served.request(Method::GET, "/v1/entries/999").bearer_auth(&admin), 404, "not_found"),
        (served.request(Method::PUT, "/v1/status").bearer_auth(&admin), 405, "wrong_method"),
    ] {
        let (found, problem) = answer(request);
        assert_eq!((found, &problem["code"]), (status, &json!(code)), "{problem}");
    }
}
