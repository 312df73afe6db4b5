//! Short forms of pages, for queries that would otherwise read every day's. Each is made when it is first needed, and
//! kept in memory under the serials of its pages, so that it is never stale.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use hourbook_reports::fairshare::decayed;
use hourbook_rules::runs::Status;
use hourbook_types::{Day, Figure};

use super::{Chosen, Grain, Listings};
use crate::{
    Error,
    views::store::{Store, Weighed},
};

/// What the runs that started on one day have among them.
struct Started {
    /// In order of number.
    profiles: Vec<(u32, OfProfile)>,
    /// A bit for each ending.
    endings: u64,
    later_days: u16,
}

#[derive(Default, Clone, Copy)]
struct OfProfile {
    /// The greatest cost and idle credit.
    most: [u16; 2],
    /// A bit for each.
    statuses: u8,
}

impl Weighed for Started {
    fn bytes(&self) -> usize {
        self.profiles.len() * size_of::<(u32, OfProfile)>()
    }
}

impl Started {
    fn of_chosen<'a, T>(&'a self, chosen: &'a Chosen<T>) -> impl Iterator<Item = OfProfile> {
        let is_search_quicker = chosen.len() * 10 < self.profiles.len();
        let search = |(number, _): &(u32, T)| self.profiles.binary_search_by_key(number, |(number, _)| *number).ok();
        let searched = chosen.iter().take_while(move |_| is_search_quicker).filter_map(search);
        let scanned = self.profiles.iter().take_while(move |_| !is_search_quicker);
        let scanned = scanned.filter(|(number, _)| chosen.get(*number).is_some());
        searched.map(|place| &self.profiles[place]).chain(scanned).map(|(_, of_profile)| *of_profile)
    }
}

/// By profile, a month's charges as they count at its end.
struct Charges(Vec<(u32, f64)>);

impl Weighed for Charges {
    fn bytes(&self) -> usize {
        self.0.len() * size_of::<(u32, f64)>()
    }
}

/// What a list asks of a run, as far as a summary can tell.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub status: Option<Status>,
    /// A bit for each ending that will do.
    pub endings: u64,
    /// It must have run on to this day.
    pub reaching: Day,
}

impl Listings {
    /// `None` while the day's page is unsaved: it is in memory then, and may change again at once.
    fn started(&mut self, store: &Store, day: Day) -> Result<Option<Arc<Started>>, Error> {
        let Some(serial) = self.runs.serial_of(store, &day) else { return Ok(None) };
        let summarise = || {
            let (runs, mut profiles) = (&self.runs.read(store, &day)?.0, BTreeMap::<u32, OfProfile>::new());
            for (listed, run) in runs {
                let OfProfile { most, statuses } = profiles.entry(listed.profile).or_default();
                (*most, *statuses) =
                    ([most[0].max(run.cost), most[1].max(run.idle)], *statuses | 1 << run.status as u8);
            }
            Ok(Started {
                profiles: profiles.into_iter().collect(),
                endings: runs.values().fold(0, |endings, run| endings | 1 << run.ending),
                later_days: runs.values().map(|run| run.later_days).max().unwrap_or(0),
            })
        };
        store.summaries().get_or_make((vec![serial], String::new()), summarise).map(Some)
    }

    pub fn summarise(&mut self, store: &Store, day: Day) -> Result<(), Error> {
        self.started(store, day).map(drop)
    }

    /// False only if no run of that day is of a chosen profile and as wanted.
    pub fn may_list<T>(&mut self, store: &Store, day: Day, chosen: &Chosen<T>, wanted: Wanted) -> Result<bool, Error> {
        let statuses = wanted.status.map_or(u8::MAX, |status| 1 << status as u8);
        Ok(self.started(store, day)?.is_none_or(|started| {
            started.endings & wanted.endings != 0
                && day.plus_days(started.later_days.into()) >= wanted.reaching
                && started.of_chosen(chosen).any(|profile| profile.statuses & statuses != 0)
        }))
    }

    /// At least the greatest cost and idle credit, as a glance has them, among that day's runs of chosen profiles.
    pub fn greatest<T>(&mut self, store: &Store, day: Day, chosen: &Chosen<T>) -> Result<[u16; 2], Error> {
        let greater = |all: [u16; 2], OfProfile { most, .. }| [all[0].max(most[0]), all[1].max(most[1])];
        Ok(self.started(store, day)?.map_or([u16::MAX; 2], |started| started.of_chosen(chosen).fold([0; 2], greater)))
    }

    /// By profile, the charges of the days before `before` as they count on `present`. None for one that had no usage.
    pub fn decayed_charges(
        &mut self,
        store: &Store,
        before: Day,
        present: Day,
        half_life: Figure,
    ) -> Result<Vec<Option<f64>>, Error> {
        let (mut sums, this_month) = (vec![None; self.catalogue.profiles.len()], present.first_of_month());
        for month in BTreeSet::from_iter(self.catalogue.days.range(..this_month).map(|day| day.first_of_month())) {
            // Decay multiplies, so a month that was weighed as it ended ages as one charge.
            let weight = decayed(present - month.plus_months(1), half_life);
            for (profile, sum) in &self.charges(store, month, half_life)?.0 {
                *sums[*profile as usize].get_or_insert(0.0) += sum * weight;
            }
        }
        self.add_decayed(store, this_month..before, present, half_life, &mut sums)?;
        Ok(sums)
    }

    fn charges(&mut self, store: &Store, month: Day, half_life: Figure) -> Result<Arc<Charges>, Error> {
        let end = month.plus_months(1);
        let serials = self.catalogue.days.range(month..end).map(|day| self.usage.serial_of(store, &Grain::Day(*day)));
        let serials: Option<Vec<_>> = serials.collect();
        let mut weigh = || {
            let mut at_end = vec![None; self.catalogue.profiles.len()];
            self.add_decayed(store, month..end, end, half_life, &mut at_end)?;
            Ok(Charges((0..).zip(at_end).filter_map(|(profile, sum)| Some((profile, sum?))).collect()))
        };
        match serials {
            Some(serials) => store.summaries().get_or_make((serials, half_life.to_string()), weigh),
            None => weigh().map(Arc::new),
        }
    }

    fn add_decayed(
        &mut self,
        store: &Store,
        days: Range<Day>,
        present: Day,
        half_life: Figure,
        sums: &mut [Option<f64>],
    ) -> Result<(), Error> {
        for day in self.catalogue.days.range(days) {
            let weight = decayed((present - *day).max(0), half_life);
            for (profile, measures) in self.usage.read(store, &Grain::Day(*day))?.iter() {
                *sums[profile as usize].get_or_insert(0.0) += measures.charged.approximate() * weight;
            }
        }
        Ok(())
    }
}
