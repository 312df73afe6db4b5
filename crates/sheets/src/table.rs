//! Text into rows of cells, under the header that names them.

use csv::{ReaderBuilder, StringRecord};
use hourbook_types::spelling::quoted;

use crate::{
    Faults, MAX_COLUMNS, MAX_ROWS, MAX_TEXT_BYTES,
    column::{Column, level_unit, plain},
    fault::Warnings,
    number::currency_in,
};

const SEPARATORS: [u8; 4] = *b",;\t|";
const MAX_TITLE_ROWS: usize = 30;
/// Put after the text. A quote that is never closed swallows it, which the `csv` crate does not report.
const LAST_ROW: &str = "\0";

pub(crate) struct Row {
    pub line: u64,
    cells: StringRecord,
}

impl Row {
    pub fn cell(&self, place: usize) -> &str {
        let is_padding = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
        let cell = self.cells.get(place).unwrap_or("").trim_matches(is_padding);
        // Quotes after a space are left in by the parser; the other two keep a spreadsheet from converting text.
        let unquoted = cell.strip_prefix('=').unwrap_or(cell).strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        unquoted.or(cell.strip_prefix('\'').map(|rest| rest.trim_end_matches('\''))).unwrap_or(cell)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.cells.len()).map(|place| self.cell(place))
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells().filter(|cell| !cell.is_empty())
    }

    /// A sentence by itself, or a comment.
    fn is_remark(&self) -> bool {
        let Some(first) = self.filled().next() else { return false };
        first.starts_with("# ") || self.filled().count() == 1 && (first.contains(' ') || first.starts_with('#'))
    }

    /// As around a table that was printed or pasted.
    fn is_rule(&self) -> bool {
        self.filled().all(|cell| cell.len() > 2 && cell.chars().all(|c| "-=:+`".contains(c)))
    }
}

pub(crate) struct Table {
    pub header_line: u64,
    /// Each known column with its place in a row.
    pub columns: Vec<(Column, usize)>,
    /// The sign or code that the heading of each column of money has.
    pub currencies: Vec<String>,
    /// The one that the heading of the levels has, or nothing.
    pub level_unit: String,
    pub rows: Vec<Row>,
}

impl Table {
    /// The first of the `known` columns says whose a row is, and must be there.
    pub fn read(text: &str, known: &[Column], ignore: &[String], warnings: &mut Warnings) -> Result<Self, Faults> {
        let key = known[0].name();
        if text.len() > MAX_TEXT_BYTES {
            return Err(Faults::one(1, format!("the file has over 8 MiB; split it by {key}")));
        }
        if ignore.len() > MAX_COLUMNS {
            return Err(Faults::one(1, "over 200 columns are to be ignored; name only those that the file has"));
        }
        if text.contains('\0') {
            return Err(Faults::one(1, "this is not text; if it is a workbook, save it as CSV UTF-8"));
        }
        let text = format!("{}\n{LAST_ROW}", text.replace("\r\n", "\n").replace('\r', "\n"));
        let (separator, titles) = find_header(&text, known).ok_or_else(|| {
            let names = names(known);
            Faults::one(1, format!("no row is a header; begin with one that names {key} and some of: {names}"))
        })?;
        let mut rows: Vec<Row> = rows(&text, separator).take(titles + MAX_ROWS + 3).collect();
        match rows.pop() {
            Some(last) if rows.len() > titles + MAX_ROWS + 1 => {
                return Err(Faults::one(last.line, format!("the file has over 50,000 rows; split it by {key}")));
            }
            Some(last) if last.cell(0) == LAST_ROW => {}
            last => return Err(Faults::one(last.map_or(1, |row| row.line), "a quote is never closed; close it")),
        }
        let mut rows = rows.into_iter();
        rows.by_ref().take(titles).for_each(|title| warnings.add(title.line, "passed over, as a title"));
        let header = rows.next().ok_or_else(|| Faults::one(1, "the file is empty"))?;
        if header.cells.len() > MAX_COLUMNS {
            return Err(Faults::one(header.line, "there are over 200 columns; delete those that are not needed"));
        }
        // Trimmed once, and not for every row.
        let headings: Vec<&str> = header.filled().collect();
        let is_header_again = |row: &Row| row.filled().eq(headings.iter().copied());
        let mut rows: Vec<Row> = rows.filter(|row| !row.is_rule() && !is_header_again(row)).collect();
        for remark in rows.extract_if(.., |row| row.is_remark()) {
            warnings.add(remark.line, "passed over, as a remark");
        }
        let mut faults = Faults::default();
        check_widths(&header, &rows, &mut faults);
        let columns = name_columns(&header, &rows, known, ignore, (&mut faults, warnings));
        let of_money = columns.iter().filter(|(column, _)| column.is_money());
        let currencies = of_money.filter_map(|(_, place)| currency_in(header.cell(*place))).collect();
        let level = columns.iter().find(|(column, _)| *column == Column::Level);
        let level_unit = level.and_then(|(_, place)| level_unit(header.cell(*place))).unwrap_or_default().1.into();
        faults.or(Self { header_line: header.line, columns, currencies, level_unit, rows })
    }

    pub fn place(&self, column: Column) -> Option<usize> {
        self.places(column).next()
    }

    /// Only a reference may stand in several.
    pub fn places(&self, column: Column) -> impl Iterator<Item = usize> {
        self.columns.iter().filter(move |(known, _)| *known == column).map(|(_, place)| *place)
    }
}

/// Those that are not empty.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader =
        ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Text in memory, with rows of any width, gives no errors.
    let rows = reader.into_records().flatten().map(|cells| {
        let (line, byte) = cells.position().map_or((1, 0), |position| (position.line(), position.byte()));
        // A position lies before the empty lines that the parser skipped.
        let skipped = text.as_bytes().iter().skip(byte as usize).take_while(|byte| **byte == b'\n').count();
        Row { line: line + skipped as u64, cells }
    });
    rows.filter(|row| row.filled().next().is_some())
}

/// The separator, and how many rows lie above the first that names the most columns.
fn find_header(text: &str, known: &[Column]) -> Option<(u8, usize)> {
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        rows(text, separator).take(MAX_TITLE_ROWS + 1).enumerate().filter_map(move |(above, row)| {
            let named = row.filled().take(MAX_COLUMNS).filter_map(|cell| Column::among(known, cell)).count();
            // Of new accounts, their names alone will do.
            let is_header = named > 0 && (row.filled().count() > 1 || known.contains(&Column::Parent));
            is_header.then_some((std::cmp::Reverse(named), above, separator))
        })
    });
    candidates.min().map(|(_, above, separator)| (separator, above))
}

/// An unquoted 12,500 moves every later cell along, even where the cell that it pushes out is empty.
fn check_widths(header: &Row, rows: &[Row], faults: &mut Faults) {
    let width = header.cells.len();
    let all_end_in_a_separator = rows.iter().all(|row| row.cells.len() == width + 1 && row.cell(width).is_empty());
    for row in rows.iter().filter(|row| row.cells.len() > width && !all_end_in_a_separator) {
        let cells = row.cells.len();
        faults
            .add(row.line, format!("it has {cells} cells and the header {width}; quote any that holds the separator"));
    }
}

fn name_columns(
    header: &Row,
    rows: &[Row],
    known: &[Column],
    ignore: &[String],
    (faults, warnings): (&mut Faults, &mut Warnings),
) -> Vec<(Column, usize)> {
    let ignore: Vec<String> = ignore.iter().map(|heading| plain(heading)).collect();
    let (mut columns, mut unknown) = (Vec::<(Column, usize)>::new(), Vec::new());
    for (place, heading) in header.cells().enumerate() {
        let by_number = format!("column{}", place + 1);
        let name = if plain(heading).is_empty() { &by_number } else { heading };
        if ignore.contains(&plain(name)) || ignore.contains(&by_number) {
            continue;
        }
        match Column::among(known, heading) {
            Some(Column::Reference) => columns.push((Column::Reference, place)),
            // A bank gives the day of booking and then that of value.
            Some(Column::Date)
                if known[0] == Column::Amount && columns.iter().any(|(taken, _)| *taken == Column::Date) => {}
            Some(column) if let Some((_, first)) = columns.iter().find(|(taken, _)| *taken == column) => {
                let both = format!("{} and {}", quoted(header.cell(*first)), quoted(heading));
                faults.add(header.line, format!("{both} both mean {}; give --ignore {by_number}", column.name()));
            }
            Some(column) => columns.push((column, place)),
            None if rows.iter().all(|row| row.cell(place).is_empty()) => {}
            None => unknown.push(quoted(name)),
        }
    }
    // Where the dates are in a column that is not understood, each row would pass for today's.
    let is_whole_report =
        known.iter().any(|column| column.is_of_a_report()) && columns.iter().any(|(it, _)| *it == Column::Date);
    if !unknown.is_empty() && is_whole_report {
        warnings.add(header.line, format!("columns that are passed over: {}", unknown.join(", ")));
    } else if !unknown.is_empty() {
        let remedy = format!("rename each to one of [{}], or give --ignore {}", names(known), unknown.join(","));
        faults.add(header.line, format!("unknown columns: {}; {remedy}", unknown.join(", ")));
    }
    if !columns.iter().any(|(column, _)| *column == known[0]) {
        faults.add(header.line, format!("no column names the {0}s; head one {0}", known[0].name()));
    }
    columns
}

fn names(columns: &[Column]) -> String {
    columns.iter().map(|column| column.name()).collect::<Vec<_>>().join(", ")
}
