//! Tests through the `hourbook` binary. Those that need a real server are `#[ignore]`d, and `.ci/run` runs them.

mod agent;
mod audit;
mod bank;
mod captures;
mod command_line;
mod daily_work;
mod demo;
mod exports;
mod fairshare;
mod harness;
mod hook;
mod importing;
mod kafka;
mod lab;
mod login;
mod money;
mod moving_in;
mod portal;
mod quote;
mod recovery;
mod rest;
mod scenario;
mod schemas;
mod statements;
mod tansu;
mod warnings;
