//! Slurm's formats, turned into reports of a run.
//!
//! Each row is read by itself, as Slurm gave it. Whatever takes two rows to see (duplicates, the parts of a resized
//! job, which feed wins) is the rules' business.

mod delivery;
mod dump;
mod fault;
mod hostlist;
mod input;
mod json;
mod measured;
mod number;
mod record;
pub mod sbatch;
mod table;
mod time;
mod tree;
mod tres;

use hourbook_types::{Instant, Label, RunRecord, Zone};

pub use crate::{
    dump::read_dump,
    fault::Refusal,
    json::message::read_message,
    number::duration_seconds,
    tree::{Trees, read_trees},
};

/// The dump that loses nothing. It asks for no free text, since a job's name can forge a whole row.
pub const SACCT_COMMAND: &str = "SLURM_TIME_FORMAT=%s sacct -a -D -P --noconvert -S 2026-01-01 -E now \
    -o Cluster,JobID,JobIDRaw,User,Account,Partition,QOS,State,Submit,Start,End,ElapsedRaw,TimelimitRaw,\
    TotalCPU,MaxRSS,NTasks,NNodes,AllocCPUS,NodeList,AllocTRES";

/// Of a line, a message or a job in JSON. A message can carry a script of 4 MB, escaped.
pub const MAX_ROW_BYTES: usize = 32 << 20;
/// What is kept of a row over that limit.
const KEPT_BYTES: usize = 64 << 10;

/// What a dump may not say about itself.
#[derive(Debug, Clone)]
pub struct Options {
    /// The zone of sacct's local times.
    pub zone: Zone,
    /// Used where the input names no cluster.
    pub cluster: Option<Label>,
    /// The columns of a dump without a header.
    pub columns: Option<Vec<String>>,
    /// One or more characters, or `\t`, `tab`, or a code such as `0x1f`. Without it, the dump tells.
    pub delimiter: Option<String>,
    pub now: Instant,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "nearly every row is a report, so a box would only add an allocation")]
pub enum Row {
    /// It has passed [`Report::check`].
    Report(RunRecord),
    /// A step, or a job that never started.
    NotARun,
    Rejected(Rejected),
}

/// A row that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejected {
    /// Fit for the journal: it quotes no script, path, job name or comment.
    pub cause: String,
    /// A dump of just this row, for a retry with the same zone and cluster. Not fit for the journal.
    pub bytes: Vec<u8>,
}

impl Row {
    fn rejected(cause: impl ToString, bytes: impl Into<Vec<u8>>) -> Self {
        Self::Rejected(Rejected { cause: cause.to_string(), bytes: bytes.into() })
    }
}

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Summary {
    /// What the dump lacked, and what was passed over.
    pub warnings: Vec<String>,
}
