//! Requests, and their approval.

use hourbook_types::{AccountName, Instant, RequestKind, Ruling, Su, Text, Unit, Verdict};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    answers::{Page, Recorded, Stated},
    operation::operations,
};

operations! {
    tag = "projects";

    /// The requests that the caller may see, the latest first.
    ListRequests { query query: RequestQuery } -> Page<Request> =
        get("/v1/requests").paged().errors(&[UnknownAccount, NotFound]);

    /// One request.
    GetRequest { path request: u64 } -> Stated<Request> = get("/v1/requests/{request}").errors(&[NotFound]);

    /// For whoever may decide a request: the credit and use of the accounts that it is for, and their earlier requests.
    GetBackground { path request: u64 } -> Stated<Background> =
        get("/v1/requests/{request}/background").errors(&[NotFound]);

    /// Asks for a special resource, a renewal, a QOS, credit or a purchase, as the owner of the project or account.
    Ask { body new: NewRequest } -> RequestChanged = post("/v1/requests").dry_run().errors(&[UnknownAccount, NotFound]);

    /// Approves or declines a request, as its approver; or withdraws it, as the owner.
    Rule { path request: u64, body ruling: NewRuling } -> RequestChanged =
        post("/v1/requests/{request}/ruling").dry_run().errors(&[UnknownAccount, NotFound]);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Request {
    /// The entry that made it.
    pub number: u64,
    pub wish: RequestKind,
    /// The wish in words.
    pub summary: String,
    pub reason: Text,
    pub by: Text,
    pub at: Instant,
    pub project: Option<u32>,
    pub project_title: Option<Text>,
    /// `waiting`, or the ruling's verdict.
    pub status: String,
    pub ruling: Option<Ruling>,
    /// Whether the caller may approve or decline it now.
    pub may_decide: bool,
    pub may_withdraw: bool,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RequestQuery {
    /// Only those that wait, or only those that do not.
    pub waiting: Option<bool>,
    /// Only those that the caller may decide now.
    pub queue: Option<bool>,
    pub project: Option<u32>,
    pub account: Option<AccountName>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRequest {
    pub wish: RequestKind,
    /// For the approver. It stays in the journal.
    pub reason: Text,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRuling {
    pub verdict: Verdict,
    /// Needed to decline.
    pub reason: Option<Text>,
    /// To approve less credit, or a smaller purchase, than was asked for.
    pub amount: Option<Su>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RequestChanged {
    #[serde(flatten)]
    pub recorded: Recorded,
    pub request: Request,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Background {
    pub accounts: Vec<AccountBackground>,
    /// The latest ten before it.
    pub earlier: Vec<Request>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccountBackground {
    pub account: AccountName,
    /// The one that is asked for, or else the policy's first.
    pub unit: Unit,
    pub available: Su,
    pub is_blocked: bool,
    /// In the last 30 days.
    pub used_lately: Su,
    pub used_in_a_year: Su,
}
