//! librdkafka's own broker, on a loopback port, with the two topics that Slurm would write.

use std::time::Duration;

use anyhow::ensure;
use hourbook_campus::{Campus, Totals};
use hourbook_kafka::Kafka;
use hourbook_types::Text;
use rdkafka::{
    ClientConfig,
    mocking::MockCluster,
    producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer},
};
use serde::Serialize;

const START_TOPIC: &str = "campus-job-start";
const END_TOPIC: &str = "campus";
/// The broker keeps 5 MiB a partition, and a message has a little over 1 KiB.
const PARTITIONS: i32 = super::RUNS.div_ceil(2_000) as i32;
const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Broker(MockCluster<'static, DefaultProducerContext>);

#[derive(Default, Serialize)]
pub struct Published {
    pub start_messages: u64,
    pub end_messages: u64,
    #[serde(skip)]
    pub totals: Totals,
}

impl Published {
    pub fn messages(&self) -> u64 {
        self.start_messages + self.end_messages
    }
}

impl Broker {
    pub fn start() -> anyhow::Result<Self> {
        let cluster = MockCluster::new(1)?;
        [START_TOPIC, END_TOPIC].iter().try_for_each(|topic| cluster.create_topic(topic, PARTITIONS, 1))?;
        Ok(Self(cluster))
    }

    pub fn settings(&self) -> Kafka {
        let brokers = vec![Text::fitted(&self.0.bootstrap_servers())];
        Kafka { brokers, topics: [START_TOPIC, END_TOPIC].map(Text::fitted).into(), ..Kafka::default() }
    }

    pub fn publish(&self, campus: &Campus) -> anyhow::Result<Published> {
        let producer: BaseProducer = ClientConfig::new()
            .set("bootstrap.servers", self.0.bootstrap_servers())
            // The broker answers a fetch with one batch a partition, so batches should be large.
            .set("linger.ms", "100")
            .create()?;
        let mut published = Published::default();
        for job in campus.jobs() {
            published.totals.add(&job);
            for (topic, message, count) in [
                (START_TOPIC, job.start_message(), &mut published.start_messages),
                (END_TOPIC, job.end_message(), &mut published.end_messages),
            ] {
                let Some(message) = message else { continue };
                // Slurm sets no key. Taking turns fills the partitions evenly.
                let record = BaseRecord::<(), _>::to(topic).partition(*count as i32 % PARTITIONS).payload(&message);
                producer.send(record).map_err(|(error, _)| error)?;
                *count += 1;
            }
        }
        producer.flush(TIMEOUT)?;

        // A full partition drops its oldest messages without a word.
        let (mut kept, sent) = (0, published.messages());
        for topic in [START_TOPIC, END_TOPIC] {
            for partition in 0..PARTITIONS {
                let (low, high) = producer.client().fetch_watermarks(topic, partition, TIMEOUT)?;
                kept += high.abs_diff(low);
            }
        }
        ensure!(kept == sent, "the demo's broker holds {kept} messages, and {sent} were sent");
        Ok(published)
    }
}
