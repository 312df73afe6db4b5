//! Questions that need the views. Balances and accounts are read from `Engine::state` instead.

mod books;
mod caps;
mod efficiency;
mod entries;
mod runs;
mod statements;
mod totals;
mod usage;

use std::{borrow::Cow, ops::Range};

use hourbook_reports::usage::Filter;
use hourbook_rules::{Refusal, State, days_between};
use hourbook_types::{AccountName, Day, Text};

pub use self::{
    books::Pin,
    entries::EntryQuery,
    runs::{Ranking, RunCursor, RunQuery},
    usage::UsageRow,
};
use crate::views::listings::Profile;

/// Whether a run is in sight, by its account's present name and its user.
type Sees = dyn Fn(&AccountName, Option<&Text>) -> bool;

/// The filter's days. A slip in it is refused, since an empty answer would pass for "no usage".
fn checked_days(state: &State, filter: &Filter) -> Result<Range<Day>, Refusal> {
    for name in filter.account.iter().chain(filter.tops()).filter(|name| state.parent_of(name).is_some()) {
        state.account(name)?;
    }
    filter.project.iter().try_for_each(|number| state.project(*number).map(drop))?;
    state.unit(filter.unit, Day::LAST)?;
    days_between(filter.from, filter.to)
}

/// All of the filter but its days and GPU type, for the use of that day.
fn admits(state: &State, filter: &Filter, profile: &Profile, day: Day) -> bool {
    admits_names(state, filter, profile) && admits_account(state, filter, &profile.account, day)
}

fn fits<T: PartialEq>(wanted: &Option<T>, found: Option<&T>) -> bool {
    wanted.is_none() || wanted.as_ref() == found
}

fn user_of<'a>(state: &'a State, profile: &'a Profile) -> Option<Cow<'a, Text>> {
    profile.user.as_ref().map(|login| state.person(login))
}

fn admits_names(state: &State, filter: &Filter, profile: &Profile) -> bool {
    filter.user.as_ref().is_none_or(|login| Some(state.person(login)) == user_of(state, profile))
        && filter.cluster.as_ref().is_none_or(|name| state.cluster_named(name) == state.cluster_named(&profile.cluster))
        && fits(&filter.partition, profile.partition.as_ref())
        && fits(&filter.unit, Some(&profile.unit))
        && fits(&filter.qos, profile.qos.as_ref())
}

/// `name` is the one that Slurm gave.
fn admits_account(state: &State, filter: &Filter, name: &AccountName, day: Day) -> bool {
    fits(&filter.account, Some(state.resolve(name)))
        && filter.project.is_none_or(|number| state.project_of(name) == Some(number))
        && filter.subtree.as_ref().is_none_or(|top| state.ancestry_on(name, day).any(|above| above == top))
        && filter.subtrees.as_ref().is_none_or(|tops| state.ancestry_on(name, day).any(|above| tops.0.contains(above)))
}
