//! An account's statement: the postings booked in a period, between its opening and its closing balance.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use hourbook_rules::{
    Book, Centre, Command, Effect, Entry, Month, State,
    credit::{
        lots::{LotEvent, Origin},
        settling::Settlement,
    },
    runs::Status,
};
use hourbook_types::{AccountName, Day, Su, Text, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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
}

#[derive(Debug, Default, Clone)]
struct Sheet {
    opening: Su,
    lines: BTreeMap<Subject, (Option<i64>, Su)>,
}

/// The statements of all the names that one account has had, drawn up entry by entry.
#[derive(Debug, Clone)]
pub struct Statements {
    days: Range<Day>,
    names: Vec<AccountName>,
    sheets: BTreeMap<AccountName, Sheet>,
    /// Names whose sheets have passed to another.
    given_up: BTreeSet<AccountName>,
}

impl Statements {
    pub fn new(state: &State, name: &AccountName, days: Range<Day>) -> Self {
        Self {
            days,
            names: state.names_of(state.resolve(name)).cloned().collect(),
            sheets: BTreeMap::new(),
            given_up: BTreeSet::new(),
        }
    }

    /// An entry that has none of them can be passed over.
    pub fn names(&self) -> &[AccountName] {
        &self.names
    }

    /// `state` is any from the entry on.
    pub fn take(&mut self, state: &State, entry: &Entry) {
        if self.follow_rename(entry) {
            return;
        }
        let booked = state.booking_day(entry);
        for name in &self.names {
            let posting =
                entry.postings.iter().find(|posting| matches!(&posting.book, Book::Account(its) if its == name));
            let is_named = entry.accounts().any(|its| its == name)
                || matches!(&entry.facts, Command::ImportTree(tree) if tree.contains_key(name))
                || matches!(&entry.facts, Command::SeeTrees(seen) if seen.iter().any(|it| it.branches.contains_key(name)));
            // A run may still give an old name, and posts to the present one.
            if posting.is_none() && (!is_named || self.given_up.contains(name)) {
                continue;
            }
            let sheet = self.sheets.entry(name.clone()).or_default();
            let Some(amount) = posting.map(|posting| posting.amount) else { continue };
            if booked < self.days.start {
                sheet.opening += amount;
            } else if booked < self.days.end {
                let line = sheet
                    .lines
                    .entry(subject(entry, name, state.calendar.day_of(entry.effective_at), booked))
                    .or_default();
                *line = (runs(entry, amount).map(|more| line.0.unwrap_or(0) + more), line.1 + amount);
            }
        }
    }

    /// A new name takes over the old one's past. Joining an account that exists is a transfer.
    pub fn follow_rename(&mut self, entry: &Entry) -> bool {
        let Command::Rename(from, order) = &entry.facts else { return false };
        let is_plain = self.names.contains(from) && !self.has(&order.to);
        if is_plain {
            let sheet = self.sheets.remove(from).unwrap_or_default();
            self.sheets.insert(order.to.clone(), sheet);
            self.given_up.remove(&order.to);
            self.given_up.insert(from.clone());
        }
        is_plain
    }

    pub fn has(&self, name: &AccountName) -> bool {
        self.sheets.contains_key(name)
    }

    pub fn finish(mut self, name: &AccountName) -> Statement {
        let Sheet { opening, lines } = self.sheets.remove(name).unwrap_or_default();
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
        }
    }
}

/// The runs that an entry adds to an account's charges. Those that cost nothing post nothing, and are not counted.
fn runs(entry: &Entry, amount: Su) -> Option<i64> {
    let Some(Effect::Runs { mends, booked }) = &entry.effect else { return None };
    let charged = booked.iter().filter(|run| run.status == Status::Charged && !run.amount.is_zero()).count() as i64;
    let mended = mends.iter().filter(|run| run.status == Status::Charged && !run.amount.is_zero()).count() as i64;
    let accounts = entry.postings.iter().filter(|posting| matches!(posting.book, Book::Account(_))).count();
    // A run that proves to be another account's leaves one and joins the other.
    Some(if accounts < 2 {
        charged - mended
    } else if amount < Su::ZERO {
        charged
    } else {
        -mended
    })
}

fn subject(entry: &Entry, name: &AccountName, effective: Day, booked: Day) -> Subject {
    let (section, description) = describe(entry, name);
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
