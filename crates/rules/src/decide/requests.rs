//! Requests and their answers. Credit and purchases are approved by the deposit itself, which names the request.

use hourbook_types::{AccountName, Asked, Day, Instant, Label, RequestKind, Unit, Verdict, account_name};

use super::{
    Draft,
    accounts::{check_name, in_use},
    deposits,
};
use crate::{
    command::Purchase,
    entry::{Effect, EntryKind},
    refusal::Refusal,
    state::State,
};

pub(super) fn ask(state: &State, wish: &RequestKind, now: Instant) -> Result<Draft, Refusal> {
    granting(state, wish, now)?;
    let mut waiting = state.requests.iter().filter(|(_, asked)| asked.ruling.is_none());
    if let Some((number, _)) = waiting.find(|(_, asked)| asked.wish == *wish) {
        return Err(Refusal::Conflict(format!("request {number} asks for the same, and is still waiting")));
    }
    Ok(Draft::plain(EntryKind::Request))
}

pub(super) fn answer(state: &State, number: u64, verdict: Verdict, now: Instant) -> Result<Draft, Refusal> {
    let effect = match (verdict, &waiting(state, number)?.wish) {
        (Verdict::Approved, RequestKind::Credit { .. } | RequestKind::Purchase { .. }) => {
            return Err(Refusal::Conflict(format!("request {number} is approved by a deposit that names it")));
        }
        (Verdict::Approved, wish) => granting(state, wish, now)?,
        _ => None,
    };
    Ok(Draft { effect, ..Draft::plain(EntryKind::Ruling) })
}

/// A deposit may approve only a waiting request of its own kind, for its own account and unit.
pub(super) fn check_approves(
    state: &State,
    number: Option<u64>,
    (name, unit): (&AccountName, Option<Unit>),
    is_purchase: bool,
    now: Instant,
) -> Result<(), Refusal> {
    let Some(number) = number else { return Ok(()) };
    let wish = &waiting(state, number)?.wish;
    let [unit, wished] = [unit, wish.unit()].map(|given| state.unit(given, state.today(now)).ok());
    match (wish, is_purchase) {
        (RequestKind::Credit { account, .. }, false) | (RequestKind::Purchase { account, .. }, true)
            if state.resolve(account) == name && unit == wished =>
        {
            check_not_ended(state, wish, state.today(now))
        }
        _ => Err(Refusal::field("request", format!("request {number} is for {}", wish.in_words()))),
    }
}

fn waiting(state: &State, number: u64) -> Result<&Asked, Refusal> {
    let asked = state.request(number)?;
    match &asked.ruling {
        Some(ruling) => Err(Refusal::Conflict(format!("request {number} was {} by {}", ruling.verdict, ruling.by))),
        None => Ok(asked),
    }
}

/// What approval would do, or why it could not. Nobody is left waiting for what must be refused.
fn granting(state: &State, wish: &RequestKind, now: Instant) -> Result<Option<Effect>, Refusal> {
    let today = state.today(now);
    let policy = state.policies.on(today);
    check_not_ended(state, wish, today)?;
    match wish {
        RequestKind::Resource { project, name } => {
            check_offered(name, policy.projects.resources.keys(), "special resource")?;
            let account = account_name(*project, name.as_str()).expect("the policy's check keeps names short");
            check_name(state, &account)?;
            if let Some(known) = state.accounts.get(&account) {
                if known.terms.project != Some(*project) && known.branch.is_some() {
                    return Err(Refusal::Conflict(format!("{account} is not the project's; have it renamed")));
                }
                check_lacks(state, &account, name, today)?;
            }
            Ok(Some(Effect::Admitted { account }))
        }
        RequestKind::Qos { account, name } => {
            check_offered(name, policy.qos_on_request(), "QOS that needs approval")?;
            let account = state.resolve(account).clone();
            check_lacks(state, &account, name, today)?;
            Ok(Some(Effect::Admitted { account }))
        }
        RequestKind::Renewal { project: number } => {
            let project = state.project(*number)?;
            let never = || Refusal::Conflict(format!("project {number} has no end, so it needs no renewal"));
            let from = project.ends.ok_or_else(never)?.plus_days(1).max(today);
            let months = policy.projects.months(project.purpose);
            Ok(Some(Effect::Renewed { ends: months.map(|months| from.plus_months(months).plus_days(-1)) }))
        }
        RequestKind::Credit { account, amount, unit } => {
            state.unit(*unit, today)?;
            in_use(state, account, today)?;
            deposits::check_amount(*amount).map(|()| None)
        }
        RequestKind::Purchase { account, amount, unit, .. } => {
            deposits::purchase(state, account, &Purchase { amount: *amount, unit: *unit, ..Purchase::default() }, now)
                .map(|_| None)
        }
    }
}

fn check_not_ended(state: &State, wish: &RequestKind, today: Day) -> Result<(), Refusal> {
    match state.project_asking(wish).filter(|_| !matches!(wish, RequestKind::Renewal { .. })) {
        Some(number) if state.project(number)?.has_ended(today) => {
            Err(Refusal::Conflict(format!("project {number} has ended; have it renewed first")))
        }
        _ => Ok(()),
    }
}

fn check_offered<'a>(name: &Label, offered: impl Iterator<Item = &'a Label>, what: &str) -> Result<(), Refusal> {
    let offered: Vec<_> = offered.map(Label::as_str).collect();
    match offered[..] {
        [] => Err(Refusal::field("name", format!("the policy has no {what}"))),
        _ if offered.contains(&name.as_str()) => Ok(()),
        _ => Err(Refusal::field("name", format!("{name} is no {what}; give one of {}", offered.join(", ")))),
    }
}

fn check_lacks(state: &State, account: &AccountName, qos: &Label, today: Day) -> Result<(), Refusal> {
    if in_use(state, account, today)?.terms.approved_qos.contains(qos) {
        return Err(Refusal::Conflict(format!("{account} may use {qos} already")));
    }
    Ok(())
}
