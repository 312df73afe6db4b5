//! One message to one recipient, as plain text or as JSON.

use hourbook_api::Contact;
use hourbook_engine::sha256;
use hourbook_reports::warnings::{Warning, WarningKind};
use hourbook_types::Instant;
use serde::Serialize;
use serde_json::json;

/// In one digest. The rest wait for the next.
const MAX_WARNINGS: usize = 100;

pub struct Digest {
    /// The same when it is tried again with the same warnings, so that a receiver can drop a repeat.
    pub id: String,
    /// None in a trial.
    pub warnings: Vec<Warning>,
    more: usize,
}

impl Digest {
    /// `occasion` tells it from other digests of the same warnings.
    pub fn of(occasion: &str, unsent: &[&Warning]) -> Self {
        let warnings = Vec::from_iter(unsent.iter().copied().take(MAX_WARNINGS).cloned());
        let keys = Vec::from_iter(warnings.iter().map(|warning| warning.key.as_str())).join("\n");
        let hash = sha256(&[occasion.as_bytes(), b"\n", keys.as_bytes()]);
        Self { id: format!("msg_{}", hex::encode(&hash.0[..16])), more: unsent.len() - warnings.len(), warnings }
    }

    pub fn trial() -> Self {
        Self::of(&rand::random::<u128>().to_string(), &[])
    }

    /// It holds nothing that a user wrote.
    pub fn subject(&self) -> String {
        let topics = self.warnings.chunk_by(|one, other| one.kind == other.kind).map(|alike| match alike.len() {
            1 => topic(alike[0].kind).into(),
            count => format!("{} ({count})", topic(alike[0].kind)),
        });
        let topics = Vec::from_iter(topics).join(", ");
        format!("Hourbook: {}", if topics.is_empty() { "a trial of warnings" } else { &topics })
    }

    pub fn text(&self, portal_url: Option<&str>, person: Option<&Contact>) -> String {
        let greeting = person.map(|person| format!("Hello {},", person.name.as_ref().unwrap_or(&person.user)));
        let mut paragraphs = Vec::from_iter(greeting);
        paragraphs.extend(self.warnings.iter().map(|warning| {
            let link = link(portal_url, warning).map_or(String::new(), |link| format!("\n  {link}"));
            format!("* {}.\n  {}{link}", warning.summary, warning.advice)
        }));
        if self.warnings.is_empty() {
            paragraphs.push("This is a trial, sent by `hourbook warnings test`. Warnings will reach you here.".into());
        }
        if self.more > 0 {
            paragraphs.push(format!("Later digests bring {} more.", self.more));
        }
        paragraphs.push(match person {
            Some(_) => "Hourbook, your HPC centre's bank, tells you this as an owner, manager or approver.".into(),
            None => "This address is listed under [warnings] in the settings of Hourbook's service.".into(),
        });
        paragraphs.join("\n\n") + "\n"
    }

    pub fn json(&self, portal_url: Option<&str>, now: Instant) -> String {
        #[derive(Serialize)]
        struct Linked<'a> {
            #[serde(flatten)]
            warning: &'a Warning,
            url: Option<String>,
        }
        let warnings =
            Vec::from_iter(self.warnings.iter().map(|warning| Linked { warning, url: link(portal_url, warning) }));
        let kind = if warnings.is_empty() { "warnings.trial" } else { "warnings.digest" };
        json!({ "type": kind, "timestamp": now, "data": { "warnings": warnings, "more": self.more } }).to_string()
    }
}

fn link(portal_url: Option<&str>, warning: &Warning) -> Option<String> {
    Some(format!("{}{}", portal_url?, warning.path.as_ref()?))
}

fn topic(kind: WarningKind) -> &'static str {
    match kind {
        WarningKind::FeedStalled => "stalled feed",
        WarningKind::RequestWaiting => "request waiting",
        WarningKind::LowBalance => "low balance",
        WarningKind::ProjectEnding => "project about to end",
        WarningKind::FundEnding => "fund about to end",
        WarningKind::GrantCut => "grant about to be cut",
        WarningKind::BinDropping => "grant about to drop",
        WarningKind::CreditLapsing => "credit about to lapse",
    }
}
