//! Arithmetic that loses nothing, for a price on the way to its one rounding.

use std::{
    cmp::Ordering,
    iter::Sum,
    ops::{Add, Div, Mul, Sub},
};

use num_rational::BigRational;

use crate::{Figure, Su, divide_half_even};

/// A fraction of any size.
#[derive(Debug, Clone)]
pub struct Exact(Form);

#[derive(Debug, Clone)]
enum Form {
    /// Over a positive number, and not reduced. Nearly every price fits, and costs no division until it is rounded.
    Small(i128, i128),
    Large(Box<BigRational>),
}

impl Exact {
    pub const ZERO: Self = Self::whole(0);

    pub const fn whole(number: i128) -> Self {
        Self(Form::Small(number, 1))
    }

    /// `below` is positive.
    pub fn new(above: i128, below: i128) -> Self {
        Self(Form::Small(above, below))
    }

    pub fn floor(self) -> Self {
        match self.0 {
            Form::Small(above, below) => Self::whole(above.div_euclid(below)),
            Form::Large(large) => Self::from_large(large.floor()),
        }
    }

    pub fn ceil(self) -> Self {
        Self::ZERO - (Self::ZERO - self).floor()
    }

    /// Half to even; `None` past 38 digits.
    pub fn rounded(self) -> Option<i128> {
        if let Form::Small(above, below) = self.0 {
            return Some(divide_half_even(above, below));
        }
        let floor = self.clone().floor();
        let Form::Small(whole, _) = floor.0 else { return None };
        let rounds_up = (self - floor).cmp(&Self::new(1, 2)).then((whole & 1).cmp(&0)).is_gt();
        whole.checked_add(rounds_up.into())
    }

    /// To six places, half to even; `None` past the largest amount.
    pub fn su(self) -> Option<Su> {
        Su::from_ratio((self * Self::whole(1_000_000)).rounded()?, 1)
    }

    fn large(&self) -> BigRational {
        match &self.0 {
            Form::Small(above, below) => BigRational::new((*above).into(), (*below).into()),
            Form::Large(large) => (**large).clone(),
        }
    }

    fn from_large(large: BigRational) -> Self {
        match (large.numer().try_into(), large.denom().try_into()) {
            (Ok(above), Ok(below)) => Self::new(above, below),
            _ => Self(Form::Large(Box::new(large))),
        }
    }

    /// `small` takes both fractions' terms, and gives `None` where it would overflow.
    #[inline]
    fn combine(
        &self,
        other: &Self,
        small: impl FnOnce([i128; 4]) -> Option<(i128, i128)>,
        large: fn(BigRational, BigRational) -> BigRational,
    ) -> Self {
        if let (Form::Small(a, b), Form::Small(c, d)) = (&self.0, &other.0)
            && let Some((above, below)) = small([*a, *b, *c, *d])
        {
            return Self::new(above, below);
        }
        Self::from_large(large(self.large(), other.large()))
    }
}

fn over_one_divisor([a, b, c, d]: [i128; 4], join: fn(i128, i128) -> Option<i128>) -> Option<(i128, i128)> {
    if b == d { Some((join(a, c)?, b)) } else { Some((join(a.checked_mul(d)?, c.checked_mul(b)?)?, b.checked_mul(d)?)) }
}

impl Add for Exact {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(&other, |terms| over_one_divisor(terms, i128::checked_add), Add::add)
    }
}

impl Sub for Exact {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(&other, |terms| over_one_divisor(terms, i128::checked_sub), Sub::sub)
    }
}

impl Mul for Exact {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.combine(&other, |[a, b, c, d]| a.checked_mul(c).zip(b.checked_mul(d)), Mul::mul)
    }
}

impl Div for Exact {
    type Output = Self;

    /// Panics for a divisor of 0.
    fn div(self, other: Self) -> Self {
        self.combine(&other, |[a, b, c, d]| a.checked_mul(d).zip(b.checked_mul(c).filter(|it| *it > 0)), Div::div)
    }
}

impl Sum for Exact {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.reduce(Add::add).unwrap_or(Self::ZERO)
    }
}

impl Ord for Exact {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.clone() - other.clone()).0 {
            Form::Small(above, _) => above.cmp(&0),
            Form::Large(large) => (*large).cmp(&BigRational::default()),
        }
    }
}

impl PartialOrd for Exact {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Exact {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Exact {}

impl Default for Exact {
    fn default() -> Self {
        Self::ZERO
    }
}

impl From<Su> for Exact {
    fn from(amount: Su) -> Self {
        Self::new(amount.millionths(), 1_000_000)
    }
}

impl From<Figure> for Exact {
    fn from(figure: Figure) -> Self {
        let (above, below) = figure.fraction();
        Self::new(above, below)
    }
}
