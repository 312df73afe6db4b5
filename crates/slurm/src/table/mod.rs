//! sacct's delimited text. Nothing in it is escaped, so a line is not always a row.

mod column;
mod fields;
mod header;
mod layout;
mod row;
mod steps;

use hourbook_types::RunRecord;

pub(crate) use self::header::Search;
use self::{
    column::Column,
    fields::Fields,
    layout::{Cells, Layout},
    steps::JobWithSteps,
};
use crate::{
    Options,
    delivery::{Delivery, Stop},
    fault::Fault,
    input::{Ending, Input, Piece, is_decoration, lossy},
    time,
};

/// Limits on a row that free text spreads over several lines. Slurm keeps 64 KiB of each such column.
const MAX_SPREAD_BYTES: usize = 1 << 20;
const MAX_MISMATCHES: u32 = 256;

pub(crate) struct Table<'a, 'd> {
    layout: Layout,
    options: &'a Options,
    delivery: &'a mut Delivery<'d>,
    fields: Fields,
    unfinished: Option<Unfinished>,
    held: Option<JobWithSteps>,
    is_measured: bool,
    in_preamble: bool,
    has_rows: bool,
}

/// A row that may go on in the next line.
struct Unfinished {
    line: u64,
    text: String,
    ending: Ending,
    delimiters: usize,
    /// How often it had enough fields and still did not fit.
    mismatches: u32,
}

/// A row's text, from one line or several.
#[derive(Clone, Copy)]
struct Text<'a> {
    line: u64,
    text: &'a str,
    ending: Ending,
}

impl<'a, 'd> Table<'a, 'd> {
    pub fn new(layout: Layout, options: &'a Options, delivery: &'a mut Delivery<'d>) -> Self {
        Self {
            is_measured: is_measured(&layout),
            held: None,
            layout,
            options,
            delivery,
            fields: Fields::default(),
            unfinished: None,
            in_preamble: true,
            has_rows: false,
        }
    }

    /// The preamble ends with the line that gave the layout.
    pub fn read<'p>(mut self, mut preamble: impl Iterator<Item = Piece<'p>>, input: &mut Input) -> Result<(), Stop> {
        preamble.try_for_each(|line| self.line(line))?;
        self.in_preamble = false;
        while let Some(line) = input.next_line()? {
            self.line(line)?;
        }
        self.give_up_unfinished()?;
        self.release()?;
        self.warn_of_gaps();
        if self.has_rows && !self.delivery.has_reports() {
            self.delivery.warn("the dump holds no run: only steps, or jobs that never started");
        }
        Ok(())
    }

    fn line(&mut self, piece: Piece) -> Result<(), Stop> {
        let text = lossy(piece.bytes);
        let line = Text { line: piece.line, text: text.trim_start_matches('\u{feff}'), ending: piece.ending };
        if line.ending == Ending::TooLong {
            self.give_up_unfinished()?;
            return self.reject(line, Fault::too_long());
        }
        // Nearly every line is a row that reads as it stands, and needs no closer look.
        self.fields.split(line.text, &self.layout.delimiter);
        if self.fields.len() == self.layout.width()
            && self.unfinished.is_none()
            && line.ending == Ending::Whole
            && let Some(cells) = self.layout.in_place(line.text, &self.fields)
            && let Ok(report) = row::read(&cells, &self.layout, self.options)
        {
            return self.deliver(line.line, report, &cells);
        }
        if let Some(cells) = self.cells(line.text) {
            self.give_up_unfinished()?;
            return self.row(line, &cells);
        }
        if let Some(layout) = header::read(line.text, Some(&self.layout.delimiter))
            && (layout.has(Column::JobId) || layout.has(Column::JobIdRaw))
        {
            return self.change_layout(line.line, layout);
        }
        if self.continues_unfinished(line)? { Ok(()) } else { self.fragment(line) }
    }

    /// The cells of a whole row in which every cell looks right.
    fn cells<'t>(&mut self, text: &'t str) -> Option<Cells<'t>> {
        let Self { layout, fields, .. } = self;
        // Quotes in two columns of sacct's own output can look like a spreadsheet's around one.
        [Fields::split, Fields::split_plain].iter().take(1 + usize::from(text.contains('"'))).find_map(|split| {
            split(fields, text, &layout.delimiter);
            if layout.delimiter == "," && fields.len() > layout.width() {
                fields.rejoin_lists(text);
            }
            layout.realigned(text, fields).or_else(|| layout.fitting(text, fields))
        })
    }

    fn row(&mut self, text: Text, cells: &Cells) -> Result<(), Stop> {
        let read = row::read(cells, &self.layout, self.options);
        if text.ending == Ending::Open
            && let Some(last) = self.layout.ends_in(self.fields.len())
        {
            let remedy = "make the dump again or, if the row is whole, add a line end";
            match row::is_cut(cells, last, &read) {
                Some(true) => {
                    return self
                        .reject(text, Fault::new(format!("the file ends within this row's {last:?}; {remedy}")));
                }
                None => self.delivery.warn(&format!("the last line has no line end, so its {last:?} may be cut off")),
                Some(false) => {}
            }
        }
        match read {
            Ok(report) => self.deliver(text.line, report, cells),
            Err(fault) => self.reject(text, fault),
        }
    }

    fn deliver(&mut self, line: u64, report: Option<RunRecord>, cells: &Cells) -> Result<(), Stop> {
        self.has_rows = true;
        if report.is_some() || !self.held.as_mut().is_some_and(|job| job.take_step(cells)) {
            self.release()?;
        }
        match report {
            Some(report) if self.is_measured => {
                self.held = Some(JobWithSteps::new(line, report, cells));
                Ok(())
            }
            report => self.delivery.run(line, report),
        }
    }

    fn release(&mut self) -> Result<(), Stop> {
        self.held
            .take()
            .map(JobWithSteps::finish)
            .map_or(Ok(()), |(line, report)| self.delivery.run(line, Some(report)))
    }

    /// A row that had no line end is kept without one, so that a retry is as wary of it.
    fn reject(&mut self, text: Text, fault: Fault) -> Result<(), Stop> {
        self.release()?;
        let line_end = if text.ending == Ending::Whole { "\n" } else { "" };
        self.delivery.fault(text.line, fault, [&self.layout.header, text.text, line_end].concat().into_bytes())
    }

    /// Dumps get concatenated, and not all were made by one command.
    fn change_layout(&mut self, line: u64, layout: Layout) -> Result<(), Stop> {
        self.give_up_unfinished()?;
        match layout.lacks() {
            Some(_) if self.in_preamble => self.delivery.pass_over(line),
            Some(lacking) => return Err(header::lack_refusal(line, &lacking).into()),
            None => {
                self.warn_of_gaps();
                self.is_measured = is_measured(&layout);
                self.layout = layout;
            }
        }
        Ok(())
    }

    /// Adds a line to the unfinished row, unless it begins another.
    fn continues_unfinished(&mut self, line: Text) -> Result<bool, Stop> {
        let Some(mut row) = self.unfinished.take() else { return Ok(false) };
        let earlier_bytes = row.text.len();
        let delimiters = line.text.matches(&self.layout.delimiter).count();
        row.text.extend(["\n", line.text]);
        row.delimiters += delimiters;
        if delimiters > 0 && row.delimiters + 1 >= self.layout.width() {
            if let Some(cells) = self.cells(&row.text) {
                self.row(Text { line: row.line, text: &row.text, ending: line.ending }, &cells)?;
                return Ok(true);
            }
            row.mismatches += 1;
        }
        self.fields.split(line.text, &self.layout.delimiter);
        let has_room = row.text.len() <= MAX_SPREAD_BYTES && row.mismatches <= MAX_MISMATCHES;
        let is_another =
            self.layout.begins_like_a_row(line.text, &self.fields) || self.nearly_fits(line.text).is_some();
        if has_room && !is_another {
            self.unfinished = Some(Unfinished { ending: line.ending, ..row });
            return Ok(true);
        }
        self.reject_misfit(Text { line: row.line, text: &row.text[..earlier_bytes], ending: row.ending })?;
        Ok(false)
    }

    /// A line that is no whole row: the beginning of one, a damaged one, or text around the rows.
    fn fragment(&mut self, line: Text) -> Result<(), Stop> {
        self.fields.split(line.text, &self.layout.delimiter);
        let count = self.fields.len();
        let is_row = self.layout.begins_like_a_row(line.text, &self.fields) || self.nearly_fits(line.text).is_some();
        let first_text = self.fields.iter(line.text).find(|field| !field.is_empty()).unwrap_or_default();
        let is_total = ["total", "totals", "sum"].iter().any(|word| first_text.eq_ignore_ascii_case(word));
        let is_spill =
            self.layout.has_free_text_at_an_edge() && count < self.layout.width() && line.ending == Ending::Whole;
        if !is_row && (is_decoration(line.text) || line.text.starts_with("sep=")) {
            Ok(())
        } else if !is_row && (count == 1 || self.in_preamble || is_total || is_spill) {
            self.delivery.pass_over(line.line);
            Ok(())
        } else if self.layout.reaches_free_text(line.text, &self.fields) && self.nearly_fits(line.text).is_none() {
            let Text { line, text, ending } = line;
            self.unfinished =
                Some(Unfinished { line, text: text.to_owned(), ending, delimiters: count - 1, mismatches: 0 });
            Ok(())
        } else {
            self.reject_misfit(line)
        }
    }

    /// The cells of the text last split, if it is a row in which just one is wrong.
    fn nearly_fits<'t>(&self, text: &'t str) -> Option<Cells<'t>> {
        let cells = self.layout.in_place(text, &self.fields)?;
        (self.layout.misfits(&cells) <= 1 && !cells[Column::Submit].is_empty()).then_some(cells)
    }

    fn give_up_unfinished(&mut self) -> Result<(), Stop> {
        let Some(Unfinished { line, text, ending, .. }) = self.unfinished.take() else { return Ok(()) };
        // The line that follows may be waiting to be read.
        let following = std::mem::take(&mut self.fields);
        let rejected = self.reject_misfit(Text { line, text: &text, ending });
        self.fields = following;
        rejected
    }

    /// Quotes a cell only from a row that is surely aligned, since in any other it may be part of a job's name.
    fn reject_misfit(&mut self, text: Text) -> Result<(), Stop> {
        self.fields.split(text.text, &self.layout.delimiter);
        if let Some(cells) = self.nearly_fits(text.text) {
            return self.row(text, &cells);
        }
        let (count, width) = (self.fields.len(), self.layout.width());
        let cause = if count < width {
            format!("it has {count} of {width} fields, so it was cut off; make the dump again and import it")
        } else if count > width {
            format!(
                "it has more fields than the {width} columns, and they cannot be placed for certain; \
                 make the dump without free text such as JobName, or with another delimiter"
            )
        } else if let Some(fault) = self.unreadable_time(text.text) {
            fault.to_string()
        } else {
            "several of its fields do not fit their columns; check the header or --columns".to_owned()
        };
        self.reject(text, Fault::new(cause))
    }

    /// Of the text last split, if all but its times look right. They share one format, and so fail together.
    fn unreadable_time(&self, text: &str) -> Option<Fault> {
        let cells = self.layout.in_place(text, &self.fields)?;
        let times = [("Submit", Column::Submit), ("Start", Column::Start), ("End", Column::End)];
        let faults = times.map(|(field, column)| time::read(field, cells[column], self.options.zone.rules()).err());
        let faults = Vec::from_iter(faults.into_iter().flatten().filter(|fault| matches!(fault, Fault::Unreadable(_))));
        (faults.len() == self.layout.misfits(&cells)).then(|| faults.into_iter().next()).flatten()
    }

    fn warn_of_gaps(&mut self) {
        let gaps = [
            (!self.layout.has(Column::AllocTres), "the dump has no AllocTRES column, so GPUs and memory are unknown"),
            (!self.layout.has(Column::State), "the dump has no State column, so resized jobs cannot be told"),
        ];
        for (_, warning) in gaps.iter().filter(|(applies, _)| *applies && self.has_rows) {
            self.delivery.warn(warning);
        }
    }
}

fn is_measured(layout: &Layout) -> bool {
    layout.has(Column::TotalCpu) || layout.has(Column::MaxRss)
}
