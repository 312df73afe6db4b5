use std::path::{Path, PathBuf};

use clap::Subcommand;
use hourbook_api::entries::ExportFormat;
use hourbook_engine::audit::{Failure, Verdict, verify_file, verify_folder};
use serde_json::json;

use super::{
    Done, Exit, Globals, Session, journal,
    output::{Format, grouped, show},
};

/// Check the journal without trusting the service
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook audit verify")]
pub enum Audit {
    /// Check hashes, sequence and sums, and decide every entry again
    #[command(
        after_help = "Example:\n  hourbook export --format journal > journal.jsonl\n  hourbook audit verify --journal journal.jsonl"
    )]
    Verify {
        /// An exported journal, which needs no ledger beside it; - is standard input
        #[arg(long, value_name = "FILE")]
        journal: Option<PathBuf>,
    },
}

impl Audit {
    pub fn run(self, globals: &Globals) -> Done {
        let Self::Verify { journal } = self;
        let server = if journal.is_some() { None } else { globals.server()? };
        match (journal, server) {
            (Some(path), _) if path == Path::new("-") => report(globals.output, verify_file(Path::new("/dev/stdin"))?),
            (Some(path), _) => report(globals.output, verify_file(&path)?),
            (None, None) => report(globals.output, verify_folder(&globals.folder(None)?)?),
            (None, Some(_)) => Session::run(globals, |session| {
                let copy = tempfile::NamedTempFile::new()?;
                let stated_root = journal::download(&session.client, ExportFormat::Journal, copy.as_file())?;
                let mut verdict = verify_file(copy.path())?;
                if verdict.head.root.to_string() != stated_root {
                    verdict.failure.get_or_insert(Failure {
                        seq: None,
                        cause: format!("the server states the root {stated_root}"),
                    });
                }
                report(session.output, verdict)
            }),
        }
    }
}

fn report(format: Format, Verdict { head, failure }: Verdict) -> Done {
    let (entry, cause) = (failure.as_ref().and_then(|failure| failure.seq), failure.map(|failure| failure.cause));
    let sound = entry.map_or(head.size, |first_bad| first_bad - 1);
    let root = cause.is_none().then(|| head.root.to_string());
    let result =
        json!({ "ok": cause.is_none(), "entries": sound, "root": root, "failed_entry": entry, "failure": cause });
    show(format, &result, || match (&cause, entry) {
        (None, _) => format!(
            "All {} entries are sound, each decided again.\nMerkle root: {}",
            grouped(&sound.to_string()),
            head.root
        ),
        (Some(cause), Some(entry)) => format!("The audit FAILED at entry {entry}: {cause}"),
        (Some(cause), None) => format!("The audit FAILED: {cause}"),
    })?;
    Ok(if cause.is_none() { Exit::Success } else { Exit::Failure })
}
