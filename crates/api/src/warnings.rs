//! What is due, and how its delivery goes.

pub use hourbook_reports::warnings::{Warning, WarningKind};
use hourbook_types::{AccountName, Instant, words};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{answers::Page, operation::operations};

operations! {
    tag = "warnings";

    /// What is due now, sent or not, about the accounts, projects and requests that the caller may see.
    ListWarnings { query query: WarningQuery } -> Page<Warning> = get("/v1/warnings").paged().errors(&[UnknownAccount]);

    /// Each recipient's last success and failure, in order of channel and name.
    ListDeliveries {} -> Page<Delivery> = get("/v1/warnings/deliveries").paged();

    /// Sends each configured recipient a trial, and answers how that went.
    SendTrials {} -> Page<TrialDelivery> = post("/v1/warnings/trials");
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WarningQuery {
    pub kind: Option<WarningKind>,
    /// Only those about this account, and requests for it.
    pub account: Option<AccountName>,
}

words! {
    Channel {
        Email = "email",
        Webhook = "webhook",
        /// By email, to the address in their contact.
        Person = "person",
    }
}

/// How the digests to one recipient have fared.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    /// An address, a login, or a webhook's host and its place in the settings, since its path may be a secret.
    pub recipient: String,
    pub channel: Channel,
    pub last_success: Option<Instant>,
    pub last_failure: Option<Instant>,
    /// Of the last failure.
    pub cause: Option<String>,
    /// Tries in a row that failed; 0 once one succeeds or nothing is left to send.
    pub failures: u32,
    pub next_try: Option<Instant>,
}

/// How a trial message to one configured recipient fared.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TrialDelivery {
    pub recipient: String,
    pub channel: Channel,
    pub delivered: bool,
    /// Why not.
    pub cause: Option<String>,
}
