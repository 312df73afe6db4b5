use clap::{ArgGroup, Args};
use hourbook_api::{self as api, ChargeRecord};
use hourbook_rules::{Charge, Stop};
use hourbook_types::{AccountName, Day, Price, Su, Unit};

use super::Remark;
use crate::cli::{
    Done, Session, WrongUsage,
    output::{columns, show_items, su},
};

/// Charge for a reservation, consulting or a fee, once or each month; without an amount, list the charges
#[derive(Args)]
#[command(
    group(ArgGroup::new("cost").args(["amount", "price"])),
    after_help = "`hourbook reverse ENTRY` takes a charge back.

Example:
  hourbook charge kelp-lab 4096 --reason 'Reservation, 2 to 4 March'
  hourbook charge kelp-lab --price 25 --each-month --reason 'Group subscription'"
)]
pub struct ChargeAccount {
    /// The account
    name: AccountName,
    /// So many service units, which draw on its credit as a job's do
    #[arg(value_name = "SU", allow_negative_numbers = true)]
    amount: Option<Su>,
    /// Which credit, such as gpu-hour [default: the policy's first]
    #[arg(long, requires = "amount")]
    unit: Option<Unit>,
    /// So much money, which goes on its next invoice
    #[arg(long, value_name = "MONEY", allow_negative_numbers = true)]
    price: Option<Price>,
    /// Its day, or its first; with --stop, its last [default: today]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    /// Charge it again on that day of each month
    #[arg(long, requires = "cost")]
    each_month: bool,
    /// A monthly charge falls due on no later day
    #[arg(long, value_name = "DATE", requires = "each_month")]
    last_day: Option<Day>,
    /// End the monthly charge that this entry made
    #[arg(long, value_name = "ENTRY", conflicts_with = "cost")]
    stop: Option<u64>,
    #[command(flatten)]
    remark: Remark,
}

columns! { COLUMNS for ChargeRecord:
    entry, first "ON", each_month, last_day "UNTIL (INCL.)", amount "SU": Su, price: Su, currency, reason,
}

impl ChargeAccount {
    pub fn run(self, session: &Session) -> Done {
        let Self { name, amount, unit, price, at, each_month, last_day, stop, remark } = self;
        let reason = remark.reason.clone();
        if let Some(cost) = amount.map(su).or(price.as_ref().map(Price::to_string)) {
            let order = Charge { amount, unit, price, at, each_month, last_day, reason };
            return remark.show(session, api::ChargeAccount { name, order }, |charged| {
                let when = if each_month { "each month from" } else { "on" };
                let unit = amount.map_or(String::new(), |_| format!(" {}", charged.unit));
                let left =
                    amount.map_or(String::new(), |_| format!(" It has {}{unit} available.", su(charged.available)));
                let outcome = remark.outcome(&charged.recorded, true);
                format!("{} is charged {cost}{unit} {when} {}.{left}\n{outcome}", charged.account, charged.first)
            });
        }
        if stop.is_none() && (at.is_some() || reason.is_some()) {
            return Err(WrongUsage("say how much: give SU, or --price".into()).into());
        }
        let billing = session.client.call(api::GetBilling { name })?;
        let Some(seq) = stop else {
            let list = |table: String| if table.is_empty() { "None.".into() } else { table };
            return show_items(session.output, &billing, (&billing.charges, COLUMNS), list);
        };
        if !billing.charges.iter().any(|charge| charge.entry == seq) {
            anyhow::bail!("entry {seq} is no charge of {0}; `hourbook charge {0}` lists them", billing.account);
        }
        remark.show(session, api::StopCharge { seq, order: Stop { at, reason } }, |stopped| {
            let last = at.map_or("today".into(), |day| day.to_string());
            format!("It falls due on no day after {last}.\n{}", remark.outcome(&stopped.recorded, stopped.changed))
        })
    }
}
