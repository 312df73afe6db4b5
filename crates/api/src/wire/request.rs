//! Writes an operation's fields into a request, and reads them back.

use std::{fmt::Display, str::FromStr};

use hourbook_types::spelling::abridged;
use serde::{Serialize, de::DeserializeOwned};

use crate::errors::ErrorCode;

#[derive(Default)]
pub struct Outgoing {
    pub segment: Option<String>,
    /// Each is encoded, and may be empty.
    pub parameters: Vec<String>,
    /// With its media type.
    pub body: Option<(&'static str, Vec<u8>)>,
}

impl Outgoing {
    pub fn path(&mut self, _: &str, value: &impl Display) {
        self.segment = Some(value.to_string());
    }

    pub fn param(&mut self, name: &str, value: &Option<impl Serialize>) {
        self.query(name, &[(name, value)]);
    }

    pub fn query(&mut self, _: &str, value: &impl Serialize) {
        self.parameters.push(serde_urlencoded::to_string(value).expect("a query is flat"));
    }

    pub fn body(&mut self, _: &str, value: &impl Serialize) {
        self.body = Some(("application/json", serde_json::to_vec(value).expect("every body has a JSON form")));
    }

    pub fn text(&mut self, _: &str, value: &str) {
        self.body = Some(("text/plain", value.into()));
    }
}

pub struct Incoming<'a> {
    /// Decoded.
    pub segment: &'a str,
    pub query: &'a str,
    pub body: &'a [u8],
}

/// A request that does not spell its operation's input.
#[derive(Debug)]
pub struct Malformed {
    pub code: ErrorCode,
    pub detail: String,
}

impl Malformed {
    pub fn in_path(cause: impl Display) -> Self {
        Self { code: ErrorCode::BadRequest, detail: format!("in the path: {cause}") }
    }

    pub fn in_query(cause: impl Display) -> Self {
        Self { code: ErrorCode::BadRequest, detail: abridged(&format!("Failed to deserialize query string: {cause}")) }
    }

    fn in_body(is_syntax: bool, cause: &dyn Display) -> Self {
        let (code, failure) = match is_syntax {
            true => (ErrorCode::BadRequest, "Failed to parse the request body as JSON"),
            false => (ErrorCode::InvalidInput, "Failed to deserialize the JSON body into the target type"),
        };
        Self { code, detail: abridged(&format!("{failure}: {cause}")) }
    }
}

impl Incoming<'_> {
    pub fn path<T: FromStr<Err: Display>>(&self, _: &str) -> Result<T, Malformed> {
        self.segment.parse().map_err(Malformed::in_path)
    }

    pub fn param<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Malformed> {
        let Some(pair) = self.pair(name)? else { return Ok(None) };
        let read = serde_urlencoded::from_str::<Vec<(String, T)>>(pair);
        Ok(read.map_err(|cause| Malformed::in_query(format_args!("{name}: {cause}")))?.pop().map(|(_, value)| value))
    }

    fn pair(&self, name: &str) -> Result<Option<&str>, Malformed> {
        let is_named = |pair: &&str| form_urlencoded::parse(pair.as_bytes()).any(|(key, _)| key == name);
        let mut pairs = self.query.split('&').filter(is_named);
        match (pairs.next(), pairs.next()) {
            (first, None) => Ok(first),
            _ => Err(Malformed::in_query(format_args!("duplicate field `{name}`"))),
        }
    }

    pub fn query<T: DeserializeOwned>(&self, _: &str) -> Result<T, Malformed> {
        let pairs = serde_urlencoded::Deserializer::new(form_urlencoded::parse(self.query.as_bytes()));
        serde_path_to_error::deserialize(pairs).map_err(Malformed::in_query)
    }

    pub fn body<T: DeserializeOwned>(&self, _: &str) -> Result<T, Malformed> {
        let mut json = serde_json::Deserializer::from_slice(self.body);
        let value = serde_path_to_error::deserialize(&mut json);
        let value = value.map_err(|cause| Malformed::in_body(!cause.inner().is_data(), &cause))?;
        json.end().map(|()| value).map_err(|cause| Malformed::in_body(true, &cause))
    }

    pub fn text(&self, _: &str) -> Result<String, Malformed> {
        Ok(String::from_utf8_lossy(self.body).into())
    }
}
