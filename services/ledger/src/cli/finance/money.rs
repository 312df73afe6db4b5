use std::{io, path::PathBuf};

use anyhow::Context;
use clap::{Args, Subcommand};
use hourbook_api::{self as api, DrawnInvoice, Months};
use hourbook_app::finance::papers;
use hourbook_reports::money::{Cents, Cost, CostKey, Interval, Invoice, LedgerLine, Roll};
use hourbook_rules::Month;
use hourbook_types::{AccountName, Day};
use serde_json::json;

use super::statements::save_pdf;
use crate::cli::{
    Done, Exit, Session,
    output::{Column, Format, Stdout, columns, grid, grouped, show_items, su},
};

/// Follow the money: prepaid balances, costs, the general ledger and invoices
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook finance roll-forward --by year")]
pub enum Finance {
    /// Show prepaid money from opening to closing, by month or fiscal year
    #[command(after_help = "Example:\n  hourbook finance roll-forward --from 2026-07-01 --to 2027-07-01")]
    RollForward {
        /// A row for each month or each fiscal year
        #[arg(long, value_name = "month|year", default_value_t)]
        by: Interval,
        #[command(flatten)]
        span: Span,
    },
    /// Show what was paid for, and the value of the credit that was given
    #[command(after_help = "Example:\n  hourbook finance costs --by department,fund --month 2026-03")]
    Costs {
        /// Any of month, school, department, account and fund
        #[arg(long, value_name = "KEYS", value_delimiter = ',', default_value = "fund")]
        by: Vec<CostKey>,
        #[command(flatten)]
        span: Span,
    },
    /// Show balanced debits and credits under the policy's account codes; as CSV, they are the upload
    #[command(after_help = "Example:\n  hourbook finance general-ledger --month 2026-03 --output csv > march.csv")]
    GeneralLedger(Span),
    /// List the invoices and credit notes of closed months
    #[command(after_help = "Example:\n  hourbook finance invoices --month 2026-03")]
    Invoices {
        /// Only this account's
        #[arg(long, short = 'A', value_name = "NAME")]
        account: Option<AccountName>,
        #[command(flatten)]
        span: Span,
        /// Save the list as a PDF
        #[arg(long, value_name = "FILE")]
        pdf: Option<PathBuf>,
    },
    /// Show one invoice or credit note
    #[command(after_help = "Example:\n  hourbook finance invoice 12 --pdf invoice-12.pdf")]
    Invoice {
        /// Its number
        number: u64,
        /// Save it as a PDF
        #[arg(long, value_name = "FILE")]
        pdf: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct Span {
    /// The first day of the first month [default: the beginning]
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,
    /// The first day of the first month that is left out [default: through today]
    #[arg(long, value_name = "DATE")]
    to: Option<Day>,
    /// One month, in place of --from and --to
    #[arg(long, value_name = "YYYY-MM", conflicts_with_all = ["from", "to"])]
    month: Option<Month>,
}

impl Span {
    fn months(&self) -> Months {
        let days = self.month.map(Month::days);
        days.map_or(Months { from: self.from, to: self.to }, |days| Months {
            from: Some(days.start),
            to: Some(days.end),
        })
    }
}

fn drawn_from(seq: u64, is_closed: bool) -> String {
    format!("entry {seq}, {}", if is_closed { "closed" } else { "open" })
}

columns! { ROLLS for Roll:
    period, currency, opening: Su, moved_in: Su, sold: Su, earned: Su, forfeited: Su, refunded: Su, closing: Su,
    seq "DRAWN FROM" = |it| drawn_from(it.seq, it.closed),
}

columns! { COSTS for Cost:
    currency, prepaid_used: Su, forfeited: Su, billed: Su, hardware: Su, storage: Su, cost: Su,
    granted_value "GRANTED": Su, converted_value "CONVERTED": Su, seq "DRAWN FROM" = |it| drawn_from(it.seq, it.closed),
}

columns! { LEDGER_LINES for LedgerLine:
    month, code, debit: Su, credit: Su, currency, account, fund, description,
    seq "DRAWN FROM" = |it| drawn_from(it.seq, it.closed),
}

columns! { INVOICES for Invoice:
    number, kind = |invoice| invoice.kind.word().replace('_', " "), issued, month, account, su: Su, total: Su, currency,
    seq "ENTRY",
}

impl Finance {
    pub fn run(self, session: &Session) -> Done {
        match self {
            Self::RollForward { by, span } => {
                session.list(api::RollForward { months: span.months(), by: Some(by) }, ROLLS)
            }
            Self::Costs { by, span } => {
                // Two schools may each have accounts that are in no department.
                let is_shown =
                    |key: &&CostKey| by.contains(key) || **key == CostKey::School && by.contains(&CostKey::Department);
                let columns = Column::after_keys(CostKey::ALL.iter().filter(is_shown).map(|key| key.word()), COSTS);
                let by = Some(Vec::from_iter(by.iter().map(|key| key.word())).join(","));
                session.list(api::ListCosts { months: span.months(), by }, &columns)
            }
            Self::GeneralLedger(span) if session.output == Format::Csv => {
                let file = session.client.download(api::GeneralLedger { months: span.months() })?.bytes();
                io::copy(&mut file.context("the upload broke off; ask for it again")?.as_ref(), &mut Stdout)?;
                Ok(Exit::Success)
            }
            Self::GeneralLedger(span) => session.list(api::GeneralLedger { months: span.months() }, LEDGER_LINES),
            Self::Invoices { account, span, pdf } => {
                let invoices = api::ListInvoices { months: span.months(), account };
                let Some(path) = pdf else { return session.list(invoices, INVOICES) };
                save_pdf(session.client.download(invoices)?, &path)
            }
            Self::Invoice { number, pdf: Some(path) } => {
                save_pdf(session.client.download(api::GetInvoice { number })?, &path)
            }
            Self::Invoice { number, pdf: None } => {
                show_invoice(session.output, &session.client.call(api::GetInvoice { number })?)
            }
        }
    }
}

fn show_invoice(format: Format, drawn: &DrawnInvoice) -> Done {
    let invoice = &drawn.invoice;
    let csv = Vec::from_iter(invoice.lines.iter().map(|line| {
        json!({
            "number": invoice.number, "issued": invoice.issued, "account": invoice.account,
            "description": invoice.describe(line), "usage_month": line.usage_month, "su": line.su,
            "price_per_su": line.price_per_su, "amount": line.amount, "currency": invoice.currency, "seq": invoice.seq,
        })
    }));
    show_items(format, drawn, (&csv, &[]), |_| {
        let row = |item, used, price, amount: Cents| vec![item, su(used), price, grouped(&amount.to_string())];
        let rows =
            invoice.lines.iter().map(|it| row(invoice.describe(it), it.su, it.price_per_su.to_string(), it.amount));
        let total = row(format!("Total, {}", invoice.currency), invoice.su, String::new(), invoice.total);
        let heads = ["Item", "SU", "Price per SU", "Amount"].map(|heading| (heading.into(), heading != "Item"));
        let lines = grid(&heads, rows.chain([total]).collect());
        let (title, number, account, month) = (invoice.kind.title(), invoice.number, &invoice.account, invoice.month);
        let issuer = invoice.issuer.as_ref().map_or(String::new(), |issuer| format!(" by {issuer}"));
        let terms = invoice.payment_terms.as_ref().map_or(String::new(), |terms| format!("{terms}\n"));
        let source = papers::source(&drawn.checkpoint).join("\n");
        format!("{title} {number}: {account}, {month}\nIssued {}{issuer}\n\n{lines}\n\n{terms}{source}", invoice.issued)
    })
}
