//! Every operation that changes a file or folder, so that the order of writes and syncs can be read, and a faulty
//! disk simulated, in one place.

#[cfg(feature = "simulation")]
pub mod simulation;

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::Error;

/// What is about to be done to a file or folder.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Create,
    CreateDir,
    Write { offset: u64, bytes: &'a [u8] },
    Truncate { length: u64 },
    Sync,
    SyncDir,
    Uncache,
    Rename { to: &'a Path },
    Remove,
}

#[cfg(feature = "simulation")]
use self::simulation::announce;

#[cfg(not(feature = "simulation"))]
fn announce(_: &Path, _: Step) -> io::Result<()> {
    Ok(())
}

fn take<T>(step: Step, path: &Path, action: &'static str, work: impl FnOnce() -> io::Result<T>) -> Result<T, Error> {
    announce(path, step).and_then(|()| work()).map_err(Error::io(action, path))
}

/// A file open for writing. Nothing is buffered, and nothing is durable before [`Output::sync`].
pub(crate) struct Output {
    file: File,
    path: PathBuf,
}

impl Output {
    /// Fails if the file exists. Its name is durable only after [`sync_dir`].
    pub fn create(path: &Path) -> Result<Output, Error> {
        take(Step::Create, path, "create", || Self::with(OpenOptions::new().create_new(true), path))
    }

    pub fn open(path: &Path) -> Result<Output, Error> {
        Self::with(&mut OpenOptions::new(), path).map_err(Error::io("open", path))
    }

    pub fn open_or_create(path: &Path) -> Result<Output, Error> {
        take(Step::Create, path, "open", || Self::with(OpenOptions::new().create(true), path))
    }

    fn with(options: &mut OpenOptions, path: &Path) -> io::Result<Output> {
        Ok(Output { file: options.write(true).open(path)?, path: path.to_owned() })
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        take(Step::Write { offset, bytes }, &self.path, "write", || self.file.write_all_at(bytes, offset))
    }

    pub fn truncate(&self, length: u64) -> Result<(), Error> {
        take(Step::Truncate { length }, &self.path, "shorten", || self.file.set_len(length))
    }

    pub fn sync(&self) -> Result<(), Error> {
        take(Step::Sync, &self.path, "sync", || self.file.sync_data())
    }

    /// Has the next read come from the disk. After a failed sync, Linux goes on showing what it could not write, and
    /// later syncs succeed without writing it.
    pub fn uncache(&self) -> Result<(), Error> {
        take(Step::Uncache, &self.path, "drop the cached copy of", || {
            #[cfg(target_os = "linux")]
            rustix::fs::fadvise(&self.file, 0, None, rustix::fs::Advice::DontNeed)?;
            Ok(())
        })
    }
}

/// Makes `dir` and any missing parents, durably. One that is there is synced too: its maker may have been killed.
pub fn create_dir(dir: &Path) -> Result<(), Error> {
    let parent = parent_of(dir);
    if !dir.is_dir() {
        if !parent.exists() && parent != dir {
            create_dir(parent)?;
        }
        // Another thread may be making it too.
        let make = || fs::create_dir(dir).or_else(|error| if dir.is_dir() { Ok(()) } else { Err(error) });
        take(Step::CreateDir, dir, "create", make)?;
    }
    sync_dir(parent)
}

/// Gives `path` these bytes durably, whole or not at all, by way of the empty file `draft`.
pub fn replace(path: &Path, bytes: &[u8], draft: &Path) -> Result<(), Error> {
    let output = Output::open_or_create(draft)?;
    output.write_at(0, bytes)?;
    output.sync()?;
    rename(draft, path)?;
    sync_dir(parent_of(path))
}

fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn sync_dir(dir: &Path) -> Result<(), Error> {
    take(Step::SyncDir, dir, "sync", || File::open(dir)?.sync_all())
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<(), Error> {
    take(Step::Rename { to }, from, "rename", || fs::rename(from, to))
}

/// Succeeds if the file is gone already.
pub fn remove(path: &Path) -> Result<(), Error> {
    take(Step::Remove, path, "remove", || match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    })
}

pub fn free_bytes(dir: &Path) -> Result<u64, Error> {
    #[cfg(feature = "simulation")]
    if let Some(disk) = simulation::disk_of(dir) {
        return Ok(disk.free_bytes());
    }
    let space = rustix::fs::statvfs(dir).map_err(io::Error::from);
    let space = space.map_err(Error::io("measure the free space of", dir))?;
    Ok(space.f_bavail.saturating_mul(space.f_frsize))
}
