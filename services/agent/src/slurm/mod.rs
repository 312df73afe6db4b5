//! Slurm's own commands. Each has a time limit, and an answer without its header is a failure, never an empty list.

mod associations;
mod configuration;
mod jobs;
mod nodes;
mod push;
mod rights;
mod table;

use std::{cell::OnceCell, process::Command, time::Duration};

use anyhow::{Context, anyhow};
use hourbook_process::Failure;
use hourbook_types::{Instant, Label};

#[cfg(test)]
pub use self::associations::Association;
pub use self::{
    associations::{AssociationKey, Associations, Counted, Counter, Counters, Setting},
    configuration::{Configuration, Partition, Qos, time_limit},
    jobs::Pending,
    nodes::Node,
    push::{Change, is_plain_name},
    rights::Rights,
};

/// They narrow or reshape what a command shows.
const IGNORED_VARIABLES: [&str; 7] =
    ["SQUEUE_", "SACCT", "SSHARE_", "SCONTROL_", "SLURM_CLUSTERS", "SLURM_BITSTR_LEN", "HOURBOOK_"];

pub fn now() -> Instant {
    jiff::Timestamp::now().into()
}

#[derive(Clone, Copy)]
struct Commands {
    timeout: Duration,
}

impl Commands {
    fn run(self, program: &str, arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if IGNORED_VARIABLES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        tracing::debug!(program, ?arguments, "running");
        let command = command.args(arguments).env("TZ", "UTC").env("SLURM_TIME_FORMAT", "%s");
        let daemon = if program.starts_with("sacct") { "slurmdbd" } else { "slurmctld" };
        hourbook_process::run(command, None, self.timeout).map_err(|failure| match failure {
            Failure::Exited { .. } | Failure::TimedOut { .. } => anyhow!("{failure}; check {daemon} and its log"),
            other => other.into(),
        })
    }

    fn text(self, program: &str, arguments: &[&str]) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.run(program, arguments)?).into_owned())
    }
}

/// The cluster that this machine's `slurm.conf` names.
pub struct Slurm {
    commands: Commands,
    pub cluster: Label,
    pub configuration: Configuration,
    database_configuration: OnceCell<Configuration>,
    is_database_operator: OnceCell<bool>,
}

impl Slurm {
    pub fn connect(timeout: Duration) -> anyhow::Result<Self> {
        let commands = Commands { timeout };
        let configuration = Configuration::read(&commands.text("scontrol", &["show", "config"])?);
        let name = configuration.get("ClusterName");
        let cluster = name.parse().ok().filter(|_| is_plain_name(name));
        let cluster = cluster.context("`scontrol show config` gave no ClusterName; check that slurmctld answers")?;
        Ok(Self {
            commands,
            cluster,
            configuration,
            database_configuration: OnceCell::new(),
            is_database_operator: OnceCell::new(),
        })
    }

    fn sacctmgr_table<const N: usize>(&self, words: &[&str], columns: [&str; N]) -> anyhow::Result<Vec<[String; N]>> {
        let format = format!("format={}", columns.join(","));
        table::rows("sacctmgr", &self.commands.text("sacctmgr", &[&["-P"], words, &[&format]].concat())?, columns[0])
    }

    fn in_cluster(&self) -> String {
        format!("cluster={}", self.cluster)
    }
}
