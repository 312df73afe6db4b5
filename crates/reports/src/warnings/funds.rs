//! Funds that are about to end.

use hourbook_rules::State;
use hourbook_types::Day;

use super::{Thresholds, Warning, WarningKind, credit::path_of};

/// One that other payers take over from in time is not mentioned.
pub(super) fn ending(state: &State, thresholds: &Thresholds, today: Day) -> Vec<Warning> {
    let mut all = Vec::new();
    for (name, account) in &state.accounts {
        for payer in account.billing_on(today).iter().flat_map(|billing| &billing.payers) {
            let is_soon = |last: &Day| (0..thresholds.fund_days.into()).contains(&(*last - today));
            let goes_on = |last: &Day| {
                let mut next = account.billing_on(last.plus_days(1)).into_iter().flat_map(|billing| &billing.payers);
                account.is_closed(*last) || !next.any(|it| it.fund == payer.fund && it.last_day == Some(*last))
            };
            let Some(last) = payer.last_day.filter(|last| is_soon(last) && !goes_on(last)) else { continue };
            let summary = format!("The fund {}, which pays {}% for {name}, ends on {last}", payer.fund, payer.percent);
            let advice =
                "After that day its part is invoiced to the account itself. Tell the centre which fund takes over.";
            all.push(Warning {
                path: Some(path_of(name)),
                account: Some(name.clone()),
                project: account.terms.project,
                ..Warning::new(
                    WarningKind::FundEnding,
                    &format!("{name}:{}:{last}", payer.fund),
                    summary,
                    advice.into(),
                )
            });
        }
    }
    all
}
