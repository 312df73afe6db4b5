//! One line of the journal.

use std::{collections::BTreeMap, fmt, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{
    AccountName, Day, Figure, Instant, ParseError, RunKey, RunRecord, Su, Text, Unit, spelling::as_text, words,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    billing::{fees::Cost, receivables::Payment},
    command::{Command, Request, Source},
    credit::{
        account::{Closing, Registration, Withdrawal},
        hardware::{Hardware, Removal, Storage},
        lots::{Deposit, Lot, LotId},
        settling::Settlement,
    },
    months::{Accrual, Doubt},
    runs::{Booked, Flag, Status},
};

/// One line of the journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The version of the rules that decided it.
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
    /// Those of each unit sum to zero.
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
        Storage = "storage",
        Refund = "refund",
        Transfer = "transfer",
        Reversal = "reversal",
        /// An opening balance from another bank.
        Opening = "opening",
        /// Changes who may use an account.
        Terms = "terms",
        /// An account was closed, or reopened.
        Closure = "closure",
        /// A rename or a merge.
        Succession = "succession",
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
        /// A cluster was reconciled with sacct.
        Sweep = "sweep",
        /// A cluster was retired or given another name, or its agent's settings were stored.
        Cluster = "cluster",
        /// A person has a new login.
        Login = "login",
        /// A person vouched for the date, after a long silence.
        Clock = "clock",
        /// A month was closed.
        Close = "close",
        Token = "token",
        /// A person was given a role, or lost it.
        Role = "role",
        Project = "project",
        Request = "request",
        /// A request was decided, other than by a grant or a purchase.
        Ruling = "ruling",
        /// The key that signs checkpoints was replaced.
        Key = "key",
        /// A follower became the writer.
        Promotion = "promotion",
        /// A newer version of the rules took over.
        Upgrade = "upgrade",
        /// The zone's coming offsets from UTC were extended or changed.
        Zone = "zone",
        /// Who pays for an account.
        Payers = "payers",
        /// A charge by hand, or its end.
        Fee = "fee",
        /// Levels of meters.
        Reading = "reading",
        /// The credit that a meter has drawn.
        Meter = "meter",
        /// Use left the overdraft for an invoice, or a refund went to a credit note.
        Billing = "billing",
        /// Use from before the ledger and the account's first credit was set aside.
        History = "history",
        /// An overdraft was let go as its period ended.
        Forgiveness = "forgiveness",
        /// Credit was given another day to lapse on.
        Extension = "extension",
        Payment = "payment",
        WriteOff = "write_off",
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
    Hardware {
        hardware: Box<Hardware>,
        /// Each with its percentage.
        owners: BTreeMap<AccountName, Figure>,
    },
    Removed {
        asset: u64,
        removal: Removal,
        accounts: Vec<AccountName>,
    },
    Storage(Storage),
    Refunded {
        account: AccountName,
        /// The old name that the run gave, if it did.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ran_as: Option<AccountName>,
        run: RunKey,
        /// The entry that booked the run.
        charge: u64,
        /// The day of the run's charge, from version 2.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ran_on: Option<Day>,
        day: Day,
        amount: Su,
        #[serde(default, skip_serializing_if = "Unit::is_su")]
        unit: Unit,
    },
    Extended {
        /// A grant for each period is named by its entry.
        lots: Vec<LotId>,
        #[serde(default, skip_serializing_if = "Unit::is_su")]
        unit: Unit,
    },
    Billing {
        from: Day,
    },
    Fee {
        cost: Cost,
        first: Day,
        #[serde(default, skip_serializing_if = "Unit::is_su")]
        unit: Unit,
    },
    /// A monthly charge falls due on no later day.
    Stopped {
        account: AccountName,
        last: Day,
    },
    Read {
        /// Those whose levels it changed.
        accounts: Vec<AccountName>,
    },
    Paid(Box<Payment>),
    Transferred {
        taken: Vec<Withdrawal>,
        given: Vec<Lot>,
    },
    Reversed {
        accounts: Vec<AccountName>,
    },
    /// The accounts that it opened or changed.
    MovedIn(BTreeMap<AccountName, Registration>),
    Closed {
        closing: Closing,
        /// What was left, as known when it was closed.
        lots: Vec<Lot>,
        /// In SU.
        overdraft: Su,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        other_overdrafts: BTreeMap<Unit, Su>,
    },
    Succeeded {
        /// Absent where at most one of the two had a cycle, and their whole histories were laid together.
        merged_on: Option<Day>,
    },
    MonthClosed {
        /// What would have kept it open, as the sentences of version 1.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        overridden: Vec<Text>,
        /// What would have kept it open.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        doubts: Vec<Doubt>,
        accruals: Vec<Accrual>,
    },
    Upgraded {
        /// The day that the new rules count from.
        from: Day,
    },
    Founded(Box<Founded>),
    /// The account may use the special resource or QOS that was asked for.
    Admitted {
        account: AccountName,
    },
    Renewed {
        /// The project's last day, if it still has one.
        ends: Option<Day>,
    },
    Settled(Settlement),
    Runs {
        /// Earlier bookings that no longer stand.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        mends: Vec<Correction>,
        booked: Vec<Booking>,
    },
}

/// A new project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Founded {
    pub number: u32,
    pub school: AccountName,
    pub department: AccountName,
    /// Its general account, then any others that it took over.
    pub accounts: Vec<AccountName>,
    /// Of the general account, where this starts its cycle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opened: Option<Registration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ends: Option<Day>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Booking {
    /// The run, where it is not simply the entry's report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Box<RunRecord>>,
    pub status: Status,
    pub day: Day,
    pub amount: Su,
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
    /// The entry that set the policy which priced it.
    pub policy: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
    /// An admin gave it its account, and no report changes that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub moved: bool,
}

/// An earlier booking that is taken back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Mend")]
pub struct Correction {
    pub seq: u64,
    pub run: RunKey,
    pub account: AccountName,
    pub status: Status,
    pub day: Day,
    pub amount: Su,
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
    /// An admin had given it its account.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub moved: bool,
}

impl Entry {
    pub fn id(ledger: Uuid, seq: u64) -> Uuid {
        Uuid::new_v5(&ledger, seq.to_string().as_bytes())
    }

    /// What it was decided from.
    pub fn request(&self) -> Request {
        Request { actor: self.actor.clone(), source: self.source.clone(), command: self.facts.clone() }
    }

    pub fn report(&self) -> Option<&RunRecord> {
        if let Command::Report(report) = &self.facts { Some(report) } else { None }
    }

    /// In words, what would have kept a month open had this close not overridden it.
    pub fn overridden(&self) -> Vec<Text> {
        let Some(Effect::MonthClosed { overridden, doubts, .. }) = &self.effect else { return Vec::new() };
        overridden.iter().cloned().chain(doubts.iter().map(|doubt| Text::fitted(&doubt.to_string()))).collect()
    }

    pub fn mends(&self) -> &[Correction] {
        if let Some(Effect::Runs { mends, .. }) = &self.effect { mends } else { &[] }
    }

    pub fn bookings(&self) -> &[Booking] {
        if let Some(Effect::Runs { booked, .. }) = &self.effect { booked } else { &[] }
    }

    /// Each run that it books, with its facts.
    pub fn runs(&self) -> impl Iterator<Item = (&RunRecord, Booked)> {
        self.bookings().iter().filter_map(|Booking { run, status, day, amount, unit, policy, flags, moved }| {
            let booked = Booked {
                seq: self.seq,
                status: *status,
                day: *day,
                amount: *amount,
                unit: *unit,
                policy: *policy,
                flags: flags.clone(),
                is_moved: *moved,
            };
            Some((run.as_deref().or(self.report())?, booked))
        })
    }

    /// What it adds to the accounts' side of the books, in one unit.
    pub fn change_to_accounts(&self, unit: Unit) -> Su {
        self.postings
            .iter()
            .filter(|posting| matches!(posting.book, Book::Account(_)) && posting.unit == unit)
            .map(|posting| posting.amount)
            .sum()
    }

    /// The accounts that it concerns, by the names it has for them, some perhaps twice.
    pub fn accounts(&self) -> impl Iterator<Item = &AccountName> {
        let named = self.facts.outline().accounts;
        let decided: Vec<&AccountName> = match &self.effect {
            Some(Effect::Hardware { owners, .. }) => owners.keys().collect(),
            Some(Effect::MovedIn(opened)) => opened.keys().collect(),
            Some(Effect::Removed { accounts, .. } | Effect::Reversed { accounts } | Effect::Read { accounts }) => {
                accounts.iter().collect()
            }
            Some(Effect::Refunded { account, .. } | Effect::Admitted { account } | Effect::Stopped { account, .. }) => {
                vec![account]
            }
            Some(Effect::Paid(payment)) => vec![&payment.account],
            Some(Effect::Founded(founded)) => founded.accounts.iter().collect(),
            Some(
                Effect::Policy { .. }
                | Effect::Opened(..)
                | Effect::Deposit(..)
                | Effect::Extended { .. }
                | Effect::Storage(..)
                | Effect::Billing { .. }
                | Effect::Fee { .. }
                | Effect::Transferred { .. }
                | Effect::Closed { .. }
                | Effect::Succeeded { .. }
                | Effect::MonthClosed { .. }
                | Effect::Upgraded { .. }
                | Effect::Renewed { .. }
                | Effect::Settled(..)
                | Effect::Runs { .. },
            )
            | None => Vec::new(),
        };
        let booked = self.runs().map(|(facts, _)| facts.account_or_none());
        named.into_iter().flatten().chain(decided).chain(booked).chain(self.mends().iter().map(|mend| &mend.account))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Posting {
    pub book: Book,
    /// What the book gains, or loses if negative.
    pub amount: Su,
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

words! {
    /// The centre's side of a posting: where credit comes from and where it goes.
    #[derive(BorshSerialize, BorshDeserialize)]
    Centre {
        Granted = "granted",
        Converted = "converted",
        Sold = "sold",
        Used = "used",
        Lapsed = "lapsed",
        Forfeited = "forfeited",
        Refunded = "refunded",
        /// Purchased credit whose price went back to its buyer.
        Repaid = "repaid",
        /// The bank that Hourbook took over from.
        Opening = "opening",
        Metered = "metered",
        /// Charges by hand.
        Fees = "fees",
        /// Use that is paid for by an invoice.
        Billed = "billed",
        /// Use from before the ledger, which is not paid for.
        History = "history",
        /// Overdraft that was let go as its period ended.
        Forgiven = "forgiven",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Book {
    Account(AccountName),
    Centre(Centre),
}

impl Book {
    /// Before and after its colon.
    pub fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Account(name) => ("account", name.as_str()),
            Self::Centre(book) => ("centre", book.word()),
        }
    }
}

impl fmt::Display for Book {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (side, name) = self.parts();
        write!(f, "{side}:{name}")
    }
}

impl FromStr for Book {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match (text.strip_prefix("account:"), text.strip_prefix("centre:")) {
            (Some(name), _) => name.parse().map(Self::Account),
            (_, Some(book)) => book.parse().map(Self::Centre),
            _ => Err(ParseError::new(text, "a book: account:NAME or centre:BOOK")),
        }
    }
}

as_text!(Book, "account:NAME, or centre: with one of the centre's books, such as centre:sold");
