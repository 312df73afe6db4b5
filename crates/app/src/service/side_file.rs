//! Records about people, each under a login, in a JSON file of the data folder. The journal can never forget, so
//! they stay out of it.

use std::{collections::BTreeMap, fs, io, path::PathBuf, sync::Arc};

use hourbook_engine::{Error, Note, Notes};
use hourbook_rules::Refusal;
use hourbook_types::{LOGIN_RULE, Text, is_login, spelling::quoted};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};

const MAX_RECORDS: usize = 100_000;

pub trait Record: Clone + PartialEq + Serialize + DeserializeOwned {
    const FILE: &str;
    /// What the records are called, in the plural.
    const NAME: &str;

    fn login(&self) -> &Text;
    fn with_login(self, user: Text) -> Self;
}

pub type ByLogin<T> = BTreeMap<Text, T>;

pub struct SideFile<T> {
    notes: Notes,
    /// Held while a change is made, which may wait for Kafka. Readers do not wait for that.
    turn: Mutex<()>,
    /// Read at first use, so that a damaged file stops only what needs it.
    known: Mutex<Option<Arc<ByLogin<T>>>>,
}

impl<T: Record> SideFile<T> {
    pub fn new(notes: Notes) -> Self {
        Self { notes, turn: Mutex::default(), known: Mutex::default() }
    }

    pub fn all(&self) -> Result<Arc<ByLogin<T>>, Error> {
        self.loaded(&mut self.known.lock())
    }

    /// What `alter` changes is on disk before anyone sees it.
    pub fn change<R>(&self, alter: impl FnOnce(&mut ByLogin<T>) -> R) -> Result<R, Error> {
        let (_turn, before) = (self.turn.lock(), self.all()?);
        let mut all = ByLogin::clone(&before);
        let outcome = alter(&mut all);
        if all.len() > MAX_RECORDS {
            let remedy = format!("there may be {MAX_RECORDS} {} at most; erase those of people who have left", T::NAME);
            return Err(Refusal::Conflict(remedy).into());
        }
        if all != *before {
            let json = serde_json::to_vec_pretty(&Vec::from_iter(all.values())).expect("text has a JSON form");
            self.notes.keep(&Note::File { name: T::FILE.into(), bytes: json })?;
            *self.known.lock() = Some(Arc::new(all));
        }
        Ok(outcome)
    }

    /// For when another machine has changed the file.
    pub fn read_again(&self) {
        *self.known.lock() = None;
    }

    /// In a dry run, a copy is changed.
    pub fn try_or_change<R>(&self, dry_run: bool, alter: impl FnOnce(&mut ByLogin<T>) -> R) -> Result<R, Error> {
        if dry_run { Ok(alter(&mut ByLogin::clone(&*self.all()?))) } else { self.change(alter) }
    }

    /// A record that the new login has already stays.
    pub fn rename(&self, from: &Text, to: &Text) -> Result<(), Error> {
        self.change(|all| {
            let is_old = |login: &Text, _: &mut T| login != to && login.as_str().eq_ignore_ascii_case(from.as_str());
            if let Some((_, record)) = all.extract_if(.., is_old).last() {
                all.entry(to.clone()).or_insert(record.with_login(to.clone()));
            }
        })
    }

    fn loaded(&self, known: &mut Option<Arc<ByLogin<T>>>) -> Result<Arc<ByLogin<T>>, Error> {
        if let Some(all) = known {
            return Ok(all.clone());
        }
        let listed: io::Result<Vec<T>> = match fs::read(self.path()) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(cause) => Err(cause),
            // The parser's own message could quote an address into the log.
            Ok(json) => serde_json::from_slice(&json).map_err(|wrong| {
                io::Error::other(format!("line {} is damaged; mend it, or restore or remove the file", wrong.line()))
            }),
        };
        let listed = listed.map_err(|cause| Error::Io { path: self.path(), cause })?;
        let all = listed.into_iter().map(|record| (record.login().clone(), record));
        Ok(known.insert(Arc::new(all.collect())).clone())
    }

    fn path(&self) -> PathBuf {
        self.notes.folder().path().join(T::FILE)
    }
}

pub fn check_login(user: &Text) -> Result<(), Refusal> {
    if !is_login(user.as_str()) {
        return Err(Refusal::field("user", format!("{} is not a login: use {LOGIN_RULE}", quoted(user.as_str()))));
    }
    Ok(())
}
