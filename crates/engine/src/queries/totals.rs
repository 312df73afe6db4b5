//! Adds up the rows of roll-ups, filtered and grouped.

use std::{borrow::Cow, ops::Range};

use foldhash::{HashMap, fast::RandomState};
use hourbook_reports::usage::{Dimension, Filter};
use hourbook_rules::{Refusal, State, unit_of};
use hourbook_types::{AccountName, Day, Unit};
use indexmap::IndexSet;

use super::{Sees, admits_account, admits_names, checked_days, user_of};
use crate::views::listings::{Catalogue, Grain, Profile};

pub(super) struct Totals<'a, T> {
    grouper: Grouper<'a>,
    catalogue: &'a Catalogue,
    /// By profile, as are the next two.
    present_groups: Vec<Option<usize>>,
    /// Few accounts ever move, so only their profiles are placed month by month.
    has_moved: Vec<bool>,
    is_counted: Vec<bool>,
    /// The keys of time that have come up.
    periods: IndexSet<Vec<Option<String>>, RandomState>,
    period: usize,
    /// By group and period.
    sums: HashMap<(usize, usize), T>,
}

impl<'a, T: Default> Totals<'a, T> {
    /// Sums of credit are in `counted`, unless each row has its own unit.
    pub fn new(
        state: &'a State,
        catalogue: &'a Catalogue,
        filter: &'a Filter,
        by: &'a [Dimension],
        counted: Option<Unit>,
        sees: &'a Sees,
    ) -> Self {
        let (groups, places, admitted) = Default::default();
        let mut grouper = Grouper { state, filter, by, sees, groups, places, admitted };
        let profiles = || catalogue.profiles.iter();
        let follows_tree =
            !state.months.closes.is_empty() && (filter.tops().next().is_some() || by.iter().any(is_in_tree));
        let mut moved: HashMap<&AccountName, bool> = HashMap::default();
        let has_moved = profiles().map(|Profile { account, .. }| {
            follows_tree && *moved.entry(account).or_insert_with(|| state.has_moved(account))
        });
        Self {
            present_groups: profiles().map(|profile| grouper.group(profile, Day::LAST)).collect(),
            has_moved: has_moved.collect(),
            is_counted: profiles().map(|profile| counted.is_none_or(|unit| profile.unit == unit)).collect(),
            grouper,
            catalogue,
            periods: IndexSet::default(),
            period: 0,
            sums: HashMap::default(),
        }
    }

    pub fn grains(&self) -> Result<Vec<Grain>, Refusal> {
        let Grouper { state, filter, by, .. } = self.grouper;
        Ok(grains(self.catalogue, checked_days(state, filter)?, by.contains(&Dimension::Day)))
    }

    /// The rows that follow are of this grain. It gives the grain's first day.
    pub fn begin(&mut self, (Grain::Day(day) | Grain::Month(day)): Grain) -> Day {
        let policy = self.grouper.state.policies.on(day);
        let keys = self.grouper.by.iter().map(|dimension| dimension.period_of(day, policy));
        self.period = self.periods.insert_full(keys.collect()).0;
        day
    }

    /// If a profile's use is wanted: the sum that it goes into, and whether its credit does too.
    pub fn of(&mut self, profile: u32, day: Day) -> Option<(&mut T, bool)> {
        let place = profile as usize;
        let group = match self.has_moved[place] {
            true => self.grouper.group(&self.catalogue.profiles[place], day.first_of_month())?,
            false => self.present_groups[place]?,
        };
        Some((self.sums.entry((group, self.period)).or_default(), self.is_counted[place]))
    }

    /// Each with a key for every dimension, in no order.
    pub fn rows(self) -> impl Iterator<Item = (Vec<Option<String>>, T)> {
        let Self { grouper, periods, sums, .. } = self;
        sums.into_iter().map(move |((group, period), sum)| {
            let keys = grouper.groups[group].iter().zip(&periods[period]);
            (keys.map(|(key, time)| time.as_deref().or(key.as_deref()).map(str::to_owned)).collect(), sum)
        })
    }
}

fn is_in_tree(dimension: &Dimension) -> bool {
    matches!(dimension, Dimension::School | Dimension::Department | Dimension::Subtree)
}

struct Grouper<'a> {
    state: &'a State,
    filter: &'a Filter,
    by: &'a [Dimension],
    sees: &'a Sees,
    groups: IndexSet<Vec<Option<Cow<'a, str>>>, RandomState>,
    /// An account has dozens of profiles, and its place in the tree takes a walk to find.
    places: HashMap<(&'a AccountName, Dimension, Day), Option<Cow<'a, str>>>,
    admitted: HashMap<(&'a AccountName, Day), bool>,
}

impl<'a> Grouper<'a> {
    /// The place in `groups` of a profile's use on that day, if it is wanted.
    fn group(&mut self, profile: &'a Profile, day: Day) -> Option<usize> {
        let (Self { state, filter, .. }, name) = (&*self, &profile.account);
        let (state, filter) = (*state, *filter);
        let wanted = admits_names(state, filter, profile)
            && *self.admitted.entry((name, day)).or_insert_with(|| admits_account(state, filter, name, day))
            && (filter.gpu_type.is_none() || filter.gpu_type == profile.gpu_type)
            && (self.sees)(state.resolve(name), user_of(state, profile).as_deref());
        let keys = self.by.iter().map(|by| match is_in_tree(by) || *by == Dimension::Project {
            true => {
                self.places.entry((name, *by, day)).or_insert_with(|| key(state, filter, profile, *by, day)).clone()
            }
            false => key(state, filter, profile, *by, day),
        });
        wanted.then(|| self.groups.insert_full(keys.collect()).0)
    }
}

/// The fewest pages that cover the days.
pub(super) fn grains(catalogue: &Catalogue, days: Range<Day>, by_day: bool) -> Vec<Grain> {
    let grain = |day: &Day| {
        let month = day.first_of_month();
        if !by_day && days.start <= month && month.plus_months(1) <= days.end {
            Grain::Month(month)
        } else {
            Grain::Day(*day)
        }
    };
    let mut grains: Vec<Grain> = catalogue.days.range(days.clone()).map(grain).collect();
    grains.dedup();
    grains
}

fn key<'a>(
    state: &'a State,
    filter: &Filter,
    profile: &'a Profile,
    dimension: Dimension,
    day: Day,
) -> Option<Cow<'a, str>> {
    let (account, ancestry) = (state.resolve(&profile.account), || state.ancestry_on(&profile.account, day));
    let name = match dimension {
        Dimension::Project => return state.project_of(account).map(|number| number.to_string().into()),
        Dimension::School => unit_of(ancestry()).0.map(AccountName::as_str),
        Dimension::Department => unit_of(ancestry()).1.map(AccountName::as_str),
        Dimension::Account => Some(account.as_str()),
        Dimension::Subtree => {
            let top = filter.subtree.clone().unwrap_or(AccountName::ROOT);
            let below_top = ancestry().take_while(|name| **name != top).last();
            Some(below_top.unwrap_or(account).as_str())
        }
        Dimension::User => match user_of(state, profile)? {
            Cow::Borrowed(user) => Some(user.as_str()),
            Cow::Owned(user) => return Some(user.to_string().into()),
        },
        Dimension::Cluster => Some(state.cluster_named(&profile.cluster).as_str()),
        Dimension::Partition => profile.partition.as_ref().map(|partition| partition.as_str()),
        Dimension::Qos => profile.qos.as_ref().map(|qos| qos.as_str()),
        Dimension::GpuType => profile.gpu_type.as_ref().map(|gpu_type| gpu_type.as_str()),
        Dimension::Unit => Some(profile.unit.as_str()),
        Dimension::Day | Dimension::Month | Dimension::Quarter | Dimension::Year | Dimension::FiscalYear => None,
    };
    name.map(Cow::Borrowed)
}
