//! Statements, money and exports.

mod exports;
mod money;
mod statements;
