//! Months, statements, money and billing.

pub(super) mod charges;
pub(super) mod meters;
pub(super) mod money;
pub(super) mod months;
pub(super) mod payers;
pub(super) mod payments;
pub(super) mod statements;

use clap::Args;
use hourbook_api::{Operation, Recorded};
use hourbook_types::Text;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Done, Session,
    credit::corrections::entry_words,
    output::{show, warn},
};

/// What a write takes that is routine, and so needs no reason.
#[derive(Args)]
pub struct Remark {
    /// What it is for, for the journal
    #[arg(long)]
    pub reason: Option<Text>,
}

impl Remark {
    /// As `Session::show`, after any `warnings` that the answer has.
    pub fn show<O>(&self, session: &Session, operation: O, for_people: impl FnOnce(&O::Output) -> String) -> Done
    where
        O: Operation<Output: Serialize + DeserializeOwned>,
    {
        let answer = session.client.call(operation)?;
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
            _ => entry_words(recorded),
        }
    }
}
