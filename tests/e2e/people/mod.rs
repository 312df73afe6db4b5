//! What people may do, and what they see.

mod permissions;
pub mod portal;
pub mod projects;
mod tokens;
pub mod warnings;
