//! What each fund, school, department or account paid for, and what it was given.

use std::{collections::BTreeMap, ops::Range};

use hourbook_rules::Month;
use hourbook_types::{AccountName, Cents, Currency, Day, Su, Text, Unit, policy::LotKind, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    MonthBooks,
    flows::{Flow, Item},
};

words! {
    CostKey { Month = "month", School = "school", Department = "department", Account = "account", Fund = "fund" }
}

/// A key that was not asked for is null, as is one that the row's money lacks.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    pub month: Option<Month>,
    pub school: Option<AccountName>,
    pub department: Option<AccountName>,
    pub account: Option<AccountName>,
    pub fund: Option<Text>,
    pub currency: Currency,
    /// Prepaid credit bought. It becomes a cost as it is used or forfeited.
    pub bought: Cents,
    pub prepaid_used: Cents,
    pub forfeited: Cents,
    /// Usage, meters and charges by hand that are invoiced, or will be when their month closes.
    pub billed: Cents,
    pub hardware: Cents,
    pub storage: Cents,
    /// Prepaid used + forfeited + billed + hardware + storage.
    pub cost: Cents,
    /// What the granted credit that was used is worth. Nobody pays it.
    pub granted_value: Cents,
    pub converted_value: Cents,
    pub purchased_su: Su,
    pub granted_su: Su,
    pub converted_su: Su,
    /// Usage that no credit covered.
    pub uncovered_su: Su,
    pub closed: bool,
    /// The entry that closed its month or, with none, the last month asked for; or else the last that it reflects.
    pub seq: u64,
}

/// Of the months within `days`, each with the account tree that it closed with.
///
/// With `only`, of the money for that unit alone. Without, of all money, and the sums of credit are of the first unit.
pub fn costs(months: &[MonthBooks], days: &Range<Day>, by: &[CostKey], only: Option<Unit>) -> Vec<Cost> {
    let months: Vec<_> = months.iter().filter(|books| days.contains(&books.month.days().start)).collect();
    let drawn_from = |month: Option<Month>| {
        let books = months.iter().rfind(|books| month.is_none_or(|month| month == books.month));
        books.map_or((false, 0), |books| (books.closed.is_some(), books.seq))
    };
    let wants = |key| by.contains(&key);
    // Room that is never used costs no memory, whereas growing would hold the rows twice.
    let most_rows = months.iter().map(|books| books.flows.len()).sum();
    let (mut places, mut rows) = (BTreeMap::new(), Vec::<Cost>::with_capacity(most_rows));
    let counted = only.or(months.last().map(|books| books.first_unit));
    for books in &months {
        let is_cost = |flow| {
            !matches!(flow, Flow::MovedIn | Flow::Transferred | Flow::Refunded | Flow::Paid(_) | Flow::WrittenOff(_))
        };
        let is_wanted = |item: &Item| only.is_none_or(|only| item.flow.is_for_credit() && item.unit == only);
        for (item, su, money) in books.flows.iter().filter(|(item, ..)| is_cost(item.flow) && is_wanted(item)) {
            let unit = books.affiliation(&item.account);
            let su = if Some(item.unit) == counted { su } else { Su::ZERO };
            let key = (
                wants(CostKey::Month).then_some(books.month),
                unit.school.as_ref().filter(|_| wants(CostKey::School) || wants(CostKey::Department)),
                unit.department.as_ref().filter(|_| wants(CostKey::Department)),
                wants(CostKey::Account).then_some(&item.account),
                item.fund.as_ref().filter(|_| wants(CostKey::Fund)),
                item.currency,
            );
            let place = *places.entry(key).or_insert_with(|| {
                let (month, school, department, account, fund, currency) = key;
                let ([school, department, account], (closed, seq)) =
                    ([school, department, account].map(Option::<&_>::cloned), drawn_from(month));
                let fund = fund.cloned();
                rows.push(Cost { month, school, department, account, fund, currency, closed, seq, ..Cost::default() });
                rows.len() - 1
            });
            rows[place].add(item.flow, su, money);
        }
        if wants(CostKey::Month) {
            places.clear();
        }
    }
    rows.sort_unstable_by(|one, other| one.key().cmp(&other.key()));
    rows
}

impl Cost {
    fn key(&self) -> impl Ord {
        (self.month, &self.school, &self.department, &self.account, &self.fund, self.currency)
    }

    fn add(&mut self, flow: Flow, su: Su, money: Cents) {
        let (sum, used) = match flow {
            Flow::Sold => (&mut self.bought, None),
            Flow::Earned => (&mut self.prepaid_used, Some(&mut self.purchased_su)),
            Flow::Forfeited => (&mut self.forfeited, None),
            Flow::Given(LotKind::Converted, _) => (&mut self.converted_value, Some(&mut self.converted_su)),
            Flow::Given(..) => (&mut self.granted_value, Some(&mut self.granted_su)),
            Flow::Owed(..) | Flow::Tiered(..) => (&mut self.billed, Some(&mut self.uncovered_su)),
            Flow::Meter(..) | Flow::Fee(..) => (&mut self.billed, None),
            Flow::Hardware => (&mut self.hardware, None),
            Flow::Storage => (&mut self.storage, None),
            Flow::MovedIn | Flow::Transferred | Flow::Refunded | Flow::Paid(_) | Flow::WrittenOff(_) => return,
        };
        *sum += money;
        used.into_iter().for_each(|used| *used += su);
        self.cost = self.prepaid_used + self.forfeited + self.billed + self.hardware + self.storage;
    }
}
