//! What an account's runs were charged, by unit and day.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{Day, Su, Unit};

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
        self.0.retain_mut(|(unit, DailyCharges(days))| {
            later.extend(days.drain(days.partition_point(|(day, _)| *day < first)..).map(|(day, su)| (*unit, day, su)));
            !days.is_empty()
        });
        later
    }
}

/// In order of day. A plain list, because each batch copies the accounts that it touches.
#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct DailyCharges(Vec<(Day, Su)>);

impl DailyCharges {
    pub fn days(&self) -> &[(Day, Su)] {
        &self.0
    }

    pub fn on(&self, days: Range<Day>) -> &[(Day, Su)] {
        let later = &self.0[self.0.partition_point(|(day, _)| *day < days.start)..];
        &later[..later.partition_point(|(day, _)| *day < days.end)]
    }

    pub fn within(&self, days: Range<Day>) -> Su {
        self.on(days).iter().map(|(_, amount)| *amount).sum()
    }

    fn add(&mut self, day: Day, amount: Su) {
        // Most charges are of the latest day, and a search would fetch much of the list from memory.
        let found = match self.0.last() {
            Some((last, _)) if *last < day => Err(self.0.len()),
            Some((last, _)) if *last == day => Ok(self.0.len() - 1),
            _ => self.0.binary_search_by_key(&day, |(day, _)| *day),
        };
        let place = found.unwrap_or_else(|place| {
            self.0.insert(place, (day, Su::ZERO));
            place
        });
        self.0[place].1 += amount;
        if self.0[place].1.is_zero() {
            self.0.remove(place);
        }
    }
}
