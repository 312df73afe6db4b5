//! What the bank has against a pending job, and what would let it start.

use std::{cell::OnceCell, collections::BTreeSet, sync::Arc};

use hourbook_rules::{
    State,
    balance::{balance, holds},
    credit::{
        account::Account,
        fold::{Horizon, fold},
        holds::Hold,
        lots::{LotEvent, Origin},
    },
};
use hourbook_types::{AccountName, Day, Instant, MAX_RUN_SECONDS, Su, Text, Unit, policy::LotKind, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    caps::cap_of,
    outlook::FORECAST_DAYS,
    quote::{History, JobRequest, Occasion, Quote, Ranks, TimeLimit, quote},
};

const HOLDS_SHOWN: usize = 100;

#[derive(Debug, Clone)]
pub struct Pending {
    pub job: JobRequest,
    /// Without one, the rules about members are passed over.
    pub user: Option<Text>,
    /// What the other components of a heterogeneous job need of the same account, as they all start together.
    pub beside: Su,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Wait {
    /// Under its present name.
    pub account: AccountName,
    /// Whether the bank has nothing against it.
    pub allowed: bool,
    pub reasons: Vec<String>,
    /// The charge if it runs to its time limit.
    pub cost: Su,
    pub limit_seconds: u32,
    /// What the other components of a heterogeneous job need. The shortfalls count it.
    pub beside: Su,
    pub balance: Su,
    pub held: Su,
    pub available: Su,
    /// What the account lacks for it; 0 if the job is free, or the policy asks for no credit.
    pub shortfall: Su,
    /// Null if the user has none.
    pub cap: Option<MemberCap>,
    pub running_jobs: usize,
    /// The 100 running jobs whose limits end first.
    pub holds: Vec<Holding>,
    /// What would come back if every running job ended now. One that runs to its limit gives nothing back.
    pub returnable: Su,
    /// The longest time limit with which it would be allowed now; null if it is allowed, or no limit would do.
    pub longest_limit_seconds: Option<u32>,
    /// Null if none is due.
    pub next_credit: Option<NextCredit>,
    /// What was assumed.
    pub notes: Vec<String>,
    /// What its amounts are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MemberCap {
    pub cap: Su,
    /// After the user's charges and holds. Negative once they are past it.
    pub left: Su,
    pub shortfall: Su,
    /// When their use counts from 0 again; null if the account has no cycle.
    pub renews: Option<Day>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Holding {
    #[serde(flatten)]
    pub hold: Hold,
    /// Until its time limit.
    pub seconds_left: u32,
    /// What would come back if it ended now.
    pub returnable: Su,
}

words! {
    /// What brings credit.
    Inflow { Reallocation = "reallocation", Conversion = "conversion", Deposit = "deposit" }
}

/// Supposing that the running jobs reach their limits and no other starts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NextCredit {
    pub day: Day,
    pub amount: Su,
    pub from: Vec<Inflow>,
    /// After that day's lapses and arrivals.
    pub available: Su,
    pub covers_job: bool,
}

/// It fails only if `history` does.
pub fn wait<H: History>(state: &State, pending: &Pending, now: Instant, history: &H) -> Result<Wait, H::Error> {
    let Pending { job, user, beside } = pending;
    let (history, occasion) = (&AskedOnce::new(history), Occasion { user: user.clone(), at: None, now });
    let quote_of = |job: &JobRequest| quote(state, job, &occasion, history);
    let Quote { account: name, cost, limit_seconds, mut reasons, notes, unit, .. } = quote_of(job)?;

    let unknown = Account::default();
    let account = state.accounts.get(&name).map_or(&unknown, Arc::as_ref);
    let (balance, running) = (balance(state, &name, account, unit, None, now), holdings(state, account, unit, now));
    let needs_credit = state.policies.on(state.today(now)).admission.needs_credit;
    let charged = |user: &Text, from| history.charged(&name, user, unit, from);
    let cap =
        cap_of(account, &balance, user.as_ref(), holds(state, account, None, now), charged)?.map(|cap| MemberCap {
            cap: cap.most,
            left: cap.left(),
            shortfall: lacking(cost + *beside, cap.left()),
            renews: balance.period.as_ref().map(|period| period.ends),
        });

    // The less of what the account and the cap leave, where either binds.
    let room = cap.iter().map(|cap| cap.left).chain(needs_credit.then_some(balance.spendable())).min();
    let fits = |cost: Su| room.is_none_or(|room| lacking(cost, room).is_zero());
    if fits(cost) && !fits(cost + *beside) {
        let (total, room) = (cost + *beside, room.unwrap_or_default().max(Su::ZERO));
        reasons
            .push(format!("Its components start together and need {total} {unit}, and {room} is there; ask for less."));
    }
    let is_endless = job.time == Some(TimeLimit::Unlimited);
    if is_endless && room.is_some() && !cost.is_zero() {
        reasons.push("The job has no time limit, so no credit can cover it; give it one.".into());
    }
    let passes = |minutes| {
        let shorter = quote_of(&JobRequest { time: Some(TimeLimit::Minutes(minutes)), ..job.clone() })?;
        Ok(shorter.allowed && fits(shorter.cost + *beside))
    };
    let too_long = if is_endless { (MAX_RUN_SECONDS / 60) as u32 } else { limit_seconds / 60 };
    let longest_minutes = if reasons.is_empty() { None } else { last_passing(too_long, passes)? };

    Ok(Wait {
        allowed: reasons.is_empty(),
        reasons,
        cost,
        limit_seconds,
        beside: *beside,
        balance: balance.balance,
        held: balance.held,
        available: balance.spendable(),
        shortfall: if needs_credit { lacking(cost + *beside, balance.spendable()) } else { Su::ZERO },
        cap,
        running_jobs: running.len(),
        returnable: running.iter().map(|holding| holding.returnable).sum(),
        longest_limit_seconds: longest_minutes.map(|minutes| minutes * 60),
        next_credit: next_credit(state, account, unit, cost + *beside, now),
        holds: running.into_iter().take(HOLDS_SHOWN).collect(),
        account: name,
        notes,
        unit,
    })
}

/// A job that costs nothing lacks nothing, even in overdraft.
fn lacking(needed: Su, there: Su) -> Su {
    if needed.is_zero() { Su::ZERO } else { (needed - there).max(Su::ZERO) }
}

/// By bisection, from 1 up to the one before `failing`.
fn last_passing<E>(mut failing: u32, passes: impl Fn(u32) -> Result<bool, E>) -> Result<Option<u32>, E> {
    let mut passing = 0;
    while passing + 1 < failing {
        let middle = passing.midpoint(failing);
        *if passes(middle)? { &mut passing } else { &mut failing } = middle;
    }
    Ok((passing > 0).then_some(passing))
}

/// Those that hold anything, by the end of their limits.
fn holdings(state: &State, account: &Account, unit: Unit, now: Instant) -> Vec<Holding> {
    let seconds = |span: i64| span.clamp(0, MAX_RUN_SECONDS) as u32;
    let holding = |hold: &Hold| {
        let (seconds_left, limit) = (seconds(hold.limit_ends - now), seconds(hold.limit_ends - hold.start));
        Holding { hold: hold.clone(), seconds_left, returnable: hold.amount.share(seconds_left, limit.max(1)) }
    };
    let mut all: Vec<_> = holds(state, account, None, now)
        .filter(|hold| hold.unit == unit && !hold.amount.is_zero())
        .map(holding)
        .collect();
    all.sort_by_key(|holding| holding.hold.limit_ends);
    all
}

/// The policy's credit is looked for within the forecast. A deposit is found however far ahead it is dated.
fn next_credit(state: &State, account: &Account, unit: Unit, needed: Su, now: Instant) -> Option<NextCredit> {
    let (today, mut going_on) = (state.today(now), account.clone());
    for hold in holds(state, account, None, now) {
        going_on.charges.add(hold.unit, state.calendar.day_of(hold.start), hold.amount);
    }
    let family = account.family();
    let deposited = family.iter().flat_map(|member| member.deposits.values().map(|deposit| deposit.starts));
    let forecast = fold(
        &going_on,
        &state.policies,
        unit,
        Horizon::StartOf(deposited.fold(today.plus_days(FORECAST_DAYS), Day::max)),
    );

    let arrivals = forecast.movements.iter().filter(|(movement, _)| movement.event == LotEvent::Arrival);
    let arrivals = arrivals.map(|(movement, amount)| {
        let inflow = match (movement.lot.origin, movement.kind) {
            (Origin::Period(_) | Origin::Award(..), _) => Inflow::Reallocation,
            (_, LotKind::Converted) => Inflow::Conversion,
            _ => Inflow::Deposit,
        };
        (movement.day, inflow, *amount)
    });
    // A transfer posts for itself, so it is not among the fold's movements.
    let transfers =
        account.received.iter().filter(|lot| lot.unit == unit).map(|lot| (lot.starts, Inflow::Deposit, lot.amount));
    let mut due: Vec<_> = arrivals.chain(transfers).filter(|(day, ..)| *day > today).collect();
    let day = due.iter().map(|(day, ..)| *day).min()?;
    due.retain(|(due_on, ..)| *due_on == day);

    let then = balance(state, &AccountName::NONE, &going_on, unit, Some(day), now);
    let available = then.balance + then.leeway;
    Some(NextCredit {
        day,
        amount: due.iter().map(|(.., amount)| *amount).sum(),
        from: due.iter().map(|(_, inflow, _)| *inflow).collect::<BTreeSet<_>>().into_iter().collect(),
        available,
        covers_job: lacking(needed, available).is_zero(),
    })
}

/// The search for a time limit quotes one user's job on one account some twenty times.
struct AskedOnce<'a, H> {
    history: &'a H,
    ranks: OnceCell<Arc<Ranks>>,
    charged: OnceCell<(Unit, Su)>,
}

impl<'a, H> AskedOnce<'a, H> {
    fn new(history: &'a H) -> Self {
        Self { history, ranks: OnceCell::new(), charged: OnceCell::new() }
    }
}

fn kept<T: Clone, E>(cell: &OnceCell<T>, ask: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    cell.get().cloned().map_or_else(|| ask().map(|answer| cell.get_or_init(|| answer).clone()), Ok)
}

impl<H: History> History for AskedOnce<'_, H> {
    type Error = H::Error;

    fn ranks(&self) -> Result<Arc<Ranks>, H::Error> {
        kept(&self.ranks, || self.history.ranks())
    }

    fn charged(&self, account: &AccountName, user: &Text, unit: Unit, from: Option<Day>) -> Result<Su, H::Error> {
        match kept(&self.charged, || Ok((unit, self.history.charged(account, user, unit, from)?)))? {
            (first, charged) if first == unit => Ok(charged),
            _ => self.history.charged(account, user, unit, from),
        }
    }
}
