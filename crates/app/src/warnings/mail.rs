//! Plain-text mail through one SMTP server.

use std::{net::IpAddr, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use hourbook_types::Text;
use lettre::{
    Address, Message, SmtpTransport, Transport,
    message::{
        Mailbox,
        header::{ContentType, HeaderName, HeaderValue, MIME_VERSION_1_0},
    },
    transport::smtp::{
        self,
        authentication::Credentials,
        client::{Tls, TlsParameters},
        extension::ClientId,
    },
};

use super::{
    digest::Digest,
    settings::{Secret, Security, Smtp},
};

/// For the connection, and for each reply.
const TIMEOUT: Duration = Duration::from_secs(20);

pub struct Mailer {
    transport: SmtpTransport,
    from: Mailbox,
}

/// A server's reply may quote the recipient, and what is kept or logged must not.
pub struct Failure {
    /// Without the words that look like addresses.
    pub in_full: String,
    /// Without any words of the server's.
    pub impersonal: String,
}

impl Mailer {
    pub fn new(Smtp { host, port, security, from, user, password, password_file }: Smtp) -> anyhow::Result<Self> {
        let ip = host.parse::<IpAddr>().ok();
        let is_name =
            !host.is_empty() && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
        ensure!(is_name || ip.is_some(), "host: give only a name such as smtp.example.edu, and any port as `port`");
        let from: Mailbox =
            from.parse().map_err(|_| anyhow!("from: give an address, such as \"Hourbook <hpc@example.edu>\""))?;
        let parameters = || TlsParameters::new(host.clone()).context("cannot prepare TLS; install the CA certificates");
        let (tls, usual_port) = match security {
            Security::None => (Tls::None, smtp::SMTP_PORT),
            Security::Starttls => (Tls::Required(parameters()?), smtp::SUBMISSION_PORT),
            Security::Tls => (Tls::Wrapper(parameters()?), smtp::SUBMISSIONS_PORT),
        };
        let builder = SmtpTransport::builder_dangerous(&host)
            .port(port.unwrap_or(usual_port))
            .tls(tls)
            .timeout(Some(TIMEOUT))
            .hello_name(ClientId::Domain(from.email.domain().into()));
        let is_private = security != Security::None || host == "localhost" || ip.is_some_and(|ip| ip.is_loopback());
        let builder = match (user, Secret::given("password", password, password_file)?) {
            (None, None) => builder,
            (Some(user), Some(password)) if is_private => builder.credentials(Credentials::new(user, password.0)),
            (Some(_), Some(_)) => bail!("the password would cross the network in the clear; set security to starttls"),
            _ => bail!("a login needs both user and password, or password_file"),
        };
        Ok(Self { transport: builder.build(), from })
    }

    pub fn send(&self, to: &Address, digest: &Digest, text: String) -> Result<(), Failure> {
        // It keeps out-of-office replies away (RFC 3834).
        let automatic = HeaderValue::new(HeaderName::new_from_ascii_str("Auto-Submitted"), "auto-generated".into());
        let message = Message::builder()
            .from(self.from.clone())
            .to(to.clone().into())
            .subject(digest.subject())
            .message_id(Some(format!("<{}@{}>", digest.id, self.from.email.domain())))
            .raw_header(automatic)
            .header(MIME_VERSION_1_0)
            .header(ContentType::TEXT_PLAIN)
            .body(text)
            .map_err(|wrong| Failure::plain(format!("the message could not be made: {wrong}")))?;
        self.transport.send(&message).map(drop).map_err(Failure::from)
    }
}

impl Failure {
    fn plain(cause: String) -> Self {
        Self { in_full: cause.clone(), impersonal: cause }
    }
}

impl From<smtp::Error> for Failure {
    fn from(error: smtp::Error) -> Self {
        let said = error.to_string();
        let words = Vec::from_iter(said.split_whitespace().filter(|word| !word.contains('@')));
        let in_full = format!("the mail server did not take it: {}", Text::fitted(&words.join(" ")));
        match error.status() {
            Some(code) => Self { in_full, impersonal: format!("the mail server refused it with code {code}") },
            None if error.is_response() => Self { in_full, impersonal: "the mail server's reply is not SMTP".into() },
            None => Self::plain(in_full),
        }
    }
}
