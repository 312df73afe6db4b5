//! Each account's warnings about credit, kept until anything that they rest on changes. Forecasting all of them anew
//! takes too long for a page.

use std::{collections::BTreeMap, sync::Arc};

use hourbook_rules::{State, balance::held, credit::account::Account};
use hourbook_types::{AccountName, Day, Instant, Su, Unit, policy::Timeline};

use super::{Thresholds, Warning, credit};

#[derive(Default)]
pub struct Forecasts {
    made_under: Option<(Day, Timeline, Thresholds)>,
    by_account: BTreeMap<AccountName, Forecast>,
}

struct Forecast {
    /// While this is held, any change to the account makes a new one.
    account: Arc<Account>,
    held: Vec<Su>,
    warnings: Vec<Warning>,
}

impl Forecasts {
    pub(super) fn of_credit(
        &mut self,
        state: &State,
        thresholds: &Thresholds,
        now: Instant,
        wanted: impl Fn(&AccountName, &Account) -> bool,
    ) -> Vec<Warning> {
        let today = state.today(now);
        let terms = Some((today, state.policies.clone(), thresholds.clone()));
        if self.made_under != terms {
            *self = Self { made_under: terms, ..Self::default() };
        }
        let mut all = Vec::new();
        let units = state.policies.on(today).units();
        for (name, account) in &state.accounts {
            if !wanted(name, account) || !credit::matters(state, account, today) {
                continue;
            }
            let held = Vec::from_iter(units.iter().map(|unit| held(state, account, *unit, None, now)));
            if !self.by_account.get(name).is_some_and(|kept| Arc::ptr_eq(&kept.account, account) && kept.held == held) {
                let of = |(unit, held): (&Unit, &Su)| {
                    credit::of(&state.policies, (name, account), *unit, thresholds, today, *held)
                };
                let warnings = units.iter().zip(&held).flat_map(of).collect();
                self.by_account.insert(name.clone(), Forecast { account: account.clone(), held, warnings });
            }
            all.extend_from_slice(&self.by_account[name].warnings);
        }
        all
    }
}
