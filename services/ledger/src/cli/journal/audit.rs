mod against;
mod proofs;
mod saved;
mod verify;

use clap::Subcommand;
use hourbook_api::{self as api, KeptCheckpoint, MAX_PAGE_ITEMS, Options, Rotation, VerifierKey};
use hourbook_reports::interventions::Intervention;
use hourbook_types::{Day, Text};

use crate::cli::{
    Done, Globals, Session,
    output::{columns, show, show_items},
    periods::NamedPeriod,
    session::Length,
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
        #[command(flatten)]
        period: NamedPeriod,
    },
}

columns!(KEPT for KeptCheckpoint: size "ENTRIES": Count, root, matches, closed_before);

columns! { REPORT for Intervention:
    entry, recorded_at "RECORDED": Time, effective,
    grounds = |it| Vec::from_iter(it.grounds.iter().map(|ground| ground.word())).join(", "), actor, amount "SU": Su,
    action, reason,
}

impl Audit {
    pub fn run(self, globals: &Globals) -> Done {
        match self {
            Self::Verify(verify) => verify.run(globals),
            Self::Check(check) => check.run(globals.output),
            Self::Prove(prove) => prove.run(globals),
            Self::Checkpoint { size } => {
                Session::run(globals, |session| session.show(api::GetCheckpoint { size }, |signed| signed.note.clone()))
            }
            Self::Checkpoints(length) => {
                Session::run(globals, |session| session.list_some(api::ListCheckpoints {}, |_| KEPT, length.most()))
            }
            Self::Key { all } => Session::run(globals, |session| show_keys(session, all)),
            Self::RotateKey { reason } => Session::run(globals, |session| {
                let new = session.client.call(api::RotateKey { rotation: Rotation { reason } })?;
                if session.is_dry_run {
                    return show(session.output, &new, || "The key can be replaced.".into());
                }
                eprintln!("Entry {} names the new key. Give it to your auditors.", new.value.since);
                show(session.output, &new, || new.value.key.clone())
            }),
            Self::Report { from, to, period } => Session::run(globals, |session| {
                let (from, to) = period.or(session, from, to)?;
                session.list(api::ListInterventions { from, to }, REPORT)
            }),
        }
    }
}

fn show_keys(session: &Session, all: bool) -> Done {
    columns!(KEYS for VerifierKey: key);
    let keys = session.client.call_with(api::ListKeys {}, &Options::page(None, MAX_PAGE_ITEMS))?;
    match keys.items.last().filter(|_| !all) {
        Some(current) => show(session.output, current, || current.key.clone()),
        None => show_items(session.output, &keys, (&keys.items, KEYS), |_| {
            keys.items.iter().map(|key| format!("{}\n", key.key)).collect()
        }),
    }
}
