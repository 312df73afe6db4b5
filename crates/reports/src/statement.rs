//! An account's statement: the postings booked in a period, between its opening and its closing balance.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use hourbook_rules::{
    Book, Centre, Command, Effect, Entry, Month, Posting, State,
    billing::receivables::Issued,
    credit::{
        lots::{LotEvent, Origin},
        settling::Settlement,
    },
    runs::Status,
    v1,
};
use hourbook_types::{AccountName, Day, Su, Text, Unit, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::money::{MoneyLine, MonthBooks};

words! {
    /// In the order of a statement.
    Section {
        Opening = "opening",
        Deposits = "deposits",
        Charges = "charges",
        Refunds = "refunds",
        Lapses = "lapses",
        Transfers = "transfers",
        /// What belongs to a month that was closed before it was known.
        PriorPeriod = "prior_period",
        /// In CSV, what was billed or paid. It moves no SU.
        Money = "money",
        Closing = "closing",
    }
}

/// What a line is about. Postings that agree in all of this share a line.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Subject {
    pub section: Section,
    pub day: Option<Day>,
    /// Null where the line sums up several.
    pub entry: Option<u64>,
    pub description: String,
    pub user: Option<Text>,
    pub partition: Option<Text>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Line {
    #[serde(flatten)]
    pub subject: Subject,
    pub runs: Option<i64>,
    /// What the account gains, or loses if negative.
    pub amount: Su,
}

/// The opening and the six sums after it add up to the closing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Statement {
    /// As it was called at the last entry read.
    pub account: AccountName,
    pub from: Day,
    /// The first day that is not in it.
    pub to: Day,
    pub opening: Su,
    pub deposits: Su,
    pub charges: Su,
    pub refunds: Su,
    pub lapses: Su,
    pub transfers: Su,
    pub prior_period: Su,
    pub closing: Su,
    pub items: Vec<Line>,
    /// What was billed and paid in the months that end in the period.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub money: Vec<MoneyLine>,
    /// What its amounts are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
    /// Unless one unit was asked for: the same for each other one that the account has anything in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(no_recursion)]
    pub other_units: Vec<Statement>,
}

#[derive(Debug, Default, Clone)]
struct Sheet {
    units: BTreeMap<Unit, Sums>,
    former_names: Vec<AccountName>,
}

#[derive(Debug, Default, Clone)]
struct Sums {
    opening: Su,
    lines: BTreeMap<Subject, (Option<i64>, Su)>,
}

/// The statements of all accounts, or of all the names that one has had, drawn up entry by entry.
#[derive(Debug, Clone)]
pub struct Statements {
    days: Range<Day>,
    /// `None` for all.
    names: Option<Vec<AccountName>>,
    sheets: BTreeMap<AccountName, Sheet>,
    /// Names whose sheets have passed to another.
    given_up: BTreeSet<AccountName>,
    /// Of charges by hand, by their entries. Settling posts a monthly one without its reason.
    reasons: BTreeMap<u64, Text>,
    /// By the first day of each policy so far.
    first_units: BTreeMap<Day, Unit>,
}

impl Statements {
    pub fn new(state: &State, name: &AccountName, days: Range<Day>) -> Self {
        Self { names: Some(state.names_of(state.resolve(name)).cloned().collect()), ..Self::of_all(days) }
    }

    pub fn of_all(days: Range<Day>) -> Self {
        let (sheets, reasons, first_units) = Default::default();
        Self { days, names: None, sheets, given_up: BTreeSet::new(), reasons, first_units }
    }

    fn wants(&self, name: &AccountName) -> bool {
        self.names.as_ref().is_none_or(|names| names.contains(name))
    }

    /// `state` is any from the entry on.
    pub fn take(&mut self, state: &State, entry: &Entry) {
        if self.follow_rename(entry) {
            return;
        }
        let seen = if let Command::SeeTrees(seen) = &entry.facts { &seen[..] } else { &[] };
        let imported = if let Command::ImportTree(tree) = &entry.facts { Some(tree) } else { None };
        let in_trees =
            seen.iter().flat_map(|it| it.branches.keys()).chain(imported.into_iter().flat_map(|it| it.keys()));
        for name in entry.accounts().chain(in_trees) {
            // A run may still give an old name, and posts to the present one.
            if self.wants(name) && !self.has(name) && !self.given_up.contains(name) {
                self.sheets.insert(name.clone(), Sheet::default());
            }
        }
        if let Command::Charge(_, order) = &entry.facts {
            self.reasons.extend(order.reason.clone().map(|reason| (entry.seq, reason)));
        }
        if let Command::Begin { policy, .. } | Command::SetPolicy { policy, .. } = &entry.facts {
            let from = if let Some(Effect::Policy { from }) = entry.effect { from } else { Day::FIRST };
            self.first_units.insert(from, policy.first_unit());
        }
        let booked = state.booking_day(entry);
        for Posting { book, amount, unit } in &entry.postings {
            let Book::Account(name) = book else { continue };
            if !self.wants(name) {
                continue;
            }
            let sheet = self.sheets.entry(name.clone()).or_default().units.entry(*unit).or_default();
            if booked < self.days.start {
                sheet.opening += *amount;
            } else if booked < self.days.end {
                let described = describe_use(state, entry, &self.reasons).unwrap_or_else(|| describe(entry, name));
                let subject = subject(entry, described, state.calendar.day_of(entry.effective_at), booked);
                let line = sheet.lines.entry(subject).or_default();
                *line = (runs(entry, *unit, *amount).map(|more| line.0.unwrap_or(0) + more), line.1 + *amount);
            }
        }
    }

    /// For postings before the days that were not taken one by one. An account with several names may have none.
    pub fn bring_forward(&mut self, book: &Book, unit: Unit, sum: Su) {
        if let Book::Account(name) = book {
            self.sheets.entry(name.clone()).or_default().units.entry(unit).or_default().opening += sum;
        }
    }

    pub fn open(&mut self, name: &AccountName) {
        self.sheets.entry(name.clone()).or_default();
    }

    /// A new name takes over the old one's past. Joining an account that exists is a transfer.
    pub fn follow_rename(&mut self, entry: &Entry) -> bool {
        let Command::Rename(from, order) = &entry.facts else { return false };
        let is_plain = self.wants(from) && !self.has(&order.to);
        if is_plain {
            let mut sheet = self.sheets.remove(from).unwrap_or_default();
            sheet.former_names.retain(|name| *name != order.to);
            sheet.former_names.push(from.clone());
            self.sheets.insert(order.to.clone(), sheet);
            self.given_up.remove(&order.to);
            self.given_up.insert(from.clone());
        }
        is_plain
    }

    pub fn has(&self, name: &AccountName) -> bool {
        self.sheets.contains_key(name)
    }

    pub fn names(&self) -> Vec<AccountName> {
        self.sheets.keys().cloned().collect()
    }

    /// `months` are those that the statement's last entry knew. Without `only`, it is in the period's first unit.
    pub fn finish(
        &mut self,
        name: &AccountName,
        only: Option<Unit>,
        months: &[MonthBooks],
        issued: &[Issued],
    ) -> Statement {
        let Sheet { mut units, former_names } = self.sheets.remove(name).unwrap_or_default();
        // A month that closed under version 1 keeps the statement that it had.
        let months =
            months.iter().filter(|books| self.days.contains(&books.month.last_day()) && books.version != v1::VERSION);
        let money = months.flat_map(|books| {
            let issued = &issued[issued.partition_point(|invoice| invoice.month < books.month)..];
            former_names.iter().chain([name]).flat_map(move |name| {
                let first = issued.partition_point(|invoice| invoice.month == books.month && invoice.account < *name);
                books.money_lines(name, |currency, fund| {
                    let its = issued[first..].iter().take_while(|it| it.month == books.month && it.account == *name);
                    its.into_iter().find(|it| it.currency == currency && it.fund.as_ref() == fund).map(|it| it.number)
                })
            })
        });
        let first = self.first_units.range(..self.days.end).next_back().map(|(_, unit)| *unit);
        let unit = only.or(first).unwrap_or_default();
        let own = self.in_unit(name, unit, units.remove(&unit).unwrap_or_default());
        let others = units.into_iter().map(|(unit, sums)| self.in_unit(name, unit, sums));
        let others = others.filter(|other| only.is_none() && !(other.opening.is_zero() && other.items.is_empty()));
        Statement { money: money.collect(), other_units: others.collect(), ..own }
    }

    fn in_unit(&self, name: &AccountName, unit: Unit, Sums { opening, lines }: Sums) -> Statement {
        let lines = lines.into_iter().map(|(subject, (runs, amount))| Line { subject, runs, amount });
        let items = Vec::from_iter(lines.filter(|line| !line.amount.is_zero()));
        let sum = |section| items.iter().filter(|line| line.subject.section == section).map(|line| line.amount).sum();
        Statement {
            account: name.clone(),
            from: self.days.start,
            to: self.days.end,
            opening,
            deposits: sum(Section::Deposits),
            charges: sum(Section::Charges),
            refunds: sum(Section::Refunds),
            lapses: sum(Section::Lapses),
            transfers: sum(Section::Transfers),
            prior_period: sum(Section::PriorPeriod),
            closing: opening + items.iter().map(|line| line.amount).sum(),
            items,
            money: Vec::new(),
            unit,
            other_units: Vec::new(),
        }
    }
}

/// Where a month's statement has other charges than those of the runs that started in it.
#[derive(Debug, Default, Clone, Copy, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub struct Aside {
    /// For its runs, and booked after it had closed.
    pub booked_later: Su,
    /// For meters and by hand.
    pub not_for_runs: Su,
}

/// What an entry adds to those, by account, unit and the first day of the month.
pub fn asides(state: &State, entry: &Entry, mut each: impl FnMut(&AccountName, Unit, Day, Aside)) {
    let is_of_runs = matches!(entry.effect, Some(Effect::Runs { .. }));
    // Nearly every entry is a run of an open month.
    if entry.postings.is_empty() || is_of_runs && state.months.closes.is_empty() {
        return;
    }
    let effective = state.calendar.day_of(entry.effective_at);
    let is_late = state.booking_day(entry) != effective;
    let is_other_charge = || describe_use(state, entry, &BTreeMap::new()).is_some_and(|it| it.0 == Section::Charges);
    let is_aside = if is_of_runs { is_late } else { !is_late && is_other_charge() };
    if !is_aside {
        return;
    }
    for Posting { book, amount, unit } in &entry.postings {
        let Book::Account(name) = book else { continue };
        let aside = match is_of_runs {
            true => Aside { booked_later: -*amount, ..Aside::default() },
            false => Aside { not_for_runs: -*amount, ..Aside::default() },
        };
        each(name, *unit, effective.first_of_month(), aside);
    }
}

/// The runs that an entry adds to an account's charges. Those that cost nothing post nothing, and are not counted.
fn runs(entry: &Entry, unit: Unit, amount: Su) -> Option<i64> {
    let Some(Effect::Runs { mends, booked }) = &entry.effect else { return None };
    let counts = |status, its: Unit, amount: Su| status == Status::Charged && its == unit && !amount.is_zero();
    let charged = booked.iter().filter(|run| counts(run.status, run.unit, run.amount)).count() as i64;
    let mended = mends.iter().filter(|run| counts(run.status, run.unit, run.amount)).count() as i64;
    let accounts = entry.postings.iter().filter(|it| matches!(it.book, Book::Account(_)) && it.unit == unit).count();
    // A run that proves to be another account's leaves one and joins the other.
    Some(if accounts < 2 {
        charged - mended
    } else if amount < Su::ZERO {
        charged
    } else {
        -mended
    })
}

fn subject(entry: &Entry, (section, description): (Section, String), effective: Day, booked: Day) -> Subject {
    let run = entry.runs().map(|(run, _)| run).chain(entry.report()).next();
    let (user, partition) = run.map_or((None, None), |run| (run.user.clone(), run.partition.clone()));
    // There may be thousands of the first two, and settling posts a grant or a lapse in several corrections.
    let is_settled = matches!(entry.facts, Command::Settle { .. }) && reversed_deposit(entry).is_none();
    let is_summed = matches!(section, Section::Charges | Section::Refunds) || is_settled;
    let (day, seq) = ((section != Section::Charges).then_some(booked), (!is_summed).then_some(entry.seq));
    if effective == booked {
        return Subject { section, day, entry: seq, description, user, partition };
    }
    let description = format!("{description}, of {}", Month::of(effective));
    Subject { section: Section::PriorPeriod, day: Some(booked), entry: seq, description, user, partition }
}

/// A reversal itself posts nothing. Settling then takes back the deposit that this gives the entry of.
fn reversed_deposit(entry: &Entry) -> Option<u64> {
    let Some(Effect::Settled(Settlement { movement, total, .. })) = &entry.effect else { return None };
    let Origin::Entry(deposit) = movement.lot.origin else { return None };
    (movement.event == LotEvent::Arrival && total.is_zero()).then_some(deposit)
}

/// Of meters, charges by hand, cuts, and use that no credit pays for.
fn describe_use(state: &State, entry: &Entry, reasons: &BTreeMap<u64, Text>) -> Option<(Section, String)> {
    let (event, origin) = match &entry.effect {
        Some(Effect::Settled(Settlement { movement, .. })) => (movement.event, movement.lot.origin),
        Some(Effect::Fee { .. }) => (LotEvent::Use, Origin::Entry(entry.seq)),
        _ => return None,
    };
    Some(match (event, origin) {
        (LotEvent::Use, Origin::Meter(number)) => {
            (Section::Charges, format!("Held on {}", state.meters.get(number as usize)?))
        }
        (LotEvent::Use, Origin::Entry(seq)) => {
            (Section::Charges, reasons.get(&seq).map_or("Other charge", Text::as_str).into())
        }
        (LotEvent::Billing, _) => (Section::Transfers, "Use that is billed".into()),
        (LotEvent::CreditNote, _) => (Section::Transfers, "Refunds of use that was billed".into()),
        (LotEvent::Cut, _) => (Section::Lapses, "Part of the grant taken back, as too little was used".into()),
        (LotEvent::Forgiveness, _) => (Section::Deposits, "Overdraft forgiven".into()),
        (LotEvent::History, _) => (Section::Transfers, "History, which no credit pays for".into()),
        _ => return None,
    })
}

fn describe(entry: &Entry, name: &AccountName) -> (Section, String) {
    let centre =
        entry.postings.iter().find_map(|posting| if let Book::Centre(book) = posting.book { Some(book) } else { None });
    let (section, what) = match (centre, &entry.facts) {
        (Some(Centre::Granted), _) => (Section::Deposits, "Grant".into()),
        (Some(Centre::Converted), _) => (Section::Deposits, "Credit from hardware".into()),
        (Some(Centre::Sold), _) => (Section::Deposits, "Purchase".into()),
        (Some(Centre::Opening), _) => (Section::Deposits, "Brought in from the previous bank".into()),
        (Some(Centre::Refunded), _) => (Section::Refunds, "Refunds".into()),
        (Some(Centre::Lapsed), _) => (Section::Lapses, "Unused credit lapsed".into()),
        (Some(Centre::Forfeited), _) => (Section::Lapses, "Unused purchase forfeited".into()),
        (Some(Centre::Repaid), _) => (Section::Lapses, "Unused purchase repaid".into()),
        (_, Command::Transfer(from, order)) if from == name => (Section::Transfers, format!("To {}", order.to)),
        (_, Command::Transfer(from, _)) => (Section::Transfers, format!("From {from}")),
        (_, Command::Merge(from, order) | Command::Rename(from, order)) => {
            (Section::Transfers, format!("Merge of {from} into {}", order.to))
        }
        _ => (Section::Charges, "Charges".into()),
    };
    let details = match (&entry.facts, &entry.effect) {
        (Command::Grant(_, grant), _) => vec![grant.reason.as_ref().map(Text::to_string)],
        (Command::Transfer(_, order), _) => vec![Some(order.reason.to_string())],
        (Command::Purchase(_, order), Some(Effect::Deposit(deposit))) => vec![
            deposit.price.map(|price| price.to_string()),
            order.fund.as_ref().map(|fund| format!("fund {fund}")),
            order.order.as_ref().map(|number| format!("order {number}")),
        ],
        _ => vec![reversed_deposit(entry).map(|deposit| format!("reversal of entry {deposit}"))],
    };
    let details = Vec::from_iter(details.into_iter().flatten()).join(", ");
    (section, if details.is_empty() { what } else { format!("{what} ({details})") })
}
