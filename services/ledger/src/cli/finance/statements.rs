use std::path::PathBuf;

use clap::Args;
use hourbook_api::{self as api, Period};
use hourbook_app::finance::papers;
use hourbook_print::{Align, Document};
use hourbook_types::{AccountName, Day, Unit};

use crate::cli::{
    Done, Session, WrongUsage,
    files::Download,
    output::{grid, show_items},
    periods::NamedPeriod,
};

/// Show what was booked on an account in a period
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook statement kelp-lab --month 2026-03 --pdf kelp-march.pdf")]
pub struct ShowStatement {
    /// The account
    name: AccountName,
    /// The first day
    #[arg(long, value_name = "DATE", required_unless_present = "period", requires = "to")]
    from: Option<Day>,
    /// The first day that is left out
    #[arg(long, value_name = "DATE", requires = "from")]
    to: Option<Day>,
    #[command(flatten)]
    period: NamedPeriod,
    /// As it was known after this entry
    #[arg(long, value_name = "SEQ")]
    as_of: Option<u64>,
    /// Only this credit [default: the policy's first, and then each other that the account has]
    #[arg(long)]
    unit: Option<Unit>,
    /// Save it as a PDF
    #[arg(long, value_name = "FILE")]
    pdf: Option<PathBuf>,
}

impl ShowStatement {
    pub fn run(self, session: &Session) -> Done {
        let (Some(from), Some(to)) = self.period.or(session, self.from, self.to)? else {
            anyhow::bail!(WrongUsage("give --month, or --from and --to".into()));
        };
        let period = Period { from, to };
        let statement = api::GetStatement { name: self.name, period, as_of: self.as_of, unit: self.unit };
        if let Some(path) = self.pdf {
            return Download::to(path, session.is_dry_run)?.save(session.client.download(statement)?);
        }
        let drawn = session.client.call(statement)?;
        show_items(session.output, &drawn, (&papers::statement_rows(&drawn), &[]), |_| {
            plain(&papers::statement(&drawn))
        })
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
        let receipt = api::GetReceipt { seq: self.entry };
        match self.pdf {
            Some(path) => Download::to(path, session.is_dry_run)?.save(session.client.download(receipt)?),
            None => session.show(receipt, |receipt| plain(&papers::receipt(receipt))),
        }
    }
}

pub(super) fn plain(document: &Document) -> String {
    let facts = document.facts.iter().map(|(label, value)| match label.as_str() {
        "" => format!(", {value}"),
        _ => format!("\n{label}: {value}"),
    });
    let heading = format!("{}: {}{}", document.title, document.subtitle, facts.collect::<String>());
    let tables = document.tables.iter().map(|table| {
        let columns = Vec::from_iter(table.columns.iter().map(|(name, align)| (name.clone(), *align == Align::Right)));
        format!("{}\n{}", table.title, grid(&columns, table.rows.iter().chain(&table.total).cloned().collect()))
    });
    Vec::from_iter([heading].into_iter().chain(tables).chain([document.footer.join("\n")])).join("\n\n")
}
