//! A policy's rates, factors and prices.

use std::{cmp::Ordering, fmt, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};
use rust_decimal::Decimal;

use crate::{Exact, Figure, ParseError, spelling::as_text};

const PLACES: u32 = 12;
const TRILLION: i128 = 10_i128.pow(PLACES);

/// From 0 to 10^12: a decimal of up to 12 places, or a fraction. It is kept in lowest terms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Ratio {
    above: i128,
    below: i128,
}

impl Ratio {
    pub const ZERO: Self = Self { above: 0, below: 1 };
    pub const ONE: Self = Self { above: 1, below: 1 };

    /// `None` if it is out of range, or its lowest terms have a divisor over 10^12.
    pub fn new(above: i128, below: i128) -> Option<Self> {
        let (above, below) = (above >= 0 && below > 0).then(|| num_rational::Ratio::new(above, below))?.into_raw();
        (below <= TRILLION && above <= below * TRILLION).then_some(Self { above, below })
    }

    pub fn fraction(self) -> (i128, i128) {
        (self.above, self.below)
    }

    pub fn exact(self) -> Exact {
        Exact::new(self.above, self.below)
    }

    pub fn is_zero(&self) -> bool {
        self.above == 0
    }

    /// Never for an amount that is booked.
    pub fn approximate(self) -> f64 {
        self.above as f64 / self.below as f64
    }

    /// To 12 places, for a program that takes no fraction.
    pub fn decimal(self) -> Decimal {
        Decimal::from_i128_with_scale(crate::divide_half_even(self.above * TRILLION, self.below), PLACES).normalize()
    }
}

impl Default for Ratio {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Ord for Ratio {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.above * other.below).cmp(&(other.above * self.below))
    }
}

impl PartialOrd for Ratio {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<u32> for Ratio {
    fn from(whole: u32) -> Self {
        Self { above: whole.into(), below: 1 }
    }
}

impl From<Figure> for Ratio {
    fn from(figure: Figure) -> Self {
        let (above, below) = figure.fraction();
        Self::new(above, below).expect("every figure is in range")
    }
}

/// Digits and a point only, as for an amount.
fn trillionths(text: &str) -> Option<i128> {
    let text = text.trim();
    let is_plain = text.len() <= 40 && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let decimal = Decimal::from_str_exact(text).ok().filter(|_| is_plain)?.normalize();
    decimal.mantissa().checked_mul(10_i128.pow(PLACES.checked_sub(decimal.scale())?))
}

impl FromStr for Ratio {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (above, below) = text.split_once('/').unwrap_or((text, "1"));
        match trillionths(above).zip(trillionths(below)) {
            Some((_, 0)) => Err(ParseError::new(text, "a number: it is a fraction over zero; divide by more than 0")),
            terms => terms.and_then(|(above, below)| Self::new(above, below)).ok_or_else(|| {
                let expected = "a number from 0 to 10^12: write digits with no separators and at most 12 decimals, or a \
                                fraction in quotes such as \"1/3\"";
                ParseError::new(text, expected)
            }),
        }
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if TRILLION % self.below == 0 { self.decimal().fmt(f) } else { write!(f, "{}/{}", self.above, self.below) }
    }
}

as_text!(Ratio, "a number from 0 to 10^12 with up to 12 decimals, or a fraction, such as 0.95 or 1/3");
