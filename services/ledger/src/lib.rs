//! The `hourbook` program: its service, REST API, Kafka feed and command line. It does no accounting arithmetic.

mod access;
mod books;
mod bulk;
mod checkpoints;
pub mod cli;
mod config;
mod connections;
mod contacts;
mod demo;
mod figures;
mod http;
mod import;
mod intake;
mod kafka;
mod last_audit;
mod local;
mod meters;
mod munge;
mod papers;
mod portal;
mod ranks;
mod retry;
mod server;
mod service;
mod settings_file;
mod warnings;
