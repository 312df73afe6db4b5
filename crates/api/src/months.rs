//! Closing months, and sending what that issues.

use hourbook_reports::money::Invoice;
use hourbook_rules::{Accrual, Month};
use hourbook_types::{AccountName, Day, Instant, Text, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    File,
    answers::{Page, Stated},
    money::Months,
    operation::operations,
};

operations! {
    tag = "finance";

    /// Every close, the earliest first.
    ListCloses {} -> Page<Close> = get("/v1/closes").paged();

    /// Closes a month and all before it, for good. For one that is closed already, it gives the close that did so.
    CloseMonth { body order: CloseOrder } -> Stated<Close> = post("/v1/closes").dry_run();

    /// A zip of every invoice of some closed months with its jobs, every statement, and the general-ledger upload.
    GetArchive { query months: Months } -> File = get("/v1/archive").gives(&[ZIP_TYPE]);

    /// Whether invoices can be mailed. It is refused if the service has no mail server.
    CheckMail {} -> Stated<MailServer> = get("/v1/mailings/server").errors(&[Conflict]);

    /// Mails every invoice and statement of some closed months to its contacts. None gets one twice, so it is safe to repeat.
    MailMonths { query months: Months } -> Mailed = post("/v1/mailings").dry_run();
}

pub const ZIP_TYPE: &str = "application/zip";

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CloseOrder {
    /// It and all before it are closed, for good.
    pub month: Month,
    /// Why it may close though usage may be missing.
    #[serde(rename = "override")]
    pub overriding: Option<Text>,
    /// Says what would happen, and closes nothing.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Close {
    pub month: Month,
    /// Null in a dry run.
    pub entry: Option<u64>,
    pub closed_at: Instant,
    pub actor: Text,
    #[serde(rename = "override")]
    pub overriding: Option<Text>,
    /// What would have kept it open.
    pub overridden: Vec<Text>,
    pub accruals: Vec<Accrual>,
    /// The first day that was open until then. Left out of the first close.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Day>,
    /// Those that it issues, in the answer to that order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub invoices: Vec<Invoice>,
    /// Use whose fund had ended, and what failed after the month was closed, in the answer to that order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MailServer {
    /// The address that mail comes from.
    pub from: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Mailed {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub dry_run: bool,
    pub items: Vec<Mailing>,
}

/// One document for one person.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Mailing {
    pub document: String,
    pub account: AccountName,
    /// The contact's login; null if nobody is to get it.
    pub to: Option<Text>,
    pub outcome: MailingOutcome,
    /// Why it failed.
    pub cause: Option<String>,
}

words! {
    MailingOutcome {
        /// Or would be, in a dry run.
        Sent = "sent",
        SentBefore = "sent_before",
        NoContact = "no_contact",
        Failed = "failed",
    }
}

impl Close {
    /// Those that it closed.
    pub fn months(&self) -> Months {
        Months { from: self.from, to: Some(self.month.days().end) }
    }
}

impl Mailed {
    pub fn unsent(&self) -> impl Iterator<Item = &Mailing> {
        self.items.iter().filter(|item| matches!(item.outcome, MailingOutcome::NoContact | MailingOutcome::Failed))
    }

    pub fn summary(&self) -> String {
        let [sent, before, nobody, failed] = std::array::from_fn(|place| self.count(MailingOutcome::ALL[place]));
        let verb = if self.dry_run { "To send" } else { "Sent" };
        format!("{verb}: {sent}. Sent before: {before}. Without an address: {nobody}. Failed: {failed}.")
    }

    pub fn count(&self, outcome: MailingOutcome) -> usize {
        self.items.iter().filter(|item| item.outcome == outcome).count()
    }
}
