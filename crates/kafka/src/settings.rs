//! The `[kafka]` table of the service's settings.

use std::collections::BTreeMap;

use anyhow::bail;
use hourbook_types::{Label, Text};
use serde::Deserialize;

#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kafka {
    #[serde(deserialize_with = "list")]
    pub brokers: Vec<Text>,
    #[serde(deserialize_with = "list")]
    pub topics: Vec<Text>,
    pub journal_topic: Option<Text>,
    /// The group that offsets are committed to, for monitoring.
    pub group: Option<Text>,
    /// For messages that name no cluster.
    pub cluster: Option<Label>,
    /// librdkafka's own, such as those for TLS and SASL.
    pub settings: toml::Table,
}

/// A list, or one string with commas as Kafka's own tools take it.
pub fn list<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Text>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "give a list of names, such as [\"a\", \"b\"]")]
    enum List {
        Items(Vec<Text>),
        Joined(String),
    }
    match List::deserialize(deserializer)? {
        List::Items(items) => Ok(items),
        List::Joined(text) => text.split(',').map(|item| item.parse().map_err(serde::de::Error::custom)).collect(),
    }
}

impl Kafka {
    pub fn check(&self) -> anyhow::Result<()> {
        let mut topics = self.topics.iter().chain(&self.journal_topic).peekable();
        if self.brokers.is_empty() != topics.peek().is_none() {
            bail!(
                "Kafka needs both brokers and topics: give --brokers with --topic or --journal-topic, or the same in the [kafka] table"
            );
        }
        let legal = |topic: &&Text| {
            topic.as_str().len() <= 249
                && topic.as_str().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        if let Some(topic) = topics.find(|topic| !legal(topic)) {
            bail!("{topic} cannot be a topic: Kafka allows up to 249 letters, digits, dots, underscores and hyphens");
        }
        Ok(())
    }

    /// By their dotted names, which TOML reads as nested tables unless they are quoted.
    pub fn flat_settings(&self) -> BTreeMap<String, String> {
        fn flatten(prefix: &str, table: &toml::Table, flat: &mut BTreeMap<String, String>) {
            for (key, value) in table {
                match value {
                    toml::Value::Table(inner) => flatten(&format!("{prefix}{key}."), inner, flat),
                    toml::Value::String(text) => _ = flat.insert(format!("{prefix}{key}"), text.clone()),
                    other => _ = flat.insert(format!("{prefix}{key}"), other.to_string()),
                }
            }
        }
        let mut flat = BTreeMap::new();
        flatten("", &self.settings, &mut flat);
        flat
    }
}
