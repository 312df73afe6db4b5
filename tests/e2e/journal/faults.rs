//! Real faults under load: `kill -9` of the service and of its broker, and power cuts. `HOURBOOK_ROUNDS` makes a soak.

mod load;
mod power;

use std::time::Duration;

use hourbook_test_kafka::Cluster;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use self::{load::Load, power::Disk};
use crate::{
    feeds::kafka::{Broker, PARTITIONS},
    harness::Ledger,
};

const ROUNDS_BETWEEN_BROKER_CRASHES: u32 = 4;

/// `after_kill` comes at once after each `kill -9`.
fn survive(ledger: &Ledger, mut after_kill: impl FnMut()) {
    let rounds = std::env::var("HOURBOOK_ROUNDS").map_or(4, |text| text.parse().expect("HOURBOOK_ROUNDS is a count"));
    let mut kafka = Cluster::start_one().unwrap();
    let mut dice = StdRng::seed_from_u64(1);
    let mut load = Load::new(ledger);
    kafka.create_topic_of("jobs", PARTITIONS);
    for round in 1..=rounds {
        let served = kafka.feed(ledger, "jobs");
        load.check_kept(&served);
        load.during(&served.url.clone(), &kafka.client(), || {
            std::thread::sleep(Duration::from_millis(dice.random_range(0..700)));
            if round % ROUNDS_BETWEEN_BROKER_CRASHES == 0 {
                kafka.kill_all();
                kafka.start().unwrap();
                std::thread::sleep(Duration::from_millis(dice.random_range(0..1_500)));
            }
            served.kill();
            after_kill();
        });
    }
    let served = kafka.feed(ledger, "jobs");
    load.check_kept(&served);
    println!("{rounds} rounds: {}", load.check_end(ledger, &served, &kafka));
    served.stop();
    ledger.assert_audit_passes();
}

#[test]
#[ignore = "needs Apache Kafka"]
fn kills_lose_and_double_nothing() {
    survive(&Ledger::new(""), || {});
}

#[test]
#[ignore = "needs Apache Kafka, root and a loop device"]
fn power_cuts_lose_and_double_nothing() {
    let ledger = Ledger::unmade();
    let disk = Disk::mount(ledger.path("disk.img"), ledger.data());
    ledger.run("init").exits(0);
    survive(&ledger, || disk.cut_power());
}
