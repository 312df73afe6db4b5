//! sacct's columns, and what their cells look like.

use jiff::tz::TimeZone;

use crate::{fault::Fault, number, time};

/// The columns that are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    Cluster,
    JobId,
    JobIdRaw,
    User,
    Account,
    Partition,
    Qos,
    State,
    Submit,
    Start,
    End,
    Elapsed,
    ElapsedRaw,
    Suspended,
    Timelimit,
    TimelimitRaw,
    AllocTres,
    AllocCpus,
    TotalCpu,
    MaxRss,
    NTasks,
    NNodes,
    NodeList,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Read(Column),
    /// Typed by people and printed unescaped, so it may hold delimiters and line ends.
    FreeText,
    Ignored,
}

impl Role {
    /// Case, spacing and a width such as `%30` do not matter.
    pub fn of(name: &str) -> Self {
        let letters = name.chars().take_while(|c| *c != '%').filter(char::is_ascii_alphanumeric).take(20);
        Self::Read(match letters.collect::<String>().to_ascii_lowercase().as_str() {
            "cluster" => Column::Cluster,
            "jobid" => Column::JobId,
            "jobidraw" => Column::JobIdRaw,
            "user" => Column::User,
            "account" => Column::Account,
            "partition" => Column::Partition,
            "qos" => Column::Qos,
            "state" => Column::State,
            "submit" => Column::Submit,
            "start" => Column::Start,
            "end" => Column::End,
            "elapsed" => Column::Elapsed,
            "elapsedraw" => Column::ElapsedRaw,
            "suspended" => Column::Suspended,
            "timelimit" => Column::Timelimit,
            "timelimitraw" => Column::TimelimitRaw,
            "alloctres" => Column::AllocTres,
            "alloccpus" | "ncpus" => Column::AllocCpus,
            "nnodes" | "allocnodes" => Column::NNodes,
            "totalcpu" => Column::TotalCpu,
            "maxrss" => Column::MaxRss,
            "ntasks" => Column::NTasks,
            "nodelist" => Column::NodeList,
            "jobname" | "comment" | "admincomment" | "systemcomment" | "constraints" | "submitline" | "workdir"
            | "extra" | "stdin" | "stdout" | "stderr" | "container" | "wckey" | "licenses" => return Self::FreeText,
            _ => return Self::Ignored,
        })
    }
}

impl Column {
    pub const COUNT: usize = Self::NodeList as usize + 1;

    pub fn is_id(self) -> bool {
        matches!(self, Self::JobId | Self::JobIdRaw)
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::Submit | Self::Start | Self::End)
    }

    /// Whether a cell could belong here. It tells a row from other text, and one alignment of a row from another.
    pub fn admits(self, cell: &str) -> bool {
        let is_word = || cell.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        match self {
            Self::JobId | Self::JobIdRaw => {
                let job = cell.split(['.', '[']).next().unwrap_or(cell);
                let is_id = job.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'_' | b'+'));
                starts_with_digit(cell) && (is_id || number::has_exponent(cell))
            }
            Self::Submit | Self::Start | Self::End => {
                !matches!(time::read("", cell, &TimeZone::UTC), Err(Fault::Unreadable(_)))
            }
            Self::Elapsed | Self::Suspended | Self::Timelimit => is_word() || number::duration_seconds(cell).is_some(),
            Self::ElapsedRaw | Self::AllocCpus | Self::NNodes => cell.is_empty() || number::count(cell).is_some(),
            Self::TimelimitRaw => is_word() || number::whole(cell).is_some(),
            Self::TotalCpu | Self::MaxRss | Self::NTasks => true,
            Self::AllocTres => cell.is_empty() || cell.contains('='),
            Self::State => cell.is_empty() || (cell.starts_with(char::is_alphabetic) && !cell.contains(['=', '\n'])),
            _ => !cell.contains(['=', '\n']),
        }
    }
}

pub(super) fn starts_with_digit(cell: &str) -> bool {
    cell.as_bytes().first().is_some_and(u8::is_ascii_digit)
}
