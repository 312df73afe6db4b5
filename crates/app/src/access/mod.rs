//! Who may do what, for REST, the command line and the portal alike.
//!
//! `caller` says who calls and `table` which routes they may use. On a route that is open to people, `scope` says which
//! accounts and runs they see, and `powers` what they may do with a project or a request.

mod caller;
mod powers;
pub mod scope;
mod table;

pub use self::{
    caller::{Caller, Identity, hash_of, login_name, new_secret},
    table::{OPEN_ROUTES, People, audience_of, rows},
};
