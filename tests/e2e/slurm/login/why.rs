//! `hourbook why`.

use std::process::Command;

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use super::LoginNode;
use crate::harness::{Ledger, Ran, has};

const SHORT: &str = "PENDING AssocGrpBillingMinutes";

impl LoginNode {
    #[track_caller]
    fn why(&self, user: &str, job: &str) -> Vec<Value> {
        self.json(user, &format!("why {job}"))["items"].as_array().unwrap().clone()
    }

    #[track_caller]
    fn shorten(&self, user: &str, answer: &Value) {
        self.lab.run(&format!("as {user} {}", answer["shorten"].as_str().unwrap())).exits(0);
    }
}

#[test]
#[ignore = "needs Slurm"]
fn a_pending_job_is_explained_and_the_advice_starts_it() {
    let node = LoginNode::start();
    let (lab, ledger) = (&node.lab, &node.ledger);
    // Slurm wants the limit to be more than what is needed.
    lab.run("sacctmgr -i modify account physics set GrpTRESMins=billing=1801").exits(0);
    ledger.json("grant physics 30");
    let holder = lab.submit("bob", "-n 10 -t 120", "sleep 600");
    lab.wait_until(&holder, "RUNNING");
    node.hold(holder.parse().unwrap(), "physics", "bob", 10);

    let job = lab.submit("alice", "-A physics -n 2 -c 2 -t 10:00:00", "sleep 600");
    lab.wait_until(&job, SHORT);
    let answer = node.why("alice", &job).remove(0);
    has(&answer["bank"], json!({ "cost": "40", "available": "10", "shortfall": "30", "longest_limit_seconds": 9_000 }));
    has(&answer["bank"]["holds"][0], json!({ "job": holder, "user": "bob", "amount": "20" }));
    let told = node.run("alice", &format!("SQUEUE_USERS=bob why {job}")).exits(0);
    told.says("does not cover the whole time limit").says("TimeLimit=02:30:00").says("None is due").says("bob");
    let day = (Timestamp::now() + 240.hours()).strftime("%F").to_string();
    ledger.json(&format!("grant physics 35 --at {day}"));
    node.run("alice", &format!("why {job}")).says(&format!("35.00 SU on {day}, by deposit. That makes 45.00, enough"));
    has(&node.why("dave", &job)[0], json!({ "reason": "AssocGrpBillingMinutes", "bank": null, "shorten": null }));

    several_parts_are_explained_together(&node);
    node.shorten("alice", &answer);
    lab.wait_until(&job, "RUNNING");
    node.run("alice", &format!("why {job}")).exits(0).says("not pending: it is RUNNING");
    lab.run(&format!("scancel {job}")).exits(0);
    lab.wait_until(&job, "CANCELLED");
    node.run("alice", &format!("why {job}")).exits(0).says("not pending: it is CANCELLED");
    node.run("alice", "why 9999").exits(1).says("Slurm shows no job 9999");

    ledger.json("grant chem 100");
    only_a_job_that_asks_for_whole_nodes_is_priced_by_them(&node);
    let held = lab.submit("carol", "--hold -p gpu -G volta:2 --mem 64000M -t 30", "true");
    has(&node.why("carol", &held)[0]["bank"], json!({ "cost": "32.5", "allowed": true }));
    node.run("carol", &format!("why {held}")).says("put on hold").says("The bank has nothing against this job");
    ledger.json("account add-member chem carol --cap 13 --reason thrift");
    node.run("carol", &format!("why {held}")).says("19.50 too little").says("TimeLimit=00:12:00");
    ledger.json("account freeze chem --reason unpaid");
    node.run("carol", &format!("why {held}")).says("is frozen (unpaid)").says("No time limit is short enough");
}

fn only_a_job_that_asks_for_whole_nodes_is_priced_by_them(node: &LoginNode) {
    for (flags, is_exclusive) in [("", false), ("--exclusive=user", false), ("--exclusive", true)] {
        let job = node.lab.submit("carol", &format!("--hold -n 2 -t 60 {flags}"), "true");
        let notes = node.why("carol", &job)[0]["bank"]["notes"].to_string();
        assert_eq!(notes.contains("whole nodes may cost more"), is_exclusive, "{flags}: {notes}");
    }
    let requeued = node.lab.submit("carol", "-t 5", "sleep 600");
    node.lab.wait_until(&requeued, "RUNNING");
    node.lab.run(&format!("scontrol requeuehold State=SpecialExit {requeued}")).exits(0);
    node.lab.wait_until(&requeued, "SPECIAL_EXIT");
    node.run("carol", &format!("why {requeued}")).says("pending on account chem");
}

/// `physics` has 10 SU available. The jobs are held, so that none takes them.
fn several_parts_are_explained_together(node: &LoginNode) {
    let lab = &node.lab;
    let limits = |job: &str| {
        let listed = lab.run(&format!("squeue -h -r -j {job} -o %i=%l")).exits(0).stdout;
        let mut limits: Vec<_> = listed.lines().map(|line| line.trim_start_matches(job)).collect();
        limits.sort();
        limits.join(" ")
    };
    let array = lab.submit("bob", "--hold --array 1-5:2%2 -n 5 -t 300", "true");
    has(&node.why("bob", &format!("{array}_3"))[0]["bank"], json!({ "shortfall": "15" }));
    node.run("bob", &format!("why {array}_2")).exits(1).says("Slurm shows no job");
    node.shorten("bob", &node.why("bob", &array)[0]);
    assert_eq!(limits(&array), "_1=2:00:00 _3=2:00:00 _5=2:00:00");

    // Either component could be paid for alone.
    let mixed = lab.submit("bob", "--hold -n 6 -t 60 : -n 8 -t 60", "true");
    let second_by_own_id = (mixed.parse::<u32>().unwrap() + 1).to_string();
    for id in [&mixed, &format!("{mixed}+1"), &second_by_own_id] {
        let shortfalls = node.why("bob", id).into_iter().map(|part| part["bank"]["shortfall"].clone());
        assert_eq!(Vec::from_iter(shortfalls), ["4", "4"], "{id}");
    }
    node.run("bob", &format!("why {mixed}+2")).exits(1).says("Slurm shows no job");
    node.shorten("bob", node.why("bob", &mixed).iter().find(|part| part["job"] == format!("{mixed}+1")).unwrap());
    assert_eq!(limits(&mixed), "+0=1:00:00 +1=30:00");
    lab.run(&format!("scancel {array} {mixed}")).exits(0);
}

#[test]
fn trouble_with_squeue_is_never_taken_for_an_unknown_job() {
    let ledger = Ledger::new("");
    let why = || Ran::of(ledger.command(["why", "7", "--output", "json"]).env("PATH", ledger.path("")));
    let squeue_does = |script: &str| {
        ledger.write("script", format!("#!/bin/sh\n{script}\n"));
        // By another process: a file that this one has open for writing cannot be run while other tests fork.
        Ran::of(Command::new("install").args(["-m755", "script", "squeue"]).current_dir(ledger.path(""))).exits(0);
    };
    why().exits(1).says("cannot ask Slurm").says("squeue was not found");
    squeue_does("echo 'Unable to contact slurm controller' >&2; exit 1");
    why().exits(1).says("cannot ask Slurm").says("Unable to contact");
    squeue_does("echo 7 PENDING");
    why().exits(1).says("cannot read what squeue says");

    // An admin may ask about anyone's job.
    ledger.json("account open kelp");
    ledger.json("grant kelp 3");
    let fields =
        "7 PENDING ines kelp tern cpu normal 1:00:00 1 4 4 NO NO cpu=4,mem=62.50G,node=1 'a|b' Priority 1 '*' 0";
    squeue_does(&format!(r"printf '%s\037' {fields}"));
    has(&why().exits(0).json()["items"][0], json!({ "shorten": "scontrol update JobId=7 TimeLimit=00:45:00" }));

    // Too little by under a hundredth must not read as enough.
    ledger.json("grant kelp 0.996");
    let told = Ran::of(ledger.command(["why", "7"]).env("PATH", ledger.path(""))).exits(0);
    told.says("3.99 SU: a balance of 3.99").says("Short by     0.01 SU");
}
