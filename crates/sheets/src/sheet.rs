//! Cells into values. One file spells all its numbers alike, and all its dates, so any of them may show how.

use std::str::FromStr;

use hourbook_types::{Currency, Day, ParseError, Su, spelling::quoted};
use rust_decimal::Decimal;

use crate::{
    DateOrder, DecimalMark, Faults, Reading,
    column::{Column, Content, plain},
    date,
    fault::Warnings,
    number::{Number, split_unit},
    table::{Row, Table},
};

const NO_NUMBER: &str = "is not a number up to 10^12; write it out in digits, such as 12500.25";
const BLANKS: [&str; 9] = ["", "-", "–", "—", "n/a", "na", "none", "null", "\\n"];
const TOTALS: [&str; 6] = ["total", "totals", "grandtotal", "sum", "totalsu", "totalall"];
/// As Excel and LibreOffice write them, in the commonest languages.
const SUBTOTALS: [&str; 14] = [
    "total",
    "totals",
    "subtotal",
    "subtotals",
    "sum",
    "result",
    "ergebnis",
    "summe",
    "gesamt",
    "somme",
    "totale",
    "totaal",
    "summa",
    "suma",
];

/// A cell that cannot be read gives `None` and a fault, so that reading goes on.
pub(crate) struct Sheet {
    pub table: Table,
    pub faults: Faults,
    pub warnings: Warnings,
    currency: Currency,
    mark: Option<DecimalMark>,
    orders: Vec<DateOrder>,
}

impl Sheet {
    /// With its rows, apart from those of totals.
    pub fn read(
        text: &str,
        known: &[Column],
        reading: &Reading,
        currency: Currency,
    ) -> Result<(Self, Vec<Row>), Faults> {
        let mut warnings = Warnings::default();
        let mut table = Table::read(text, known, &reading.ignore, &mut warnings)?;
        let mut rows = std::mem::take(&mut table.rows);
        let cells = |content| {
            let columns = table.columns.iter().filter(move |(column, _)| column.content() == content);
            columns.flat_map(|(_, place)| rows.iter().map(|row| row.cell(*place)))
        };
        let mark = reading.decimal.or_else(|| {
            cells(Content::Number).find_map(|cell| Number::of(cell).or_else(|| Number::of(split_unit(cell).0))?.shows())
        });
        let mut orders = reading.dates.map_or(DateOrder::ALL.to_vec(), |order| vec![order]);
        for cell in cells(Content::Date) {
            let fitting: Vec<_> = orders.iter().copied().filter(|order| date::day(cell, *order).is_some()).collect();
            if !fitting.is_empty() {
                orders = fitting;
            }
        }
        let mut sheet = Self { table, faults: Faults::default(), warnings, currency, mark, orders };
        // A payment's currency is held against its invoice's.
        for sign in sheet.table.currencies.clone().into_iter().filter(|_| known[0] != Column::Amount) {
            sheet.check_currency(sheet.table.header_line, &sign);
        }
        sheet.drop_subtotals(&mut rows);
        sheet.drop_totals(&mut rows);
        if rows.is_empty() {
            return Err(Faults::one(
                sheet.table.header_line,
                format!("no {} follows the header; is it the right file?", known[0].name()),
            ));
        }
        Ok((sheet, rows))
    }

    pub fn finish<T>(self, read: impl FnOnce(Vec<String>) -> T) -> Result<T, Faults> {
        self.faults.or(read(self.warnings.finish()))
    }

    pub fn has(&self, column: Column) -> bool {
        self.table.place(column).is_some()
    }

    pub fn raw<'a>(&self, row: &'a Row, column: Column) -> &'a str {
        self.table.place(column).map_or("", |place| row.cell(place))
    }

    pub fn text<'a>(&self, row: &'a Row, column: Column) -> Option<&'a str> {
        // "na" may well be an account.
        let blanks = if column == Column::Account { &BLANKS[..4] } else { &BLANKS };
        Some(self.raw(row, column)).filter(|cell| !blanks.iter().any(|blank| blank.eq_ignore_ascii_case(cell)))
    }

    /// As `text`, and a fault if there is none.
    pub fn needed<'a>(&mut self, row: &'a Row, column: Column) -> Option<&'a str> {
        self.text(row, column).or_else(|| self.refuse(row, column, "is empty; fill it in, or delete the row"))
    }

    /// A dash is how a spreadsheet shows 0.
    pub fn is_dash(&self, row: &Row, column: Column) -> bool {
        BLANKS[1..4].contains(&self.raw(row, column))
    }

    pub fn refuse<T>(&mut self, row: &Row, column: Column, cause: impl AsRef<str>) -> Option<T> {
        let cell = self.raw(row, column);
        let cause = if cell.contains('\u{fffd}') { "is not UTF-8; save the file as CSV UTF-8" } else { cause.as_ref() };
        self.faults.add(row.line, format!("{}: {} {cause}", column.name(), quoted(cell)));
        None
    }

    pub fn word<T: FromStr<Err = ParseError>>(&mut self, row: &Row, column: Column) -> Option<T> {
        match self.text(row, column)? {
            cell if cell.contains('\u{fffd}') => self.refuse(row, column, ""),
            cell => cell.parse().map_err(|wrong| self.faults.add(row.line, format!("{}: {wrong}", column.name()))).ok(),
        }
    }

    pub fn day(&mut self, row: &Row, column: Column) -> Option<Day> {
        let cell = self.text(row, column)?;
        let days = self.orders.iter().filter_map(|order| Some((*order, date::day(cell, *order)?)));
        let days: Vec<_> = days.collect();
        let cause = match days.first() {
            Some((_, day)) if days.iter().all(|(_, other)| other == day) => return Some(*day),
            Some(_) => {
                let each: Vec<_> = days.iter().map(|(order, day)| format!("--dates {order} for {day}")).collect();
                format!("is ambiguous; give {}", each.join(", or "))
            }
            None if DateOrder::ALL.iter().any(|order| date::day(cell, *order).is_some()) => {
                "is not in the order of --dates or of the file's other dates; write it as 2026-01-30".into()
            }
            None => "is not a day from 1970 to 2199; write it as 2026-01-30, with no time".into(),
        };
        self.refuse(row, column, cause)
    }

    pub fn number(&mut self, row: &Row, column: Column) -> Option<Su> {
        let number = Number::of(self.text(row, column)?);
        if number.as_ref().is_some_and(Number::has_exponent) {
            self.warnings.add(row.line, "a number with an exponent may have lost digits; check it");
        }
        match number.as_ref().and_then(|number| number.currency.as_deref()) {
            Some(_) if !column.is_money() => {
                self.warnings.add(row.line, format!("{} has a currency sign, and is taken as SU", column.name()));
            }
            Some(sign) => self.check_currency(row.line, sign),
            None => {}
        }
        self.value(number).map_or_else(|cause| self.refuse(row, column, cause), Some)
    }

    /// As `number`, whatever currency it is in.
    pub fn figure(&mut self, row: &Row, column: Column) -> Option<Su> {
        self.value(Number::of(self.text(row, column)?)).map_or_else(|cause| self.refuse(row, column, cause), Some)
    }

    /// Of any size.
    pub fn decimal(&self, text: &str) -> Result<Decimal, String> {
        self.exact(Number::of(text).filter(|number| number.currency.is_none()))
    }

    fn check_currency(&mut self, line: u64, sign: &str) {
        if !self.currency.has_sign(sign) {
            self.warnings.add(line, format!("a price in {sign} is taken as {}, unconverted", self.currency));
        }
    }

    /// A spreadsheet labels a group's row `Ocean Total`, in its user's language. No account or login has a space, but one
    /// may be called `total-lab`, so such a row must also add up.
    fn drop_subtotals(&mut self, rows: &mut Vec<Row>) {
        // A payment's first cell is free text.
        if self.has(Column::Amount) {
            return;
        }
        let key = if self.has(Column::Account) { Column::Account } else { Column::User };
        let figures = self.table.columns.iter().filter(|(column, _)| column.content() == Content::Number);
        let (mut sums, mut summed) = (Vec::from_iter(figures.map(|(_, place)| (*place, Su::ZERO))), 0);
        let is_subtotal = |row: &mut Row| {
            let label = Some(self.raw(row, key)).filter(|cell| !cell.is_empty()).or(row.filled().next());
            let (label, value) = (label.unwrap_or_default(), |place| self.value(Number::of(row.cell(place))).ok());
            let says_total = label.split([' ', ':', '-', '_']).any(|word| SUBTOTALS.contains(&plain(word).as_str()));
            let adds_up = || summed > 1 && sums.iter().all(|(place, sum)| value(*place).is_none_or(|it| it == *sum));
            let is_subtotal = match plain(label).as_str() {
                "subtotal" => true,
                grand if TOTALS.contains(&grand) => false,
                _ => says_total && (label.contains([' ', ':']) || adds_up()),
            };
            summed = if is_subtotal { 0 } else { summed + 1 };
            for (place, sum) in &mut sums {
                *sum = if is_subtotal { Su::ZERO } else { *sum + value(*place).unwrap_or_default() };
            }
            is_subtotal
        };
        for line in Vec::from_iter(rows.extract_if(.., is_subtotal).map(|row| row.line)) {
            self.warnings.add(line, "passed over, as totals");
        }
    }

    fn value(&self, number: Option<Number>) -> Result<Su, String> {
        let amount = self.exact(number)?.to_string().parse().ok();
        amount.filter(|amount| (-Su::MAX..=Su::MAX).contains(amount)).ok_or(NO_NUMBER.into())
    }

    fn exact(&self, number: Option<Number>) -> Result<Decimal, String> {
        let by = |mark| number.as_ref()?.decimal(mark);
        match (self.mark, by(DecimalMark::Point), by(DecimalMark::Comma)) {
            (_, None, None) => Err(NO_NUMBER.into()),
            (Some(mark), ..) => by(mark).ok_or_else(|| {
                format!("does not have the decimal {mark} of --decimal or of the file's other numbers; write all alike")
            }),
            (None, Some(point), Some(comma)) if point != comma => {
                Err(format!("is ambiguous; give --decimal point for {point}, or --decimal comma for {comma}"))
            }
            (None, Some(value), _) | (None, _, Some(value)) => Ok(value),
        }
    }

    /// A row of totals has only figures, and says so or else comes last and adds up.
    fn drop_totals(&mut self, rows: &mut Vec<Row>) {
        let is_label = |cell: &str| TOTALS.contains(&plain(cell).as_str());
        let has_only_figures = |row: &Row| {
            let is_figure = |column: Column| column.content() == Content::Number || column == Column::Shares;
            let others = self.table.columns.iter().filter(|(column, _)| !is_figure(*column));
            others.filter_map(|(column, _)| self.text(row, *column)).all(is_label)
        };
        let last_line = rows.last().map(|last| last.line);
        let is_labelled =
            |row: &Row| row.filled().next().is_some_and(is_label) || is_label(self.raw(row, Column::Account));
        let totals: Vec<Row> = rows
            .extract_if(.., |row| has_only_figures(row) && (is_labelled(row) || Some(row.line) == last_line))
            .collect();
        let value = |row: &Row, place: usize| self.value(Number::of(row.cell(place))).ok();
        let figures = self.table.columns.iter().filter(|(column, _)| column.content() == Content::Number);
        let sums: Vec<(usize, Su)> =
            figures.map(|(_, place)| (*place, rows.iter().filter_map(|row| value(row, *place)).sum())).collect();
        let mut said = Vec::new();
        for row in totals {
            match sums.iter().all(|(place, sum)| value(&row, *place).is_none_or(|total| total == *sum)) {
                true => said.push((row.line, "passed over, as totals")),
                false if is_labelled(&row) => {
                    said.push((row.line, "passed over, as totals; the rows add up to others"))
                }
                false => rows.push(row),
            }
        }
        said.into_iter().for_each(|(line, warning)| self.warnings.add(line, warning));
    }
}
