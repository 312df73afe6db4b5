//! The journal on a Kafka topic, which is then the replicated record, and decides who writes.
//!
//! Every service follows the topic. Those that may write also join a consumer group, whose choice fences the last writer
//! by their common transactional id, reads the topic to its end, and commits each batch there before its own journal.

mod admin;
mod election;
mod following;
mod leading;
mod notes;
mod outlet;
mod promotion;
mod replicator;
mod tail;
mod watchdog;

use anyhow::bail;
use hourbook_engine::{Folder, replica::Undelivered};
use hourbook_kafka_client::Fault;

pub use self::{leading::promotion, replicator::Replicator};
use super::client::Connector;
use crate::Kafka;

/// Half of what a broker takes unless it is told otherwise.
const PIECE_BYTES: usize = 512 << 10;

/// Settings that librdkafka has accepted. No broker need be there yet.
pub struct JournalTopic {
    name: String,
    /// The topic of notes.
    notes: String,
    /// Both the writers' group and their transactional id.
    writer: String,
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
    #[error("it holds no entry yet; start the machine that has the ledger")]
    Empty,
    #[error("it has no entry of this ledger, and this folder was never on it; name the writer's topic, or use --alone")]
    Strange,
    #[error("the broker does not hand out the messages that it has")]
    Stalled,
    #[error(
        "it lacks the entries from {0} on, which only the last writer may send; start that or, if the topic was made \
         anew, `hourbook promote` the copy with the most entries"
    )]
    Lacks(u64),
    #[error("its first writer has yet to send the entries up to {0}")]
    HalfFilled(u64),
    #[error("another machine is its writer; stop that one, or start this with --standby")]
    Occupied,
    #[error("a standby of an earlier release is running, so this one leaves the writing to that until it is upgraded")]
    OlderMember,
    #[error("the brokers' ACLs deny this user the right to Read group {0}; allow that with kafka-acls.sh")]
    GroupDenied(String),
    #[error("this machine has stopped writing: {0}")]
    Deposed(String),
    #[error("on the topic of its notes, whose name ends in -notes: {0}")]
    Notes(Box<Trouble>),
    #[error(transparent)]
    Mismatch(#[from] hourbook_engine::replica::Mismatch),
}

impl Trouble {
    /// Whether it may end by itself within seconds, as when another broker takes the place of one that died.
    fn may_pass(&self) -> bool {
        match self {
            Self::Broker(fault) => fault.may_pass(),
            Self::Notes(trouble) => trouble.may_pass(),
            other => matches!(other, Self::Stalled),
        }
    }

    fn of_notes(self) -> Self {
        if matches!(self, Self::Mismatch(_)) { self } else { Self::Notes(Box::new(self)) }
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

impl From<Undelivered> for Trouble {
    fn from(undelivered: Undelivered) -> Self {
        Self::Deposed(undelivered.cause)
    }
}

/// A client that is closed on a thread of its own, since that takes long while a broker is away.
struct Aside<T: Send + 'static>(Option<T>);

impl<T: Send> Aside<T> {
    fn new(client: T) -> Self {
        Self(Some(client))
    }
}

impl<T: Send> std::ops::Deref for Aside<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is there until it is dropped")
    }
}

impl<T: Send> Drop for Aside<T> {
    fn drop(&mut self) {
        let client = self.0.take();
        _ = std::thread::Builder::new().name("closing".into()).spawn(|| drop(client));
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
        connector.config.set("enable.partition.eof", "true").set("isolation.level", "read_committed");
        // A broker that is cut off answers nothing, and another may have taken its place long before the usual timeouts.
        for (key, value) in [("socket.timeout.ms", "10000"), ("socket.connection.setup.timeout.ms", "3000")] {
            let value = connector.config.get(key).unwrap_or(value).to_owned();
            connector.config.set(key, value);
        }
        connector.consumer()?;
        Ok(Some(Self {
            notes: format!("{name}-notes"),
            writer: format!("{name}-writer"),
            name: name.to_string(),
            connector,
        }))
    }

    /// Whether the folder has seen its journal on a topic of this name.
    pub fn is_known_to(&self, folder: &Folder) -> Result<bool, hourbook_engine::Error> {
        Ok(folder.journal_topic()?.as_deref() == Some(self.name.as_str()))
    }

    fn explain(&self, trouble: &Trouble) -> String {
        format!("journal topic {}: {trouble}", self.name)
    }
}
