//! The feed and the journal topic on Apache Kafka. `KAFKA_JARS` names its jars; `.ci/run` fetches them and runs these.

mod compose;
mod retention;
pub mod secured;
mod standbys;

use hourbook_test_kafka::Cluster;
use serde_json::json;

use crate::{
    feeds::{
        following,
        kafka::{self, Broker, PARTITIONS, ends, read_through},
    },
    harness::{Ledger, eventually, has},
};

impl Broker for Cluster {
    fn address(&self) -> String {
        self.internal_address()
    }

    fn create_topic_of(&self, name: &str, partitions: i32) {
        Cluster::create_topic(self, name, partitions).unwrap();
    }
}

/// Until `status` gives such a trouble for `part`, which is `kafka` or `journal_topic`.
#[track_caller]
pub fn await_trouble(ledger: &Ledger, part: &str, words: &str) -> String {
    eventually(&format!("{part} to have the trouble {words:?}"), || {
        ledger.json("status")[part]["trouble"].as_str().filter(|trouble| trouble.contains(words)).map(String::from)
    })
}

#[track_caller]
pub fn await_no_trouble(ledger: &Ledger, part: &str) {
    eventually(&format!("{part} to have no trouble"), || {
        ledger.json("status")[part]["trouble"].is_null().then_some(())
    });
}

#[test]
#[ignore = "needs Apache Kafka"]
fn real_messages() {
    kafka::real_messages_survive_a_kill_and_a_full_redelivery(&Cluster::start_one().unwrap());
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_backlog() {
    kafka::a_backlog_is_booked_once_through_repeated_kills(&Cluster::start_one().unwrap());
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_takeover() {
    following::a_follower_takes_over_from_a_writer_that_was_killed_as_it_filled_the_topic(
        &Cluster::start_one().unwrap(),
    );
}

#[test]
#[ignore = "needs Apache Kafka"]
fn one_service_outlasts_a_late_broker_its_crash_the_loss_of_its_data_and_a_topic_made_anew() {
    let mut kafka = Cluster::plan(1).unwrap();
    let ledger = Ledger::new("");
    let served = kafka.feed(&ledger, "jobs");
    await_trouble(&ledger, "kafka", "Connection refused");
    kafka.start().unwrap();
    await_trouble(&ledger, "kafka", "waiting for topic jobs: it does not exist");
    kafka.create_topic_of("jobs", PARTITIONS);
    kafka.publish("jobs", &ends(1..=9));
    read_through(&ledger, 9);

    kafka.kill_all();
    kafka.start().unwrap();
    kafka.publish("jobs", &ends(10..=18));
    has(&read_through(&ledger, 18), json!({ "charged_runs": 18, "gaps": 0 }));

    // The new topic has other messages at the offsets that were read.
    kafka.wipe().unwrap();
    await_trouble(&ledger, "kafka", "waiting for Kafka");
    kafka.start().unwrap();
    kafka.create_topic_of("jobs", PARTITIONS);
    kafka.publish("jobs", &ends(19..=48));
    has(&read_through(&ledger, 30), json!({ "charged_runs": 48, "gaps": PARTITIONS }));

    kafka.run("kafka-topics.sh --delete --topic jobs").unwrap();
    kafka.create_topic_of("jobs", PARTITIONS);
    kafka.publish("jobs", &ends(49..=51));
    has(&read_through(&ledger, 3), json!({ "charged_runs": 51, "gaps": 2 * PARTITIONS }));
    served.stop();
    ledger.assert_audit_passes();
}
