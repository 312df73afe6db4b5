use std::{io, path::PathBuf};

use anyhow::Context;
use clap::{Args, Subcommand};
use hourbook_api::{
    money::{CostQuery, DrawnInvoice, InvoiceQuery, Months, RollQuery, UploadForm, UploadQuery},
    statements::{Form, InForm},
};
use hourbook_app::papers;
use hourbook_reports::money::{CostKey, Interval};
use hourbook_rules::months::Month;
use hourbook_types::{calendar::Day, name::AccountName};
use serde_json::{Value, json};

use super::statements::save_pdf;
use crate::cli::{
    Done, Exit, Session,
    output::{Column, Format, Stdout, Style, show, show_items, table},
    session::query,
};

const AS_PDF: InForm = InForm { format: Some(Form::Pdf) };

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

/// Money has two places, as SU have in a table.
const MONEY: Style = Style::Su;
const CURRENCY: Column = Column("CURRENCY", "currency", Style::Text);
const DRAWN: Column = Column("DRAWN FROM", "seq", Style::Made(drawn_from));

fn drawn_from(item: &Value) -> String {
    format!("entry {}, {}", item["seq"], if item["closed"] == true { "closed" } else { "open" })
}

const ROLLS: [Column; 10] = [
    Column("PERIOD", "period", Style::Text),
    CURRENCY,
    Column("OPENING", "opening", MONEY),
    Column("MOVED IN", "moved_in", MONEY),
    Column("SOLD", "sold", MONEY),
    Column("EARNED", "earned", MONEY),
    Column("FORFEITED", "forfeited", MONEY),
    Column("REFUNDED", "refunded", MONEY),
    Column("CLOSING", "closing", MONEY),
    DRAWN,
];

const COSTS: [Column; 10] = [
    CURRENCY,
    Column("PREPAID USED", "prepaid_used", MONEY),
    Column("FORFEITED", "forfeited", MONEY),
    Column("BILLED", "billed", MONEY),
    Column("HARDWARE", "hardware", MONEY),
    Column("STORAGE", "storage", MONEY),
    Column("COST", "cost", MONEY),
    Column("GRANTED", "granted_value", MONEY),
    Column("CONVERTED", "converted_value", MONEY),
    DRAWN,
];

const LEDGER_LINES: [Column; 9] = [
    Column("MONTH", "month", Style::Text),
    Column("CODE", "code", Style::Text),
    Column("DEBIT", "debit", MONEY),
    Column("CREDIT", "credit", MONEY),
    CURRENCY,
    Column("ACCOUNT", "account", Style::Text),
    Column("FUND", "fund", Style::Text),
    Column("DESCRIPTION", "description", Style::Text),
    DRAWN,
];

const INVOICES: [Column; 9] = [
    Column("NUMBER", "number", Style::Text),
    Column("KIND", "kind", Style::Made(|invoice| Style::Text.cell(invoice, "kind").replace('_', " "))),
    Column("ISSUED", "issued", Style::Text),
    Column("MONTH", "month", Style::Text),
    Column("ACCOUNT", "account", Style::Text),
    Column("SU", "su", Style::Su),
    Column("TOTAL", "total", MONEY),
    CURRENCY,
    Column("ENTRY", "seq", Style::Text),
];

const INVOICE_LINES: [Column; 4] = [
    Column("ITEM", "description", Style::Text),
    Column("SU", "su", Style::Su),
    Column("PRICE PER SU", "price_per_su", Style::MadeFigure(|line| Style::Text.cell(line, "price_per_su"))),
    Column("AMOUNT", "amount", MONEY),
];

impl Finance {
    pub fn run(self, session: &Session) -> Done {
        match self {
            Self::RollForward { by, span } => {
                session.list(&["roll-forward"], query!(span.months(), RollQuery { by: Some(by) }), &ROLLS, None)
            }
            Self::Costs { by, span } => {
                // Two schools may each have accounts that are in no department.
                let is_shown =
                    |key: &&CostKey| by.contains(key) || **key == CostKey::School && by.contains(&CostKey::Department);
                let keys = CostKey::ALL.iter().filter(is_shown).map(|key| Column(key.word(), key.word(), Style::Text));
                let columns = Vec::from_iter(keys.chain(COSTS));
                let by = Some(Vec::from_iter(by.iter().map(|key| key.word())).join(","));
                session.list(&["costs"], query!(span.months(), CostQuery { by }), &columns, None)
            }
            Self::GeneralLedger(span) if session.output == Format::Csv => {
                let query = query!(span.months(), UploadQuery { format: Some(UploadForm::Csv) });
                let file = session.client.download(&["general-ledger"], &query)?.bytes();
                io::copy(&mut file.context("the upload broke off; ask for it again")?.as_ref(), &mut Stdout)?;
                Ok(Exit::Success)
            }
            Self::GeneralLedger(span) => session.list(&["general-ledger"], query!(span.months()), &LEDGER_LINES, None),
            Self::Invoices { account, span, pdf: Some(path) } => {
                let query = query!(span.months(), InvoiceQuery { account }, AS_PDF);
                save_pdf(session.client.download(&["invoices"], &query)?, &path)
            }
            Self::Invoices { account, span, pdf: None } => {
                session.list(&["invoices"], query!(span.months(), InvoiceQuery { account }), &INVOICES, None)
            }
            Self::Invoice { number, pdf: Some(path) } => {
                save_pdf(session.client.download(&["invoices", &number.to_string()], &AS_PDF)?, &path)
            }
            Self::Invoice { number, pdf: None } => {
                show_invoice(session.output, &session.client.get(&["invoices", &number.to_string()], &())?)
            }
        }
    }
}

fn show_invoice(format: Format, drawn: &DrawnInvoice) -> Done {
    let invoice = &drawn.invoice;
    let mut lines = Vec::from_iter(invoice.lines.iter().map(|line| {
        json!({
            "number": invoice.number, "issued": invoice.issued, "account": invoice.account,
            "description": invoice.describe(line), "usage_month": line.usage_month, "su": line.su,
            "price_per_su": line.price_per_su, "amount": line.amount, "currency": invoice.currency, "seq": invoice.seq,
        })
    }));
    if format == Format::Csv {
        return show_items(format, &json!({ "items": lines }), &[], |_| String::new());
    }
    let total = format!("Total, {}", invoice.currency);
    lines.push(json!({ "description": total, "su": invoice.su, "price_per_su": "", "amount": invoice.total }));
    show(format, drawn, || {
        let (title, number, account, month) = (invoice.kind.title(), invoice.number, &invoice.account, invoice.month);
        let issuer = invoice.issuer.as_ref().map_or(String::new(), |issuer| format!(" by {issuer}"));
        let terms = invoice.payment_terms.as_ref().map_or(String::new(), |terms| format!("{terms}\n"));
        let (lines, source) = (table(&INVOICE_LINES, &lines), papers::source(&drawn.checkpoint).join("\n"));
        format!("{title} {number}: {account}, {month}\nIssued {}{issuer}\n\n{lines}\n\n{terms}{source}", invoice.issued)
    })
}
