//! Requests: who sees, makes and decides them, and the command that a ruling comes to.

use hourbook_api::{
    self as api, AccountBackground, Background, NewRequest, NewRuling, Request, RequestChanged, RequestQuery, Stated,
};
use hourbook_rules::{
    Command, Grant, Purchase, Refusal, State,
    balance::{Balance, balance},
};
use hourbook_types::{Asked, RequestKind, Verdict};

use crate::{
    ADMINS, Audience, Call, Caller, Committed, EVERYONE, Error, Load, Result, TREASURERS, UseCase, and_people,
};

const EARLIER_SHOWN: usize = 10;

fn describe(state: &State, caller: &Caller, number: u64, asked: &Asked) -> Request {
    let (Asked { wish, reason, by, at, ruling }, project) = (asked.clone(), state.project_asking(&asked.wish));
    Request {
        number,
        summary: wish.in_words()
            + &wish
                .given_in_part(ruling.as_ref())
                .map_or(String::new(), |su| format!(" ({su} {} given)", wish.unit().unwrap_or_default())),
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

impl UseCase for api::ListRequests {
    const AUDIENCE: Audience = EVERYONE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let RequestQuery { waiting, queue, project, account } = self.query;
        let caller = &call.caller;
        let state = call.state();
        let window = call.window::<u64>()?;
        project.iter().try_for_each(|number| caller.project(&state, *number).map(drop))?;
        account.iter().try_for_each(|name| caller.scope.account(&state, name).map(drop))?;
        let wanted = state.requests.range(..window.after.unwrap_or(u64::MAX)).rev().filter(|(_, asked)| {
            let wish = &asked.wish;
            let is_waiting = asked.ruling.is_none();
            waiting.is_none_or(|wanted| wanted == is_waiting)
                && (queue != Some(true) || is_waiting && caller.may_decide(&state, asked))
                && project.is_none_or(|number| state.project_asking(wish) == Some(number))
                && account.as_ref().is_none_or(|name| wish.account().map(|it| state.resolve(it)) == Some(name))
                && caller.sees_request(&state, wish)
        });
        Ok(window.page(state.seq, wanted.map(|(number, asked)| (*number, describe(&state, caller, *number, asked)))))
    }
}

impl UseCase for api::GetRequest {
    const AUDIENCE: Audience = EVERYONE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let asked = call.caller.request(&state, self.request)?;
        Ok(Stated { seq: state.seq, value: describe(&state, &call.caller, self.request, asked) })
    }
}

impl UseCase for api::GetBackground {
    const AUDIENCE: Audience = EVERYONE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let asked = call.caller.request(&state, self.request)?;
        if asked.ruling.is_some() {
            return Err(Error::not_found(format!("request {} is decided already", self.request)));
        }
        check_may_approve(call, self.request)?;
        let project = state.project_asking(&asked.wish);
        let named = asked.wish.account().map(|name| state.resolve(name));
        let unit = call.unit(&state, asked.wish.unit(), None)?;
        let tomorrow = call.today(&state).plus_days(1);
        let accounts = state.accounts.iter().filter(|(name, account)| match named {
            Some(named) => named == *name,
            None => account.terms.project == project,
        });
        let accounts = accounts.map(|(name, account)| {
            let Balance { available, is_blocked, .. } = balance(&state, name, account, unit, None, call.engine.now());
            let [used_lately, used_in_a_year] =
                [30, 365].map(|days| account.charged(unit, tomorrow.plus_days(-days)..tomorrow));
            AccountBackground { account: name.clone(), unit, available, is_blocked, used_lately, used_in_a_year }
        });
        let earlier = state.requests.range(..self.request).rev().filter(|(_, other)| match project {
            Some(_) => state.project_asking(&other.wish) == project,
            None => other.wish.account().map(|name| state.resolve(name)) == named,
        });
        let earlier = earlier.take(EARLIER_SHOWN).map(|(number, other)| describe(&state, &call.caller, *number, other));
        Ok(Stated { seq: state.seq, value: Background { accounts: accounts.collect(), earlier: earlier.collect() } })
    }
}

impl UseCase for api::Ask {
    const AUDIENCE: Audience = and_people(ADMINS.roles);

    fn run(self, call: &Call) -> Result<Self::Output> {
        let NewRequest { wish, reason } = self.new;
        let state = call.state();
        match &wish {
            RequestKind::Resource { project, .. } | RequestKind::Renewal { project } => {
                call.caller.project(&state, *project)?;
            }
            RequestKind::Qos { account, .. }
            | RequestKind::Credit { account, .. }
            | RequestKind::Purchase { account, .. } => call.scope().check_account(&state, account)?,
        }
        if !call.caller.may_ask(&state, &wish) {
            return Err(Error::forbidden(format!("only the owner may ask for {}", wish.in_words())));
        }
        // Named now, so that a later policy cannot change what was asked for.
        let mut wish = wish;
        if let RequestKind::Credit { unit, .. } | RequestKind::Purchase { unit, .. } = &mut wish {
            *unit = state.shown(call.unit(&state, *unit, None)?);
        }
        let committed = call.commit(Command::Ask { wish, reason })?;
        let number = committed.entry.as_ref().ok_or_else(|| Error::internal("a request got no entry"))?.seq;
        changed(call, number, committed)
    }
}

impl UseCase for api::Rule {
    const AUDIENCE: Audience = and_people(TREASURERS.roles);

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { request: number, ruling } = self;
        let state = call.state();
        let asked = call.caller.request(&state, number)?;
        if ruling.verdict == Verdict::Withdrawn {
            if !call.caller.may_ask(&state, &asked.wish) {
                return Err(Error::forbidden("only the owner may withdraw a request"));
            }
        } else {
            check_may_approve(call, number)?;
        }
        changed(call, number, call.commit(command_for(&state, number, asked, ruling)?)?)
    }
}

pub(crate) fn check_may_approve(call: &Call, number: u64) -> Result<()> {
    let state = call.state();
    let asked = call.caller.request(&state, number)?;
    if call.caller.may_decide(&state, asked) {
        return Ok(());
    }
    let role = asked.wish.subject().map_or("finance".into(), |subject| format!("approver:{subject}"));
    Err(Error::forbidden(format!("this is for an admin to decide, or for someone else with the role {role}")))
}

fn changed(call: &Call, number: u64, Committed { recorded, state, .. }: Committed) -> Result<RequestChanged> {
    Ok(RequestChanged { recorded, request: describe(&state, &call.caller, number, state.request(number)?) })
}

/// Credit and purchases are approved by the deposit itself, which names the request.
fn command_for(state: &State, number: u64, asked: &Asked, ruling: NewRuling) -> Result<Command, Refusal> {
    let (NewRuling { verdict, reason, amount }, request) = (ruling, Some(number));
    let given = |wished| match amount {
        Some(amount) if amount > wished => Err(Refusal::field(
            "amount",
            format!("give at most the {wished} {} asked for", asked.wish.unit().unwrap_or_default()),
        )),
        _ => Ok(amount.unwrap_or(wished)),
    };
    Ok(match (verdict, asked.wish.clone()) {
        (Verdict::Approved, RequestKind::Credit { account, amount, unit }) => {
            let (amount, reason) = (given(amount)?, reason.or(Some(asked.reason.clone())));
            Command::Grant(state.resolve(&account).clone(), Grant { amount, unit, reason, request, ..Grant::default() })
        }
        (Verdict::Approved, RequestKind::Purchase { account, amount, unit, fund, order }) => {
            let (amount, fund, reason) = (given(amount)?, Some(fund), reason.or(Some(asked.reason.clone())));
            let purchase = Purchase { amount, unit, fund, order, reason, request, ..Purchase::default() };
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
