//! Several units in one account, and rates that Slurm's billing cannot equal. No hook helps here.

use serde_json::json;

use super::Site;
use crate::{
    harness::{Ledger, Ran, eventually, has},
    lab::Lab,
};

const NO_CREDIT: &str = "AssocGrpBillingMinutes";
const NO_GPU_CREDIT: &str = "AssocGrpGRESMinutes";

const POLICY: &str = r#"
rates = [
  { partitions = ["gpu"], unit = "gpu-hour", gpu = 1 },
  { partitions = ["fat"], unit = "fat-hour", largest = { core = 1, memory_gib = 0.5 }, round = "up" },
  { core = 1 },
]
credit = { default_kind = "lab", cycle_months = 12, until_used_percent = 150 }
kinds = { lab = {}, yearly = { period_grant = 2 } }
"#;

#[test]
#[ignore = "needs Slurm"]
fn each_unit_stops_only_its_own_jobs() {
    let partitions = "PartitionName=cpu Nodes=c[1-2] Default=YES MaxTime=600
PartitionName=fat Nodes=c3 MaxTime=600
PartitionName=gpu Nodes=g1 MaxTime=600";
    let ledger = Ledger::unmade();
    ledger.write("policy.toml", POLICY);
    ledger.run("init --policy policy.toml").exits(0);
    ledger.run("account open cfd --kind yearly").exits(0);
    let site = Site::start(Lab::start(&[("PARTITIONS", partitions)]), ledger, "");
    site.agent("doctor").exits(1).says("add MAX_TRES to PriorityFlags");
    site.follow_setup();
    eventually("the new weights", || {
        site.lab.run("scontrol show partition fat").stdout.contains("Mem=0.5G").then_some(())
    });
    site.agent("doctor")
        .exits(0)
        .says("rate number 2 costs up to 100% more than Slurm counts")
        .says("one counter for SU and fat-hour");

    gpus_have_a_counter_of_their_own(&site);
    units_on_one_counter_take_turns(&site);

    // A grant of 2 SU, of which 150% may be used.
    site.ledger.run("grant cfd 100 --unit fat-hour").exits(0);
    site.agent("sync").exits(0);
    site.await_controller("cfd", "billing=180(");
    site.assert_runs("dave", "-n 3 -t 60");
    site.assert_waits("dave", "-n 4 -t 60", NO_CREDIT);
}

fn gpus_have_a_counter_of_their_own(site: &Site) {
    let (lab, ledger) = (&site.lab, &site.ledger);
    ledger.run("grant physics 10").exits(0);
    ledger.run("grant physics 100 --unit fat-hour").exits(0);
    ledger.run("grant chem 2 --unit gpu-hour").exits(0);
    ledger.run("account add-member chem alice --cap 0.5 --unit gpu-hour --reason test").exits(0);
    site.sync();
    assert_eq!(site.association("physics", "", "GrpTRESMins").unwrap(), "billing=600,gres/gpu=0");
    site.await_controller("chem", "gres/gpu=30(");

    let without_gpu_credit = site.assert_waits("bob", "-p gpu -G 1 -t 60", NO_GPU_CREDIT);
    site.assert_runs("bob", "-n 8 -t 60");
    site.assert_runs("carol", "-p gpu -G 1 -c 8 -t 60");
    for (user, flags, reason) in [("carol", "-t 1", NO_CREDIT), ("alice", "-A chem -p gpu -G 1 -t 31", NO_GPU_CREDIT)] {
        lab.run(&format!("scancel {}", site.assert_waits(user, flags, reason))).exits(0);
    }
    let why = Ran::of(&mut lab.inside(&ledger.command(["why", &without_gpu_credit]))).exits(0);
    why.says("credit for GPUs").says("1.00 gpu-hour if it runs");

    ledger.run("grant physics 1.5 --unit gpu-hour").exits(0);
    site.agent("sync").exits(0);
    lab.wait_until(&without_gpu_credit, "COMPLETED");
    eventually("the GPU's charge", || {
        site.agent("sweep");
        let balance = ledger.json("balance physics --unit gpu-hour");
        (balance["held"] == "0" && balance["balance"] != "1.5").then(|| has(&balance, json!({ "unit": "gpu-hour" })))
    });
}

/// `chem` gets SU and has no fat-hours, so its billing is shut until a job that it can pay for waits.
fn units_on_one_counter_take_turns(site: &Site) {
    let (lab, ledger) = (&site.lab, &site.ledger);
    ledger.run("grant chem 10").exits(0);
    site.agent("sync").exits(0);
    let unpaid = site.assert_waits("carol", "-p fat -c 4 --mem=1G -t 60", NO_CREDIT);
    let paid = site.assert_waits("carol", "-n 3 -t 60", NO_CREDIT);
    site.agent("sync").exits(0);
    lab.wait_until(&paid, "COMPLETED");
    site.agent("sync").exits(0);
    lab.wait_until(&unpaid, &format!("PENDING {NO_CREDIT}"));

    // Enough for this job, though a job that Slurm counts alike could cost twice as much.
    ledger.run("grant chem 4 --unit fat-hour").exits(0);
    site.agent("sync").exits(0);
    lab.wait_until(&unpaid, "COMPLETED");
}
