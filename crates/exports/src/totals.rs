//! Each book's opening balance and movements.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_rules::{Book, Centre, Entry, Posting};
use hourbook_types::{Currency, Day, Instant, Su, Unit};

use crate::{
    Period,
    money::{MoneyBook, MoneyRow},
    rows::centre_of,
};

#[derive(Default)]
pub(crate) struct Sums {
    pub opening: Su,
    /// By the centre's book on the other side; `None` between accounts.
    pub moved: BTreeMap<Option<Centre>, Su>,
}

impl Sums {
    pub fn closing(&self) -> Su {
        self.opening + self.moved.values().copied().sum()
    }
}

pub(crate) struct Totals {
    pub period: Period,
    books: BTreeMap<(Book, Unit), Sums>,
    pub money_books: BTreeSet<MoneyBook>,
    pub currencies: BTreeSet<Currency>,
    /// The first and last days with postings in the period.
    days: Option<(Day, Day)>,
    /// Of the last entry.
    pub recorded_at: Instant,
}

impl Totals {
    pub fn new(period: Period) -> Self {
        Self {
            period,
            books: BTreeMap::new(),
            money_books: BTreeSet::new(),
            currencies: BTreeSet::new(),
            days: None,
            recorded_at: Instant::EPOCH,
        }
    }

    pub fn add(&mut self, entry: &Entry, day: Day) {
        if self.period.to.is_some_and(|to| day >= to) {
            return;
        }
        for Posting { book, amount, unit } in &entry.postings {
            let sums = self.books.entry((book.clone(), *unit)).or_default();
            if self.period.contains(day) {
                *sums.moved.entry(centre_of(entry)).or_default() += *amount;
                self.reach(day);
            } else {
                sums.opening += *amount;
            }
        }
    }

    pub fn bring_forward(&mut self, openings: Vec<(Book, Unit, Su)>, recorded_at: Instant) {
        openings.into_iter().for_each(|(book, unit, sum)| self.books.entry((book, unit)).or_default().opening += sum);
        self.recorded_at = recorded_at;
    }

    pub fn add_money(&mut self, money: &MoneyRow) {
        self.money_books.extend(money.postings().map(|(book, _)| book));
        self.currencies.insert(money.currency);
        self.reach(money.day);
    }

    fn reach(&mut self, day: Day) {
        self.days = Some(self.days.map_or((day, day), |(first, last)| (first.min(day), last.max(day))));
    }

    /// Those with an opening balance or a posting: the accounts by name, then the centre's.
    pub fn books(&self) -> impl Iterator<Item = (&Book, Unit, &Sums)> {
        let used = self.books.iter().filter(|(_, sums)| !sums.opening.is_zero() || !sums.moved.is_empty());
        used.map(|((book, unit), sums)| (book, *unit, sums))
    }

    /// The same, each once with all its units.
    pub fn units_by_book(&self) -> BTreeMap<&Book, Vec<Unit>> {
        let mut units = BTreeMap::<_, Vec<_>>::new();
        self.books().for_each(|(book, unit, _)| units.entry(book).or_default().push(unit));
        units
    }

    pub fn units(&self) -> BTreeSet<Unit> {
        self.books().map(|(_, unit, _)| unit).collect()
    }

    pub fn openings(&self) -> impl Iterator<Item = (&Book, Unit, Su)> {
        self.books().map(|(book, unit, sums)| (book, unit, sums.opening)).filter(|(.., opening)| !opening.is_zero())
    }

    /// The day before the period, which opening balances are dated.
    pub fn eve(&self) -> Day {
        self.period.from.or(self.days.map(|(first, _)| first)).unwrap_or(Day::FIRST).plus_days(-1)
    }

    pub fn last_day(&self) -> Day {
        self.period.to.map(|to| to.plus_days(-1)).or(self.days.map(|(_, last)| last)).unwrap_or(self.eve())
    }
}
