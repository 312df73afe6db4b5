use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::Args;
use hourbook_api::statements::{AsOf, DrawnStatement, Form, InForm, Period, Receipt};
use hourbook_app::papers;
use hourbook_print::{Align, Document};
use hourbook_rules::months::Month;
use hourbook_types::{calendar::Day, name::AccountName};
use serde_json::json;

use crate::cli::{
    Done, Exit, Session, WrongUsage,
    output::{Format, grid, show, show_items},
    session::query,
};

const AS_PDF: InForm = InForm { format: Some(Form::Pdf) };

/// Show what was booked on an account in a period
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook statement kelp-lab --month 2026-03 --pdf kelp-march.pdf")]
pub struct ShowStatement {
    name: AccountName,
    /// The first day
    #[arg(long, value_name = "DATE", required_unless_present = "month", requires = "to")]
    from: Option<Day>,
    /// The first day that is left out
    #[arg(long, value_name = "DATE", requires = "from")]
    to: Option<Day>,
    /// A whole month, in place of --from and --to
    #[arg(long, value_name = "YYYY-MM", conflicts_with = "from")]
    month: Option<Month>,
    /// As it was known after this entry
    #[arg(long, value_name = "SEQ")]
    as_of: Option<u64>,
    /// Save it as a PDF
    #[arg(long, value_name = "FILE")]
    pdf: Option<PathBuf>,
}

impl ShowStatement {
    pub fn run(self, session: &Session) -> Done {
        let days = self.month.map(Month::days).or(self.from.zip(self.to).map(|(from, to)| from..to));
        let days = days.ok_or_else(|| WrongUsage("give --month, or --from and --to".into()))?;
        let (period, as_of) = (Period { from: days.start, to: days.end }, AsOf { as_of: self.as_of });
        let route = ["accounts", self.name.as_str(), "statement"];
        if let Some(path) = self.pdf {
            return save_pdf(session.client.download(&route, &query!(period, as_of, AS_PDF))?, &path);
        }
        let drawn: DrawnStatement = session.client.get(&route, &query!(period, as_of))?;
        match session.output {
            Format::Csv => {
                show_items(Format::Csv, &json!({ "items": papers::statement_rows(&drawn) }), &[], |_| String::new())
            }
            format => show(format, &drawn, || plain(&papers::statement(&drawn))),
        }
    }
}

/// Show the receipt for a purchase of credit
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook entries --kind purchase\n  hourbook receipt 57 --pdf receipt.pdf")]
pub struct ShowReceipt {
    /// The purchase's entry
    entry: u64,
    /// Save it as a PDF
    #[arg(long, value_name = "FILE")]
    pdf: Option<PathBuf>,
}

impl ShowReceipt {
    pub fn run(self, session: &Session) -> Done {
        let route = ["entries", &self.entry.to_string(), "receipt"];
        if let Some(path) = self.pdf {
            return save_pdf(session.client.download(&route, &AS_PDF)?, &path);
        }
        let receipt: Receipt = session.client.get(&route, &())?;
        show(session.output, &receipt, || plain(&papers::receipt(&receipt)))
    }
}

/// The file is touched only once the whole document has come.
pub fn save_pdf(mut response: impl Read, path: &Path) -> Done {
    let mut bytes = Vec::new();
    response.read_to_end(&mut bytes).context("the document broke off, and was not saved")?;
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("Saved {}.", path.display());
    Ok(Exit::Success)
}

fn plain(document: &Document) -> String {
    let facts = document.facts.iter().map(|(label, value)| format!("\n{label}: {value}"));
    let heading = format!("{}: {}{}", document.title, document.subtitle, facts.collect::<String>());
    let tables = document.tables.iter().map(|table| {
        let columns = Vec::from_iter(table.columns.iter().map(|(name, align)| (name.as_str(), *align == Align::Right)));
        format!("{}\n{}", table.title, grid(&columns, table.rows.iter().chain(&table.total).cloned().collect()))
    });
    Vec::from_iter([heading].into_iter().chain(tables).chain([document.footer.join("\n")])).join("\n\n")
}
