//! Entries as they are stored, and the rejections among them.

use std::ops::ControlFlow;

use hourbook_rules::{Entry, EntryKind};
use hourbook_types::AccountName;

use crate::{
    Answer, Engine, Error, Rejected,
    books::Books,
    replay::read_some,
    views::listings::{ENTRIES_A_PAGE, EntryRow},
};

#[derive(Debug, Clone)]
pub struct EntryQuery {
    pub account: Option<AccountName>,
    pub kind: Option<EntryKind>,
    pub newest_first: bool,
    /// The last `seq` of the page before.
    pub after: Option<u64>,
    pub limit: usize,
}

impl Engine {
    /// The `seq` of each, for [`Engine::line`].
    pub fn entries(&self, query: &EntryQuery) -> Result<Answer<Vec<u64>>, Error> {
        self.read(|books| matching(books, query))
    }

    /// Gives `each` the entries after `after` that a person may have given, and those before it that are of tokens, until
    /// it breaks off.
    pub fn each_by_hand(
        &self,
        after: u64,
        mut each: impl FnMut(&Entry) -> Result<ControlFlow<()>, Error>,
    ) -> Result<u64, Error> {
        let Answer { seq, value: seqs } = self.read(|Books { decider, listings, .. }| {
            let earlier =
                listings.catalogue.dealings.iter().filter(|it| it.seq <= after && it.kind == EntryKind::Token);
            let mut seqs = Vec::from_iter(earlier.map(|dealing| dealing.seq));
            for page in after / ENTRIES_A_PAGE..=decider.state.seq / ENTRIES_A_PAGE {
                let rows = listings.entries.read(&decider.store, &page)?.0.iter().filter(|row| !row.is_automatic);
                seqs.extend(rows.map(|row| page * ENTRIES_A_PAGE + u64::from(row.place)).filter(|seq| *seq > after));
            }
            seqs.dedup();
            Ok(seqs)
        })?;
        let go_on = |entry: &Entry, _: &[u8]| each(entry)?.continue_value().ok_or(None);
        read_some::<Option<Error>>(&self.shared.journal, &seqs, go_on)
            .or_else(|stop| stop.map_or(Ok(()), Err))
            .map(|()| seq)
    }

    pub fn line(&self, seq: u64) -> Result<Vec<u8>, Error> {
        Ok(self.shared.journal.get(seq)?)
    }

    pub fn entry(&self, seq: u64) -> Result<Entry, Error> {
        serde_json::from_slice(&self.line(seq)?).map_err(|cause| Error::Unreadable { seq, cause: cause.to_string() })
    }

    /// The first `limit` that are wanted, oldest first.
    pub fn rejections(&self, wanted: impl Fn(&Rejected) -> bool, limit: usize) -> Result<Answer<Vec<Rejected>>, Error> {
        self.read(|Books { decider, .. }| decider.history.rejections(&decider.store, &wanted, limit))
    }
}

fn matching(Books { decider, listings, .. }: &mut Books, query: &EntryQuery) -> Result<Vec<u64>, Error> {
    query.account.iter().try_for_each(|name| decider.state.account(name).map(drop))?;
    let numbers = query.account.as_ref().map(|name| listings.catalogue.numbers_of(&decider.state, name));
    let wanted = |row: &&EntryRow| {
        query.kind.is_none_or(|kind| kind == row.kind)
            && numbers.as_ref().is_none_or(|numbers| row.account.is_some_and(|number| numbers.contains(&number)))
    };
    let end = decider.state.seq + 1;
    let seqs = match query.after {
        Some(after) if query.newest_first => 1..after.min(end),
        Some(after) => after.saturating_add(1)..end,
        None => 1..end,
    };
    let mut pages: Vec<u64> = (seqs.start / ENTRIES_A_PAGE..=seqs.end / ENTRIES_A_PAGE).collect();
    pages.retain(|page| query.kind.is_none_or(|kind| listings.catalogue.may_have_kind(*page, kind)));
    if query.newest_first {
        pages.reverse();
    }
    let mut found = Vec::new();
    for page in pages {
        let rows = listings.entries.read(&decider.store, &page)?.0.iter().filter(wanted);
        let on_page = rows.map(|row| page * ENTRIES_A_PAGE + u64::from(row.place)).filter(|seq| seqs.contains(seq));
        if query.newest_first {
            found.extend(on_page.rev())
        } else {
            found.extend(on_page)
        }
        found.dedup();
        if found.len() >= query.limit {
            break;
        }
    }
    found.truncate(query.limit);
    Ok(found)
}
