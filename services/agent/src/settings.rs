//! What must be the same on every run. The ledger stores it, and a flag changes it.

use clap::{Args, builder::PossibleValuesParser};
use hourbook_rules::clusters::{AgentSettings, Area};

const NOTHING: &str = "none";
const EVERYTHING: &str = "all";

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Enforcing (the ledger stores these, so give each once)")]
pub struct Flags {
    /// Slurm's billing-hours to one SU; raise it, with the weights, where those have fractions [default: as stored, or 1]
    #[arg(long, env = "HOURBOOK_AGENT_SCALE", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(AgentSettings::MAX_SCALE)))]
    scale: Option<u32>,
    /// Push the ledger's fairshare factors as priorities, as is always done under the `window` algorithm
    #[arg(long, env = "HOURBOOK_AGENT_PRIORITY", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    priority: Option<bool>,
    /// Parts of Slurm to leave to the site, joined by commas; the agent's own limits there are taken off. `all` is not stored
    #[arg(long, env = "HOURBOOK_AGENT_LEAVE", value_name = "AREAS", value_delimiter = ',', ignore_case = true, value_parser = areas())]
    leave: Option<Vec<String>>,
}

fn areas() -> PossibleValuesParser {
    PossibleValuesParser::new(Area::ALL.iter().map(|area| area.word()).chain([NOTHING, EVERYTHING]))
}

impl Flags {
    pub fn leaves_all(&self) -> bool {
        self.leave.iter().flatten().any(|area| area.eq_ignore_ascii_case(EVERYTHING))
    }

    /// The settings to store.
    pub fn over(&self, stored: Option<&AgentSettings>) -> AgentSettings {
        let stored = stored.cloned().unwrap_or_default();
        let leave = self.leave.as_ref().filter(|_| !self.leaves_all());
        let leave = leave.map(|areas| areas.iter().filter_map(|area| area.to_lowercase().parse().ok()).collect());
        AgentSettings {
            scale: self.scale.unwrap_or(stored.scale),
            priority: self.priority.unwrap_or(stored.priority),
            leave: leave.unwrap_or(stored.leave),
        }
    }
}
