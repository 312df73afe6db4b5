//! Everything that can be asked of the ledger. An entry keeps its command whole, as the facts it was decided from.

mod billing;
mod clusters;
mod daily;
mod projects;
mod register;

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{
    AccountName, Appointment, Day, Digest, Figure, Instant, Label, Offsets, Policy, RequestKind, Role, RunKey,
    RunRecord, Shares, Su, Swept, Text, Tree, Unit, Verdict, Zone, words,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

pub use self::{
    billing::{BillingOrder, Charge, MeterReading, PaymentOrder, Stop},
    clusters::{Repetition, TreeChanges},
    daily::{Amendment, Change, Closure, Extend, MoveIn, RefundRun, Succession, Transfer},
    projects::{Founding, ProjectChange},
    register::{Nodes, RemoveNodes, StorageSale},
};
use crate::{clusters::AgentSettings, months::Month, versions::Rules};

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
    /// From a file that names no cluster or, under version 1, from any.
    ImportTree(Tree),
    SeeTrees(Vec<TreeChanges>),
    Grant(AccountName, Grant),
    Purchase(AccountName, Purchase),
    Extend(AccountName, Extend),
    AddHardware(AccountName, Box<Nodes>),
    /// Of the asset with that name or entry number.
    RemoveHardware(Text, RemoveNodes),
    SellStorage(AccountName, StorageSale),
    Refund(RefundRun),
    Transfer(AccountName, Transfer),
    SetBilling(AccountName, BillingOrder),
    Charge(AccountName, Charge),
    /// Of the monthly charge that this entry made.
    StopCharge(u64, Stop),
    ReadMeters {
        readings: Vec<MeterReading>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<Text>,
    },
    /// Against the invoice with this number.
    Pay(u64, PaymentOrder),
    WriteOff(u64, PaymentOrder),
    /// Takes back a grant, purchase, extension, refund, hardware, storage, charge, payment or write-off made by mistake.
    Reverse {
        entry: u64,
        reason: Text,
    },
    Amend(AccountName, Amendment),
    Close(AccountName, Closure),
    /// Undoes its close.
    Reopen {
        account: AccountName,
        reason: Text,
    },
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
    // Shared, since a request, its entry and an audit's copy of each would otherwise copy and compare it.
    Report(Arc<RunRecord>),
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
    Withdraw(Repetition),
    /// Has another account pay for a run, whatever Slurm reports of it later.
    MoveCharge {
        cluster: Label,
        run: RunKey,
        to: AccountName,
        reason: Text,
    },
    Sweep {
        cluster: Label,
        swept: Swept,
    },
    /// An imported dump has given all of a cluster's runs in this time.
    Cover {
        cluster: Label,
        covered: Swept,
    },
    SetAgent {
        cluster: Label,
        settings: AgentSettings,
    },
    /// No close waits for it any longer, and it gets no part of any credit.
    RetireCluster {
        cluster: Label,
        reason: Text,
    },
    /// Two names are of one cluster.
    JoinClusters {
        from: Label,
        to: Label,
        reason: Text,
    },
    RenameUser {
        from: Text,
        to: Text,
        reason: Text,
    },
    /// The clock is right, though it is far past the last entry.
    ConfirmDate(Day),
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
        /// The hash of the token that it was made with.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        made_with: Option<Digest>,
    },
    CreatePersonalToken {
        name: Label,
        user: Text,
        /// Whether it also has the user's roles. One that only MUNGE vouched for has not.
        with_roles: bool,
        hash: Digest,
        expires_at: Instant,
        /// The hash of the token that it was made with.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        made_with: Option<Digest>,
    },
    /// From version 2, with those that were made with it.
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

/// What all commands are asked, by the index, the limits, the auditor's report and the check of privacy.
pub struct Outline<'a> {
    pub concern: Concern<'a>,
    /// The accounts that it acts on. Its effect may add others.
    pub accounts: [Option<&'a AccountName>; 2],
    /// The run that it names, whose job must be recalled for it.
    pub run: Option<(&'a Label, RunKey)>,
    /// The day that its giver chose, with the name of that field.
    pub day: Option<(&'static str, Day)>,
    /// Why its giver gave it.
    pub reason: Option<&'a Text>,
    /// Whether it sets aside a check, or what was booked before.
    pub overrides: bool,
}

/// Whose business an entry is, and so who but the staff may be shown it.
pub enum Concern<'a> {
    /// The centre's, or a single person's.
    Centre,
    /// That of the entry's accounts, and of these that it only mentions.
    Accounts(Vec<&'a AccountName>),
    /// That of the users and accounts of the entry's runs.
    Runs,
}

impl<'a> Outline<'a> {
    fn new(concern: Concern<'a>) -> Self {
        Self { concern, accounts: [None, None], run: None, day: None, reason: None, overrides: false }
    }

    fn mentioning(accounts: impl IntoIterator<Item = &'a AccountName>) -> Self {
        Self::new(Concern::Accounts(accounts.into_iter().collect()))
    }

    fn of_account(name: &'a AccountName) -> Self {
        Self { accounts: [Some(name), None], ..Self::mentioning([]) }
    }

    fn of_run(cluster: &'a Label, run: RunKey) -> Self {
        Self { run: Some((cluster, run)), ..Self::new(Concern::Runs) }
    }

    fn dated(self, field: &'static str, day: Option<Day>) -> Self {
        Self { day: day.map(|day| (field, day)), ..self }
    }

    fn because(self, reason: impl Into<Option<&'a Text>>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    fn overriding(self, overrides: bool) -> Self {
        Self { overrides, ..self }
    }
}

/// The pattern of the commands that are about one person.
macro_rules! with_login {
    ($user:ident) => {
        Command::Amend(
            _,
            Amendment {
                change: Change::Owner($user) | Change::Member { user: $user, .. } | Change::RemoveMember($user),
                ..
            },
        ) | Command::ChangeProject(_, ProjectChange::Seat { user: $user, .. } | ProjectChange::Remove($user))
            | Command::CreatePersonalToken { user: $user, .. }
            | Command::RevokeToken { user: Some($user), .. }
            | Command::Appoint { user: $user, .. }
            | Command::Dismiss { user: $user, .. }
    };
}

impl Command {
    pub fn report(report: RunRecord) -> Self {
        Self::Report(Arc::new(report))
    }

    #[inline]
    pub fn outline(&self) -> Outline<'_> {
        let centre = || Outline::new(Concern::Centre);
        let of_effect = || Outline::mentioning([]);
        match self {
            Self::OpenAccount(name, Opening { parent, at, .. }) => {
                Outline { accounts: [Some(name), None], ..Outline::mentioning(parent) }.dated("at", *at)
            }
            Self::Grant(name, Grant { at, reason, .. }) | Self::Purchase(name, Purchase { at, reason, .. }) => {
                Outline::of_account(name).dated("at", *at).because(reason)
            }
            Self::Extend(name, Extend { at, reason, .. }) => Outline::of_account(name).dated("at", *at).because(reason),
            Self::SetBilling(name, BillingOrder { at, reason, .. }) => {
                Outline::of_account(name).dated("at", at.filter(|at| *at > Day::FIRST)).because(reason)
            }
            Self::Charge(name, Charge { at, reason, .. }) => Outline::of_account(name).dated("at", *at).because(reason),
            Self::StopCharge(_, Stop { at, reason }) | Self::Pay(_, PaymentOrder { at, reason, .. }) => {
                of_effect().dated("at", *at).because(reason)
            }
            Self::WriteOff(_, order) => of_effect().dated("at", order.at).because(&order.reason).overriding(true),
            Self::ReadMeters { readings, reason } => {
                let first = readings.iter().map(|reading| reading.day).min();
                Outline::mentioning(readings.iter().map(|it| &it.account)).dated("at", first).because(reason)
            }
            Self::SellStorage(name, sale) => Outline::of_account(name).dated("at", sale.at),
            Self::Close(name, Closure { at, reason, .. }) => Outline::of_account(name).dated("at", *at).because(reason),
            Self::Amend(name, amendment) => Outline::of_account(name).because(&amendment.reason),
            Self::Reopen { account, reason } => Outline::of_account(account).because(reason).overriding(true),
            Self::Settle { account, .. } => Outline::of_account(account),
            Self::Transfer(from, Transfer { to, at, reason, .. })
            | Self::Rename(from, Succession { to, at, reason })
            | Self::Merge(from, Succession { to, at, reason }) => {
                Outline { accounts: [Some(from), Some(to)], ..of_effect() }.dated("at", *at).because(reason)
            }
            Self::AddHardware(buyer, nodes) => {
                Outline::mentioning(nodes.split.keys().chain([buyer])).dated("at", nodes.at)
            }
            Self::RemoveHardware(_, order) => of_effect().dated("at", order.at).because(&order.reason),
            Self::MoveIn(MoveIn { at, replace, balances, .. }) => {
                Outline::mentioning(balances.iter().map(|it| &it.account)).dated("at", Some(*at)).overriding(*replace)
            }
            Self::Refund(RefundRun { cluster, run, at, reason, .. }) => {
                Outline { run: Some((cluster, *run)), ..of_effect() }.dated("at", *at).because(reason).overriding(true)
            }
            Self::Reverse { reason, .. } => of_effect().because(reason).overriding(true),
            Self::CreateProject(_) => of_effect(),
            Self::Answer { reason, .. } => of_effect().because(reason),
            Self::Report(report) => {
                let accounts = [report.account.as_ref(), None];
                Outline { accounts, ..Outline::of_run(&report.cluster, report.key()) }.overriding(true)
            }
            Self::Release { cluster, run } | Self::Vanish { cluster, run } => Outline::of_run(cluster, *run),
            Self::Reprice { cluster, run, reason } | Self::Withdraw(Repetition { cluster, run, reason, .. }) => {
                Outline::of_run(cluster, *run).because(reason).overriding(true)
            }
            Self::MoveCharge { cluster, run, reason, .. } => {
                Outline::of_run(cluster, *run).because(reason).overriding(true)
            }
            Self::SetPolicy { from, reason, .. } => centre().dated("from", *from).because(reason),
            Self::CloseMonth { overriding, .. } => centre().because(overriding).overriding(overriding.is_some()),
            Self::Resolve { reason, .. } => centre().because(reason).overriding(true),
            Self::ChangeProject(_, ProjectChange::Ends(last)) => centre().dated("ends", *last),
            Self::Appoint { reason, .. }
            | Self::Dismiss { reason, .. }
            | Self::Ask { reason, .. }
            | Self::RetireCluster { reason, .. }
            | Self::JoinClusters { reason, .. }
            | Self::RenameUser { reason, .. }
            | Self::RotateKey { reason, .. }
            | Self::Promote { reason, .. } => centre().because(reason),
            Self::ChangeProject(..)
            | Self::Begin { .. }
            | Self::Upgrade(_)
            | Self::SetOffsets(_)
            | Self::ImportTree(_)
            | Self::SeeTrees(_)
            | Self::Sweep { .. }
            | Self::Cover { .. }
            | Self::SetAgent { .. }
            | Self::ConfirmDate(_)
            | Self::Reject(_)
            | Self::Advance
            | Self::Gap { .. }
            | Self::CreateToken { .. }
            | Self::CreatePersonalToken { .. }
            | Self::RevokeToken { .. } => centre(),
        }
    }

    /// The person that it is about.
    pub fn login(&self) -> Option<&Text> {
        if let Self::CreateProject(new) = self {
            return Some(&new.owner);
        }
        let with_login!(user) = self else { return None };
        Some(user)
    }

    pub fn login_mut(&mut self) -> Option<&mut Text> {
        if let Self::CreateProject(new) = self {
            return Some(&mut new.owner);
        }
        let with_login!(user) = self else { return None };
        Some(user)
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
    /// It only takes its place in the tree, as a school or department does, and starts no cycle.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_credit: bool,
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
    /// The policy's first, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    /// It is given anew in each of the account's periods, until `expires` or for good.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub each_period: bool,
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
    /// The policy's first, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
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
