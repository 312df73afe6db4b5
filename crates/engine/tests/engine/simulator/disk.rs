//! A machine whose disk fails, fills and loses power at the steps that it is told.

use std::{
    fs::File,
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use hourbook_journal::{
    disk::Step,
    simulation::{self, Mount},
};
use parking_lot::{Mutex, MutexGuard};
use tempfile::TempDir;

use super::files::{Files, some_of};
use crate::story::Dice;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The process ends. What it wrote stays in the page cache, and may be lost to a later power cut.
    Kill,
    PowerCut,
    /// This one step fails.
    Fail,
    /// From this step on no file can be made or grow, until space is freed.
    Fill,
}

pub const FAULTS: [Fault; 4] = [Fault::Kill, Fault::PowerCut, Fault::Fail, Fault::Fill];

/// Such as "sync HEAD".
fn describe(path: &Path, step: Step) -> String {
    let verb = match step {
        Step::Create | Step::CreateDir => "create",
        Step::Write { .. } => "write",
        Step::Truncate { .. } => "truncate",
        Step::Sync | Step::SyncDir => "sync",
        Step::Uncache => "uncache",
        Step::Rename { .. } => "rename",
        Step::Remove => "remove",
    };
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    let (folder, name) = (name(path.parent().unwrap()), name(path));
    match folder.as_str() {
        "scratch" => format!("{verb} kept"),
        "set-aside" => format!("{verb} tail"),
        _ if name.starts_with("simulated") => format!("{verb} ./"),
        _ if matches!(step, Step::CreateDir | Step::SyncDir) => format!("{verb} {name}/"),
        _ if name.ends_with(".jsonl") => format!("{verb} segment"),
        _ if name.contains(".sealing") || name.ends_with(".zst") => format!("{verb} seal"),
        _ => format!("{verb} {name}"),
    }
}

/// Strikes the step whose description ends with `aim`, once it has let `spared` of those pass.
#[derive(Debug, Clone, Copy)]
pub struct Trap {
    pub aim: &'static str,
    pub spared: usize,
    pub fault: Fault,
}

pub struct Disk {
    files: Files,
    dice: Dice,
    pub traps: Vec<Trap>,
    /// Each is set when a fault strikes, so that recovery meets faults too.
    pub aftershocks: Vec<Trap>,
    /// A planted bug: the last of these steps does nothing, whenever they come in a row.
    pub skipped: &'static [&'static str],
    /// No fault strikes meanwhile.
    pub is_calm: bool,
    pub is_full: bool,
    /// Whether a step has failed since the last restart, so that the ledger may stop.
    pub has_failed: bool,
    down: Option<Fault>,
    pub steps: Vec<String>,
    pub struck: Vec<(Fault, String)>,
}

impl Disk {
    fn spring(&mut self, step: &str) -> Option<Fault> {
        let mut sprung = None;
        self.traps.retain_mut(|trap| {
            let Some(spared) = trap.spared.checked_sub(step.ends_with(trap.aim).into()) else {
                sprung = Some(trap.fault);
                return false;
            };
            trap.spared = spared;
            true
        });
        self.traps.extend(sprung.and_then(|_| self.aftershocks.pop()));
        self.struck.extend(sprung.map(|fault| (fault, step.into())));
        sprung
    }

    fn before(&mut self, path: &Path, step: Step) -> io::Result<()> {
        if self.down.is_some() {
            return Err(io::Error::other("the process has ended"));
        }
        let description = describe(path, step);
        let fault = if self.is_calm { None } else { self.spring(&description) };
        self.steps.push(description);
        self.is_full |= fault == Some(Fault::Fill);
        let error = match fault {
            Some(Fault::Kill | Fault::PowerCut | Fault::Fail) => io::Error::other("a simulated fault"),
            _ if self.is_full && !self.is_calm && takes_space(path, step) => ErrorKind::StorageFull.into(),
            _ => {
                let last = &self.steps[self.steps.len().saturating_sub(self.skipped.len())..];
                if last.is_empty() || last != self.skipped {
                    self.files.take(path, step);
                }
                return Ok(());
            }
        };
        match step {
            Step::Write { offset, bytes } => {
                let bytes = some_of(bytes, &mut self.dice);
                if !bytes.is_empty() {
                    File::options().write(true).open(path).unwrap().write_all_at(bytes, offset).unwrap();
                    self.files.take(path, Step::Write { offset, bytes });
                }
            }
            Step::Sync if fault == Some(Fault::Fail) => self.files.fail_sync(path, &mut self.dice),
            _ => {}
        }
        self.down = fault.filter(|fault| matches!(fault, Fault::Kill | Fault::PowerCut));
        self.has_failed = true;
        Err(error)
    }
}

fn takes_space(path: &Path, step: Step) -> bool {
    match step {
        Step::Create | Step::CreateDir => !path.exists(),
        Step::Write { offset, bytes } => offset + bytes.len() as u64 > path.metadata().unwrap().len(),
        _ => false,
    }
}

struct Shared(Mutex<Disk>);

impl simulation::Disk for Shared {
    fn before(&self, path: &Path, step: Step) -> io::Result<()> {
        self.0.lock().before(path, step)
    }

    fn free_bytes(&self) -> u64 {
        let disk = self.0.lock();
        if disk.is_full && !disk.is_calm { 0 } else { u64::MAX }
    }
}

pub struct Machine {
    disk: Arc<Shared>,
    _mount: Mount,
    home: TempDir,
}

impl Machine {
    pub fn new(seed: u64) -> Self {
        // Real syncs would only be slow.
        let mut home = tempfile::Builder::new();
        let home = home.prefix("simulated").tempdir_in("/dev/shm").or_else(|_| home.tempdir()).unwrap();
        let disk = Arc::new(Shared(Mutex::new(Disk {
            files: Files::default(),
            dice: Dice(seed),
            traps: Vec::new(),
            aftershocks: Vec::new(),
            skipped: &[],
            is_calm: false,
            is_full: false,
            has_failed: false,
            down: None,
            steps: Vec::new(),
            struck: Vec::new(),
        })));
        Self { _mount: simulation::mount(home.path(), disk.clone()), disk, home }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn disk(&self) -> MutexGuard<'_, Disk> {
        self.disk.0.lock()
    }

    /// Once nothing has a file open.
    pub fn restart(&self) {
        let disk = &mut *self.disk();
        disk.has_failed = false;
        if disk.down.take() == Some(Fault::PowerCut) {
            disk.files.cut_power(self.home.path(), &mut disk.dice);
        }
    }

    pub fn cut_power(&self) {
        self.disk().down = Some(Fault::PowerCut);
        self.restart();
    }
}
