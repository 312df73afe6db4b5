//! Credit across many accounts.

use std::collections::BTreeSet;

use hourbook_api as api;
use hourbook_reports::{
    roll_up::roll_ups,
    usage::{Dimension, Filter},
    watch_lists::{Watch, WatchList},
};
use hourbook_rules::days_between;
use hourbook_types::AccountName;

use crate::{Audience, Call, EVERYONE, Error, INSPECTORS_TOO, Result, Scope, UseCase};

/// The forecast reaches no further.
const MAX_DAYS: u16 = 730;

impl UseCase for api::ListRollUps {
    const AUDIENCE: Audience = INSPECTORS_TOO;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        call.scope().check_known_subtree(&state, self.subtree.as_ref())?;
        let unit = call.unit(&state, self.unit, None)?;
        let days = self.days.or_lately(call.today(&state));
        days_between(Some(days.start), Some(days.end))?;
        let tops = match (self.subtree, call.scope()) {
            (Some(top), _) => vec![top],
            (None, Scope::Everything) => vec![AccountName::ROOT],
            (None, Scope::Own { subtrees, .. }) => subtrees.clone(),
        };
        let rows = tops.iter().flat_map(|top| roll_ups(&state, top, unit, days.clone(), call.engine.now()));
        Ok(call.window()?.page_of_rows(state.seq, rows))
    }
}

impl UseCase for api::ListWatched {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { list, subtree, days, unit } = self;
        let state = call.state();
        call.scope().check_known_subtree(&state, subtree.as_ref())?;
        let days = days.unwrap_or(list.usual_days());
        if !(1..=MAX_DAYS).contains(&days) {
            return Err(Error::field("days", format!("give 1 to {MAX_DAYS}")));
        }
        let mut in_use = BTreeSet::new();
        if list == WatchList::Idle {
            let lately = Filter { from: Some(call.today(&state).plus_days(1 - i32::from(days))), ..Filter::default() };
            let used = call.engine.usage(&lately, &[Dimension::Account])?.value;
            let used = used.into_iter().filter_map(|mut row| row.keys.pop()??.parse::<AccountName>().ok());
            // A parent is in use while anything below it is.
            used.for_each(|name| in_use.extend(state.ancestry(&name).cloned()));
        }
        let accounts = state.accounts.iter().filter(|(name, account)| {
            call.scope().covers(&state, name, account)
                && subtree.as_ref().is_none_or(|top| state.is_within(name, top))
                && !in_use.contains(*name)
        });
        let watch = Watch { state: &state, list, unit: call.unit(&state, unit, None)?, days, now: call.engine.now() };
        Ok(call.window()?.page_of_rows(state.seq, watch.among(accounts.map(|(name, account)| (name, &**account)))))
    }
}
