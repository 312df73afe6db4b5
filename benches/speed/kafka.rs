//! The service taking in a backlog of Slurm's messages, beside a consumer that only reads them.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use hourbook_api::{self as api, Client};
use hourbook_test_kafka::Cluster;
use rdkafka::{
    ClientConfig, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    mocking::MockCluster,
    producer::{BaseProducer, BaseRecord, Producer},
};

use crate::{
    rig::{Ledger, Workload},
    scores::{Scores, Target, median},
};

const TOPIC: &str = "campus";
const PARTITIONS: i32 = 3;
const TIMEOUT: Duration = Duration::from_secs(600);
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// librdkafka's own broker keeps 5 MiB a partition.
const MESSAGES_A_MOCK_PARTITION: usize = 2_000;

pub fn measure(workload: &Workload, scores: &mut Scores) -> anyhow::Result<()> {
    let messages = workload.campus.jobs().flat_map(|job| [job.start_message(), job.end_message()]);
    let messages: Vec<String> = messages.flatten().collect();
    println!("\n{} start and end messages", messages.len());

    let mut kafka = Cluster::plan(1)?;
    kafka.is_timed = true;
    kafka.start()?;
    kafka.create_topic(TOPIC, PARTITIONS)?;
    let backlog = Backlog::publish(&kafka.address(), PARTITIONS, &messages)?;
    let ratio = backlog.compare("Apache Kafka", workload, scores.rounds)?;
    scores.note("Kafka, rate over that of only reading", ratio, Target::AtLeast(0.8));
    drop(kafka);

    // No broker is quicker than one that hands out its memory, so this shows the most that the ledger can take.
    let (mock, partitions) = (MockCluster::new(1)?, messages.len().div_ceil(MESSAGES_A_MOCK_PARTITION) as i32);
    mock.create_topic(TOPIC, partitions, 1)?;
    let backlog = Backlog::publish(&mock.bootstrap_servers(), partitions, &messages)?;
    backlog.compare("a broker in memory", workload, scores.rounds).map(drop)
}

struct Backlog {
    broker: String,
    partitions: i32,
    messages: usize,
}

impl Backlog {
    fn publish(broker: &str, partitions: i32, messages: &[String]) -> anyhow::Result<Self> {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", broker).set("linger.ms", "100").set("queue.buffering.max.messages", "0");
        let producer: BaseProducer = config.create()?;
        for (message, partition) in messages.iter().zip((0..partitions).cycle()) {
            let record = BaseRecord::<(), _>::to(TOPIC).partition(partition).payload(message);
            producer.send(record).map_err(|(error, _)| error)?;
        }
        producer.flush(TIMEOUT)?;
        Ok(Self { broker: broker.into(), partitions, messages: messages.len() })
    }

    fn compare(&self, name: &str, workload: &Workload, rounds: u32) -> anyhow::Result<f64> {
        let rate = |took: Duration| self.messages as f64 / took.as_secs_f64();
        let rounds = (0..rounds).map(|_| Ok((rate(self.book(workload)?), rate(self.only_read()?))));
        let (ours, theirs): (Vec<_>, Vec<_>) = rounds.collect::<anyhow::Result<_>>()?;
        println!("messages a second from {name}: booked {ours:.0?}, only read {theirs:.0?}");
        Ok(median(ours) / median(theirs))
    }

    /// From the start of the service until every message is durable.
    fn book(&self, workload: &Workload) -> anyhow::Result<Duration> {
        let ledger = Ledger::moved_in(workload)?;
        let (token, began) = (ledger.token()?, Instant::now());
        let service = ledger.serve_with(&["--brokers", &self.broker, "--topic", TOPIC])?;
        let (client, mut booked) = (Client::over_tcp(&service.url, Some(token))?, 0);
        while booked < self.messages as i64 {
            ensure!(began.elapsed() < TIMEOUT, "only {booked} messages were booked");
            std::thread::sleep(LOOK_EVERY);
            let feed = client.call(api::GetStatus {})?.kafka.context("the service reads no Kafka")?;
            booked = feed.partitions.iter().map(|partition| partition.next_offset).sum();
        }
        let took = began.elapsed();
        ledger.check(&workload.totals)?;
        service.stop().map(|()| took)
    }

    /// With the ledger's own settings for fetching.
    fn only_read(&self) -> anyhow::Result<Duration> {
        let (mut config, mut assignment, began) = (ClientConfig::new(), TopicPartitionList::new(), Instant::now());
        config.set("bootstrap.servers", &self.broker).set("group.id", "baseline").set("enable.auto.commit", "false");
        config.set("check.crcs", "true").set("fetch.wait.max.ms", "200").set("fetch.queue.backoff.ms", "10");
        let consumer: BaseConsumer = config.create()?;
        (0..self.partitions).try_for_each(|id| assignment.add_partition_offset(TOPIC, id, Offset::Beginning))?;
        consumer.assign(&assignment)?;
        for read in 0..self.messages {
            consumer.poll(TIMEOUT).with_context(|| format!("the broker has only {read} messages"))??;
        }
        Ok(began.elapsed())
    }
}
