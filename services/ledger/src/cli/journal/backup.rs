use std::path::{Path, PathBuf};

use clap::Args;
use hourbook_engine::{Folder, Options, backup::Contents};
use serde_json::json;

use crate::cli::{
    Done, Globals,
    output::{grouped, show},
};

/// Write the whole ledger to one file, while the service goes on
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook backup /backup/hourbook-$(date +%F).tar.zst")]
pub struct Backup {
    /// A new file. It holds the signing key and contact details, so only its owner may read it
    file: PathBuf,
}

impl Backup {
    pub fn run(self, globals: &Globals) -> Done {
        if globals.dry_run {
            anyhow::ensure!(!self.file.exists(), "{} is there already; name a new file", self.file.display());
            let scratch = tempfile::tempdir()?;
            let contents = globals.folder(None)?.back_up(&scratch.path().join("backup"))?;
            return report(globals, &self.file, contents, &format!("Would back up to {}", self.file.display()));
        }
        let contents = globals.folder(None)?.back_up(&self.file)?;
        report(globals, &self.file, contents, &format!("Backed up to {}", self.file.display()))
    }
}

/// Make a ledger from a backup, once every entry in it has passed an audit
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook restore /backup/hourbook-2026-07-01.tar.zst --data /var/lib/hourbook")]
pub struct Restore {
    /// What `hourbook backup` wrote. The folder that --data names must hold no ledger
    file: PathBuf,
}

impl Restore {
    pub fn run(self, globals: &Globals) -> Done {
        let folder = globals.folder(None)?;
        if globals.dry_run {
            folder.check_vacant()?;
            let scratch = tempfile::tempdir()?;
            let contents = Folder::new(scratch.path().join("ledger")).restore(&self.file, &Options::default())?;
            return report(globals, &self.file, contents, &format!("Verified, for {}", folder.path().display()));
        }
        let contents = folder.restore(&self.file, &Options::default())?;
        eprintln!(
            "Its tokens are off, as some may have been revoked since; `hourbook confirm tokens --dry-run` lists them."
        );
        if folder.journal_topic()?.is_some() {
            eprintln!(
                "The ledger has a journal topic, so this copy only reads until `hourbook promote`, or `serve --standby`."
            );
        }
        report(globals, &self.file, contents, &format!("Verified and restored into {}", folder.path().display()))
    }
}

fn report(globals: &Globals, file: &Path, Contents { head, files }: Contents, done: &str) -> Done {
    if !files.has_signing_key {
        eprintln!("warning: the backup has no signing key, as a follower's has none; keep the writer's signing.key");
    }
    let file = file.display().to_string();
    show(
        globals.output,
        &json!({ "file": file, "entries": head.size, "root": head.root, "files": files.count }),
        || {
            let entries = grouped(&head.size.to_string());
            format!("{done}: {entries} entries with the root {}, and the files beside them.", head.root)
        },
    )?;
    globals.end_dry_run()?;
    Ok(crate::cli::Exit::Success)
}
