//! What an account's runs were charged, by unit and day.

use std::{cmp::Ordering, ops::Range, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{Day, Su, Unit};

/// Each batch copies the accounts that it touches, but only the last of their chunks.
const DAYS_A_CHUNK: i32 = 64;

/// In order of unit. Most accounts have one.
#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Charges(Vec<(Unit, DailyCharges)>);

impl Charges {
    pub fn of(&self, unit: Unit) -> &DailyCharges {
        static NONE: DailyCharges = DailyCharges(Vec::new());
        self.0.iter().find(|(own, _)| *own == unit).map_or(&NONE, |(_, days)| days)
    }

    pub fn add(&mut self, unit: Unit, day: Day, amount: Su) {
        let place = self.0.iter().position(|(own, _)| *own == unit).unwrap_or_else(|| {
            let place = self.0.partition_point(|(own, _)| *own < unit);
            self.0.insert(place, (unit, DailyCharges::default()));
            place
        });
        let days = &mut self.0[place].1;
        days.add(day, amount);
        if days.0.is_empty() {
            self.0.remove(place);
        }
    }

    /// Removes and returns those of `first` and later days.
    pub fn split_off(&mut self, first: Day) -> Vec<(Unit, Day, Su)> {
        let mut later = Vec::new();
        for (unit, days) in &self.0 {
            later.extend(days.days().filter(|(day, _)| *day >= first).map(|(day, amount)| (*unit, day, amount)));
        }
        later.iter().for_each(|(unit, day, amount)| self.add(*unit, *day, -*amount));
        later
    }
}

/// In order of day. No chunk is empty, and no day is 0.
#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct DailyCharges(Vec<Chunk>);

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
struct Chunk {
    number: i32,
    days: Arc<Vec<(Day, Su)>>,
}

fn chunk_of(day: Day) -> i32 {
    (day - Day::FIRST).div_euclid(DAYS_A_CHUNK)
}

impl DailyCharges {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn days(&self) -> impl DoubleEndedIterator<Item = (Day, Su)> {
        self.0.iter().flat_map(|chunk| chunk.days.iter().copied())
    }

    pub fn on(&self, days: Range<Day>) -> impl Iterator<Item = (Day, Su)> {
        let later = &self.0[self.0.partition_point(|chunk| chunk.number < chunk_of(days.start))..];
        let later = later.iter().flat_map(|chunk| chunk.days.iter().copied());
        later.skip_while(move |(day, _)| *day < days.start).take_while(move |(day, _)| *day < days.end)
    }

    pub fn within(&self, days: Range<Day>) -> Su {
        self.on(days).map(|(_, amount)| amount).sum()
    }

    fn add(&mut self, day: Day, amount: Su) {
        let number = chunk_of(day);
        let chunk =
            place_from_the_end(&mut self.0, |it| it.number.cmp(&number), || Chunk { number, days: Arc::default() });
        let days = Arc::make_mut(&mut self.0[chunk].days);
        let place = place_from_the_end(days, |(known, _)| known.cmp(&day), || (day, Su::ZERO));
        days[place].1 += amount;
        if days[place].1.is_zero() {
            days.remove(place);
        }
        if days.is_empty() {
            self.0.remove(chunk);
        }
    }
}

/// Finds or inserts an item. Most charges are of the latest day, and the lists are short.
fn place_from_the_end<T>(items: &mut Vec<T>, compare: impl Fn(&T) -> Ordering, make: impl FnOnce() -> T) -> usize {
    let after = items.iter().rposition(|item| compare(item).is_le()).map_or(0, |place| place + 1);
    if after > 0 && compare(&items[after - 1]).is_eq() {
        return after - 1;
    }
    // Doubling would leave a third of the state's memory unused.
    items.reserve_exact(1);
    items.insert(after, make());
    after
}
