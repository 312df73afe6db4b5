//! The `hourbook` program: its settings, its command line, and the start of the service.

pub mod cli;
mod config;
mod demo;
mod local;
mod owner;
mod server;
mod topic_access;
