use clap::Args;
use hourbook_api::{self as api, Deposited, Recorded};
use hourbook_rules::{Grant, Purchase};
use hourbook_types::{AccountName, Day, Figure, Su, Text};

use crate::cli::{Done, Session, output::su};

#[derive(Args)]
struct Credit {
    /// The account
    name: AccountName,
    /// How many service units
    #[arg(value_name = "SU", allow_negative_numbers = true)]
    amount: Su,
    /// Its first day [default: today]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    /// Why, for the journal
    #[arg(long)]
    reason: Option<Text>,
}

/// Give an account credit
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook grant kelp-lab 25000 --reason 'conference deadline'")]
pub struct GiveGrant {
    #[command(flatten)]
    credit: Credit,
    /// What is left lapses as this day begins [default: as the policy says]
    #[arg(long, value_name = "DATE")]
    expires: Option<Day>,
}

impl GiveGrant {
    pub fn run(self, session: &Session) -> Done {
        let Credit { name, amount, at, reason } = self.credit;
        let grant = Grant { amount, at, expires: self.expires, reason, request: None };
        session.show(api::GiveGrant { name, grant }, |deposited| report("Granted", deposited))
    }
}

/// Sell an account credit
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook purchase kelp-lab 50000 --fund NSF-2207 --order PO-1184")]
pub struct Sell {
    #[command(flatten)]
    credit: Credit,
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
        let Self { credit: Credit { name, amount, at, reason }, price, fund, order } = self;
        let purchase = Purchase { amount, at, price, fund, order, reason, request: None };
        session.show(api::SellCredit { name, purchase }, |deposited| report("Sold", deposited))
    }
}

fn report(verb: &str, deposited: &Deposited) -> String {
    let Deposited { account, amount, starts, .. } = deposited;
    let price = deposited.price.map_or(String::new(), |price| format!(" for {price}"));
    let until = match deposited.expires {
        Some(day) => format!("until {day} begins"),
        None if deposited.lapses_with_period => "to the end of the account's period, if it has a cycle".into(),
        None => "with no expiry".into(),
    };
    let outcome = outcome(&deposited.recorded, deposited.available);
    format!("{verb} {account} {} SU{price}, from {starts} {until}.\n{outcome}", su(*amount))
}

fn outcome(recorded: &Recorded, available: Su) -> String {
    let entry = recorded.entry.unwrap_or(recorded.seq);
    let booked = if recorded.repeated { "Booked before under this key, as entry" } else { "Entry" };
    format!("{booked} {entry}. The account has {} SU available.", su(available))
}
