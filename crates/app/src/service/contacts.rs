//! People's names and addresses, in `contacts.json`.

use hourbook_api::{Contact, ContactsChanged};
use hourbook_engine::{Error, files};
use hourbook_rules::Refusal;
use hourbook_types::Text;

use super::side_file::{ByLogin, Record, SideFile, check_login};

const MAX_NAME_CHARACTERS: usize = 200;
/// SMTP's own limit.
const MAX_ADDRESS_BYTES: usize = 254;

impl Record for Contact {
    const FILE: &str = files::CONTACTS;
    const NAME: &str = "contacts";

    fn login(&self) -> &Text {
        &self.user
    }

    fn with_login(self, user: Text) -> Self {
        Self { user, ..self }
    }
}

pub type Contacts = SideFile<Contact>;

impl Contacts {
    /// Takes all of them or none.
    pub fn set(&self, contacts: Vec<Contact>, dry_run: bool) -> Result<ContactsChanged, Error> {
        let mut new = ByLogin::new();
        for contact in contacts {
            check(&contact)?;
            if let Some(Contact { user, .. }) = new.insert(contact.user.clone(), contact) {
                return Err(Refusal::field("user", format!("{user} is given twice; keep one")).into());
            }
        }
        self.try_or_change(dry_run, |all| {
            let changed = new.iter().filter(|(user, contact)| all.get(*user) != Some(contact)).count();
            all.append(&mut new);
            ContactsChanged { changed, contacts: all.len() }
        })
    }

    pub fn erase(&self, user: &Text, dry_run: bool) -> Result<ContactsChanged, Error> {
        self.try_or_change(dry_run, |all| ContactsChanged {
            changed: all.remove(user).iter().count(),
            contacts: all.len(),
        })
    }
}

fn check(Contact { user, name, email }: &Contact) -> Result<(), Refusal> {
    check_login(user)?;
    if name.as_ref().is_some_and(|name| name.as_str().chars().count() > MAX_NAME_CHARACTERS) {
        return Err(Refusal::field("name", format!("use at most {MAX_NAME_CHARACTERS} characters for {user}")));
    }
    if email.as_str().len() > MAX_ADDRESS_BYTES || email.as_str().parse::<lettre::Address>().is_err() {
        return Err(Refusal::field("email", format!("give {user} one plain address, such as ines@example.edu")));
    }
    Ok(())
}
