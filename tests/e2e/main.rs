//! Tests through the `hourbook` binary. Those that need a real server are `#[ignore]`d, and `.ci/run` runs them.

mod bank;
mod cli;
mod credit;
mod feeds;
mod finance;
mod harness;
mod journal;
mod lab;
mod people;
mod service;
mod slurm;
