//! Reallocations, past and forecast, and settling on demand.

use hourbook_api::{self as api, AccountSettlement, ReallocationQuery, Reallocations};
use hourbook_engine::{Lane, Settle};
use hourbook_rules::{Command, Effect, balance::reallocations, credit::settling::unsettled};
use hourbook_types::Day;

use crate::{ADMINS, ANY_ROLE, Audience, Call, Error, Result, Service, UseCase};

const FURTHEST_FORECAST_MONTHS: u32 = 120;

impl UseCase for api::ListReallocations {
    const AUDIENCE: Audience = ANY_ROLE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        listed(call, &self.query)
    }
}

impl UseCase for api::Reallocate {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Reallocations { through, forecast, .. } = listed(call, &self.query)?;
        if forecast {
            let remedy = format!("{through} is ahead of today, and nothing is posted ahead; --dry-run forecasts it");
            return Err(Error::field("through", remedy));
        }
        let mut settlements = Vec::new();
        for entry in call.engine.submit(Lane::Interactive, Vec::new(), Settle::All(Some(through)))?.settled {
            if let (Command::Settle { account, .. }, Some(Effect::Settled(settlement))) = (entry.facts, entry.effect) {
                settlements.push(AccountSettlement { account, settlement });
            }
        }
        Ok(Reallocations { posted: true, settlements, ..listed(call, &self.query)? })
    }
}

fn listed(service: &Service, query: &ReallocationQuery) -> Result<Reallocations> {
    let state = service.engine.state();
    let today = state.today(service.engine.now());
    let through = query.through.unwrap_or(today);
    if through > today.plus_months(FURTHEST_FORECAST_MONTHS) {
        return Err(Error::field("through", "a forecast reaches 10 years ahead at most"));
    }
    query.account.iter().try_for_each(|name| state.account(name).map(drop))?;
    let unit = state.unit(query.unit, through)?;
    let (mut items, mut settlements) = (Vec::new(), Vec::new());
    for (name, account) in
        state.accounts.iter().filter(|(name, _)| query.account.as_ref().is_none_or(|only| only == *name))
    {
        let mut turns = reallocations(&state, name, account, unit, through);
        let from = query.from.or(turns.last().map(|latest| latest.day)).unwrap_or(Day::FIRST);
        turns.retain(|turn| turn.day >= from);
        items.append(&mut turns);
        let due = unsettled(&state, account, through, service.engine.now()).into_iter();
        settlements.extend(due.map(|settlement| AccountSettlement { account: name.clone(), settlement }));
    }
    Ok(Reallocations { seq: state.seq, through, forecast: through > today, items, posted: false, settlements })
}
