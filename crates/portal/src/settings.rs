//! The `[portal]` table of the service's settings.

use anyhow::Context;
use reqwest::Url;
use serde::Deserialize;

use super::{
    Demo,
    oidc::{OidcSettings, Provider},
};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Where people's browsers find the portal.
    pub url: Option<PublicUrl>,
    pub oidc: Option<OidcSettings>,
}

/// The settings once they are checked, or the demo's.
#[derive(Default)]
pub struct Setup {
    pub(super) url: Option<PublicUrl>,
    pub(super) provider: Option<Provider>,
    pub(super) demo: Option<Demo>,
}

impl Setup {
    pub fn new(Settings { url, oidc }: Settings) -> anyhow::Result<Self> {
        let provider = oidc.map(|oidc| {
            let url = url.as_ref().context("also give url in [portal], to which the provider sends people back")?;
            Provider::new(oidc, url.origin())
        });
        Ok(Self { provider: provider.transpose().context("in [portal.oidc]")?, url, demo: None })
    }

    pub fn for_demo(demo: Demo) -> Self {
        Self { demo: Some(demo), ..Self::default() }
    }

    pub(super) fn is_https(&self) -> bool {
        self.url.as_ref().is_some_and(|url| url.origin().starts_with("https:"))
    }
}

/// A scheme, a host and perhaps a port.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct PublicUrl(String);

impl PublicUrl {
    /// Without a slash at the end.
    pub fn origin(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for PublicUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let origin = url.and_then(|url| {
            let origin = url.origin().ascii_serialization();
            (url.as_str() == format!("{origin}/")).then_some(origin)
        });
        origin.map(Self).ok_or("write the portal's url without a path, such as https://hourbook.example.edu")
    }
}
