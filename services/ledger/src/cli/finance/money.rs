use std::{io, path::PathBuf};

use anyhow::Context;
use clap::{Args, Subcommand};
use hourbook_api::{self as api, DrawnInvoice, Months, Operation};
use hourbook_app::finance::invoice_papers;
use hourbook_reports::money::{Cost, CostKey, Interval, Invoice, LedgerLine, Roll};
use hourbook_types::{AccountName, Day, Unit};
use serde_json::json;

use super::{months, payments, statements::plain};
use crate::cli::{
    Done, Exit, Session, WrongUsage,
    files::Download,
    output::{Column, Format, Stdout, columns, show_items},
    periods::NamedPeriod,
};

/// Follow the money: prepaid balances, costs, the general ledger, invoices and what is owed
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
        /// Only the money for this credit [default: all money, with sums of credit in the policy's first unit]
        #[arg(long)]
        unit: Option<Unit>,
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
        /// Print the jobs behind it, as CSV
        #[arg(long, conflicts_with = "pdf")]
        jobs: bool,
    },
    /// List what is still owed on each invoice, and add it up by age
    #[command(after_help = "Example:\n  hourbook finance receivables --at 2026-06-30")]
    Receivables {
        /// As this day ends [default: today]
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
        /// Only this account's
        #[arg(long, short = 'A', value_name = "NAME")]
        account: Option<AccountName>,
    },
    /// Save closed months' invoices with their jobs, their statements and the general-ledger upload as one zip file
    #[command(after_help = "Example:\n  hourbook finance archive march.zip --month 2026-03")]
    Archive {
        /// The file to write
        file: PathBuf,
        #[command(flatten)]
        span: Span,
    },
    /// Mail closed months' invoices and statements to their contacts; nobody gets one twice
    #[command(after_help = "Example:\n  hourbook finance send --month 2026-03 --dry-run")]
    Send {
        #[command(flatten)]
        span: Span,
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
    #[command(flatten)]
    period: NamedPeriod,
}

impl Span {
    fn months(&self, session: &Session) -> anyhow::Result<Months> {
        let (from, to) = self.period.or(session, self.from, self.to)?;
        Ok(Months { from, to })
    }

    /// For what must not be done for all months by mistake.
    fn named_months(&self, session: &Session) -> anyhow::Result<Months> {
        let months = self.months(session)?;
        anyhow::ensure!(months.from.or(months.to).is_some(), WrongUsage("give --month, or --from and --to".into()));
        Ok(months)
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
    number, kind = |invoice| invoice.kind.word().replace('_', " "), issued, due, month, account, fund, su "SU": Su, total: Su, currency,
    seq "ENTRY",
}

impl Finance {
    pub fn run(self, session: &Session) -> Done {
        match self {
            Self::RollForward { by, span } => {
                session.list(api::RollForward { months: span.months(session)?, by: Some(by) }, ROLLS)
            }
            Self::Costs { by, unit, span } => {
                // Two schools may each have accounts that are in no department.
                let is_shown =
                    |key: &&CostKey| by.contains(key) || **key == CostKey::School && by.contains(&CostKey::Department);
                let columns = Column::after_keys(CostKey::ALL.iter().filter(is_shown).map(|key| key.word()), COSTS);
                let by = Some(Vec::from_iter(by.iter().map(|key| key.word())).join(","));
                session.list(api::ListCosts { months: span.months(session)?, by, unit }, &columns)
            }
            Self::GeneralLedger(span) if session.output == Format::Csv && !session.is_shaped() => {
                print_file(session, api::GeneralLedger { months: span.months(session)? })
            }
            Self::GeneralLedger(span) => {
                session.list(api::GeneralLedger { months: span.months(session)? }, LEDGER_LINES)
            }
            Self::Invoices { account, span, pdf } => {
                let invoices = api::ListInvoices { months: span.months(session)?, account };
                let Some(path) = pdf else { return session.list(invoices, INVOICES) };
                anyhow::ensure!(
                    !session.is_shaped(),
                    WrongUsage("the PDF is in order of number; leave out --sort, --top and --where".into())
                );
                Download::to(path, session.is_dry_run)?.save(session.client.download(invoices)?)
            }
            Self::Invoice { number, jobs: true, .. } => print_file(session, api::GetInvoiceJobs { number }),
            Self::Invoice { number, pdf: Some(path), .. } => {
                Download::to(path, session.is_dry_run)?.save(session.client.download(api::GetInvoice { number })?)
            }
            Self::Invoice { number, .. } => {
                show_invoice(session.output, &session.client.call(api::GetInvoice { number })?)
            }
            Self::Receivables { at, account } => payments::receivables(session, api::ListReceivables { at, account }),
            Self::Archive { file, span } => Download::to(file, session.is_dry_run)?
                .save(session.client.download(api::GetArchive { months: span.named_months(session)? })?),
            Self::Send { span } => months::send(session, span.named_months(session)?),
        }
    }
}

fn print_file(session: &Session, operation: impl Operation) -> Done {
    let file = session.client.download(operation)?.bytes();
    io::copy(&mut file.context("the file broke off; ask for it again")?.as_ref(), &mut Stdout)?;
    Ok(Exit::Success)
}

fn show_invoice(format: Format, drawn: &DrawnInvoice) -> Done {
    let invoice = &drawn.invoice;
    let csv = Vec::from_iter(invoice.lines.iter().map(|line| {
        json!({
            "number": invoice.number, "issued": invoice.issued, "account": invoice.account,
            "description": line.description, "usage_month": line.usage_month, "su": line.su,
            "price_per_su": line.price_per_su, "amount": line.amount, "currency": invoice.currency, "seq": invoice.seq,
            "fund": invoice.fund, "kind": line.kind, "quantity": line.quantity, "unit": line.unit,
            "unit_price": line.unit_price,
        })
    }));
    show_items(format, drawn, (&csv, &[]), |_| {
        let mut document = invoice_papers::invoice(drawn);
        document.facts.splice(..0, document.issuer.iter().map(|issuer| ("From".into(), issuer.clone())));
        plain(&document)
    })
}
