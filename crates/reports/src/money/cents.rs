//! Sums of money, which may be negative. Every rounding is half to even.

use std::{fmt, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};
use derive_more::{Add, AddAssign, Neg, Sub, Sum};
use hourbook_types::{Figure, ParseError, Su, divide_half_even, spelling::as_text};

const MILLIONTHS_A_CENT: i128 = 10_000;

/// Hundredths of a currency that is kept beside it.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
#[derive(Add, AddAssign, Neg, Sub, Sum)]
pub struct Cents(i128);

impl Cents {
    pub const ZERO: Self = Self(0);

    pub(super) fn of(price: Figure) -> Self {
        Self(divide_half_even(price.millionths(), MILLIONTHS_A_CENT))
    }

    pub(super) fn for_units(units: Su, each: Figure) -> Self {
        const SCALE: i128 = 1_000_000 * MILLIONTHS_A_CENT;
        // The plain product could overflow. What is split off is even, so a half rounds as it would have.
        let (pairs, rest) = (units.millionths() / (2 * SCALE), units.millionths() % (2 * SCALE));
        Self(pairs * 2 * each.millionths() + divide_half_even(rest * each.millionths(), SCALE))
    }

    pub(super) fn share(self, part: Su, whole: Su) -> Self {
        Self(divide_half_even(self.0 * part.millionths(), whole.millionths().max(1)))
    }

    pub fn is_zero(self) -> bool {
        self == Self::ZERO
    }
}

impl fmt::Display for Cents {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (sign, cents) = (if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs());
        write!(f, "{sign}{}.{:02}", cents / 100, cents % 100)
    }
}

impl FromStr for Cents {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parts = text.split_once('.').filter(|(_, cents)| cents.len() == 2);
        let cents = parts.and_then(|(whole, cents)| format!("{whole}{cents}").parse().ok());
        cents
            .map(Self)
            .ok_or_else(|| ParseError::new(text, "a sum of money: write it with two decimals, such as 12.50"))
    }
}

as_text!(Cents, "a sum of money with two decimals, such as 12.50 or -0.25");
