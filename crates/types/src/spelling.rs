//! Values that are written as text and made only by parsing, serde included.

use std::{fmt, marker::PhantomData, str::FromStr};

use serde::de::{self, Deserialize, Visitor};

/// Text that does not spell the value it should.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{} is not {expected}", quoted(.found))]
pub struct ParseError {
    found: String,
    expected: &'static str,
}

impl ParseError {
    /// `expected` completes "… is not", and says what to write instead.
    pub fn new(found: &str, expected: &'static str) -> Self {
        Self { found: found.chars().take(QUOTED_CHARS + 1).collect(), expected }
    }
}

const QUOTED_CHARS: usize = 60;

/// Someone's text as it may appear in a message: short, with control characters escaped.
pub fn quoted(text: &str) -> String {
    let mut chars = text.chars();
    let head: String = chars.by_ref().take(QUOTED_CHARS).collect();
    format!("{head:?}{}", if chars.next().is_some() { "…" } else { "" })
}

/// A parser's complaint quotes whatever it was given, whole. Its two ends say where that is, and what was expected.
pub fn abridged(complaint: &str) -> String {
    const END_BYTES: usize = 800;
    if complaint.len() <= 2 * END_BYTES {
        return complaint.into();
    }
    let (head, tail) =
        (complaint.floor_char_boundary(END_BYTES), complaint.ceil_char_boundary(complaint.len() - END_BYTES));
    format!("{}…{}", complaint[..head].trim_end(), complaint[tail..].trim_start())
}

/// Numbers and TOML's dates count as their spelling, since people leave the quotes off them in TOML and JSON.
pub struct FromStrVisitor<T>(pub &'static str, pub PhantomData<T>);

impl<'de, T: FromStr<Err: fmt::Display>> Visitor<'de> for FromStrVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        // A float keeps 15 digits, and an amount may have six decimals.
        let text = number.to_string();
        if number.abs() >= 1e9 {
            return Err(E::custom("a number this large loses its decimals unless it is in quotes; add them"));
        }
        if text.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count() > 15 {
            return Err(E::custom("a number of over 15 digits loses the last unless it is in quotes; add them"));
        }
        self.visit_str(&text)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        match toml::value::Datetime::deserialize(de::value::MapAccessDeserializer::new(map)) {
            Ok(date) => self.visit_str(&date.to_string()),
            Err(_) => Err(de::Error::invalid_type(de::Unexpected::Map, &self)),
        }
    }
}

/// Makes a type with `Display` and `FromStr` a string in JSON, JSON Schema and OpenAPI.
#[macro_export]
macro_rules! as_text {
    ($type:ident, $description:literal) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
        $crate::spelling::as_text!(@read $type, $description);
    };
    (@read $type:ident, $description:literal) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any($crate::spelling::FromStrVisitor($description, std::marker::PhantomData))
            }
        }
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }
            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                if generator.contract().is_serialize() {
                    schemars::json_schema!({ "type": "string", "description": $description })
                } else {
                    schemars::json_schema!({ "type": ["string", "number"], "description": $description })
                }
            }
        }
        impl utoipa::PartialSchema for $type {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                utoipa::openapi::ObjectBuilder::new()
                    .schema_type(utoipa::openapi::Type::String)
                    .description(Some($description))
                    .into()
            }
        }
        impl utoipa::ToSchema for $type {}
    };
}
pub use as_text;

/// In any case, with spaces around it, and with `-` and `_` alike.
pub fn spells(text: &str, word: &str) -> bool {
    let plain = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    text.trim().bytes().map(plain).eq(word.bytes().map(plain))
}

/// Declares an enum of plain words, spelt the same in JSON, in a query and on the command line.
///
/// A word is taken as a `tt`, since utoipa passes over a `rename` that is given a `literal`.
#[macro_export]
macro_rules! words {
    ($(#[$meta:meta])* $type:ident { $($(#[$doc:meta])* $variant:ident = $word:tt),+ $(,)? }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        $(#[$meta])*
        pub enum $type {
            $($(#[$doc])* #[serde(rename = $word)] $variant),+
        }

        impl $type {
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(self.word())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::spelling::ParseError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let found = Self::ALL.iter().copied().find(|known| $crate::spelling::spells(text, known.word()));
                found.ok_or_else(|| Self::Err::new(text, concat!("one of:", $(" ", $word),+)))
            }
        }
    };
}

/// For a field that has a JSON form and no Borsh one.
pub fn write_json<T: serde::Serialize>(value: &T, writer: &mut impl std::io::Write) -> std::io::Result<()> {
    borsh::to_writer(writer, &serde_json::to_vec(value)?)
}

pub fn read_json<T: serde::de::DeserializeOwned>(reader: &mut impl std::io::Read) -> std::io::Result<T> {
    let json: Vec<u8> = borsh::BorshDeserialize::deserialize_reader(reader)?;
    Ok(serde_json::from_slice(&json)?)
}
