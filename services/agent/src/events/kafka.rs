//! Publishes events, and succeeds only once the broker has acknowledged them all.

use std::{fs::File, io::Read, path::Path, time::Duration};

use anyhow::{Context, anyhow, bail};
use hourbook_core::report::Report;
use parking_lot::Mutex;
use rdkafka::{
    ClientConfig, ClientContext,
    config::RDKafkaLogLevel,
    error::KafkaError,
    producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext},
};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Receipts {
    failure: Mutex<Option<KafkaError>>,
    /// librdkafka's last, which says more than a message's "timed out".
    complaint: Mutex<Option<String>>,
}

impl ClientContext for Receipts {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, "{message}");
    }

    fn error(&self, _: KafkaError, reason: &str) {
        *self.complaint.lock() = Some(reason.into());
    }
}

impl ProducerContext for Receipts {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        if let Err((error, _)) = result {
            *self.failure.lock() = Some(error.clone());
        }
    }
}

pub struct Kafka {
    config: ClientConfig,
    topic: Option<String>,
    /// Dropped after a failure, with whatever it still meant to send.
    producer: Option<BaseProducer<Receipts>>,
}

impl Kafka {
    /// Without a topic, events go to the one named after their cluster, as Slurm's own do.
    pub fn new(brokers: Option<&str>, topic: Option<String>, settings: Option<&Path>) -> anyhow::Result<Self> {
        // Left to itself, OpenSSL frees its locks as the process exits, under librdkafka's threads.
        #[cfg(feature = "kafka-tls")]
        openssl_sys::init();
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
        config.set("acks", "all").set("message.timeout.ms", PATIENCE.as_millis().to_string());
        Ok(Self { producer: Some(connect(&config)?), config, topic })
    }

    pub fn publish(&mut self, events: &[Report]) -> anyhow::Result<()> {
        let producer = self.producer.take().map_or_else(|| connect(&self.config), Ok)?;
        for event in events {
            let (key, payload) = (event.home_id().to_string(), serde_json::to_vec(event)?);
            let topic = self.topic.as_deref().unwrap_or(event.cluster.as_str());
            let record = BaseRecord::to(topic).key(&key).payload(&payload);
            producer.send(record).map_err(|(error, _)| anyhow!("cannot publish to topic {topic}: {error}"))?;
        }
        let failure = producer.flush(PATIENCE * 2).err().or(producer.context().failure.lock().take());
        let complaint = producer.context().complaint.lock().take();
        if let Some(failure) = failure {
            let hint = complaint.unwrap_or("check that the brokers answer and the topic exists".into());
            bail!("Kafka did not take the events, which stay in the spool: {failure}; {hint}");
        }
        self.producer = Some(producer);
        Ok(())
    }
}

/// In the form of the file that Slurm's `JobCompLoc` names. No error shows a value, which may be a password.
fn read_settings(path: &Path, config: &mut ClientConfig) -> anyhow::Result<()> {
    const LONGEST_BYTES: u64 = 1 << 20;
    let mut text = String::new();
    if File::open(path)?.take(LONGEST_BYTES + 1).read_to_string(&mut text)? as u64 > LONGEST_BYTES {
        bail!("it has over 1 MiB; is it the right file?");
    }
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        let (name, value) = line.split_once('=').with_context(|| format!("line {number}: write it as name=value"))?;
        config.set(name.trim(), value.trim());
    }
    Ok(())
}

fn connect(config: &ClientConfig) -> anyhow::Result<BaseProducer<Receipts>> {
    config.create_with_context(Receipts::default()).map_err(|error| {
        let cause = match error {
            KafkaError::ClientConfig(_, cause, name, _) => format!("{name}: {cause}"),
            other => other.to_string(),
        };
        let lacks_tls = !cfg!(feature = "kafka-tls") && (cause.contains("SSL") || cause.contains("SASL"));
        anyhow!("Kafka's settings: {cause}{}", if lacks_tls { "; build with `--features kafka-tls`" } else { "" })
    })
}
