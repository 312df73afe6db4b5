//! People, their projects and their requests.

mod contacts;
mod projects;
mod requests;
mod roles;
mod sign_ins;
mod tokens;
mod warnings;
