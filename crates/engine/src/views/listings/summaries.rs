//! Short forms of pages, for queries that would otherwise read every day's. Each is made when it is first needed, kept
//! only in memory, and dropped when its page changes.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_reports::fairshare::decayed;
use hourbook_rules::runs::Status;
use hourbook_types::{Day, Figure};

use super::{Grain, Listings};
use crate::{Error, views::Store};

#[derive(Default)]
pub(crate) struct Summaries {
    started: BTreeMap<Day, Started>,
    /// By the month's first day, with the half-life that they were weighed by.
    charges: BTreeMap<Day, (Figure, Vec<(u32, f64)>)>,
}

/// What the runs that started on one day have among them.
struct Started {
    /// Each with the greatest cost and idle credit of its runs.
    profiles: Vec<(u32, [u16; 2])>,
    statuses: BTreeSet<Status>,
    later_days: u16,
}

impl Summaries {
    pub fn forget(&mut self, day: Day) {
        self.started.remove(&day);
        if !self.charges.is_empty() {
            self.charges.remove(&day.first_of_month());
        }
    }
}

impl Listings {
    pub fn summarise(&mut self, store: &Store, day: Day) -> Result<(), Error> {
        if !self.summaries.started.contains_key(&day) {
            let runs = &self.runs.read(store, &day)?.0;
            let mut profiles = BTreeMap::<u32, [u16; 2]>::new();
            for (listed, run) in runs {
                let most = profiles.entry(listed.profile).or_default();
                *most = [most[0].max(run.cost), most[1].max(run.idle)];
            }
            let profiles = profiles.into_iter().collect();
            let statuses = runs.values().map(|run| run.status).collect();
            let later_days = runs.values().map(|run| run.later_days).max().unwrap_or(0);
            self.summaries.started.insert(day, Started { profiles, statuses, later_days });
        }
        Ok(())
    }

    /// False only if no run of that day has an admitted profile, none has the status, or none ran on to `reaching`.
    pub fn may_list(
        &mut self,
        store: &Store,
        day: Day,
        admitted: &[bool],
        status: Option<Status>,
        reaching: Day,
    ) -> Result<bool, Error> {
        self.summarise(store, day)?;
        let Started { profiles, statuses, later_days } = &self.summaries.started[&day];
        Ok(status.is_none_or(|status| statuses.contains(&status))
            && day.plus_days((*later_days).into()) >= reaching
            && profiles.iter().any(|(profile, _)| admitted[*profile as usize]))
    }

    /// The greatest cost and idle credit, as a glance has them, among that day's runs of admitted profiles.
    pub fn greatest(&mut self, store: &Store, day: Day, admitted: &[bool]) -> Result<[u16; 2], Error> {
        self.summarise(store, day)?;
        let own = self.summaries.started[&day].profiles.iter().filter(|(profile, _)| admitted[*profile as usize]);
        Ok(own.fold([0; 2], |all, (_, most)| [all[0].max(most[0]), all[1].max(most[1])]))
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
            let end = month.plus_months(1);
            if self.summaries.charges.get(&month).is_none_or(|kept| kept.0 != half_life) {
                let mut at_end = vec![None; sums.len()];
                self.add_decayed(store, month..end, end, half_life, &mut at_end)?;
                let used = (0..).zip(at_end).filter_map(|(profile, sum)| Some((profile, sum?)));
                self.summaries.charges.insert(month, (half_life, used.collect()));
            }
            // Decay multiplies, so a month that was weighed as it ended ages as one charge.
            let weight = decayed(present - end, half_life);
            for (profile, sum) in &self.summaries.charges[&month].1 {
                *sums[*profile as usize].get_or_insert(0.0) += sum * weight;
            }
        }
        self.add_decayed(store, this_month..before, present, half_life, &mut sums)?;
        Ok(sums)
    }

    fn add_decayed(
        &mut self,
        store: &Store,
        days: std::ops::Range<Day>,
        present: Day,
        half_life: Figure,
        sums: &mut [Option<f64>],
    ) -> Result<(), Error> {
        for day in self.catalogue.days.range(days) {
            let weight = decayed((present - *day).max(0), half_life);
            for (profile, measures) in &self.usage.read(store, &Grain::Day(*day))?.0 {
                *sums[*profile as usize].get_or_insert(0.0) += measures.charged.approximate() * weight;
            }
        }
        Ok(())
    }
}
