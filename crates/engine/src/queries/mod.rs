//! Questions that need the views. Balances and accounts are read from `Engine::state` instead.

mod books;
mod entries;
mod runs;
mod statements;
mod usage;

use std::ops::Range;

use hourbook_reports::usage::Filter;
use hourbook_rules::{Refusal, State, days_between};
use hourbook_types::{AccountName, Day, Text};

pub use self::{
    books::Pin,
    entries::EntryQuery,
    runs::{RunCursor, RunQuery},
    usage::UsageRow,
};
use crate::views::listings::Profile;

/// Whether a run is in sight, by its account's present name and its user.
type Sees = dyn Fn(&AccountName, Option<&Text>) -> bool;

/// The filter's days. A slip in it is refused, since an empty answer would pass for "no usage".
fn checked_days(state: &State, filter: &Filter) -> Result<Range<Day>, Refusal> {
    for name in filter.account.iter().chain(&filter.subtree).filter(|name| state.parent_of(name).is_some()) {
        state.account(name)?;
    }
    filter.project.iter().try_for_each(|number| state.project(*number).map(drop))?;
    days_between(filter.from, filter.to)
}

/// All of the filter but its days and GPU type.
fn admits(state: &State, filter: &Filter, profile: &Profile) -> bool {
    admits_names(filter, profile) && admits_account(state, filter, state.resolve(&profile.account))
}

fn fits<T: PartialEq>(wanted: &Option<T>, found: Option<&T>) -> bool {
    wanted.is_none() || wanted.as_ref() == found
}

fn admits_names(filter: &Filter, profile: &Profile) -> bool {
    fits(&filter.user, profile.user.as_ref())
        && fits(&filter.cluster, Some(&profile.cluster))
        && fits(&filter.partition, profile.partition.as_ref())
        && fits(&filter.qos, profile.qos.as_ref())
}

fn admits_account(state: &State, filter: &Filter, account: &AccountName) -> bool {
    fits(&filter.account, Some(account))
        && filter.project.is_none_or(|number| state.project_of(account) == Some(number))
        && filter.subtree.as_ref().is_none_or(|top| state.is_within(account, top))
}
