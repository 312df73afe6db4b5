//! Closing months.

use hourbook_api::{self as api, Close, CloseOrder, Stated};
use hourbook_engine::{Lane, Settle};
use hourbook_rules::{Command, Decision, Effect, Entry, credit::settling::unsettled};

use crate::{Audience, BOOKKEEPERS, Call, Error, Result, TREASURERS, UseCase, journal::checkpoints, try_map};

fn close_of(entry: Entry) -> Result<Close> {
    let overridden = entry.overridden();
    let (Command::CloseMonth { month, overriding }, Some(Effect::MonthClosed { accruals, .. })) =
        (entry.facts, entry.effect)
    else {
        return Err(Error::internal(format!("entry {} is no close", entry.seq)));
    };
    Ok(Close {
        month,
        entry: Some(entry.seq),
        closed_at: entry.recorded_at,
        actor: entry.actor,
        overriding,
        overridden,
        accruals,
        warnings: Vec::new(),
    })
}

impl UseCase for api::ListCloses {
    const AUDIENCE: Audience = BOOKKEEPERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let closes = call.window()?.page_of_all(state.seq, state.months.closes.values().map(|seq| (*seq, *seq)));
        try_map(closes, |seq| close_of(call.engine.entry(seq)?))
    }
}

impl UseCase for api::CloseMonth {
    const AUDIENCE: Audience = TREASURERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let CloseOrder { month, overriding, dry_run } = self.order;
        let end = month.days().end;
        if call.state().months.closing_entry(end).is_none() {
            let command = Command::CloseMonth { month, overriding };
            // First on a scratch copy, since a refusal must append nothing.
            let foreseen = rehearse(call, command.clone())?;
            if dry_run {
                return Ok(foreseen);
            }
            call.engine.submit(Lane::Interactive, Vec::new(), Settle::All(None))?;
            call.commit(command)?;
        }
        // The month is closed either way.
        let warnings = Vec::from_iter(checkpoints::keep_closes(call).err().map(|error| {
            format!("the close has no checkpoint yet, and a running service tries again each hour: {error}")
        }));
        let state = call.state();
        let seq = state.months.closing_entry(end).ok_or_else(|| Error::internal("the close left no entry"))?;
        Ok(Stated { seq: state.seq, value: Close { warnings, ..close_of(call.engine.entry(seq)?)? } })
    }
}

fn rehearse(call: &Call, close: Command) -> Result<Stated<Close>> {
    let foreseen = |seq, entry| Ok(Stated { seq, value: Close { entry: None, ..close_of(entry)? } });
    let close = call.request(close);
    // Accounts are nearly always settled, and then no scratch copy is needed.
    let state = call.state();
    if let Ok(Decision::Append(entry)) = call.engine.preview(&state, &close) {
        return foreseen(state.seq, entry);
    }
    let mut scratch = call.engine.rehearse()?;
    let state = scratch.state();
    let seq = state.seq;
    let through = call.today(state);
    let mut requests = Vec::new();
    for (name, account) in &state.accounts {
        let settle = call.request(Command::Settle { account: name.clone(), through });
        requests.extend(std::iter::repeat_n(settle, unsettled(account, &state.policies, through).len()));
    }
    requests.push(close);
    let Some(Decision::Append(entry)) = scratch.submit(&requests)?.pop().transpose()? else {
        return Err(Error::field("month", "it was closed just now"));
    };
    foreseen(seq, entry)
}
