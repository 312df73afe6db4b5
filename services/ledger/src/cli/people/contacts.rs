use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Args, Subcommand};
use hourbook_api::{self as api, Contact, NewContacts};
use hourbook_sheets::contacts::{self, Person};
use hourbook_types::Text;

use crate::cli::{Done, Session, WrongUsage, files::read_text, output::columns};

#[derive(Args)]
pub struct Details {
    /// Their login name
    #[arg(required_unless_present = "file", requires = "email")]
    user: Option<Text>,
    /// Where their warnings go
    #[arg(long, value_name = "ADDRESS")]
    email: Option<Text>,
    /// Their full name
    #[arg(long)]
    name: Option<Text>,
    /// Many at once: CSV with the columns user, email and optionally name
    #[arg(long, value_name = "FILE", conflicts_with_all = ["user", "email", "name"])]
    file: Option<PathBuf>,
    /// Columns of the file to leave out, joined by commas
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "file")]
    ignore: Vec<String>,
}

/// Keep people's names and email addresses, outside the journal
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook contact set ines --email ines@example.edu")]
pub enum Contacts {
    /// Add or replace a person's contact, or many from a file
    #[command(after_help = "Example:\n  hourbook contact set ines --email ines@example.edu --name 'Ines Okafor'")]
    Set(Details),
    /// List every contact
    #[command(after_help = "Example:\n  hourbook contact list")]
    List,
    /// Erase a person's contact, and the record of what was sent to them
    #[command(after_help = "Example:\n  hourbook contact erase ines")]
    Erase {
        /// Their login name
        user: Text,
    },
}

columns!(COLUMNS for Contact: user, name, email);

impl Contacts {
    pub fn run(self, session: &Session) -> Done {
        match self {
            Self::List => session.list(api::ListContacts {}, COLUMNS),
            Self::Set(details) => session.show(api::SetContacts { new: details.contacts()? }, |set| {
                format!("Contacts added or changed: {} of {}.", set.changed, set.contacts)
            }),
            Self::Erase { user } => {
                session.show(api::EraseContact { name: user.clone() }, |erased| match erased.changed {
                    0 => format!("{user} has no contact; `hourbook contact list` shows who has."),
                    _ => format!("The contact of {user} is erased."),
                })
            }
        }
    }
}

impl Details {
    fn contacts(self) -> anyhow::Result<NewContacts> {
        match (self.file, self.user.zip(self.email)) {
            (Some(path), _) => read_contacts(&path, &self.ignore).map(NewContacts::Many),
            (None, Some((user, email))) => Ok(NewContacts::One(Contact { user, name: self.name, email })),
            (None, None) => Err(WrongUsage("give a login and --email, or --file".into()).into()),
        }
    }
}

fn read_contacts(path: &Path, ignore: &[String]) -> anyhow::Result<Vec<Contact>> {
    let (people, warnings) = contacts::read(&read_text(path)?, ignore).with_context(|| path.display().to_string())?;
    warnings.iter().for_each(|warning| eprintln!("warning: {}: {warning}", path.display()));
    Ok(people.into_iter().map(|Person { user, name, email }| Contact { user, name, email }).collect())
}
