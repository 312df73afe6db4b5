//! The `hourbook-agent` program, which runs beside slurmctld. Slurm never waits for it.

mod billing;
mod commands;
mod daemon;
mod doctor;
mod draft;
mod events;
mod home;
mod output;
mod settings;
mod setup;
mod slurm;
mod survey;
mod sweep;
mod sync;

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use anyhow::Context;
use clap::{Args, CommandFactory, Parser, Subcommand, error::ErrorKind};
use hourbook_api::Client;

use self::{home::Home, output::Format, slurm::Slurm};

const STATE_FOLDER: &str = "/var/lib/hourbook-agent";

/// Reports Slurm's jobs to Hourbook, and has Slurm enforce its balances.
#[derive(Parser)]
#[command(
    name = "hourbook-agent",
    version,
    max_term_width = 110,
    after_help = "Example:
  export HOURBOOK_SERVER=http://bank:8470 HOURBOOK_TOKEN=...   # from `hourbook token create NAME --role agent`
  hourbook-agent doctor
  hourbook-agent sync --dry-run
  hourbook-agent run

Exit codes: 0 success, 1 failure, 2 wrong usage, 3 done with rows rejected."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    Policy(commands::Policy),
    Setup(commands::Setup),
    Doctor(commands::Doctor),
    Sweep(commands::Sweep),
    Sync(commands::Sync),
    Run(daemon::Run),
    #[command(after_help = "Example:\n  hourbook-agent completions bash > /etc/bash_completion.d/hourbook-agent")]
    Completions(hourbook_manual::Completions),
    #[command(after_help = "Example:\n  hourbook-agent man-pages /usr/local/share/man/man1")]
    ManPages(hourbook_manual::ManPages),
}

#[derive(Args)]
#[command(next_help_heading = "For every command")]
struct Globals {
    /// The ledger's address or, with standbys, all of theirs, joined by commas
    #[arg(long, global = true, env = "HOURBOOK_SERVER", value_name = "URL")]
    server: Option<String>,
    /// A token of the role agent; prefer the variable, as other users can see a flag
    #[arg(long, global = true, env = "HOURBOOK_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// The authorities, in PEM, that an https address is checked against [default: the machine's]
    #[arg(long, global = true, env = "HOURBOOK_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// For the spool, the submit hook's snapshot, and the list of what the agent has set
    #[arg(long, global = true, env = "HOURBOOK_AGENT_STATE", value_name = "DIR", default_value = STATE_FOLDER)]
    state: PathBuf,
    /// Seconds that one of Slurm's commands may take; the ledger gets ten times as long
    #[arg(long, global = true, env = "HOURBOOK_AGENT_TIMEOUT", value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u16).range(1..))]
    timeout: u16,
    #[arg(long, global = true, value_enum, default_value = "table")]
    output: Format,
}

impl Globals {
    fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }

    fn ledger(&self) -> anyhow::Result<Client> {
        let server = self.server.as_deref().context("name the ledger with --server")?;
        let token = self.token.as_ref().map(|token| token.trim().into());
        Ok(Client::trusting(self.ca_file.as_deref(), server, token)?.with_timeout(self.timeout() * 10))
    }

    fn slurm(&self) -> anyhow::Result<Slurm> {
        Slurm::connect(self.timeout())
    }

    fn home(&self) -> Home {
        Home(self.state.clone())
    }
}

fn main() -> ExitCode {
    let Cli { command, globals } = Cli::parse();
    let needs_ledger = !matches!(command, Command::Policy(_) | Command::Completions(_) | Command::ManPages(_));
    if needs_ledger && (globals.server.is_none() || globals.token.is_none()) {
        let remedy = "give the ledger's address with --server or HOURBOOK_SERVER, and in HOURBOOK_TOKEN a token from \
                      `hourbook token create NAME --role agent`";
        Cli::command().error(ErrorKind::MissingRequiredArgument, remedy).exit();
    }
    let filter = std::env::var("HOURBOOK_LOG").unwrap_or("info".into());
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    logger.with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).init();
    let done = match command {
        Command::Policy(policy) => policy.run(&globals),
        Command::Setup(setup) => setup.run(&globals),
        Command::Doctor(doctor) => doctor.run(&globals),
        Command::Sweep(sweep) => sweep.run(&globals),
        Command::Sync(sync) => sync.run(&globals),
        Command::Run(run) => run.run(&globals).map(|()| ExitCode::SUCCESS),
        Command::Completions(completions) => completions.print(Cli::command()).map(|()| ExitCode::SUCCESS),
        Command::ManPages(pages) => pages.write(Cli::command()).map(|()| ExitCode::SUCCESS),
    };
    done.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
