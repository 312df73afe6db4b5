//! Payments, write-offs, and what is still owed.

use clap::{Args, Subcommand};
use hourbook_api::{self as api, Paid, PaymentRecord, PaymentSheet};
use hourbook_reports::money::{Age, Receivable, ages};
use hourbook_rules::PaymentOrder;
use hourbook_types::{AccountName, Cents, Day, Price, Text};

use super::Remark;
use crate::cli::{
    Done, Globals, Session,
    credit::corrections::Why,
    files::Sheet,
    output::{Format, columns, grid, grouped, show, show_items, table, warn},
};

/// Record a payment of an invoice, whole or in part
#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    after_help = "`hourbook reverse ENTRY` takes a payment back.

Example:
  hourbook payment 12 100.00 --at 2026-04-09 --reference 'cheque 5531'
  hourbook payment import bank.csv"
)]
pub struct Payments {
    #[command(subcommand)]
    command: Option<Many>,
    /// The invoice's number, or that of a credit note which the centre pays out
    #[arg(required = true)]
    invoice: Option<u64>,
    /// How much [default: all that is outstanding]
    #[arg(allow_negative_numbers = true)]
    amount: Option<Price>,
    /// The day the money came [default: today]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    /// The bank's reference, or a cheque's number
    #[arg(long)]
    reference: Option<Text>,
    #[command(flatten)]
    remark: Remark,
}

#[derive(Subcommand)]
enum Many {
    /// Take payments from a CSV file, all or none; those that are recorded already are passed over
    #[command(after_help = "The file has a row for each payment:
  invoice,amount,date
  12,100.00,2026-04-09
A bank's statement will do, if its references name the invoices.

Example:
  hourbook payment import bank.csv --dry-run")]
    Import {
        #[command(flatten)]
        sheet: Sheet,
        /// The day of a file without dates [default: today]
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
        /// Pass over money that came in and names no invoice
        #[arg(long)]
        skip_others: bool,
        #[command(flatten)]
        remark: Remark,
    },
    /// List payments and write-offs, the latest first
    #[command(after_help = "Example:\n  hourbook payment list --invoice 12")]
    List {
        /// Only this account's
        #[arg(long, short = 'A', value_name = "NAME")]
        account: Option<AccountName>,
        /// Only this invoice's
        #[arg(long, value_name = "NUMBER")]
        invoice: Option<u64>,
    },
}

columns! { PAYMENTS for PaymentRecord:
    entry, day, invoice, account, fund, amount: Su, currency, is_write_off "WRITTEN OFF", reference,
}

impl Payments {
    pub fn run(self, globals: &Globals) -> Done {
        let Self { command, invoice, amount, at, reference, remark } = self;
        match command {
            None => Session::run(globals, |session| {
                let number = invoice.expect("the parser requires one");
                let order = PaymentOrder { amount, at, reference, reason: remark.reason.clone() };
                remark.show(session, api::RecordPayment { number, order }, |paid| {
                    let verb = if paid.amount < Cents::ZERO { "Paid out" } else { "Received" };
                    format!("{}\n{}", describe(verb, paid), remark.outcome(&paid.recorded, true))
                })
            }),
            Some(Many::List { account, invoice }) => {
                Session::run(globals, |session| session.list(api::ListPayments { account, invoice }, PAYMENTS))
            }
            Some(Many::Import { sheet, at, skip_others, remark }) => {
                let (csv, reading) = sheet.read()?;
                let sheet = PaymentSheet { csv, at, skip_others, reading, reason: remark.reason };
                Session::run(globals, |session| import(session, sheet))
            }
        }
    }
}

fn import(session: &Session, sheet: PaymentSheet) -> Done {
    let taken = session.client.call(api::ImportPayments { sheet })?;
    warn(&taken.warnings);
    show_items(session.output, &taken, (&taken.items, PAYMENTS), |table| {
        let (new, known) = (taken.items.len(), taken.known);
        format!("{table}New payments: {new}. Recorded before: {known}.")
    })
}

fn describe(verb: &str, Paid { invoice, account, amount, currency, outstanding, .. }: &Paid) -> String {
    let (amount, left) = (grouped(&(*amount).max(-*amount).to_string()), grouped(&outstanding.to_string()));
    format!("{verb} {amount} {currency} on number {invoice}, of {account}. Outstanding: {left}.")
}

/// Give up what is owed on an invoice, whole or in part
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook write-off 12 --reason 'The lab has left'")]
pub struct WriteOff {
    /// The invoice's number
    invoice: u64,
    /// How much [default: all that is outstanding]
    #[arg(allow_negative_numbers = true)]
    amount: Option<Price>,
    /// Its day [default: today]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    #[command(flatten)]
    why: Why,
}

impl WriteOff {
    pub fn run(self, session: &Session) -> Done {
        let Self { invoice, amount, at, why } = self;
        let order = PaymentOrder { amount, at, reference: None, reason: Some(why.reason.clone()) };
        let remark = Remark { reason: None };
        remark.show(session, api::WriteOff { number: invoice, order }, |paid| {
            format!("{}\n{}", describe("Wrote off", paid), remark.outcome(&paid.recorded, true))
        })
    }
}

columns! { pub RECEIVABLES for Receivable:
    number, account, fund, month, due, days_overdue: Count, total: Su, outstanding: Su, currency,
}

pub(super) fn receivables(session: &Session, asked: api::ListReceivables) -> Done {
    if session.output != Format::Table {
        return session.list(asked, RECEIVABLES);
    }
    let rows = session.all(asked, session.shape(RECEIVABLES)?)?;
    let sums = ages(&rows).into_iter().map(|aged| {
        let amounts = aged.by_age.into_iter().chain([aged.by_age.into_iter().sum()]);
        [aged.currency.to_string()].into_iter().chain(amounts.map(|amount| grouped(&amount.to_string()))).collect()
    });
    let heads = ["Owed in"].into_iter().chain(Age::ALL.iter().map(|age| age.title())).chain(["All"]);
    let sums = grid(&Vec::from_iter(heads.enumerate().map(|(place, head)| (head.into(), place > 0))), sums.collect());
    show(session.output, &rows, || match rows.is_empty() {
        true => "Nothing is owed.".into(),
        false => format!("{}\n\n{sums}", table(RECEIVABLES, &rows)),
    })
}
