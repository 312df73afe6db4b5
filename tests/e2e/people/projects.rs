//! Projects, requests and personal tokens, on the command line.

use serde_json::{Value, json};

use crate::harness::{Job, Ledger, Ran, Served, has, hourbook};

/// Someone with a personal token.
pub struct Person {
    url: String,
    pub token: String,
}

impl Person {
    pub fn new(ledger: &Ledger, served: &Served, login: &str, roles: &[&str]) -> Self {
        roles.iter().for_each(|role| _ = ledger.json(&format!("role add {login} {role} --reason staff")));
        let token = ledger.json(&format!("token create first --user {login}"))["token"].as_str().unwrap().into();
        Self { url: served.url.clone(), token }
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(
            hourbook().args(line.split_whitespace()).args(["--server", &self.url]).env("HOURBOOK_TOKEN", &self.token),
        )
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --output json")).exits(0).json()
    }

    #[track_caller]
    pub fn asks(&self, line: &str) -> u64 {
        self.json(&format!("request {line} --reason needed"))["request"]["number"].as_u64().unwrap()
    }

    #[track_caller]
    fn column(&self, line: &str, field: &str) -> Value {
        self.json(line)["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
    }
}

#[test]
fn an_owner_gets_a_special_resource_and_an_inspector_finds_its_use() {
    let ledger = Ledger::new("--policy nyu");
    let served = ledger.serve("");
    let person = |login, roles| Person::new(&ledger, &served, login, roles);
    let (pia, mo, noor) = (person("pia", &["owner"]), person("mo", &[]), person("noor", &["approver:tandon_gpu"]));
    mo.run("project create Kelp --school tandon --department cse").exits(1).says("needs the role owner");
    pia.run("project create Kelp --school tandon --department cse --owner mo").exits(1).says("only an admin");
    pia.run("project create Kelp --school tandon --department cse").exits(0).says("pr_1_general");
    pia.json("project create Teaching --school stern --department finance --course");
    pia.json("project add 1 mo");

    let (wanted, other) = (pia.asks("resource 1 tandon_gpu"), pia.asks("resource 1 cds_gpu"));
    assert_eq!(noor.column("request list --queue", "number"), json!([wanted]));
    noor.run(&format!("request approve {other}")).exits(1).says("no request");
    pia.run(&format!("request approve {wanted}")).exits(1).says("approver:tandon_gpu");
    noor.run(&format!("request approve {wanted}")).exits(0).says("approved");
    pia.run(&format!("request withdraw {other}")).exits(0).says("withdrawn");
    assert_eq!(mo.column("balance", "account"), json!(["pr_1_general", "pr_1_tandon_gpu"]));
    has(&mo.json("quote -A pr_1_tandon_gpu -q tandon_gpu -t 60"), json!({ "allowed": true }));
    has(&mo.json("quote -A pr_1_general -q tandon_gpu -t 60"), json!({ "allowed": false }));

    let runs = [(1, "pr_1_general", 2), (2, "pr_1_tandon_gpu", 4), (3, "pr_2_general", 8)];
    ledger.import_rows(&runs.map(|(id, account, cpus)| Job::hour(id, account, "2026-01-05", cpus).row()));
    let (dean, chief) = (person("dean", &["inspector:tandon"]), person("chief", &["inspector"]));
    assert_eq!(chief.column("usage --by school", "charged"), json!(["8", "6"]));
    let [found] = &dean.json("usage --by school,department,project")["items"].as_array().unwrap().clone()[..] else {
        panic!("the dean sees one project")
    };
    has(found, json!({ "school": "tandon", "department": "cse", "project": "1", "charged": "6", "wait_seconds": 60 }));
    assert_eq!(dean.column("usage", "charged"), json!(["6"]));
    dean.run("fairshare").exits(0).says("pr_1_general");
    assert_eq!(dean.column("jobs --project 1", "job"), json!(["2", "1"]));

    pia.run("project add 1 pia zoe mo").exits(0).says("zoe");
    has(&pia.json("project show 1")["people"], json!({ "pia": "owner", "zoe": "member" }));
    pia.json("project remove 1 mo");
    mo.run("project show 1").exits(1).says("no project 1");
    assert_eq!(mo.column("usage", "charged"), json!(["0"]));
    pia.run("project end 1 --after 2020-01-01").exits(1).says("the project began on");
    pia.json("project end 1");
    pia.run("quote -A pr_1_general -t 60").exits(0).says("its project ended");
    pia.run("request credit pr_1_general 5 --reason late").exits(1).says("have it renewed first");
    pia.run("project end 1 --never").exits(1).says("only an admin");
    ledger.json("role remove dean inspector:tandon --reason moved");
    assert_eq!(dean.column("usage", "charged"), json!(["0"]));

    ledger.run("audit report").exits(0).says("made mo member of project 1");
    served.stop();
    ledger.assert_audit_passes();
}

#[test]
fn the_owner_of_a_lab_asks_for_credit_and_a_purchase() {
    let ledger = Ledger::new("--policy hpc3");
    ledger.json("account open kelp");
    ledger.json("account owner kelp pia --reason head");
    let served = ledger.serve("");
    let person = |login, roles| Person::new(&ledger, &served, login, roles);
    let (pia, noor) = (person("pia", &["approver:credit"]), person("noor", &["approver:credit"]));
    let finn = person("finn", &["finance"]);

    let (credit, purchase) = (pia.asks("credit kelp 900"), pia.asks("purchase kelp 50000 --fund NSF-1 --order PO-2"));
    pia.run(&format!("request approve {credit}")).exits(1).says("someone else");
    finn.run(&format!("request approve {credit}")).exits(1).says("approver:credit");
    noor.run(&format!("request approve {purchase}")).exits(1).says("no request");
    noor.run(&format!("request approve {credit} --amount 901")).exits(1).says("at most the 900 SU");
    noor.json(&format!("request approve {credit} --amount 600"));
    noor.run(&format!("request approve {credit}")).exits(1).says("was approved by noor");
    pia.run("request list").exits(0).says("600 SU given");
    let entry = finn.json(&format!("request approve {purchase}"))["entry"].clone();
    has(&pia.json("balance kelp"), json!({ "granted": "100600", "purchased": "50000" }));
    finn.run(&format!("receipt {entry}")).exits(0).says("NSF-1").says("PO-2").says("500.00");
}

#[test]
fn a_projects_accounts_have_its_people_and_no_others() {
    let ledger = Ledger::new("--policy nyu");
    ledger.json("project create Kelp --school tandon --department cse --owner pia");
    ledger.json("project add 1 max --as manager");
    ledger.json("project add 1 tomo");
    ledger.json("project remove 1 tomo");
    let stale = "Parent - 'root'\nAccount - 'tandon'\nAccount - 'small'\nParent - 'tandon'\nAccount - 'cse'\n\
                 Parent - 'cse'\nAccount - 'pr_1_general'\nParent - 'pr_1_general'\nUser - 'tomo'\nParent - 'small'\nUser - 'sam'\n";
    ledger.write("tree.cfg", format!("Cluster - 'tern'\n{stale}"));
    ledger.json("account import tree.cfg");
    ledger.run("account add-member pr_1_general eve --reason x").exits(1).says("use `hourbook project`");
    let served = ledger.serve("");
    let (tomo, dean) =
        (Person::new(&ledger, &served, "tomo", &[]), Person::new(&ledger, &served, "dean", &["inspector:small"]));
    assert_eq!(tomo.column("balance", "account"), json!([]));

    ledger.json("account rename small tiny --reason x");
    dean.run("role mine").exits(0).says("inspector:tiny");
    ledger.json("account merge tiny pr_1_general --reason x");
    assert_eq!(dean.column("balance", "account"), json!([]));
    let people = ledger.json("project add 1 max")["project"]["people"].clone();
    assert_eq!(people, json!({ "max": "manager", "pia": "owner", "sam": "member" }));
    served.stop();
    ledger.assert_audit_passes();
}

#[test]
fn no_project_hangs_below_a_lab_and_no_approver_decides_for_their_own() {
    let ledger = Ledger::new("");
    let tree = "Parent - 'root'\nAccount - 'smithlab'\nParent - 'smithlab'\nUser - 'smith'\nAccount - 'smithlab-gpu'\n";
    ledger.write("tree.cfg", format!("Cluster - 'tern'\n{tree}"));
    ledger.json("account import tree.cfg");
    let served = ledger.serve("");
    let noor = Person::new(&ledger, &served, "noor", &["owner", "approver:credit"]);
    noor.run("project create Squat --school smithlab --department mine").exits(1).says("no school");

    noor.json("project create Kelp --school a --department b");
    noor.json("project add 1 tomo --as owner");
    let credit = Person::new(&ledger, &served, "tomo", &[]).asks("credit pr_1_general 900");
    noor.run(&format!("request approve {credit}")).exits(1).says("someone else");
    noor.json("project remove 1 noor");
    noor.json(&format!("request approve {credit}"));
}

#[test]
fn each_person_has_tokens_and_idempotency_keys_of_their_own() {
    let ledger = Ledger::new("");
    let served = ledger.serve("");
    let [pia, mo] = ["pia", "mo"].map(|login| Person::new(&ledger, &served, login, &["owner"]));
    let create = "project create Kelp --school a --department b --idempotency-key same";
    assert_eq!([&pia, &mo, &pia].map(|person| person.json(create)["project"]["number"].clone()), [1, 2, 1]);

    let (first, made) = (pia.json("token list")["items"][0].clone(), pia.json("token create laptop --expires 300d"));
    assert_eq!(made["expires_at"], first["expires_at"], "a token cannot outlive the one that made it");
    assert_eq!(mo.column("token list", "name"), json!(["first"]));
    mo.run("token revoke laptop").exits(1).says("no token laptop");
    mo.run("token create boss --role admin").exits(1).says("needs the role admin");
    mo.run("token create theirs --user pia").exits(1).says("needs the role admin");
    ledger.run("token create long --user pia --expires 400d").exits(1).says("366 days");

    mo.json("token revoke first");
    mo.run("role mine").exits(1).says("revoked");
    pia.run("role mine").exits(0).says("You are pia, with owner.");
    ledger.json("token revoke first --user pia");
    pia.run("role mine").exits(1).says("revoked");
}
