//! Each month's money. A closed month's is drawn from the state at its closing entry, and so never changes.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::Arc,
};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_rules::{
    Command, Entry, EntryKind, Month, State,
    billing::{payers::Addressee, receivables::Issued},
};
use hourbook_types::{
    AccountName, Day, Text, Unit,
    policy::{Finance, Timeline},
};

use super::{
    flows::{Flows, Item},
    pricing::{Priced, flows},
    references::References,
};

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct MonthBooks {
    pub month: Month,
    /// The entry that closed it, or else the last one read.
    pub seq: u64,
    /// The day it was closed on.
    pub closed: Option<Day>,
    /// That of the rules at that entry.
    pub version: u8,
    pub(super) first_invoice: u64,
    /// By account and fund.
    pub(super) addressees: Arc<BTreeMap<(AccountName, Option<Text>), Addressee>>,
    pub(super) terms: Finance,
    /// What a sum of credit is in, where it names no unit.
    pub(super) first_unit: Unit,
    pub(super) flows: Arc<Flows>,
    /// In order of account.
    affiliations: Arc<[(AccountName, Arc<Affiliation>)]>,
}

impl MonthBooks {
    /// Of an account that has a flow in this month.
    pub(super) fn affiliation(&self, account: &AccountName) -> &Affiliation {
        &self.affiliations[self.affiliations.partition_point(|(name, _)| name < account)].1
    }

    /// Most months have the same items and affiliations, and there may be a hundred thousand of each.
    fn share_with(&mut self, booked: &Flows, known: &mut BTreeSet<Arc<Affiliation>>) {
        Arc::make_mut(&mut self.flows).share_items_with(booked);
        for (_, affiliation) in Arc::make_mut(&mut self.affiliations) {
            match known.get(affiliation) {
                Some(same) => *affiliation = same.clone(),
                None => _ = known.insert(affiliation.clone()),
            }
        }
    }
}

/// Where an account belongs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(super) struct Affiliation {
    pub school: Option<AccountName>,
    pub department: Option<AccountName>,
}

fn affiliation(state: &State, account: &AccountName) -> Affiliation {
    let (school, department) = hourbook_rules::unit_of(state.ancestry(account));
    Affiliation { school: school.cloned(), department: department.cloned() }
}

/// That of the day `last` or, if the fund did not pay then, of the last time that it did, or else the first.
fn addressee_of(state: &State, Item { account, fund, .. }: &Item, last: Day) -> Option<Addressee> {
    state.accounts.get(account)?.family().into_iter().find_map(|member| {
        let mut arrangements = member.billing.range(..=last).rev().chain(member.billing.range(last..));
        arrangements.find_map(|(_, billing)| billing.addressee_of(fund.as_ref()))
    })
}

/// Reads a journal from its first entry.
#[derive(Debug, Default, Clone, BorshSerialize, BorshDeserialize)]
pub struct Bookkeeper {
    references: References,
    closed: Drawn,
    issued: Arc<Vec<Issued>>,
}

#[derive(Debug, Default, Clone, BorshSerialize)]
struct Drawn {
    /// All that the months hold.
    booked: Arc<Flows>,
    first_open: Option<Month>,
    months: Vec<MonthBooks>,
}

impl BorshDeserialize for Drawn {
    fn deserialize_reader<R: io::Read>(input: &mut R) -> io::Result<Self> {
        let ((booked, first_open, count), mut known) =
            (<(Arc<Flows>, _, u32)>::deserialize_reader(input)?, BTreeSet::new());
        let month = |_| {
            let mut books = MonthBooks::deserialize_reader(input)?;
            books.share_with(&booked, &mut known);
            Ok(books)
        };
        Ok(Self { months: (0..count).map(month).collect::<io::Result<_>>()?, booked, first_open })
    }
}

impl Bookkeeper {
    /// Whether `read` has any use for it.
    pub fn may_need(entry: &Entry) -> bool {
        use EntryKind::{Close, Hardware, Policy, Purchase, Reversal, Storage, Transfer};
        matches!(entry.kind, Close | Hardware | Policy | Purchase | Reversal | Storage | Transfer)
    }

    /// `state` is the one after `entry`.
    pub fn read(&mut self, state: &State, entry: &Entry) {
        self.read_with(state, entry, &mut Priced::default());
    }

    /// A close prices only the accounts that have changed since `priced` was last used.
    pub fn read_with(&mut self, state: &State, entry: &Entry, priced: &mut Priced) {
        self.references.read(entry);
        if let Command::CloseMonth { month, .. } = &entry.facts {
            let (last, earlier) = (month.last_day(), self.closed.months.len());
            let by_month = flows(state, &self.references, self.closed.first_open, last, priced);
            self.closed.draw(state, by_month, last, Some(state.today(entry.recorded_at)));
            for books in &mut self.closed.months[earlier..] {
                books.first_invoice = self.issued.len() as u64 + 1;
                let issued = books.invoices().into_iter().map(|invoice| invoice.summary(&books.terms));
                Arc::make_mut(&mut self.issued).extend(issued);
            }
        }
        if let Command::SetPolicy { policy, .. } = &entry.facts {
            // Otherwise a month that closed without a code could never be uploaded.
            self.closed.months.iter_mut().for_each(|books| add_missing_codes(&mut books.terms, &policy.finance));
        }
    }

    /// Every invoice so far, in order.
    pub fn issued(&self) -> &Arc<Vec<Issued>> {
        &self.issued
    }

    /// That of the invoice with this number.
    pub fn month_of(&self, number: u64) -> Option<Month> {
        Some(self.issued.get(usize::try_from(number.checked_sub(1)?).ok()?)?.month)
    }

    pub fn closed_months(&self) -> Vec<MonthBooks> {
        self.closed.months.clone()
    }

    /// The closed months, and the open ones through `today`. `state` is the one after the last entry read.
    pub fn all_months(&self, state: &State, today: Day, priced: &mut Priced) -> Vec<MonthBooks> {
        let mut all = self.closed.clone();
        all.draw(state, flows(state, &self.references, all.first_open, today, priced), today, None);
        all.months
    }
}

impl Drawn {
    /// The first open month takes whatever has changed in the closed ones.
    fn draw(&mut self, state: &State, mut by_month: BTreeMap<Month, Flows>, last: Day, closed: Option<Day>) {
        let first = self.first_open.or(by_month.keys().next().copied());
        let (mut before, mut booked) = (std::mem::take(&mut self.booked), Flows::default());
        let months = std::iter::successors(first, |month| Some(month.next()).filter(|next| next > month));
        for month in months.take_while(|month| *month <= Month::of(last)) {
            let mut flows = Flows::default();
            by_month.extract_if(..=month, |_, _| true).for_each(|(_, earlier)| flows.absorb(&earlier));
            booked.absorb(&flows);
            flows.deduct(std::mem::take(&mut before).as_ref(), state);
            let flows = flows.billed(&booked);
            let accounts = BTreeSet::from_iter(flows.iter().map(|(item, ..)| &item.account));
            let affiliations =
                accounts.into_iter().map(|name| (name.clone(), affiliation(state, name).into())).collect();
            let addressees = flows.iter().filter(|(item, ..)| item.flow.is_billed()).filter_map(|(item, ..)| {
                Some(((item.account.clone(), item.fund.clone()), addressee_of(state, item, month.last_day())?))
            });
            self.months.push(MonthBooks {
                month,
                seq: state.seq,
                closed,
                version: state.version,
                first_invoice: 0,
                addressees: Arc::new(addressees.collect()),
                terms: terms_on(&state.policies, month.last_day().min(last)),
                affiliations,
                first_unit: state.policies.on(month.last_day().min(last)).first_unit(),
                flows: Arc::new(flows),
            });
        }
        self.booked = Arc::new(booked);
        self.first_open = Some(Month::of(last).next());
    }
}

/// What that day's policy leaves unsaid comes from the first later one that says it.
fn terms_on(timeline: &Timeline, day: Day) -> Finance {
    let mut terms = timeline.on(day).finance.clone();
    for later in timeline.versions().iter().filter(|later| later.from > day).map(|later| &later.policy.finance) {
        terms.organisation = terms.organisation.or(later.organisation.clone());
        terms.payment_terms = terms.payment_terms.or(later.payment_terms.clone());
        terms.fiscal_year_starts = terms.fiscal_year_starts.or(later.fiscal_year_starts);
        terms.payment_days = terms.payment_days.or(later.payment_days);
        if terms.address.is_empty() {
            terms.address.clone_from(&later.address);
        }
        add_missing_codes(&mut terms, later);
    }
    terms
}

fn add_missing_codes(terms: &mut Finance, later: &Finance) {
    later.codes.iter().for_each(|(head, code)| _ = terms.codes.entry(*head).or_insert_with(|| code.clone()));
}
