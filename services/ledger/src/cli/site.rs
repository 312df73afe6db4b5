//! What a centre sets once on its login nodes, so that users set up nothing.

use std::{env, io::ErrorKind, path::PathBuf};

use anyhow::Context;
use serde::Deserialize;

const USUAL_PATH: &str = "/etc/hourbook/client.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Site {
    /// One address, or a list of them.
    #[serde(deserialize_with = "addresses")]
    pub server: Option<String>,
    pub munge_socket: Option<PathBuf>,
}

fn addresses<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(Some(Vec::from_iter(hourbook_kafka::list(deserializer)?.iter().map(|it| it.as_str())).join(",")))
}

impl Site {
    /// Only the usual file may be absent.
    pub fn read() -> anyhow::Result<Self> {
        let named = env::var_os("HOURBOOK_CLIENT_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = named.clone().unwrap_or_else(|| USUAL_PATH.into());
        let site = match hourbook_app::settings_file::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && named.is_none() => return Ok(Self::default()),
            text => text.map_err(anyhow::Error::from).and_then(|text| Ok(toml::from_str(&text)?)),
        };
        site.with_context(|| format!("cannot read the site's settings in {}", path.display()))
    }
}
