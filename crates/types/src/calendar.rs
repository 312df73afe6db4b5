//! Instants are UTC; days and months are those of the ledger's zone.

use std::{fmt, ops, str::FromStr, sync::LazyLock};

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::{
    Span, Timestamp,
    civil::{self, Date},
    tz::{TimeZone, TimeZoneDatabase},
};

use crate::spelling::{ParseError, as_text};

pub const HOUR_SECONDS: i64 = 3_600;
pub const DAY_SECONDS: i64 = 86_400;

/// A whole second of UTC, from 1970 to 2199.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub struct Instant(i64);

impl Instant {
    pub const EPOCH: Self = Self(0);
    pub const LAST: Self = Self(Self::LAST_SECOND);
    const LAST_SECOND: i64 = Day::LAST.0 as i64 * DAY_SECONDS;

    pub fn from_epoch_seconds(seconds: i64) -> Option<Self> {
        (0..=Self::LAST_SECOND).contains(&seconds).then_some(Self(seconds))
    }

    pub fn epoch_seconds(self) -> i64 {
        self.0
    }

    /// Stops at the ends of the calendar.
    pub fn plus_seconds(self, seconds: i64) -> Self {
        Self(self.0.saturating_add(seconds).clamp(0, Self::LAST_SECOND))
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_second(self.0).expect("our calendar is within jiff's")
    }

    /// As it is displayed, and several times quicker.
    pub fn spelt(self) -> [u8; 20] {
        let (mut text, second) = (*b"0000-00-00T00:00:00Z", self.0 % DAY_SECONDS);
        text[..10].copy_from_slice(&Day((self.0 / DAY_SECONDS) as i32).spelt());
        put_pairs(&mut text, [(11, second / HOUR_SECONDS), (14, second / 60 % 60), (17, second % 60)]);
        text
    }
}

/// Puts two digits at each place.
fn put_pairs<const N: usize>(text: &mut [u8], pairs: [(usize, i64); N]) {
    for (at, number) in pairs {
        (text[at], text[at + 1]) = (b'0' + (number / 10) as u8, b'0' + (number % 10) as u8);
    }
}

impl From<Timestamp> for Instant {
    fn from(timestamp: Timestamp) -> Self {
        Self(0).plus_seconds(timestamp.as_second())
    }
}

impl ops::Sub for Instant {
    /// Seconds.
    type Output = i64;

    fn sub(self, earlier: Self) -> i64 {
        self.0 - earlier.0
    }
}

/// Of the one spelling that the journal has. An audit reads five for each run, and the general parser is slow at that.
fn stored_seconds(text: &str) -> Option<i64> {
    let text: &[u8; 20] = text.as_bytes().try_into().ok()?;
    let fits = |(sign, shape): (&u8, &u8)| if *shape == b'0' { sign.is_ascii_digit() } else { sign == shape };
    text.iter().zip(b"0000-00-00T00:00:00Z").all(fits).then_some(())?;
    let pair = |at: usize| ((text[at] - b'0') * 10 + text[at + 1] - b'0') as i8;
    let year = i16::from(pair(0)) * 100 + i16::from(pair(2));
    let time = jiff::civil::DateTime::new(year, pair(5), pair(8), pair(11), pair(14), pair(17), 0).ok()?;
    Some(jiff::tz::Offset::UTC.to_timestamp(time).ok()?.as_second())
}

impl FromStr for Instant {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let seconds = stored_seconds(text).or_else(|| Some(text.parse::<Timestamp>().ok()?.as_second()));
        let instant = seconds.and_then(Self::from_epoch_seconds);
        instant.ok_or_else(|| ParseError::new(text, "a time from 1970 to 2199: write it as 2026-01-30T08:00:00Z"))
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.timestamp(), f)
    }
}

as_text!(Instant, "a time in RFC 3339, such as 2026-01-30T08:00:00Z");

/// A calendar day, from 1970 to 2199.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub struct Day(i32);

impl Day {
    pub const FIRST: Self = Self(0);
    /// 31 December 2199. Arithmetic stops here, so it also stands for any later day.
    pub const LAST: Self = Self(84_005);
    const EPOCH: Date = civil::date(1970, 1, 1);

    fn from_date(date: Date) -> Self {
        Self::FIRST.plus_days((date.duration_since(Self::EPOCH).as_secs() / DAY_SECONDS) as i32)
    }

    pub fn date(self) -> Date {
        jiff::tz::Offset::UTC.to_datetime(Instant(i64::from(self.0) * DAY_SECONDS).timestamp()).date()
    }

    /// As it is displayed, and several times quicker.
    pub fn spelt(self) -> [u8; 10] {
        let (mut text, date) = (*b"0000-00-00", self.date());
        let year = i64::from(date.year());
        put_pairs(&mut text, [(0, year / 100), (2, year % 100), (5, date.month().into()), (8, date.day().into())]);
        text
    }

    pub fn plus_days(self, days: i32) -> Self {
        Self(self.0.saturating_add(days).clamp(Self::FIRST.0, Self::LAST.0))
    }

    /// The same day of a later month, or that month's last: 31 August plus six is the last of February.
    pub fn plus_months(self, months: u32) -> Self {
        let months = Span::new().try_months(months).ok();
        months.and_then(|months| self.date().checked_add(months).ok()).map_or(Self::LAST, Self::from_date)
    }

    pub fn years_before(self, years: u8) -> Self {
        Self::from_date(self.date().saturating_sub(Span::new().years(years)))
    }

    pub fn first_of_month(self) -> Self {
        Self(self.0 + 1 - i32::from(self.date().day()))
    }
}

impl ops::Sub for Day {
    /// Days.
    type Output = i32;

    fn sub(self, earlier: Self) -> i32 {
        self.0 - earlier.0
    }
}

impl FromStr for Day {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        // jiff would also read a time after the date, and drop it in silence.
        let date = Some(text.trim()).filter(|text| text.len() == 10).and_then(|text| text.parse::<Date>().ok());
        let day = date.filter(|date| (Self::EPOCH..=Self::LAST.date()).contains(date)).map(Self::from_date);
        day.ok_or_else(|| ParseError::new(text, "a day from 1970 to 2199: write year-month-day, such as 2026-01-30"))
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.date(), f)
    }
}

as_text!(Day, "a day in the ledger's zone, such as 2026-01-30");

/// An IANA time zone, by the database that is built into the program, so that every machine reads a local time alike.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Zone(TimeZone);

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl Zone {
    /// A time with its offset, or else a day or a time of day in this zone.
    pub fn instant(&self, text: &str) -> Result<Instant, ParseError> {
        let local = || self.0.to_timestamp(text.trim().parse().ok()?).ok().map(Instant::from);
        let expected = "a time: write 2026-01-30, 2026-01-30T08:00 in the ledger's zone, or a time with its offset";
        text.parse().ok().or_else(local).ok_or_else(|| ParseError::new(text, expected))
    }

    pub fn rules(&self) -> &TimeZone {
        &self.0
    }
}

impl FromStr for Zone {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        static ZONES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);
        let zone = ZONES.get(text.trim()).ok().filter(|zone| zone.iana_name().is_some());
        zone.map(Self)
            .ok_or_else(|| ParseError::new(text, "a time zone: write its IANA name, such as Europe/Berlin or UTC"))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0.iana_name().unwrap_or("UTC"))
    }
}

as_text!(Zone, "an IANA time zone, such as Europe/Berlin");
