//! What quotes say a job is given. The counts are those that Slurm 22.05 and 26.05 gave on such nodes.

use hourbook_types::Policy;

use crate::{
    bank::{Bank, the},
    quoting::centre,
};

pub const CLUSTER: &str = r#"
rates = [
  { partitions = ["gpu"], unit = "gpu-hour", gpu = 1, gpu_types = { volta = 4 } },
  { largest = { core = 1, memory_gib = 0.25 }, tres = { "gres/nvme" = 0.01, "license/ansys" = 2 }, round = "down" },
]
credit = { default_kind = "lab" }
kinds.lab = { opening_grant = 1000, units = { gpu-hour = { opening_grant = 8 } } }

[admission]
default_partition = "smt"
nodes.smt = { cores = 32, threads_per_core = 2, memory_mib = 191000, gpus = 0, tres = { "gres/nvme" = 800 } }
nodes.gpu = { cores = 32, gpus = 4, gpu_types = { kepler = 2, volta = 2 }, default_cores_per_gpu = 4 }
partitions = [
  { names = ["cap"], nodes = ["smt"], default_memory_per_cpu_mib = 1000, most_memory_per_cpu_mib = 4000 },
  { names = ["whole"], nodes = ["smt"], whole_nodes = true, default_memory_per_node_mib = 5000 },
  { names = ["gpu"], nodes = ["gpu"], default_memory_per_gpu_mib = 9000 },
  { nodes = ["smt"], default_memory_per_cpu_mib = 1000 },
]
"#;

fn bank(release: &str) -> Bank {
    let line = if release.is_empty() { String::new() } else { format!("slurm_release = '{release}'") };
    centre(&Policy::from_toml(&CLUSTER.replace("[admission]", &format!("[admission]\n{line}"))).unwrap())
}

#[test]
fn a_job_gets_whole_cores_and_the_memory_that_goes_with_them() {
    let bank = bank("");
    for (flags, cpus, mib, cost) in [
        ("-n 1", 2, 2_000, "2"),
        ("-N 3 -n 17", 18, 18_000, "18"),
        ("-N 1 -n 4 -c 3 --threads-per-core=1", 24, 12_000, "24"),
        ("-N 1 -n 3 --ntasks-per-core=1", 6, 6_000, "6"),
        ("-N 2 --threads-per-core=2", 4, 4_000, "4"),
        ("-N 2 -n 6 --ntasks-per-node=4", 8, 8_000, "8"),
        ("-n 10 --ntasks-per-node=4", 12, 12_000, "12"),
        ("--mincpus=8", 8, 8_000, "8"),
        ("-N 3 -n 6 --mem-per-cpu=9000", 6, 54_000, "13"),
        ("-p cap --mem-per-cpu=9000", 4, 12_000, "4"),
        ("-p cap --mem=48G", 14, 49_152, "14"),
        ("-N 2 --gres=nvme:100 -L ansys:3", 4, 4_000, "12"),
        ("-p whole", 32, 5_000, "40"),
    ] {
        let quote = bank.allows(flags, cost);
        assert_eq!((quote.cpus, quote.memory_mib, quote.notes), (cpus, Some(mib), vec![]), "{flags}");
    }
}

#[test]
fn where_releases_differ_a_policy_that_names_none_gets_the_most_and_a_note() {
    for (flags, counts) in [("-n 1 --mincpus=3", [4, 2, 4]), ("-p cap -N 1 -n 3 -c 3 --mem=48G", [12, 16, 16])] {
        let quotes = ["22.05", "26.05", ""].map(|release| bank(release).quote(flags));
        assert_eq!(quotes.each_ref().map(|quote| quote.cpus), counts, "{flags}");
        assert_eq!(quotes.map(|quote| quote.notes.concat().contains("Releases of Slurm")), [false, false, true]);
    }
}

#[test]
fn what_a_quote_cannot_know_is_named() {
    let bank = bank("22.05");
    for (flags, words) in [
        ("-n 4 --mem=3G", "another count of nodes"),
        ("-N 2 -n 4 -c 3", "how Slurm spreads"),
        ("-p gpu -G kepler:1 -c 3 --mincpus=5", "than --mincpus"),
        ("-p cap --mincpus=8 --mem-per-cpu=9000", "over the partition's limit"),
        ("-p gpu -G kepler:1 -n 5", "do not match"),
        ("-p gpu -G kepler:1 --gres=nvme:1", "another generic resource"),
        ("-p gpu -G 1", "several types of GPU"),
    ] {
        assert!(bank.quote(flags).notes.concat().contains(words), "{flags}");
    }
}

#[test]
fn a_node_must_have_the_cores_and_resources_that_the_job_comes_to() {
    let bank = bank("");
    bank.denies("-N 1 -n 17 --threads-per-core=1", "has 16 cores", "-N 2 -n 17 --threads-per-core=1 -t 01:00:00");
    bank.denies("-p cap --mem=150G", "asks for 39", "-p cap --mem=125G -t 01:00:00");
    bank.denies("--gres=nvme:801", "has 800 of gres/nvme", "-t 01:00:00");
    bank.denies("-p gpu -N 1 -G volta:3 -t 0:10", "has 2 GPUs", "-p gpu -N 2 -G volta:3 -t 00:10:00");
}

#[test]
fn a_job_draws_on_the_unit_of_its_rate() {
    let bank = bank("");
    let quote = bank.allows("-p gpu -G 2", "8");
    assert_eq!((quote.unit, quote.available, quote.memory_mib), (the("gpu-hour"), the("8"), Some(18_000)));
    bank.denies("-p gpu -G 2 -t 2", "needs 16 gpu-hour", "-p gpu -G 2 -t 01:00:00");
    bank.allows("-n 16 -t 2", "32");
}
