//! The journal on a Kafka topic: the writer relays its entries there, and followers copy them.
//!
//! Writer and follower alike read the topic and hold it to their journal. That is how a writer learns how far it has
//! got, and that another has taken its place.

mod link;
mod promotion;
mod replicator;

use anyhow::bail;
use hourbook_engine::Folder;
use hourbook_kafka_client::Fault;
use hourbook_types::Text;

pub use self::replicator::Replicator;
use super::client::Connector;
use crate::Kafka;

/// Settings that librdkafka has accepted. No broker need be there yet.
pub struct JournalTopic {
    name: Text,
    connector: Connector,
}

#[derive(Debug, thiserror::Error)]
enum Trouble {
    #[error("waiting for Kafka: {0}")]
    Broker(Fault),
    #[error("waiting for the topic, which an administrator must make, with one partition and retention.ms=-1")]
    NoTopic,
    #[error("it has {0} partitions, which would lose the order of entries; make it anew with one")]
    Partitions(usize),
    #[error("it has lost messages, or was made anew, so it is read again")]
    Shrunk,
    #[error("it holds no entry yet; start the writer with --journal-topic")]
    Empty,
    #[error("it has no entry of this ledger, and this folder was never on it; name the writer's topic, or use --alone")]
    Strange,
    #[error("the broker does not hand back what was sent")]
    Unconfirmed,
    #[error(transparent)]
    Mismatch(#[from] hourbook_engine::replica::Mismatch),
}

impl Trouble {
    /// Whether it may end by itself within seconds, as when another broker takes the place of one that died.
    fn may_pass(&self) -> bool {
        matches!(self, Self::Unconfirmed) || matches!(self, Self::Broker(fault) if fault.may_pass())
    }

    /// For a failure on this machine, which no broker has a part in.
    fn of_client(error: impl std::fmt::Display) -> Self {
        Self::Broker(Fault::Other(format!("{error:#}")))
    }
}

impl From<Fault> for Trouble {
    fn from(fault: Fault) -> Self {
        if fault == Fault::NoTopic { Self::NoTopic } else { Self::Broker(fault) }
    }
}

impl From<hourbook_engine::Error> for Trouble {
    fn from(error: hourbook_engine::Error) -> Self {
        Self::Mismatch(error.into())
    }
}

impl JournalTopic {
    pub fn new(settings: &Kafka) -> anyhow::Result<Option<Self>> {
        let Some(name) = settings.journal_topic.clone() else { return Ok(None) };
        if settings.topics.contains(&name) {
            bail!("{name} cannot carry both Slurm's messages and the journal; give the journal a topic of its own");
        }
        let mut connector = Connector::new(settings)?;
        // The end of the topic is the only sign that an empty one can be read.
        connector.config.set("enable.partition.eof", "true");
        connector.consumer()?;
        Ok(Some(Self { name, connector }))
    }

    /// Whether the folder has seen its journal on a topic of this name.
    pub fn is_known_to(&self, folder: &Folder) -> Result<bool, hourbook_engine::Error> {
        Ok(folder.journal_topic()?.as_deref() == Some(self.name.as_str()))
    }

    fn explain(&self, trouble: &Trouble) -> String {
        format!("journal topic {}: {trouble}", self.name)
    }
}
