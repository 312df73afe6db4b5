//! Every deposit is a lot, valid for whole days.

use std::{fmt, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    amount::{Money, Su},
    calendar::Day,
    policy::LotKind,
    spelling::{Misspelt, spelt},
    words,
};

/// Names a lot within its account.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub enum LotId {
    /// The grant that an account's kind is given once.
    Opening,
    /// The grant of the period that begins on that day.
    Period(Day),
    /// What the hardware of that entry earns from that day.
    Hardware(u64, Day),
    /// The grant or purchase of that entry.
    Entry(u64),
}

impl fmt::Display for LotId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Opening => f.write_str("opening"),
            Self::Period(day) => write!(f, "period:{day}"),
            Self::Hardware(seq, day) => write!(f, "hardware:{seq}:{day}"),
            Self::Entry(seq) => write!(f, "entry:{seq}"),
        }
    }
}

impl FromStr for LotId {
    type Err = Misspelt;

    fn from_str(text: &str) -> Result<Self, Misspelt> {
        let id = match text.splitn(3, ':').collect::<Vec<_>>()[..] {
            ["opening"] => Some(Self::Opening),
            ["period", day] => day.parse().ok().map(Self::Period),
            ["hardware", seq, day] => seq.parse().ok().zip(day.parse().ok()).map(|(seq, day)| Self::Hardware(seq, day)),
            ["entry", seq] => seq.parse().ok().map(Self::Entry),
            _ => None,
        };
        id.ok_or_else(|| Misspelt::new(text, "a lot: opening, period:DAY, hardware:SEQ:DAY or entry:SEQ"))
    }
}

spelt!(LotId, "a lot: opening, period:DAY, hardware:SEQ:DAY or entry:SEQ");

/// Credit that is valid from one day until another begins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Lot {
    pub id: LotId,
    pub kind: LotKind,
    pub amount: Su,
    pub left: Su,
    pub starts: Day,
    /// What is left lapses as this day begins.
    pub expires: Option<Day>,
}

impl Lot {
    pub(crate) fn new(id: LotId, kind: LotKind, amount: Su, starts: Day, expires: Option<Day>) -> Self {
        Self { id, kind, amount, left: amount, starts, expires }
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
}

words! {
    /// In the order that they happen within a day.
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    LotEvent { Lapse = "lapse", Arrival = "arrival" }
}

/// A lot's arrival or lapse: what settling posts.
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
    BorshDeserialize,
)]
#[serde(deny_unknown_fields)]
pub struct Movement {
    pub day: Day,
    pub event: LotEvent,
    pub lot: LotId,
    pub kind: LotKind,
}
