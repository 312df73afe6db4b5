//! The settings of `docker-compose.yml`, on a broker outside any container.

use std::{fs, time::Duration};

use hourbook_test_kafka::{Cluster, Settings};
use rdkafka::{
    ClientConfig, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    producer::{BaseProducer, BaseRecord, Producer},
};
use reqwest::Method;
use serde_json::json;

use super::await_no_trouble;
use crate::{
    feeds::kafka::read_through,
    harness::{Job, Ledger, eventually, has, repository},
};

/// As Kafka's image makes them from variables.
fn broker_settings(compose: &str) -> Settings {
    let variables = compose.lines().filter_map(|line| line.trim().strip_prefix("KAFKA_")?.split_once(": "));
    variables.map(|(name, value)| (name.to_lowercase().replace('_', "."), value.trim_matches('"').into())).collect()
}

#[test]
fn compose_names_the_version_of_kafka_that_is_tested() {
    let pom = fs::read_to_string(repository("tests/kafka/pom.xml")).unwrap();
    let version = pom.split_once("<kafka.version>").unwrap().1.split('<').next().unwrap();
    let compose = fs::read_to_string(repository("docker-compose.yml")).unwrap();
    assert!(compose.contains(&format!("image: apache/kafka:{version}\n")));
}

#[test]
#[ignore = "needs Apache Kafka"]
fn the_broker_takes_a_long_message_and_the_ledger_waits_for_no_topic_of_starts() {
    let mut kafka = Cluster::plan(1).unwrap();
    let broker = &mut kafka.brokers[0];
    let mut compose = fs::read_to_string(repository("docker-compose.yml")).unwrap();
    compose =
        compose.replace("${KAFKA_HOST:-127.0.0.1}", "kafka").replace("://:", "://kafka:").replace("$$CLUSTER", "tern");
    for (usual, port) in [(9092, broker.client_port), (9093, broker.controller_port), (9094, broker.internal_port)] {
        compose = compose.replace(&format!("kafka:{usual}"), &format!("127.0.0.1:{port}"));
    }
    broker.settings = broker_settings(&compose);
    kafka.start().unwrap();
    let ledger = Ledger::new("");
    let flags = compose.split_once("--brokers").unwrap().1.lines().next().unwrap().replace('"', "");
    let served = ledger.serve(&format!("--brokers {flags}"));

    // As Slurm before 25.05 sends it, to a topic that nobody has made.
    let mut end = Job::hour(1, "kelp", "2025-03-01", 2).end_message();
    end["script"] = "#".repeat(4 << 20).into();
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", kafka.address()).set("message.max.bytes", "10485760");
    let producer: BaseProducer = config.create().unwrap();
    producer.send(BaseRecord::<(), _>::to("tern").payload(&end.to_string())).map_err(|(error, _)| error).unwrap();
    producer.flush(Duration::from_secs(60)).unwrap();
    has(&read_through(&ledger, 1), json!({ "charged_runs": 1 }));

    await_no_trouble(&ledger, "kafka");
    ledger.run("status").says("Note: topic tern-job-start does not exist");
    let metrics = served.request(Method::GET, "/metrics").bearer_auth(ledger.token("admin")).send().unwrap();
    assert!(metrics.text().unwrap().contains("hourbook_kafka_up 1\n"));
    let settings = kafka.run("kafka-configs.sh --describe --all --entity-type topics --entity-name tern").unwrap();
    assert!(settings.contains(&format!(" retention.ms={} ", Duration::from_hours(90 * 24).as_millis())), "{settings}");

    let watcher: BaseConsumer = config.set("group.id", "hourbook").create().unwrap();
    let mut partition = TopicPartitionList::new();
    partition.add_partition("tern", 0);
    eventually("the group's offset", || {
        let committed = watcher.committed_offsets(partition.clone(), Duration::from_secs(5)).ok()?;
        (committed.elements()[0].offset() == Offset::Offset(1)).then_some(())
    });
}
