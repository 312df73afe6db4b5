//! How the ledger and its feeds are doing.

use std::collections::BTreeMap;

use hourbook_types::{AccountName, Day, Instant, Label, Swept, Text, Zone, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{answers::Recorded, clusters::ClusterStatus, operation::operations, wire::File};

operations! {
    tag = "service";

    /// Counts of what is booked and of what needs attention, and how far Kafka has been read.
    GetStatus {} -> LedgerStatus = get("/v1/status").id("status");

    /// The status for Prometheus.
    GetMetrics {} -> File = get("/metrics").id("metrics").gives(&["application/openmetrics-text"]);

    /// Vouches for a clock that is over half a year past the last entry, so that the ledger writes again.
    ConfirmDate { body order: Date } -> Recorded = post("/v1/confirmations/date").dry_run();
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Date {
    /// In the ledger's zone.
    pub today: Day,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct LedgerStatus {
    /// The last entry that the answer reflects.
    pub seq: u64,
    #[schema(value_type = String, format = "uuid")]
    pub ledger: Uuid,
    pub version: String,
    pub timezone: Zone,
    pub today: Day,
    pub policy: Option<Text>,
    pub accounts: usize,
    pub flagged_accounts: usize,
    pub charged_runs: u64,
    pub running: u64,
    pub unpriced_runs: u64,
    pub waiting_runs: u64,
    pub overdue_runs: u64,
    pub open_rejections: u64,
    /// How often Kafka may have lost messages before they were read.
    pub gaps: u64,
    /// How far each cluster that has an agent is reconciled with sacct.
    #[serde(default)]
    pub sweeps: BTreeMap<Label, Swept>,
    /// Null if this process reads no Kafka.
    pub kafka: Option<KafkaStatus>,
    /// Whether it takes writes now. Of several standbys only one does, and no writer does without its journal topic.
    pub writes: bool,
    #[serde(default)]
    pub role: MachineRole,
    /// Null if this process neither relays nor follows the journal.
    pub journal_topic: Option<JournalTopicStatus>,
    /// Null until `hourbook audit verify` has run on the data folder.
    pub last_audit: Option<LastAudit>,
    /// What is wrong with the ledger itself: its disk, its clock, or tokens that are off.
    #[serde(default)]
    pub troubles: Vec<String>,
    #[serde(default)]
    pub clusters: Vec<ClusterStatus>,
    /// Accounts that a cluster has users in and that never had credit, so that no paid job starts on them.
    #[serde(default)]
    pub waiting_for_credit: Vec<AccountName>,
}

words! {
    /// A restored copy and a retired writer take no writes until they are promoted, or stand by.
    #[derive(Default)]
    MachineRole { #[default] Writer = "writer", Standby = "standby", Follower = "follower", Restored = "restored", Retired = "retired" }
}

impl LedgerStatus {
    /// In words. `None` for a lone writer, of which there is nothing to say.
    pub fn role_in_words(&self) -> Option<&'static str> {
        Some(match (self.role, self.writes) {
            (MachineRole::Writer, true) => self.journal_topic.as_ref().map(|_| "writer")?,
            (MachineRole::Writer, false) if self.journal_topic.is_none() => "writer, whose service is stopped",
            (MachineRole::Writer, false) => "writer, which refuses writes until it has the journal topic again",
            (MachineRole::Standby, true) => "standby, and the writer now",
            (MachineRole::Standby, false) => "standby, read-only for now",
            (MachineRole::Follower, _) => "follower, read-only",
            (MachineRole::Restored, _) => "restored copy, read-only",
            (MachineRole::Retired, _) => "writer that was replaced, read-only",
        })
    }
}

/// What the last audit of the data folder left there. Whoever can write to that folder can change it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct LastAudit {
    pub at: Instant,
    /// The login that ran it.
    pub by: Text,
    /// How many it read.
    pub entries: u64,
    pub ok: bool,
    /// The first bad entry, where one can be named.
    pub failed_entry: Option<u64>,
    pub failure: Option<Text>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, ToSchema)]
pub struct KafkaStatus {
    /// Why some or all messages are not being read; null if all is well.
    pub trouble: Option<String>,
    /// Set once messages have corrected the times of known runs.
    pub warning: Option<String>,
    /// What is amiss though every message is being read, such as one broker of several that is down.
    #[serde(default)]
    pub notes: Vec<String>,
    pub partitions: Vec<PartitionStatus>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PartitionStatus {
    pub topic: Text,
    pub partition: i32,
    /// Every message before it is booked.
    pub next_offset: i64,
    /// Messages that the broker had beyond that when it was last asked.
    pub lag: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct JournalTopicStatus {
    pub topic: Text,
    /// Why the topic is not being kept up with; null if all is well.
    pub trouble: Option<String>,
    /// The last entry on which the topic is known to agree with this journal.
    pub confirmed: u64,
    /// The messages that this copy has yet to read, or the entries that the topic lacks of it.
    pub lag: u64,
    /// How the topic, or that of its notes, could lose what it has acknowledged.
    #[serde(default)]
    pub warnings: Vec<String>,
}
