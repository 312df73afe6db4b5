//! What a feed says about one execution of a job.

use std::{collections::BTreeMap, fmt, num::NonZeroU32, num::NonZeroU64, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    calendar::{DAY_SECONDS, HOUR_SECONDS, Instant},
    name::{AccountName, Label, Text},
    spelling::{ParseError, as_text},
    words,
};

pub const MAX_UNITS: u32 = 100_000_000;
pub const MAX_GPU_TYPES: usize = 64;
pub const MAX_OTHER_TRES: usize = 256;
pub const MAX_RUN_SECONDS: i64 = 5 * 366 * DAY_SECONDS;
/// Of CPUs, GPUs or nodes in one run: ten million cores for eleven days.
pub const MAX_UNIT_SECONDS: u64 = 10_000_000_000_000;
pub const MAX_AHEAD_SECONDS: i64 = HOUR_SECONDS;

words! {
    /// At equal spans the later variant outranks the earlier, as only sacct leaves out suspended time.
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    Feed { Message = "message", Sacct = "sacct" }
}

/// A job's id in any of Slurm's spellings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub enum JobId {
    /// `4401`
    Raw(u32),
    /// `4400_0`: an array's id and the task's.
    Task(u32, u32),
    /// `4410+1`: a heterogeneous job's id and the component's offset.
    Component(u32, u32),
}

impl JobId {
    /// The id of the array or heterogeneous job that it is a part of.
    pub fn whole(self) -> Option<Self> {
        match self {
            Self::Raw(_) => None,
            Self::Task(job, _) | Self::Component(job, _) => Some(Self::Raw(job)),
        }
    }
}

impl FromStr for JobId {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let number = |digits: &str| digits.parse().ok().filter(|_| !digits.starts_with('+'));
        let pair = |(job, part)| number(job).zip(number(part));
        let id = match (text.split_once('_'), text.split_once('+')) {
            (Some(halves), _) => pair(halves).map(|(job, task)| Self::Task(job, task)),
            (_, Some(halves)) => pair(halves).map(|(job, offset)| Self::Component(job, offset)),
            _ => number(text).map(Self::Raw),
        };
        id.ok_or_else(|| ParseError::new(text, "a job id such as 4401, 4400_7 or 4410+1"))
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Raw(job) => write!(f, "{job}"),
            Self::Task(job, task) => write!(f, "{job}_{task}"),
            Self::Component(job, offset) => write!(f, "{job}+{offset}"),
        }
    }
}

as_text!(JobId, "a job id such as 4401, 4400_7 or 4410+1");

/// Names one execution within a cluster. The id alone does not: requeues keep it and Slurm uses it again.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    BorshSerialize,
    BorshDeserialize
)]
#[serde(deny_unknown_fields)]
pub struct RunKey {
    pub job: JobId,
    pub submit: Instant,
}

/// One feed's account of a run that started. An absent field is one that the feed did not give.
#[derive(
    Debug,
    Clone,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    BorshSerialize,
    BorshDeserialize
)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Report")]
pub struct RunRecord {
    pub feed: Feed,
    pub cluster: Label,
    /// The raw id. Absent only for a task or component in a dump without `JobIDRaw`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<u32>,
    /// Only for an array task or a component of a heterogeneous job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<JobId>,
    pub submit: Instant,
    /// The other instant that a local submit time at a clock change may mean.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_submit: Option<Instant>,
    pub start: Instant,
    /// Absent while the job runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<Instant>,
    /// 0 while the job runs, and in a `RESIZING` message, where Slurm's figure means nothing.
    pub elapsed_seconds: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit_seconds: Option<u32>,
    /// How the run ended: one upper-case word, with `REQUEUED` for every spelling of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<AccountName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<Text>,
    /// Messages before Slurm 25.05 list every requested partition, with commas.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub qos: Option<Label>,
    pub cpus: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<u32>,
    /// All GPUs, typed or not. Absent when the feed had no allocated TRES.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpus: Option<u32>,
    /// Those of `gpus` whose type is known.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub gpu_types: BTreeMap<Label, u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_mib: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub billing: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_list: Option<Text>,
    /// When a running job was seen like this, if that is known to be after its start. Its time limit may change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen_at: Option<Instant>,
    /// The other TRES that it held, by Slurm's name. One whose count could not be read has null.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tres: BTreeMap<Label, Option<u64>>,
    /// For a later part of a resized job, under a policy with a least time: how long the parts before it ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_seconds: Option<u32>,
    /// The seconds of CPU time that an ended run used, rounded up. Like the next, it changes no charge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu_used: Option<NonZeroU64>,
    /// The most memory that any of its steps used, in MiB over all tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mib_used: Option<NonZeroU32>,
}

/// Why a report cannot be true.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Implausible {
    #[error("it has no job id")]
    NoId,
    #[error("it ends ({end}) before it starts ({start}); check the time zone and Slurm's record")]
    EndsBeforeStart { start: Instant, end: Instant },
    #[error("it is dated {0}, over an hour ahead of this machine's clock; check the time zone and both clocks")]
    Ahead(Instant),
    #[error("it lasts over five years; check Slurm's record")]
    TooLong,
    #[error(
        "it holds over 10^8 CPUs, GPUs or nodes, over 10^13 seconds of them, over 64 GPU types or over 256 other TRES"
    )]
    TooLarge,
    #[error("its GPU types add up to more than its GPUs")]
    TooManyTypedGpus,
}

impl RunRecord {
    /// Checks the limits that keep all later arithmetic in range.
    pub fn check(&self, now: Instant) -> Result<(), Implausible> {
        let end = self.end.unwrap_or(self.start);
        let latest = end.max(self.submit);
        let seconds = (end - self.start).max(self.elapsed_seconds.into());
        let units = self.cpus.max(self.gpu_count()).max(self.nodes.unwrap_or(0));
        if self.ids().next().is_none() || matches!(self.shown, Some(JobId::Raw(_))) {
            Err(Implausible::NoId)
        } else if end < self.start {
            Err(Implausible::EndsBeforeStart { start: self.start, end })
        } else if latest - now > MAX_AHEAD_SECONDS {
            Err(Implausible::Ahead(latest))
        } else if seconds > MAX_RUN_SECONDS {
            Err(Implausible::TooLong)
        } else if units > MAX_UNITS
            || u64::from(units) * seconds.unsigned_abs() > MAX_UNIT_SECONDS
            || self.gpu_types.len() > MAX_GPU_TYPES
            || self.tres.len() > MAX_OTHER_TRES
        {
            Err(Implausible::TooLarge)
        } else if self.gpu_types.values().map(|count| u64::from(*count)).sum::<u64>() > self.gpu_count().into() {
            Err(Implausible::TooManyTypedGpus)
        } else {
            Ok(())
        }
    }

    /// Every id that the run can be found by, the raw one first.
    pub fn ids(&self) -> impl Iterator<Item = JobId> + use<> {
        self.job.map(JobId::Raw).into_iter().chain(self.shown)
    }

    /// The id that the run is filed under.
    pub fn home_id(&self) -> JobId {
        self.ids().next().unwrap_or(JobId::Raw(0))
    }

    /// The id that its owner knows.
    pub fn shown_id(&self) -> JobId {
        self.shown.unwrap_or_else(|| self.home_id())
    }

    pub fn account_or_none(&self) -> &AccountName {
        static NONE: AccountName = AccountName::NONE;
        self.account.as_ref().unwrap_or(&NONE)
    }

    pub fn gpu_count(&self) -> u32 {
        self.gpus.unwrap_or(0)
    }

    /// Each GPU type with its count, and last those of no known type.
    pub fn gpus_by_type(&self) -> impl Iterator<Item = (&Label, u32)> {
        static UNTYPED: Label = Label::UNTYPED;
        let untyped = self.gpu_types.values().fold(self.gpu_count(), |left, typed| left.saturating_sub(*typed));
        let typed = self.gpu_types.iter().map(|(name, count)| (name, *count));
        typed.chain([(&UNTYPED, untyped)]).filter(|(_, count)| *count > 0)
    }

    /// Its count of another TRES, which is the sum of the types where Slurm gave no total. `None` if that is not known.
    pub fn count_of(&self, tres: &Label) -> Option<u64> {
        self.tres.get(tres).copied().unwrap_or_else(|| {
            let is_type =
                |name: &Label| name.as_str().strip_prefix(tres.as_str()).is_some_and(|it| it.starts_with(':'));
            // Without allocated TRES, no GPUs are known either.
            let mut typed = self.tres.iter().filter(|(name, _)| is_type(name));
            typed.try_fold(self.gpus.map(|_| 0_u64)?, |sum, (_, count)| sum.checked_add((*count)?))
        })
    }

    /// Seconds from start to end, suspended time included.
    pub fn span_seconds(&self) -> Option<i64> {
        self.end.map(|end| end - self.start)
    }

    /// Every key that another report of the same run may share with this one. It is filed under the first.
    pub fn keys(&self) -> impl Iterator<Item = RunKey> + use<> {
        let submits = [Some(self.submit), self.other_submit];
        self.ids().flat_map(move |job| submits.into_iter().flatten().map(move |submit| RunKey { job, submit }))
    }

    pub fn key(&self) -> RunKey {
        RunKey { job: self.home_id(), submit: self.submit }
    }

    /// Whether the job changed size, so that its reports with other submit times bear on this one.
    pub fn shows_resize(&self) -> bool {
        self.is_resizing()
            || match self.feed {
                Feed::Sacct => self.submit > self.start,
                Feed::Message => self.span_seconds().is_some_and(|span| i64::from(self.elapsed_seconds) > span),
            }
    }

    pub fn is_resizing(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.as_str() == "RESIZING")
    }
}
