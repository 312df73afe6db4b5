//! The service taking in a backlog of Slurm's messages, beside a consumer that only reads them.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use hourbook_api::{self as api, Client};
use hourbook_test_kafka::Cluster;
use rdkafka::{
    ClientConfig, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    producer::{BaseProducer, BaseRecord, Producer},
};

use crate::{
    rig::scores::{Scores, Target, median},
    rig::{Ledger, Workload},
};

const TOPIC: &str = "campus";
const PARTITIONS: i32 = 3;
/// They are not counted, and have the broker's JVM compile what a broker in service long has.
const WARMING_ROUNDS: usize = 2;
/// A round has only two dozen transactions, and the JVM compiles a method after some thousands of calls.
const WARMING_TRANSACTIONS: usize = 8_000;
const TIMEOUT: Duration = Duration::from_secs(600);
const LOOK_EVERY: Duration = Duration::from_millis(20);

pub fn measure(workload: &Workload, scores: &mut Scores) -> anyhow::Result<()> {
    let messages = workload.campus.jobs().flat_map(|job| [job.start_message(), job.end_message()]);
    let messages: Vec<String> = messages.flatten().collect();
    println!("\n{} start and end messages", messages.len());

    let mut kafka = Cluster::plan(1)?;
    kafka.is_timed = true;
    kafka.start()?;
    kafka.create_topic(TOPIC, PARTITIONS)?;
    let backlog = Backlog::publish(&kafka.address(), PARTITIONS, &messages)?;
    let (mut booked, mut relayed, mut read) = (Vec::new(), Vec::new(), Vec::new());
    let rate = |took: Duration| messages.len() as f64 / took.as_secs_f64();
    let journal_topics = (0..=WARMING_ROUNDS + scores.rounds as usize).map(|round| {
        let create =
            format!("kafka-topics.sh --create --topic journal-{round} --partitions 1 --config retention.ms=-1");
        kafka.run(&create).map(|_| format!("journal-{round}"))
    });
    let journal_topics = journal_topics.collect::<anyhow::Result<Vec<_>>>()?;
    warm_transactions(workload, &backlog.broker, &journal_topics[0])?;
    for journal_topic in &journal_topics[1..] {
        booked.push(rate(backlog.book(workload, None)?));
        relayed.push(rate(backlog.book(workload, Some(journal_topic))?));
        read.push(rate(backlog.only_read()?));
    }
    println!("messages a second: booked {booked:.0?}, with a journal topic {relayed:.0?}, only read {read:.0?}");
    let [booked, relayed, read] = [booked, relayed, read].map(|mut rates| median(rates.split_off(WARMING_ROUNDS)));
    scores.note("Kafka, rate over that of only reading", booked / read, Target::AtLeast(0.5));
    scores.note("Kafka with a journal topic, rate over that without", relayed / booked, Target::AtLeast(0.7));
    Ok(())
}

fn warm_transactions(workload: &Workload, broker: &str, journal_topic: &str) -> anyhow::Result<()> {
    let ledger = Ledger::moved_in(workload)?;
    let token = ledger.token_as("admin")?;
    let service = ledger.serve_with(&["--brokers", broker, "--journal-topic", journal_topic])?;
    let client = Client::over_tcp(&service.url, Some(token))?;
    for account in workload.campus.accounts().iter().cycle().take(WARMING_TRANSACTIONS) {
        let grant = serde_json::from_value(serde_json::json!({ "amount": "1" }))?;
        client.call(api::GiveGrant { name: account.name.parse()?, grant })?;
    }
    service.stop()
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

    /// From when the service begins to read, as for the baseline, until every message is durable. With a journal topic it
    /// first waits for the group's choice, which Kafka puts off by three seconds.
    fn book(&self, workload: &Workload, journal_topic: Option<&str>) -> anyhow::Result<Duration> {
        let ledger = Ledger::moved_in(workload)?;
        let mut options = vec!["--brokers", &self.broker, "--topic", TOPIC];
        options.extend(journal_topic.into_iter().flat_map(|name| ["--standby", "--journal-topic", name]));
        let (token, service) = (ledger.token()?, ledger.serve_with(&options)?);
        let (client, mut booked) = (Client::over_tcp(&service.url, Some(token))?, 0);
        while client.call(api::GetStatus {})?.kafka.is_none() {
            std::thread::sleep(LOOK_EVERY / 4);
        }
        let began = Instant::now();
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
