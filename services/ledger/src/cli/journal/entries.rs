use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::{Context, bail};
use clap::Args;
use hourbook_api::{self as api, Client, EntrySelection, ExportFormat, ExportQuery, Order};
use hourbook_rules::{Entry, EntryKind};
use hourbook_types::{AccountName, Day};

use crate::cli::{
    Done, Exit, Session, WrongUsage,
    output::{Stdout, columns, su},
    periods::NamedPeriod,
    session::Length,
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

columns!(COLUMNS for Entry: seq "ENTRY", kind, effective_at "EFFECTIVE": Time, actor, postings = postings);

fn postings(entry: &Entry) -> String {
    let each = entry.postings.iter().map(|posting| {
        let unit = posting.unit.named().map_or(String::new(), |unit| format!(" {unit}"));
        format!("{} {}{unit}", posting.book, su(posting.amount))
    });
    Vec::from_iter(each).join("  ")
}

impl Entries {
    pub fn run(self, session: &Session) -> Done {
        let selection = EntrySelection { account: self.account, kind: self.kind, order: Some(Order::Newest) };
        session.list_some(api::ListEntries { selection }, |_| COLUMNS, self.length.most())
    }
}

/// Write the books or the journal to standard output
#[derive(Args)]
#[command(after_help = "Entries count by the day they are booked on, so a closed month's export never changes.\n\n\
    The journal can be audited only from its first line and without gaps. With --from or --to it holds just the \
    stored lines of the entries booked then; to end it at an earlier entry, give --as-of.\n\n\
    Example:\n  hourbook export --format xlsx --from 2026-01-01 --to 2026-02-01 > january.xlsx\n  \
    hourbook export --format journal > journal.jsonl")]
pub struct Export {
    /// csv, xlsx, focus (FOCUS 1.2), hledger, beancount, or journal: the stored lines, byte for byte
    #[arg(long)]
    format: ExportFormat,
    /// The first day [default: the ledger's first]
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,
    /// The day after the last [default: no end]
    #[arg(long, value_name = "DATE")]
    to: Option<Day>,
    #[command(flatten)]
    period: NamedPeriod,
    /// As it was known after this entry
    #[arg(long, value_name = "SEQ")]
    as_of: Option<u64>,
}

impl Export {
    pub fn run(self, session: &Session) -> Done {
        let Self { format, from, to, period, as_of } = self;
        let (from, to) = period.or(session, from, to)?;
        if format == ExportFormat::Xlsx && io::stdout().is_terminal() {
            bail!(WrongUsage("a workbook cannot be shown in a terminal; add `> books.xlsx` to the command".into()));
        }
        let query = ExportQuery { format, from, to, as_of };
        download(&session.client, &query)?;
        if format == ExportFormat::Journal && !query.is_unbroken_journal() {
            eprintln!("These are only the lines booked in that period. For an audit, leave out --from and --to.");
        }
        Ok(Exit::Success)
    }
}

fn download(client: &Client, query: &ExportQuery) -> anyhow::Result<()> {
    let (mut export, mut to) =
        (client.download(api::Export { query: query.clone() })?, BufWriter::with_capacity(1 << 20, Stdout));
    io::copy(&mut export, &mut to)
        .and_then(|_| to.flush())
        .context("the export broke off, and is not whole; discard what was written and run it again")
}
