//! Who MUNGE says a caller is, and what they see.

use std::{fs, time::Duration};

use hourbook_engine::sha256;
use reqwest::{Method, blocking::Client};
use serde_json::{Value, json};

use super::LoginNode;
use crate::{
    harness::{Job, Ran, answer, has, http},
    service::rest::operations_of,
};

impl LoginNode {
    fn credential(&self, user: &str, flags: &str, request: &str) -> String {
        let (socket, hash) = (self.lab.path("munge/sock"), sha256(&[request.as_bytes()]));
        let line = format!("as {user} munge -S {} -s 'hourbook request {hash}' {flags}", socket.display());
        self.lab.run(&line).exits(0).stdout.trim().into()
    }

    fn send(&self, method: Method, target: &str, credential: &str) -> (u16, Value) {
        self.send_with(method, target, &format!("Munge {credential}"))
    }

    /// By the service's Unix socket, since its address answers only inside the cluster.
    fn send_with(&self, method: Method, target: &str, authorization: &str) -> (u16, Value) {
        let address: Value =
            serde_json::from_slice(&fs::read(self.ledger.data().join("service.json")).unwrap()).unwrap();
        drop(http());
        let client = Client::builder().no_proxy().tls_certs_only([]).unix_socket(address["socket"].as_str().unwrap());
        let request = client.build().unwrap().request(method, format!("http://localhost{target}"));
        answer(request.header("authorization", authorization))
    }

    fn ask(&self, user: &str, method: Method, target: &str) -> (u16, Value) {
        self.send(method.clone(), target, &self.credential(user, "", &format!("{method} {target}")))
    }
}

/// `cfd`, which was once `flow`, is what bob must not see. He has run there, and is not on its list.
#[test]
#[ignore = "needs Slurm"]
fn users_read_their_own_accounts_and_no_others() {
    let node = LoginNode::start();
    for line in [
        "grant physics 100 --at 2025-01-01",
        "grant chem 200 --at 2025-01-01",
        "grant cfd 7777777777 --at 2025-01-01",
        "account open flow",
        "account merge flow cfd --reason joined",
        "account owner chem erin --reason head",
    ] {
        node.ledger.json(line);
    }
    let runs =
        [(1, "physics", "alice"), (2, "physics", "bob"), (3, "chem", "alice"), (4, "cfd", "dave"), (5, "cfd", "bob")];
    let row = |(id, account, user): (u32, _, &str)| {
        Job { user: user.into(), ..Job::hour(id, account, "2025-03-01", id) }.row()
    };
    node.ledger.import_rows(&runs.map(row));
    node.hold(6, "cfd", "dave", 1);
    node.hold(7, "physics", "bob", 1);

    each_command_works_without_a_token(&node);
    every_route_keeps_to_the_caller(&node);
    a_foreign_name_is_answered_as_an_unknown_one(&node);
    a_credential_serves_one_request_once(&node);
    proofs_are_only_of_the_callers_own_entries(&node);

    munge_gives_no_role_but_owner(&node);

    node.ledger.json("account remove-member physics bob --reason left");
    node.run("bob", "balance physics").exits(1).says("you have no account physics");
    assert_eq!(node.listed("bob", "jobs -A physics", "job"), "2 7");
}

fn munge_gives_no_role_but_owner(node: &LoginNode) {
    for role in ["admin", "owner"] {
        node.ledger.json(&format!("role add erin {role} --reason trusted"));
    }
    has(
        &node.json("erin", "project create Urchins --school arts --department design")["project"],
        json!({ "owner": "erin" }),
    );
    node.run("erin", "grant chem 5").exits(1).says("with the role admin");
    let token = node.json("erin", "token create laptop")["token"].as_str().unwrap().to_owned();
    let (_, me) = node.send_with(Method::GET, "/v1/me", &format!("Bearer {token}"));
    has(&me, json!({ "user": "erin", "roles": ["owner"] }));
}

fn each_command_works_without_a_token(node: &LoginNode) {
    for (user, accounts) in [("alice", "chem physics"), ("bob", "physics"), ("erin", "cfd chem"), ("nobank", "")] {
        assert_eq!(node.listed(user, "balance", "account"), accounts, "{user}");
    }
    assert_eq!(node.listed("bob", "balance --user bob", "account"), "physics");
    has(&node.json("bob", "balance physics"), json!({ "balance": "97", "held": "2" }));

    for (line, jobs) in [
        ("jobs", "2 5 7"),
        ("jobs --days 3", "7"),
        ("jobs -A physics", "1 2 7"),
        ("jobs -A cfd", "5"),
        ("jobs -A cfd --status held", ""),
        ("jobs --user alice", "1"),
        ("jobs --user dave", ""),
        ("explain 1", "1"),
        ("explain 5", "5"),
    ] {
        let (answer, wanted) = (node.json("bob", line), Vec::from_iter(jobs.split_whitespace().rev()));
        let found = answer["items"].as_array().unwrap().iter().map(|item| &item.get("run").unwrap_or(item)["job"]);
        assert_eq!(Vec::from_iter(found), wanted, "{line}");
    }

    has(&node.json("bob", "quote -n 2 -t 60"), json!({ "account": "physics", "cost": "2", "allowed": true }));
    node.ledger.json("account add-member physics bob --cap 5 --reason thrift");
    node.run("bob", "quote -n 2 -t 60").exits(0).says("the user's cap of 5");
    has(&node.json("alice", "quote -A physics -n 2 -t 60"), json!({ "allowed": true }));
    node.run("alice", "quote -t 60").exits(2).says("chem, physics").says("-A NAME");
    node.run("nobank", "quote -t 60").exits(1).says("no open account");
    for line in ["quote -t 60 --user alice", "balance --user alice"] {
        node.run("bob", line).exits(1).says("signed in as bob");
    }
    for user in ["bob", "root"] {
        node.run(user, "grant physics 5").exits(1).says("with the role admin");
        node.run(user, "balance cfd").exits(1).says("you have no account cfd");
    }
}

fn every_route_keeps_to_the_caller(node: &LoginNode) {
    let (journal, (_, description)) = (node.ledger.journal(), node.ask("bob", Method::GET, "/v1/openapi.json"));
    let walk = |name, job| {
        let mut answered = Vec::new();
        for (method, route) in operations_of(&description, name, job) {
            let period = if route.ends_with("/statement") { "?from=2025-01-01&to=2099-01-01" } else { "" };
            let (status, body) = node.ask("bob", method.clone(), &format!("{route}{period}"));
            // A refusal repeats the name that it was given.
            let body = body.to_string().replace(&format!("you have no account {name};"), "");
            let body = body.replace(&format!("there is no token {name};"), "");
            let shown = ["dave", "7777777", "chem\""].into_iter().find(|secret| body.contains(secret));
            assert!(shown.is_none() || route == "/v1/openapi.json", "{route}: {body}");
            // Writes that are open to people want a body, or a token that is not there.
            let refusals = if method == Method::GET { [200, 403, 404] } else { [403, 404, 415] };
            assert!(refusals.contains(&status), "{method} {route}: {body}");
            answered.extend((status == 200).then_some(route));
        }
        answered.sort();
        answered
    };
    let always = [
        "/healthz",
        "/readyz",
        "/v1/audit/checkpoint",
        "/v1/audit/checkpoints",
        "/v1/audit/consistency/1",
        "/v1/audit/keys",
        "/v1/balances",
        "/v1/efficiency",
        "/v1/efficiency/runs",
        "/v1/job-choices",
        "/v1/me",
        "/v1/me/tokens",
        "/v1/offers",
        "/v1/openapi.json",
        "/v1/projects",
        "/v1/quote",
        "/v1/reports/unused",
        "/v1/requests",
        "/v1/runs",
        "/v1/usage",
        "/v1/waiting",
        "/v1/warnings",
    ];
    assert_eq!(walk("cfd", "4"), always);
    assert_eq!(walk("dave", "6"), always);
    let mut own = walk("physics", "1");
    own.retain(|route| !always.contains(&route.as_str()));
    let physics = ["", "/balance", "/billing", "/history", "/months", "/statement"]
        .map(|part| format!("/v1/accounts/physics{part}"));
    assert_eq!(own, [&physics[..], &["/v1/jobs/1".into()]].concat());
    assert_eq!(node.ledger.journal(), journal);

    // A cursor of dave's shows bob nothing more.
    let (_, page) = node.ask("dave", Method::GET, "/v1/runs?account=cfd&limit=1");
    let (_, rest) =
        node.ask("bob", Method::GET, &format!("/v1/runs?account=cfd&cursor={}", page["next"].as_str().unwrap()));
    assert_eq!(Vec::from_iter(rest["items"].as_array().unwrap().iter().map(|run| &run["job"])), ["5"]);
}

fn proofs_are_only_of_the_callers_own_entries(node: &LoginNode) {
    node.ledger.json("transfer physics chem 1 --reason shared");
    let (journal, mut proven) = (node.ledger.journal(), Vec::new());
    let refusal = |seq: usize| node.ask("bob", Method::GET, &format!("/v1/audit/inclusion/{seq}"));
    let unknown = refusal(99_999).1["detail"].as_str().unwrap().to_owned();
    for (line, seq) in journal.lines().zip(1..) {
        let ((status, answer), entry) = (refusal(seq), serde_json::from_str::<Value>(line).unwrap());
        if status == 200 {
            assert_eq!(answer["line"], line);
            proven.push(json!([entry["kind"], entry["facts"]["report"]["job"]]));
        } else {
            assert_eq!(answer["detail"], unknown.replace("99999", &seq.to_string()));
        }
    }
    assert_eq!(
        json!(proven),
        json!([["grant", null], ["charge", 1], ["charge", 2], ["charge", 5], ["hold", 7], ["terms", null]])
    );
}

fn a_foreign_name_is_answered_as_an_unknown_one(node: &LoginNode) {
    let told = |line: &str, name: &str| {
        let Ran { code, stdout, stderr } = node.run("carol", &line.replace("NAME", name));
        (code, (stdout + &stderr).replace(name, "NAME"))
    };
    for line in [
        "balance NAME",
        "balance --subtree NAME",
        "jobs -A NAME",
        "jobs -A NAME --from 2026-01-01 --to 2025-01-01",
        "jobs --subtree NAME",
        "quote -A NAME -t 1",
    ] {
        // An account, its old name, a slip for it, and the parent of carol's own.
        for name in ["cfd", "flow", "cfdd", "science"] {
            assert_eq!(told(line, name), told(line, "zzzzzzzz"), "{line}, {name}");
        }
    }
    for line in ["explain NAME", "jobs NAME"] {
        assert_eq!(told(line, "4"), told(line, "999"), "{line}");
    }
    assert_eq!(node.ask("carol", Method::GET, "/v1/waiting?account=cfd").0, 404);
    assert_eq!(node.ask("carol", Method::GET, "/v1/waiting?account=chem&user=alice").0, 403);
    assert_eq!(node.ask("carol", Method::GET, "/v1/quote?account=chem&account=cfd").0, 400);
}

fn a_credential_serves_one_request_once(node: &LoginNode) {
    let refuses = |credential: &str, words: &str| {
        let (status, problem) = node.send(Method::GET, "/v1/balances", credential);
        assert!(status == 401 && problem["detail"].as_str().unwrap().contains(words), "{words}: {problem}");
    };
    let credential = node.credential("bob", "", "GET /v1/balances");
    assert_eq!(node.send(Method::GET, "/v1/balances", &credential).0, 200);
    refuses(&credential, "used before");
    for request in ["GET /v1/runs", "POST /v1/balances", "GET /v1/balances?limit=1"] {
        refuses(&node.credential("bob", "", request), "made for something else");
    }
    let empty = node.lab.run(&format!("as bob munge -n -S {}", node.lab.path("munge/sock").display())).exits(0).stdout;
    refuses(empty.trim(), "made for something else");
    refuses("MUNGE:AAAA:", "not valid here");
    refuses(&node.credential("root", "--uid=59999", "GET /v1/balances"), "uid 59999 has no login name");
    let brief = node.credential("bob", "--ttl=1", "GET /v1/balances");
    // Asking whether it has expired would use it up.
    std::thread::sleep(Duration::from_secs(3));
    refuses(&brief, "out of date");
}
