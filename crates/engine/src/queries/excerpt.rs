//! The entries that a statement or an export of some days needs, and the sums that stand for all earlier ones.

use std::{collections::BTreeMap, ops::Range};

use hourbook_rules::{Book, Entry, EntryKind, Posting};
use hourbook_types::{AccountName, Day, Su, Unit};

use crate::{
    Engine, Error,
    books::Books,
    replay::read_some,
    views::listings::{Dealing, ENTRIES_A_PAGE, EntryRow, Side},
};

/// What is asked for. It may bring other entries too.
pub struct Excerpt<'a> {
    /// The entries that are booked on these days.
    pub days: Range<Day>,
    /// The last entry that counts.
    pub through: u64,
    /// Only those of this account, under any of its names.
    pub account: Option<&'a AccountName>,
    /// Whether a dealing of this kind is needed whenever it was booked, given whether it is of that account. Runs,
    /// settling, readings and what feeds record of themselves are no dealings.
    pub needs: fn(EntryKind, bool) -> bool,
    /// Also all entries of the accounts that have had several names, and the trees that may have named them.
    pub follows_names: bool,
}

/// What the entries that were left out have posted to a book before the days.
pub type Opening = (Book, Unit, Su);

struct Plan {
    seqs: Vec<u64>,
    /// The first days of the months that the sums are of.
    summed: Vec<Day>,
    sums: BTreeMap<(Book, Unit), Su>,
}

impl Engine {
    /// Gives `each` the entries in order, each with its booking day and its line.
    pub fn excerpt<E: From<Error>>(
        &self,
        excerpt: &Excerpt,
        mut each: impl FnMut(&Entry, Day, &[u8]) -> Result<(), E>,
    ) -> Result<Vec<Opening>, E> {
        let Plan { seqs, summed, mut sums } = self.read(|books| plan(books, excerpt))?.value;
        let state = self.state();
        read_some(&self.shared.journal, &seqs, |entry, line| {
            let day = state.booking_day(entry);
            if day < excerpt.days.start && summed.binary_search(&day.first_of_month()).is_ok() {
                for Posting { book, amount, unit } in &entry.postings {
                    sums.entry((book.clone(), *unit)).and_modify(|sum| *sum -= *amount);
                }
            }
            each(entry, day, line)
        })?;
        Ok(sums.into_iter().filter(|(_, sum)| !sum.is_zero()).map(|((book, unit), sum)| (book, unit, sum)).collect())
    }
}

fn plan(Books { decider, listings, .. }: &mut Books, excerpt: &Excerpt) -> Result<Plan, Error> {
    let (state, store, catalogue) = (&*decider.state, &decider.store, &*listings.catalogue.clone());
    let Excerpt { days, through, .. } = excerpt;
    let own = excerpt.account.map(|name| catalogue.numbers_of(state, state.resolve(name)));
    let is_own = |account: Option<u32>| own.as_ref().is_none_or(|own| account.is_some_and(|it| own.contains(&it)));
    let names = state.aliases.iter().filter(|(_, present)| {
        excerpt.follows_names && excerpt.account.is_none_or(|name| state.resolve(name) == *present)
    });
    let renamed = names.flat_map(|(old, present)| [old, present]).filter_map(|it| catalogue.accounts.get_index_of(it));
    let renamed = foldhash::HashSet::from_iter(renamed.map(|number| number as u32));

    // A month's sums will do if they are all of earlier days, and hold no later entry.
    let months = catalogue.months.range(..days.end);
    let (summed, read): (Vec<_>, Vec<_>) =
        months.partition(|(month, booked)| month.plus_months(1) <= days.start && booked.last <= *through);
    let mut pages = match renamed.is_empty() {
        true => Vec::from_iter(read.iter().flat_map(|(_, booked)| booked.pages.iter().copied())),
        false => Vec::from_iter(0..=through / ENTRIES_A_PAGE),
    };
    pages.sort_unstable();
    pages.dedup();
    let [summed, read] = [summed, read].map(|months| Vec::from_iter(months.into_iter().map(|(month, _)| *month)));

    let is_needed = |Dealing { kind, account, .. }: &&Dealing| {
        (excerpt.needs)(*kind, is_own(*account)) || *kind == EntryKind::Tree && !renamed.is_empty()
    };
    let mut seqs = Vec::from_iter(catalogue.dealings.iter().filter(is_needed).map(|dealing| dealing.seq));
    let is_wanted = |row: &&EntryRow| {
        is_own(row.account) && read.binary_search(&row.month).is_ok()
            || row.account.is_some_and(|it| renamed.contains(&it))
    };
    for page in pages {
        let rows = listings.entries.read(store, &page)?.0.iter().filter(is_wanted);
        seqs.extend(rows.map(|row| page * ENTRIES_A_PAGE + u64::from(row.place)));
    }
    seqs.retain(|seq| seq <= through);
    seqs.sort_unstable();
    seqs.dedup();

    let mut by_side = foldhash::HashMap::<(Side, Unit), Su>::default();
    for month in &summed {
        for (unit, sums) in &listings.posted.read(store, month)?.0 {
            let add = |(side, sum): (&Side, &Su)| *by_side.entry((*side, *unit)).or_default() += *sum;
            match &own {
                Some(own) => own.iter().filter_map(|it| sums.get_key_value(&Side::Account(*it))).for_each(add),
                None => sums.iter().for_each(add),
            }
        }
    }
    let book = |side| match side {
        Side::Account(number) => Book::Account(catalogue.accounts[number as usize].clone()),
        Side::Centre(centre) => Book::Centre(centre),
    };
    Ok(Plan { seqs, summed, sums: by_side.into_iter().map(|((side, unit), sum)| ((book(side), unit), sum)).collect() })
}
