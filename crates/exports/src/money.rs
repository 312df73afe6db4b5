//! What moves money and no credit: the lines of invoices, payments and write-offs.

use std::collections::BTreeMap;

use hourbook_reports::money::{LineKind, MonthBooks, invoices};
use hourbook_rules::{Command, Effect, Entry, State, v1};
use hourbook_types::{AccountName, Cents, Currency, Day, Text, policy::Head};

use crate::Period;

#[derive(Clone)]
pub(crate) struct MoneyRow {
    pub kind: &'static str,
    pub day: Day,
    pub effective_day: Day,
    pub account: AccountName,
    /// What it adds to what the account owes, or takes off if negative.
    pub amount: Cents,
    pub currency: Currency,
    /// The centre's side.
    pub head: Head,
    pub fund: Option<Text>,
    pub order: Option<Text>,
    pub description: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum MoneyBook {
    Receivable(AccountName),
    Centre(Head),
}

impl MoneyRow {
    pub fn postings(&self) -> impl Iterator<Item = (MoneyBook, Cents)> + use<> {
        [(MoneyBook::Receivable(self.account.clone()), self.amount), (MoneyBook::Centre(self.head), -self.amount)]
            .into_iter()
    }
}

#[derive(Default)]
pub(crate) struct MoneyRows {
    pub months: Vec<MonthBooks>,
    /// By entry, for their reversal.
    payments: BTreeMap<u64, MoneyRow>,
}

impl MoneyRows {
    /// Those of the entry that are booked in the period.
    pub fn of(&mut self, state: &State, entry: &Entry, period: &Period) -> Vec<MoneyRow> {
        let mut rows = Vec::new();
        if let (Command::Pay(number, _) | Command::WriteOff(number, _), Some(Effect::Paid(payment))) =
            (&entry.facts, &entry.effect)
        {
            let reference = payment.reference.as_ref().or(entry.facts.outline().reason);
            let row = MoneyRow {
                kind: entry.kind.word(),
                day: state.booking_day(entry),
                effective_day: payment.day,
                account: payment.account.clone(),
                amount: -payment.amount,
                currency: payment.currency,
                head: if payment.is_write_off { Head::WrittenOff } else { Head::Cash },
                fund: payment.fund.clone(),
                order: None,
                description: format!("Invoice {number}{}", reference.map_or(String::new(), |text| format!(": {text}"))),
            };
            rows.push(self.payments.entry(entry.seq).or_insert(row).clone());
        }
        if let Command::Reverse { entry: reversed, reason } = &entry.facts {
            rows.extend(self.payments.remove(reversed).map(|paid| MoneyRow {
                day: state.months.booking_day(entry.seq, paid.effective_day),
                account: state.resolve(&paid.account).clone(),
                amount: -paid.amount,
                description: format!("Reversal of entry {reversed}: {reason}"),
                ..paid
            }));
        }
        // A month that closed under version 1 keeps the files that it had.
        if matches!(entry.facts, Command::CloseMonth { .. }) && entry.v != v1::VERSION {
            let closed = self.months.iter().filter(|it| it.seq == entry.seq && period.contains(it.month.last_day()));
            for invoice in invoices(closed) {
                rows.extend(invoice.lines.iter().map(|line| MoneyRow {
                    kind: invoice.kind.word(),
                    day: invoice.month.last_day(),
                    effective_day: line.usage_month.last_day(),
                    account: invoice.account.clone(),
                    amount: line.amount,
                    currency: invoice.currency,
                    head: match line.kind {
                        LineKind::Usage => Head::Billed,
                        LineKind::Meter => Head::Meters,
                        LineKind::Fee => Head::Fees,
                    },
                    fund: invoice.fund.clone(),
                    order: invoice.order.clone(),
                    description: format!("{} {}: {}", invoice.kind.title(), invoice.number, line.description),
                }));
            }
        }
        rows.retain(|row| period.contains(row.day));
        rows
    }
}
