//! Adds up the rows of roll-ups, filtered and grouped.

use std::{
    borrow::Cow,
    cmp::Ordering,
    marker::PhantomData,
    ops::{AddAssign, Range},
};

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::{HashMap, fast::RandomState};
use hourbook_reports::usage::{Dimension, Filter};
use hourbook_rules::{Refusal, State, unit_of};
use hourbook_types::{AccountName, Day, Unit};
use indexmap::IndexSet;

use super::{Sight, admits_account, checked_days, choose, user_of};
use crate::views::{
    listings::{Catalogue, Chosen, Grain, Profile},
    packed::{pack, unpack},
};

const MAX_RESERVED_ROWS: usize = 4 << 20;

/// One for each dimension asked for; `None` where the runs had no such thing.
pub type Keys = Vec<Option<String>>;

/// Rows in order of their keys. There may be millions, so each names its keys by two numbers.
pub struct Grouped<T> {
    groups: Vec<Keys>,
    periods: Vec<Keys>,
    rows: Vec<Row>,
    /// Packed.
    sums: Vec<u8>,
    of: PhantomData<T>,
}

struct Row {
    group: u32,
    period: u32,
    /// Its place among the sums.
    sum: usize,
}

impl<T: BorshSerialize + BorshDeserialize> Grouped<T> {
    /// Those whose keys come after these, or all.
    pub fn rows_after(&self, after: Option<&Keys>) -> impl Iterator<Item = (Keys, T)> + use<'_, T> {
        let is_behind = |row: &Row| after.is_some_and(|after| self.keys_of(row).le(after.iter().map(Option::as_deref)));
        let rest = self.rows[self.rows.partition_point(is_behind)..].iter();
        rest.map(|row| (self.keys_of(row).map(|key| key.map(str::to_owned)).collect(), unpack(&self.sums[row.sum..])))
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let of_groups: usize = self.groups.iter().map(|keys| 24 + 48 * keys.len()).sum();
        size_of_val(&self.rows[..]) + self.sums.len() + of_groups
    }

    fn keys_of(&self, row: &Row) -> impl Iterator<Item = Option<&str>> {
        let both = self.groups[row.group as usize].iter().zip(&self.periods[row.period as usize]);
        both.map(|(key, time)| time.as_deref().or(key.as_deref()))
    }
}

/// What is known of a profile before any page is read.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    /// `None` if its account has moved, as few ever do. It is then placed month by month.
    group: Option<u32>,
    /// Whether its credit goes into sums.
    is_counted: bool,
}

pub(super) struct Totals<'a, T> {
    grouper: Grouper<'a>,
    catalogue: &'a Catalogue,
    /// The keys of time that have come up.
    periods: IndexSet<Keys, RandomState>,
    period: u32,
    /// Of the earlier periods.
    rows: Vec<Row>,
    sums: Vec<u8>,
    /// Of this period, each with its group.
    open: Vec<(u32, T)>,
    /// By group, its place among those.
    latest: Vec<Option<usize>>,
}

impl<'a, T: Default + for<'t> AddAssign<&'t T> + BorshSerialize + BorshDeserialize> Totals<'a, T> {
    /// With the profiles that are wanted. Sums of credit are in `counted`, unless each row has its own unit.
    pub fn new(
        state: &'a State,
        catalogue: &'a Catalogue,
        filter: &'a Filter,
        by: &'a [Dimension],
        counted: Option<Unit>,
        sight: &Sight,
    ) -> (Self, Chosen<Placed>) {
        let mut grouper = Grouper { state, filter, by, groups: IndexSet::default(), places: HashMap::default() };
        let chosen = choose(state, catalogue, filter, sight, by.iter().any(is_in_tree), |profile, has_moved| {
            (filter.gpu_type.is_none() || filter.gpu_type == profile.gpu_type).then(|| Placed {
                group: (!has_moved).then(|| grouper.group(profile, Day::LAST)),
                is_counted: counted.is_none_or(|unit| profile.unit == unit),
            })
        });
        let (periods, rows, sums, open, latest) = Default::default();
        (Self { grouper, catalogue, periods, period: 0, rows, sums, open, latest }, chosen)
    }

    pub fn grains(&mut self) -> Result<Vec<Grain>, Refusal> {
        let Grouper { state, filter, by, .. } = self.grouper;
        let grains = grains(self.catalogue, checked_days(state, filter)?, by.contains(&Dimension::Day));
        if by.contains(&Dimension::Day) {
            let most = (self.grouper.groups.len() * grains.len()).min(MAX_RESERVED_ROWS);
            // Room that is never used costs no memory, whereas growing would hold all of them twice.
            _ = self.rows.try_reserve_exact(most);
            _ = self.sums.try_reserve_exact(most * size_of::<T>() / 2);
        }
        Ok(grains)
    }

    /// The rows that follow are of this grain. It gives the grain's first day.
    pub fn begin(&mut self, (Grain::Day(day) | Grain::Month(day)): Grain) -> Day {
        let policy = self.grouper.state.policies.on(day);
        let keys = self.grouper.by.iter().map(|dimension| dimension.period_of(day, policy));
        let period = self.periods.insert_full(keys.collect()).0 as u32;
        if period != self.period {
            self.end_period();
        }
        self.period = period;
        day
    }

    fn end_period(&mut self) {
        for (group, sum) in self.open.drain(..) {
            self.rows.push(Row { group, period: self.period, sum: pack(&sum, &mut self.sums) });
            self.latest[group as usize] = None;
        }
    }

    /// If a profile's use is wanted on that day: the sum that it goes into, and whether its credit does too.
    pub fn of(&mut self, profile: u32, placed: Placed, day: Day) -> Option<(&mut T, bool)> {
        let group = placed.group.or_else(|| {
            let (profile, month) = (&self.catalogue.profiles[profile], day.first_of_month());
            let is_wanted = admits_account(self.grouper.state, self.grouper.filter, &profile.account, month);
            is_wanted.then(|| self.grouper.group(profile, month))
        })?;
        self.latest.resize(self.grouper.groups.len(), None);
        let place = *self.latest[group as usize].get_or_insert_with(|| {
            self.open.push((group, T::default()));
            self.open.len() - 1
        });
        Some((&mut self.open[place].1, placed.is_counted))
    }

    /// With no dimension, there is always one row.
    pub fn finish(mut self) -> Grouped<T> {
        self.end_period();
        let Self { grouper, periods, mut rows, mut sums, .. } = self;
        if grouper.by.is_empty() && rows.is_empty() {
            let rows = vec![Row { group: 0, period: 0, sum: pack(&T::default(), &mut sums) }];
            return Grouped { groups: vec![Keys::new()], periods: vec![Keys::new()], rows, sums, of: PhantomData };
        }
        let owned = |keys: Vec<Option<Cow<str>>>| keys.into_iter().map(|key| key.map(Cow::into_owned)).collect();
        let (groups, periods) = (Vec::from_iter(grouper.groups.into_iter().map(owned)), Vec::from_iter(periods));
        let (width, [of_groups, of_periods]) = (grouper.by.len(), [&groups, &periods].map(|keys| ranks(keys)));
        let rank = |row: &Row, at: usize| {
            of_groups[row.group as usize * width + at] + of_periods[row.period as usize * width + at]
        };
        let order = |one: &Row, other: &Row| {
            (0..width).map(|at| rank(one, at).cmp(&rank(other, at))).find(|it| it.is_ne()).unwrap_or(Ordering::Equal)
        };
        rows.sort_unstable_by(order);
        // A fiscal year may come twice, where a policy moves its start.
        rows.dedup_by(|next, kept| {
            let add = || {
                let mut sum: T = unpack(&sums[kept.sum..]);
                sum += &unpack(&sums[next.sum..]);
                pack(&sum, &mut sums)
            };
            order(next, kept).is_eq().then(add).map(|sum| kept.sum = sum).is_some()
        });
        Grouped { groups, periods, rows, sums, of: PhantomData }
    }
}

/// For each key of each list in turn, how many different ones in its position come before it. Numbers sort quicker.
fn ranks(all: &[Keys]) -> Vec<u32> {
    let column = |at: usize| {
        let mut keys = Vec::from_iter(all.iter().map(|keys| &keys[at]));
        keys.sort_unstable();
        keys.dedup();
        keys
    };
    let columns = Vec::from_iter((0..all.first().map_or(0, Vec::len)).map(column));
    let ranked = all.iter().flat_map(|keys| keys.iter().zip(&columns));
    ranked.map(|(key, column)| column.partition_point(|other| *other < key) as u32).collect()
}

fn is_in_tree(dimension: &Dimension) -> bool {
    matches!(dimension, Dimension::School | Dimension::Department | Dimension::Subtree)
}

struct Grouper<'a> {
    state: &'a State,
    filter: &'a Filter,
    by: &'a [Dimension],
    groups: IndexSet<Vec<Option<Cow<'a, str>>>, RandomState>,
    /// An account has dozens of profiles, and its place in the tree takes a walk to find.
    places: HashMap<(&'a AccountName, Dimension, Day), Option<Cow<'a, str>>>,
}

impl<'a> Grouper<'a> {
    /// The place in `groups` of a profile's use on that day.
    fn group(&mut self, profile: &'a Profile, day: Day) -> u32 {
        let (state, filter, name) = (self.state, self.filter, &profile.account);
        let keys = self.by.iter().map(|by| match is_in_tree(by) || *by == Dimension::Project {
            true => {
                self.places.entry((name, *by, day)).or_insert_with(|| key(state, filter, profile, *by, day)).clone()
            }
            false => key(state, filter, profile, *by, day),
        });
        self.groups.insert_full(keys.collect()).0 as u32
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
