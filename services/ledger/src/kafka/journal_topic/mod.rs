//! The journal on a Kafka topic: the writer relays its entries there, and followers copy them.
//!
//! Writer and follower alike read the topic and hold it to their journal. That is how a writer learns how far it has
//! got, and that another has taken its place.

mod keeper;
mod link;
mod promotion;

use anyhow::bail;
use hourbook_core::name::Text;
use hourbook_engine::Folder;
use rdkafka::{ClientConfig, error::KafkaError};

pub use self::keeper::Keeper;
use super::client::{Complaints, configure, connect};
use crate::config::Kafka;

/// Settings that librdkafka has accepted. No broker need be there yet.
pub struct JournalTopic {
    name: Text,
    config: ClientConfig,
    complaints: Complaints,
}

#[derive(Debug, thiserror::Error)]
enum Trouble {
    #[error("waiting for Kafka: {0}")]
    Broker(#[from] KafkaError),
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
        let (config, complaints) = (configure(settings)?, Complaints::default());
        connect(&config, &complaints)?;
        Ok(Some(Self { name, config, complaints }))
    }

    /// Whether the folder has seen its journal on a topic of this name.
    pub fn is_known_to(&self, folder: &Folder) -> Result<bool, hourbook_engine::Error> {
        Ok(folder.journal_topic()?.as_deref() == Some(self.name.as_str()))
    }

    fn explain(&self, trouble: &Trouble) -> String {
        let complaint = self.complaints.0.lock().take().filter(|_| matches!(trouble, Trouble::Broker(_)));
        format!("journal topic {}: {trouble}{}", self.name, complaint.map_or(String::new(), |text| format!(": {text}")))
    }
}
