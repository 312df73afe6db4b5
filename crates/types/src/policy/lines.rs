//! Finds the line of a policy file that a fault is on.

use std::collections::BTreeMap;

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
        Self { message: format!("line {}: {}", line_of(start, text), self.message), ..self }
    }
}

fn line_of(start: usize, text: &str) -> usize {
    text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1
}

/// TOML takes two spellings of a name for two keys, of which the policy would keep only one.
pub(super) fn check_spellings(text: &str) -> Result<(), BadPolicy> {
    let Ok(root) = DeTable::parse(text) else { return Ok(()) };
    let root = DeValue::Table(root.into_inner());
    let mut values = vec![("", &root)];
    while let Some((within, value)) = values.pop() {
        values.extend(value.as_array().into_iter().flatten().map(|item| (within, item.get_ref())));
        let mut names = BTreeMap::new();
        for (key, inner) in value.as_table().into_iter().flatten() {
            let name = key.get_ref().trim().to_lowercase();
            let name = if within == "units" { name.replace([' ', '-'], "_") } else { name };
            if let Some(other) = names.insert(name, key) {
                let line = line_of(key.span().start.max(other.span().start), text);
                let message =
                    format!("line {line}: {} and {} are one name; give it once", other.get_ref(), key.get_ref());
                return Err(BadPolicy::of_file(message));
            }
            values.push((key.get_ref(), inner.get_ref()));
        }
    }
    Ok(())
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
