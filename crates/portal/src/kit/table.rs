//! Tables. On a phone, a wide one shows each row as a block of labelled lines.

use maud::{Markup, Render, html};

#[derive(Clone, Copy)]
pub enum Column<'a> {
    /// Kept on one line.
    Text(&'a str),
    /// It wraps.
    Prose(&'a str),
    /// Aligned to the right.
    Figure(&'a str),
}

impl<'a> Column<'a> {
    fn heading_and_class(self) -> (&'a str, Option<&'static str>) {
        match self {
            Self::Text(heading) => (heading, None),
            Self::Prose(heading) => (heading, Some("prose")),
            Self::Figure(heading) => (heading, Some("figure")),
        }
    }
}

/// The cells of a row, from anything that maud can render.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$(maud::html! { ($cell) }),*] };
}
pub(crate) use cells;

pub struct Table<'a> {
    label: &'a str,
    columns: Vec<Column<'a>>,
    rows: Vec<Vec<Markup>>,
    total: Option<Vec<Markup>>,
}

impl<'a> Table<'a> {
    /// `label` is what a screen reader calls it, and differs from the page's other tables'.
    pub fn new(label: &'a str, columns: &[Column<'a>]) -> Self {
        Self { label, columns: columns.to_vec(), rows: Vec::new(), total: None }
    }

    pub fn rows(mut self, rows: impl IntoIterator<Item = Vec<Markup>>) -> Self {
        self.rows.extend(rows);
        self
    }

    pub fn total(self, total: Vec<Markup>) -> Self {
        Self { total: Some(total), ..self }
    }

    /// The table, or `empty` if it has no rows.
    pub fn or(self, empty: Markup) -> Markup {
        if self.rows.is_empty() { empty } else { self.render() }
    }

    fn is_wide(&self) -> bool {
        self.columns.len() > 2
    }

    fn row(&self, cells: &[Markup]) -> Markup {
        html! {
            tr {
                @for ((heading, class), cell) in self.columns.iter().map(|column| column.heading_and_class()).zip(cells) {
                    td class=[class] data-label=[self.is_wide().then_some(heading)] { (cell) }
                }
            }
        }
    }
}

impl Render for Table<'_> {
    fn render(&self) -> Markup {
        let headings = self.columns.iter().map(|column| column.heading_and_class());
        html! {
            .scroll role="region" aria-label=(self.label) tabindex="0" {
                table.wide[self.is_wide()] {
                    thead { tr { @for (heading, class) in headings { th scope="col" class=[class] { (heading) } } } }
                    tbody { @for row in &self.rows { (self.row(row)) } }
                    @if let Some(total) = &self.total { tfoot { (self.row(total)) } }
                }
            }
        }
    }
}
