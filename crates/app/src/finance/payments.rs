//! Payments, write-offs, and what is still owed.

use std::{cmp::Reverse, collections::BTreeSet};

use hourbook_api::{self as api, Paid, PaymentRecord, PaymentSheet, PaymentsTaken};
use hourbook_engine::{Lane, Outcome, Settle};
use hourbook_reports::money::receivables;
use hourbook_rules::{
    Command, Effect, PaymentOrder, Request, State,
    billing::receivables::{Payment, outstanding_on},
};
use hourbook_sheets::{Faults, payments};
use hourbook_types::{AccountName, Cents, Day, Price};

use crate::{Audience, BOOKKEEPERS, Call, Committed, Error, Load, Result, TREASURERS, UseCase};

impl UseCase for api::RecordPayment {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        pay(call, self.number, Command::Pay(self.number, self.order))
    }
}

impl UseCase for api::WriteOff {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        if self.order.reason.is_none() {
            return Err(Error::field("reason", "say why it is written off"));
        }
        pay(call, self.number, Command::WriteOff(self.number, self.order))
    }
}

fn pay(call: &Call, invoice: u64, command: Command) -> Result<Paid> {
    let _turn = call.payment_turn.lock();
    let Committed { recorded, entry, state } = call.commit(command)?;
    let Some(Effect::Paid(payment)) = entry.and_then(|entry| entry.effect) else {
        return Err(Error::internal("a payment gave no entry"));
    };
    let (Payment { account, amount, currency, .. }, (books, _)) = (*payment, call.engine.bookkeeper()?);
    let outstanding = outstanding_on(&state, books.issued(), &account, invoice);
    Ok(Paid { recorded, dry_run: call.options.dry_run, invoice, account, amount, currency, outstanding })
}

fn record(entry: Option<u64>, invoice: u64, payment: &Payment) -> PaymentRecord {
    let Payment { account, fund, day, amount, currency, is_write_off, reference } = payment.clone();
    PaymentRecord { entry, invoice, account, fund, day, amount, currency, is_write_off, reference }
}

impl UseCase for api::ImportPayments {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let PaymentSheet { csv, at, skip_others, reading, reason } = self.sheet;
        let payments::Payments { mut rows, mut warnings } = payments::read(&csv, &reading, skip_others)?;
        // No other payment, and no close, comes between the trial and the booking.
        let _turn = call.payment_turn.lock();
        let (state, dry_run, count) = (call.state(), call.options.dry_run, rows.len());
        rows.iter_mut().for_each(|row| row.order.at = row.order.at.or(at));
        warnings.extend(drop_known(&state, call.today(&state), &mut rows)?);
        let request = |row: &payments::Paid| {
            call.request(Command::Pay(row.invoice, PaymentOrder { reason: reason.clone(), ..row.order.clone() }))
        };
        let requests: Vec<Request> = rows.iter().map(request).collect();
        let (mut outcomes, mut faults) = (call.engine.rehearse()?.submit(&requests)?, Faults::default());
        for (row, outcome) in rows.iter().zip(&outcomes) {
            match outcome {
                Err(refusal) => faults.add(row.line, refusal),
                Ok(_) if paid(outcome).is_some_and(|(_, payment)| payment.amount < Cents::ZERO) => {
                    faults.add(row.line, format!("{} is a credit note, on which no money comes in", row.invoice));
                }
                Ok(_) => {}
            }
        }
        if faults.count() > 0 {
            return Err(faults.into());
        }
        if !dry_run && !requests.is_empty() {
            outcomes = call.engine.submit(Lane::Interactive, requests, Settle::Later)?.outcomes;
        }
        let items = rows.iter().zip(&outcomes).filter_map(|(row, outcome)| {
            paid(outcome).map(|(seq, payment)| record((!dry_run).then_some(seq), row.invoice, payment))
        });
        Ok(PaymentsTaken {
            seq: call.state().seq,
            dry_run,
            items: items.collect(),
            known: count - rows.len(),
            warnings,
        })
    }
}

fn paid(outcome: &Outcome) -> Option<(u64, &Payment)> {
    let entry = outcome.as_ref().ok()?.appended()?;
    if let Some(Effect::Paid(payment)) = &entry.effect { Some((entry.seq, payment)) } else { None }
}

/// Statements overlap. Each recorded payment stands for one row, so two alike in a file are both taken. Gives warnings.
fn drop_known(state: &State, today: Day, rows: &mut Vec<payments::Paid>) -> Result<Vec<String>> {
    let (mut matched, mut warnings, mut faults) = (BTreeSet::new(), Vec::new(), Faults::default());
    rows.retain(|payments::Paid { line, invoice, order }| {
        let its = (*invoice, 0)..=(*invoice, u64::MAX);
        let recorded = [&state.payments, &state.reversed_payments].into_iter().flat_map(|all| all.range(its.clone()));
        let alike = Vec::from_iter(recorded.filter(|(key, payment)| {
            let is_as_much = |price: &Price| price.amount_in(payment.currency) == Ok(payment.amount);
            !payment.is_write_off && order.amount.as_ref().is_some_and(is_as_much) && !matched.contains(*key)
        }));
        let of_that_day = alike.iter().filter(|(_, payment)| payment.day == order.at.unwrap_or(today));
        let Some((key @ (_, seq), known)) = of_that_day.min_by_key(|(_, payment)| payment.reference != order.reference)
        else {
            if let Some(((_, seq), earlier)) = alike.first().filter(|_| order.at.is_none()) {
                let day = earlier.day;
                faults.add(
                    *line,
                    format!(
                        "it has no date, and may be the payment of {day} in entry {seq}; give the rows their dates"
                    ),
                );
            }
            return true;
        };
        matched.insert(**key);
        if state.reversed_payments.contains_key(key) {
            warnings.push(format!(
                "line {line}: passed over, as entry {seq} had it and was reversed; if it stands, record it by hand"
            ));
        } else if known.reference != order.reference {
            warnings.push(format!(
                "line {line}: taken to be the payment in entry {seq}; if it is another, record it by hand"
            ));
        }
        false
    });
    if faults.count() > 0 { Err(faults.into()) } else { Ok(warnings) }
}

/// Whether a name is one of that account's, if one is asked for.
pub(super) fn is_of<S: std::ops::Deref<Target = State>>(
    state: S,
    wanted: Option<&AccountName>,
) -> Result<impl Fn(&AccountName) -> bool + use<S>> {
    let wanted = wanted.map(|name| state.resolve(name).clone());
    wanted.iter().try_for_each(|name| state.account(name).map(drop))?;
    Ok(move |name: &AccountName| wanted.as_ref().is_none_or(|wanted| wanted == state.resolve(name)))
}

impl UseCase for api::ListPayments {
    const AUDIENCE: Audience = BOOKKEEPERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let is_wanted = is_of(&*state, self.account.as_ref())?;
        let all = state.payments.iter().filter(|((invoice, _), payment)| {
            is_wanted(&payment.account) && self.invoice.is_none_or(|wanted| wanted == *invoice)
        });
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|((_, seq), _)| Reverse(*seq));
        let rows =
            all.into_iter().map(|((invoice, seq), payment)| (Reverse(*seq), record(Some(*seq), *invoice, payment)));
        Ok(call.window()?.page_of_all(state.seq, rows))
    }
}

impl UseCase for api::ListReceivables {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Books;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let (books, state) = call.engine.bookkeeper()?;
        let is_wanted = is_of(&*state, self.account.as_ref())?;
        let issued = books.issued().iter().filter(|invoice| is_wanted(&invoice.account));
        let rows = receivables(&state, issued, self.at.unwrap_or(call.today(&state)));
        Ok(call.window()?.page_of_all(state.seq, rows.into_iter().map(|row| (row.number, row))))
    }
}
