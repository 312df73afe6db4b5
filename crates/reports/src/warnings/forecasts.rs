//! Each account's warnings about credit, kept until anything that they rest on changes. Forecasting all of them anew
//! takes too long for a page.

use std::{collections::BTreeMap, sync::Arc};

use hourbook_rules::{State, balance::holds, credit::account::Account};
use hourbook_types::{AccountName, Day, Instant, Su, policy::Timeline};

use super::{Thresholds, Warning, credit};

#[derive(Default)]
pub struct Forecasts {
    made_under: Option<(Day, Timeline, Thresholds)>,
    by_account: BTreeMap<AccountName, Forecast>,
}

struct Forecast {
    /// While this is held, any change to the account makes a new one.
    account: Arc<Account>,
    held: Su,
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
        for (name, account) in &state.accounts {
            if !wanted(name, account) || !credit::matters(state, account, today) {
                continue;
            }
            let held = holds(state, account, None, now).map(|hold| hold.amount).sum();
            if !self.by_account.get(name).is_some_and(|kept| Arc::ptr_eq(&kept.account, account) && kept.held == held) {
                let warnings = credit::of(&state.policies, name, account, thresholds, today, held);
                self.by_account.insert(name.clone(), Forecast { account: account.clone(), held, warnings });
            }
            all.extend_from_slice(&self.by_account[name].warnings);
        }
        all
    }
}
