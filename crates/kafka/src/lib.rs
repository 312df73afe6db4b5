//! The service's two uses of Kafka: the feed of Slurm's messages, and the topic that carries the journal.

mod client;
mod feed;
mod journal_topic;
mod settings;

pub use self::{
    feed::Feed,
    journal_topic::{JournalTopic, Replicator, promotion},
    settings::{Kafka, list},
};
