//! What is amiss with the feed, for `status` and the log.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use hourbook_api::{KafkaStatus, PartitionStatus};
use hourbook_app::service::Service;

/// A refusal that no new consumer has met for so long has ended.
const REFUSAL_LIFETIME: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Health {
    /// Why partitions are not being read.
    pub troubles: Vec<String>,
    pub notes: BTreeSet<String>,
    pub warning: Option<String>,
    /// Why a broker that answers hands out no messages, and when that was last met.
    refusal: Option<(String, Instant)>,
}

impl Health {
    pub fn note_refusal(&mut self, cause: String) {
        self.refusal = Some((cause, Instant::now()));
    }

    fn current_refusal(&self) -> Option<&String> {
        self.refusal.as_ref().filter(|(_, at)| at.elapsed() < REFUSAL_LIFETIME).map(|(cause, _)| cause)
    }

    /// Logs a trouble when it begins and when it ends, not at each try.
    pub fn publish(&self, service: &Service, partitions: Vec<PartitionStatus>) {
        let troubles = Vec::from_iter(self.troubles.iter().chain(self.current_refusal()).map(String::as_str));
        let trouble = (!troubles.is_empty()).then(|| troubles.join(". Also "));
        let mut status = service.kafka.lock();
        let before = status.take().unwrap_or_default();
        match &trouble {
            _ if trouble == before.trouble => {}
            Some(trouble) => tracing::warn!("{trouble}"),
            None => tracing::info!(partitions = partitions.len(), "reading from Kafka"),
        }
        self.notes.iter().filter(|note| !before.notes.contains(note)).for_each(|note| tracing::warn!("{note}"));
        let notes = self.notes.iter().cloned().collect();
        *status = Some(KafkaStatus { trouble, warning: self.warning.clone(), notes, partitions });
    }
}
