use std::path::PathBuf;

use clap::Args;
use hourbook_api::{self as api, Simulated, SimulationOrder};
use hourbook_reports::simulation::Compared;
use hourbook_types::{Day, Su, Unit};

use crate::cli::{
    Done, Globals, Session,
    files::read_policy,
    output::{columns, credit_totals, show_items, su},
    periods::NamedPeriod,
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
    #[command(flatten)]
    period: NamedPeriod,
    /// Only this credit, such as gpu-hour [default: every unit]
    #[arg(long)]
    unit: Option<Unit>,
}

columns! { COLUMNS for Compared:
    account, charged_before "CHARGED": Su, charged_after "WOULD BE": Su, granted_before "GRANTED": Su,
    granted_after "WOULD BE": Su, converted_before "CONVERTED": Su, converted_after "WOULD BE": Su,
    overdraft_before "OVERDRAFT": Su, overdraft_after "WOULD BE": Su,
}

impl Simulate {
    pub fn run(self, globals: &Globals) -> Done {
        let (toml, _) = read_policy(&self.file)?;
        Session::run(globals, |session| {
            let (from, to) = self.period.or(session, self.from, self.to)?;
            let order = SimulationOrder { toml, from, to, unit: self.unit };
            let result = session.client.call(api::Simulate { order })?;
            if result.unpriced_runs > 0 {
                eprintln!(
                    "warning: runs that the policy gives no price, and that cost nothing here: {}",
                    result.unpriced_runs
                );
            }
            show_items(session.output, &result, (&result.items, COLUMNS), |accounts| {
                let total = |figure: fn(&Compared) -> Su| match result.items.iter().any(|item| item.unit.is_some()) {
                    true => {
                        credit_totals(result.items.iter().map(|item| (item.unit.unwrap_or_default(), figure(item))))
                    }
                    false => su(result.items.iter().map(figure).sum()),
                };
                let unit = if result.items.iter().any(|item| item.unit.is_some()) { "" } else { " SU" };
                let (before, after) = (total(|item| item.charged_before), total(|item| item.charged_after));
                let Simulated { from, to, runs, .. } = result;
                format!(
                    "{accounts}The {runs} runs from {from} until {to} cost {before}{unit}, and would cost {after}. Nothing was changed."
                )
            })
        })
    }
}
