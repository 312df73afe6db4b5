//! Each month's money as debits and credits to the centre's own accounts.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use hourbook_rules::{Month, Refusal};
use hourbook_types::{AccountName, Currency, Day, Text, policy::Head};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cents, MonthBooks, books::last_day, flows::Flow, invoices};

/// The lines of one month and currency balance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LedgerLine {
    pub month: Month,
    /// The month's last day.
    pub date: Day,
    /// The centre's own.
    pub code: Text,
    pub head: Head,
    pub debit: Cents,
    pub credit: Cents,
    pub currency: Currency,
    pub account: AccountName,
    pub fund: Option<Text>,
    pub description: String,
    pub closed: bool,
    /// The entry that closed the month, or else the last that it reflects.
    pub seq: u64,
}

/// The head to debit, the one to credit, and why. A transfer has one side here and the other in its other account.
fn posted_as(flow: Flow) -> Option<(Option<Head>, Head, &'static str)> {
    Some(match flow {
        Flow::MovedIn => (Some(Head::MovedIn), Head::Prepaid, "Prepaid credit moved in"),
        Flow::Sold => (Some(Head::Receivable), Head::Prepaid, "Prepaid credit sold"),
        Flow::Transferred => (None, Head::Prepaid, "Prepaid credit transferred"),
        Flow::Earned => (Some(Head::Prepaid), Head::Earned, "Prepaid credit used"),
        Flow::Forfeited => (Some(Head::Prepaid), Head::Forfeited, "Prepaid credit forfeited"),
        Flow::Refunded => (Some(Head::Prepaid), Head::Receivable, "Prepaid credit refunded"),
        Flow::Owed(..) => (Some(Head::Receivable), Head::Billed, "Usage billed"),
        Flow::Hardware => (Some(Head::Receivable), Head::Hardware, "Hardware sold"),
        Flow::Storage => (Some(Head::Receivable), Head::Storage, "Storage sold"),
        Flow::Given(..) => return None,
    })
}

/// Of the months within `days`. `months` are all there are.
pub fn general_ledger(months: &[MonthBooks], days: &Range<Day>) -> Result<Vec<LedgerLine>, Refusal> {
    let numbers = invoices(months).into_iter().map(|bill| ((bill.month, bill.account, bill.currency), bill.number));
    let numbers: BTreeMap<_, _> = numbers.collect();
    let (mut lines, mut missing) = (Vec::new(), BTreeSet::new());
    for books in months.iter().filter(|books| days.contains(&books.month.days().start)) {
        for (item, _, money) in books.flows.iter().filter(|(_, _, money)| !money.is_zero()) {
            let Some((debited, credited, why)) = posted_as(item.flow) else { continue };
            let description = match (item.flow, numbers.get(&(books.month, item.account.clone(), item.currency))) {
                (Flow::Owed(used, _), Some(number)) => format!("{why} for {used} on invoice {number}"),
                (Flow::Owed(used, _), None) => format!("{why} for {used} once the month closes"),
                _ => why.to_owned(),
            };
            for (head, debit) in debited.map(|head| (head, money)).into_iter().chain([(credited, -money)]) {
                let Some(code) = books.terms.codes.get(&head) else {
                    missing.insert(head.word());
                    continue;
                };
                lines.push(LedgerLine {
                    month: books.month,
                    date: last_day(books.month),
                    code: code.clone(),
                    head,
                    debit: debit.max(Cents::ZERO),
                    credit: (-debit).max(Cents::ZERO),
                    currency: item.currency,
                    account: item.account.clone(),
                    fund: item.fund.clone(),
                    description: description.clone(),
                    closed: books.closed.is_some(),
                    seq: books.seq,
                });
            }
        }
    }
    if missing.is_empty() {
        return Ok(lines);
    }
    Err(Refusal::Conflict(format!(
        "the policy has no account code for {}; add each under [finance.codes], as in prepaid = \"2400\", and run \
         `hourbook policy set`",
        Vec::from_iter(missing).join(", ")
    )))
}
