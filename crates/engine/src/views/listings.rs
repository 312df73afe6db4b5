//! What only queries read: usage rolled up by day and month, each day's runs, and each account's entries.

mod summaries;

use std::collections::{BTreeMap, BTreeSet};

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::{HashMap, fast::RandomState};
use hourbook_reports::{
    efficiency::Sums,
    statement::{Aside, asides},
    usage::{Measures, spread},
};
use hourbook_rules::{
    Entry, EntryKind, State,
    runs::{Booked, Run, Status},
};
use hourbook_types::{AccountName, Calendar, Day, Instant, JobId, Label, RunKey, RunRecord, Su, Text, Unit};
use indexmap::IndexSet;

use self::summaries::Summaries;
use super::{
    pages::{Page, Pages},
    run_index::IDS_A_PAGE,
    store::{Staged, Store},
};
use crate::Error;

pub(crate) const ENTRIES_A_PAGE: u64 = 4_096;

/// Everything about a run that usage can be grouped by, apart from time. Pages name it by its number.
#[derive(Debug, Clone, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub(crate) struct Profile {
    pub account: AccountName,
    pub user: Option<Text>,
    pub cluster: Label,
    pub partition: Option<Text>,
    pub qos: Option<Label>,
    pub gpu_type: Option<Label>,
    pub unit: Unit,
}

/// The small part, which stays in memory and is saved with the snapshot.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(crate) struct Catalogue {
    pub profiles: IndexSet<Profile, RandomState>,
    pub accounts: IndexSet<AccountName, RandomState>,
    /// Those that have a page of usage or runs.
    pub days: BTreeSet<Day>,
    /// From start to end, which bounds how early a run that was going on at some time can have started.
    pub longest_run_seconds: i64,
    /// Whether a run was ever booked that only a task's or component's id names.
    pub has_tasks_without_raw_id: bool,
    /// The first number of each page's range that any array has had a task in.
    pub task_ranges: BTreeSet<u32>,
    /// By account as it was named then, unit and the month's first day.
    pub asides: BTreeMap<(AccountName, Unit, Day), Aside>,
}

impl Catalogue {
    fn profile(&mut self, run: &RunRecord, unit: Unit, gpu_type: Option<&Label>) -> u32 {
        let profile = Profile {
            account: run.account_or_none().clone(),
            user: run.user.clone(),
            cluster: run.cluster.clone(),
            partition: run.partition.clone(),
            qos: run.qos.clone(),
            gpu_type: gpu_type.cloned(),
            unit,
        };
        self.profiles.insert_full(profile).0 as u32
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, BorshSerialize)]
pub(crate) enum Grain {
    Day(Day),
    /// By its first day.
    Month(Day),
}

/// By profile.
#[derive(Default, Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct UsagePage(pub HashMap<u32, Measures>);

impl Page for UsagePage {
    type Key = Grain;
    const TAG: u8 = b'u';
    const CACHED_ROWS: usize = 300_000;

    fn rows(&self) -> usize {
        self.0.len()
    }
}

/// By profile, of the measured runs that started in one month. Days are read from the runs, to spare the disk.
#[derive(Default, Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct EfficiencyPage(pub HashMap<u32, Sums>);

impl Page for EfficiencyPage {
    type Key = Day;
    const TAG: u8 = b'f';
    const CACHED_ROWS: usize = 100_000;

    fn rows(&self) -> usize {
        self.0.len()
    }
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
    const CACHED_ROWS: usize = 200_000;

    fn rows(&self) -> usize {
        self.0.len()
    }
}

#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct EntryRow {
    /// Within its page.
    pub place: u16,
    pub kind: EntryKind,
    pub account: Option<u32>,
}

/// A row for each account of each entry.
#[derive(Default, Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct EntryPage(pub Vec<EntryRow>);

impl Page for EntryPage {
    type Key = u64;
    const TAG: u8 = b'e';
    const CACHED_ROWS: usize = 1_000_000;

    fn rows(&self) -> usize {
        self.0.len()
    }
}

#[derive(Default)]
pub(crate) struct Listings {
    pub catalogue: Catalogue,
    pub usage: Pages<UsagePage>,
    pub efficiency: Pages<EfficiencyPage>,
    pub runs: Pages<RunPage>,
    pub entries: Pages<EntryPage>,
    summaries: Summaries,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    In,
    Out,
}

impl Listings {
    /// `state` is the one after `entry`.
    pub fn record(&mut self, store: &Store, state: &State, entry: &Entry, mended: &[Run]) -> Result<(), Error> {
        let calendar = &state.calendar;
        for run in mended {
            self.move_run(store, calendar, &run.facts, &run.booked, Way::Out)?;
        }
        for (facts, booked) in entry.runs() {
            self.move_run(store, calendar, facts, &booked, Way::In)?;
        }
        asides(state, entry, |account, unit, month, aside| {
            let known = self.catalogue.asides.entry((account.clone(), unit, month)).or_default();
            known.booked_later += aside.booked_later;
            known.not_for_runs += aside.not_for_runs;
        });
        let rows = &mut self.entries.change(store, &(entry.seq / ENTRIES_A_PAGE))?.0;
        let (first, row) =
            (rows.len(), EntryRow { place: (entry.seq % ENTRIES_A_PAGE) as u16, kind: entry.kind, account: None });
        for account in entry.accounts() {
            let row = EntryRow { account: Some(self.catalogue.accounts.insert_full(account.clone()).0 as u32), ..row };
            if !rows[first..].contains(&row) {
                rows.push(row);
            }
        }
        if rows.len() == first {
            rows.push(row);
        }
        Ok(())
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
        let listed =
            Listed { start: run.start, key: run.key(), profile: self.catalogue.profile(run, booked.unit, first_type) };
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
        };
        let page = &mut self.runs.change(store, &booked.day)?.0;
        match way {
            Way::In => page.insert(listed, glance),
            Way::Out => page.remove(&listed),
        };
        if let Some(sums) = sums {
            let page = &mut self.efficiency.change(store, &booked.day.first_of_month())?.0;
            let total = page.entry(listed.profile).or_default();
            match way {
                Way::In => *total += &sums,
                Way::Out => total.take_back(&sums),
            }
        }
        if let Some(JobId::Task(_, task)) = run.shown {
            self.catalogue.task_ranges.insert(task - task % IDS_A_PAGE);
        }
        self.catalogue.days.insert(booked.day);
        self.catalogue.has_tasks_without_raw_id |= run.job.is_none();
        self.summaries.forget(booked.day);
        self.catalogue.longest_run_seconds = self.catalogue.longest_run_seconds.max(run.span_seconds().unwrap_or(0));

        for (day, gpu_type, measures) in pieces {
            let profile = if gpu_type == first_type {
                listed.profile
            } else {
                self.catalogue.profile(run, booked.unit, gpu_type)
            };
            if day != booked.day {
                self.catalogue.days.insert(day);
                self.summaries.forget(day);
            }
            for grain in [Grain::Day(day), Grain::Month(day.first_of_month())] {
                let page = &mut self.usage.change(store, &grain)?.0;
                let total = page.entry(profile).or_default();
                match way {
                    Way::In => *total += &measures,
                    Way::Out => total.take_back(&measures),
                }
                if *total == Measures::default() {
                    page.remove(&profile);
                }
            }
        }
        Ok(())
    }

    pub fn is_full(&self, store: &Store) -> bool {
        self.usage.is_full(store)
            || self.efficiency.is_full(store)
            || self.runs.is_full(store)
            || self.entries.is_full(store)
    }

    pub fn stage(&mut self, mut staged: Staged) -> Result<Staged, Error> {
        self.usage.stage(&mut staged)?;
        self.efficiency.stage(&mut staged)?;
        self.runs.stage(&mut staged)?;
        self.entries.stage(&mut staged)?;
        Ok(staged)
    }
}
