//! Why a command changed nothing.

use std::ops::Range;

use hourbook_types::{AccountName, Day, Implausible, policy::BadPolicy};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("there is no account {name}; {}", match .similar {
        Some(similar) => format!("did you mean {similar}?"),
        None => "`hourbook account list` shows them all, and `hourbook account open` adds one".into(),
    })]
    UnknownAccount { name: AccountName, similar: Option<AccountName> },
    #[error("account {name} has become {present}; use that name")]
    FormerName { name: AccountName, present: AccountName },
    /// Something other than an account is not there.
    #[error("{0}")]
    Unknown(String),
    /// The command is sound, but the ledger's state forbids it.
    #[error("{0}")]
    Conflict(String),
    #[error("this idempotency key was used for another request, entry {entry}; use a new one")]
    KeyReused { entry: u64 },
    /// This copy of the ledger takes no command at all.
    #[error("{0}")]
    ReadOnly(String),
    #[error("{field}: {remedy}")]
    Field { field: &'static str, remedy: String },
    /// `place` counts the opening balances from 0.
    #[error("account {account}: {cause}")]
    OpeningBalance { place: usize, account: AccountName, cause: Box<Self> },
    #[error("the policy is wrong: {0}")]
    Policy(#[from] BadPolicy),
    #[error("{0}")]
    Report(#[from] Implausible),
}

impl Refusal {
    /// Also for one that the caller may not see.
    pub fn no_project(number: u32) -> Self {
        Self::Unknown(format!("there is no project {number} that you may see; check its number"))
    }

    pub fn no_request(number: u64) -> Self {
        Self::Unknown(format!("there is no request {number} that you may see; check its number"))
    }

    /// `last` is how many there are.
    pub fn no_invoice(number: u64, last: usize) -> Self {
        let remedy = match last {
            0 => "none is issued until a month closes that has something to bill".into(),
            last => format!("they run from 1 to {last}, and `hourbook finance invoices` lists them"),
        };
        Self::Unknown(format!("there is no invoice {number}; {remedy}"))
    }

    pub fn field(field: &'static str, remedy: impl Into<String>) -> Self {
        Self::Field { field, remedy: remedy.into() }
    }
}

/// The days that a query asks for. An end that is not given is the calendar's.
pub fn days_between(from: Option<Day>, to: Option<Day>) -> Result<Range<Day>, Refusal> {
    let (from, to) = (from.unwrap_or(Day::FIRST), to.unwrap_or(Day::LAST));
    if from > to { Err(Refusal::field("to", format!("{to} is before from, {from}; swap them"))) } else { Ok(from..to) }
}
