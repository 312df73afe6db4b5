//! The tokens of a restored backup, which are off until an admin confirms them. Any may have been revoked since.

use std::{
    fs, io,
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
};

use hourbook_engine::{Error, Folder, files, read_if_there};
use hourbook_types::Token;

pub struct RestoredTokens {
    path: PathBuf,
    /// The backup's last entry, or 0.
    through: AtomicU64,
}

impl RestoredTokens {
    pub fn read(folder: &Folder) -> Result<Self, Error> {
        let path = folder.path().join(files::UNCONFIRMED_TOKENS);
        // A damaged file leaves every token off.
        let through = read_if_there(&path)?.map_or(0, |text| text.trim().parse().unwrap_or(u64::MAX));
        Ok(Self { path, through: through.into() })
    }

    pub fn are_waiting(&self) -> bool {
        self.through.load(Ordering::Relaxed) > 0
    }

    pub fn is_off(&self, token: &Token) -> bool {
        token.seq <= self.through.load(Ordering::Relaxed)
    }

    pub fn confirm(&self) -> Result<(), Error> {
        match fs::remove_file(&self.path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::Io { path: self.path.clone(), cause }),
            _ => {
                self.through.store(0, Ordering::Relaxed);
                Ok(())
            }
        }
    }
}
