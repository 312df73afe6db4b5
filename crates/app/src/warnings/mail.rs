//! Warnings, invoices and statements by mail, through one SMTP server.

use std::{fmt::Display, net::IpAddr, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use hourbook_api::Contact;
use hourbook_engine::sha256;
use hourbook_types::Text;
use lettre::{
    Address, Message, SmtpTransport, Transport,
    message::{
        Attachment, Mailbox, MessageBuilder, MultiPart, SinglePart,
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
    /// The server works, and refused this mail for good.
    pub is_of_recipient: bool,
}

/// Plain text, with files.
pub struct Letter {
    pub subject: String,
    pub text: String,
    pub enclosures: Vec<Enclosure>,
}

pub struct Enclosure {
    pub name: String,
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Mailer {
    pub fn sender(&self) -> String {
        self.from.to_string()
    }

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
        let message =
            self.head(to, &digest.id, digest.subject()).header(MIME_VERSION_1_0).header(ContentType::TEXT_PLAIN);
        self.deliver(message.body(text))
    }

    /// `about` names what is sent, so that a mail which is sent again after a crash has the same id.
    pub fn send_letter(
        &self,
        to: &Contact,
        about: &str,
        Letter { subject, text, enclosures }: Letter,
    ) -> Result<(), Failure> {
        let address =
            to.email.as_str().parse().map_err(|_| Failure::plain("the contact's address is not valid".into()))?;
        let parts =
            enclosures.into_iter().fold(MultiPart::mixed().singlepart(SinglePart::plain(text)), |parts, file| {
                let media_type = ContentType::parse(file.media_type).expect("one of our own media types");
                parts.singlepart(Attachment::new(file.name).body(file.bytes, media_type))
            });
        let id = sha256(&[about.as_bytes(), to.user.as_str().as_bytes()]);
        self.deliver(self.head(&address, id, subject).multipart(parts))
    }

    fn head(&self, to: &Address, id: impl Display, subject: String) -> MessageBuilder {
        // It keeps out-of-office replies away (RFC 3834).
        let automatic = HeaderValue::new(HeaderName::new_from_ascii_str("Auto-Submitted"), "auto-generated".into());
        Message::builder()
            .from(self.from.clone())
            .to(to.clone().into())
            .subject(subject)
            .message_id(Some(format!("<{id}@{}>", self.from.email.domain())))
            .raw_header(automatic)
    }

    fn deliver(&self, message: Result<Message, lettre::error::Error>) -> Result<(), Failure> {
        let message = message.map_err(|wrong| Failure::plain(format!("the message could not be made: {wrong}")))?;
        self.transport.send(&message).map(drop).map_err(Failure::from)
    }
}

impl Failure {
    fn plain(cause: String) -> Self {
        Self { in_full: cause.clone(), impersonal: cause, is_of_recipient: false }
    }
}

impl From<smtp::Error> for Failure {
    fn from(error: smtp::Error) -> Self {
        let said = error.to_string();
        let words = Vec::from_iter(said.split_whitespace().filter(|word| !word.contains('@')));
        let in_full = format!("the mail server did not take it: {}", Text::fitted(&words.join(" ")));
        let impersonal = match error.status() {
            Some(code) => format!("the mail server refused it with code {code}"),
            None if error.is_response() => "the mail server's reply is not SMTP".into(),
            None => in_full.clone(),
        };
        Self { in_full, impersonal, is_of_recipient: error.is_permanent() }
    }
}
