//! Commits offsets to a consumer group, only for those who watch consumer lag. The ledger never resumes from them.

use std::time::{Duration, Instant};

use rdkafka::{
    Offset, TopicPartitionList,
    consumer::{CommitMode, Consumer as _},
};

use super::{Feed, Partition};

/// While the group is denied, asking for its offsets takes the whole timeout, so it is rare and brief.
const ASK_EVERY: Duration = Duration::from_secs(10);
const ASK_TIMEOUT: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Group {
    committed: TopicPartitionList,
    asked_at: Option<Instant>,
}

impl Group {
    pub fn commit<'a>(&mut self, feed: &Feed, next_offsets: impl Iterator<Item = (&'a Partition, i64)>) {
        let mut offsets = TopicPartitionList::new();
        for ((topic, partition), next_offset) in next_offsets {
            _ = offsets.add_partition_offset(topic.as_str(), *partition, Offset::Offset(next_offset));
        }
        let diagnostics = &feed.connector.diagnostics;
        let is_denied = diagnostics.is_group_denied();
        if is_denied && self.asked_at.is_none_or(|at| at.elapsed() >= ASK_EVERY) {
            self.asked_at = Some(Instant::now());
            let stored = feed.scout.committed_offsets(self.committed.clone(), ASK_TIMEOUT);
            if stored.is_ok_and(|stored| stored.count() > 0 && stored.to_topic_map() == self.committed.to_topic_map()) {
                diagnostics.forget_group_denial();
            }
        }
        let is_due = offsets.count() > 0 && (is_denied || offsets != self.committed);
        if is_due && feed.scout.commit(&offsets, CommitMode::Async).is_ok() {
            self.committed = offsets;
        }
    }

    pub fn note(feed: &Feed) -> Option<String> {
        let group = feed.connector.config.get("group.id")?;
        feed.connector.diagnostics.is_group_denied().then(|| {
            format!(
                "the brokers' ACLs deny this user the right to Read group {group}, so Kafka's own tools show no lag"
            )
        })
    }
}
