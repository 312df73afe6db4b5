//! What a run really used, from its steps. Nothing here rejects a row, since no charge depends on it.

use std::num::{NonZeroU32, NonZeroU64};

use hourbook_types::RunRecord;

use crate::number;

/// sacct's `TotalCPU` and `MaxRSS`, over a job and its steps. It prints zeros for what it did not measure.
#[derive(Default, Clone, Copy)]
pub(crate) struct Measured {
    pub job_cpu_seconds: f64,
    steps_cpu_seconds: f64,
    largest_task_bytes: u64,
    largest_step_bytes: u64,
}

impl Measured {
    /// `MaxRSS` is that of a step's largest task, so its other tasks are taken to be as large.
    pub fn add_step(&mut self, cpu_seconds: f64, task_bytes: u64, tasks: u64) {
        self.steps_cpu_seconds += cpu_seconds;
        self.largest_task_bytes = self.largest_task_bytes.max(task_bytes);
        self.largest_step_bytes = self.largest_step_bytes.max(task_bytes.saturating_mul(tasks.max(1)));
    }

    pub fn give_to(self, report: &mut RunRecord) {
        if report.end.is_none() {
            return;
        }
        let seconds = if self.job_cpu_seconds > 0.0 { self.job_cpu_seconds } else { self.steps_cpu_seconds };
        report.cpu_used = number::rounded(seconds.ceil()).and_then(NonZeroU64::new);
        let [task, step] = [self.largest_task_bytes, self.largest_step_bytes].map(|bytes| bytes.div_ceil(1 << 20));
        // Uneven tasks must not add up to more than the job could have had.
        let mib = report.memory_mib.filter(|mib| *mib > 0).map_or(step, |allocated| step.min(allocated.max(task)));
        report.mib_used = mib.try_into().ok().and_then(NonZeroU32::new);
    }
}

/// `[DD-]HH:MM:SS` or `MM:SS.mmm`; 0 for anything else.
pub(crate) fn cpu_seconds(text: &str) -> f64 {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
    let seconds = number::duration_seconds(whole).zip(format!("0.{fraction}").parse::<f64>().ok());
    seconds.map_or(0.0, |(whole, fraction)| whole as f64 + fraction)
}

/// With a binary suffix, or in bytes as under `--noconvert`; 0 for anything else.
pub(crate) fn bytes(text: &str) -> u64 {
    number::count(&text.replace(',', ".")).unwrap_or(0)
}
