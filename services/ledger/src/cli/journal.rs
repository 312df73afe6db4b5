use std::io::{self, BufWriter, Write};

use anyhow::Context;
use clap::Args;
use hourbook_api::{
    Client,
    entries::{EntrySelection, ExportFormat, ExportQuery, Order, ROOT_HEADER},
};
use hourbook_core::{entry::EntryKind, name::AccountName};
use serde_json::Value;

use super::{
    Done, Exit, Session,
    output::{Column, Style},
    session::{Length, query},
};

/// List entries of the journal, the newest first
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook entries --account kelp-lab --kind grant")]
pub struct Entries {
    /// Only those that concern this account
    #[arg(long, short = 'A', value_name = "NAME")]
    account: Option<AccountName>,
    /// Only this kind, such as grant, conversion, purchase, charge, adjustment or lapse
    #[arg(long)]
    kind: Option<EntryKind>,
    #[command(flatten)]
    length: Length,
}

const COLUMNS: [Column; 5] = [
    Column("ENTRY", "seq", Style::Text),
    Column("KIND", "kind", Style::Text),
    Column("EFFECTIVE", "effective_at", Style::Text),
    Column("ACTOR", "actor", Style::Text),
    Column("POSTINGS", "postings", Style::Made(postings)),
];

fn postings(entry: &Value) -> String {
    let postings = entry["postings"].as_array().into_iter().flatten();
    let each =
        postings.map(|posting| format!("{} {}", Style::Text.cell(posting, "book"), Style::Su.cell(posting, "amount")));
    each.collect::<Vec<_>>().join("  ")
}

impl Entries {
    pub fn run(self, session: &Session) -> Done {
        let selection = EntrySelection { account: self.account, kind: self.kind, order: Some(Order::Newest) };
        session.list(&["entries"], query!(selection), &COLUMNS, self.length.most())
    }
}

/// Write the journal to standard output
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook export --format journal > journal.jsonl")]
pub struct Export {
    /// journal: the stored lines, byte for byte
    #[arg(long)]
    format: ExportFormat,
}

impl Export {
    pub fn run(self, session: &Session) -> Done {
        download(&session.client, self.format, io::stdout().lock()).map(|_| Exit::Success)
    }
}

/// Returns the Merkle root that the server says the export has.
pub fn download(client: &Client, format: ExportFormat, to: impl Write) -> anyhow::Result<String> {
    let (mut export, mut to) =
        (client.download(&["export"], &ExportQuery { format })?, BufWriter::with_capacity(1 << 20, to));
    io::copy(&mut export, &mut to).and_then(|_| to.flush()).context("the export broke off, and is not whole")?;
    Ok(export.headers().get(ROOT_HEADER).and_then(|root| root.to_str().ok()).unwrap_or_default().into())
}
