//! Addresses, in which every name is percent-encoded.

use std::fmt::{Display, Write};

use axum::http::Uri;
use maud::{Markup, html};
use serde::Serialize;
use serde_json::Value;

const MAX_LOCAL_BYTES: usize = 1_500;

pub fn path(segments: &[&str]) -> String {
    let mut path = String::new();
    for segment in segments {
        path.push('/');
        // A browser would drop these two, and so name another page.
        for byte in if matches!(*segment, "." | "..") { "..." } else { segment }.bytes() {
            if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
                path.push(byte.into());
            } else {
                _ = write!(path, "%{byte:02X}");
            }
        }
    }
    if path.is_empty() { "/".into() } else { path }
}

/// `query` is a struct, a JSON object or a list of pairs. What is `None` or null is left out.
pub fn link(segments: &[&str], query: &impl Serialize) -> String {
    let query = serde_json::to_value(query).expect("a query is plain data");
    let pairs: Vec<(Value, Value)> = match query {
        Value::Null => Vec::new(),
        Value::Object(fields) => fields.into_iter().map(|(name, value)| (name.into(), value)).collect(),
        pairs => serde_json::from_value(pairs).expect("a query is named values"),
    };
    let given: Vec<_> = pairs.into_iter().filter(|(_, value)| !value.is_null()).collect();
    with_query(&path(segments), &serde_urlencoded::to_string(given).expect("a query is flat"))
}

fn with_query(path: &str, query: &str) -> String {
    if query.is_empty() { path.into() } else { format!("{path}?{query}") }
}

/// The page at `uri`, with these parameters set or taken out.
pub fn changed(uri: &Uri, changes: &[(&str, Option<&str>)]) -> String {
    let given: Vec<(String, String)> = serde_urlencoded::from_str(uri.query().unwrap_or_default()).unwrap_or_default();
    let kept = given.iter().filter(|(name, value)| !value.is_empty() && changes.iter().all(|change| change.0 != name));
    let kept = kept.map(|(name, value)| (name.as_str(), value.as_str()));
    let pairs: Vec<_> = kept.chain(changes.iter().filter_map(|(name, value)| Some((*name, (*value)?)))).collect();
    with_query(uri.path(), &serde_urlencoded::to_string(pairs).expect("pairs of text are a query"))
}

/// Links to the first page of a list and to the next, by the parameter `cursor`.
pub fn paging(uri: &Uri, next: Option<&str>) -> Markup {
    let is_first = !uri.query().unwrap_or_default().split('&').any(|pair| pair.starts_with("cursor="));
    html! {
        @if !is_first || next.is_some() {
            .actions.paging {
                @if !is_first { a.button.quiet href=(changed(uri, &[("cursor", None)])) { "First page" } }
                @if next.is_some() {
                    a.button.quiet rel="next" href=(changed(uri, &[("cursor", next)])) { "Next page" }
                }
            }
        }
    }
}

pub fn project_path(number: u32) -> String {
    format!("/projects/{number}")
}

pub fn account_link(name: impl Display) -> Markup {
    html! { a href=(path(&["accounts", &name.to_string()])) { (name) } }
}

/// `to` if it is a path on this site, or else the home page. Browsers read `\` as `/`, and drop tabs and line ends.
pub fn local(to: Option<&str>) -> &str {
    let is_plain = |to: &str| to.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    to.filter(|to| to.starts_with('/') && !to.starts_with("//") && to.len() <= MAX_LOCAL_BYTES && is_plain(to))
        .unwrap_or("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_changes_the_shape_of_an_address() {
        let query = serde_json::json!({ "user": "a&b=c", "to": null, "limit": 5 });
        assert_eq!(
            link(&["accounts", "a/b?c é", ".."], &query),
            "/accounts/a%2Fb%3Fc%20%C3%A9/...?user=a%26b%3Dc&limit=5"
        );
        assert_eq!(link(&[], &()), "/");
        assert_eq!(link(&["jobs"], &[("user", "ines")]), "/jobs?user=ines");
    }
}
