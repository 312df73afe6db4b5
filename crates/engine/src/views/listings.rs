//! What only queries read: usage rolled up by day and month, each day's runs, and each account's entries.

mod by_profile;
mod catalogue;
mod entries;
mod profiles;
mod summaries;

use std::{collections::BTreeMap, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::HashMap;
use hourbook_reports::{
    efficiency::Sums,
    statement::{Aside, asides},
    usage::{Measures, spread},
};
use hourbook_rules::{
    Entry, State,
    runs::{Booked, Run, Status},
};
use hourbook_types::{AccountName, Calendar, Day, Instant, JobId, RunKey, RunRecord, Su, Unit};

use self::{by_profile::ByProfile, profiles::Numbers};
pub(crate) use self::{
    catalogue::{Catalogue, Dealing},
    entries::{ENTRIES_A_PAGE, EntryPage, EntryRow, PostedPage, Side},
    profiles::{Chosen, Profile},
    summaries::Wanted,
};
use super::{
    pages::{Page, Pages, Unsaved},
    run_index::IDS_A_PAGE,
    store::{Store, Weighed},
};
use crate::Error;

fn bytes_of<K, V>(map: &HashMap<K, V>) -> usize {
    map.capacity() * (size_of::<(K, V)>() + 1) * 8 / 7
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, BorshSerialize)]
pub(crate) enum Grain {
    Day(Day),
    /// By its first day.
    Month(Day),
}

type UsagePage = ByProfile<Measures>;

impl Page for UsagePage {
    type Key = Grain;
    const TAG: u8 = b'u';
}

/// Of the measured runs that started in one month. Days are read from the runs, to spare the disk.
type EfficiencyPage = ByProfile<Sums>;

impl Page for EfficiencyPage {
    type Key = Day;
    const TAG: u8 = b'f';
}

/// What a list needs to know of a run without reading it.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Glance {
    pub status: Status,
    pub has_flags: bool,
    pub is_measured: bool,
    /// From the day it started to the day it ended; the most there is, while it runs.
    pub later_days: u16,
    /// As [`coarse`] has them.
    pub cost: u16,
    pub idle: u16,
    /// As [`ending`] has its state.
    pub ending: u8,
}

/// One of 64 numbers for a state of Slurm's, in any case. Two states may share one.
pub(crate) fn ending(state: &str) -> u8 {
    state.bytes().fold(0_u8, |sum, byte| sum.wrapping_mul(5).wrapping_add(byte.to_ascii_uppercase())) % 64
}

/// How a run ended, or `RUNNING`.
pub(crate) fn state_of<'a>(run: &'a RunRecord, booked: &Booked) -> &'a str {
    let ended = run.state.as_ref().map(|state| state.as_str());
    ended.or((booked.status == Status::Held).then_some("RUNNING")).unwrap_or_default()
}

/// Orders amounts to about one part in a hundred, and is 0 only for nothing.
pub(crate) fn coarse(amount: Su) -> u16 {
    ((amount.millionths().max(0) as f32).to_bits() >> 16) as u16
}

/// A run's place in a listing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(crate) struct Listed {
    pub start: Instant,
    pub key: RunKey,
    /// With the first of its GPU types.
    pub profile: u32,
}

/// The runs that started on one day.
#[derive(Default, Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct RunPage(pub BTreeMap<Listed, Glance>);

impl Page for RunPage {
    type Key = Day;
    const TAG: u8 = b'r';
}

impl Weighed for RunPage {
    fn bytes(&self) -> usize {
        self.0.len() * size_of::<(Listed, Glance)>() * 3 / 2
    }
}

#[derive(Default, Clone)]
pub(crate) struct Listings {
    pub catalogue: Arc<Catalogue>,
    pub usage: Pages<UsagePage>,
    pub efficiency: Pages<EfficiencyPage>,
    pub runs: Pages<RunPage>,
    pub entries: Pages<EntryPage>,
    pub posted: Pages<PostedPage>,
    numbers: Numbers,
}

/// What listing an entry needs of the state and the history, so that another thread can do it.
pub(crate) struct Trace {
    /// The runs that it took back.
    mended: Vec<Run>,
    booking_day: Day,
    asides: Vec<((AccountName, Unit, Day), Aside)>,
}

impl Trace {
    /// `state` is the one after `entry`.
    pub fn of(state: &State, entry: &Entry, mended: Vec<Run>) -> Self {
        let mut found = Vec::new();
        asides(state, entry, |account, unit, month, aside| found.push(((account.clone(), unit, month), aside)));
        Self { mended, booking_day: state.booking_day(entry), asides: found }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    In,
    Out,
}

impl Listings {
    pub fn record(&mut self, store: &Store, calendar: &Calendar, entry: &Entry, trace: Trace) -> Result<(), Error> {
        for run in &trace.mended {
            self.move_run(store, calendar, &run.facts, &run.booked, Way::Out)?;
        }
        for (facts, booked) in entry.runs() {
            self.move_run(store, calendar, facts, &booked, Way::In)?;
        }
        for (key, aside) in trace.asides {
            let known = Arc::make_mut(&mut Arc::make_mut(&mut self.catalogue).asides).entry(key).or_default();
            known.booked_later += aside.booked_later;
            known.not_for_runs += aside.not_for_runs;
        }
        self.list_entry(store, entry, trace.booking_day)
    }

    fn move_run(
        &mut self,
        store: &Store,
        calendar: &Calendar,
        run: &RunRecord,
        booked: &Booked,
        way: Way,
    ) -> Result<(), Error> {
        let first_type = run.gpus_by_type().next().map(|(gpu_type, _)| gpu_type);
        let (catalogue, month) = (Arc::make_mut(&mut self.catalogue), booked.day.first_of_month());
        let profile = self.numbers.of(&mut catalogue.profiles, Profile::of(run, booked.unit, first_type));
        let listed = Listed { start: run.start, key: run.key(), profile };
        let sums = Sums::of(run, booked);
        let pieces = spread(calendar, run, booked);
        let later_days = match pieces.last() {
            _ if booked.status == Status::Held => u16::MAX,
            last => last.map_or(0, |(day, ..)| (*day - booked.day) as u16),
        };
        let glance = Glance {
            status: booked.status,
            has_flags: !booked.flags.is_empty(),
            is_measured: sums.is_some(),
            later_days,
            cost: coarse(booked.amount),
            idle: sums.map_or(0, |sums| coarse(sums.idle())),
            ending: ending(state_of(run, booked)),
        };
        let page = &mut self.runs.change(store, &booked.day)?.0;
        let earlier = match way {
            Way::In => page.insert(listed, glance),
            Way::Out => page.remove(&listed),
        };
        catalogue.note_span(booked.day, earlier, (way == Way::In).then_some(glance));
        if let Some(sums) = sums {
            let total = self.efficiency.change(store, &month)?.change(listed.profile);
            match way {
                Way::In => *total += &sums,
                Way::Out => total.take_back(&sums),
            }
        }
        if let Some(JobId::Task(_, task)) = run.shown {
            catalogue.task_ranges.insert(task - task % IDS_A_PAGE);
        }
        catalogue.days.insert(booked.day);
        catalogue.has_tasks_without_raw_id |= run.job.is_none();
        catalogue.longest_run_seconds = catalogue.longest_run_seconds.max(run.span_seconds().unwrap_or(0));

        for (day, gpu_type, measures) in pieces {
            let profile = if gpu_type == first_type {
                listed.profile
            } else {
                self.numbers.of(&mut catalogue.profiles, Profile::of(run, booked.unit, gpu_type))
            };
            if day != booked.day {
                catalogue.days.insert(day);
            }
            let month = if day == booked.day { month } else { day.first_of_month() };
            for grain in [Grain::Day(day), Grain::Month(month)] {
                let total = self.usage.change(store, &grain)?.change(profile);
                match way {
                    Way::In => *total += &measures,
                    Way::Out => total.take_back(&measures),
                }
            }
        }
        Ok(())
    }

    pub fn unsaved(&mut self) -> [&mut dyn Unsaved; 5] {
        [&mut self.usage, &mut self.efficiency, &mut self.runs, &mut self.entries, &mut self.posted]
    }
}
