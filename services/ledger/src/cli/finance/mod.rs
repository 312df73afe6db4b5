//! Months, statements, money and billing.

pub(super) mod charges;
pub(super) mod meters;
pub(super) mod money;
pub(super) mod months;
pub(super) mod payers;
pub(super) mod payments;
pub(super) mod statements;

use clap::Args;
use hourbook_api::{Operation, Options, Recorded};
use hourbook_types::Text;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Done, Session,
    credit::corrections::DRY_RUN,
    output::{show, warn},
};

/// What a write takes that is routine, and so needs no reason.
#[derive(Args)]
pub struct Remark {
    /// What it is for, for the journal
    #[arg(long)]
    pub reason: Option<Text>,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Remark {
    /// As `Session::show`, after any `warnings` that the answer has.
    pub fn show<O>(&self, session: &Session, operation: O, for_people: impl FnOnce(&O::Output) -> String) -> Done
    where
        O: Operation<Output: Serialize + DeserializeOwned>,
    {
        let answer = session.client.call_with(operation, &Options::dry_run(self.dry_run))?;
        warn(
            &serde_json::from_value::<Vec<String>>(serde_json::to_value(&answer)?["warnings"].take())
                .unwrap_or_default(),
        );
        show(session.output, &answer, || for_people(&answer))
    }

    fn outcome(&self, recorded: &Recorded, changed: bool) -> String {
        match recorded.entry {
            _ if !changed => "The ledger had this already; nothing was changed.".into(),
            Some(entry) if recorded.repeated => format!("Booked before under this key, as entry {entry}."),
            Some(entry) if !self.dry_run => format!("Entry {entry}."),
            _ => DRY_RUN.into(),
        }
    }
}
