//! Unpacks a backup into `restoring/`, audits it there, and only then moves it up. The journal moves last.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
};

use hourbook_journal::Journal;

use super::{
    CHECKPOINTS, Contents, FORMAT, Files, KEYS, MANIFEST, MAX_MEMBER_BYTES, Manifest, NOTES, REJECTED, is_kept,
};
use crate::{
    Error, Folder, Options, Role, audit,
    folder::{ROLE_FILE, files::UNCONFIRMED_TOKENS},
    folder::{make_private, renew, sync_folder},
};

const STAGE: &str = "restoring";

impl Folder {
    /// A failure leaves the folder as it was. After a kill it holds no ledger, and the next restore clears up.
    pub fn restore(&self, backup: &Path, options: &Options) -> Result<Contents, Error> {
        let file = File::open(backup).map_err(Error::at(backup))?;
        let is_new = !self.path().exists();
        fs::create_dir_all(self.path()).map_err(Error::at(self.path()))?;
        let _lock = self.lock_folder().map_err(|error| self.check_vacant().err().unwrap_or(error))?;
        self.check_vacant()?;
        let stage = Folder::new(self.path().join(STAGE));
        let restore = || {
            if is_new {
                make_private(self.path())?;
            }
            self.clear_leftovers()?;
            renew(stage.path())?;
            let contents = stage.unpack(file, backup, options)?;
            // The backup cannot know which of its tokens were revoked after it was made.
            stage.keep(&stage.path().join(UNCONFIRMED_TOKENS), contents.head.size.to_string().as_bytes())?;
            if stage.journal_topic()?.is_some() {
                stage.keep_role(&Role::Restored)?;
            }
            self.move_up(&stage).map(|()| contents)
        };
        let restored = restore();
        if restored.is_err() && !self.journal().exists() {
            _ = self.clear_leftovers();
        }
        _ = fs::remove_dir_all(stage.path());
        if restored.is_err() && is_new {
            _ = fs::remove_dir(self.path());
        }
        restored
    }

    /// A key or contacts that have outlived their journal may be newer than the backup's.
    pub fn check_vacant(&self) -> Result<(), Error> {
        if self.journal().exists() {
            return Err(Error::AlreadyBegun(self.path().into()));
        }
        let was_cut_short = self.path().join(STAGE).exists();
        let mut names = beside_journal().filter(|_| !was_cut_short);
        match names.find(|name| self.path().join(name).exists()) {
            Some(name) => Err(Error::at(self.path().join(name))(io::Error::other(
                "it is left from a ledger, and may be newer than the backup; move it away, or choose another folder",
            ))),
            None => Ok(()),
        }
    }

    /// Only after `check_vacant`, when any such file is a restore's own.
    fn clear_leftovers(&self) -> Result<(), Error> {
        for path in beside_journal().map(|name| self.path().join(name)).filter(|path| path.exists()) {
            if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) }.map_err(Error::at(path))?;
        }
        Ok(())
    }

    fn move_up(&self, stage: &Folder) -> Result<(), Error> {
        for name in beside_journal().filter(|name| stage.path().join(name).exists()) {
            fs::rename(stage.path().join(name), self.path().join(name)).map_err(Error::at(self.path()))?;
        }
        sync_folder(self.path())?;
        make_private(&stage.journal())?;
        fs::rename(stage.journal(), self.journal()).map_err(Error::at(self.path()))?;
        sync_folder(self.path())?;
        sync_folder(&self.path().join(".."))
    }

    fn unpack(&self, file: File, backup: &Path, options: &Options) -> Result<Contents, Error> {
        let bad = |cause: String| Error::BadBackup { path: backup.into(), cause };
        let unreadable = |cause: io::Error| bad(format!("it is damaged, cut short or no backup at all ({cause})"));
        let mut archive = tar::Archive::new(zstd::Decoder::new(file).map_err(Error::at(backup))?);
        let mut journal = Journal::create(&self.journal(), options.journal.clone())?;
        let (mut files, mut manifest, mut bytes) = (Files::NONE, None, Vec::new());
        // Raw, since tar would read a long name of any length into memory, and no backup has one.
        for member in archive.entries().map_err(unreadable)?.raw(true) {
            let mut member = member.map_err(unreadable)?;
            let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
            let is_lines = name.starts_with("journal/");
            if !(is_lines || is_kept(&name) || name == MANIFEST) || member.size() > MAX_MEMBER_BYTES {
                return Err(bad(format!("it holds {name:?}, which `hourbook backup` did not write")));
            }
            bytes.clear();
            member.read_to_end(&mut bytes).map_err(unreadable)?;
            if !journal.has_room()? {
                return Err(Error::DiskFull);
            }
            if is_lines {
                journal.append(&bytes).map_err(|error| match error {
                    hourbook_journal::Error::InvalidBatch { .. } => bad(format!("{name:?} in it is damaged")),
                    other => other.into(),
                })?;
            } else if name == MANIFEST {
                manifest = serde_json::from_slice::<Manifest>(&bytes).ok();
            } else {
                files.note(&name, &bytes);
                self.keep(&self.path().join(name), &bytes)?;
            }
        }
        // zstd's checksum comes at the very end.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(unreadable)?;
        let found = Contents { head: journal.head(), files };
        journal.close()?;
        match manifest {
            Some(Manifest { format: FORMAT, contents }) if contents == found => {}
            Some(Manifest { format: FORMAT, .. }) => return Err(bad("it does not match its own manifest".into())),
            _ => return Err(bad("it has no manifest that this release can read".into())),
        }
        match audit::verify_folder(self)?.failure {
            Some(audit::Failure { seq: Some(seq), cause, .. }) => Err(bad(format!("entry {seq} is wrong: {cause}"))),
            Some(failure) => Err(bad(failure.cause)),
            None => Ok(found),
        }
    }
}

fn beside_journal() -> impl Iterator<Item = &'static str> {
    KEYS.into_iter().chain(NOTES).chain([CHECKPOINTS, REJECTED, ROLE_FILE, UNCONFIRMED_TOKENS])
}
