//! Questions that need the views. Balances and accounts are read from `Engine::state` instead.

mod books;
mod caps;
mod efficiency;
mod entries;
mod excerpt;
mod members;
mod runs;
mod sight;
mod statements;
mod totals;
mod usage;

use std::{borrow::Cow, ops::Range};

use hourbook_reports::usage::Filter;
use hourbook_rules::{Refusal, State, days_between};
use hourbook_types::{AccountName, Day, Text};

pub(crate) use self::caps::capped_use;
pub use self::{
    books::Pin,
    entries::EntryQuery,
    excerpt::{Excerpt, Opening},
    runs::{Ranking, RunCursor, RunQuery},
    sight::Sight,
    totals::{Grouped, Keys},
    usage::UsageRow,
};
use crate::views::listings::{Catalogue, Chosen, Profile};

/// The filter's days. A slip in it is refused, since an empty answer would pass for "no usage".
fn checked_days(state: &State, filter: &Filter) -> Result<Range<Day>, Refusal> {
    for name in filter.account.iter().chain(filter.tops()).filter(|name| state.parent_of(name).is_some()) {
        state.account(name)?;
    }
    filter.project.iter().try_for_each(|number| state.project(*number).map(drop))?;
    state.unit(filter.unit, Day::LAST)?;
    days_between(filter.from, filter.to)
}

/// The profiles in sight that pass all of the filter but its days and GPU type. With one that may have been in another
/// subtree in a closed month comes `true`, and [`admits_account`] decides for each day.
fn choose<'a, T>(
    state: &State,
    Catalogue { profiles, .. }: &'a Catalogue,
    filter: &Filter,
    sight: &Sight,
    follows_tree: bool,
    mut describe: impl FnMut(&'a Profile, bool) -> Option<T>,
) -> Chosen<T> {
    let follows_tree = !state.months.closes.is_empty() && (follows_tree || filter.tops().next().is_some());
    // `None` for an account that is not wanted. Otherwise whether it has moved, and whether all its runs are seen.
    let judge = |name: &AccountName| {
        let has_moved = follows_tree && state.has_moved(name);
        let is_wanted = has_moved || admits_account(state, filter, name, Day::LAST);
        let present = state.resolve(name);
        (is_wanted && sight.may_see(present)).then(|| (has_moved, sight.sees_all_of(state, present)))
    };
    let mut take = |number: u32, (has_moved, is_all_seen): (bool, bool)| {
        let profile = &profiles[number];
        let is_seen = || is_all_seen || sight.is_own(user_of(state, profile).as_deref());
        (admits_names(state, filter, profile) && is_seen()).then_some(())?;
        Some((number, describe(profile, has_moved)?))
    };
    let few = match (&filter.user, filter.account.as_ref().or(sight.only())) {
        (_, Some(account)) => profiles.of_account(state, account),
        (Some(login), None) => profiles.of_person(state, login),
        (None, None) => {
            let wanted = profiles.accounts().filter_map(|(name, numbers)| Some((judge(name)?, numbers)));
            let all = wanted.flat_map(|(verdict, numbers)| numbers.iter().map(move |number| (*number, verdict)));
            return all.filter_map(|(number, verdict)| take(number, verdict)).collect();
        }
    };
    few.into_iter().filter_map(|number| take(number, judge(&profiles[number].account)?)).collect()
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
