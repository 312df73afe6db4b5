//! Why a row, or a whole file, cannot be read.

use std::{fmt::Display, io};

use hourbook_types::spelling::quoted;

use crate::{MAX_ROW_BYTES, SACCT_COMMAND};

/// A file cannot be read. The message gives the line, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{}{cause}", .line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct Refusal {
    line: Option<u64>,
    cause: String,
}

impl Refusal {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self { line: None, cause: cause.to_string() }
    }

    pub(crate) fn at(line: u64, cause: impl ToString) -> Self {
        Self { line: Some(line), cause: cause.to_string() }
    }

    pub fn line(&self) -> Option<u64> {
        self.line
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::new(format!(
            "the input cannot be read: {error}; if it is compressed, it is cut off or damaged, so copy it again"
        ))
    }
}

/// What is wrong with one row.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Unreadable(String),
    /// A spreadsheet changed part of the run's key. The other rows cannot be trusted either.
    #[error("{0}, so known runs would look new; import sacct's own output, from: {SACCT_COMMAND}")]
    Rewritten(String),
    #[error("no cluster is named; give it with --cluster")]
    NoCluster,
}

impl Fault {
    pub fn new(cause: impl ToString) -> Self {
        Self::Unreadable(cause.to_string())
    }

    /// `expected` completes "… is not".
    pub fn invalid(field: &str, value: &str, expected: &str) -> Self {
        Self::new(format!("{field} {} is not {expected}; mend it, or import the job again from sacct", quoted(value)))
    }

    pub fn missing(what: impl Display) -> Self {
        Self::new(format!("it has no {what}; check Slurm's record, and import the job again from sacct"))
    }

    pub fn too_long() -> Self {
        let mebibytes = MAX_ROW_BYTES >> 20;
        Self::new(format!("it is over {mebibytes} MiB long; import the job from sacct -X, which leaves out steps"))
    }
}
