//! Who may do what, for REST, the command line and the portal alike.
//!
//! `caller` says who calls, and a use case's `Audience` whether they may. Where that admits people, `scope` says which
//! accounts and runs they see, and `powers` what they may do with a project or a request.

mod audience;
mod caller;
pub mod munge;
mod powers;
pub mod scope;

pub use self::{
    audience::*,
    caller::{Caller, Identity, behind_sudo, hash_of, login_name, new_secret, operator},
};
