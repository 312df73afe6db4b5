//! Whether a folder may append entries of its own. It is kept in the folder, so that it binds every process.

use hourbook_rules::Refusal;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Role {
    /// As `init` leaves a folder. It needs no file.
    Writer,
    /// A writer by promotion.
    Promoted,
    Follower,
    /// It writes while the journal topic's group gives it the turn, and follows otherwise.
    Standby {
        /// It has copied no entry since it last wrote, so it needs no promotion, and may fill a topic that lacks entries.
        wrote_last: bool,
    },
    /// A copy of a ledger that has a journal topic, and so may have a writer elsewhere.
    Restored,
    /// A writer that has found another at work on its ledger.
    Retired {
        cause: String,
    },
}

impl Role {
    /// Whether it is the writer until another is promoted.
    pub fn is_writer(&self) -> bool {
        matches!(self, Self::Writer | Self::Promoted)
    }

    pub fn is_standby(&self) -> bool {
        matches!(self, Self::Standby { .. })
    }

    pub fn may_write(&self) -> bool {
        self.is_writer() || self.is_standby()
    }

    /// As `may_write`, but it says why not.
    pub fn check_writes(&self) -> Result<(), Refusal> {
        Err(Refusal::ReadOnly(match self {
            Self::Writer | Self::Promoted | Self::Standby { .. } => return Ok(()),
            Self::Follower => "this is a read-only follower; send changes to the writer or, if that is lost, make \
                               this the writer with `hourbook promote`"
                .into(),
            Self::Restored => "this is a restored copy of a ledger that has a journal topic; make it the writer with \
                               `hourbook promote`, or start it with `hourbook serve --standby` or `--follow`"
                .into(),
            Self::Retired { cause } => format!("this is no longer the ledger's writer: {cause}"),
        }))
    }
}
