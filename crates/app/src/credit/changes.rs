//! Many grants, new accounts or members at once: all of a file's rows, or none.

use hourbook_api::{self as api, AccountSheet, GrantSheet, MemberSheet, RowTaken, RowsTaken};
use hourbook_engine::sha256;
use hourbook_rules::{
    Change, Command, Decision, Effect, Entry, Grant, Opening, Request, Source, State, credit::lots::Expiry,
};
use hourbook_sheets::{
    Faults,
    changes::{self, Changes},
};
use hourbook_types::{AccountName, Currency, Text};

use crate::{ADMINS, Audience, Call, Result, UseCase, figures::su};

impl UseCase for api::ImportGrants {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let GrantSheet { csv, reading, unit, at, expires, reason, each_period } = self.sheet;
        let usual = Grant { unit, at, expires, reason, each_period, ..Grant::default() };
        take(call, changes::grants(&csv, &reading, currency(call), &usual)?, true)
    }
}

impl UseCase for api::ImportAccounts {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let AccountSheet { csv, reading, kind, at, parent, shares, no_credit } = self.sheet;
        let usual = Opening { kind, at, parent, shares, no_credit };
        take(call, changes::openings(&csv, &reading, currency(call), &usual)?, true)
    }
}

impl UseCase for api::ImportMembers {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let MemberSheet { csv, reading, cap, unit, reason } = self.sheet;
        let state = call.state();
        let cap_of = |name: &AccountName, user: &Text, unit| {
            let unit = call.unit(&state, unit, None).ok()?;
            cap.or_else(|| state.accounts.get(name)?.terms.cap(state.person(user).as_str(), unit))
        };
        take(call, changes::members(&csv, &reading, currency(call), (unit, &reason), cap_of)?, false)
    }
}

fn currency(call: &Call) -> Currency {
    let state = call.state();
    state.policies.on(call.today(&state)).currency
}

/// Rows that `would_repeat` get a key of their day and content, so that a file which is sent again, even with rows added,
/// books each once. The caller's own key takes the place of the day.
fn take(call: &Call, Changes { rows, mut warnings }: Changes, would_repeat: bool) -> Result<RowsTaken> {
    let state = call.state();
    let occasion = call.idempotency_key.as_ref().map_or(call.today(&state).to_string(), Text::to_string);
    let requests = rows.iter().map(|(_, command)| {
        let content = serde_json::to_vec(command).expect("every command has a JSON form");
        let key = would_repeat.then(|| Text::fitted(&format!("row-{}", sha256(&[occasion.as_bytes(), &content]))));
        Request { source: key.map(Source::Key), ..call.request(command.clone()) }
    });
    let outcomes = call.commit_all_or_none(requests.collect())?;
    let mut faults = Faults::default();
    let mut items = Vec::new();
    let mut repeated = 0;
    for ((line, command), outcome) in rows.iter().zip(outcomes) {
        match outcome {
            Err(refusal) => faults.add(*line, refusal),
            Ok(Decision::Append(entry)) => {
                let seq = Some(entry.seq).filter(|_| !call.options.dry_run);
                items.push(RowTaken { entry: seq, is_new: true, ..row(&state, *line, command, Some(&entry)) });
            }
            Ok(Decision::Repeat(entry)) => {
                repeated += 1;
                items.push(RowTaken { entry: Some(entry.seq), ..row(&state, *line, command, Some(&entry)) });
            }
            Ok(Decision::Nothing | Decision::Contradicted) => items.push(row(&state, *line, command, None)),
        }
    }
    if faults.count() > 0 {
        return Err(faults.into());
    }
    if repeated > 0 && call.idempotency_key.is_none() {
        warnings.push(format!(
            "rows that a file booked earlier today are passed over ({repeated}); another reason makes them new"
        ));
    }
    items.sort_by_key(|item| item.line);
    let changed = items.iter().filter(|item| item.is_new).count();
    Ok(RowsTaken { seq: call.state().seq, dry_run: call.options.dry_run, changed, items, warnings })
}

fn row(state: &State, line: u64, command: &Command, entry: Option<&Entry>) -> RowTaken {
    let effect = entry.and_then(|entry| entry.effect.as_ref());
    let deposit = if let Some(Effect::Deposit(deposit)) = effect { Some(deposit) } else { None };
    let mut words = Vec::new();
    if let Some(deposit) = deposit {
        words.push(format!(
            "{} from {}",
            if deposit.each_period { "grant each period" } else { "grant" },
            deposit.starts
        ));
        words.extend(if let Expiry::On(day) = deposit.expiry { Some(format!("until {day} begins")) } else { None });
    }
    if let Command::OpenAccount(_, opening) = command {
        let registration = if let Some(Effect::Opened(it)) = effect { Some(it) } else { None };
        words.push(registration.map_or("open with no credit".into(), |it| format!("open from {}", it.opened)));
        words.extend(registration.and_then(|it| it.kind.as_ref()).map(|kind| format!("as {kind}")));
        words.extend(opening.parent.iter().map(|parent| format!("below {parent}")));
    }
    if let Command::Amend(_, amendment) = command
        && let Change::Member { user, cap, .. } = &amendment.change
    {
        words.push(format!("member {user}, {}", cap.map_or("no cap".into(), |cap| format!("cap {}", su(cap)))));
    }
    RowTaken {
        line,
        account: command.outline().accounts[0].unwrap_or(&AccountName::NONE).clone(),
        change: words.join(" "),
        amount: deposit.map(|deposit| deposit.amount),
        entry: None,
        is_new: false,
        unit: deposit.and_then(|deposit| state.shown(deposit.unit)),
    }
}
