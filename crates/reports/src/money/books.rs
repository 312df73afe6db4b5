//! Each month's money. A closed month's is drawn from the state at its closing entry, and so never changes.

use std::{collections::BTreeMap, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_rules::{Command, Entry, Month, State};
use hourbook_types::{
    AccountName, Day,
    policy::{Finance, Timeline},
};

use super::{
    flows::{Flows, Priced, flows},
    references::References,
};

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct MonthBooks {
    pub month: Month,
    /// The entry that closed it, or else the last one read.
    pub seq: u64,
    /// The day it was closed on.
    pub closed: Option<Day>,
    pub(super) terms: Finance,
    pub(super) flows: Arc<Flows>,
    pub(super) units: Arc<BTreeMap<AccountName, Unit>>,
}

/// Where an account belongs.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) struct Unit {
    pub school: Option<AccountName>,
    pub department: Option<AccountName>,
}

fn unit_of(state: &State, account: &AccountName) -> Unit {
    let (school, department) = state.unit_of(account);
    Unit { school: school.cloned(), department: department.cloned() }
}

/// Reads a journal from its first entry.
#[derive(Debug, Default, Clone, BorshSerialize, BorshDeserialize)]
pub struct Bookkeeper {
    references: References,
    closed: Drawn,
}

#[derive(Debug, Default, Clone, BorshSerialize, BorshDeserialize)]
struct Drawn {
    /// All that the months hold.
    booked: Flows,
    first_open: Option<Month>,
    months: Vec<MonthBooks>,
}

impl Bookkeeper {
    /// False for the entries of runs and their settling, which are nearly all, and which `read` would pass over.
    pub fn may_need(entry: &Entry) -> bool {
        entry.facts.outline().run.is_none() && !matches!(entry.facts, Command::Settle { .. } | Command::Advance)
    }

    /// `state` is the one after `entry`.
    pub fn read(&mut self, state: &State, entry: &Entry) {
        self.references.read(entry);
        if let Command::CloseMonth { month, .. } = &entry.facts {
            let last = last_day(*month);
            self.references.closed_under.insert(month.days().end, state.policies.clone());
            let by_month = flows(state, &self.references, last, &mut Priced::default());
            self.closed.draw(state, by_month, last, Some(state.today(entry.recorded_at)));
        }
        if let Command::SetPolicy { policy, .. } = &entry.facts {
            // Otherwise a month that closed without a code could never be uploaded.
            self.closed.months.iter_mut().for_each(|books| add_missing_codes(&mut books.terms, &policy.finance));
        }
    }

    pub fn closed_months(&self) -> Vec<MonthBooks> {
        self.closed.months.clone()
    }

    /// The closed months, and the open ones through `today`. `state` is the one after the last entry read.
    pub fn all_months(&self, state: &State, today: Day, priced: &mut Priced) -> Vec<MonthBooks> {
        let mut all = self.closed.clone();
        all.draw(state, flows(state, &self.references, today, priced), today, None);
        all.months
    }
}

impl Drawn {
    /// The first open month takes whatever has changed in the closed ones.
    fn draw(&mut self, state: &State, mut by_month: BTreeMap<Month, Flows>, last: Day, closed: Option<Day>) {
        let first = self.first_open.or(by_month.keys().next().copied());
        let mut before = std::mem::take(&mut self.booked);
        let months = std::iter::successors(first, |month| Some(month.next()).filter(|next| next > month));
        for month in months.take_while(|month| *month <= Month::of(last)) {
            let mut flows = Flows::default();
            by_month.extract_if(..=month, |_, _| true).for_each(|(_, earlier)| flows.absorb(&earlier));
            self.booked.absorb(&flows);
            flows.deduct(&std::mem::take(&mut before), state);
            flows.bill(&self.booked);
            flows.drop_nothings();
            let units = flows.iter().map(|(item, ..)| (item.account.clone(), unit_of(state, &item.account))).collect();
            let terms = terms_on(&state.policies, last_day(month).min(last));
            let (flows, units) = (Arc::new(flows), Arc::new(units));
            self.months.push(MonthBooks { month, seq: state.seq, closed, terms, flows, units });
        }
        self.first_open = Some(Month::of(last).next());
    }
}

pub(super) fn last_day(month: Month) -> Day {
    month.days().end.plus_days(-1)
}

/// What that day's policy leaves unsaid comes from the first later one that says it.
fn terms_on(timeline: &Timeline, day: Day) -> Finance {
    let mut terms = timeline.on(day).finance.clone();
    for later in timeline.versions().iter().filter(|later| later.from > day).map(|later| &later.policy.finance) {
        terms.organisation = terms.organisation.or(later.organisation.clone());
        terms.payment_terms = terms.payment_terms.or(later.payment_terms.clone());
        terms.fiscal_year_starts = terms.fiscal_year_starts.or(later.fiscal_year_starts);
        add_missing_codes(&mut terms, later);
    }
    terms
}

fn add_missing_codes(terms: &mut Finance, later: &Finance) {
    later.codes.iter().for_each(|(head, code)| _ = terms.codes.entry(*head).or_insert_with(|| code.clone()));
}
