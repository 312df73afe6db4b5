//! The Kafka feed. The scenarios run here on librdkafka's in-process broker, and in `apache_kafka` on a real one.

use std::{fs, time::Duration};

use jiff::{Timestamp, ToSpan};
use rdkafka::{
    ClientConfig, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    mocking::MockCluster,
    producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer},
    types::{RDKafkaApiKey, RDKafkaRespErr},
};
use serde_json::{Value, json};

use crate::{
    feeds::apache_kafka::{await_no_trouble, await_trouble},
    harness::{Job, Ledger, Served, capture, eventually, has},
};

pub const PARTITIONS: i32 = 3;
const TIMEOUT: Duration = Duration::from_secs(60);

pub trait Broker {
    fn address(&self) -> String;
    fn create_topic_of(&self, name: &str, partitions: i32);

    fn create_topic(&self, name: &str) {
        self.create_topic_of(name, PARTITIONS);
    }

    /// By which a service reaches it.
    fn flags(&self) -> String {
        format!("--brokers {}", self.address())
    }

    fn client(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.address()).set("message.max.bytes", "8000000");
        config
    }

    /// With no key, so that one job's messages land on different partitions, as Slurm's do.
    fn publish(&self, topic: &str, payloads: &[Vec<u8>]) {
        let producer: BaseProducer = self.client().create().unwrap();
        for (partition, payload) in (0..PARTITIONS).cycle().zip(payloads) {
            producer
                .send(BaseRecord::<(), _>::to(topic).partition(partition).payload(payload))
                .map_err(|(error, _)| error)
                .unwrap();
        }
        producer.flush(TIMEOUT).unwrap();
    }

    fn feed(&self, ledger: &Ledger, topics: &str) -> Served {
        ledger.serve(&format!("--brokers {} --topic {topics}", self.address()))
    }
}

pub type Mock = MockCluster<'static, DefaultProducerContext>;

impl Broker for Mock {
    fn address(&self) -> String {
        self.bootstrap_servers()
    }

    fn flags(&self) -> String {
        let settings = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/mock-broker.toml");
        format!("--brokers {} --config {settings}", self.address())
    }

    fn create_topic_of(&self, name: &str, partitions: i32) {
        MockCluster::create_topic(self, name, partitions, 1).unwrap();
    }
}

pub fn mock(topics: &[&str]) -> Mock {
    let broker = MockCluster::new(1).unwrap();
    topics.iter().for_each(|topic| Broker::create_topic(&broker, topic));
    broker
}

const CUT_OFF_AT: [RDKafkaApiKey; 3] = [RDKafkaApiKey::ApiVersion, RDKafkaApiKey::Metadata, RDKafkaApiKey::Fetch];

/// Drops every connection at its next request. `broker_down` binds the port again, and aborts the process if a child
/// that another test is just starting holds the old socket.
pub fn cut_off(broker: &Mock) {
    let errors = vec![RDKafkaRespErr::RD_KAFKA_RESP_ERR__TRANSPORT; 10_000];
    CUT_OFF_AT.into_iter().for_each(|request| broker.request_errors(request, &errors));
}

pub fn let_in(broker: &Mock) {
    CUT_OFF_AT.into_iter().for_each(|request| broker.clear_request_errors(request));
}

fn captured(topic: &str) -> Vec<Vec<u8>> {
    let lines = fs::read(capture(&format!("26.05-kafka/topic-{topic}.jsonl"))).unwrap();
    lines.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).map(<[u8]>::to_vec).collect()
}

/// Each costs 2 SU.
pub fn ends(ids: std::ops::RangeInclusive<u32>) -> Vec<Vec<u8>> {
    ids.map(|id| Job::hour(id, "kelp", "2025-03-01", 2).end_message().to_string().into()).collect()
}

/// Returns the status once the ledger has read so many messages in all.
#[track_caller]
pub fn read_through(ledger: &Ledger, messages: usize) -> Value {
    eventually(&format!("{messages} messages to be read"), || {
        let status = ledger.json("status");
        let read: u64 =
            status["kafka"]["partitions"].as_array()?.iter().map(|at| at["next_offset"].as_u64().unwrap()).sum();
        (read == messages as u64).then(|| ledger.json("status"))
    })
}

pub fn real_messages_survive_a_kill_and_a_full_redelivery(broker: &impl Broker) {
    let (ledger, topics) = (Ledger::new(""), "lab lab-job-start");
    let (starts, ends) = (captured("lab-job-start"), captured("lab"));
    topics.split(' ').for_each(|topic| broker.create_topic(topic));
    let served = broker.feed(&ledger, topics);
    broker.publish("lab-job-start", &starts[..30]);
    broker.publish("lab", &ends[..20]);
    read_through(&ledger, 50);
    broker.publish("lab", &ends[20..]);
    served.kill();

    broker.publish("lab-job-start", &starts[30..]);
    let served = broker.feed(&ledger, topics);
    let once = read_through(&ledger, starts.len() + ends.len());
    has(&once, json!({ "running": 0, "overdue_runs": 0, "open_rejections": 0, "gaps": 0 }));
    assert_eq!(ledger.totals(), [48, 1_031, 46]);

    let balances = ledger.items("balance");
    broker.publish("lab", &ends);
    broker.publish("lab-job-start", &starts);
    read_through(&ledger, 2 * (starts.len() + ends.len()));
    assert_eq!((ledger.totals(), ledger.items("balance")), ([48, 1_031, 46], balances));

    ledger.import(&[&capture("26.05-kafka/sacct.json")], &[]).exits(0);
    assert_eq!(ledger.totals(), [48, 971, 46]);
    served.stop();
    ledger.assert_audit_passes();
}

pub fn a_backlog_is_booked_once_through_repeated_kills(broker: &impl Broker) {
    const RUNS: u32 = 12_000;
    let ledger = Ledger::new("");
    ledger.json("account open kelp --at 2020-01-01");
    broker.create_topic("backlog");
    broker.publish("backlog", &ends(1..=RUNS));
    let mut booked = 0;
    for _ in 0..3 {
        let served = broker.feed(&ledger, "backlog");
        let more = |runs: &u64| *runs > booked || *runs == u64::from(RUNS);
        booked = eventually("more runs", || ledger.json("status")["charged_runs"].as_u64().filter(more));
        served.kill();
        assert!(ledger.totals()[0] >= booked, "what was shown must be durable");
    }
    let served = broker.feed(&ledger, "backlog");
    has(&read_through(&ledger, RUNS as usize), json!({ "charged_runs": RUNS, "seq": RUNS + 2, "gaps": 0 }));
    has(&ledger.json("balance kelp"), json!({ "overdraft": (2 * RUNS).to_string() }));
    served.stop();
}

#[test]
fn real_messages_on_the_mock() {
    real_messages_survive_a_kill_and_a_full_redelivery(&mock(&[]));
}

#[test]
fn a_backlog_on_the_mock() {
    a_backlog_is_booked_once_through_repeated_kills(&mock(&[]));
}

#[test]
fn a_start_holds_and_its_end_charges() {
    let (broker, ledger) = (mock(&["jobs"]), Ledger::new("--policy hpc3"));
    ledger.json("account open ines --kind personal --at 2025-01-01");
    let _served = broker.feed(&ledger, "jobs");
    let job = Job {
        start: Timestamp::from_second(Timestamp::now().as_second()).unwrap() - 1.hour(),
        ..Job::hour(7, "ines", "2025-01-01", 16)
    };
    broker.publish("jobs", &[job.start_message().to_string().into()]);
    read_through(&ledger, 1);
    has(&ledger.json("balance ines"), json!({ "held": "32", "available": "968" }));
    broker.publish("jobs", &[job.end_message().to_string().into()]);
    read_through(&ledger, 2);
    has(&ledger.json("balance ines"), json!({ "held": "0", "available": "984" }));

    let watcher: BaseConsumer = broker.client().set("group.id", "hourbook").create().unwrap();
    let mut first = TopicPartitionList::new();
    first.add_partition("jobs", 0);
    eventually("the group's offset", || {
        (watcher.committed_offsets(first.clone(), TIMEOUT).ok()?.elements()[0].offset() == Offset::Offset(2))
            .then_some(())
    });
}

#[test]
fn a_bad_message_is_recorded_and_the_feed_goes_on() {
    let (broker, ledger) = (mock(&["jobs"]), Ledger::new(""));
    let ahead = Job {
        start: Timestamp::from_second(Timestamp::now().as_second() + 7_200).unwrap(),
        ..Job::hour(8, "kelp", "2025-01-01", 1)
    };
    let mut large = Job::hour(9, "kelp", "2025-03-01", 2).end_message();
    large["script"] = "#".repeat(4 << 20).into();
    let mut payloads =
        vec![b"\xff not json".to_vec(), "[".repeat(100_000).into(), ahead.end_message().to_string().into(), Vec::new()];
    payloads.extend(ends(1..=3).into_iter().chain([format!("{large}\0").into()]));
    broker.publish("jobs", &payloads);

    let _served = broker.feed(&ledger, "jobs");
    has(&read_through(&ledger, 8), json!({ "charged_runs": 4, "open_rejections": 3 }));
    ledger.run("rejected list").exits(0).says("topic jobs, partition 2, offset 0").says("over an hour ahead");
}

#[test]
fn it_waits_for_the_broker_and_then_for_the_topic() {
    let (broker, ledger) = (mock(&["jobs"]), Ledger::new(""));
    broker.publish("jobs", &ends(1..=4));
    broker.topic_error("jobs", RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART).unwrap();
    cut_off(&broker);
    let served = broker.feed(&ledger, "jobs");
    served.process.wait_for("waiting for Kafka");
    let_in(&broker);
    served.process.wait_for("waiting for topic jobs");
    broker.topic_error("jobs", RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR).unwrap();
    has(&read_through(&ledger, 4), json!({ "charged_runs": 4 }));
    cut_off(&broker);
    served.stop();
}

#[test]
fn a_broker_that_answers_all_but_fetches_is_a_trouble_until_it_hands_out_messages() {
    let (broker, ledger) = (mock(&["jobs"]), Ledger::new(""));
    broker.publish("jobs", &ends(1..=3));
    broker.request_errors(RDKafkaApiKey::Fetch, &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION; 10_000]);
    let _served = broker.feed(&ledger, "jobs");
    await_trouble(&ledger, "kafka", "no message comes from partition");
    let_in(&broker);
    has(&read_through(&ledger, 3), json!({ "charged_runs": 3, "gaps": 0 }));
    await_no_trouble(&ledger, "kafka");
}

#[test]
fn a_topic_made_anew_is_a_possible_gap_and_is_read_from_its_start() {
    let ledger = Ledger::new("");
    // The second has other messages at the stored offsets, and the third has none there.
    for (ids, runs, gaps) in [(1..=6, 6, 0), (7..=18, 18, 3), (19..=21, 21, 6)] {
        let broker = mock(&["jobs"]);
        broker.publish("jobs", &ends(ids));
        let served = broker.feed(&ledger, "jobs");
        eventually("every run", || (ledger.totals()[0] == runs).then_some(()));
        has(&ledger.json("status"), json!({ "gaps": gaps }));
        served.stop();
    }
    ledger.assert_audit_passes();
}

#[test]
fn messages_that_repeat_a_dump_from_the_wrong_zone_correct_it() {
    let (broker, ledger) = (mock(&["lab"]), Ledger::new(""));
    ledger.import(&[&capture("26.05-kafka/sacct-X-D-parsable2.txt")], &["--timezone", "Asia/Tokyo"]).exits(0);
    broker.publish("lab", &captured("lab"));
    let _served = broker.feed(&ledger, "lab");
    read_through(&ledger, captured("lab").len());
    ledger.run("status").exits(0).says("read in the wrong time zone").says("--correct-times");
    let right = Ledger::new("");
    let dump = capture("26.05-kafka/sacct-X-D-parsable2.txt");
    ledger.import(&[&dump], &["--timezone", "Europe/Berlin", "--correct-times"]).exits(0);
    right.import(&[&dump], &["--timezone", "Europe/Berlin"]).exits(0);
    assert_eq!(ledger.totals(), right.totals());
    ledger.assert_audit_passes();
}
