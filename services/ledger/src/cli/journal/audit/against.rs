//! `audit verify --against`: reads Slurm's dumps as `import` does, and tells what differs.

use std::{ops::ControlFlow, path::PathBuf};

use anyhow::{Context, anyhow, bail};
use clap::Args;
use hourbook_engine::{
    audit::{Comparison, Finding, Findings},
    system_clock,
};
use hourbook_slurm::{Options, Row, read_dump};
use hourbook_types::{Label, Zone};
use serde::Serialize;

use crate::cli::{
    WrongUsage, files,
    output::{columns, table, warn},
};

const MAX_UNREADABLE_SHOWN: u64 = 20;

#[derive(Args)]
#[command(next_help_heading = "Against Slurm's record")]
pub struct Against {
    /// Dumps that you took from sacct yourself, without -T; finds runs that were left out, invented or altered
    #[arg(long, value_name = "SACCT", num_args = 1..)]
    against: Vec<PathBuf>,
    /// The zone that sacct ran in [default: the ledger's]
    #[arg(long, value_name = "TZ", requires = "against")]
    timezone: Option<Zone>,
    /// The cluster, for a dump that names none
    #[arg(long, value_name = "C", requires = "against")]
    cluster: Option<Label>,
    /// The columns of a dump without a header
    #[arg(long, value_name = "A,B", requires = "against")]
    columns: Option<String>,
    /// What separates the fields [default: found from the dump]
    #[arg(long, value_name = "D", requires = "against")]
    delimiter: Option<String>,
    /// What sacct was given as -S [default: the first end in the dump]
    #[arg(long, value_name = "TIME", requires = "against")]
    from: Option<String>,
    /// What sacct was given as -E [default: the last submission in the dump]
    #[arg(long, value_name = "TIME", requires = "against")]
    to: Option<String>,
}

#[derive(Serialize)]
pub struct Compared {
    /// Rows of the dumps.
    pub unreadable: u64,
    #[serde(flatten)]
    findings: Findings,
}

impl Against {
    /// A slip in a file's name is told now, and not after a long replay.
    pub fn is_wanted(&self) -> anyhow::Result<bool> {
        for path in self.against.iter().filter(|path| path.as_os_str() != "-") {
            path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(!self.against.is_empty())
    }

    pub fn compare(self, mut comparison: Comparison) -> anyhow::Result<Compared> {
        let options = Options {
            zone: self.timezone.unwrap_or_else(|| comparison.zone().clone()),
            cluster: self.cluster,
            columns: self.columns.map(|names| names.split(',').map(str::to_owned).collect()),
            delimiter: self.delimiter,
            now: system_clock(),
        };
        let instant = |given: Option<String>| {
            given.map(|text| options.zone.instant(&text)).transpose().map_err(|wrong| WrongUsage(wrong.to_string()))
        };
        let (from, to, mut unreadable) = (instant(self.from)?, instant(self.to)?, 0);
        if from.zip(to).is_some_and(|(from, to)| to < from) {
            bail!(WrongUsage("--to is before --from; swap them".into()));
        }
        for path in &self.against {
            let (name, mut taken) = (path.display(), Ok(()));
            let summary =
                read_dump(hourbook_app::intake::import::unpacked(files::open_later(path)?)?, &options, |line, row| {
                    match row {
                        Row::Report(report) => taken = comparison.take(&report, &options.zone),
                        Row::NotARun => {}
                        Row::Rejected(row) => {
                            unreadable += 1;
                            if unreadable <= MAX_UNREADABLE_SHOWN {
                                eprintln!("unreadable: {name}:{line}: {}", row.cause);
                            }
                        }
                    }
                    if taken.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                });
            taken?;
            warn(&summary.map_err(|cause| anyhow!("{name}: {cause}"))?.warnings);
        }
        let findings = comparison.finish(from, to).context("the dumps hold no runs; check that sacct succeeded")?;
        Ok(Compared { unreadable, findings })
    }
}

columns!(COLUMNS for Finding: finding, cluster, job, submit "SUBMITTED", entry, detail);

impl Compared {
    pub fn failure(&self) -> Option<String> {
        let Findings { left_out, invented, altered, .. } = self.findings;
        (!self.findings.is_clean()).then(|| {
            format!("against Slurm's record, {left_out} runs are left out, {invented} invented and {altered} altered")
        })
    }

    pub fn for_people(&self) -> String {
        let Findings { compared, later, outside, ref items, .. } = self.findings;
        let mut lines = vec![format!("Runs compared with Slurm's record: {compared}")];
        let unchecked = [
            ("Rows that cannot be read", self.unreadable),
            ("Runs that ended after the journal's last entry", later),
            ("Runs of the journal outside the dump's clusters and time", outside),
        ];
        lines.extend(unchecked.iter().filter(|(_, count)| *count > 0).map(|(what, count)| format!("{what}: {count}")));
        if !items.is_empty() {
            lines.push(format!("\n{}\n", table(COLUMNS, items)));
        }
        if self.findings.left_out > compared / 2 {
            lines.push("Most runs were not found; check that --timezone and --cluster are those of the dump.".into());
        }
        lines.join("\n")
    }
}
