//! The `[warnings]` table of the service's settings, as it is written.

use std::{fmt, path::PathBuf};

use anyhow::{Context, bail};
use hourbook_reports::warnings::{Thresholds, WarningKind};
use hourbook_types::AccountName;
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The least time between two digests to one recipient.
    pub digest_seconds: u32,
    /// Whether owners, managers and approvers are told too, at the address in their contact.
    pub tell_people: bool,
    pub thresholds: Thresholds,
    pub smtp: Option<Smtp>,
    pub recipients: Vec<Listed>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            digest_seconds: 3_600,
            tell_people: false,
            thresholds: Thresholds::default(),
            smtp: None,
            recipients: Vec::new(),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Smtp {
    pub host: String,
    pub port: Option<u16>,
    #[serde(default)]
    pub security: Security,
    pub from: String,
    pub user: Option<String>,
    pub password: Option<Secret>,
    pub password_file: Option<PathBuf>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Security {
    None,
    #[default]
    Starttls,
    Tls,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listed {
    pub email: Option<String>,
    /// Its path may be all that protects it.
    pub webhook: Option<Secret>,
    pub secret: Option<Secret>,
    pub secret_file: Option<PathBuf>,
    pub kinds: Option<Vec<WarningKind>>,
    pub subtree: Option<AccountName>,
}

/// Text that no message may quote.
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("(secret)")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The usual message would quote a password that was written as a number.
        String::deserialize(deserializer).map(Self).map_err(|_| serde::de::Error::custom("put the value in quotes"))
    }
}

impl Secret {
    /// From the setting `key`, or from the file that `key_file` names.
    pub fn given(key: &str, inline: Option<Self>, file: Option<PathBuf>) -> anyhow::Result<Option<Self>> {
        let Some(path) = file else { return Ok(inline) };
        if inline.is_some() {
            bail!("give {key} or {key}_file, not both");
        }
        let text =
            crate::settings_file::read(&path).with_context(|| format!("{key}_file: cannot read {}", path.display()))?;
        match text.trim_end_matches(['\r', '\n']) {
            "" => bail!("{key}_file: {} is empty", path.display()),
            secret => Ok(Some(Self(secret.into()))),
        }
    }
}
