//! The shapes that many answers share.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

pub const DEFAULT_PAGE_ITEMS: usize = 1_000;
pub const MAX_PAGE_ITEMS: usize = 10_000;
/// Of a list that is sorted or filtered.
pub const MAX_SHAPED_ITEMS: usize = 100_000;

/// One page of a list.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    /// The last entry that the answer reflects.
    pub seq: u64,
    #[schema(inline)]
    pub items: Vec<T>,
    /// The `cursor` of the next page; null on the last.
    pub next: Option<String>,
}

/// One thing, as it stood after an entry.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Stated<T> {
    /// The last entry that the answer reflects.
    pub seq: u64,
    #[serde(flatten)]
    #[schema(inline)]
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

impl<T> std::ops::Deref for Stated<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// The body of a command that needs only its reason.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Because {
    pub reason: hourbook_types::Text,
}
