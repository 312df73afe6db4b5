//! Everything that can be asked of the ledger. An entry keeps its command whole, as the facts it was decided from.

mod daily;
mod projects;
mod register;

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{
    amount::{Figure, Su},
    calendar::{Day, Instant, Zone},
    digest::Digest,
    name::{AccountName, Label, Text},
    offsets::Offsets,
    policy::Policy,
    report::{RunKey, RunRecord},
    requests::{RequestKind, Verdict},
    roles::Appointment,
    sweeps::Swept,
    tokens::Role,
    tree::{Shares, Tree},
    words,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

pub use self::{
    daily::{Amendment, Change, Closure, MoveIn, RefundRun, Succession, Transfer},
    projects::{Founding, ProjectChange},
    register::{Nodes, RemoveNodes, StorageSale},
};
use crate::{months::Month, versions::Rules};

/// A command, who gave it and how it came.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    pub actor: Text,
    pub source: Option<Source>,
    pub command: Command,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Source {
    Kafka(Position),
    File {
        name: Text,
        line: u64,
    },
    /// The caller's idempotency key.
    Key(Text),
}

/// Where a message lay in Kafka.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Position {
    pub topic: Text,
    pub partition: i32,
    pub offset: i64,
    /// Of the payload, to notice a topic that was made anew.
    pub crc32: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Command {
    /// The first entry, and only that.
    Begin {
        #[schemars(with = "String")]
        ledger: Uuid,
        timezone: Zone,
        policy: Arc<Policy>,
        /// Absent in a ledger that began under version 1.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        rules: Option<Rules>,
    },
    /// Has a newer version of the rules decide, from this entry on.
    Upgrade(Rules),
    /// Replaces the zone's offsets. Those that are in use must stay.
    SetOffsets(Offsets),
    SetPolicy {
        policy: Arc<Policy>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        from: Option<Day>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<Text>,
    },
    OpenAccount(AccountName, Opening),
    ImportTree(Tree),
    Grant(AccountName, Grant),
    Purchase(AccountName, Purchase),
    AddHardware(AccountName, Box<Nodes>),
    /// Of the asset with that name or entry number.
    RemoveHardware(Text, RemoveNodes),
    SellStorage(AccountName, StorageSale),
    Refund(RefundRun),
    Transfer(AccountName, Transfer),
    /// Takes back a grant, purchase, refund, hardware or storage that was entered by mistake.
    Reverse {
        entry: u64,
        reason: Text,
    },
    Amend(AccountName, Amendment),
    Close(AccountName, Closure),
    Rename(AccountName, Succession),
    Merge(AccountName, Succession),
    MoveIn(MoveIn),
    /// Prices a run again, by the policy that its day now has.
    Reprice {
        cluster: Label,
        run: RunKey,
        reason: Text,
    },
    /// Posts the earliest difference between the fold and the journal.
    Settle {
        account: AccountName,
        through: Day,
    },
    Report(RunRecord),
    /// Looks at a run again by the clock, which releases its hold if it is overdue.
    Release {
        cluster: Label,
        run: RunKey,
    },
    /// Slurm neither runs it nor knows how it ended, which releases its hold at once.
    Vanish {
        cluster: Label,
        run: RunKey,
    },
    Sweep {
        cluster: Label,
        swept: Swept,
    },
    /// Closes a month and all before it.
    CloseMonth {
        month: Month,
        /// Why it may close though usage may be missing.
        #[serde(default, rename = "override", skip_serializing_if = "Option::is_none")]
        overriding: Option<Text>,
    },
    Reject(Rejection),
    Resolve {
        rejection: Digest,
        outcome: Resolution,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<Text>,
    },
    /// Records the source's Kafka position, which only duplicates have advanced.
    Advance,
    /// Messages may have been missed. The partition is read again from its earliest offset.
    Gap {
        topic: Text,
        partition: i32,
        cause: Text,
    },
    CreateToken {
        name: Label,
        role: Role,
        hash: Digest,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        expires_at: Option<Instant>,
    },
    CreatePersonalToken {
        name: Label,
        user: Text,
        /// Whether it also has the user's roles. One that only MUNGE vouched for has not.
        with_roles: bool,
        hash: Digest,
        expires_at: Instant,
    },
    RevokeToken {
        name: Label,
        /// Whose it is, if it is personal.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        user: Option<Text>,
    },
    Appoint {
        user: Text,
        role: Appointment,
        reason: Text,
    },
    Dismiss {
        user: Text,
        role: Appointment,
        reason: Text,
    },
    CreateProject(Box<Founding>),
    ChangeProject(u32, ProjectChange),
    Ask {
        wish: RequestKind,
        reason: Text,
    },
    /// Decides the request that this entry made.
    Answer {
        request: u64,
        verdict: Verdict,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<Text>,
    },
    /// Replaces the key that signs checkpoints. Only public halves are named.
    RotateKey {
        /// Absent if the ledger's first key was lost.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        retired: Option<Text>,
        key: Text,
        reason: Text,
    },
    /// Another copy of the ledger takes over as its writer, from this entry on.
    Promote {
        /// Random, so that two copies that are promoted at once never write the same line.
        #[schemars(with = "String")]
        writer: Uuid,
        reason: Text,
    },
}

impl Command {
    /// The run that it names, whose job must be recalled for it.
    pub fn run(&self) -> Option<(&Label, RunKey)> {
        match self {
            Self::Report(report) => Some((&report.cluster, report.key())),
            Self::Release { cluster, run }
            | Self::Vanish { cluster, run }
            | Self::Reprice { cluster, run, .. }
            | Self::Refund(RefundRun { cluster, run, .. }) => Some((cluster, *run)),
            Self::Begin { .. }
            | Self::Upgrade(..)
            | Self::SetOffsets(..)
            | Self::SetPolicy { .. }
            | Self::OpenAccount(..)
            | Self::ImportTree(..)
            | Self::Grant(..)
            | Self::Purchase(..)
            | Self::AddHardware(..)
            | Self::RemoveHardware(..)
            | Self::SellStorage(..)
            | Self::Transfer(..)
            | Self::Reverse { .. }
            | Self::Amend(..)
            | Self::Close(..)
            | Self::Rename(..)
            | Self::Merge(..)
            | Self::MoveIn(..)
            | Self::Settle { .. }
            | Self::Sweep { .. }
            | Self::CloseMonth { .. }
            | Self::Reject(..)
            | Self::Resolve { .. }
            | Self::Advance
            | Self::Gap { .. }
            | Self::CreateToken { .. }
            | Self::CreatePersonalToken { .. }
            | Self::RevokeToken { .. }
            | Self::Appoint { .. }
            | Self::Dismiss { .. }
            | Self::CreateProject(..)
            | Self::ChangeProject(..)
            | Self::Ask { .. }
            | Self::Answer { .. }
            | Self::RotateKey { .. }
            | Self::Promote { .. } => None,
        }
    }
}

/// Registers an account, and so starts its cycle.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Opening {
    /// One of the policy's kinds; its default kind if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Label>,
    /// The day its periods count from; today if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<AccountName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shares: Option<Shares>,
}

/// Credit given by hand.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub amount: Su,
    /// Its first day; today if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    /// It lapses as this day begins; as the policy says if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<Day>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
    /// The request that it approves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<u64>,
}

/// Credit that is paid for.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Purchase {
    pub amount: Su,
    /// Its first day; today if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Day>,
    /// In all, in the policy's currency; by the policy's price if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Figure>,
    /// What pays for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fund: Option<Text>,
    /// The order's number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
    /// The request that it approves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<u64>,
}

/// A row or message that could not be booked. Its bytes are kept outside the journal, under `id`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Rejection {
    pub id: Digest,
    pub cause: Text,
    /// The zone that its local times were read in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timezone: Option<Text>,
    /// The cluster that was given for input that names none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Label>,
}

words! {
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    Resolution { Retried = "retried", Dismissed = "dismissed" }
}
