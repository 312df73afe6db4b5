//! Which entries are of which account, kind and day, and what each month's have posted.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::HashMap;
use hourbook_rules::{Book, Centre, Command, Effect, Entry, EntryKind};
use hourbook_types::{Day, Su, Unit};

use super::{Listings, bytes_of, catalogue::Dealing};
use crate::{
    Error,
    views::{
        pages::Page,
        store::{Store, Weighed},
    },
};

pub(crate) const ENTRIES_A_PAGE: u64 = 4_096;

#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct EntryRow {
    /// Within its page.
    pub place: u16,
    pub kind: EntryKind,
    /// The first day of the month that it is booked in.
    pub month: Day,
    pub account: Option<u32>,
    /// No person can have given it: it is settling, or a report that mends nothing.
    pub is_automatic: bool,
}

/// A row for each account of each entry.
#[derive(Default, Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct EntryPage(pub Vec<EntryRow>);

impl Page for EntryPage {
    type Key = u64;
    const TAG: u8 = b'e';
}

impl Weighed for EntryPage {
    fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<EntryRow>()
    }
}

/// A book, by its number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub(crate) enum Side {
    Account(u32),
    Centre(Centre),
}

/// The sums of the postings that are booked in one month, by unit.
#[derive(Default, Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct PostedPage(pub Vec<(Unit, HashMap<Side, Su>)>);

impl Page for PostedPage {
    type Key = Day;
    const TAG: u8 = b'p';
}

impl Weighed for PostedPage {
    fn bytes(&self) -> usize {
        self.0.iter().map(|(_, sums)| bytes_of(sums)).sum()
    }
}

/// Whether it is of a kind that feeds and the clock add without end, and that no later entry is described by.
fn is_routine(entry: &Entry) -> bool {
    use EntryKind::{Position, Rejection, Resolution, Sweep};
    matches!(entry.effect, Some(Effect::Runs { .. } | Effect::Settled(_) | Effect::Read { .. }))
        || matches!(entry.kind, Position | Rejection | Resolution | Sweep)
}

impl Listings {
    pub(super) fn list_entry(&mut self, store: &Store, entry: &Entry, booking_day: Day) -> Result<(), Error> {
        let (catalogue, month) = (Arc::make_mut(&mut self.catalogue), booking_day.first_of_month());
        let (page, place) = (entry.seq / ENTRIES_A_PAGE, (entry.seq % ENTRIES_A_PAGE) as u16);
        let rows = &mut self.entries.change(store, &page)?.0;
        let (first, mut last) = (rows.len(), None);
        let mut number_of = |name| {
            last.insert(last.filter(|(known, _)| *known == name).unwrap_or_else(|| (name, catalogue.number_of(name)))).1
        };
        let is_automatic = matches!(entry.facts, Command::Settle { .. } | Command::Advance)
            || entry.report().is_some() && entry.kind != EntryKind::Adjustment;
        let row = |account| EntryRow { place, kind: entry.kind, month, account, is_automatic };
        let posted =
            entry.postings.iter().filter_map(|it| if let Book::Account(name) = &it.book { Some(name) } else { None });
        for name in entry.accounts().chain(posted) {
            // One that comes again later gets a second row, which does no harm.
            let row = row(Some(number_of(name)));
            rows.extend(Some(row).filter(|row| rows.last() != Some(row)));
        }
        rows.extend((rows.len() == first).then(|| row(None)));
        let account = rows[first].account;

        if !entry.postings.is_empty() {
            let units = &mut self.posted.change(store, &month)?.0;
            for posting in &entry.postings {
                let side = match &posting.book {
                    Book::Account(name) => Side::Account(number_of(name)),
                    Book::Centre(centre) => Side::Centre(*centre),
                };
                let place = units.iter().position(|(unit, _)| *unit == posting.unit).unwrap_or(units.len());
                units.extend((place == units.len()).then(|| (posting.unit, HashMap::default())));
                *units[place].1.entry(side).or_default() += posting.amount;
            }
        }
        let booked = catalogue.months.entry(month).or_default();
        booked.pages.extend(Some(page).filter(|page| booked.pages.last() != Some(page)));
        booked.last = entry.seq;
        catalogue.note_kind(page, entry.kind);
        if !is_routine(entry) {
            Arc::make_mut(&mut catalogue.dealings).push(Dealing { seq: entry.seq, kind: entry.kind, account });
        }
        Ok(())
    }
}
