//! Levels of what is held over time. A reading stands until the next.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{Day, Figure};

/// Of one meter on one account.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Readings {
    /// The meter's place in `State::meters`, by which its postings name it.
    pub number: u32,
    /// Shared, since each batch copies the accounts that it touches.
    pub levels: Arc<BTreeMap<Day, Figure>>,
}

impl Readings {
    pub fn level_on(&self, day: Day) -> Figure {
        self.levels.range(..=day).next_back().map_or(Figure::ZERO, |(_, level)| *level)
    }

    /// Each of those days on which anything is held, with the level.
    pub fn each_day(&self, days: Range<Day>) -> impl Iterator<Item = (Day, Figure)> {
        let ends = self.levels.keys().copied().skip(1).chain([Day::LAST]);
        self.levels.iter().zip(ends).filter(|((_, level), _)| !level.is_zero()).flat_map(move |((from, level), to)| {
            let (from, to) = (days.start.max(*from), days.end.min(to));
            (0..to - from).map(move |later| (from.plus_days(later), *level))
        })
    }

    /// Adds what another account holds, from the day `first` on.
    pub(crate) fn take_over(&mut self, other: &Self, first: Day) {
        let days =
            other.levels.keys().map(|day| first.max(*day)).chain(self.levels.range(first..).map(|(day, _)| *day));
        let sum = |day| Figure::sum([self.level_on(day), other.level_on(day)]).unwrap_or(self.level_on(day));
        let sums = Vec::from_iter(days.map(|day| (day, sum(day))));
        Arc::make_mut(&mut self.levels).extend(sums);
    }
}
