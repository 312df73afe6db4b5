use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::Args;
use hourbook_api::{self as api, ExportFormat, ExportQuery, LastAudit, ROOT_HEADER};
use hourbook_app::{access, centre::last_audit};
use hourbook_engine::{
    Folder,
    audit::{Audit, Failure, Verdict},
    system_clock,
};
use hourbook_proofs::Checkpoint;
use hourbook_types::Text;
use serde_json::json;

use super::{
    against::{Against, Compared},
    saved,
};
use crate::cli::{
    Done, Exit, Globals, Session,
    output::{Format, grouped, show},
};

/// Check hashes, sequence and sums, and decide every entry again
#[derive(Args)]
#[command(after_help = "Example:
  hourbook export --format journal > journal.jsonl
  hourbook audit verify --journal journal.jsonl --checkpoint march.note --key ledger.key --against sacct.txt")]
pub struct Verify {
    /// An exported journal, which needs no ledger beside it; - is standard input
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    /// A checkpoint saved earlier; the more are given, the more narrowly a change is placed
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "key")]
    checkpoint: Vec<PathBuf>,
    /// The key that signed it, or a file of keys; give it as often as needed
    #[arg(long, value_name = "KEY", requires = "checkpoint")]
    key: Vec<String>,
    #[command(flatten)]
    against: Against,
}

impl Verify {
    pub fn run(self, globals: &Globals) -> Done {
        let checkpoints = match self.checkpoints()? {
            Ok(checkpoints) => checkpoints,
            Err(cause) => return report(globals.output, Verdict::unread(Failure::somewhere(cause)), None, None),
        };
        let heads = checkpoints.iter().map(|checkpoint| checkpoint.head).collect();
        let audit = Audit { heads, compares: self.against.is_wanted()? };
        let mut audited = None;
        let mut verdict = match &self.journal {
            Some(path) if path == Path::new("-") => audit.file(Path::new("/dev/stdin"))?,
            Some(path) => audit.file(path)?,
            None if globals.server()?.is_some() => verify_served(&audit, globals)?,
            None => audit.folder(audited.insert(globals.folder(None)?))?,
        };
        if let Some(origin) = verdict.ledger.map(Checkpoint::origin_of)
            && let Some(other) = checkpoints.iter().find(|checkpoint| checkpoint.origin != origin)
        {
            let cause = format!("the checkpoint is of the ledger {}, and the journal of {origin}", other.origin);
            verdict.failure = Some(Failure { seq: Some(1), through: Some(1), cause });
        }
        if verdict.failure.is_none() {
            verdict.failure = self.signed_too_late(&checkpoints, &verdict.keys)?.map(Failure::somewhere);
        }
        let comparison = verdict.comparison.take().filter(|_| verdict.failure.is_none());
        let compared = comparison.map(|comparison| self.against.compare(comparison)).transpose()?;
        audited.inspect(|folder| leave_verdict(folder, &verdict, compared.as_ref()));
        report(globals.output, verdict, audit.heads.iter().map(|head| head.size).max(), compared)
    }

    /// A key signs up to the entry that replaces it. Whoever kept a copy must not be able to vouch for later ones.
    fn signed_too_late(
        &self,
        checkpoints: &[Checkpoint],
        keys: &BTreeMap<u64, Text>,
    ) -> anyhow::Result<Option<String>> {
        for (path, checkpoint) in self.checkpoint.iter().zip(checkpoints) {
            let Some((since, _)) = keys.range(2..checkpoint.head.size.max(2)).next_back() else { continue };
            let in_use: Vec<_> = keys.range(since..).map(|(_, key)| key.to_string()).collect();
            if saved::checkpoint(path, &saved::keys(&in_use)?)?.is_err() {
                return Ok(Some(format!(
                    "the checkpoint {} is signed with a key that entry {since} retired",
                    path.display()
                )));
            }
        }
        Ok(None)
    }

    fn checkpoints(&self) -> anyhow::Result<Result<Vec<Checkpoint>, String>> {
        if self.checkpoint.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        let keys = saved::keys(&self.key)?;
        self.checkpoint.iter().map(|path| saved::checkpoint(path, &keys)).collect()
    }
}

fn leave_verdict(folder: &Folder, Verdict { head, failure, .. }: &Verdict, compared: Option<&Compared>) {
    let cause = failure.as_ref().map(|failure| failure.cause.clone()).or_else(|| compared?.failure());
    let audit = LastAudit {
        at: system_clock(),
        by: access::operator(),
        entries: head.size,
        ok: cause.is_none(),
        failed_entry: failure.as_ref().and_then(|failure| failure.seq),
        failure: cause.map(|cause| Text::fitted(&cause)),
    };
    // An auditor's copy may be read-only, and the verdict stands without the note.
    if let Err(cause) = last_audit::leave(folder, &audit) {
        eprintln!("The verdict is not noted in {}: {cause}", folder.path().display());
    }
}

fn verify_served(audit: &Audit, globals: &Globals) -> anyhow::Result<Verdict> {
    let (copy, mut stated_root) = (tempfile::NamedTempFile::new()?, String::new());
    Session::run(globals, |session| {
        let query = ExportQuery { format: ExportFormat::Journal, from: None, to: None, as_of: None };
        let mut export = session.client.download(api::Export { query })?;
        io::copy(&mut export, &mut copy.as_file()).context("the export broke off, and is not whole")?;
        stated_root = export.headers().get(ROOT_HEADER).and_then(|root| root.to_str().ok()).unwrap_or_default().into();
        Ok(Exit::Success)
    })?;
    let mut verdict = audit.file(copy.path())?;
    if verdict.head.root.to_string() != stated_root {
        verdict.failure.get_or_insert(Failure::somewhere(format!("the server states the root {stated_root}")));
    }
    Ok(verdict)
}

/// `signed` is the size of the latest checkpoint that was given.
fn report(format: Format, verdict: Verdict, signed: Option<u64>, compared: Option<Compared>) -> Done {
    let Verdict { head, failure, .. } = verdict;
    let (first, last) = failure.as_ref().map_or((None, None), |failure| (failure.seq, failure.through));
    let is_sound = failure.is_none();
    let cause = failure.map(|failure| failure.cause).or_else(|| compared.as_ref()?.failure());
    let result = json!({
        "ok": cause.is_none(),
        "entries": first.map_or(head.size, |first_bad| first_bad - 1),
        "root": is_sound.then(|| head.root.to_string()),
        "failed_entry": first,
        "failure": cause,
        "failed_through": last,
        "signed_entries": signed.filter(|_| is_sound),
        "against": compared,
    });
    let count = |entries: u64| grouped(&entries.to_string());
    show(format, &result, || {
        let mut lines = Vec::new();
        if is_sound {
            lines.push(format!("All {} entries are sound, each decided again.", count(head.size)));
            lines.push(format!("Merkle root: {}", head.root));
            lines.extend(signed.map(|size| match head.size - size {
                0 => "They are the entries that the checkpoint was signed over.".into(),
                later => {
                    format!("The checkpoint was signed over the first {}; {} came later.", count(size), count(later))
                }
            }));
        }
        lines.extend(compared.as_ref().map(Compared::for_people));
        lines.extend(cause.as_ref().map(|cause| match first.zip(last) {
            Some((first, last)) if first < last => format!("The audit FAILED in entries {first} to {last}: {cause}"),
            Some((first, _)) => format!("The audit FAILED at entry {first}: {cause}"),
            None => format!("The audit FAILED: {cause}"),
        }));
        lines.join("\n")
    })?;
    Ok(match compared {
        _ if cause.is_some() => Exit::Failure,
        Some(compared) if compared.unreadable > 0 => Exit::RowsRejected,
        _ => Exit::Success,
    })
}
