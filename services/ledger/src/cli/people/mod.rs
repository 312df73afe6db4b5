//! People, their projects and their requests.

pub(super) mod contacts;
pub(super) mod projects;
pub(super) mod requests;
pub(super) mod roles;
pub(super) mod sign_ins;
pub(super) mod tokens;
pub(super) mod users;
pub(super) mod warnings;
