//! `run`: each duty on a thread of its own, so that one which hangs or fails holds up no other.

use std::{
    collections::BTreeSet,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    time::{Duration, Instant},
};

use clap::Args;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};

use crate::{
    Globals,
    events::{Kafka, Outlet, Spool, Watch},
    output::ChangeRow,
    settings::Flags,
    sweep::{Sweeping, sweep},
    sync::{Mode, keep_snapshot, sync},
};

const DELIVERY_PAUSE: Duration = Duration::from_secs(1);
/// A trouble that lasts is logged again after so long.
const REMINDER: Duration = Duration::from_secs(600);

/// Report starts and ends, and sweep and sync again and again
#[derive(Args, Clone)]
#[command(after_help = "Example:\n  hourbook-agent run --server http://bank:8470 --brokers kafka1:9092 --topic hpc3")]
pub struct Run {
    /// Report jobs, but only log how Slurm differs from the ledger, and keep no snapshot for the submit hook
    #[arg(long, env = "HOURBOOK_AGENT_OBSERVE")]
    observe: bool,
    /// Kafka's brokers, as HOST:PORT joined by commas; without any, events go to the ledger's REST
    #[arg(long, env = "HOURBOOK_AGENT_BROKERS", value_name = "LIST")]
    brokers: Option<String>,
    /// A topic that the ledger reads [default: the cluster's name]
    #[arg(long, env = "HOURBOOK_AGENT_TOPIC", value_name = "NAME")]
    topic: Option<String>,
    /// librdkafka's settings, as name=value lines; the file that Slurm's JobCompLoc names will do
    #[arg(long, env = "HOURBOOK_AGENT_KAFKA_SETTINGS", value_name = "FILE")]
    kafka_settings: Option<PathBuf>,
    /// Seconds between looks for starts and ends; 0 where Slurm's own plugin sends both
    #[arg(long, env = "HOURBOOK_AGENT_POLL_EVERY", value_name = "SECONDS", default_value_t = 15)]
    poll_every: u32,
    /// Seconds between sweeps; keep it under Slurm's MinJobAge
    #[arg(long, env = "HOURBOOK_AGENT_SWEEP_EVERY", value_name = "SECONDS", default_value_t = 240, value_parser = clap::value_parser!(u32).range(1..))]
    sweep_every: u32,
    /// Seconds between syncs, and between snapshots for the submit hook
    #[arg(long, env = "HOURBOOK_AGENT_SYNC_EVERY", value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    sync_every: u32,
    #[command(flatten)]
    sweeping: Sweeping,
    #[command(flatten)]
    flags: Flags,
}

impl Run {
    /// Until SIGTERM or Ctrl-C. Every step may be cut short, so nothing needs finishing.
    pub fn run(self, globals: &Globals) -> anyhow::Result<()> {
        let (ledger, home) = (globals.ledger()?, globals.home());
        let mut outlet = match (&self.brokers, &self.kafka_settings, &self.topic) {
            (None, None, None) => Outlet::Rest(ledger.clone()),
            (brokers, file, topic) => {
                Outlet::Kafka(Box::new(Kafka::new(brokers.as_deref(), topic.clone(), file.as_deref())?))
            }
        };
        let (_only_one, spool) = (home.lock_or_fail("run")?, Spool(home.folder("spool")?));
        let mut signals = Signals::new([SIGTERM, SIGINT])?;
        let seconds = |count: u32| Duration::from_secs(count.into());
        tracing::info!(observe = self.observe, "started, with its state in {}", home.0.display());
        std::thread::scope(|threads| {
            if self.poll_every > 0 {
                let (mut watch, spool) = (Watch::default(), &spool);
                threads.spawn(move || {
                    repeat("polling", seconds(self.poll_every), || watch.poll(&globals.slurm()?, spool))
                });
            }
            threads.spawn(|| {
                repeat("delivering", DELIVERY_PAUSE, || spool.drain(|events| outlet.deliver(events)).map(drop))
            });
            if !self.observe && !self.flags.leaves_all() {
                let keep = || keep_snapshot(&globals.slurm()?, &ledger, &home);
                threads.spawn(move || repeat("keeping the snapshot", seconds(self.sync_every), keep));
            }
            threads.spawn(|| self.sweep_and_sync(globals));
            signals.forever().next();
            tracing::info!("stopped");
            std::process::exit(0)
        })
    }

    /// On one thread, so that after an outage the ledger has caught up before its balances are pushed.
    fn sweep_and_sync(&self, globals: &Globals) -> ! {
        let (mut sweeping, mut swept_at) = (Trouble::of("sweeping"), None::<Instant>);
        let (sweep_every, mut said) = (Duration::from_secs(self.sweep_every.into()), BTreeSet::new());
        let mode = if self.observe { Mode::DryRun } else { Mode::Careful };
        repeat("syncing", sweep_every.min(Duration::from_secs(self.sync_every.into())), || {
            let (slurm, ledger) = (globals.slurm()?, globals.ledger()?);
            if swept_at.is_none_or(|last| last.elapsed() >= sweep_every) {
                let (began, swept) = (Instant::now(), sweep(&slurm, &ledger, &self.sweeping, None));
                sweeping.note(swept.map(|outcome| {
                    swept_at = Some(began);
                    outcome.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
                    tracing::info!(outcome.charged, outcome.adjusted, outcome.released, outcome.rejected, "swept");
                }));
            }
            let outcome = sync(&slurm, &ledger, &globals.home(), &self.flags, mode)?;
            let rows = outcome.changes.iter().map(|change| serde_json::to_string(&ChangeRow::from(change)));
            let rows = rows.collect::<Result<Vec<_>, _>>()?;
            let (drift, changed) = if self.observe { (rows, Vec::new()) } else { (Vec::new(), rows) };
            for change in outcome.booked.iter().filter(|_| !self.observe) {
                tracing::info!("booked {}", serde_json::to_string(change)?);
            }
            changed.iter().for_each(|row| tracing::info!("changed {row}"));
            let standing: BTreeSet<_> =
                drift.iter().map(|row| format!("drift {row}")).chain(outcome.warnings).collect();
            standing.difference(&said).for_each(|news| tracing::warn!("{news}"));
            said = standing;
            outcome.failure.map_or(Ok(()), |failure| Err(anyhow::Error::msg(failure)))
        })
    }
}

fn repeat(duty: &'static str, pause: Duration, mut work: impl FnMut() -> anyhow::Result<()>) -> ! {
    let mut trouble = Trouble::of(duty);
    loop {
        // An agent that looks alive and has lost a duty would be worse than one that is restarted.
        trouble.note(catch_unwind(AssertUnwindSafe(&mut work)).unwrap_or_else(|_| std::process::exit(1)));
        std::thread::sleep(pause);
    }
}

/// Logs a failure when it begins, now and then while it lasts, and when it ends.
struct Trouble {
    duty: &'static str,
    logged_at: Option<Instant>,
}

impl Trouble {
    fn of(duty: &'static str) -> Self {
        Self { duty, logged_at: None }
    }

    fn note(&mut self, outcome: anyhow::Result<()>) {
        match outcome {
            Err(error) if self.logged_at.is_none_or(|last| last.elapsed() > REMINDER) => {
                tracing::error!("{} failed, and will be tried again: {error:#}", self.duty);
                self.logged_at = Some(Instant::now());
            }
            Ok(()) if self.logged_at.take().is_some() => tracing::info!("{} works again", self.duty),
            _ => {}
        }
    }
}
