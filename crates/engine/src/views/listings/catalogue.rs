//! The small part of the listings, which stays in memory and is saved with the snapshot.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::fast::RandomState;
use hourbook_reports::statement::Aside;
use hourbook_rules::{EntryKind, State, runs::Status};
use hourbook_types::{AccountName, Day, Unit};
use indexmap::IndexSet;

use super::{Glance, profiles::Profiles};

/// Each batch copies it, so what is large and seldom changes is shared.
#[derive(Default, Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Catalogue {
    pub profiles: Profiles,
    /// By the names that entries have for them. Pages name each by its place here.
    pub accounts: Arc<IndexSet<AccountName, RandomState>>,
    /// Those that have a page of usage or runs.
    pub days: BTreeSet<Day>,
    /// Where each month's entries are, by its first day.
    pub months: BTreeMap<Day, Booked>,
    /// For each page of entries, a bit for each kind that it has.
    pub kinds: Vec<u64>,
    /// The entries that are not routine, in order.
    pub dealings: Arc<Vec<Dealing>>,
    /// From start to end, which bounds how early a run that was going on at some time can have started.
    pub longest_run_seconds: i64,
    /// The most days that a run which has ended went on after its first.
    pub most_later_days: u16,
    /// How many runs are going on, by the day they started.
    pub running: BTreeMap<Day, u32>,
    /// Whether a run was ever booked that only a task's or component's id names.
    pub has_tasks_without_raw_id: bool,
    /// The first number of each page's range that any array has had a task in.
    pub task_ranges: BTreeSet<u32>,
    /// By account as it was named then, unit and the month's first day.
    pub asides: Arc<BTreeMap<(AccountName, Unit, Day), Aside>>,
}

/// The entries that are booked in one month.
#[derive(Default, Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Booked {
    /// Those that list any, in order.
    pub pages: Vec<u64>,
    pub last: u64,
}

/// An entry that later ones may need to be understood by, such as a policy or a purchase.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Dealing {
    pub seq: u64,
    pub kind: EntryKind,
    /// The first that it concerns.
    pub account: Option<u32>,
}

fn bit_of(kind: EntryKind) -> u64 {
    1 << (kind as u32 % u64::BITS)
}

impl Catalogue {
    pub fn note_kind(&mut self, page: u64, kind: EntryKind) {
        self.kinds.resize(page as usize + 1, 0);
        self.kinds[page as usize] |= bit_of(kind);
    }

    pub fn may_have_kind(&self, page: u64, kind: EntryKind) -> bool {
        self.kinds.get(page as usize).is_some_and(|kinds| kinds & bit_of(kind) != 0)
    }

    /// For a place in that day's listing, as it was and as it is now.
    pub fn note_span(&mut self, day: Day, before: Option<Glance>, after: Option<Glance>) {
        match after {
            Some(Glance { status: Status::Held, .. }) => *self.running.entry(day).or_default() += 1,
            Some(Glance { later_days, .. }) => self.most_later_days = self.most_later_days.max(later_days),
            None => {}
        }
        if before.is_some_and(|run| run.status == Status::Held)
            && let Some(count) = self.running.remove(&day).filter(|count| *count > 1)
        {
            self.running.insert(day, count - 1);
        }
    }

    /// In order, those on which a run can have started that went on into these.
    pub fn days_reaching(&self, days: Range<Day>) -> Vec<Day> {
        let first = days.start.plus_days(-i32::from(self.most_later_days));
        self.running.range(..first).map(|(day, _)| day).chain(self.days.range(first..days.end)).copied().collect()
    }

    pub fn number_of(&mut self, name: &AccountName) -> u32 {
        let known = self.accounts.get_index_of(name);
        known.unwrap_or_else(|| Arc::make_mut(&mut self.accounts).insert_full(name.clone()).0) as u32
    }

    /// Of an account's present name and all its old ones.
    pub fn numbers_of(&self, state: &State, name: &AccountName) -> Vec<u32> {
        state.names_of(name).filter_map(|name| self.accounts.get_index_of(name)).map(|number| number as u32).collect()
    }
}
