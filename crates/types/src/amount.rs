//! Service units, money and the figures of a policy. All are exact decimals.

use std::{fmt, str::FromStr};

use arrayvec::ArrayString;
use borsh::{BorshDeserialize, BorshSerialize};
use derive_more::{Add, AddAssign, Sub, SubAssign, Sum};
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Cents, Ratio,
    spelling::{ParseError, as_text},
};

const PLACES: u32 = 6;
const MILLION: i128 = 1_000_000;

/// An amount of credit, in service units or any other [`Unit`](crate::Unit), to six places.
#[derive(Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
#[derive(Add, AddAssign, Sub, SubAssign, Sum)]
pub struct Su(Decimal);

impl Su {
    pub const ZERO: Self = Self(Decimal::ZERO);
    /// The most that one deposit or charge may be. Over 10^10 such amounts still add up exactly.
    pub const MAX: Self = Self::whole(1_000_000_000_000);
    pub const SMALLEST: Self = Self(Decimal::from_parts(1, 0, 0, false, PLACES));

    pub const fn whole(units: u64) -> Self {
        Self(Decimal::from_parts(units as u32, (units >> 32) as u32, 0, false, 0))
    }

    /// `numerator / denominator` millionths, rounded half to even; `None` past [`Su::MAX`].
    pub fn from_ratio(numerator: i128, denominator: i128) -> Option<Self> {
        let millionths = divide_half_even(numerator, denominator);
        (millionths.abs() <= Self::MAX.millionths()).then(|| Self::from_millionths(millionths))
    }

    /// For a part of an amount, which cannot be out of range.
    pub fn from_millionths(millionths: i128) -> Self {
        Self(Decimal::from_i128_with_scale(millionths, PLACES))
    }

    pub fn millionths(self) -> i128 {
        millionths(self.0)
    }

    /// `part / whole` of this amount, rounded half to even.
    pub fn share(self, part: u32, whole: u32) -> Self {
        let whole = whole.max(1);
        Self::from_millionths(divide_half_even(self.millionths() * i128::from(part.min(whole)), whole.into()))
    }

    pub fn is_zero(self) -> bool {
        self.0.is_zero()
    }

    /// For ranks and percentages, never for an amount that is booked.
    pub fn approximate(self) -> f64 {
        self.millionths() as f64 / MILLION as f64
    }

    /// As it is displayed, and several times quicker.
    pub fn spelt(self) -> ArrayString<48> {
        let (mut text, mut digits, places) = (ArrayString::new(), itoa::Buffer::new(), self.0.scale() as usize);
        let digits = digits.format(self.0.mantissa().unsigned_abs());
        let (whole, part) = digits.split_at(digits.len().saturating_sub(places));
        text.push_str(if self.0.mantissa() < 0 { "-" } else { "" });
        text.push_str(if whole.is_empty() { "0" } else { whole });
        if let Some(last) = part.bytes().rposition(|digit| digit != b'0') {
            text.push_str(&".000000"[..=places - part.len()]);
            text.push_str(&part[..=last]);
        }
        text
    }

    /// Without trailing zeros, which would differ between an amount just priced and one read from the journal.
    pub fn decimal(self) -> Decimal {
        self.0.normalize()
    }
}

fn millionths(decimal: Decimal) -> i128 {
    decimal.mantissa() * 10_i128.pow(PLACES - decimal.scale())
}

/// The denominator is positive.
pub fn divide_half_even(numerator: i128, denominator: i128) -> i128 {
    let (quotient, remainder) = (numerator.div_euclid(denominator), numerator.rem_euclid(denominator));
    let rounds_up = match remainder.cmp(&(denominator - remainder)) {
        std::cmp::Ordering::Less => false,
        std::cmp::Ordering::Equal => quotient % 2 != 0,
        std::cmp::Ordering::Greater => true,
    };
    quotient + i128::from(rounds_up)
}

/// Digits and a point only: `1,000` and `1.000,5` mean different things in different countries.
fn plain_decimal(text: &str) -> Option<Decimal> {
    let text = text.trim();
    let plain = text.len() <= 40 && text.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'.' | b'-'));
    let decimal = Decimal::from_str_exact(text).ok().filter(|_| plain)?.normalize();
    (decimal.scale() <= PLACES && millionths(decimal).abs() < 10_i128.pow(28)).then_some(decimal)
}

impl FromStr for Su {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let expected = "an amount of SU: write digits with no separators and at most 6 decimals, such as 12500 or 0.25";
        plain_decimal(text).map(Self).ok_or_else(|| ParseError::new(text, expected))
    }
}

impl fmt::Display for Su {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.0.normalize(), f)
    }
}

impl fmt::Debug for Su {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Su({self})")
    }
}

as_text!(Su, "service units as a decimal, such as 12500 or 0.25");

/// A decimal's own would give a zero with a sign.
impl std::ops::Neg for Su {
    type Output = Self;

    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

/// A level, percentage or sum of money: from 0 to 10^12, to six places.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct Figure(Decimal);

impl Figure {
    pub const ZERO: Self = Self(Decimal::ZERO);
    pub const ONE: Self = Self(Decimal::ONE);

    pub fn millionths(self) -> i128 {
        millionths(self.0)
    }

    /// `None` past the largest figure.
    pub fn sum(figures: impl IntoIterator<Item = Self>) -> Option<Self> {
        figures.into_iter().try_fold(Self::ZERO, |sum, figure| {
            Some(Self((sum.0 + figure.0).normalize())).filter(|sum| sum.0 <= Su::MAX.0)
        })
    }

    /// `None` below zero.
    pub fn less(self, other: Self) -> Option<Self> {
        (self >= other).then(|| Self((self.0 - other.0).normalize()))
    }

    /// As a numerator over a power of ten.
    pub fn fraction(self) -> (i128, i128) {
        (self.0.mantissa(), 10_i128.pow(self.0.scale()))
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_zero()
    }

    pub fn approximate(self) -> f64 {
        Su(self.0).approximate()
    }
}

impl From<u32> for Figure {
    fn from(whole: u32) -> Self {
        Self(whole.into())
    }
}

impl FromStr for Figure {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let expected = "a number from 0 to 10^12: write digits with no separators and at most 6 decimals";
        let in_range = |decimal: &Decimal| (Decimal::ZERO..=Su::MAX.0).contains(decimal);
        plain_decimal(text).filter(in_range).map(Self).ok_or_else(|| ParseError::new(text, expected))
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.0.normalize(), f)
    }
}

as_text!(Figure, "a decimal from 0 to 10^12, such as 32 or 0.95");

/// An ISO 4217 code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct Currency([u8; 3]);

impl Currency {
    pub const SIGNS: [char; 6] = ['$', '€', '£', '¥', '₹', '₩'];

    /// Whether that is its code, in capitals, or its sign.
    pub fn has_sign(self, sign: &str) -> bool {
        let code = self.to_string();
        let others = [("€", "EUR"), ("£", "GBP"), ("¥", "JPY"), ("¥", "CNY"), ("₹", "INR"), ("₩", "KRW")];
        sign == code
            || sign.strip_suffix('$').is_some_and(|country| code.ends_with('D') && code.starts_with(country))
            || others.contains(&(sign, &code))
    }
}

impl Default for Currency {
    fn default() -> Self {
        Self(*b"USD")
    }
}

impl FromStr for Currency {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let letters = <[u8; 3]>::try_from(text.to_ascii_uppercase().as_bytes()).ok();
        let letters = letters.filter(|letters| letters.iter().all(u8::is_ascii_uppercase));
        letters.map(Self).ok_or_else(|| ParseError::new(text, "a currency: write its three letters, such as USD"))
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|letter| write!(f, "{}", char::from(*letter)))
    }
}

as_text!(Currency, "an ISO 4217 currency code, such as USD");

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
    BorshSerialize,
    BorshDeserialize
)]
pub struct Money {
    pub amount: Figure,
    pub currency: Currency,
}

impl Money {
    /// What `part` of something costs if `whole` costs this, rounded half to even to the cent, and never more.
    pub fn share(self, part: Su, whole: Su) -> Self {
        let cent = MILLION / 100;
        let cents = divide_half_even(self.amount.millionths() * part.millionths(), whole.millionths().max(1) * cent);
        let amount = Figure(Su::from_millionths(cents * cent).decimal()).min(self.amount);
        if part >= whole { self } else { Self { amount, ..self } }
    }

    /// What `amount` costs at `unit_price`, rounded half to even to the cent; `None` past 10^12.
    pub fn for_units(amount: Su, unit_price: Ratio, currency: Currency) -> Option<Self> {
        let total = Su::from_ratio(Cents::for_units(amount, unit_price).count().checked_mul(MILLION / 100)?, 1)?;
        Some(Self { amount: Figure(total.decimal()), currency })
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let places = self.amount.0.normalize().scale().max(2) as usize;
        write!(f, "{:.places$} {}", self.amount.0, self.currency)
    }
}
