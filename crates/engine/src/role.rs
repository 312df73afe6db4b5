//! Whether a folder may append entries of its own. It is kept in the folder, so that it binds every process.

use std::{io, path::PathBuf};

use hourbook_journal::disk;
use hourbook_rules::refusal::Refusal;
use serde::{Deserialize, Serialize};

use crate::{Engine, Error, Folder, read_if_there};

pub(crate) const ROLE_FILE: &str = "role.json";
pub(crate) const TOPIC_FILE: &str = "journal-topic";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Role {
    /// As `init` leaves a folder. It needs no file.
    Writer,
    /// A writer by promotion.
    Promoted,
    Follower,
    /// From the backup of a ledger that has a journal topic, and so may have a writer elsewhere.
    Restored,
    /// A writer that has found another at work on its ledger.
    Retired {
        cause: String,
    },
}

impl Role {
    pub fn writes(&self) -> bool {
        matches!(self, Self::Writer | Self::Promoted)
    }

    pub fn check_writes(&self) -> Result<(), Refusal> {
        Err(Refusal::ReadOnly(match self {
            Self::Writer | Self::Promoted => return Ok(()),
            Self::Follower => "this is a read-only follower; send changes to the writer or, if that is lost, make \
                               this the writer with `hourbook promote`"
                .into(),
            Self::Restored => "this is a restored copy of a ledger that has a journal topic; make it the writer with \
                               `hourbook promote`, or a follower with `hourbook serve --follow`"
                .into(),
            Self::Retired { cause } => format!("this is no longer the ledger's writer: {cause}"),
        }))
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

impl Engine {
    pub fn role(&self) -> Role {
        self.shared.role.read().clone()
    }

    pub fn become_follower(&self) -> Result<(), Error> {
        self.stop_writing(Role::Follower)
    }

    /// Refuses every write that is not decided yet, also after a restart.
    pub fn retire(&self, cause: String) -> Result<(), Error> {
        self.stop_writing(Role::Retired { cause })
    }

    /// In memory first, so that it holds even if the disk is full.
    fn stop_writing(&self, role: Role) -> Result<(), Error> {
        *self.shared.role.write() = role.clone();
        self.folder().keep_role(&role)
    }

    pub(crate) fn start_writing(&self) -> Result<(), Error> {
        self.folder().keep_role(&Role::Promoted)?;
        *self.shared.role.write() = Role::Promoted;
        Ok(())
    }
}
