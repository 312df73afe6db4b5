//! A SHA-256 that stands in the journal for bytes that must stay out of it.

use std::{fmt, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::spelling::{Misspelt, spelt};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub struct Digest(pub [u8; 32]);

impl FromStr for Digest {
    type Err = Misspelt;

    fn from_str(text: &str) -> Result<Self, Misspelt> {
        hex::FromHex::from_hex(text).map(Self).map_err(|_| Misspelt::new(text, "a SHA-256: write 64 hex digits"))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

spelt!(Digest, "a SHA-256 in hex");
