//! The `phoenix` preset.

use hourbook_rules::Change;

use crate::{
    bank::{shipped, the},
    quoting::centre,
};

#[test]
fn rates_and_routes() {
    let bank = centre(&shipped("phoenix"));
    for (flags, cost, partition) in [
        ("-n 4", "4", "cpu"),
        ("-p skylake -n 4", "4", "skylake"),
        ("-p skypool -n 4", "4", "skypool"),
        ("-p highmem -n 4", "4", "highmem"),
        ("-G 1", "32", "volta"),
        ("-p gpu -G 1", "32", "volta"),
        ("-p gpu -G kepler:1", "8", "gpu"),
        ("-p gpu -G 1 -C kepler", "8", "gpu"),
        ("-G 1 -C (volta|kepler)&kepler", "8", "gpu"),
        ("-N 1 -G 4", "32", "gpu"),
        ("-G volta:2 -n 16", "64", "volta"),
        ("-p test -G 1", "24", "test"),
        ("-p skytest -G 1", "96", "skytest"),
    ] {
        assert_eq!(bank.allows(flags, cost).partition, Some(the(partition)), "{flags}");
    }
    assert!(bank.quote("-p skylake").notes[0].contains("on skypool instead"));
    for qos in ["gxs", "gxm", "gxl", "vxs", "vxm"] {
        bank.allows(&format!("-p volta -G 1 -q {qos}"), "32");
    }
}

#[test]
fn cores_a_gpu_gpus_a_node_and_three_days() {
    let bank = centre(&shipped("phoenix"));
    assert_eq!(bank.allows("-G kepler:2", "16").cpus, 4);
    bank.denies("-G kepler:1 -n 1", "2 to 4 cores", "-n 2 -G kepler:1 -t 01:00:00");
    bank.denies("-G kepler:1 -c 5", "2 to 4 cores", "-c 4 -G kepler:1 -t 01:00:00");
    bank.denies("-p volta -G 1 -n 9", "2 to 8 cores", "-p volta -n 8 -G 1 -t 01:00:00");
    bank.denies("--gpus-per-node=kepler:5", "has 4 GPUs", "--gpus-per-node=kepler:4 -t 01:00:00");
    bank.denies("-p volta -N 1 -G 3", "has 2 GPUs", "-p volta -N 2 -G 3 -t 01:00:00");
    bank.denies("-p volta -N 2 -G 1", "nodes needs a GPU", "-p volta -N 1 -G 1 -t 01:00:00");
    bank.denies("-p volta -G kepler:1", "volta, not kepler", "-p volta -G volta:1 -t 01:00:00");
    bank.denies("-p gpu", "must use a GPU", "-p cpu -t 01:00:00");
    bank.denies("-t 3-0:01", "3-00:00:00 at most", "-t 3-00:00:00");
}

#[test]
fn gates_at_a_factor_of_a_quarter() {
    let mut bank = centre(&shipped("phoenix"));
    bank.denies("-q long -t 5-0", "needs approval", "-t 3-00:00:00");
    bank.amend(Change::Qos { name: the("long"), approved: true });
    bank.allows("-q long -t 5-0", "120");
    // All of the use on half of the shares gives exactly 2^-2, and on a third 2^-3.
    bank.ran("lab", "cpu", 1, 1);
    bank.allows("-p test -G 1", "24");
    bank.denies("-q long", "over 0.25, not 0.250", "-t 01:00:00");
    bank.open("third", "2026-01-30");
    bank.denies("-p test -G 1", "0.125 is under the 0.25", "-p gpu -G 1 -t 01:00:00");
    assert!(!bank.quote("-p skytest -G 1").allowed);
    bank.allows("-A other -p skytest -G 1", "96");
}

#[test]
fn a_refused_job_is_priced_in_its_dearest_place_too() {
    let quote = centre(&shipped("phoenix")).quote("-G 1 -t 4-0");
    assert_eq!((quote.allowed, quote.partition, quote.cost), (false, Some(the("volta")), the("3072")));
}
