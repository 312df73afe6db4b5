//! The journal, by the entry.

use hourbook_api::{self as api, EntrySelection, Order, StoredEntry};
use hourbook_engine::{Engine, EntryQuery};
use hourbook_rules::Entry;

use crate::{Audience, BOOKKEEPERS, Call, Error, Result, UseCase, try_map};

pub(crate) fn check_exists(engine: &Engine, seq: u64) -> Result<()> {
    let size = engine.head().size;
    if !(1..=size).contains(&seq) {
        return Err(Error::not_found(format!("there is no entry {seq}; the journal has 1 to {size}")));
    }
    Ok(())
}

pub(crate) fn entry_at(engine: &Engine, seq: u64) -> Result<Entry> {
    check_exists(engine, seq)?;
    Ok(engine.entry(seq)?)
}

fn stored(engine: &Engine, seq: u64) -> Result<StoredEntry> {
    check_exists(engine, seq)?;
    let mut entry: StoredEntry = serde_json::from_slice(&engine.line(seq)?).map_err(Error::internal)?;
    entry.0.insert("id".into(), Entry::id(engine.state().ledger, seq).to_string().into());
    Ok(entry)
}

impl UseCase for api::ListEntries {
    const AUDIENCE: Audience = BOOKKEEPERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let EntrySelection { account, kind, order } = self.selection;
        let window = call.window()?;
        let newest_first = order == Some(Order::Newest);
        let query = EntryQuery { account, kind, newest_first, after: window.after, limit: window.wanted() };
        let answer = call.engine.entries(&query)?;
        try_map(window.page(answer.seq, answer.value.into_iter().map(|seq| (seq, seq))), |seq| {
            stored(&call.engine, seq)
        })
    }
}

impl UseCase for api::GetEntry {
    const AUDIENCE: Audience = BOOKKEEPERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        stored(&call.engine, self.seq)
    }
}
