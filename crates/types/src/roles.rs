//! What a person is appointed to, beyond their seats in projects.

use std::{fmt, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{
    name::{AccountName, Label},
    spelling::{ParseError, as_text},
    tokens::Role,
};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub enum Appointment {
    /// As a token of that role has it, over the whole centre.
    Staff(Role),
    /// Of the usage of this account and all below it.
    Inspector(AccountName),
    /// May create projects.
    Owner,
    /// Decides requests for one special resource or QOS, or for `credit` or `renewal`.
    Approver(Label),
}

impl fmt::Display for Appointment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Staff(role) => role.fmt(f),
            Self::Inspector(top) => write!(f, "inspector:{top}"),
            Self::Owner => f.write_str("owner"),
            Self::Approver(subject) => write!(f, "approver:{subject}"),
        }
    }
}

impl FromStr for Appointment {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let lower = text.to_lowercase();
        let (role, of) = lower.split_once(':').map_or((&*lower, None), |(role, of)| (role, Some(of)));
        let appointment = match (role.trim(), of) {
            ("owner", None) => Some(Self::Owner),
            ("inspector", Some(top)) => top.parse().ok().map(Self::Inspector),
            ("approver", Some(subject)) => subject.parse().ok().map(Self::Approver),
            (role, None) => role.parse().ok().map(Self::Staff),
            _ => None,
        };
        let expected = "a role: use owner, approver:NAME, inspector, inspector:ACCOUNT, finance, auditor or admin";
        appointment.ok_or_else(|| ParseError::new(text, expected))
    }
}

as_text!(Appointment, "owner, approver:NAME, inspector, inspector:ACCOUNT, finance, auditor or admin");
