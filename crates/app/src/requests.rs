//! Requests: who sees, makes and decides them, and the command that a ruling comes to.

use hourbook_api::requests::{NewRequest, NewRuling, Request, RequestQuery};
use hourbook_rules::{
    command::{Command, Grant, Purchase},
    refusal::Refusal,
    state::State,
};
use hourbook_types::requests::{Asked, RequestKind, Verdict};

use crate::{access::Caller, error::Error};

pub fn describe(state: &State, caller: &Caller, number: u64, asked: &Asked) -> Request {
    let (Asked { wish, reason, by, at, ruling }, project) = (asked.clone(), state.project_asking(&asked.wish));
    Request {
        number,
        summary: wish.in_words()
            + &wish.given_in_part(ruling.as_ref()).map_or(String::new(), |su| format!(" ({su} SU given)")),
        project,
        project_title: project.and_then(|number| Some(state.projects.get(&number)?.title.clone())),
        status: ruling.as_ref().map_or("waiting", |ruling| ruling.verdict.word()).into(),
        may_decide: ruling.is_none() && caller.may_decide(state, asked),
        may_withdraw: ruling.is_none() && caller.may_ask(state, &wish),
        wish,
        reason,
        by,
        at,
        ruling,
    }
}

/// Those before request `before` that the caller may see, the latest first.
pub fn list<'a>(
    state: &'a State,
    caller: &'a Caller,
    query: &'a RequestQuery,
    before: u64,
) -> Result<impl Iterator<Item = Request> + 'a, Error> {
    query.project.iter().try_for_each(|number| caller.project(state, *number).map(drop))?;
    if let Some(name) = &query.account {
        caller.scope.check_account(state, name)?;
        state.account(name)?;
    }
    let wanted = state.requests.range(..before).rev().filter(move |(_, asked)| {
        let wish = &asked.wish;
        let is_waiting = asked.ruling.is_none();
        query.waiting.is_none_or(|wanted| wanted == is_waiting)
            && (query.queue != Some(true) || is_waiting && caller.may_decide(state, asked))
            && query.project.is_none_or(|number| state.project_asking(wish) == Some(number))
            && query.account.as_ref().is_none_or(|name| wish.account().map(|it| state.resolve(it)) == Some(name))
            && caller.sees_request(state, wish)
    });
    Ok(wanted.map(move |(number, asked)| describe(state, caller, *number, asked)))
}

/// Only the owner of the project or account may ask.
pub fn ask(state: &State, caller: &Caller, NewRequest { wish, reason }: NewRequest) -> Result<Command, Error> {
    match &wish {
        RequestKind::Resource { project, .. } | RequestKind::Renewal { project } => {
            _ = caller.project(state, *project)?
        }
        RequestKind::Qos { account, .. }
        | RequestKind::Credit { account, .. }
        | RequestKind::Purchase { account, .. } => {
            caller.scope.check_account(state, account)?;
        }
    }
    if !caller.may_ask(state, &wish) {
        return Err(Error::Forbidden(format!("only the owner may ask for {}", wish.in_words())));
    }
    Ok(Command::Ask { wish, reason })
}

/// Its approver approves or declines a request, and the owner withdraws it.
pub fn rule(state: &State, caller: &Caller, number: u64, ruling: NewRuling) -> Result<Command, Error> {
    let asked = caller.request(state, number)?;
    if ruling.verdict == Verdict::Withdrawn {
        if !caller.may_ask(state, &asked.wish) {
            return Err(Error::Forbidden("only the owner may withdraw a request".into()));
        }
    } else if !caller.may_decide(state, asked) {
        let role = asked.wish.subject().map_or("finance".into(), |subject| format!("approver:{subject}"));
        return Err(Error::Forbidden(format!(
            "this is for an admin to decide, or for someone else with the role {role}"
        )));
    }
    Ok(command_for(state, number, asked, ruling)?)
}

/// Credit and purchases are approved by the deposit itself, which names the request.
fn command_for(state: &State, number: u64, asked: &Asked, ruling: NewRuling) -> Result<Command, Refusal> {
    let (NewRuling { verdict, reason, amount }, request) = (ruling, Some(number));
    let given = |wished| match amount {
        Some(amount) if amount > wished => {
            Err(Refusal::field("amount", format!("give at most the {wished} SU asked for")))
        }
        _ => Ok(amount.unwrap_or(wished)),
    };
    Ok(match (verdict, asked.wish.clone()) {
        (Verdict::Approved, RequestKind::Credit { account, amount }) => {
            let (amount, reason) = (given(amount)?, reason.or(Some(asked.reason.clone())));
            Command::Grant(state.resolve(&account).clone(), Grant { amount, reason, request, ..Grant::default() })
        }
        (Verdict::Approved, RequestKind::Purchase { account, amount, fund, order }) => {
            let (amount, fund, reason) = (given(amount)?, Some(fund), reason.or(Some(asked.reason.clone())));
            let purchase = Purchase { amount, fund, order, reason, request, ..Purchase::default() };
            Command::Purchase(state.resolve(&account).clone(), purchase)
        }
        _ if amount.is_some() => {
            return Err(Refusal::field("amount", "it is only for approving credit or a purchase; leave it out"));
        }
        (Verdict::Declined, _) if reason.is_none() => {
            return Err(Refusal::field("reason", "say why, since the owner will want to know"));
        }
        _ => Command::Answer { request: number, verdict, reason },
    })
}
