//! Hands rows to the caller, holding back the first ones so that a refusal comes before any of them.

use std::{io, ops::ControlFlow};

use hourbook_types::RunRecord;

use crate::{Refusal, Row, Summary, fault::Fault};

const HELD_ROWS: usize = 256;
const HELD_BYTES: usize = 1 << 20;
const MAX_WARNINGS: usize = 20;

/// Why reading ends before the input does.
pub(crate) enum Stop {
    Asked,
    Refused(Refusal),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Refused(error.into())
    }
}

pub(crate) struct Delivery<'a> {
    each: &'a mut dyn FnMut(u64, Row) -> ControlFlow<()>,
    /// None once released.
    held: Option<Vec<(u64, Row)>>,
    held_bytes: usize,
    has_reports: bool,
    warnings: Vec<String>,
    first_passed_over: Option<u64>,
    lines_passed_over: u64,
}

impl<'a> Delivery<'a> {
    pub fn new(each: &'a mut dyn FnMut(u64, Row) -> ControlFlow<()>) -> Self {
        Self {
            each,
            held: Some(Vec::new()),
            held_bytes: 0,
            has_reports: false,
            warnings: Vec::new(),
            first_passed_over: None,
            lines_passed_over: 0,
        }
    }

    pub fn has_reports(&self) -> bool {
        self.has_reports
    }

    pub fn row(&mut self, line: u64, row: Row) -> Result<(), Stop> {
        self.has_reports |= matches!(row, Row::Report(_));
        let Some(held) = &mut self.held else {
            return if (self.each)(line, row).is_break() { Err(Stop::Asked) } else { Ok(()) };
        };
        if let Row::Rejected(rejected) = &row {
            self.held_bytes += rejected.bytes.len();
        }
        held.push((line, row));
        if held.len() < HELD_ROWS && self.held_bytes < HELD_BYTES { Ok(()) } else { self.release() }
    }

    pub fn run(&mut self, line: u64, report: Option<RunRecord>) -> Result<(), Stop> {
        self.row(line, report.map_or(Row::NotARun, Row::Report))
    }

    /// Rejects a row of sacct's, or refuses the file where the fault is the file's.
    pub fn fault(&mut self, line: u64, fault: Fault, bytes: Vec<u8>) -> Result<(), Stop> {
        match fault {
            Fault::Rewritten(_) => Err(Refusal::at(line, fault).into()),
            Fault::NoCluster if !self.has_reports => Err(Refusal::at(line, fault).into()),
            _ => self.row(line, Row::rejected(fault, bytes)),
        }
    }

    pub fn warn(&mut self, warning: &str) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.iter().any(|known| known == warning) {
            self.warnings.push(warning.to_owned());
        }
    }

    /// Notes a line that is no row: a title, a footer, or the rest of a job's name.
    pub fn pass_over(&mut self, line: u64) {
        self.first_passed_over.get_or_insert(line);
        self.lines_passed_over += 1;
    }

    pub fn finish(mut self, outcome: Result<(), Stop>) -> Result<Summary, Refusal> {
        if let Err(Stop::Refused(refusal)) = outcome.and_then(|()| self.release()) {
            return Err(refusal);
        }
        self.warnings.extend(self.first_passed_over.map(|first| match self.lines_passed_over {
            1 => format!("line {first} is not a row, and was passed over as a title or free text"),
            count => {
                format!("{count} lines, from line {first}, are not rows, and were passed over as titles or free text")
            }
        }));
        Ok(Summary { warnings: self.warnings })
    }

    fn release(&mut self) -> Result<(), Stop> {
        self.held.take().into_iter().flatten().try_for_each(|(line, row)| self.row(line, row))
    }
}
