//! Messages that the broker deletes for their age, before and after they were read.

use std::time::Duration;

use hourbook_test_kafka::Cluster;
use rdkafka::consumer::{BaseConsumer, Consumer};
use serde_json::json;

use super::await_no_trouble;
use crate::{
    feeds::kafka::{Broker, PARTITIONS, ends, read_through},
    harness::{Ledger, eventually, has},
};

/// Lets retention take every message that the topic has, and no later one.
fn expire(kafka: &Cluster) {
    let keep_for = |milliseconds: i32| {
        let change = format!("--entity-type topics --entity-name jobs --add-config retention.ms={milliseconds}");
        kafka.run(&format!("kafka-configs.sh --alter {change}")).unwrap();
    };
    keep_for(1);
    let watcher: BaseConsumer = kafka.client().create().unwrap();
    eventually("the messages to expire", || {
        let watermarks = |partition| watcher.fetch_watermarks("jobs", partition, Duration::from_secs(5));
        (0..PARTITIONS).all(|partition| watermarks(partition).is_ok_and(|(low, high)| low == high)).then_some(())
    });
    keep_for(-1);
}

#[test]
#[ignore = "needs Apache Kafka"]
fn only_messages_that_expire_unread_are_a_gap_and_every_such_loss_is() {
    let mut kafka = Cluster::plan(1).unwrap();
    kafka.brokers[0].set("log.retention.check.interval.ms", 200);
    kafka.brokers[0].set("log.initial.task.delay.ms", 0);
    kafka.start().unwrap();
    kafka.create_topic_of("jobs", PARTITIONS);
    let (reader, idler) = (Ledger::new(""), Ledger::new(""));
    let gaps_at_next_start = |ledger: &Ledger| {
        let served = kafka.feed(ledger, "jobs");
        await_no_trouble(ledger, "kafka");
        served.kill();
        ledger.json("status")["gaps"].clone()
    };
    assert_eq!(gaps_at_next_start(&idler), 0);

    // The last messages are duplicates, which move the position and book nothing.
    let served = kafka.feed(&reader, "jobs");
    kafka.publish("jobs", &[ends(1..=6), ends(1..=3)].concat());
    read_through(&reader, 9);
    served.stop();
    expire(&kafka);
    assert_eq!(gaps_at_next_start(&reader), 0);
    assert_eq!(gaps_at_next_start(&idler), PARTITIONS, "it had found the partitions empty, and then missed nine");

    for losses in 1..=2 {
        kafka.publish("jobs", &ends(losses * 10..=losses * 10 + 2));
        expire(&kafka);
        assert_eq!(gaps_at_next_start(&reader), losses * PARTITIONS as u32);
    }
    reader.run("entries --kind gap --output json").says("offsets 4 to 4 were deleted before they were read");

    let _served = kafka.feed(&reader, "jobs");
    kafka.publish("jobs", &ends(31..=33));
    has(&read_through(&reader, 18), json!({ "charged_runs": 9, "gaps": 2 * PARTITIONS }));
    reader.assert_audit_passes();
}
