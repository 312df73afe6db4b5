//! What the owner of a project or an account may ask for, and how that was decided.

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    amount::Su,
    calendar::Instant,
    name::{AccountName, Label, Text},
    unit::Unit,
    words,
};

/// The subjects of approvers that are neither a special resource nor a QOS.
pub const CREDIT: &str = "credit";
pub const RENEWAL: &str = "renewal";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[schema(as = Wish)]
#[schemars(rename = "Wish")]
pub enum RequestKind {
    /// One of the policy's special resources. Approval adds an account that may use it.
    Resource { project: u32, name: Label },
    /// Another term for the project.
    Renewal { project: u32 },
    /// A QOS that needs approval, such as one for long jobs.
    Qos { account: AccountName, name: Label },
    /// A grant.
    Credit {
        account: AccountName,
        amount: Su,
        /// The policy's first, if left out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unit: Option<Unit>,
    },
    Purchase {
        account: AccountName,
        amount: Su,
        /// The policy's first, if left out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unit: Option<Unit>,
        /// What pays for it.
        fund: Text,
        /// The order's number.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        order: Option<Text>,
    },
}

impl RequestKind {
    pub fn account(&self) -> Option<&AccountName> {
        match self {
            Self::Qos { account, .. } | Self::Credit { account, .. } | Self::Purchase { account, .. } => Some(account),
            Self::Resource { .. } | Self::Renewal { .. } => None,
        }
    }

    /// What an approver must be appointed for. Purchases are finance's to decide.
    pub fn subject(&self) -> Option<&str> {
        match self {
            Self::Resource { name, .. } | Self::Qos { name, .. } => Some(name.as_str()),
            Self::Renewal { .. } => Some(RENEWAL),
            Self::Credit { .. } => Some(CREDIT),
            Self::Purchase { .. } => None,
        }
    }

    /// What the ruling gave, if that is less than was asked for.
    pub fn given_in_part(&self, ruling: Option<&Ruling>) -> Option<Su> {
        let (Self::Credit { amount, .. } | Self::Purchase { amount, .. }) = self else { return None };
        ruling?.amount.filter(|given| given != amount)
    }

    pub fn unit(&self) -> Option<Unit> {
        if let Self::Credit { unit, .. } | Self::Purchase { unit, .. } = self { *unit } else { None }
    }

    pub fn in_words(&self) -> String {
        let unit = self.unit().unwrap_or_default();
        match self {
            Self::Resource { project, name } => format!("{name} for project {project}"),
            Self::Renewal { project } => format!("a renewal of project {project}"),
            Self::Qos { account, name } => format!("QOS {name} for {account}"),
            Self::Credit { account, amount, .. } => format!("a grant of {amount} {unit} to {account}"),
            Self::Purchase { account, amount, fund, .. } => format!("{amount} {unit} for {account}, paid from {fund}"),
        }
    }
}

words! {
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    Verdict { Approved = "approved", Declined = "declined", Withdrawn = "withdrawn" }
}

/// A request, which is known by the number of the entry that made it.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Asked {
    pub wish: RequestKind,
    pub reason: Text,
    pub by: Text,
    pub at: Instant,
    /// Absent while it waits.
    pub ruling: Option<Ruling>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema, BorshSerialize, BorshDeserialize)]
pub struct Ruling {
    pub verdict: Verdict,
    pub by: Text,
    pub at: Instant,
    pub reason: Option<Text>,
    /// For credit or a purchase: what was given, which may differ from what was asked.
    pub amount: Option<Su>,
    pub entry: u64,
}
