//! Every deposit is a lot, valid for whole days.

use std::{fmt, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{Day, Money, ParseError, Su, Unit, policy::LotKind, spelling::as_text, words};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Where a lot came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub enum Origin {
    /// The grant that an account's kind is given once.
    Opening,
    /// The grant of the period that begins on that day.
    Period(Day),
    /// What the hardware of that entry earns from that day.
    Hardware(u64, Day),
    /// The grant, purchase or charge by hand of that entry.
    Entry(u64),
    /// All the refunds of that day.
    Refunds(Day),
    /// One of the lots that the transfer of that entry brought.
    Transfer(u64, u32),
    /// One of the lots that the account moved in with. Number 0 is the rest of its period's grant.
    Carried(u32),
    /// No lot: what the old bank had settled, which is the charges before moving in, less the overdraft then.
    History,
    /// No lot: use that no credit covered.
    Overdraft,
    /// No lot: the meter with that place in `State::meters`.
    Meter(u32),
    /// What the grant of that entry gives each period, from that day.
    Award(u64, Day),
}

/// Names a lot within its account.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct LotId {
    pub origin: Origin,
    /// The entry that merged the account it first belonged to.
    pub merge: Option<u64>,
}

impl From<Origin> for LotId {
    fn from(origin: Origin) -> Self {
        Self { origin, merge: None }
    }
}

impl LotId {
    pub(crate) fn merged_by(self, seq: u64) -> Self {
        Self { merge: self.merge.or(Some(seq)), ..self }
    }
}

impl fmt::Display for LotId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.origin {
            Origin::Opening => f.write_str("opening"),
            Origin::Period(day) => write!(f, "period:{day}"),
            Origin::Hardware(seq, day) => write!(f, "hardware:{seq}:{day}"),
            Origin::Award(seq, day) => write!(f, "award:{seq}:{day}"),
            Origin::Entry(seq) => write!(f, "entry:{seq}"),
            Origin::Refunds(day) => write!(f, "refunds:{day}"),
            Origin::Transfer(seq, part) => write!(f, "transfer:{seq}:{part}"),
            Origin::Carried(number) => write!(f, "carried:{number}"),
            Origin::History => f.write_str("history"),
            Origin::Overdraft => f.write_str("overdraft"),
            Origin::Meter(number) => write!(f, "meter:{number}"),
        }?;
        self.merge.map_or(Ok(()), |seq| write!(f, "@{seq}"))
    }
}

impl FromStr for LotId {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let id = || {
            let (origin, merge) = text.split_once('@').map_or((text, None), |(origin, seq)| (origin, Some(seq)));
            let origin = match origin.splitn(3, ':').collect::<Vec<_>>()[..] {
                ["opening"] => Origin::Opening,
                ["period", day] => Origin::Period(day.parse().ok()?),
                ["hardware", seq, day] => Origin::Hardware(seq.parse().ok()?, day.parse().ok()?),
                ["award", seq, day] => Origin::Award(seq.parse().ok()?, day.parse().ok()?),
                ["entry", seq] => Origin::Entry(seq.parse().ok()?),
                ["refunds", day] => Origin::Refunds(day.parse().ok()?),
                ["transfer", seq, part] => Origin::Transfer(seq.parse().ok()?, part.parse().ok()?),
                ["carried", number] => Origin::Carried(number.parse().ok()?),
                ["history"] => Origin::History,
                ["overdraft"] => Origin::Overdraft,
                ["meter", number] => Origin::Meter(number.parse().ok()?),
                _ => return None,
            };
            Some(Self { origin, merge: merge.map(str::parse).transpose().ok()? })
        };
        id().ok_or_else(|| ParseError::new(text, "a lot as `hourbook balance` lists it, such as entry:57"))
    }
}

as_text!(LotId, "a lot within its account, such as entry:57 or period:2026-01-30");

/// Credit that is valid from one day until another begins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
pub struct Lot {
    pub id: LotId,
    pub kind: LotKind,
    pub amount: Su,
    pub left: Su,
    pub starts: Day,
    /// What is left lapses as this day begins.
    pub expires: Option<Day>,
    /// What was paid for `amount`.
    pub price: Option<Money>,
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

impl Lot {
    /// In SU, until the fold or a transfer gives it its unit.
    pub(crate) fn new(origin: Origin, kind: LotKind, amount: Su, starts: Day, expires: Option<Day>) -> Self {
        Self { id: origin.into(), kind, amount, left: amount, starts, expires, price: None, unit: Unit::SU }
    }

    /// What `part` of it was paid for.
    pub fn price_of(&self, part: Su) -> Option<Money> {
        self.price.map(|price| price.share(part, self.amount))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expiry {
    Never,
    On(Day),
    /// Left to the fold, since the account may be registered later.
    WithPeriod,
}

/// A grant or purchase made by hand.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Deposit {
    pub kind: LotKind,
    pub amount: Su,
    pub starts: Day,
    pub expiry: Expiry,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Money>,
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
    /// It is given anew in each period, until it expires.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub each_period: bool,
}

/// Another day for some lots to lapse on.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Extension {
    pub lots: Vec<LotId>,
    pub unit: Unit,
    pub until: Day,
}

words! {
    /// In the order that they happen within a day.
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    LotEvent {
        Lapse = "lapse",
        Arrival = "arrival",
        /// A part of a period's grant is taken back, as too little of it was used.
        Cut = "cut",
        /// It lapses or is forfeited because its account closes.
        Closing = "closing",
        /// Its account closes, and its price goes back to the buyer.
        Repayment = "repayment",
        /// A meter or a charge by hand draws on credit.
        Use = "use",
        /// Use that no credit covered goes to an invoice.
        Billing = "billing",
        /// A refund goes to an invoice, as its run did.
        CreditNote = "credit_note",
        /// Use is history, which is not paid for.
        History = "history",
        /// The overdraft is let go as its period ends.
        Forgiveness = "forgiveness",
    }
}

impl LotEvent {
    pub fn is_gain(self) -> bool {
        matches!(self, Self::Arrival | Self::Billing | Self::History | Self::Forgiveness)
    }
}

/// What settling posts: a lot's arrival or end, or use that is not a run's or that no credit pays for.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
    BorshSerialize,
    BorshDeserialize
)]
#[serde(deny_unknown_fields)]
pub struct Movement {
    pub day: Day,
    pub event: LotEvent,
    pub lot: LotId,
    pub kind: LotKind,
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

impl Movement {
    /// One that concerns no lot, so that its kind says nothing.
    pub(crate) fn of_use(day: Day, event: LotEvent, origin: Origin, unit: Unit) -> Self {
        Self { day, event, lot: origin.into(), kind: LotKind::Granted, unit }
    }

    /// Whether it is part of an opening balance, and so neither a sale nor a grant.
    pub fn moves_in(&self) -> bool {
        matches!((self.lot.origin, self.event), (Origin::History, _) | (Origin::Carried(_), LotEvent::Arrival))
    }

    pub(crate) fn merged_by(self, seq: u64) -> Self {
        Self { lot: self.lot.merged_by(seq), ..self }
    }
}
