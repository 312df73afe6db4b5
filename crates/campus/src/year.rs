//! The 365 days of each year, and how busy each of their hours is.

use jiff::{Timestamp, civil::Date, tz::Offset};

pub const HOUR_SECONDS: u64 = 3_600;
pub const YEAR_SECONDS: u64 = 365 * 24 * HOUR_SECONDS;

/// Fixed, so that no change to the zone's rules can change the jobs.
const CAMPUS_OFFSET: Offset = Offset::constant(-8);

pub struct Year {
    starts: i64,
    /// Of all the years.
    pub seconds: u64,
    /// The sum of the bustle of every hour up to and including this one.
    bustle_so_far: Vec<u64>,
}

impl Year {
    pub fn ending(ends: i64, years: u64) -> Self {
        let seconds = years * YEAR_SECONDS;
        let (starts, mut sum) = (ends - seconds as i64, 0);
        let sums = (0..seconds / HOUR_SECONDS).map(|hour| {
            sum += bustle(starts + (hour * HOUR_SECONDS) as i64);
            sum
        });
        Self { starts, seconds, bustle_so_far: sums.collect() }
    }

    pub fn first_day(&self) -> Date {
        CAMPUS_OFFSET.to_datetime(self.at(0)).date()
    }

    pub fn at(&self, second: u64) -> Timestamp {
        Timestamp::from_second(self.starts + second as i64).expect("the year is one that jiff can hold")
    }

    /// The second by which `part / whole` of the year's work has come in, rounded down. `part` is under `whole`.
    pub fn second_of(&self, part: u64, whole: u64) -> u64 {
        let total = self.bustle_so_far[self.bustle_so_far.len() - 1] * HOUR_SECONDS;
        let reached = (u128::from(total) * u128::from(part) / u128::from(whole)) as u64;
        let hour = self.bustle_so_far.partition_point(|sum| sum * HOUR_SECONDS <= reached);
        let before = hour.checked_sub(1).map_or(0, |hour| self.bustle_so_far[hour]);
        hour as u64 * HOUR_SECONDS + (reached - before * HOUR_SECONDS) / (self.bustle_so_far[hour] - before)
    }
}

fn bustle(epoch_second: i64) -> u64 {
    let hours = (epoch_second + i64::from(CAMPUS_OFFSET.seconds())).div_euclid(HOUR_SECONDS as i64);
    // The epoch began on a Thursday.
    let is_weekend = matches!(hours.div_euclid(24).rem_euclid(7), 2 | 3);
    match (hours.rem_euclid(24), is_weekend) {
        (0..=7, _) => 1,
        (_, true) => 2,
        (9..=17, false) => 6,
        (_, false) => 3,
    }
}
