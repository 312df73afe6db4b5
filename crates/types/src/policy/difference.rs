//! What one policy changes in another, setting by setting.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Policy;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    /// Its dotted key. A table in a list is named by its partitions.
    pub setting: String,
    /// Null where it is not set.
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Policy {
    pub fn differences(&self, new: &Self) -> Vec<Difference> {
        let mut settings: BTreeMap<String, [Option<String>; 2]> = BTreeMap::new();
        for (side, policy) in [self, new].into_iter().enumerate() {
            let json = serde_json::to_value(policy).expect("every policy has a JSON form");
            flatten("", &json, &mut |key, value| settings.entry(key).or_default()[side] = Some(value));
        }
        let changed = settings.into_iter().filter(|(_, [before, after])| before != after);
        changed.map(|(setting, [before, after])| Difference { setting, before, after }).collect()
    }
}

fn flatten(key: &str, value: &Value, found: &mut impl FnMut(String, String)) {
    match value {
        Value::Object(table) if !table.is_empty() => {
            table
                .iter()
                .for_each(|(name, inner)| flatten(format!("{key}.{name}").trim_start_matches('.'), inner, found));
        }
        Value::Array(tables) if tables.iter().any(Value::is_object) => {
            let mut names = Vec::new();
            for (place, table) in tables.iter().enumerate() {
                let name = table.get("partitions").map(text).filter(|name| !names.contains(name));
                names.push(name.unwrap_or_else(|| format!("[{}]", place + 1)));
                flatten(&format!("{key}{}", names[place]), table, found);
            }
            // The first that fits decides, so their order is a setting too.
            found(format!("{key} in order"), names.join(" "));
        }
        plain => found(key.into(), text(plain)),
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(text).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}
