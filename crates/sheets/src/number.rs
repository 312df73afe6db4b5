//! Numbers as a spreadsheet shows them.

use hourbook_types::{Currency, words};
use rust_decimal::Decimal;

words! {
    /// What comes before the decimals.
    DecimalMark { Point = "point", Comma = "comma" }
}

const SIGNS: [char; 6] = Currency::SIGNS;
/// Listed, since other letters beside a number may scale it, as in "12 mil".
const CODES: [&str; 16] =
    ["usd", "eur", "gbp", "aud", "cad", "nzd", "chf", "jpy", "cny", "inr", "sek", "nok", "dkk", "pln", "brl", "sgd"];

/// Of a heading such as `Price (EUR)`, `price [sek]` or `Price €`, in capitals.
pub(crate) fn currency_in(heading: &str) -> Option<String> {
    let unit = heading.split_once(['(', '[']).map(|(_, unit)| unit.matches(char::is_alphabetic).collect::<String>());
    let code = unit.filter(|code| code.len() == 3).map(|code| code.to_uppercase());
    code.or_else(|| heading.matches(SIGNS).next().map(String::from))
}

/// `1.5` and `T`, from `1.5T`. A quota report marks a size that is over its limit with a star.
pub(crate) fn split_unit(cell: &str) -> (&str, &str) {
    let cell = cell.trim().trim_end_matches('*');
    let number = cell.trim_end_matches(char::is_alphabetic);
    (number.trim(), &cell[number.len()..])
}

/// A number taken apart, before its marks have a meaning.
pub(crate) struct Number {
    is_negative: bool,
    digits: String,
    /// Its sign or code, in capitals.
    pub currency: Option<String>,
}

impl Number {
    pub fn of(cell: &str) -> Option<Self> {
        let cell = Some(cell).filter(|cell| cell.len() <= 60)?.replace(['−', '–'], "-").to_lowercase();
        let first = cell.find(|c: char| c.is_ascii_digit() || matches!(c, '.' | ','))?;
        let last = cell.rfind(|c: char| c.is_ascii_digit())?;
        let digits = cell.get(first..=last)?.replace(|c: char| c.is_whitespace() || matches!(c, '\'' | '’'), " ");
        let around = format!("{}{}", &cell[..first], cell[last + 1..].trim_start_matches('.'));
        let signs: String = around.matches(['-', '+', '(', ')']).collect();
        let unit = around.replace(|c: char| c.is_whitespace() || "-+()".contains(c), "");
        let is_currency = CODES.contains(&unit.as_str())
            || unit.strip_suffix(SIGNS).is_some_and(|country| ["", "us", "a", "au", "c", "ca"].contains(&country));
        let is_sound = ["", "+", "-", "()"].contains(&signs.as_str())
            && (is_currency || ["", "su", "sus"].contains(&unit.as_str()));
        let is_negative = matches!(signs.as_str(), "-" | "()");
        is_sound.then(|| Self { is_negative, digits, currency: is_currency.then(|| unit.to_uppercase()) })
    }

    /// A spreadsheet shows a number so when it does not fit its cell, and drops its last digits.
    pub fn has_exponent(&self) -> bool {
        self.digits.contains('e')
    }

    /// Rounded half to even to six places, since a spreadsheet's 0.30000000000000004 means 0.3.
    pub fn decimal(&self, mark: DecimalMark) -> Option<Decimal> {
        let decimal = match self.digits.split_once('e') {
            // It has no thousands marks, so either mark is the decimal one.
            Some((digits, exponent)) => {
                let exponent = exponent.parse::<i8>().ok().filter(|exponent| (-20..=20).contains(exponent))?;
                Decimal::from_scientific(&format!("{}e{exponent}", digits.replace(',', "."))).ok()?
            }
            None => self.written_out(mark)?,
        };
        Some(if self.is_negative { Decimal::ZERO - decimal } else { decimal }.round_dp(6).normalize())
    }

    fn written_out(&self, mark: DecimalMark) -> Option<Decimal> {
        let (point, thousands) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
        let (whole, decimals) = self.digits.split_once(point).unwrap_or((&self.digits, "0"));
        let groups: Vec<&str> = whole.split([thousands, ' ']).collect();
        let is_grouped = match groups[..] {
            // India groups by two above the thousands.
            [first, ref middle @ .., last] => {
                (1..=3).contains(&first.len())
                    && !first.starts_with('0')
                    && last.len() == 3
                    && [2, 3].iter().any(|width| middle.iter().all(|group| group.len() == *width))
            }
            _ => true,
        };
        let whole = groups.concat();
        let is_plain = whole.bytes().chain(decimals.bytes()).all(|byte| byte.is_ascii_digit());
        format!("0{whole}.{decimals}").parse().ok().filter(|_| is_grouped && is_plain)
    }

    /// The mark, if only one reads it.
    pub fn shows(&self) -> Option<DecimalMark> {
        match (self.decimal(DecimalMark::Point), self.decimal(DecimalMark::Comma)) {
            (Some(_), None) => Some(DecimalMark::Point),
            (None, Some(_)) => Some(DecimalMark::Comma),
            _ => None,
        }
    }
}
