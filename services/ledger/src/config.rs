//! The service's settings. They say how it runs; what it charges is the policy's business.

use std::path::PathBuf;

use anyhow::{anyhow, bail};
use serde::Deserialize;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:8470";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub data: Option<PathBuf>,
    pub listen: Option<String>,
    /// As `--plain-http`.
    pub plain_http: bool,
    /// As `--follow`.
    pub follow: bool,
    /// As `--standby`.
    pub standby: bool,
    pub tls: hourbook_server::connections::TlsFiles,
    pub clients: hourbook_server::connections::Limits,
    pub warnings: hourbook_app::warnings::Settings,
    pub kafka: hourbook_kafka::Kafka,
    pub munge: MungeSettings,
    pub portal: hourbook_portal::Settings,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MungeSettings {
    /// Whether the cluster's users may sign in without a token.
    pub enabled: bool,
    pub socket: Option<PathBuf>,
}

impl Default for MungeSettings {
    fn default() -> Self {
        Self { enabled: true, socket: None }
    }
}

impl Config {
    pub fn from_toml(text: &str) -> anyhow::Result<Self> {
        if text.len() as u64 > hourbook_app::settings_file::MAX_BYTES {
            bail!("it has over 1 MiB; is it the right file?");
        }
        // The parser's own message would quote the line, which may hold a password.
        toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
        })
    }
}
