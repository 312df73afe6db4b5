//! The commands that make one pass and say what came of it.

use std::process::ExitCode;

use anyhow::bail;
use clap::Args;
use hourbook_types::Instant;
use serde_json::json;

use crate::{
    Globals,
    doctor::{Gravity, examine_fully},
    draft::Cluster,
    output::{ChangeRow, show, table},
    settings::Flags,
    setup::setup,
    survey::Survey,
    sweep::{Sweeping, instant, sweep},
    sync::{Mode, keep_snapshot, sync},
};

const ROWS_REJECTED: u8 = 3;

fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
}

/// Book what sacct has and the ledger lacks, and release the holds of jobs that are gone
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook-agent sweep --server http://bank:8470 --since 2026-01-01")]
pub struct Sweep {
    /// A day or a time, in this machine's zone [default: where the last sweep ended, or a day ago]
    #[arg(long, value_name = "TIME", value_parser = instant)]
    since: Option<Instant>,
    #[command(flatten)]
    options: Sweeping,
}

impl Sweep {
    pub fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        let ledger = globals.ledger()?;
        let outcome = sweep(&globals.slurm()?, &ledger, &self.options, self.since)?;
        warn(&outcome.warnings);
        show(globals.output, &outcome, || table(&[&outcome]))?;
        Ok(if outcome.rejected > 0 { ROWS_REJECTED.into() } else { ExitCode::SUCCESS })
    }
}

/// Book what was changed with sacctmgr; push credit, caps, gates and the ledger's own changes; and read them back
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook-agent sync --server http://bank:8470 --dry-run")]
pub struct Sync {
    /// Show how Slurm differs from the ledger, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Go ahead even if that blocks over a quarter of the accounts, or removes over a quarter of the associations
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Sync {
    pub fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        let (ledger, slurm, home) = (globals.ledger()?, globals.slurm()?, globals.home());
        let mode = match (self.dry_run, self.force) {
            (true, _) => Mode::DryRun,
            (_, true) => Mode::Forced,
            _ => Mode::Careful,
        };
        let outcome = sync(&slurm, &ledger, &home, &self.flags, mode)?;
        warn(&outcome.warnings);
        let rows = Vec::from_iter(outcome.changes.iter().map(ChangeRow::from));
        show(globals.output, &json!({ "dry_run": self.dry_run, "items": rows, "booked": outcome.booked }), || {
            let booked = match (outcome.booked.len(), self.dry_run) {
                (0, _) => String::new(),
                (count, true) => {
                    format!("{}\nChanges of Slurm's that a sync would book: {count}.\n", table(&outcome.booked))
                }
                (count, false) => {
                    format!("{}\nChanges of Slurm's that were booked: {count}.\n", table(&outcome.booked))
                }
            };
            booked
                + &match (rows.len(), &outcome.failure) {
                    (0, None) => "Slurm agrees with the ledger; nothing to change.".into(),
                    (0, Some(_)) => "Nothing was changed in Slurm.".into(),
                    (count, _) if self.dry_run => format!("{}\nChanges that a sync would make: {count}.", table(&rows)),
                    (count, _) => format!("{}\nChanges made and read back: {count}.", table(&rows)),
                }
        })?;
        if let Some(failure) = outcome.failure {
            bail!(failure);
        }
        if !self.dry_run && !self.flags.leaves_all() {
            keep_snapshot(&slurm, &ledger, &home)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Print a policy that charges what this Slurm bills, and describes its partitions and nodes; it needs no ledger
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook-agent policy > policy.toml\n  hourbook init --policy policy.toml")]
pub struct Policy {}

impl Policy {
    pub fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        let text = Cluster::read(&globals.slurm()?)?.draft(jiff::tz::TimeZone::system().iana_name())?;
        show(globals.output, &json!({ "policy": text }), || text.trim_end().into())?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Print the slurm.conf lines, billing weights and QOS that match the policy
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook-agent setup --server http://bank:8470")]
pub struct Setup {
    #[command(flatten)]
    flags: Flags,
}

impl Setup {
    pub fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        let ledger = globals.ledger()?;
        let survey = Survey::take(&globals.slurm()?, &ledger, &self.flags)?;
        // A scale that is in use changes only with a sync, once the new weights are in place.
        if survey.record.agent.is_none() && survey.settings != Default::default() {
            survey.store_settings(&ledger)?;
        }
        let lines = setup(&survey);
        show(globals.output, &lines, || lines.text())?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Check the cluster for settings that defeat the bank or differ from the policy, and say how to mend each
#[derive(Args)]
#[command(
    after_help = "Example:\n  hourbook-agent doctor --server http://bank:8470\n\nIt exits with 1 if it finds an error."
)]
pub struct Doctor {
    #[command(flatten)]
    flags: Flags,
}

impl Doctor {
    pub fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        let (ledger, slurm) = (globals.ledger()?, globals.slurm()?);
        let findings =
            examine_fully(&Survey::take(&slurm, &ledger, &self.flags)?, &slurm.rights()?, Cluster::read(&slurm));
        let is_sound = findings.iter().all(|finding| finding.gravity != Gravity::Error);
        show(globals.output, &json!({ "ok": is_sound, "items": findings }), || {
            let lines = findings.iter().map(|finding| {
                let gravity = if finding.gravity == Gravity::Error { "error" } else { "warning" };
                format!("{gravity}: {}\n  to mend: {}", finding.trap, finding.remedy)
            });
            lines.reduce(|all, line| format!("{all}\n{line}")).unwrap_or(format!("No trap found on {}.", slurm.cluster))
        })?;
        Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
