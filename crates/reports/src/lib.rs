//! Questions put to a ledger's state: statements, money, usage, quotes, fairshare and forecasts. Nothing here writes.

pub mod caps;
pub mod cautions;
pub mod controls;
pub mod efficiency;
pub mod fairshare;
pub mod history;
pub mod interventions;
pub mod misuse;
pub mod money;
pub mod outlook;
pub mod parts;
pub mod quote;
pub mod roll_up;
pub mod simulation;
pub mod statement;
pub mod tally;
pub mod tree_changes;
pub mod usage;
pub mod utilisation;
pub mod waiting;
pub mod warnings;
pub mod watch_lists;
