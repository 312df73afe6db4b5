//! Reads Slurm's start and end messages from every partition of some topics.
//!
//! It joins no group. On taking up a partition it first reads the last message that it had, and compares:
//! if that is gone or differs, it records a possible gap and starts from the earliest offset.

mod client;
mod journal_topic;
mod reader;

use std::{io, sync::Arc};

use hourbook_api::status::KafkaStatus;
use rdkafka::ClientConfig;
use tokio::sync::oneshot;

pub use self::journal_topic::{JournalTopic, Keeper};
use self::{
    client::{Complaints, Consumer, configure, connect},
    reader::Reader,
};
use crate::{config::Kafka, service::Service};

/// Settings that librdkafka has accepted. No broker need be there yet.
pub struct Feed {
    settings: Kafka,
    config: ClientConfig,
    /// Asks for topics and watermarks, which on the consumer's connections would queue behind its long polls.
    scout: Consumer,
    complaints: Complaints,
}

impl Feed {
    pub fn new(settings: Kafka) -> anyhow::Result<Self> {
        let (config, complaints) = (configure(&settings)?, Complaints::default());
        Ok(Self { scout: connect(&config, &complaints)?, config, complaints, settings })
    }

    /// Reads until the service stops. The receiver then hears that the last batch is booked.
    pub fn spawn(self, service: Arc<Service>) -> io::Result<oneshot::Receiver<()>> {
        *service.kafka.lock() = Some(KafkaStatus { trouble: Some("connecting".into()), ..KafkaStatus::default() });
        let (finished, receiver) = oneshot::channel();
        std::thread::Builder::new().name("kafka".into()).spawn(move || {
            let read = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| Reader::new(&service, &self).run()));
            if read.is_err() {
                // A service that looks healthy and books nothing would be worse.
                std::process::exit(1);
            }
            // Before the clients close, which takes long when the broker is away.
            _ = finished.send(());
        })?;
        Ok(receiver)
    }
}
