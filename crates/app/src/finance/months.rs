//! Closing months.

use hourbook_api::{self as api, Close, CloseOrder, Stated};
use hourbook_engine::{Lane, Settle};
use hourbook_reports::money::{Bookkeeper, Invoice, invoices};
use hourbook_rules::{Command, Decision, Effect, Entry, State, credit::settling::unsettled};

use crate::{Audience, BOOKKEEPERS, Call, Error, Result, TREASURERS, UseCase, journal::checkpoints, try_map};

/// With `books`, its invoices too.
fn close_of(state: &State, entry: Entry, books: Option<&Bookkeeper>) -> Result<Close> {
    let overridden = entry.overridden();
    let (Command::CloseMonth { month, overriding }, Some(Effect::MonthClosed { accruals, .. })) =
        (entry.facts, entry.effect)
    else {
        return Err(Error::internal(format!("entry {} is no close", entry.seq)));
    };
    let months = books.map(Bookkeeper::closed_months).unwrap_or_default();
    let invoices = invoices(months.iter().filter(|books| books.seq == entry.seq));
    Ok(Close {
        month,
        entry: Some(entry.seq),
        closed_at: entry.recorded_at,
        actor: entry.actor,
        overriding,
        overridden,
        accruals,
        from: state.months.closes.range(..month.days().end).next_back().map(|(end, _)| *end),
        warnings: invoices.iter().flat_map(Invoice::warnings).collect(),
        invoices,
    })
}

impl UseCase for api::ListCloses {
    const AUDIENCE: Audience = BOOKKEEPERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let closes = call.window()?.page_of_all(state.seq, state.months.closes.values().map(|seq| (*seq, *seq)));
        try_map(closes, |seq| close_of(&state, call.engine.entry(seq)?, None))
    }
}

impl UseCase for api::CloseMonth {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let CloseOrder { month, overriding, dry_run } = self.order;
        let dry_run = dry_run || call.options.dry_run;
        let end = month.days().end;
        if call.state().months.closing_entry(end).is_none() {
            let command = Command::CloseMonth { month, overriding };
            // First on a scratch copy, since a refusal must append nothing.
            let foreseen = rehearse(call, command.clone())?;
            if dry_run {
                return Ok(foreseen);
            }
            call.engine.submit(Lane::Interactive, Vec::new(), Settle::All(None))?;
            let _turn = call.payment_turn.lock();
            call.commit(command)?;
        }
        // The month is closed either way.
        let failure = checkpoints::keep_closes(call).err().map(|error| {
            format!("the close has no checkpoint yet, and a running service tries again each hour: {error}")
        });
        let (books, state) = call.engine.bookkeeper()?;
        let seq = state.months.closing_entry(end).ok_or_else(|| Error::internal("the close left no entry"))?;
        let mut value = close_of(&state, call.engine.entry(seq)?, Some(&books))?;
        value.warnings.splice(..0, failure);
        Ok(Stated { seq: state.seq, value })
    }
}

fn rehearse(call: &Call, close: Command) -> Result<Stated<Close>> {
    let mut scratch = call.engine.rehearse()?;
    let seq = scratch.state().seq;
    // This takes any upgrade that is due, which may leave more to settle.
    scratch.submit(&[])?;
    let (state, mut requests) = (scratch.state(), Vec::new());
    let through = call.today(state);
    for (name, account) in &state.accounts {
        let settle = call.request(Command::Settle { account: name.clone(), through });
        requests.extend(std::iter::repeat_n(settle, unsettled(state, account, through, call.engine.now()).len()));
    }
    requests.push(call.request(close));
    let mut outcomes = scratch.submit_with(&requests, &mut call.books.rehearsed.lock())?;
    let Some(Decision::Append(entry)) = outcomes.pop().transpose()? else {
        return Err(Error::field("month", "it was closed just now"));
    };
    Ok(Stated { seq, value: Close { entry: None, ..close_of(&call.state(), entry, Some(&*scratch.bookkeeper()?))? } })
}
