//! The centres that rank and gate instead of prepaying.

use jiff::{Timestamp, ToSpan};

use super::Site;
use crate::{
    harness::{Job, Ledger},
    lab::Lab,
};

/// Yesterday's, on another cluster.
fn used(site: &Site, account: &'static str, user: &str, partition: &'static str, nodes: u32) {
    let job = Job {
        user: user.into(),
        partition,
        start: Timestamp::now() - 24.hours(),
        ..Job::hour(nodes, account, "2026-01-01", nodes)
    };
    site.ledger.import_rows(&[job.row().replace("node=1", &format!("node={nodes}"))]);
}

#[test]
#[ignore = "needs Slurm"]
fn nova_pushes_shares_priorities_node_caps_and_the_low_qos() {
    let lab =
        Lab::start(&[("PARTITIONS", "PartitionName=nova Nodes=c[1-3] Default=YES\nPartitionName=free Nodes=c[1-3]")]);
    let ledger = Ledger::unmade();
    let nova = hourbook_types::policy::preset("nova").unwrap();
    ledger.write("policy.toml", nova.replace(r#"past_allocation = "ranks_lower""#, r#"past_allocation = "low_qos""#));
    ledger.run("init --policy policy.toml").exits(0);
    let site = Site::start(lab, ledger, "");
    let (lab, ledger) = (&site.lab, &site.ledger);
    ledger.run("hardware add physics --nodes 3 --cores-per-node 32 --price 30000").exits(0);
    ledger.run("hardware add chem --nodes 1 --cores-per-node 32 --price 10000").exits(0);
    used(&site, "chem", "carol", "nova", 2_000);
    site.agent("doctor").exits(1).says("QOS low does not exist").says("node caps would hold on partition free");
    site.run_setup_commands();
    lab.run("scontrol update partition=free qos=uncapped").exits(0);
    site.sync();

    let shown = |account| site.association(account, "", "Share,Priority,GrpTRES,GrpTRESMins").unwrap();
    assert_eq!(["physics", "chem", "cfd"].map(shown), ["30000|1001|node=2|", "10000|363|node=2|", "0|1|node=0|"]);
    lab.run("sacctmgr -nP show assoc where user=bob format=Priority").says("1001");
    site.await_controller("cfd", "node=0(");
    site.assert_waits("bob", "-N 3 -t 5", "AssocGrpNodeLimit");
    site.assert_waits("dave", "-t 5", "AssocGrpNodeLimit");
    site.assert_runs("erin", "-p free -N 3 -t 5");
    let sent_low = lab.submit("carol", "-t 5", "true");
    assert_eq!(lab.run(&format!("squeue -h -t all -j {sent_low} -o %q")).stdout, "low\n");
    lab.run("as carol sbatch -q normal --wrap true").exits(1).says("Invalid qos");

    ledger.run("hardware add chem --nodes 4 --cores-per-node 32 --price 40000").exits(0);
    site.sync();
    assert_eq!(site.association("chem", "carol", "QOS,DefaultQOS").unwrap(), "|");
}

#[test]
#[ignore = "needs Slurm"]
fn phoenix_gates_a_partition_and_a_qos_and_limits_no_credit() {
    let lab = Lab::start(&[("PARTITIONS", "PartitionName=cpu Nodes=c[1-3] Default=YES\nPartitionName=test Nodes=g1")]);
    lab.run("sacctmgr -i add qos long").exits(0);
    let site = Site::start(lab, Ledger::new("--policy phoenix"), "");
    let (lab, ledger) = (&site.lab, &site.ledger);
    used(&site, "cfd", "dave", "cpu", 100);
    for account in ["physics", "cfd"] {
        ledger.run(&format!("account approve {account} long --reason test")).exits(0);
    }
    site.sync();
    assert_eq!(site.association("physics", "", "GrpTRESMins").unwrap(), "");
    site.await_controller("cfd", "GrpJobs=0(");
    site.assert_runs("bob", "-q long -p test -G 1 -t 5");
    ["carol", "dave"].iter().for_each(|user| _ = lab.run(&format!("as {user} sbatch -q long --wrap true")).exits(1));
    site.assert_runs("dave", "-t 5");
    let gated = site.assert_waits("dave", "-p test -G 1 -t 5", "AssocGrpJobsLimit");

    used(&site, "chem", "carol", "cpu", 100_000);
    site.agent("sync").exits(0);
    lab.wait_until(&gated, "COMPLETED");
    site.changes("--priority");
    lab.run("sacctmgr -nP show assoc where user=dave format=Partition,Priority").says("|99");
    assert!(!lab.run("sacctmgr -nP show assoc where user=dave format=Partition").stdout.contains("test"));
}

#[test]
#[ignore = "needs Slurm"]
fn nyu_brings_a_project_its_people_and_its_special_resource_to_slurm() {
    let partitions = "PartitionName=cpu Nodes=c[1-3] Default=YES\nPartitionName=tandon_gpu Nodes=g1 PriorityTier=10";
    let site = Site::start(Lab::start(&[("PARTITIONS", partitions)]), Ledger::new("--policy nyu"), "");
    let (lab, ledger) = (&site.lab, &site.ledger);
    site.run_setup_commands();
    lab.run("scontrol update partition=tandon_gpu allowqos=tandon_gpu").exits(0);
    ledger.json("project create Kelp --school tandon --department cse --owner alice");
    ledger.json("project add 1 bob");
    let request = ledger.json("request resource 1 tandon_gpu --reason training")["entry"].clone();
    ledger.json(&format!("request approve {request}"));
    site.sync();

    assert_eq!(site.association("pr_1_tandon_gpu", "", "ParentName,GrpTRESMins").unwrap(), "cse|");
    site.await_controller("pr_1_tandon_gpu", "bob");
    site.assert_runs("bob", "-A pr_1_general -t 5");
    site.assert_runs("bob", "-A pr_1_tandon_gpu -q tandon_gpu -p tandon_gpu -G 1 -t 5");
    lab.run("as bob sbatch -A pr_1_general -q tandon_gpu --wrap true").exits(1).says("Invalid qos");
    lab.run("as carol sbatch -A pr_1_general --wrap true").exits(1).says("Invalid account");

    ledger.json("project remove 1 bob");
    ledger.json("project end 1");
    site.agent("sync").exits(0);
    assert_eq!(
        ["pr_1_general", "pr_1_tandon_gpu"].map(|account| site.association(account, "bob", "User")),
        [None, None]
    );
    site.await_controller("pr_1_general", "GrpJobs=0(");
    site.assert_waits("alice", "-A pr_1_general -t 5", "AssocGrpJobsLimit");
}
