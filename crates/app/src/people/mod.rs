//! People, their projects and their requests.

mod contacts;
mod logins;
mod projects;
pub(crate) mod requests;
mod roles;
mod sign_ins;
pub(crate) mod tokens;
mod warnings;
