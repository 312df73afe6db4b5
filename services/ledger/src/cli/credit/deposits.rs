use clap::Args;
use hourbook_api::{self as api, DepositRecord, Deposited, Extended, GrantSheet, Recorded};
use hourbook_rules::{Extend, Grant, Purchase, credit::lots::LotId};
use hourbook_types::{AccountName, Day, Figure, Su, Text, Unit};

use super::changes::{self, Rows};
use crate::cli::{
    Done, Globals, Session,
    finance::Remark,
    output::{columns, or_dash, su},
    session::Length,
};

#[derive(Args)]
struct Terms {
    /// Its first day [default: today]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    /// Which credit, such as gpu-hour [default: the policy's first]
    #[arg(long)]
    unit: Option<Unit>,
    #[command(flatten)]
    remark: Remark,
}

/// Give an account credit, or many from a file
#[derive(Args)]
#[command(
    after_help = "A file has the columns account and amount, and any of unit, from, expires and reason. All its rows \
are taken, or none, and the same row on the same day is given once.

Example:
  hourbook grant kelp-lab 25000 --reason 'conference deadline'
  hourbook grant --file awards.csv --dry-run
  hourbook grant kelp-lab 4000 --unit gpu-hour --each-period --until 2028-01-01"
)]
pub struct GiveGrant {
    /// The account
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    name: Option<AccountName>,
    /// How many service units, or of --unit
    #[arg(value_name = "SU", allow_negative_numbers = true, required_unless_present = "file")]
    amount: Option<Su>,
    #[command(flatten)]
    terms: Terms,
    /// What is left lapses as this day begins [default: as the policy says, or never with --each-period]
    #[arg(long, value_name = "DATE", visible_alias = "until")]
    expires: Option<Day>,
    /// Give it anew in each of the account's periods; each lapses as a period's own grant does
    #[arg(long)]
    each_period: bool,
    #[command(flatten)]
    rows: Rows,
}

impl GiveGrant {
    pub fn run(self, globals: &Globals) -> Done {
        let Self { name, amount, terms: Terms { at, unit, remark }, expires, each_period, rows } = self;
        let reason = remark.reason.clone();
        if let Some((csv, reading)) = rows.read()? {
            let sheet = GrantSheet { csv, reading, unit, at, expires, reason, each_period };
            return changes::take(globals, api::ImportGrants { sheet });
        }
        let (name, amount) = name.zip(amount).expect("the parser requires them, or a file");
        let grant = Grant { amount, at, expires, reason, request: None, unit, each_period };
        Session::run(globals, |session| {
            remark.show(session, api::GiveGrant { name, grant }, |deposited| report("Granted", deposited))
        })
    }
}

/// List the grants or the purchases that people have entered, the latest first
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook deposits --purchases --where 'from>=2026-07-01'")]
pub struct ListDeposits {
    /// Purchases, and not grants
    #[arg(long)]
    purchases: bool,
    /// Only this account's
    #[arg(long, short = 'A', value_name = "NAME")]
    account: Option<AccountName>,
    #[command(flatten)]
    length: Length,
}

columns! { COLUMNS for DepositRecord:
    entry, account, amount "SU": Su, each_period, starts "FROM",
    expires "UNTIL (EXCL.)" = |it| if it.lapses_with_period && !it.each_period { "its period's end".into() } else { or_dash(&it.expires) },
    price = |deposit| or_dash(&deposit.price), fund, actor "BY", reversed_by, reason,
}

impl ListDeposits {
    pub fn run(self, session: &Session) -> Done {
        let deposits = api::ListDeposits { purchases: Some(self.purchases), account: self.account };
        session.list_some(deposits, |_| COLUMNS, self.length.most())
    }
}

/// Give granted credit a later day to lapse on, even after it has lapsed
#[derive(Args)]
#[command(
    after_help = "It extends the grants that were made by hand; if there are none, the period's own grant; and without \
that, whatever lapsed last. `hourbook reverse ENTRY` takes it back.

Example:
  hourbook extend kelp-lab --until 2027-10-01 --reason 'no-cost extension'"
)]
pub struct ExtendCredit {
    /// The account
    name: AccountName,
    /// It lapses as this day begins
    #[arg(long, value_name = "DATE")]
    until: Day,
    /// Only this lot, of any kind; entry:N names a grant for each period, which may also be ended sooner
    #[arg(long)]
    lot: Option<LotId>,
    /// Which credit, such as gpu-hour [default: the policy's first]
    #[arg(long)]
    unit: Option<Unit>,
    /// The day whose credit is meant [default: today]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    #[command(flatten)]
    remark: Remark,
}

impl ExtendCredit {
    pub fn run(self, session: &Session) -> Done {
        let Self { name, until, lot, unit, at, remark } = self;
        let order = Extend { until, lot, unit, at, reason: remark.reason.clone() };
        remark.show(session, api::ExtendCredit { name, order }, |extended| {
            let Extended { recorded, account, lots, available, unit, .. } = extended;
            let lots = Vec::from_iter(lots.iter().map(LotId::to_string)).join(", ");
            format!(
                "The credit of {account} in {lots} lasts until {until} begins.\n{}",
                outcome(recorded, *available, *unit)
            )
        })
    }
}

/// Sell an account credit
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook purchase kelp-lab 50000 --fund NSF-2207 --order PO-1184")]
pub struct Sell {
    /// The account
    name: AccountName,
    /// How many service units, or of --unit
    #[arg(value_name = "SU", allow_negative_numbers = true)]
    amount: Su,
    #[command(flatten)]
    terms: Terms,
    /// What it costs in all [default: by the policy's price]
    #[arg(long, value_name = "TOTAL", allow_negative_numbers = true)]
    price: Option<Figure>,
    /// What pays for it
    #[arg(long)]
    fund: Option<Text>,
    /// The order's number
    #[arg(long)]
    order: Option<Text>,
}

impl Sell {
    pub fn run(self, session: &Session) -> Done {
        let Self { name, amount, terms: Terms { at, unit, remark }, price, fund, order } = self;
        let purchase = Purchase { amount, at, price, fund, order, reason: remark.reason.clone(), request: None, unit };
        remark.show(session, api::SellCredit { name, purchase }, |deposited| report("Sold", deposited))
    }
}

fn report(verb: &str, deposited: &Deposited) -> String {
    let Deposited { account, amount, starts, unit, .. } = deposited;
    let price = deposited.price.map_or(String::new(), |price| format!(" for {price}"));
    let until = match deposited.expires {
        Some(day) => format!("until {day} begins"),
        None if deposited.each_period => "for good".into(),
        None if deposited.lapses_with_period => "to the end of the account's period, if it has a cycle".into(),
        None => "with no expiry".into(),
    };
    let outcome = outcome(&deposited.recorded, deposited.available, *unit);
    let each = if deposited.each_period { " each period" } else { "" };
    format!("{verb} {account} {} {unit}{each}{price}, from {starts} {until}.\n{outcome}", su(*amount))
}

fn outcome(recorded: &Recorded, available: Su, unit: Unit) -> String {
    let available = format!("{} {unit} available", su(available));
    let Some(entry) = recorded.entry else { return format!("The account would have {available}.") };
    let booked = if recorded.repeated { "Booked before under this key, as entry" } else { "Entry" };
    format!("{booked} {entry}. The account has {available}.")
}
