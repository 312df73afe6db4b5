//! A job's row, held back until the rows of its steps have said what it used.

use hourbook_types::{JobId, RunRecord};

use super::{column::Column, layout::Cells};
use crate::{
    measured::{Measured, bytes, cpu_seconds},
    number,
};

/// sacct prints steps right below their job. Those that a sort has moved away are not matched.
pub(super) struct JobWithSteps {
    line: u64,
    report: RunRecord,
    measured: Measured,
}

impl JobWithSteps {
    pub fn new(line: u64, report: RunRecord, cells: &Cells) -> Self {
        let mut measured = Measured::default();
        measured.job_cpu_seconds = cpu_seconds(cells[Column::TotalCpu]);
        measured.add_step(0.0, bytes(cells[Column::MaxRss]), tasks(cells));
        Self { line, report, measured }
    }

    /// False if the row is no step of this job.
    pub fn take_step(&mut self, cells: &Cells) -> bool {
        let job_of = |column| cells[column].split_once('.')?.0.parse::<JobId>().ok();
        let job = job_of(Column::JobIdRaw).or_else(|| job_of(Column::JobId));
        let is_own = self.report.ids().any(|id| Some(id) == job);
        if is_own {
            self.measured.add_step(cpu_seconds(cells[Column::TotalCpu]), bytes(cells[Column::MaxRss]), tasks(cells));
        }
        is_own
    }

    pub fn finish(mut self) -> (u64, RunRecord) {
        self.measured.give_to(&mut self.report);
        (self.line, self.report)
    }
}

/// Without their count, a step has at least one on each of its nodes.
fn tasks(cells: &Cells) -> u64 {
    let listed = || cells[Column::AllocTres].split(',').find_map(|entry| number::count(entry.strip_prefix("node=")?));
    number::count(cells[Column::NTasks]).or_else(|| number::count(cells[Column::NNodes])).or_else(listed).unwrap_or(1)
}
