use std::path::PathBuf;

use clap::Args;
use hourbook_api::policy::{Simulated, SimulationOrder};
use hourbook_reports::simulation::Compared;
use hourbook_types::{amount::Su, calendar::Day};

use crate::cli::{
    Done, Globals, Session,
    files::read_policy,
    output::{Column, Style, show_items, su},
};

/// Run past days under another policy on a scratch copy, and compare each account's figures
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook simulate next-year.toml --from 2026-01-01 --to 2027-01-01")]
pub struct Simulate {
    /// A policy file or a preset
    #[arg(value_name = "POLICY")]
    file: PathBuf,
    /// The first day under it [default: a year before --to]
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,
    /// The first day that no longer counts [default: tomorrow]
    #[arg(long, value_name = "DATE")]
    to: Option<Day>,
}

const COLUMNS: [Column; 9] = [
    Column("ACCOUNT", "account", Style::Text),
    Column("CHARGED", "charged_before", Style::Su),
    Column("WOULD BE", "charged_after", Style::Su),
    Column("GRANTED", "granted_before", Style::Su),
    Column("WOULD BE", "granted_after", Style::Su),
    Column("CONVERTED", "converted_before", Style::Su),
    Column("WOULD BE", "converted_after", Style::Su),
    Column("OVERDRAFT", "overdraft_before", Style::Su),
    Column("WOULD BE", "overdraft_after", Style::Su),
];

impl Simulate {
    pub fn run(self, globals: &Globals) -> Done {
        let order = SimulationOrder { toml: read_policy(&self.file)?.0, from: self.from, to: self.to };
        Session::run(globals, |session| {
            let result: Simulated = session.client.post(&["simulations"], &order)?;
            if result.unpriced_runs > 0 {
                eprintln!(
                    "warning: runs that the policy gives no price, and that cost nothing here: {}",
                    result.unpriced_runs
                );
            }
            show_items(session.output, &result, &COLUMNS, |accounts| {
                let total = |figure: fn(&Compared) -> Su| su(result.items.iter().map(figure).sum());
                let (before, after) = (total(|item| item.charged_before), total(|item| item.charged_after));
                let Simulated { from, to, runs, .. } = result;
                format!(
                    "{accounts}The {runs} runs from {from} until {to} cost {before} SU, and would cost {after}. Nothing was changed."
                )
            })
        })
    }
}
