//! People's names and addresses, in `contacts.json`. The journal can never forget, so they stay out of it.

use std::{collections::BTreeMap, fs, io, path::PathBuf, sync::Arc};

use hourbook_api::contacts::{Contact, ContactsChanged};
use hourbook_core::{
    name::Text,
    projects::{LOGIN_RULE, is_login},
    refusal::Refusal,
    spelling::quoted,
};
use hourbook_engine::{Error, Folder, files};
use parking_lot::Mutex;

const MOST_CONTACTS: usize = 100_000;
const LONGEST_NAME_CHARACTERS: usize = 200;
/// SMTP's own limit.
const LONGEST_ADDRESS_BYTES: usize = 254;

pub type ByLogin = BTreeMap<Text, Contact>;

pub struct Contacts {
    folder: Folder,
    /// Read at first use, so that a damaged file stops only what needs it.
    known: Mutex<Option<Arc<ByLogin>>>,
}

impl Contacts {
    pub fn new(folder: &Folder) -> Self {
        Self { folder: folder.clone(), known: Mutex::default() }
    }

    pub fn all(&self) -> Result<Arc<ByLogin>, Error> {
        self.loaded(&mut self.known.lock())
    }

    /// Takes all of them or none.
    pub fn set(&self, contacts: Vec<Contact>) -> Result<ContactsChanged, Error> {
        let mut new = ByLogin::new();
        for contact in contacts {
            check(&contact)?;
            if let Some(Contact { user, .. }) = new.insert(contact.user.clone(), contact) {
                return Err(Refusal::field("user", format!("{user} is given twice; keep one")).into());
            }
        }
        self.change(|all| {
            let changed = new.iter().filter(|(user, contact)| all.get(*user) != Some(contact)).count();
            all.append(&mut new);
            changed
        })
    }

    pub fn erase(&self, user: &Text) -> Result<ContactsChanged, Error> {
        self.change(|all| all.remove(user).iter().count())
    }

    /// `alter` says how many it changed.
    fn change(&self, alter: impl FnOnce(&mut ByLogin) -> usize) -> Result<ContactsChanged, Error> {
        let mut known = self.known.lock();
        let mut all = Arc::unwrap_or_clone(self.loaded(&mut known)?);
        let outcome = ContactsChanged { changed: alter(&mut all), contacts: all.len() };
        if outcome.contacts > MOST_CONTACTS {
            let remedy = format!("there may be {MOST_CONTACTS} contacts at most; erase those of people who have left");
            return Err(Refusal::Conflict(remedy).into());
        }
        if outcome.changed > 0 {
            let json = serde_json::to_vec_pretty(&Vec::from_iter(all.values())).expect("text has a JSON form");
            self.folder.keep(&self.path(), &json)?;
            *known = Some(Arc::new(all));
        }
        Ok(outcome)
    }

    fn loaded(&self, known: &mut Option<Arc<ByLogin>>) -> Result<Arc<ByLogin>, Error> {
        if let Some(all) = known {
            return Ok(all.clone());
        }
        let listed: io::Result<Vec<Contact>> = match fs::read(self.path()) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(cause) => Err(cause),
            // The parser's own message could quote an address into the log.
            Ok(json) => serde_json::from_slice(&json).map_err(|wrong| {
                io::Error::other(format!("line {} is damaged; mend it, or restore or remove the file", wrong.line()))
            }),
        };
        let listed = listed.map_err(|cause| Error::Io { path: self.path(), cause })?;
        let all = listed.into_iter().map(|contact| (contact.user.clone(), contact));
        Ok(known.insert(Arc::new(all.collect())).clone())
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join(files::CONTACTS)
    }
}

fn check(Contact { user, name, email }: &Contact) -> Result<(), Refusal> {
    if !is_login(user.as_str()) {
        return Err(Refusal::field("user", format!("{} is not a login: use {LOGIN_RULE}", quoted(user.as_str()))));
    }
    if name.as_ref().is_some_and(|name| name.as_str().chars().count() > LONGEST_NAME_CHARACTERS) {
        return Err(Refusal::field("name", format!("use at most {LONGEST_NAME_CHARACTERS} characters for {user}")));
    }
    if email.as_str().len() > LONGEST_ADDRESS_BYTES || email.as_str().parse::<lettre::Address>().is_err() {
        return Err(Refusal::field("email", format!("give {user} one plain address, such as ines@example.edu")));
    }
    Ok(())
}
