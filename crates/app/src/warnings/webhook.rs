//! JSON by POST, signed as the Standard Webhooks specification 1.0.0 has it.

use std::{ops::RangeInclusive, time::Duration};

use anyhow::Context;
use base64::{Engine, engine::general_purpose::STANDARD};
use hourbook_types::Instant;
use reqwest::{Url, blocking::Client, header::CONTENT_TYPE, redirect::Policy};
use ring::hmac;

use super::settings::Secret;

/// For the whole exchange.
const TIMEOUT: Duration = Duration::from_secs(20);
const SECRET_BYTES: RangeInclusive<usize> = 24..=64;

#[derive(Clone)]
pub struct Webhook {
    url: Url,
    key: hmac::Key,
}

impl Webhook {
    pub fn new(url: &Secret, secret: &Secret) -> anyhow::Result<Self> {
        let url = Url::parse(&url.0).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("webhook: give an address that begins with https:// or http://")?;
        let bytes = secret.0.trim().strip_prefix("whsec_").and_then(|encoded| STANDARD.decode(encoded).ok());
        let bytes = bytes.filter(|bytes| SECRET_BYTES.contains(&bytes.len())).context(
            "secret: give whsec_ and 24 to 64 random bytes in base64, as `echo whsec_$(openssl rand -base64 32)` prints",
        )?;
        Ok(Self { url, key: hmac::Key::new(hmac::HMAC_SHA256, &bytes) })
    }

    /// Its scheme, host and port. The rest may be a secret.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub fn post(&self, id: &str, body: &str, now: Instant) -> Result<(), String> {
        match self.answer_to(id, body, now.epoch_seconds()) {
            Ok(status) if status.is_success() => Ok(()),
            Ok(status) if status.is_redirection() => {
                Err(format!("it answered {status}; redirects are not followed, so configure the new address"))
            }
            Ok(status) => Err(format!("it answered {status}")),
            Err(error) => Err(format!("it did not answer: {:#}", anyhow::Error::from(error.without_url()))),
        }
    }

    fn answer_to(&self, id: &str, body: &str, timestamp: i64) -> reqwest::Result<reqwest::StatusCode> {
        let mut builder = Client::builder().timeout(TIMEOUT).redirect(Policy::none());
        if self.url.scheme() == "http" {
            // Loading the machine's certificates fails where it has none.
            builder = builder.tls_certs_only([]).no_proxy();
        }
        let signature = hmac::sign(&self.key, format!("{id}.{timestamp}.{body}").as_bytes());
        let request = builder
            .user_agent(concat!("hourbook/", env!("CARGO_PKG_VERSION")))
            .build()?
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)));
        Ok(request.body(body.to_owned()).send()?.status())
    }
}
