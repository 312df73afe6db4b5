//! The kinds of credit. They never mix.

use std::{cmp::Ordering, fmt, hash, io, str::FromStr};

use arrayvec::ArrayString;
use borsh::{BorshDeserialize, BorshSerialize};

use crate::spelling::{ParseError, as_text};

/// Beancount's limit for a commodity.
const MAX_BYTES: usize = 24;

/// A kind of credit, by its name in any letter case. Nearly every posting is in SU, so that has the empty name.
#[derive(Default, Clone, Copy)]
pub struct Unit(ArrayString<MAX_BYTES>);

impl Unit {
    /// What a rate draws on if it names no unit.
    pub const SU: Self = Self(ArrayString::new_const());

    pub fn is_su(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_str(&self) -> &str {
        if self.is_su() { "SU" } else { &self.0 }
    }

    /// `None` for SU, which goes without saying.
    pub fn named(self) -> Option<Self> {
        (!self.is_su()).then_some(self)
    }

    /// Its name in capitals, digits and underscores, as accounting programs and file systems want it.
    pub fn code(&self) -> String {
        self.letters().map(|letter| char::from(letter.to_ascii_uppercase())).collect()
    }

    /// A space, a hyphen and an underscore are alike, so that a shell needs no quotes.
    fn letters(&self) -> impl Iterator<Item = u8> {
        self.as_str().bytes().map(|byte| if byte.is_ascii_alphanumeric() { byte.to_ascii_lowercase() } else { b'_' })
    }
}

impl Ord for Unit {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.is_su(), other.is_su()) {
            (false, false) => self.letters().cmp(other.letters()),
            (one, other) => other.cmp(&one),
        }
    }
}

impl PartialOrd for Unit {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Unit {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Unit {}

impl hash::Hash for Unit {
    fn hash<H: hash::Hasher>(&self, hasher: &mut H) {
        self.letters().take(self.0.len()).for_each(|letter| hasher.write_u8(letter));
    }
}

impl FromStr for Unit {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let name = text.trim();
        let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.ends_with(|last: char| last.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -_".contains(&byte));
        let expected =
            "a unit: use up to 24 letters, digits, spaces and hyphens, beginning with a letter, such as gpu-hour";
        let unit = ArrayString::from(name).ok().filter(|_| is_plain).ok_or_else(|| ParseError::new(text, expected))?;
        Ok(if name.eq_ignore_ascii_case("su") { Self::SU } else { Self(unit) })
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Unit({self})")
    }
}

as_text!(Unit, "a kind of credit, such as SU or gpu-hour");

impl BorshSerialize for Unit {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        writer.write_all(&[self.0.len() as u8])?;
        writer.write_all(self.0.as_bytes())
    }
}

impl BorshDeserialize for Unit {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let mut bytes = [0; MAX_BYTES];
        let name = bytes.get_mut(..u8::deserialize_reader(reader)?.into()).ok_or(io::ErrorKind::InvalidData)?;
        reader.read_exact(name)?;
        let name = str::from_utf8(name).ok().and_then(|name| ArrayString::from(name).ok());
        name.map(Self).ok_or(io::ErrorKind::InvalidData.into())
    }
}
