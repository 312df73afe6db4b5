//! Another bank's figures, grants, accounts, members, payments, readings of meters and people's contacts, read from CSV as a spreadsheet saves it.
//!
//! Nothing is guessed: what has two readings is a fault that names the option which settles it, and whatever is passed
//! over is named in a warning.

pub mod changes;
mod column;
pub mod comparison;
pub mod contacts;
mod date;
mod fault;
mod number;
pub mod openings;
pub mod payments;
pub mod readings;
mod sheet;
mod table;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{date::DateOrder, fault::Faults, number::DecimalMark};

pub const MAX_TEXT_BYTES: usize = 8 << 20;
/// Keeps the entry of a move within the journal's longest line.
pub const MAX_ROWS: usize = 50_000;
pub const MAX_COLUMNS: usize = 200;

/// What a file may leave open.
#[derive(Debug, Default, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reading {
    /// The order in a date such as 01/02/2024, if no other date of the file shows it.
    pub dates: Option<DateOrder>,
    /// The decimal mark in a number such as 1.234, if no other number of the file shows it.
    pub decimal: Option<DecimalMark>,
    /// The headings of columns to leave out.
    pub ignore: Vec<String>,
}
