//! Where each piece of a document goes.

use crate::{
    Align, Document, Table,
    pen::{Mark, PAGE, Style},
};

const MARGIN: f32 = 54.0;
const RIGHT: f32 = PAGE.0 - MARGIN;
const WIDTH: f32 = RIGHT - MARGIN;
const BOTTOM: f32 = PAGE.1 - 66.0;
const GUTTER: f32 = 12.0;
const LEADING: f32 = 1.5;

const TITLE: Style = Style { size: 19.0, is_bold: true, grey: 0 };
const HEADING: Style = Style { size: 10.5, ..TITLE };
const BODY: Style = Style { size: 8.5, is_bold: false, grey: 0 };
const TOTAL: Style = Style { is_bold: true, ..BODY };
const LABEL: Style = Style { grey: 95, ..BODY };
const SMALL: Style = Style { size: 7.0, ..LABEL };

/// A column's width and alignment.
type Column = (f32, Align);

struct Sheets {
    done: Vec<Vec<Mark>>,
    marks: Vec<Mark>,
    y: f32,
}

pub fn pages(document: &Document) -> Vec<Vec<Mark>> {
    let mut sheets = Sheets { done: Vec::new(), marks: Vec::new(), y: MARGIN };
    document.issuer.iter().for_each(|issuer| sheets.paragraph(issuer, Style { grey: 95, ..HEADING }));
    document.issuer_address.iter().for_each(|line| sheets.paragraph(line, LABEL));
    sheets.y += if document.issuer_address.is_empty() { 0.0 } else { 10.0 };
    sheets.paragraph(&document.title, TITLE);
    sheets.paragraph(&document.subtitle, Style { is_bold: false, ..HEADING });
    sheets.y += 10.0;
    let labels = document.facts.iter().map(|(label, _)| LABEL.width(label)).fold(0.0, f32::max);
    for (label, value) in &document.facts {
        sheets.row(&[(labels, Align::Left), (WIDTH - labels - GUTTER, Align::Left)], [(label, LABEL), (value, BODY)]);
    }
    document.tables.iter().for_each(|table| sheets.table(table));
    sheets.y += 18.0;
    document.footer.iter().for_each(|line| sheets.paragraph(line, SMALL));
    sheets.turn();
    let (mut pages, y) = (sheets.done, PAGE.1 - 40.0);
    let count = pages.len();
    for (number, marks) in (1..).zip(&mut pages) {
        let folio = format!("Page {number} of {count}");
        let name = wrap(&format!("{} · {}", document.title, document.subtitle), SMALL, WIDTH * 0.8).swap_remove(0);
        marks.push(Mark::Text { x: MARGIN, y, style: SMALL, text: name });
        marks.push(Mark::Text { x: RIGHT - SMALL.width(&folio), y, style: SMALL, text: folio });
    }
    pages
}

impl Sheets {
    fn turn(&mut self) {
        self.done.push(std::mem::take(&mut self.marks));
        self.y = MARGIN;
    }

    /// Says whether that took a new page.
    fn make_room(&mut self, height: f32) -> bool {
        (self.y + height > BOTTOM).then(|| self.turn()).is_some()
    }

    fn rule(&mut self, grey: u8) {
        self.marks.push(Mark::Rule { left: MARGIN, right: RIGHT, y: self.y + 2.0, grey });
        self.y += 4.0;
    }

    fn paragraph(&mut self, text: &String, style: Style) {
        self.row(&[(WIDTH, Align::Left)], [(text, style)]);
    }

    fn row<'a>(&mut self, columns: &[Column], cells: impl IntoIterator<Item = (&'a String, Style)>) {
        let cells =
            cells.into_iter().zip(columns).map(|((text, style), (width, _))| (wrap(text, style, *width), style));
        let cells = Vec::from_iter(cells);
        let size = cells.iter().map(|(_, style)| style.size).fold(0.0, f32::max);
        for line in 0..cells.iter().map(|(lines, _)| lines.len()).max().unwrap_or(0) {
            self.make_room(size * LEADING);
            let mut left = MARGIN;
            for ((lines, style), (width, align)) in cells.iter().zip(columns) {
                if let Some(text) = lines.get(line).filter(|text| !text.is_empty()) {
                    let x = if *align == Align::Right { left + width - style.width(text) } else { left };
                    self.marks.push(Mark::Text { x, y: self.y + size * 1.1, style: *style, text: text.clone() });
                }
                left += width + GUTTER;
            }
            self.y += size * LEADING;
        }
    }

    fn table(&mut self, table: &Table) {
        let columns = fit(table);
        let head = |sheets: &mut Self| {
            if table.columns.iter().any(|(name, _)| !name.is_empty()) {
                sheets.row(&columns, table.columns.iter().map(|(name, _)| (name, LABEL)));
            }
            sheets.rule(150);
        };
        self.y += 16.0;
        self.make_room(70.0);
        self.paragraph(&table.title, HEADING);
        head(self);
        for row in &table.rows {
            // With room for the total, which should not stand alone on a page.
            if self.make_room(3.0 * BODY.size * LEADING) {
                head(self);
            }
            self.row(&columns, row.iter().map(|cell| (cell, BODY)));
        }
        if let Some(total) = &table.total {
            self.rule(0);
            self.row(&columns, total.iter().map(|cell| (cell, TOTAL)));
        }
    }
}

/// Figures get what they need. Text shares the rest, and only the widest is wrapped.
fn fit(table: &Table) -> Vec<Column> {
    let needed = |(place, (name, align)): (usize, &(String, Align))| {
        let cells = table.rows.iter().chain(&table.total).filter_map(|row| row.get(place)).chain([name]);
        (cells.map(|cell| TOTAL.width(cell)).fold(0.0, f32::max), *align)
    };
    let mut columns = Vec::from_iter(table.columns.iter().enumerate().map(needed));
    let (mut texts, figures): (Vec<_>, Vec<_>) = columns.iter_mut().partition(|(_, align)| *align == Align::Left);
    let mut room =
        WIDTH + GUTTER - figures.iter().map(|(width, _)| width + GUTTER).sum::<f32>() - GUTTER * texts.len() as f32;
    texts.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (left, column) in (1..=texts.len()).rev().zip(texts) {
        column.0 = if left == 1 { room } else { column.0.min(room / left as f32) };
        room -= column.0;
    }
    columns
}

/// At spaces where it can. Never empty.
fn wrap(text: &str, style: Style, width: f32) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), String::new());
    for letter in text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }) {
        line.push(letter);
        if style.width(&line) > width + 0.1 && line.len() > letter.len_utf8() {
            let rest = line.split_off(line.rfind(' ').map_or(line.len() - letter.len_utf8(), |space| space + 1));
            lines.push(std::mem::replace(&mut line, rest).trim_end().into());
        }
    }
    lines.push(line);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_and_long_tables_stay_on_their_pages_and_nothing_is_lost() {
        let columns = vec![("User".into(), Align::Left), ("Note".into(), Align::Left), ("SU".into(), Align::Right)];
        let rows =
            (0..40).map(|row| vec!["Ω".repeat(row * 2), "a word\n".repeat(row), "1,234,567.89".into()]).collect();
        let document = Document { tables: vec![Table { columns, rows, ..Table::default() }], ..Document::default() };
        let (pages, mut all) = (pages(&document), String::new());
        for mark in pages.iter().flatten() {
            let Mark::Text { x, y, style, text } = mark else { continue };
            assert!(*x >= MARGIN && x + style.width(text) <= RIGHT + 0.2 && *y < PAGE.1 - 30.0, "{text}");
            all += text;
        }
        assert_eq!(["Ω", "word", "1,234,567.89"].map(|text| all.matches(text).count()), [1_560, 780, 40]);
        assert!(pages.len() > 1 && document.pdf() == document.pdf());
    }
}
