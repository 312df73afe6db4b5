//! Several places that spend one account's credit: two clusters, two names, and a parent's users.

use serde_json::json;

use super::Site;
use crate::{
    harness::{Ledger, Ran, agent_program, eventually, has},
    lab::Lab,
};

const NO_CREDIT: &str = "PENDING AssocGrpBillingMinutes";

/// Jobs of 1 SU each, which run until they are cancelled.
fn flood(lab: &Lab, user: &str, account: &str, count: usize) {
    (0..count).for_each(|_| _ = lab.submit(user, &format!("-A {account} -n 1 -t 60"), "sleep 3000"));
}

/// How many run, once Slurm has considered them all.
fn running(lab: &Lab) -> usize {
    let states = eventually("Slurm to consider every job", || {
        let states = lab.run("squeue -h -o '%T %r'").stdout;
        states.lines().all(|line| line.starts_with("RUNNING") || line == NO_CREDIT).then_some(states)
    });
    states.matches("RUNNING").count()
}

fn cancel_all(lab: &Lab) {
    lab.run("scancel --state=PENDING --partition=cpu").exits(0);
    lab.run("scancel --partition=cpu").exits(0);
    eventually("the queue to empty", || lab.run("squeue -h").stdout.is_empty().then_some(()));
}

#[test]
#[ignore = "needs Slurm"]
fn two_clusters_start_no_more_than_the_balance_pays_for() {
    let site = Site::start(Lab::start(&[]), Ledger::new(""), "--plain-http");
    let (lab, ledger) = (&site.lab, &site.ledger);
    let (other, address) = lab.start_another("gull");
    let program = other.install(&agent_program());
    let sync_other = || {
        let mut agent = other.command([&program]);
        agent.args(["sync", "--server", &format!("http://{address}:8470"), "--state"]).arg(other.path("agent"));
        Ran::of(agent.env("HOURBOOK_TOKEN", &site.token)).exits(0);
    };
    let sync_both = || {
        site.agent("sync").exits(0);
        sync_other();
    };
    let both = || running(lab) + running(&other);
    ledger.json("grant physics 10");

    // The second cluster gets nothing while the first has it all, and the ledger hears of no job on either.
    sync_both();
    site.await_controller("physics", "billing=600(");
    flood(&other, "bob", "physics", 12);
    assert_eq!(running(&other), 0);
    flood(lab, "alice", "physics", 3);
    eventually("the credit to be spent", || {
        sync_both();
        assert!(both() <= 10);
        (both() == 10).then_some(())
    });

    // With one agent down, the other hands out only what is new.
    [lab, &other].into_iter().for_each(cancel_all);
    ledger.json("grant chem 8");
    (0..2).for_each(|_| sync_both());
    flood(&other, "carol", "chem", 10);
    flood(lab, "carol", "chem", 10);
    eventually("each to spend its half", || ((running(lab), running(&other)) == (4, 4)).then_some(()));
    ledger.json("grant chem 2");
    eventually("the new credit to be spent", || {
        site.agent("sync").exits(0);
        assert!(both() <= 10);
        (both() == 10).then_some(())
    });
    (0..2).for_each(|_| sync_both());
    assert_eq!(both(), 10);

    // A job that needs the whole balance gets it.
    ledger.json("grant cfd 6");
    (0..2).for_each(|_| sync_both());
    let whole = other.submit("dave", "-n 6 -t 60", "sleep 3000");
    other.wait_until(&whole, NO_CREDIT);
    let younger = lab.submit("erin", "-n 4 -t 60", "sleep 3000");
    (0..2).for_each(|_| sync_both());
    other.wait_until(&whole, "RUNNING");
    lab.wait_until(&younger, NO_CREDIT);

    // A retired cluster's part goes to the others.
    ledger.json("grant cfd 1000");
    (0..2).for_each(|_| sync_both());
    ledger.json("cluster retire gull --reason test");
    site.agent("sync").exits(0);
    assert_eq!(site.association("cfd", "", "GrpTRESMins").unwrap(), format!("billing={}", 1006 * 60));
}

#[test]
#[ignore = "needs Slurm"]
fn two_names_and_a_parents_users_start_no_more_than_the_balance_pays_for() {
    let site = Site::start(Lab::start(&[]), Ledger::new(""), "");
    let (lab, ledger) = (&site.lab, &site.ledger);
    lab.run("sacctmgr -i add user dave,erin account=science").exits(0);
    ledger.json("grant physics 4");
    ledger.json("grant science 4");
    ledger.json("account rename physics optics --reason test");
    site.sync();
    has(&ledger.json("account show optics"), json!({ "parent": "science", "shares": 30 }));
    assert_eq!(site.association("optics", "bob", "Share").unwrap(), "3");
    site.await_controller("optics", "billing=120(");

    for (user, account) in [("alice", "physics"), ("bob", "optics"), ("dave", "science"), ("erin", "science")] {
        flood(lab, user, account, 4);
    }
    eventually("each to spend its half", || (running(lab) == 8).then_some(()));
    site.agent("sync").exits(0);
    assert_eq!(running(lab), 8);

    cancel_all(lab);
    ledger.json("grant optics 6");
    site.agent("sync").exits(0);
    let whole = lab.submit("alice", "-A physics -n 9 -t 60", "sleep 3000");
    lab.wait_until(&whole, NO_CREDIT);
    site.agent("sync").exits(0);
    lab.wait_until(&whole, "RUNNING");
}
