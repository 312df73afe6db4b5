//! Names that come from Slurm or from people.

use std::{borrow::Borrow, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};
use compact_str::CompactString;
use serde::Serialize;

use crate::spelling::{ParseError, as_text};

macro_rules! name {
    ($(#[$doc:meta])* $type:ident, $longest_bytes:literal, $case:expr, $description:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, BorshSerialize, BorshDeserialize)]
        #[derive(derive_more::Display)]
        pub struct $type(CompactString);

        impl $type {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $type {
            type Err = ParseError;

            fn from_str(text: &str) -> Result<Self, ParseError> {
                // Nearly every name is one plain word, which is far quicker to tell by its bytes.
                let is_word = text.bytes().all(|byte| byte.is_ascii_graphic());
                let name: CompactString = $case(if is_word { text } else { text.trim() });
                if name.is_empty() || name.len() > $longest_bytes || (!is_word && name.contains(char::is_control)) {
                    let expected = concat!($description, ": use 1 to ", $longest_bytes, " bytes and no control characters");
                    return Err(ParseError::new(text, expected));
                }
                Ok(Self(name))
            }
        }

        impl Borrow<str> for $type {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        as_text!(@read $type, $description);
    };
}

/// Nearly every name is lower-case already, and copying is several times quicker than converting.
fn lower_cased(text: &str) -> CompactString {
    let is_plain = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    if is_plain { CompactString::new(text) } else { CompactString::from_str_to_lowercase(text) }
}

name!(
    /// An account, lower-cased as Slurm does.
    AccountName, 128, lower_cased, "an account name"
);
name!(
    /// A cluster, QOS, GPU type, account kind or token, lower-cased.
    Label, 128, lower_cased, "a name"
);
name!(
    /// A user, partition, node list or reason, with its case kept.
    Text, 4096, CompactString::new, "a line of text"
);

impl AccountName {
    /// The top of Slurm's tree.
    pub const ROOT: Self = Self(CompactString::const_new("root"));
    /// Where runs that Slurm reported without an account are booked.
    pub const NONE: Self = Self(CompactString::const_new("(none)"));
}

impl Label {
    /// The type of GPUs that Slurm counted without one.
    pub const UNTYPED: Self = Self(CompactString::const_new("untyped"));
}

impl Text {
    /// Any text made to fit: control characters become spaces and the rest is cut at 500 characters.
    pub fn fitted(text: &str) -> Self {
        let fitted: String = text.chars().take(500).map(|c| if c.is_control() { ' ' } else { c }).collect();
        fitted.parse().unwrap_or(Self(CompactString::const_new("?")))
    }
}
