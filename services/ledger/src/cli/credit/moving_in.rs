use clap::Args;
use hourbook_api::{self as api, Comparison, ComparisonSheet, Discrepancy, MovedIn, OpeningSheet};
use hourbook_types::{Day, Su, Unit};

use crate::cli::{
    Done, Exit, Globals, Session,
    files::Sheet,
    output::{columns, grouped, or_dash, pairs, show, show_items, su, warn},
};

/// Open accounts with the balances that they have in another bank
#[derive(Args)]
#[command(after_help = "The file has a row for each lot:
  account,kind,anniversary,bin,grant_used,overdraft,lot,remainder,price,expires
  kelp-lab,lab,2021-01-30,75000,41250.5,0,purchased,20000,200,2027-03-01
or a row for each account, with the columns granted, converted and purchased for lot and remainder.

Example:
  hourbook move-in opening.csv --at 2026-03-01 --dry-run")]
pub struct MoveIn {
    #[command(flatten)]
    sheet: Sheet,
    /// The figures are those of this day's beginning
    #[arg(long, value_name = "DATE")]
    at: Day,
    /// Take these figures for accounts that are open already
    #[arg(long)]
    replace: bool,
    /// The credit that the figures are in; give each unit a file [default: the policy's first]
    #[arg(long)]
    unit: Option<Unit>,
}

impl MoveIn {
    pub fn run(self, globals: &Globals) -> Done {
        let (csv, reading) = self.sheet.read()?;
        let sheet = OpeningSheet { csv, at: self.at, replace: self.replace, reading, unit: self.unit };
        Session::run(globals, |session| {
            let moved = session.client.call(api::MoveIn { sheet })?;
            warn(&moved.warnings);
            show(session.output, &moved, || describe(&moved))
        })
    }
}

/// Totals are not rounded, since they are to be matched exactly.
fn describe(MovedIn { recorded, dry_run, at, accounts, moved_in, totals, unit, .. }: &MovedIn) -> String {
    let exact = |amount: Su| grouped(&amount.to_string());
    let rows = [
        ("Accounts".into(), grouped(&accounts.to_string())),
        (format!("Granted {unit}"), exact(totals.granted)),
        (format!("Converted {unit}"), exact(totals.converted)),
        (format!("Purchased {unit}"), exact(totals.purchased)),
        (format!("Overdraft {unit}"), exact(totals.overdraft)),
        (format!("Balance {unit}"), exact(totals.balance)),
        ("Paid for it".into(), or_dash(&totals.price)),
    ];
    let outcome = match recorded.entry {
        _ if *moved_in == 0 => "All had moved in with these figures already; nothing was changed.".into(),
        Some(entry) if recorded.repeated => format!("Booked before under this key, as entry {entry}."),
        Some(entry) if !dry_run => format!("{moved_in} moved in, as entry {entry}."),
        _ => format!("{moved_in} would move in."),
    };
    format!("As {at} begins:\n{}\n\n{outcome}", pairs(rows, true))
}

/// Hold another bank's figures against the ledger's, account by account; exit with 1 if any differ
#[derive(Args)]
#[command(
    after_help = "The file has a row for each account, with any of the columns balance, available, used, granted, \
converted, purchased and overdraft.

Example:
  hourbook compare old-bank.csv --at 2026-04-01 --tolerance 1"
)]
pub struct Compare {
    #[command(flatten)]
    sheet: Sheet,
    /// The figures are those of this day's beginning [default: now]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    /// The largest difference that passes
    #[arg(long, value_name = "SU", default_value = "0")]
    tolerance: Su,
    /// The first day that the column used counts [default: that of each account's period]
    #[arg(long, value_name = "DATE")]
    used_from: Option<Day>,
    /// Which credit, such as gpu-hour [default: the policy's first]
    #[arg(long)]
    unit: Option<Unit>,
}

columns! { COLUMNS for Discrepancy:
    account, line: Count, figure, old_bank: Count = |item| side(item.old_bank),
    ledger: Count = |item| side(item.ledger), difference: Su,
}

fn side(figure: Option<Su>) -> String {
    figure.map_or("missing".into(), su)
}

impl Compare {
    pub fn run(self, globals: &Globals) -> Done {
        let ((csv, reading), tolerance) = (self.sheet.read()?, self.tolerance);
        let sheet =
            ComparisonSheet { csv, at: self.at, used_from: self.used_from, tolerance, reading, unit: self.unit };
        Session::run(globals, |session| {
            let found = session.client.call(api::Compare { sheet })?;
            let Comparison { compared, agreeing, items, warnings, unit } = &found.value;
            warn(warnings);
            show_items(session.output, &found, (items, COLUMNS), |table| {
                let only_ours = items.iter().filter(|item| item.old_bank.is_none()).count();
                let only_theirs = items.iter().filter(|item| item.ledger.is_none()).count();
                format!(
                    "{table}{agreeing} of {compared} accounts agree within {tolerance} {unit}. \
                     Missing from the file: {only_ours}. Missing from the ledger: {only_theirs}."
                )
            })?;
            Ok(if items.is_empty() { Exit::Success } else { Exit::Failure })
        })
    }
}
