//! Holds the ledger against `sacct`: books what the feeds lost, and releases the holds of jobs that are gone.

use std::{collections::BTreeMap, io::Cursor, time::Duration};

use anyhow::{anyhow, ensure};
use clap::Args;
use hourbook_api::{self as api, Client, ImportOptions, Sweep, Upload};
use hourbook_types::{DAY_SECONDS, HOUR_SECONDS, Instant, JobId, Label, RunKey, Swept};
use serde::Serialize;

use crate::slurm::{Slurm, now};

/// Far more than the clocks of a cluster differ by, or MUNGE would refuse them.
const OVERLAP_SECONDS: i64 = 15 * 60;
const PAUSE_BETWEEN_SLICES: Duration = Duration::from_millis(100);
const MAX_JOBS_A_QUESTION: usize = 500;

#[derive(Args, Clone)]
#[command(next_help_heading = "Sweeping")]
pub struct Sweeping {
    /// Ask sacct for so many hours at a time
    #[arg(long, env = "HOURBOOK_AGENT_SLICE_HOURS", value_name = "N", default_value_t = 6, value_parser = clap::value_parser!(u16).range(1..))]
    slice_hours: u16,
    /// Book runs even if they look like known ones, shifted by a time zone or under another cluster's name
    #[arg(long)]
    allow_shifted: bool,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub cluster: Label,
    pub from: Instant,
    /// Null if no sweep has been complete yet.
    pub reconciled_through: Option<Instant>,
    pub charged: u64,
    pub adjusted: u64,
    pub held: u64,
    pub released: usize,
    pub unpriced: u64,
    pub duplicates: u64,
    pub rejected: u64,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

struct Pass<'a> {
    slurm: &'a Slurm,
    ledger: &'a Client,
    options: &'a Sweeping,
    outcome: Outcome,
}

/// Each slice is recorded as it is done, so an interrupted sweep goes on from there.
pub fn sweep(slurm: &Slurm, ledger: &Client, options: &Sweeping, since: Option<Instant>) -> anyhow::Result<Outcome> {
    let mark = ledger.call(api::GetCluster { name: slurm.cluster.clone() })?.swept.map(|swept| swept.through);
    let began = now();
    let resumed = mark.map(|mark| mark.min(began).plus_seconds(-OVERLAP_SECONDS));
    let from = since.or(resumed).unwrap_or(began.plus_seconds(-DAY_SECONDS));
    ensure!(from <= began, "--since {from} is in the future");
    let mut pass = Pass { slurm, ledger, options, outcome: Outcome::nothing(slurm.cluster.clone(), from, mark) };
    let is_current = slurm.is_accounting_current()?;
    if !is_current {
        pass.warn("slurmctld has records that slurmdbd lacks, so the mark stays and no hold is released; see `sdiag`");
    }
    if let Some(mark) = mark.filter(|mark| *mark < from) {
        pass.warn(&format!("the time from {mark} to --since is not swept, so the mark stays; sweep without --since"));
    }
    let mut through = from;
    loop {
        let slice = through..began.min(through.plus_seconds(i64::from(options.slice_hours) * HOUR_SECONDS));
        // sacct leaves out what begins in the second that its window ends.
        pass.import(slurm.accounted_within(slice.start, slice.end.plus_seconds(1))?)?;
        through = slice.end;
        if is_current {
            let vanished = if through == began { pass.vanished()? } else { Vec::new() };
            pass.record(Sweep { swept: Swept { from, through }, vanished })?;
        }
        if through == began {
            return Ok(pass.outcome);
        }
        std::thread::sleep(PAUSE_BETWEEN_SLICES);
    }
}

impl Outcome {
    fn nothing(cluster: Label, from: Instant, reconciled_through: Option<Instant>) -> Self {
        let ([charged, adjusted, held, unpriced, duplicates, rejected], warnings) = ([0; 6], Vec::new());
        Self {
            cluster,
            from,
            reconciled_through,
            charged,
            adjusted,
            held,
            released: 0,
            unpriced,
            duplicates,
            rejected,
            warnings,
        }
    }
}

impl Pass<'_> {
    fn warn(&mut self, warning: &str) {
        if !self.outcome.warnings.iter().any(|known| known == warning) {
            self.outcome.warnings.push(warning.into());
        }
    }

    /// As sacct wrote them, so that the ledger keeps any row that cannot be read.
    fn import(&mut self, rows: Vec<u8>) -> anyhow::Result<()> {
        if !rows.trim_ascii().contains(&b'\n') {
            return Ok(());
        }
        let upload = Upload { name: "sweep".into(), content: Box::new(Cursor::new(rows)) };
        let options = ImportOptions {
            allow_shifted: Some(self.options.allow_shifted),
            exact: Some(true),
            ..ImportOptions::default()
        };
        let imported = self.ledger.import(vec![upload], api::ImportDumps { options })?;
        let (sum, more) = (&mut self.outcome, imported.tally);
        (sum.charged, sum.adjusted, sum.held) =
            (sum.charged + more.charged, sum.adjusted + more.adjusted, sum.held + more.held);
        (sum.unpriced, sum.duplicates) = (sum.unpriced + more.unpriced, sum.duplicates + more.duplicates);
        sum.rejected += more.rejected;
        imported.warnings.iter().for_each(|warning| self.warn(warning));
        imported.rejections.iter().for_each(|row| self.warn(&format!("rejected a row: {}", row.cause)));
        Ok(())
    }

    /// The holds are read before the queue, so a job that starts meanwhile is not among them. The ledger releases only
    /// those whose end sacct does not give either.
    fn vanished(&mut self) -> anyhow::Result<Vec<RunKey>> {
        let mut held = self.ledger.call(api::GetCluster { name: self.slurm.cluster.clone() })?.held;
        if held.is_empty() {
            return Ok(held);
        }
        let queue = self.slurm.started()?;
        let queue: BTreeMap<JobId, _> = queue.iter().flat_map(|job| job.ids().map(move |id| (id, job))).collect();
        // The later parts of a resized job have later submit times than the controller shows.
        let in_queue = |run: &RunKey| queue.get(&run.job).filter(|job| job.submit <= run.submit);
        held.retain(|run| in_queue(run).is_none_or(|job| job.end.is_some()));
        for runs in held.chunks(MAX_JOBS_A_QUESTION) {
            self.import(self.slurm.accounted_jobs(&Vec::from_iter(runs.iter().map(|run| run.job)))?)?;
        }
        held.retain(|run| in_queue(run).is_none());
        Ok(held)
    }

    fn record(&mut self, sweep: Sweep) -> anyhow::Result<()> {
        let recorded = self.ledger.call(api::RecordSweep { name: self.slurm.cluster.clone(), sweep })?;
        self.outcome.reconciled_through = recorded.swept.map(|swept| swept.through);
        self.outcome.released += recorded.released;
        Ok(())
    }
}

/// A day or a time in this machine's zone, as sacct takes them, or a time with its offset.
pub fn instant(text: &str) -> anyhow::Result<Instant> {
    let local = || jiff::tz::TimeZone::system().to_timestamp(text.trim().parse().ok()?).ok().map(Instant::from);
    text.parse()
        .ok()
        .or_else(local)
        .ok_or_else(|| anyhow!("write 2026-01-30, 2026-01-30T08:00 or 2026-01-30T08:00:00Z"))
}
