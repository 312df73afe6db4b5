//! Finds the line of a policy file that a fault is on.

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::BadPolicy;
use crate::spelling::spells;

impl BadPolicy {
    /// With the line of its setting or, if the file leaves that out, of the nearest table around it.
    pub(super) fn placed_in(self, text: &str) -> Self {
        let root = DeTable::parse(text).ok().map(|root| DeValue::Table(root.into_inner()));
        let Some(start) = root.and_then(|root| start_of(&self.field, &root)) else { return self };
        let line = text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
        Self { message: format!("line {line}: {}", self.message), ..self }
    }
}

fn start_of(field: &str, value: &DeValue) -> Option<usize> {
    let (inner, rest) = step(field.trim_start_matches(['.', ',', ' ']), value)?;
    start_of(rest, inner.get_ref()).or(Some(inner.span().start))
}

/// What `field` begins by naming, and the rest of `field`. A name may itself have dots.
fn step<'a, 'b>(field: &'a str, value: &'b DeValue<'b>) -> Option<(&'b Spanned<DeValue<'b>>, &'a str)> {
    match value {
        DeValue::Array(items) => {
            let numbered = field.strip_prefix("number ")?;
            let (number, rest) = numbered.split_once(',').unwrap_or((numbered, ""));
            Some((items.get(number.parse::<usize>().ok()?.checked_sub(1)?)?, rest))
        }
        DeValue::Table(table) => table.iter().find_map(|(key, inner)| {
            let (name, rest) = field.split_at_checked(key.get_ref().len())?;
            (spells(name, key.get_ref()) && (rest.is_empty() || rest.starts_with(['.', ',']))).then_some((inner, rest))
        }),
        _ => None,
    }
}
