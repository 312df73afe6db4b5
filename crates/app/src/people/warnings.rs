//! What is due, and how its delivery goes.

use std::collections::BTreeMap;

use hourbook_api::{self as api, ErrorCode, Page, Warning, WarningQuery};
use hourbook_rules::State;

use crate::{ADMINS, Audience, Call, Caller, EVERYONE, Error, Result, Scope, UseCase};

impl UseCase for api::ListWarnings {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let WarningQuery { kind, account } = self.query;
        let window = call.window()?;
        let state = call.state();
        account.iter().try_for_each(|name| call.scope().account(&state, name).map(drop))?;
        let due = call.warnings.due(&state, call.engine.now(), |name, its| {
            kind.is_none_or(|kind| kind.follows_usage())
                && account.as_ref().is_none_or(|wanted| wanted == name)
                && call.scope().covers(&state, name, its)
        });
        let shown = due.into_iter().filter(|warning| {
            kind.is_none_or(|kind| kind == warning.kind)
                && (account.is_none() || account == warning.account)
                && sees(&call.caller, &state, warning)
        });
        Ok(window.page_of_all(state.seq, shown.map(|warning| ((warning.kind, warning.key.clone()), warning))))
    }
}

fn sees(caller: &Caller, state: &State, warning: &Warning) -> bool {
    match (warning.request, &warning.account, warning.project) {
        (Some(number), ..) => caller.request(state, number).is_ok(),
        (None, Some(name), _) => caller.scope.check_account(state, name).is_ok(),
        (None, None, Some(number)) => caller.project(state, number).is_ok(),
        (None, None, None) => matches!(caller.scope, Scope::Everything),
    }
}

impl UseCase for api::ListDeliveries {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let each = call.warnings.deliveries().into_iter().map(|one| ((one.channel, one.recipient.clone()), one));
        Ok(call.window()?.page_of_all(call.state().seq, BTreeMap::from_iter(each)))
    }
}

impl UseCase for api::SendTrials {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let items = call.warnings.try_out(call.engine.now());
        if items.is_empty() {
            let remedy =
                "there is no recipient; list some as [[warnings.recipients]], and run `hourbook serve --config`";
            return Err(Error::new(ErrorCode::Conflict, remedy));
        }
        Ok(Page { seq: call.state().seq, items, next: None })
    }
}
