//! The parts of Slurm that `sync` manages, each of which a site may keep for itself.

use clap::ValueEnum;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Area {
    /// Accounts' credit
    Credit,
    /// Members' caps
    Caps,
    /// Frozen and closed accounts
    Freezes,
    /// Making the accounts that Slurm lacks
    Accounts,
    /// Adding and removing users' associations
    Members,
    Shares,
    Priority,
    /// Groups' node caps
    Nodes,
    /// Who may use which QOS and partition
    Gates,
    /// Everything, which takes the agent's limits off
    All,
}
