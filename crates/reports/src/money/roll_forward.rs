//! How the money that is paid for and not yet used moves from one month or year to the next.

use std::{collections::BTreeMap, ops::Range};

use hourbook_types::{Cents, Currency, Day, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{MonthBooks, flows::Flow};

words! {
    #[derive(Default)]
    Interval { #[default] Month = "month", Year = "year" }
}

/// opening + moved in + sold − earned − forfeited − refunded = closing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Roll {
    /// A month, or a fiscal year by the calendar year it ends in, such as FY2027.
    pub period: String,
    pub from: Day,
    /// The day after its last.
    pub to: Day,
    pub currency: Currency,
    pub opening: Cents,
    /// Opening balances from another bank, which are no sale.
    pub moved_in: Cents,
    pub sold: Cents,
    pub earned: Cents,
    pub forfeited: Cents,
    /// Repaid as accounts closed.
    pub refunded: Cents,
    pub closing: Cents,
    pub closed: bool,
    /// The entry that closed it, or else the last that it reflects.
    pub seq: u64,
}

/// A row for each currency and each period with a month within `days`. `months` are all there are.
pub fn roll_forward(months: &[MonthBooks], days: &Range<Day>, interval: Interval) -> Vec<Roll> {
    let mut balances: BTreeMap<Currency, Cents> = BTreeMap::new();
    let mut rows: Vec<Roll> = Vec::new();
    for books in months {
        let (Range { start: from, end: to }, closed) = (books.month.days(), books.closed.is_some());
        let period = if interval == Interval::Year {
            format!("FY{}", books.terms.fiscal_year(from))
        } else {
            books.month.to_string()
        };
        let mut sums: BTreeMap<(Currency, Flow), Cents> = BTreeMap::new();
        for (item, _, money) in books.flows.iter().filter(|(item, _, money)| item.flow.is_prepaid() && !money.is_zero())
        {
            *sums.entry((item.currency, item.flow)).or_default() += money;
            balances.entry(item.currency).or_default();
        }
        for (&currency, balance) in &mut balances {
            let [moved_in, sold, earned, forfeited, refunded] =
                [Flow::MovedIn, Flow::Sold, Flow::Earned, Flow::Forfeited, Flow::Refunded]
                    .map(|flow| sums.get(&(currency, flow)).copied().unwrap_or_default());
            let (opening, closing) = (*balance, *balance + moved_in + sold - earned - forfeited - refunded);
            *balance = closing;
            if !days.contains(&from) {
                continue;
            }
            let (period, seq) = (period.clone(), books.seq);
            let row = Roll {
                period,
                from,
                to,
                currency,
                opening,
                moved_in,
                sold,
                earned,
                forfeited,
                refunded,
                closing,
                closed,
                seq,
            };
            match rows.iter_mut().rfind(|begun| begun.currency == currency).filter(|begun| begun.period == row.period) {
                Some(begun) => begun.extend(&row),
                None => rows.push(row),
            }
        }
    }
    rows
}

impl Roll {
    fn extend(&mut self, next: &Self) {
        self.moved_in += next.moved_in;
        self.sold += next.sold;
        self.earned += next.earned;
        self.forfeited += next.forfeited;
        self.refunded += next.refunded;
        (self.to, self.closing, self.closed, self.seq) = (next.to, next.closing, next.closed, next.seq);
    }
}
