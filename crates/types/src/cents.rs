//! Sums of money, which may be negative. Every rounding is half to even.

use std::{fmt, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};
use derive_more::{Add, AddAssign, Neg, Sub, SubAssign, Sum};

use crate::{Currency, Exact, Figure, ParseError, Ratio, Su, divide_half_even, spelling::as_text};

const MILLIONTHS_A_CENT: i128 = 10_000;

/// Hundredths of a currency that is kept beside it.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
#[derive(Add, AddAssign, Neg, Sub, SubAssign, Sum)]
pub struct Cents(i128);

impl Cents {
    pub const ZERO: Self = Self(0);

    pub fn of(price: Figure) -> Self {
        Self(divide_half_even(price.millionths(), MILLIONTHS_A_CENT))
    }

    pub fn for_units(units: Su, each: Ratio) -> Self {
        Self::rounding(Exact::from(units) * each.exact())
    }

    /// Of an exact sum in whole units of its currency. The largest amounts at the largest price stay far within range.
    pub fn rounding(money: Exact) -> Self {
        Self((money * Exact::whole(100)).rounded().unwrap_or(i128::MAX))
    }

    pub fn share(self, part: Su, whole: Su) -> Self {
        Self(divide_half_even(self.0 * part.millionths(), whole.millionths().max(1)))
    }

    /// `numerator / denominator` cents. The denominator is positive.
    pub fn from_ratio(numerator: i128, denominator: i128) -> Self {
        Self(divide_half_even(numerator, denominator))
    }

    pub fn count(self) -> i128 {
        self.0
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

/// A sum above zero as people write it: `40`, `40.50 EUR` or `$40`.
#[derive(Debug, Clone, PartialEq)]
pub struct Price {
    pub amount: Cents,
    /// A code in capitals, or a sign.
    pub currency: Option<String>,
}

impl Price {
    /// Its amount, or why that is not one of `currency`.
    pub fn amount_in(&self, currency: Currency) -> Result<Cents, String> {
        match self.currency.as_ref().filter(|sign| !currency.has_sign(sign)) {
            Some(sign) => Err(format!("it is in {sign}, and no currency is converted; give it in {currency}")),
            None => Ok(self.amount),
        }
    }
}

impl FromStr for Price {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let is_sign = |letter: char| letter.is_ascii_alphabetic() || Currency::SIGNS.contains(&letter);
        let (digits, sign) = (text.trim().trim_matches(is_sign), text.matches(is_sign).collect::<String>());
        let is_currency = sign.len() <= 3 && sign.ends_with(Currency::SIGNS) || sign.parse::<Currency>().is_ok();
        let amount = digits.parse::<Figure>().ok().filter(|amount| amount.millionths() % MILLIONTHS_A_CENT == 0);
        let amount = amount.filter(|amount| !amount.is_zero() && (sign.is_empty() || is_currency)).map(Cents::of);
        let expected = "a sum of money above 0: write digits with at most 2 decimals, such as 1250.50";
        let currency = is_currency.then(|| sign.to_uppercase());
        amount.map(|amount| Self { amount, currency }).ok_or_else(|| ParseError::new(text, expected))
    }
}

impl fmt::Display for Price {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.amount)?;
        self.currency.iter().try_for_each(|sign| write!(f, " {sign}"))
    }
}

as_text!(Price, "a sum of money above 0, such as 12.50, with its currency or without");
