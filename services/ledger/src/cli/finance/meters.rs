use clap::Subcommand;
use hourbook_api::{self as api, MeterLevel, NewLevel, ReadingSheet, ReadingsTaken};
use hourbook_types::{AccountName, Day, Label, Text};

use super::Remark;
use crate::cli::{Done, Globals, Session, files::Sheet, output::columns};

/// Record how much storage, or the like, each account holds
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook meter set kelp-lab storage 7.5T")]
pub enum Meters {
    /// Give one meter a level, which stands until the next
    #[command(after_help = "Example:\n  hourbook meter set kelp-lab storage '200 GiB' --at 2026-03-01")]
    Set {
        /// The account
        name: AccountName,
        /// One of the policy's meters
        meter: Label,
        /// A number in the meter's measure, or a size such as 1.5T
        #[arg(allow_hyphen_values = true)]
        level: Text,
        /// Its first day [default: today]
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
        #[command(flatten)]
        remark: Remark,
    },
    /// Take levels from a CSV file, all or none; the same readings again change nothing
    #[command(after_help = "The file has a row for each reading:
  account,meter,level,date
  kelp-lab,storage,1.5T,2026-03-01

Example:
  hourbook meter import quotas.csv --dry-run")]
    Import {
        #[command(flatten)]
        sheet: Sheet,
        /// The meter of rows that name none
        #[arg(long)]
        meter: Option<Label>,
        /// The day of a file without dates [default: today]
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
        #[command(flatten)]
        remark: Remark,
    },
    /// List the levels that stand
    #[command(after_help = "Example:\n  hourbook meter list --account kelp-lab")]
    List {
        /// Only this account's
        #[arg(long, short = 'A', value_name = "NAME")]
        account: Option<AccountName>,
        /// On this day [default: today]
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
    },
}

columns!(COLUMNS for MeterLevel: account, meter, level: Count, measure, free: Count, since);

impl Meters {
    pub fn run(self, globals: &Globals) -> Done {
        match self {
            Self::List { account, at } => {
                Session::run(globals, |session| session.list(api::ListMeters { account, at }, COLUMNS))
            }
            Self::Set { name, meter, level, at, remark } => Session::run(globals, |session| {
                let new = NewLevel { meter, level, at, reason: remark.reason.clone() };
                remark.show(session, api::SetMeter { name, new }, |taken| {
                    remark.outcome(&taken.recorded, taken.changed > 0)
                })
            }),
            Self::Import { sheet, meter, at, remark } => {
                let (csv, reading) = sheet.read()?;
                let sheet = ReadingSheet { csv, meter, at, reading, reason: remark.reason.clone() };
                Session::run(globals, |session| {
                    remark.show(
                        session,
                        api::ImportReadings { sheet },
                        |ReadingsTaken { recorded, readings, changed, .. }| {
                            format!("Readings: {readings}. New: {changed}.\n{}", remark.outcome(recorded, *changed > 0))
                        },
                    )
                })
            }
        }
    }
}
