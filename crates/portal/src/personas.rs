//! The people whom the demo's visitor may be.

use super::cookies::random_word;

/// A made-up person.
pub struct Persona {
    pub role: &'static str,
    pub login: &'static str,
    /// The page that shows best what they do.
    pub page: &'static str,
}

pub struct Demo {
    pub(super) key: String,
    /// The link signs in as the first.
    pub(super) cast: &'static [Persona],
}

impl Demo {
    pub fn new(cast: &'static [Persona]) -> Self {
        Self { key: random_word(), cast }
    }

    /// The path and query of the link.
    pub fn entrance(&self) -> String {
        format!("/demo?key={}", self.key)
    }
}
