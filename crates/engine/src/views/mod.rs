//! Everything that is derived from the journal and too large for memory. Any of it may be thrown away.

mod history;
pub(crate) mod listings;
pub(crate) mod packed;
mod pages;
pub(crate) mod run_index;
mod store;

pub use self::history::Rejected;
pub(crate) use self::{
    history::History,
    pages::Unsaved,
    store::{Store, Weighed},
};
