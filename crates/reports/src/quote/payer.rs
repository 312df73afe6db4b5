//! The account and user of a quote, and the rules about them that hold wherever the job runs.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeMap,
    sync::Arc,
};

use hourbook_rules::{
    State,
    balance::{balance, holds},
    credit::{account::Account, holds::Hold},
};
use hourbook_types::{AccountName, Day, Label, Policy, Su, Text, Unit};

use super::{History, JobRequest, Objection, Occasion, Ranks, TimeLimit, places::Unstated, trial::Trial};
use crate::caps::{Cap, cap_of};

pub(super) struct Payer<'a, H> {
    pub state: &'a State,
    pub occasion: &'a Occasion,
    pub day: Day,
    pub policy: &'a Policy,
    pub unstated: Unstated,
    pub name: &'a AccountName,
    pub account: Option<&'a Account>,
    purses: RefCell<BTreeMap<Unit, Purse>>,
    history: &'a H,
    ranks: OnceCell<Arc<Ranks>>,
    running: OnceCell<Vec<(&'a AccountName, &'a Hold)>>,
}

/// What a job may draw on, in one unit.
#[derive(Clone, Copy, Default)]
pub(super) struct Purse {
    pub available: Su,
    cap: Option<Cap>,
}

pub(super) fn kind_under<'a>(policy: &'a Policy, account: Option<&'a Account>) -> Option<&'a Label> {
    let given = account.and_then(|account| account.registration.as_ref()?.kind.as_ref());
    given.or(policy.credit.default_kind.as_ref())
}

impl<'a, H: History> Payer<'a, H> {
    pub fn new(state: &'a State, name: &'a AccountName, occasion: &'a Occasion, history: &'a H) -> Self {
        let name = state.resolve(name);
        let day = occasion.at.unwrap_or(state.today(occasion.now));
        Self {
            state,
            occasion,
            day,
            policy: state.policies.on(day),
            unstated: Unstated::default(),
            name,
            account: state.accounts.get(name).map(Arc::as_ref),
            purses: RefCell::default(),
            history,
            ranks: OnceCell::new(),
            running: OnceCell::new(),
        }
    }

    pub fn purse(&self, unit: Unit) -> Result<Purse, H::Error> {
        let Some(account) = self.account else { return Ok(Purse::default()) };
        if let Some(known) = self.purses.borrow().get(&unit) {
            return Ok(*known);
        }
        let Occasion { user, at, now } = self.occasion;
        let balance = balance(self.state, self.name, account, unit, *at, *now);
        let charged = |user: &Text, from| self.history.charged(self.name, user, unit, from);
        let cap = cap_of(account, &balance, user.as_ref(), holds(self.state, account, *at, *now), charged)?;
        Ok(*self.purses.borrow_mut().entry(unit).or_insert(Purse { available: balance.spendable(), cap }))
    }

    pub fn available(&self, unit: Unit) -> Result<Su, H::Error> {
        let Purse { available, cap } = self.purse(unit)?;
        Ok(cap.map_or(available, |cap| available.min(cap.left())))
    }

    pub fn ranks(&self) -> Result<&Ranks, H::Error> {
        if let Some(ranks) = self.ranks.get() {
            return Ok(ranks);
        }
        let ranks = self.history.ranks()?;
        Ok(self.ranks.get_or_init(|| ranks))
    }

    /// The jobs of every account.
    pub fn running(&self) -> &[(&'a AccountName, &'a Hold)] {
        self.running.get_or_init(|| {
            let (state, Occasion { at, now, .. }) = (self.state, self.occasion);
            let busy = state.accounts.iter().filter(|(_, account)| !account.holds.is_empty());
            busy.flat_map(|(name, account)| holds(state, account, *at, *now).map(move |hold| (name, hold))).collect()
        })
    }

    pub fn kind(&self) -> Option<&Label> {
        kind_under(self.policy, self.account)
    }

    /// The reasons that no change to the job would answer.
    pub fn bars(&self) -> Vec<String> {
        let name = self.name;
        let account = match self.state.account(name) {
            Ok(account) => account,
            Err(unknown) => return vec![format!("The job cannot be charged: {unknown}")],
        };
        let mut reasons = Vec::new();
        if let Some(closing) = account.closing.filter(|_| account.is_closed(self.day)) {
            reasons.push(format!("Account {name} was closed on {}; use another account.", closing.day));
        }
        if let Some(why) = self.state.why_frozen(account, self.day) {
            reasons.push(format!("Account {name} is frozen ({why}); ask the centre to unfreeze it."));
        }
        let is_stranger = |user: &&Text| !account.admits(user);
        if let Some(user) = self.occasion.user.as_ref().filter(|_| account.is_members_only()).filter(is_stranger) {
            reasons.push(format!("{user} is not a member of account {name}; ask its owner to have them added."));
        }
        reasons
    }

    pub fn shortfalls(&self, job: &JobRequest, trial: &Trial) -> Result<Vec<Objection>, H::Error> {
        let Trial { cost, unit, minutes, .. } = *trial;
        let Purse { available, cap } = self.purse(unit)?;
        let (name, mut found) = (self.name, Vec::new());
        let mut object = |left: Su, reason: String| {
            let covered = left.millionths().max(0) * i128::from(minutes) / cost.millionths().max(1);
            let shorter = u32::try_from(covered).ok().filter(|minutes| *minutes > 0).map(TimeLimit::Minutes);
            found.push(Objection { reason, mended: shorter.map(|time| job.with(|job| job.time = Some(time))) });
        };
        let needs = format!("The job needs {cost} {unit} for its whole time limit");
        if self.policy.admission.needs_credit && self.account.is_some() && cost > available.max(Su::ZERO) {
            let remedy = "ask for less time or fewer resources, or add credit";
            object(available, format!("{needs}, and account {name} has {available} available; {remedy}."));
        }
        if let Some((cap, left)) = cap.map(|cap| (cap.most, cap.left())).filter(|(_, left)| cost > Su::ZERO.max(*left))
        {
            let (left, remedy) = (left.max(Su::ZERO), "ask for less, or for a higher cap");
            object(left, format!("{needs}, and {left} is left of the user's cap of {cap} on {name}; {remedy}."));
        }
        Ok(found)
    }
}
