//! Every operation that changes a file or folder, so that the order of writes and syncs can be read, and a faulty
//! disk simulated, in one place.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::Error;

/// A file open for writing. Nothing is buffered, and nothing is durable before [`Output::sync`].
pub struct Output {
    file: File,
    path: PathBuf,
}

impl Output {
    /// Fails if the file exists. Its name is durable only after [`sync_dir`].
    pub fn create(path: &Path) -> Result<Output, Error> {
        Self::with(OpenOptions::new().create_new(true), path, "create")
    }

    pub fn open(path: &Path) -> Result<Output, Error> {
        Self::with(&mut OpenOptions::new(), path, "open")
    }

    pub fn open_or_create(path: &Path) -> Result<Output, Error> {
        Self::with(OpenOptions::new().create(true), path, "open")
    }

    fn with(options: &mut OpenOptions, path: &Path, action: &'static str) -> Result<Output, Error> {
        let file = options.write(true).open(path).map_err(Error::io(action, path))?;
        Ok(Output { file, path: path.to_owned() })
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        self.file.write_all_at(bytes, offset).map_err(Error::io("write", &self.path))
    }

    pub fn truncate(&self, length: u64) -> Result<(), Error> {
        self.file.set_len(length).map_err(Error::io("shorten", &self.path))
    }

    pub fn sync(&self) -> Result<(), Error> {
        self.file.sync_data().map_err(Error::io("sync", &self.path))
    }
}

/// Makes `dir` and any missing parents, durably.
pub fn create_dir(dir: &Path) -> Result<(), Error> {
    let parent = dir.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if dir.is_dir() {
        return Ok(());
    }
    if !parent.exists() && parent != dir {
        create_dir(parent)?;
    }
    fs::create_dir(dir).map_err(Error::io("create", dir))?;
    sync_dir(parent)
}

pub fn sync_dir(dir: &Path) -> Result<(), Error> {
    File::open(dir).and_then(|dir| dir.sync_all()).map_err(Error::io("sync", dir))
}

pub fn rename(from: &Path, to: &Path) -> Result<(), Error> {
    fs::rename(from, to).map_err(Error::io("rename", from))
}

/// Succeeds if the file is gone already.
pub fn remove(path: &Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.map_err(Error::io("remove", path)),
    }
}
