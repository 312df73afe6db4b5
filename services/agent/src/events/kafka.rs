//! Publishes events, and succeeds only once the broker has acknowledged them all.

use std::{fs::File, io::Read, path::Path, time::Duration};

use anyhow::{Context, anyhow, bail};
use hourbook_kafka_client::{Diagnostics, Producer};
use hourbook_types::RunRecord;
use rdkafka::ClientConfig;

const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Kafka {
    config: ClientConfig,
    topic: Option<String>,
    /// Dropped after a failure, with whatever it still meant to send.
    producer: Option<Producer>,
}

impl Kafka {
    /// Without a topic, events go to the one named after their cluster, as Slurm's own do.
    pub fn new(brokers: Option<&str>, topic: Option<String>, settings: Option<&Path>) -> anyhow::Result<Self> {
        let mut config = ClientConfig::new();
        config.set("client.id", "hourbook-agent").set("reconnect.backoff.max.ms", "2000");
        if let Some(path) = settings {
            read_settings(path, &mut config).with_context(|| path.display().to_string())?;
        }
        brokers.into_iter().for_each(|brokers| _ = config.set("bootstrap.servers", brokers));
        if config.get("bootstrap.servers").or(config.get("metadata.broker.list")).is_none() {
            bail!("name the brokers with --brokers, or as bootstrap.servers in the file of --kafka-settings");
        }
        // The spool keeps and repeats what fails.
        config.set("message.timeout.ms", DELIVERY_TIMEOUT.as_millis().to_string());
        Ok(Self { producer: Some(connect(&config)?), config, topic })
    }

    pub fn publish(&mut self, events: &[RunRecord]) -> anyhow::Result<()> {
        let Some(first) = events.first() else { return Ok(()) };
        let producer = self.producer.take().map_or_else(|| connect(&self.config), Ok)?;
        let topic_of = |event: &RunRecord| self.topic.clone().unwrap_or_else(|| event.cluster.to_string());
        let refused = |event: &RunRecord, fault| {
            anyhow!("cannot publish to topic {}, so the events stay in the spool: {fault}", topic_of(event))
        };
        for event in events {
            let key = event.home_id().to_string();
            let enqueued = producer.enqueue(&topic_of(event), key.as_bytes(), &serde_json::to_vec(event)?);
            enqueued.map_err(|fault| refused(event, fault))?;
        }
        producer.deliver(&topic_of(first), DELIVERY_TIMEOUT * 2).map_err(|fault| refused(first, fault))?;
        self.producer = Some(producer);
        Ok(())
    }
}

/// In the form of the file that Slurm's `JobCompLoc` names. No error shows a value, which may be a password.
fn read_settings(path: &Path, config: &mut ClientConfig) -> anyhow::Result<()> {
    const MAX_BYTES: u64 = 1 << 20;
    let mut text = String::new();
    if File::open(path)?.take(MAX_BYTES + 1).read_to_string(&mut text)? as u64 > MAX_BYTES {
        bail!("it has over 1 MiB; is it the right file?");
    }
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        let (name, value) = line.split_once('=').with_context(|| format!("line {number}: write it as name=value"))?;
        config.set(name.trim(), value.trim());
    }
    Ok(())
}

fn connect(config: &ClientConfig) -> anyhow::Result<Producer> {
    Producer::new(config, &Diagnostics::default()).context("Kafka's settings")
}
