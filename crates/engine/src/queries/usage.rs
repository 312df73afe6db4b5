//! Usage and fairshare, from the daily and monthly roll-ups.

use std::{borrow::Cow, collections::BTreeMap, ops::Range};

use foldhash::{HashMap, fast::RandomState};
use hourbook_reports::{
    fairshare::{self, Standing, window},
    usage::{Dimension, Filter, Measures},
};
use hourbook_rules::{State, unit_of};
use hourbook_types::{
    AccountName, Day, Instant, Su, Unit,
    policy::{Algorithm, Fairshare, Window},
};
use indexmap::IndexSet;

use super::{Sees, admits_account, admits_names, checked_days, user_of};
use crate::{
    Answer, Engine, Error,
    books::Books,
    views::listings::{Catalogue, Grain, Profile},
};

#[derive(Debug, Clone, PartialEq)]
pub struct UsageRow {
    /// One for each dimension asked for; `None` where the runs had no such thing.
    pub keys: Vec<Option<String>>,
    pub measures: Measures,
}

impl Engine {
    /// In order of their keys. With no dimension, one row of totals.
    pub fn usage(&self, filter: &Filter, by: &[Dimension]) -> Result<Answer<Vec<UsageRow>>, Error> {
        self.usage_in_sight(filter, by, &|_, _| true)
    }

    /// Only of the runs that `sees` passes.
    pub fn usage_in_sight(
        &self,
        filter: &Filter,
        by: &[Dimension],
        sees: &Sees,
    ) -> Result<Answer<Vec<UsageRow>>, Error> {
        let counted = self.unit_summed(filter, by)?;
        let mut answer = self.read(|books| grouped(books, filter, by, counted, sees))?;
        answer.value.sort_by(|a, b| a.keys.cmp(&b.keys));
        if by.is_empty() && answer.value.is_empty() {
            answer.value.push(UsageRow { keys: Vec::new(), measures: Measures::default() });
        }
        Ok(answer)
    }

    /// The one that a query's sums of credit are in; `None` if each row has its own.
    pub fn unit_summed(&self, filter: &Filter, by: &[Dimension]) -> Result<Option<Unit>, Error> {
        let state = self.state();
        let last = filter.to.map_or(Day::LAST, |to| to.plus_days(-1)).min(state.today(self.now()));
        Ok(Some(state.unit(filter.unit, last)?).filter(|_| !by.contains(&Dimension::Unit)))
    }

    /// As of now, or as the day `at` begins.
    pub fn fairshare(&self, settings: &Fairshare, at: Option<Day>) -> Result<Answer<Vec<Standing>>, Error> {
        let now = self.now();
        if settings.algorithm == Algorithm::Window {
            return self.read(|books| by_window(books, &settings.window, at, now));
        }
        self.read(|Books { decider, listings, .. }| {
            let (before, present) = (at.unwrap_or(Day::LAST), at.unwrap_or(decider.state.today(now)));
            let by_profile = listings.decayed_charges(&decider.store, before, present, settings.half_life_days)?;
            let mut usage = fairshare::Usage::new();
            for (profile, used) in listings.catalogue.profiles.iter().zip(by_profile) {
                if let Some(used) = used {
                    *usage
                        .entry(decider.state.resolve(&profile.account).clone())
                        .or_default()
                        .entry(user_of(&decider.state, profile).map(Cow::into_owned))
                        .or_default() += used;
                }
            }
            Ok(fairshare::standings(&decider.state, &usage, settings))
        })
    }
}

fn by_window(
    Books { decider, listings, .. }: &mut Books,
    terms: &Window,
    at: Option<Day>,
    now: Instant,
) -> Result<Vec<Standing>, Error> {
    let (state, catalogue) = (&decider.state, &listings.catalogue);
    let (today, mut used) = (at.unwrap_or(state.today(now)), BTreeMap::new());
    let days = window::days(terms, at.unwrap_or(today.plus_days(1)));
    for grain in grains(catalogue, days.clone(), false) {
        for (profile, measures) in &listings.usage.read(&decider.store, &grain)?.0 {
            let profile = &catalogue.profiles[*profile as usize];
            if terms.counts(profile.partition.as_ref()) {
                let seconds: &mut u64 = used.entry(state.resolve(&profile.account).clone()).or_default();
                *seconds = seconds.saturating_add(measures.node_seconds);
            }
        }
    }
    Ok(window::standings(state, &used, terms, days, today))
}

fn grouped(
    Books { decider, listings, .. }: &mut Books,
    filter: &Filter,
    by: &[Dimension],
    counted: Option<Unit>,
    sees: &Sees,
) -> Result<Vec<UsageRow>, Error> {
    let (state, catalogue) = (&decider.state, &listings.catalogue);
    let days = checked_days(state, filter)?;
    let mut grouper = Grouper {
        state,
        filter,
        by,
        sees,
        groups: IndexSet::default(),
        places: HashMap::default(),
        admitted: HashMap::default(),
    };
    let present_groups = Vec::from_iter(catalogue.profiles.iter().map(|profile| grouper.group(profile, Day::LAST)));
    // Few accounts ever move, so only their profiles are placed month by month.
    let follows_tree = !state.months.closes.is_empty() && (filter.subtree.is_some() || by.iter().any(is_in_tree));
    let mut moved: HashMap<&AccountName, bool> = HashMap::default();
    let has_moved = Vec::from_iter(catalogue.profiles.iter().map(|Profile { account, .. }| {
        follows_tree && *moved.entry(account).or_insert_with(|| state.has_moved(account))
    }));

    let is_counted = Vec::from_iter(catalogue.profiles.iter().map(|it| counted.is_none_or(|unit| it.unit == unit)));
    let (by_day, by_month) = (by.contains(&Dimension::Day), by.contains(&Dimension::Month));
    let mut totals: HashMap<(usize, Day), Measures> = HashMap::default();
    for grain in grains(catalogue, days, by_day) {
        let (Grain::Day(day) | Grain::Month(day)) = grain;
        let time = if by_day {
            day
        } else if by_month {
            day.first_of_month()
        } else {
            Day::FIRST
        };
        for (profile, measures) in &listings.usage.read(&decider.store, &grain)?.0 {
            let group = match *profile as usize {
                place if has_moved[place] => grouper.group(&catalogue.profiles[place], day.first_of_month()),
                place => present_groups[place],
            };
            if let Some(group) = group {
                let charged = if is_counted[*profile as usize] { measures.charged } else { Su::ZERO };
                *totals.entry((group, time)).or_default() += &Measures { charged, ..*measures };
            }
        }
    }
    let rows = totals.into_iter().map(|((group, day), measures)| {
        let keys = by.iter().zip(&grouper.groups[group]).map(|(dimension, key)| match dimension {
            Dimension::Day => Some(day.to_string()),
            Dimension::Month => Some(day.date().strftime("%Y-%m").to_string()),
            _ => key.as_deref().map(str::to_owned),
        });
        UsageRow { keys: keys.collect(), measures }
    });
    Ok(rows.collect())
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
fn grains(catalogue: &Catalogue, days: Range<Day>, by_day: bool) -> Vec<Grain> {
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
        Dimension::Day | Dimension::Month => None,
    };
    name.map(Cow::Borrowed)
}
