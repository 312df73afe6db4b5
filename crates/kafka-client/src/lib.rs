//! librdkafka's clients, with their errors turned into causes and remedies.
//!
//! A call that fails mostly says only that it timed out. The cause, such as a wrong password, comes apart from it, as an
//! event that a poll hands to the client's context. [`Diagnostics`] is that context, and joins the two into a [`Fault`].

mod diagnostics;
mod fault;
mod producer;

use std::time::Duration;

use rdkafka::{
    ClientConfig, ClientContext, client::Client, config::FromClientConfigAndContext, error::KafkaError,
    metadata::Metadata,
};

pub use self::{
    diagnostics::Diagnostics,
    fault::{Fault, Right, is_connection_error},
    producer::Producer,
};

/// How long a broker has to answer a question about topics or offsets.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

/// A setting that librdkafka refuses. It never shows the value, which may be a password.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(String);

/// Makes a client, which connects only when it is first used.
pub fn create<C: ClientContext, T: FromClientConfigAndContext<C>>(
    config: &ClientConfig,
    context: C,
) -> Result<T, SettingsError> {
    // Left to itself, OpenSSL frees its locks as the process exits, under the threads of a client that is still closing.
    #[cfg(feature = "tls")]
    openssl_sys::init();
    config.create_with_context(context).map_err(|error| {
        let mut cause = match error {
            KafkaError::ClientConfig(_, cause, key, _) => format!("{key}: {cause}"),
            other => other.to_string(),
        };
        if !cfg!(feature = "tls") && (cause.contains("SSL") || cause.contains("SASL")) {
            cause.push_str("; build with `--features kafka-tls` for TLS and SCRAM");
        }
        SettingsError(cause)
    })
}

/// The metadata of one topic. A broker's complaint about the topic is an error too.
pub fn describe_topic(client: &Client<impl ClientContext>, topic: &str) -> Result<Metadata, KafkaError> {
    let metadata = client.fetch_metadata(Some(topic), REQUEST_TIMEOUT)?;
    match metadata.topics().iter().find_map(|topic| topic.error()) {
        Some(error) => Err(KafkaError::MetadataFetch(error.into())),
        None => Ok(metadata),
    }
}
