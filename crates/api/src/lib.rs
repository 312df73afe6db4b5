//! The REST wire types, one file for each resource, and their client.

pub mod accounts;
pub mod audit;
mod client;
pub mod clusters;
pub mod contacts;
pub mod corrections;
pub mod entries;
mod errors;
pub mod explanations;
pub mod hardware;
pub mod imports;
pub mod money;
pub mod months;
pub mod moving_in;
pub mod people;
pub mod policy;
pub mod projects;
pub mod quotes;
pub mod reallocations;
pub mod rejections;
pub mod requests;
pub mod sign_ins;
pub mod statements;
pub mod status;
pub mod tokens;
pub mod usage;
pub mod waiting;
pub mod warnings;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

pub use self::client::{Client, Error, Upload, prepare_tls};
pub use self::errors::{ErrorCode, Problem};

pub const DEFAULT_PAGE_ITEMS: usize = 1_000;
pub const MAX_PAGE_ITEMS: usize = 10_000;

/// One page of a list.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    /// The last entry that the answer reflects.
    pub seq: u64,
    pub items: Vec<T>,
    /// The `cursor` of the next page; null on the last.
    pub next: Option<String>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// From 1 to 10,000; 1,000 if left out.
    #[param(minimum = 1, maximum = 10_000)]
    pub limit: Option<usize>,
}

/// One thing, as it stood after an entry.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Stated<T> {
    /// The last entry that the answer reflects.
    pub seq: u64,
    #[serde(flatten)]
    pub value: T,
}

/// The answer to a write, given once it is durable.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Recorded {
    /// The last entry that the answer reflects.
    pub seq: u64,
    /// The entry that records the request; null if it changed nothing.
    pub entry: Option<u64>,
    #[schema(value_type = Option<String>, format = "uuid")]
    pub id: Option<Uuid>,
    /// The same request came with this idempotency key before, and `entry` is the one it gave then.
    pub repeated: bool,
}
