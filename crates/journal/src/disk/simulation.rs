//! Lets a test put a disk of its own below a folder. Only the feature `simulation` has this, and only tests turn it on.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;

use crate::disk::Step;

pub trait Disk: Send + Sync {
    /// Hears of each step before it is taken on the real files. An error stands in its place.
    fn before(&self, path: &Path, step: Step) -> io::Result<()>;

    fn free_bytes(&self) -> u64;
}

static MOUNTS: RwLock<Vec<(PathBuf, Arc<dyn Disk>)>> = RwLock::new(Vec::new());

/// Lasts until it is dropped.
pub struct Mount(PathBuf);

pub fn mount(dir: &Path, disk: Arc<dyn Disk>) -> Mount {
    MOUNTS.write().push((dir.to_owned(), disk));
    Mount(dir.to_owned())
}

impl Drop for Mount {
    fn drop(&mut self) {
        MOUNTS.write().retain(|(dir, _)| *dir != self.0);
    }
}

pub(crate) fn disk_of(path: &Path) -> Option<Arc<dyn Disk>> {
    MOUNTS.read().iter().find(|(dir, _)| path.starts_with(dir)).map(|(_, disk)| disk.clone())
}

pub(crate) fn announce(path: &Path, step: Step) -> io::Result<()> {
    disk_of(path).map_or(Ok(()), |disk| disk.before(path, step))
}
