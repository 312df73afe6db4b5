//! What a browser sends: a posted form, or a query. In both, an empty field is one that was left out.

use std::str::FromStr;

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
};
use hourbook_app::figures::grouped;
use hourbook_types::Su;
use serde::de::DeserializeOwned;

use super::Trouble;

pub const CSRF_FIELD: &str = "_csrf";
pub const NONCE_FIELD: &str = "_nonce";
/// Tells a refused form from the others on its page.
pub const MARK_FIELD: &str = "_form";
/// The page that it is on.
pub const BACK_FIELD: &str = "_back";

/// A posted form, whose CSRF token the gate has checked.
#[derive(Clone, Default)]
pub(super) struct Sent(Vec<(String, String)>);

impl Sent {
    pub fn parse(encoded: &[u8]) -> Self {
        let mut fields: Vec<(String, String)> = serde_urlencoded::from_bytes(encoded).unwrap_or_default();
        fields.retain(|(_, value)| !value.trim().is_empty());
        Self(fields)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.0.insert(0, (name.into(), value.into()));
        self
    }

    /// As it was typed, for a field of many lines.
    pub fn untrimmed(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|field| field.0 == name).map(|field| field.1.as_str())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.untrimmed(name).map(str::trim)
    }

    pub fn is_ticked(&self, name: &str) -> bool {
        self.text(name).is_some()
    }

    pub fn optional<T: FromStr<Err: ToString>>(&self, name: &str) -> Result<Option<T>, Trouble> {
        // Names and reasons are one line, but a reason may be typed in a box of several.
        let line = self.text(name).map(|text| text.replace("\r\n", " ").replace(['\n', '\t'], " "));
        line.map(|line| line.parse().map_err(|wrong| Trouble::field(name, wrong))).transpose()
    }

    pub fn required<T: FromStr<Err: ToString>>(&self, name: &str) -> Result<T, Trouble> {
        self.optional(name)?.ok_or_else(|| missing(name))
    }

    /// Any number, which may have commas between its thousands.
    pub fn number<T: FromStr<Err: ToString>>(&self, name: &str) -> Result<Option<T>, Trouble> {
        let Some(typed) = self.text(name) else { return Ok(None) };
        let plain = typed.replace(',', "");
        // Much of the world means one and a half by 1,5. It must not become fifteen.
        if plain != typed && !(typed.is_ascii() && grouped(&plain) == typed && !typed.starts_with('0')) {
            return Err(Trouble::field(name, "use commas only between thousands and a point for decimals: 20,000.5"));
        }
        plain.parse().map(Some).map_err(|wrong| Trouble::field(name, wrong))
    }

    pub fn amount(&self, name: &str) -> Result<Option<Su>, Trouble> {
        self.number(name)
    }

    pub fn required_amount(&self, name: &str) -> Result<Su, Trouble> {
        self.amount(name)?.ok_or_else(|| missing(name))
    }
}

pub(super) fn in_path<T: FromStr<Err: std::fmt::Display>>(segment: &str) -> Result<T, Trouble> {
    segment.parse().map_err(|cause| Trouble::new(StatusCode::BAD_REQUEST, format!("in the address: {cause}")))
}

fn missing(name: &str) -> Trouble {
    Trouble::field(name, "this is needed; fill it in")
}

impl<S: Send + Sync> FromRequestParts<S> for Sent {
    type Rejection = Trouble;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Trouble> {
        parts.extensions.get().cloned().ok_or_else(|| Trouble::internal("no form was posted"))
    }
}

/// The page's query. A handler may take several, each with its own fields.
pub(super) struct Filters<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Filters<T> {
    type Rejection = Trouble;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Trouble> {
        let Sent(fields) = Sent::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let trimmed: Vec<_> = fields.iter().map(|(name, value)| (name, value.trim())).collect();
        let query = serde_urlencoded::to_string(trimmed).map_err(Trouble::internal)?;
        let pairs = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
        serde_path_to_error::deserialize(pairs).map(Self).map_err(|wrong| {
            let cause = wrong.inner().to_string();
            // The standard library's words for these mean nothing to a reader.
            let is_of_number =
                ["invalid digit", "number too", "number would"].iter().any(|words| cause.starts_with(words));
            let cause = if is_of_number { "give a whole number, in digits".into() } else { cause };
            Trouble { status: StatusCode::BAD_REQUEST, ..Trouble::field(&wrong.path().to_string(), cause) }
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn commas_count_only_between_thousands() {
        let read = |typed| super::Sent::parse(format!("su={typed}").as_bytes()).number::<f64>("su").ok();
        assert_eq!(["20,000", "+1,234,567.5+", ""].map(read), [Some(Some(20e3)), Some(Some(1_234_567.5)), Some(None)]);
        assert_eq!(["1,5", "0,500", "1.000,5", "é,ééé"].map(read), [None; 4]);
    }
}
