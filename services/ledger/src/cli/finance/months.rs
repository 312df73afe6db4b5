use clap::Args;
use hourbook_api::{self as api, Close, CloseOrder};
use hourbook_rules::{Accrual, Month};
use hourbook_types::Text;

use crate::cli::{
    Done, Session,
    output::{columns, show, su, table, warn},
};

/// Close a month and all before it, for good; without a month, list the closes
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook close 2026-03 --dry-run\n  hourbook close 2026-03")]
pub struct CloseMonth {
    #[arg(value_name = "YYYY-MM")]
    month: Option<Month>,
    /// Close it although usage may be missing; the reason is journaled
    #[arg(long = "override", value_name = "REASON", requires = "month")]
    overriding: Option<Text>,
    /// Show what would happen, and close nothing
    #[arg(long, requires = "month")]
    dry_run: bool,
}

columns!(CLOSE_COLUMNS for Close: month, entry, closed_at "CLOSED", actor "BY", overriding "OVERRIDE");

columns!(ACCRUAL_COLUMNS for Accrual: account, job, user, start "STARTED", accrued: Su, held: Su);

impl CloseMonth {
    pub fn run(self, session: &Session) -> Done {
        let Self { month, overriding, dry_run } = self;
        let Some(month) = month else { return session.list(api::ListCloses {}, CLOSE_COLUMNS) };
        let closed = session.client.call(api::CloseMonth { order: CloseOrder { month, overriding, dry_run } })?;
        let Close { month: last, entry, overridden, accruals, warnings, .. } = &closed.value;
        warn(warnings);
        warn(&Vec::from_iter(overridden.iter().map(|doubt| format!("overridden: {doubt}"))));
        show(session.output, &closed, || {
            let outcome = entry.map_or(format!("{last} can be closed; nothing was changed."), |entry| {
                format!("The books are closed through {last}, by entry {entry}.")
            });
            if accruals.is_empty() {
                return format!("{outcome} No job of that time was still running.");
            }
            let accrued = su(accruals.iter().map(|accrual| accrual.accrued).sum());
            let running = table(ACCRUAL_COLUMNS, accruals);
            format!("{running}\n\n{outcome} These jobs had accrued {accrued} SU; each is booked when it ends.")
        })
    }
}
