//! An entry as finance reads it: one row for each account that it changes.

use std::collections::BTreeMap;

use hourbook_rules::{
    Book, Centre, Command, Effect, Entry, State,
    credit::lots::{Deposit, LotEvent, LotId, Origin},
};
use hourbook_types::{AccountName, Currency, Day, Instant, JobId, Label, RunRecord, Su, Text, Unit};
use rust_decimal::Decimal;

use crate::money::MoneyRow;

/// What was said of each grant, purchase and charge by hand. One that is dated ahead, lapses or is reversed is posted by a later entry,
/// which names only its lot.
#[derive(Default)]
pub(crate) struct Deposits(BTreeMap<u64, Papers>);

struct Papers {
    deposit: Option<Deposit>,
    fund: Option<Text>,
    order: Option<Text>,
    reason: Option<Text>,
}

impl Deposits {
    pub fn note(&mut self, entry: &Entry) {
        let reason = || entry.facts.outline().reason.cloned();
        if let Command::Reverse { entry: reversed, .. } = entry.facts {
            self.0.entry(reversed).and_modify(|papers| papers.reason = reason());
        }
        if let Some(Effect::Deposit(deposit)) = &entry.effect {
            let sale = if let Command::Purchase(_, sale) = &entry.facts { Some(sale) } else { None };
            let (fund, order) = sale.map(|sale| (sale.fund.clone(), sale.order.clone())).unwrap_or_default();
            let reason = reason();
            self.0.insert(entry.seq, Papers { deposit: Some(deposit.clone()), fund, order, reason });
        }
        if let Some(Effect::Fee { .. }) = entry.effect {
            self.0.insert(entry.seq, Papers { deposit: None, fund: None, order: None, reason: reason() });
        }
    }
}

/// The centre's side of an entry. A charge that moves whole to another account has no posting there, but is still usage.
pub(crate) fn centre_of(entry: &Entry) -> Option<Centre> {
    if let Some(Effect::Runs { .. }) = entry.effect {
        return Some(Centre::Used);
    }
    entry.postings.iter().find_map(|posting| if let Book::Centre(centre) = posting.book { Some(centre) } else { None })
}

/// Of a figure or a sum of money.
pub(crate) fn decimal(figure: impl ToString) -> Decimal {
    figure.to_string().parse().unwrap_or(Decimal::MAX)
}

pub(crate) struct Booked<'a> {
    pub state: &'a State,
    pub entry: &'a Entry,
    pub day: Day,
    pub effective_day: Day,
    pub lot: Option<LotId>,
    /// If it stands for this, and not for the entry's postings.
    pub money: Option<&'a MoneyRow>,
    papers: Option<&'a Papers>,
    /// The lot arrives, or its arrival is taken back.
    is_arrival: bool,
}

pub(crate) struct Row<'a> {
    pub account: &'a AccountName,
    /// What the account gains, or loses if negative.
    pub amount: Su,
    /// Absent from a row of money.
    pub unit: Option<Unit>,
    pub against: Book,
    pub job: Option<(&'a Label, JobId)>,
    pub run: Option<&'a RunRecord>,
    /// Of a purchase; negative where it is reversed.
    pub price: Option<(Decimal, Currency)>,
}

impl<'a> Booked<'a> {
    pub fn new(state: &'a State, entry: &'a Entry, day: Day, deposits: &'a Deposits) -> Self {
        let settled = if let Some(Effect::Settled(settled)) = &entry.effect { Some(settled.movement) } else { None };
        let is_deposit = matches!(entry.effect, Some(Effect::Deposit(_) | Effect::Fee { .. }));
        let lot = settled.map(|movement| movement.lot).or(is_deposit.then(|| Origin::Entry(entry.seq).into()));
        let is_arrival = is_deposit || settled.is_some_and(|movement| movement.event == LotEvent::Arrival);
        let papers = lot.and_then(|lot| {
            let (Origin::Entry(seq) | Origin::Award(seq, _)) = lot.origin else { return None };
            deposits.0.get(&seq)
        });
        Self {
            state,
            entry,
            day,
            effective_day: state.calendar.day_of(entry.effective_at),
            lot,
            money: None,
            papers,
            is_arrival,
        }
    }

    pub fn of_money(state: &'a State, entry: &'a Entry, money: &'a MoneyRow) -> Self {
        let MoneyRow { day, effective_day, .. } = *money;
        Self { state, entry, day, effective_day, lot: None, money: Some(money), papers: None, is_arrival: false }
    }

    pub fn kind(&self) -> &'static str {
        self.money.map_or(self.entry.kind.word(), |money| money.kind)
    }

    pub fn effective_at(&self) -> Instant {
        self.money.map_or(self.entry.effective_at, |money| self.state.calendar.start_of(money.effective_day))
    }

    /// Its own month was closed when it came.
    pub fn is_prior_period(&self) -> bool {
        self.day != self.effective_day
    }

    pub fn fund(&self) -> Option<&'a Text> {
        self.money.map_or_else(|| self.papers?.fund.as_ref(), |money| money.fund.as_ref())
    }

    pub fn order(&self) -> Option<&'a Text> {
        self.money.map_or_else(|| self.papers?.order.as_ref(), |money| money.order.as_ref())
    }

    /// For what a meter drew, its name.
    pub fn reason(&self) -> Option<&'a str> {
        if let Some(Origin::Meter(number)) = self.lot.map(|lot| lot.origin) {
            return self.state.meters.get(number as usize).map(Label::as_str);
        }
        let given = || self.entry.facts.outline().reason.or_else(|| self.papers?.reason.as_ref());
        self.money.map_or_else(|| given().map(Text::as_str), |money| Some(&money.description))
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'a>> {
        let of_money = self.money.map(|MoneyRow { account, amount, currency, .. }| {
            let (against, price) = (Book::Centre(Centre::Billed), Some((decimal(amount), *currency)));
            Row { account, amount: Su::ZERO, unit: None, against, job: None, run: None, price }
        });
        of_money.into_iter().chain(self.posted_rows())
    }

    fn posted_rows(&self) -> impl Iterator<Item = Row<'a>> {
        self.entry.postings.iter().filter_map(|posting| {
            let Book::Account(account) = &posting.book else { return None };
            let other = || self.entry.postings.iter().map(|other| &other.book).find(|book| **book != posting.book);
            let against = centre_of(self.entry).map_or_else(|| other().unwrap_or(&posting.book).clone(), Book::Centre);
            let run = self.run_of(account);
            let named = || self.entry.facts.outline().run.map(|(cluster, key)| (cluster, key.job));
            let job = run.map(|run| (&run.cluster, run.shown_id())).or_else(named);
            Some(Row {
                account,
                amount: posting.amount,
                unit: Some(posting.unit),
                against,
                job,
                run,
                price: self.price(posting.amount),
            })
        })
    }

    /// What the formats with one transaction an entry say of it, beside its postings.
    pub fn tags(&self) -> Vec<(&'static str, String)> {
        let row = self.rows().next();
        let (job, run, price) = row.map_or((None, None, None), |row| (row.job, row.run, row.price));
        let text = |text: Option<&Text>| text.map(Text::to_string);
        let tags = [
            ("effective", self.is_prior_period().then(|| self.effective_day.to_string())),
            ("cluster", job.map(|(cluster, _)| cluster.to_string())),
            ("job", job.map(|(_, job)| job.to_string())),
            ("user", text(run.and_then(|run| run.user.as_ref()))),
            ("partition", text(run.and_then(|run| run.partition.as_ref()))),
            ("lot", self.lot.map(|lot| lot.to_string())),
            (
                "price",
                price
                    .filter(|_| self.money.is_none())
                    .map(|(price, currency)| format!("{} {currency}", with_cents(price))),
            ),
            ("fund", text(self.fund())),
            ("order", text(self.order())),
            ("reason", self.reason().map(String::from)),
        ];
        tags.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// The parts of a resized job can share an entry; the row then describes the first.
    fn run_of(&self, account: &AccountName) -> Option<&'a RunRecord> {
        let runs = || self.entry.runs().map(|(run, _)| run);
        let own = runs().find(|run| self.state.resolve(run.account_or_none()) == account);
        own.or_else(|| runs().next()).or(self.entry.report())
    }

    fn price(&self, amount: Su) -> Option<(Decimal, Currency)> {
        let deposit = self.papers.filter(|_| self.is_arrival)?.deposit.as_ref()?;
        let (price, is_reversed) = (deposit.price?, amount == -deposit.amount);
        let paid = decimal(price.amount);
        (is_reversed || amount == deposit.amount)
            .then_some((if is_reversed { Decimal::ZERO - paid } else { paid }, price.currency))
    }
}

pub(crate) fn with_cents(decimal: Decimal) -> Decimal {
    let mut decimal = decimal.normalize();
    decimal.rescale(decimal.scale().max(2));
    decimal
}
