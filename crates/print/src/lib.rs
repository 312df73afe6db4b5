//! Statements, receipts and invoices as PDF. A document gives the same bytes every time, and its text is only ever drawn.

mod fonts;
mod layout;
mod pen;

#[derive(Debug, Default, Clone)]
pub struct Document {
    /// The centre's name.
    pub issuer: Option<String>,
    /// The lines under that name.
    pub issuer_address: Vec<String>,
    pub title: String,
    pub subtitle: String,
    /// Labels with their values. One with no label goes on from the one before.
    pub facts: Vec<(String, String)>,
    pub tables: Vec<Table>,
    /// Small print after the tables.
    pub footer: Vec<String>,
}

#[derive(Debug, Default, Clone)]
pub struct Table {
    pub title: String,
    pub columns: Vec<(String, Align)>,
    pub rows: Vec<Vec<String>>,
    pub total: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    /// For figures, which are never wrapped.
    Right,
}

impl Document {
    pub fn pdf(&self) -> Vec<u8> {
        pen::draw(&layout::pages(self))
    }
}
