//! Credit across many accounts.

use clap::{Args, ValueEnum};
use hourbook_api::{self as api, Days};
use hourbook_reports::{
    roll_up::RollUp,
    watch_lists::{WatchList, Watched},
};
use hourbook_types::{AccountName, Day, Unit};

use crate::cli::{Done, Session, WrongUsage, output::columns, periods::NamedPeriod};

/// Roll up the tree, or list unused and lapsing credit, idle accounts, or who runs out first
#[derive(Args)]
#[command(after_help = "Example:
  hourbook report tree --subtree science --fiscal-year 2027
  hourbook report lapsing --days 30
  hourbook report running-out --top 10")]
pub struct Report {
    /// Which report
    #[arg(value_enum, value_name = "REPORT")]
    which: Which,
    /// Only this account and all below it
    #[arg(long, value_name = "NAME")]
    subtree: Option<AccountName>,
    /// How far it looks back or ahead [default: 30 for tree, 60 for lapsing, 180 for running-out, else 90]
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "to", "period"], value_parser = clap::value_parser!(u16).range(1..))]
    days: Option<u16>,
    /// For tree: the first day whose use counts
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,
    /// For tree: the first day that no longer counts
    #[arg(long, value_name = "DATE")]
    to: Option<Day>,
    #[command(flatten)]
    period: NamedPeriod,
    /// Which credit, such as gpu-hour [default: the policy's first]
    #[arg(long)]
    unit: Option<Unit>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Which {
    /// Each account's credit and use, with those of all below it
    Tree,
    /// Accounts that used under a quarter of what they have available, in those days
    Unused,
    /// Credit that lapses within those days, the soonest first
    Lapsing,
    /// Accounts with credit or people on which nothing ran in those days
    Idle,
    /// Accounts whose credit runs out at their pace, the soonest first
    RunningOut,
}

columns! { TREE for RollUp:
    account = |row| "  ".repeat(row.depth) + row.account.as_str(), accounts_below "BELOW": Count, balance: Su, held: Su,
    available: Su, used: Su,
}
columns!(UNUSED for Watched: account, owner, available: Su, used: Su, last_used);
columns!(LAPSING for Watched: account, owner, lapsing: Su, lapses_on "UNTIL (EXCL.)", available: Su, pace "SU A DAY": Su);
columns!(IDLE for Watched: account, owner, last_used, available: Su);
columns!(RUNNING_OUT for Watched: account, owner, runs_out, available: Su, pace "SU A DAY": Su);

impl Report {
    pub fn run(self, session: &Session) -> Done {
        let Self { which, subtree, days, from, to, period, unit } = self;
        let (mut from, to) = period.or(session, from, to)?;
        let (list, columns) = match which {
            Which::Unused => (WatchList::Unused, UNUSED),
            Which::Lapsing => (WatchList::Lapsing, LAPSING),
            Which::Idle => (WatchList::Idle, IDLE),
            Which::RunningOut => (WatchList::RunningOut, RUNNING_OUT),
            Which::Tree => {
                if let Some(days) = days {
                    from = Some(session.client.call(api::GetOffers {})?.today.plus_days(1 - i32::from(days)));
                }
                return session.list(api::ListRollUps { subtree, days: Days { from, to }, unit }, TREE);
            }
        };
        anyhow::ensure!(from.or(to).is_none(), WrongUsage(format!("the report {list} counts from today; give --days")));
        session.list(api::ListWatched { list, subtree, days, unit }, columns)
    }
}
