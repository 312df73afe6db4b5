//! Statements, money and exports.

pub mod billing;
mod exports;
mod money;
mod statements;
