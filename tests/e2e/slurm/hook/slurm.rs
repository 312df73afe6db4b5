//! The hook in a real slurmctld.

use std::fs;

use super::{Bank, redated};
use crate::{
    harness::{Ran, repository},
    lab::Lab,
};

const PARTITIONS: &str = "PartitionName=cpu Nodes=c[1-3] Default=YES DefaultTime=120 MaxTime=2-00:00:00
PartitionName=gpu Nodes=g1 MaxTime=60
PartitionName=free Nodes=c[1-3] MaxTime=60";

const POLICY: &str = r#"
rates = [{ partitions = ["free"] }, { core = 1, memory_gib = 0.25, gpu_types = { kepler = 8, volta = 32 } }]

[admission]
default_partition = "cpu"
nodes.plain = { cores = 32, memory_gib = 250, gpus = 0, features = ["plain"] }
nodes.gpu = { cores = 32, gpus = 4, least_cores_per_gpu = 2, most_cores_per_gpu = 8, features = ["fast"] }
partitions = [{ names = ["gpu"], nodes = ["gpu"] }, { nodes = ["plain"], most_hours = 24, most_nodes = 2 }]
"#;

/// Each is for half an hour, unless it says otherwise.
const REQUESTS: [&str; 30] = [
    "",
    "-n 40",
    "-n 70",
    "-N 2",
    "-N 3",
    "-N 1-3",
    "-N 3 -n 2",
    "-N 1 -n 33",
    "-n 3 -c 4",
    "--ntasks-per-node=4",
    "-N 2 --ntasks-per-node=4 -c 2",
    "-N 1-2 --ntasks-per-node=4",
    "-n 8 --ntasks-per-node=4",
    "-N 2 --exclusive",
    "--exclusive=user",
    "--mem=0",
    "-N 2 --mem=3G",
    "-n 3 --mem-per-cpu=333",
    "-t 1-00:01:00",
    "-t 0",
    "-q NORMAL -p free,cpu",
    "-C fast",
    "-G 1",
    "-p gpu",
    "-p gpu -G kepler:2 --cpus-per-gpu=3 --mem-per-gpu=2G",
    "-p gpu --gres=gpu",
    "-p gpu --gres=gpu:kepler:2 -n 2",
    "-p gpu --gpus-per-node=volta:2 -c 16",
    "-p gpu --gpus-per-task=1 -n 2 -c 2",
    "-p gpu --gpus-per-task=2 -G 4",
];

fn sbatch(lab: &Lab, flags: &str) -> Ran {
    lab.run(&format!("as alice sbatch {flags} --wrap true"))
}

/// One test, since a cluster takes long to start. `physics` is alice's default account, and `chem` her other.
#[test]
#[ignore = "needs Slurm, and root"]
fn slurm_refuses_what_a_quote_refuses() {
    let bank = Bank::new(POLICY, "lab");
    let lab = Lab::start(&[
        ("HOOK", repository("infra/slurm").to_str().unwrap()),
        ("EXTRA_CONF", "JobSubmitPlugins=lua"),
        ("PARTITIONS", PARTITIONS),
        ("HOURBOOK_SNAPSHOT", bank.snapshot_path().to_str().unwrap()),
    ]);
    lab.copy_tree_to(&bank.ledger);

    a_grant_lets_a_refused_job_in(&lab, &bank);
    flags_are_read_as_a_quote_reads_them(&lab, &bank);
    a_queued_job_cannot_be_moved_to_an_empty_account(&lab);

    bank.store(&redated(&bank.refresh(), -301));
    sbatch(&lab, "-A chem").exits(0);
    assert!(fs::read_to_string(lab.path("log/slurmctld.log")).unwrap().contains("s old; see that hourbook-agent"));
}

fn a_grant_lets_a_refused_job_in(lab: &Lab, bank: &Bank) {
    bank.refresh();
    sbatch(lab, "-n 4").exits(1).says("needs 8 SU for its whole time limit of 02:00:00, and account physics has 0 SU");
    lab.run("as alice srun -n 4 true").exits(1).says("Hourbook refuses this job.");
    lab.wait_until(&lab.submit("alice", "-p free", "true"), "COMPLETED");

    bank.run("grant physics 7");
    bank.refresh();
    sbatch(lab, "-n 4").exits(1).says("passes now is -t 01:45:00");
    sbatch(lab, "-n 1 : -n 4").exits(1).says("needs 8 SU");
    sbatch(lab, "--hold --array=1-9 -n 4 -t 01:45:00").exits(0);
    sbatch(lab, "--hold --overcommit -n 64").exits(0);
    sbatch(lab, "--hold --overcommit -N 1 --ntasks-per-node=64").exits(0);

    bank.run("grant physics 1");
    bank.refresh();
    lab.wait_until(&lab.submit("alice", "-n 4", "true"), "COMPLETED");
}

/// `physics` can pay for any of them. `chem` can pay for none, so its refusals give the cost.
fn flags_are_read_as_a_quote_reads_them(lab: &Lab, bank: &Bank) {
    bank.run("grant physics 100000");
    for flags in REQUESTS {
        bank.refresh();
        let quote = bank.ledger.json(&format!("quote --user alice -A physics -t 30 {flags}"));
        let submitted = sbatch(lab, &format!("--hold -t 30 {flags}"));
        let found = (submitted.code == 0, !submitted.stderr.contains("Hourbook refuses"));
        assert_eq!(found, (quote["allowed"] == true, quote["allowed"] == true), "{flags}: {submitted:?} {quote}");

        let needs = format!("needs {} SU", quote["cost"].as_str().unwrap());
        let refused = sbatch(lab, &format!("-A chem -t 30 {flags}")).exits(1).says(&needs);
        let advised = refused.stderr.split_once("run: hourbook ").unwrap().1.lines().next().unwrap();
        assert_eq!(bank.ledger.json(advised)["cost"], quote["cost"], "{advised}");
    }
}

fn a_queued_job_cannot_be_moved_to_an_empty_account(lab: &Lab) {
    let update = |job: &str, change: &str| lab.run(&format!("as alice scontrol update job={job} {change}"));
    let free = lab.submit("alice", "--hold -A chem -p free -t 30", "true");
    update(&free, "partition=cpu").exits(1).says("violates accounting");
    update(&free, "account=physics").exits(0);
    update(&free, "partition=cpu").exits(0);
    update(&free, "account=chem").exits(1).says("violates accounting");
}
