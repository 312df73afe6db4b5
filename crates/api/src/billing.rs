//! Who pays for an account, and what it is charged beside its runs.

use std::str::FromStr;

use hourbook_rules::{
    BillingOrder, Charge, Stop,
    billing::payers::{Addressee, Billing, Payer},
};
use hourbook_sheets::Reading;
use hourbook_types::{AccountName, Cents, Currency, Day, Figure, Label, ParseError, Su, Text, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    answers::{Page, Recorded, Stated},
    moving_in::MAX_SHEET_BYTES,
    operation::operations,
};

operations! {
    tag = "billing";

    /// An account's payers, its charges by hand and its meters.
    GetBilling { path name: AccountName } -> Stated<AccountBilling> =
        get("/v1/accounts/{name}/billing").errors(&[UnknownAccount, NotFound]);

    /// Says who pays for an account, and where its invoices go.
    SetBilling { path name: AccountName, body order: BillingOrder } -> Entered =
        post("/v1/accounts/{name}/billing").dry_run().errors(&[UnknownAccount, NotFound]);

    /// Charges an account by hand, in SU or in money, once or each month. Its entry can be reversed.
    ChargeAccount { path name: AccountName, body order: Charge } -> Charged =
        post("/v1/accounts/{name}/charges").dry_run().errors(&[UnknownAccount, NotFound]);

    /// Ends the monthly charge that an entry made. What has fallen due stands.
    StopCharge { path seq: u64, body order: Stop } -> Entered = post("/v1/entries/{seq}/stop").dry_run().errors(&[NotFound]);

    /// The level that stands on each meter of each account.
    ListMeters {
        /// Only this account's.
        param account: Option<AccountName>,
        /// On this day; today if left out.
        param at: Option<Day>,
    } -> Page<MeterLevel> = get("/v1/meters").paged().errors(&[UnknownAccount, NotFound]);

    /// Gives one meter of an account a level, which stands until the next. Safe to repeat.
    SetMeter { path name: AccountName, body new: NewLevel } -> ReadingsTaken =
        post("/v1/accounts/{name}/readings").dry_run().errors(&[UnknownAccount, NotFound]);

    /// Takes a CSV of levels: all of them, or none. Safe to repeat.
    ImportReadings { body sheet: ReadingSheet } -> ReadingsTaken = post("/v1/readings").dry_run().max_body(MAX_SHEET_BYTES);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccountBilling {
    pub account: AccountName,
    /// The earliest first. Each holds until the next.
    pub arrangements: Vec<Arrangement>,
    /// The first day that is not invoiced yet; null if no month is closed.
    pub open_from: Option<Day>,
    /// Less those that were reversed.
    pub charges: Vec<ChargeRecord>,
    pub meters: Vec<MeterLevel>,
}

impl AccountBilling {
    /// The one that holds on a day, or else the last.
    pub fn standing(&self, day: Option<Day>) -> Arrangement {
        self.arrangements.iter().rfind(|it| day.is_none() || it.from <= day).cloned().unwrap_or_default()
    }

    /// Those that may still be invoiced, of which there is at least one.
    pub fn open(&self) -> Vec<Arrangement> {
        let over = self.arrangements.iter().skip(1).take_while(|next| next.from <= self.open_from).count();
        let open = &self.arrangements[over..];
        if open.is_empty() { vec![Arrangement::default()] } else { open.into() }
    }

    /// What holds from that day, with these payers. A fund that is known keeps its details.
    pub fn with_payers(&self, shares: &[Share], day: Option<Day>) -> Billing {
        let standing = self.standing(day).billing;
        let payer = |Share(fund, percent): &Share| {
            let others = self.arrangements.iter().rev().flat_map(|it| &it.billing.payers);
            match standing.payers.iter().chain(others).find(|known| known.fund == *fund) {
                Some(known) => Payer { percent: *percent, ..known.clone() },
                None => {
                    Payer { fund: fund.clone(), percent: *percent, last_day: None, addressee: Addressee::default() }
                }
            }
        };
        Billing { payers: shares.iter().map(payer).collect(), addressee: standing.addressee }
    }
}

/// A fund and its percentage, as people type them.
#[derive(Debug, Clone)]
pub struct Share(Text, Figure);

impl FromStr for Share {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let wrong = || ParseError::new(text, "a fund with its percentage: write FUND=PERCENT, such as NSF-2207=62.5");
        let (fund, percent) = text.rsplit_once('=').ok_or_else(wrong)?;
        Ok(Self(fund.trim().parse()?, percent.trim_matches([' ', '%']).parse()?))
    }
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, ToSchema)]
pub struct Arrangement {
    /// Null if it holds from the beginning.
    pub from: Option<Day>,
    pub billing: Billing,
}

impl Arrangement {
    /// The order that puts it in the place of the one with its first day, and leaves the others.
    pub fn in_place(self, reason: Option<Text>) -> BillingOrder {
        BillingOrder { billing: self.billing, at: Some(self.from.unwrap_or(Day::FIRST)), reason }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ChargeRecord {
    pub entry: u64,
    /// Null if it has a price.
    pub amount: Option<Su>,
    pub price: Option<Cents>,
    pub currency: Option<Currency>,
    pub first: Day,
    pub each_month: bool,
    /// Of a monthly one, if it ends.
    pub last_day: Option<Day>,
    pub reason: Option<Text>,
    /// What its amounts are in. Left out in a ledger that has only SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeterLevel {
    pub account: AccountName,
    pub meter: Label,
    pub level: Figure,
    /// Null, as is the next, if the policy no longer has the meter.
    pub measure: Option<Text>,
    pub free: Option<Figure>,
    /// The day of the reading.
    pub since: Day,
}

/// The answer to a write that has nothing more to say.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Entered {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub dry_run: bool,
    /// False if the ledger already was so.
    pub changed: bool,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Charged {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub dry_run: bool,
    pub account: AccountName,
    pub first: Day,
    /// Now, or as it would be after a dry run.
    pub available: Su,
    /// What its amounts are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLevel {
    pub meter: Label,
    /// A number in the meter's measure, or a size such as `1.5T` or `200 GiB`.
    pub level: Text,
    /// Its first day; today if left out.
    pub at: Option<Day>,
    pub reason: Option<Text>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadingSheet {
    /// With the columns account, meter, level and date.
    pub csv: String,
    /// For rows that name none.
    pub meter: Option<Label>,
    /// For a file without dates; today if left out.
    pub at: Option<Day>,
    #[serde(default)]
    pub reading: Reading,
    pub reason: Option<Text>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ReadingsTaken {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub dry_run: bool,
    pub readings: usize,
    /// Those of them that the ledger did not have.
    pub changed: usize,
    pub warnings: Vec<String>,
}
