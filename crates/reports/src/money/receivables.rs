//! What is still owed, and for how long it has been due.

use std::collections::BTreeMap;

use hourbook_rules::{
    Month, State,
    billing::receivables::{Issued, outstanding},
};
use hourbook_types::{AccountName, Cents, Currency, Day, Text, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::InvoiceKind;

words! {
    /// In days past the due date.
    Age { Current = "current", Month = "1-30", TwoMonths = "31-60", ThreeMonths = "61-90", Older = "over_90" }
}

impl Age {
    pub fn title(self) -> &'static str {
        match self {
            Self::Current => "Not overdue",
            Self::Month => "1-30 days",
            Self::TwoMonths => "31-60 days",
            Self::ThreeMonths => "61-90 days",
            Self::Older => "Over 90 days",
        }
    }
}

/// An invoice that is not paid in full, or what is left of a credit note.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Receivable {
    pub number: u64,
    pub kind: InvoiceKind,
    /// Its present name.
    pub account: AccountName,
    pub fund: Option<Text>,
    pub month: Month,
    pub issued: Day,
    pub due: Day,
    pub currency: Currency,
    pub total: Cents,
    /// Less payments, write-offs and credit notes. Negative where the centre owes it.
    pub outstanding: Cents,
    pub days_overdue: i32,
    pub age: Age,
}

/// As the day `at` ends. An invoice counts from its month's last day, as it does in the general ledger.
pub fn receivables<'a>(state: &State, issued: impl Iterator<Item = &'a Issued>, at: Day) -> Vec<Receivable> {
    let open = outstanding(state, issued.filter(|invoice| invoice.month.last_day() <= at), at);
    let rows = open.into_iter().filter(|(_, open)| !open.is_zero()).map(|(invoice, outstanding)| {
        let Issued { number, month, issued, due, fund, currency, total, .. } = invoice.clone();
        let days_overdue = if outstanding > Cents::ZERO { (at - due).max(0) } else { 0 };
        let age = Age::ALL[days_overdue.unsigned_abs().div_ceil(30).min(4) as usize];
        let (kind, account) = (InvoiceKind::of(total), state.resolve(&invoice.account).clone());
        Receivable { number, kind, account, fund, month, issued, due, currency, total, outstanding, days_overdue, age }
    });
    rows.collect()
}

/// The sums of one currency.
pub struct Aged {
    pub currency: Currency,
    /// In the order of `Age::ALL`.
    pub by_age: [Cents; 5],
}

pub fn ages(receivables: &[Receivable]) -> Vec<Aged> {
    let mut sums = BTreeMap::<Currency, [Cents; 5]>::new();
    receivables.iter().for_each(|row| sums.entry(row.currency).or_default()[row.age as usize] += row.outstanding);
    sums.into_iter().map(|(currency, by_age)| Aged { currency, by_age }).collect()
}
