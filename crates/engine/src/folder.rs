//! A ledger's data folder, and the lock that makes one process its writer.

use std::{
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

use hourbook_journal::{Journal, Reader, disk};
use hourbook_rules::{Command, Decision, Recalled, Refusal, Rejection, Request, Source, State};
use hourbook_types::{Digest, Text};

use crate::{
    Error, Options, Role,
    replay::{check_known, write_entry},
};

pub(crate) const ROLE_FILE: &str = "role.json";
pub(crate) const TOPIC_FILE: &str = "journal-topic";

/// What the service keeps in the folder, and so what a backup must hold.
pub mod files {
    pub const SIGNING_KEY: &str = "signing.key";
    pub const NEXT_SIGNING_KEY: &str = "signing.key.next";
    pub const CONTACTS: &str = "contacts.json";
    pub const SIGN_INS: &str = "sign-ins.json";
    /// Who has had which invoice or statement.
    pub const MAILED: &str = "mailed.jsonl";
    pub const WARNINGS: &str = "warnings.json";
    /// The last entry of a restored backup, while its tokens wait for an admin. No backup holds it.
    pub const UNCONFIRMED_TOKENS: &str = "unconfirmed-tokens";
    /// What each cluster was offered. No backup holds it, since an old one would be wrong.
    pub const PARTS: &str = "parts.json";
    /// How the last service reached the journal topic, so that a command can. No backup holds it.
    pub const KAFKA: &str = "kafka.json";
    pub const CHECKPOINTS: &str = "checkpoints";
    pub(crate) const REJECTED: &str = "rejected";
}

#[derive(Debug, Clone)]
pub struct Folder(PathBuf);

/// Held until it is dropped, or the process ends in any way.
pub(crate) struct Lock {
    _file: File,
}

impl Folder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn journal(&self) -> PathBuf {
        self.0.join("journal")
    }

    pub(crate) fn views(&self) -> PathBuf {
        self.0.join("views")
    }

    /// For uploads and dry runs. Emptied at every start.
    pub fn scratch(&self) -> PathBuf {
        self.0.join("scratch")
    }

    fn rejected(&self) -> PathBuf {
        self.0.join(files::REJECTED)
    }

    /// Those of the files in a folder of this one, which may be missing.
    pub fn names_in(&self, folder: &str) -> Result<Vec<String>, Error> {
        let path = self.0.join(folder);
        match fs::read_dir(&path).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            listed => {
                Ok(listed.map_err(Error::at(path))?.iter().map(|file| file.file_name().display().to_string()).collect())
            }
        }
    }

    pub fn free_bytes(&self) -> Result<u64, Error> {
        Ok(disk::free_bytes(&self.0)?)
    }

    /// Makes a new ledger, whose first entry `begin` asks for. A refusal leaves no folder behind.
    pub fn init(&self, begin: &Request, options: &Options) -> Result<(), Error> {
        let mut line = Vec::new();
        let decision =
            options.release.limits.take(&State::default(), &Recalled::default(), begin, (options.clock)())?;
        if let Decision::Append(entry) = decision {
            write_entry(&entry, &mut line);
            line.push(b'\n');
        }
        self.begin(&line, Role::Writer, options)
    }

    /// Whether `init` or a follower may begin here: there is no journal, or one that was cut short before its entry 1.
    pub fn is_unbegun(&self) -> bool {
        match Reader::open(&self.journal()) {
            Ok(journal) => journal.head().size == 0,
            Err(_) => !fs::read_dir(self.journal()).is_ok_and(|mut found| found.any(|file| is_segment(&file))),
        }
    }

    pub(crate) fn begin(&self, line: &[u8], role: Role, options: &Options) -> Result<(), Error> {
        if !self.is_unbegun() {
            return Err(Error::AlreadyBegun(self.0.clone()));
        }
        let is_new = !self.0.exists();
        disk::create_dir(&self.0)?;
        disk::create_dir(&self.journal())?;
        // Whoever can open the folder is an admin. A folder that the site made keeps its own permissions.
        let private = if is_new { self.0.clone() } else { self.journal() };
        make_private(&private)?;
        let _lock = self.lock()?;
        let mut journal = match Journal::create(&self.journal(), options.journal.clone()) {
            // A crash between the two copies of `HEAD` left entry 1 durable, though no reader sees it yet.
            Err(hourbook_journal::Error::Exists { .. }) => return Err(Error::AlreadyBegun(self.0.clone())),
            created => created?,
        };
        // Before the entry, so that a follower's folder never passes for a writer's.
        if role != Role::Writer || self.role_file().exists() {
            self.keep_role(&role)?;
        }
        journal.append(line)?;
        Ok(journal.close()?)
    }

    /// Before recovery or a rebuild changes anything. Damage is left for those to name.
    pub(crate) fn check_rules_known(&self, known: u8) -> Result<(), Error> {
        let Ok(journal) = Reader::open(&self.journal()) else { return Ok(()) };
        let last = journal.head().size;
        journal.get(last).map_or(Ok(()), |line| check_known(last, &line, known))
    }

    pub fn require_ledger(&self) -> Result<(), Error> {
        let exists = self.journal().try_exists().map_err(Error::at(&self.0))?;
        if exists { Ok(()) } else { Err(Error::NoLedger(self.0.clone())) }
    }

    pub(crate) fn lock(&self) -> Result<Lock, Error> {
        self.require_ledger()?;
        self.lock_folder()
    }

    pub(crate) fn lock_folder(&self) -> Result<Lock, Error> {
        let file = File::open(&self.0).map_err(Error::at(&self.0))?;
        match file.try_lock() {
            Ok(()) => Ok(Lock { _file: file }),
            Err(TryLockError::WouldBlock) => Err(Error::InUse(self.0.clone())),
            Err(TryLockError::Error(cause)) => Err(Error::at(&self.0)(cause)),
        }
    }

    pub(crate) fn clear_scratch(&self) -> Result<(), Error> {
        renew(&self.scratch())
    }

    /// Syncs a bad row's bytes, so that it can be retried. The same row, or the same message, gets the same id.
    pub fn keep_rejected(&self, source: &Source, bytes: &[u8]) -> Result<Digest, Error> {
        let place = match source {
            Source::Kafka(position) => format!("{}/{}/{}\n", position.topic, position.partition, position.offset),
            // A row moves from line to line in dumps that overlap.
            Source::File { .. } | Source::Key(_) => String::new(),
        };
        let id = sha256(&[place.as_bytes(), bytes]);
        self.keep(&self.rejected().join(id.to_string()), bytes)?;
        Ok(id)
    }

    /// The rejection that must go into the same batch as a refused message: later ones move Kafka's position past
    /// it, so after a crash it would never be read again.
    pub(crate) fn keep_refused_message(&self, request: &Request, refusal: &Refusal) -> Result<Option<Request>, Error> {
        let (Some(source @ Source::Kafka(_)), Command::Report(report)) = (&request.source, &request.command) else {
            return Ok(None);
        };
        let id = self.keep_rejected(source, &serde_json::to_vec(report).expect("every report has a JSON form"))?;
        let rejection = Rejection { id, cause: Text::fitted(&refusal.to_string()), timezone: None, cluster: None };
        Ok(Some(Request { command: Command::Reject(rejection), ..request.clone() }))
    }

    /// Writes a file, in this folder or one just below it, whole or not at all. Only its owner may read it.
    pub fn keep(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        path.parent().filter(|folder| *folder != self.0).map_or(Ok(()), disk::create_dir)?;
        let draft = fs::create_dir_all(self.scratch()).and_then(|()| tempfile::NamedTempFile::new_in(self.scratch()));
        Ok(disk::replace(path, bytes, draft.map_err(Error::at(path))?.path())?)
    }

    pub fn rejected_bytes(&self, id: Digest) -> Result<Vec<u8>, Error> {
        let path = self.rejected().join(id.to_string());
        fs::read(&path).map_err(Error::at(path))
    }
}

impl Folder {
    pub(crate) fn role_file(&self) -> PathBuf {
        self.path().join(ROLE_FILE)
    }

    pub(crate) fn role(&self) -> Result<Role, Error> {
        let damaged =
            |_| io::Error::other("it is damaged; write {\"role\":\"follower\"} in it, and promote it if need be");
        let Some(json) = read_if_there(&self.role_file())? else { return Ok(Role::Writer) };
        serde_json::from_str(&json).map_err(damaged).map_err(Error::at(self.role_file()))
    }

    pub(crate) fn keep_role(&self, role: &Role) -> Result<(), Error> {
        self.keep(&self.role_file(), &serde_json::to_vec(role).expect("a role has a JSON form"))
    }

    /// The last topic that was seen to carry this journal, if there was one since it was last promoted alone.
    pub fn journal_topic(&self) -> Result<Option<String>, Error> {
        Ok(read_if_there(&self.path().join(TOPIC_FILE))?.map(|name| name.trim().into()))
    }

    pub fn keep_journal_topic(&self, name: &str) -> Result<(), Error> {
        self.keep(&self.path().join(TOPIC_FILE), format!("{name}\n").as_bytes())
    }

    pub(crate) fn forget_journal_topic(&self) -> Result<(), Error> {
        Ok(disk::remove(&self.path().join(TOPIC_FILE))?)
    }
}

pub fn sha256(pieces: &[&[u8]]) -> Digest {
    let mut context = ring::digest::Context::new(&ring::digest::SHA256);
    pieces.iter().for_each(|piece| context.update(piece));
    Digest(context.finish().as_ref().try_into().expect("a SHA-256 has 32 bytes"))
}

pub fn read_if_there(path: &Path) -> Result<Option<String>, Error> {
    match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        read => Ok(Some(String::from_utf8_lossy(&read.map_err(Error::at(path))?).into_owned())),
    }
}

/// Leaves an empty, private folder at `path`.
pub(crate) fn renew(path: &Path) -> Result<(), Error> {
    if let Ok(found) = path.symlink_metadata() {
        if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.map_err(Error::at(path))?;
    }
    create_private(path).map_err(Error::at(path))
}

/// Unless it is there. The data folder itself may be open to others.
pub(crate) fn create_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub(crate) fn make_private(path: &Path) -> Result<(), Error> {
    fs::set_permissions(path, Permissions::from_mode(0o700)).map_err(Error::at(path))
}

fn is_segment(file: &io::Result<fs::DirEntry>) -> bool {
    file.as_ref().is_ok_and(|file| file.file_name().to_string_lossy().contains(".jsonl"))
}

pub(crate) fn sync_folder(path: &Path) -> Result<(), Error> {
    File::open(path).and_then(|folder| folder.sync_all()).map_err(Error::at(path))
}
