//! Each month's money as debits and credits to the centre's own accounts.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use hourbook_rules::{Month, Refusal};
use hourbook_types::{AccountName, Cents, Currency, Day, Text, policy::Head};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{MonthBooks, flows::Flow};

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
        Flow::Owed(..) | Flow::Tiered(..) => (Some(Head::Receivable), Head::Billed, "Usage billed"),
        Flow::Meter(..) => (Some(Head::Receivable), Head::Meters, "Meter billed"),
        Flow::Fee(..) => (Some(Head::Receivable), Head::Fees, "Charge billed"),
        Flow::Paid(_) => (Some(Head::Cash), Head::Receivable, "Payment"),
        Flow::WrittenOff(_) => (Some(Head::WrittenOff), Head::Receivable, "Write-off"),
        Flow::Hardware => (Some(Head::Receivable), Head::Hardware, "Hardware sold"),
        Flow::Storage => (Some(Head::Receivable), Head::Storage, "Storage sold"),
        Flow::Given(..) => return None,
    })
}

/// Of the months within `days`.
pub fn general_ledger(months: &[MonthBooks], days: &Range<Day>) -> Result<Vec<LedgerLine>, Refusal> {
    let (mut lines, mut missing) = (Vec::new(), BTreeSet::new());
    for books in months.iter().filter(|books| days.contains(&books.month.days().start)) {
        let numbers = books.invoices().into_iter().map(|bill| ((bill.account, bill.currency, bill.fund), bill.number));
        let numbers: BTreeMap<_, _> = numbers.collect();
        for (item, _, money) in books.flows.iter().filter(|(_, _, money)| !money.is_zero()) {
            let Some((debited, credited, why)) = posted_as(item.flow) else { continue };
            let number = numbers.get(&(item.account.clone(), item.currency, item.fund.clone()));
            let description = match (item.flow, item.flow.month_billed(), number) {
                (Flow::Paid(number) | Flow::WrittenOff(number), ..) => format!("{why} of invoice {number}"),
                (_, Some(used), Some(number)) => format!("{why} for {used} on invoice {number}"),
                (_, Some(used), None) => format!("{why} for {used} once the month closes"),
                (_, None, _) => why.to_owned(),
            };
            for (head, debit) in debited.map(|head| (head, money)).into_iter().chain([(credited, -money)]) {
                let general = if matches!(head, Head::Meters | Head::Fees) { Head::Billed } else { head };
                let Some(code) = books.terms.codes.get(&head).or(books.terms.codes.get(&general)) else {
                    missing.insert(head.word());
                    continue;
                };
                lines.push(LedgerLine {
                    month: books.month,
                    date: books.month.last_day(),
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
