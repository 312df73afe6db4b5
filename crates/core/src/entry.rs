//! One line of the journal.

use std::{fmt, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    account::Registration,
    amount::Su,
    calendar::{Day, Instant},
    command::{Command, Source},
    hardware::Hardware,
    lots::Deposit,
    name::{AccountName, Text},
    report::{Report, RunKey},
    runs::{Booked, Flag, Status},
    settling::Settlement,
    spelling::{Misspelt, spelt},
    words,
};

pub const FORMAT: u8 = 1;

/// One line of the journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The format, which also names the rules that decided the entry.
    pub v: u8,
    /// Counts from 1, without gaps.
    pub seq: u64,
    pub kind: EntryKind,
    pub recorded_at: Instant,
    pub effective_at: Instant,
    /// A login name, `token:NAME` or `system:PART`.
    pub actor: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// What was asked.
    pub facts: Command,
    /// What was decided, where the facts alone do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    /// They sum to zero.
    pub postings: Vec<Posting>,
}

words! {
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    EntryKind {
        Ledger = "ledger",
        Policy = "policy",
        Account = "account",
        Tree = "tree",
        Hardware = "hardware",
        Grant = "grant",
        Conversion = "conversion",
        Purchase = "purchase",
        Lapse = "lapse",
        Hold = "hold",
        Release = "release",
        Charge = "charge",
        /// Mends the charge or usage of a run.
        Adjustment = "adjustment",
        Unpriced = "unpriced",
        /// A report that is worth keeping and changes no charge.
        Note = "note",
        Rejection = "rejection",
        Resolution = "resolution",
        Position = "position",
        Gap = "gap",
        Token = "token",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Effect {
    Policy {
        from: Day,
    },
    Opened(Registration),
    Deposit(Deposit),
    Hardware(Hardware),
    Settled(Settlement),
    Runs {
        /// Earlier bookings that no longer stand.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        mends: Vec<Mend>,
        booked: Vec<Booking>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Booking {
    /// The run, where it is not simply the entry's report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Box<Report>>,
    pub status: Status,
    pub day: Day,
    pub amount: Su,
    /// The entry that set the policy which priced it.
    pub policy: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
}

/// An earlier booking that is taken back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mend {
    pub seq: u64,
    pub run: RunKey,
    pub account: AccountName,
    pub status: Status,
    pub day: Day,
    pub amount: Su,
}

impl Entry {
    pub fn id(ledger: Uuid, seq: u64) -> Uuid {
        Uuid::new_v5(&ledger, seq.to_string().as_bytes())
    }

    pub fn report(&self) -> Option<&Report> {
        if let Command::Report(report) = &self.facts { Some(report) } else { None }
    }

    pub fn mends(&self) -> &[Mend] {
        if let Some(Effect::Runs { mends, .. }) = &self.effect { mends } else { &[] }
    }

    pub fn bookings(&self) -> &[Booking] {
        if let Some(Effect::Runs { booked, .. }) = &self.effect { booked } else { &[] }
    }

    /// Each run that it books, with its facts.
    pub fn runs(&self) -> impl Iterator<Item = (&Report, Booked)> {
        self.bookings().iter().filter_map(|Booking { run, status, day, amount, policy, flags }| {
            let booked = Booked {
                seq: self.seq,
                status: *status,
                day: *day,
                amount: *amount,
                policy: *policy,
                flags: flags.clone(),
            };
            Some((run.as_deref().or(self.report())?, booked))
        })
    }

    /// The accounts that it concerns, some perhaps twice.
    pub fn accounts(&self) -> impl Iterator<Item = &AccountName> {
        let named = match &self.facts {
            Command::OpenAccount(account, _)
            | Command::Grant(account, _)
            | Command::Purchase(account, _)
            | Command::AddHardware(account, _)
            | Command::Settle { account, .. } => Some(account),
            Command::Report(report) => report.account.as_ref(),
            _ => None,
        };
        let booked = self.runs().map(|(facts, _)| facts.account_or_none());
        named.into_iter().chain(booked).chain(self.mends().iter().map(|mend| &mend.account))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Posting {
    pub book: Book,
    /// What the book gains, or loses if negative.
    pub amount: Su,
}

words! {
    /// The centre's side of a posting: where credit comes from and where it goes.
    Centre {
        Granted = "granted",
        Converted = "converted",
        Sold = "sold",
        Used = "used",
        Lapsed = "lapsed",
        Forfeited = "forfeited",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Book {
    Account(AccountName),
    Centre(Centre),
}

impl fmt::Display for Book {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Account(name) => write!(f, "account:{name}"),
            Self::Centre(book) => write!(f, "centre:{book}"),
        }
    }
}

impl FromStr for Book {
    type Err = Misspelt;

    fn from_str(text: &str) -> Result<Self, Misspelt> {
        match text.split_once(':') {
            Some(("account", name)) => name.parse().map(Self::Account),
            Some(("centre", book)) => book.parse().map(Self::Centre),
            _ => Err(Misspelt::new(text, "a book: account:NAME or centre:BOOK")),
        }
    }
}

spelt!(Book, "account:NAME, or centre: with granted, converted, sold, used, lapsed or forfeited");
