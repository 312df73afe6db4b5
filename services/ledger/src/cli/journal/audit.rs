mod against;
mod proofs;
mod saved;
mod verify;

use clap::Subcommand;
use hourbook_api::{
    MAX_PAGE_ITEMS, Page, Stated,
    audit::{ReportPeriod, Rotation, SignedCheckpoint, TreeSize, VerifierKey},
};
use hourbook_types::{calendar::Day, name::Text};
use serde_json::Value;

use crate::cli::{
    Done, Globals, Session,
    output::{Column, Style, show, show_items},
    session::{Length, query},
};

/// Check the journal without trusting the service
#[derive(Subcommand)]
#[command(after_help = "Example:
  hourbook audit key > ledger.key
  hourbook audit checkpoint > march.note
  hourbook audit verify --checkpoint march.note --key ledger.key")]
pub enum Audit {
    Verify(Box<verify::Verify>),
    /// Print a signed checkpoint; keep it where the operator cannot reach it
    #[command(after_help = "Example:\n  hourbook audit checkpoint > march.note")]
    Checkpoint {
        /// Of the first N entries [default: all]
        #[arg(long, value_name = "N")]
        size: Option<u64>,
    },
    /// List the checkpoints that the ledger has kept, the newest first
    #[command(after_help = "Example:\n  hourbook audit checkpoints --limit 24")]
    Checkpoints(Length),
    /// Print the public key that verifies checkpoints
    #[command(after_help = "Example:\n  hourbook audit key > ledger.key")]
    Key {
        /// Retired keys too, one a line
        #[arg(long)]
        all: bool,
    },
    /// Replace the signing key; earlier checkpoints still verify with the key that signed them
    #[command(after_help = "Example:\n  hourbook audit rotate-key --reason 'an admin has left'")]
    RotateKey {
        /// Why, for the journal
        #[arg(long)]
        reason: Text,
    },
    Prove(proofs::Prove),
    Check(proofs::Check),
    /// List every manual, backdated or overriding entry and policy change, with actor and reason
    #[command(after_help = "Example:\n  hourbook audit report --from 2026-01-01 --to 2026-07-01 --output csv")]
    Report {
        /// The first day; an entry is listed if it was recorded in the period or counts from a day in it
        #[arg(long, value_name = "DATE")]
        from: Option<Day>,
        /// The day after the last
        #[arg(long, value_name = "DATE")]
        to: Option<Day>,
    },
}

const KEPT: [Column; 4] = [
    Column("ENTRIES", "size", Style::Count),
    Column("ROOT", "root", Style::Text),
    Column("MATCHES", "matches", Style::Text),
    Column("CLOSED BEFORE", "closed_before", Style::Text),
];

const REPORT: [Column; 8] = [
    Column("ENTRY", "entry", Style::Text),
    Column("RECORDED", "recorded_at", Style::Text),
    Column("EFFECTIVE", "effective", Style::Text),
    Column("GROUNDS", "grounds", Style::Made(grounds)),
    Column("ACTOR", "actor", Style::Text),
    Column("SU", "amount", Style::Su),
    Column("ACTION", "action", Style::Text),
    Column("REASON", "reason", Style::Text),
];

fn grounds(item: &Value) -> String {
    item["grounds"].as_array().into_iter().flatten().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
}

impl Audit {
    pub fn run(self, globals: &Globals) -> Done {
        match self {
            Self::Verify(verify) => verify.run(globals),
            Self::Check(check) => check.run(globals.output),
            Self::Prove(prove) => prove.run(globals),
            Self::Checkpoint { size } => Session::run(globals, |session| {
                let signed: SignedCheckpoint = session.client.get(&["audit", "checkpoint"], &TreeSize { size })?;
                show(session.output, &signed, || signed.note.clone())
            }),
            Self::Checkpoints(length) => Session::run(globals, |session| {
                session.list(&["audit", "checkpoints"], Default::default(), &KEPT, length.most())
            }),
            Self::Key { all } => Session::run(globals, |session| show_keys(session, all)),
            Self::RotateKey { reason } => Session::run(globals, |session| {
                let new: Stated<VerifierKey> = session.client.post(&["audit", "keys"], &Rotation { reason })?;
                eprintln!("Entry {} names the new key. Give it to your auditors.", new.value.since);
                show(session.output, &new, || new.value.key.clone())
            }),
            Self::Report { from, to } => Session::run(globals, |session| {
                session.list(&["audit", "report"], query!(ReportPeriod { from, to }), &REPORT, None)
            }),
        }
    }
}

fn show_keys(session: &Session, all: bool) -> Done {
    let keys: Page<VerifierKey> = session.client.get(&["audit", "keys"], &[("limit", MAX_PAGE_ITEMS)])?;
    match keys.items.last().filter(|_| !all) {
        Some(current) => show(session.output, current, || current.key.clone()),
        None => show_items(session.output, &keys, &[Column("KEY", "key", Style::Text)], |_| {
            keys.items.iter().map(|key| format!("{}\n", key.key)).collect()
        }),
    }
}
