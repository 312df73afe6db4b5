//! Reads Slurm's start and end messages from every partition of some topics.
//!
//! It joins no group. On taking up a partition, and after any break in the connection, it first reads the last message
//! that it had, and compares. If that differs, or later ones are gone, it records a possible gap and starts from the
//! earliest offset.

mod group;
mod health;
mod reader;
mod survey;
mod track;

use std::{io, sync::Arc};

use hourbook_api::KafkaStatus;
use hourbook_app::service::Service;
use hourbook_types::Text;
use tokio::sync::oneshot;

use self::reader::Reader;
use super::client::{Connector, Consumer, POLL_WAIT};
use crate::Kafka;

/// A topic and the number of one of its partitions.
type Partition = (Text, i32);

/// Settings that librdkafka has accepted. No broker need be there yet.
pub struct Feed {
    settings: Kafka,
    connector: Connector,
    /// Asks for topics and watermarks, which on the consumer's connections would queue behind its long polls.
    scout: Consumer,
}

impl Feed {
    pub fn new(settings: Kafka) -> anyhow::Result<Self> {
        let connector = Connector::new(&settings)?;
        Ok(Self { scout: connector.consumer()?, connector, settings })
    }

    /// Reads until the service stops. The receiver then hears that the last batch is booked.
    pub fn spawn(self, service: Arc<Service>) -> io::Result<oneshot::Receiver<()>> {
        announce(&service);
        let (finished, receiver) = oneshot::channel();
        std::thread::Builder::new().name("kafka".into()).spawn(move || {
            let mut reader = None;
            while !service.is_stopping() {
                if !announce(&service) {
                    reader = None;
                    std::thread::sleep(POLL_WAIT);
                    continue;
                }
                // Each turn of a standby's begins at the journal's positions, which another writer may have moved.
                let reader = reader.insert(Reader::new(&service, &self));
                if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| reader.run())).is_err() {
                    // A service that looks healthy and books nothing would be worse.
                    std::process::exit(1);
                }
            }
            // Before the clients close, which takes long when the broker is away.
            _ = finished.send(());
        })?;
        Ok(receiver)
    }
}

/// A standby reads only while it writes. A writer reads on while it cannot write, so that `status` names every trouble.
fn is_due(service: &Service) -> bool {
    !service.is_stopping() && (service.engine.role().is_writer() || service.engine.writes())
}

/// Returns whether the feed is due.
fn announce(service: &Service) -> bool {
    let connecting = || KafkaStatus { trouble: Some("connecting".into()), ..KafkaStatus::default() };
    let mut status = service.kafka.lock();
    *status = is_due(service).then(connecting);
    status.is_some()
}
