//! The files beside the journal that a standby needs too. They are about people, or hold raw input, so they travel by a
//! topic that can forget.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    iter::{empty, once},
    os::unix::fs::OpenOptionsExt,
    sync::Arc,
};

use hourbook_types::Digest;

use crate::{
    Error, Folder,
    files::{CONTACTS, MAILED, REJECTED, SIGN_INS, WARNINGS},
    read_if_there,
    replica::Lease,
};

const WHOLE_FILES: [&str; 3] = [CONTACTS, SIGN_INS, WARNINGS];
/// In one transaction, which has a time limit.
const MAX_SHARED_BYTES: usize = 16 << 20;
const NOTE_OVERHEAD_BYTES: usize = 1 << 10;

#[derive(Debug, Clone, PartialEq)]
pub enum Note {
    /// It takes the place of the last of its name.
    File { name: String, bytes: Vec<u8> },
    /// A line of the record of mails, which only grows.
    Mailed(String),
}

#[derive(Clone)]
pub struct Notes {
    folder: Folder,
    lease: Arc<Lease>,
}

impl Notes {
    pub(crate) fn new(folder: &Folder, lease: Arc<Lease>) -> Self {
        Self { folder: folder.clone(), lease }
    }

    /// For a folder that has no journal topic.
    pub fn alone(folder: &Folder) -> Self {
        Self::new(folder, Arc::new(Lease::new(None)))
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// With a journal topic, Kafka has it before the folder does, unless this is a copy that never writes there.
    pub fn keep(&self, note: &Note) -> Result<(), Error> {
        // Held throughout, so that the topic and the folder get two changes in one order.
        let mut relay = (self.lease.has_topic() && self.folder.role()?.may_write()).then(|| self.lease.relay.lock());
        let shared =
            relay.iter_mut().try_for_each(|it| self.lease.commit_by(it, &mut empty(), &mut once(note.clone())));
        // A mail has gone whether or not Kafka hears of it, and `share` tells it at the next turn.
        if shared.is_ok() || matches!(note, Note::Mailed(_)) {
            self.write(note)?;
        }
        Ok(shared?)
    }

    /// Takes notes from the topic, the last of each name. Returns the names of the files that changed.
    pub fn take(&self, notes: impl IntoIterator<Item = Note>) -> Result<Vec<String>, Error> {
        let (mut mailed, mut changed) = (None, Vec::new());
        for note in notes {
            let is_news = match &note {
                Note::File { name, bytes } => is_shared(name) && self.read(name)?.as_ref() != Some(bytes),
                Note::Mailed(line) => match &mut mailed {
                    Some(lines) => lines,
                    None => mailed.insert(self.mailed()?),
                }
                .insert(line.clone()),
            };
            if is_news {
                self.write(&note)?;
                changed.extend(if let Note::File { name, .. } = note { Some(name) } else { None });
            }
        }
        Ok(changed)
    }

    /// Gives the topic each of the folder's notes that it `lacks`, by the name of the file or by the line.
    pub fn share(&self, lacks: impl Fn(&str) -> bool) -> Result<(), Error> {
        let mut relay = self.lease.relay.lock();
        let rejected = self.folder.names_in(REJECTED)?.into_iter().map(|name| format!("{REJECTED}/{name}"));
        let names =
            WHOLE_FILES.map(String::from).into_iter().chain(rejected).filter(|name| is_shared(name) && lacks(name));
        let files = names.filter_map(|name| self.file(name));
        let mut notes = files.chain(self.mailed()?.into_iter().filter(|line| lacks(line)).map(Note::Mailed)).peekable();
        while notes.peek().is_some() {
            let mut bytes = 0;
            let mut part = std::iter::from_fn(|| {
                let note = notes.next_if(|_| bytes < MAX_SHARED_BYTES)?;
                bytes += NOTE_OVERHEAD_BYTES + if let Note::File { bytes, .. } = &note { bytes.len() } else { 0 };
                Some(note)
            });
            self.lease.commit_by(&mut relay, &mut empty(), &mut part)?;
        }
        Ok(())
    }

    pub(crate) fn rejected(&self, id: Digest) -> Option<Note> {
        self.file(format!("{REJECTED}/{id}"))
    }

    /// One that cannot be read is not shared, and whoever needs it is told why.
    fn file(&self, name: String) -> Option<Note> {
        Some(Note::File { bytes: self.read(&name).ok()??, name })
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let path = self.folder.path().join(name);
        match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(Error::at(path)),
        }
    }

    pub fn mailed(&self) -> Result<BTreeSet<String>, Error> {
        let text = read_if_there(&self.folder.path().join(MAILED))?.unwrap_or_default();
        Ok(text.lines().filter(|line| !line.is_empty()).map(String::from).collect())
    }

    fn write(&self, note: &Note) -> Result<(), Error> {
        match note {
            Note::File { name, bytes } => self.folder.keep(&self.folder.path().join(name), bytes),
            Note::Mailed(line) => {
                // The newline comes first, so that a line which a crash cut short spoils no other.
                let path = self.folder.path().join(MAILED);
                let file = File::options().append(true).create(true).mode(0o600).open(&path);
                let append =
                    |mut file: File| file.write_all(format!("\n{line}").as_bytes()).and_then(|()| file.sync_data());
                file.and_then(append).map_err(Error::at(path))
            }
        }
    }
}

/// No such name leads out of the folder, or to its key.
fn is_shared(name: &str) -> bool {
    let rejected = name.strip_prefix(REJECTED).and_then(|rest| rest.strip_prefix('/'));
    WHOLE_FILES.contains(&name) || rejected.is_some_and(|id| id.parse::<Digest>().is_ok())
}
