//! The REST front end, and the connections that it and the portal are served on.

pub mod connections;
pub mod http;
mod problem;
