//! The agent's folder: its spool, the submit hook's snapshot, and what it has set in Slurm.

use std::{
    fs::{self, File, Permissions, TryLockError},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};

pub struct Home(pub PathBuf);

impl Home {
    /// Makes the folder if need be.
    pub fn folder(&self, name: &str) -> anyhow::Result<PathBuf> {
        let path = self.0.join(name);
        let made = fs::create_dir_all(&path);
        made.with_context(|| format!("cannot make {}; name a folder you can write to with --state", path.display()))?;
        Ok(path)
    }

    /// Held until the file is dropped.
    pub fn lock(&self, name: &str) -> anyhow::Result<File> {
        let file = self.lock_file(name)?;
        file.lock()?;
        Ok(file)
    }

    pub fn lock_or_fail(&self, name: &str) -> anyhow::Result<File> {
        let file = self.lock_file(name)?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => bail!("an agent is running on {} already", self.0.display()),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// A lock needs no right to write, so one that root made does not shut the service's user out.
    fn lock_file(&self, name: &str) -> anyhow::Result<File> {
        let path = self.folder("")?.join(format!("{name}.lock"));
        let opened = if path.exists() { File::open(&path) } else { File::create(&path) };
        opened.with_context(|| format!("cannot open {}; name a folder you can write to with --state", path.display()))
    }
}

/// A reader sees the old file or the new one, whole, even after a power cut. The folder's mode says who may read.
pub fn replace(path: &Path, mut content: impl Read) -> anyhow::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.as_file().set_permissions(Permissions::from_mode(0o644))?;
        io::copy(&mut content, &mut file)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
