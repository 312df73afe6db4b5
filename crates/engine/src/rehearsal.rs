//! A dry run: the real rules on a scratch copy of whatever it touches.

use std::sync::Arc;

use hourbook_reports::{
    caps::CappedUse,
    money::{Bookkeeper, Priced},
};
use hourbook_rules::{Decision, Request, State};
use hourbook_types::RunRecord;

use crate::{
    Engine, Error, Outcome, books::Books, decider::Decider, queries::capped_use, repeats::Screening, shared::Shared,
};

pub struct DryRun {
    decider: Decider,
    /// The ledger as the dry run found it.
    base: Books,
    live: Arc<Shared>,
}

/// The ledger as it is, and as it would be after some requests.
pub struct Foresight {
    pub booked: Arc<State>,
    /// Of `booked`.
    pub capped_use: CappedUse,
    pub foreseen: Arc<State>,
    pub outcomes: Vec<Outcome>,
}

impl Engine {
    pub fn rehearse(&self) -> Result<DryRun, Error> {
        DryRun::of(&self.shared)
    }

    /// A dry run of requests that may be booked at this very time, in which each counts exactly once.
    pub fn foresee(&self, requests: &[Request]) -> Result<Foresight, Error> {
        let now = self.now();
        self.rehearse()?.mending(|rehearsal| {
            let (capped_use, outcomes) = (capped_use(&mut rehearsal.base, now)?, rehearsal.try_submit(requests)?);
            let [booked, foreseen] = [&rehearsal.base.decider, &rehearsal.decider].map(|decider| decider.state.clone());
            Ok(Foresight { booked, capped_use, foreseen, outcomes })
        })
    }
}

impl DryRun {
    fn of(live: &Arc<Shared>) -> Result<Self, Error> {
        let base = Books::clone(&*live.books()?);
        let mut decider = base.decider.clone();
        decider.store = decider.store.overlay(&live.folder.scratch());
        Ok(Self { decider, base, live: live.clone() })
    }

    /// Has damaged views rebuilt. It then begins again, unless that would lose what it has taken before.
    fn mending<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let is_fresh = self.decider.state.seq == self.base.state().seq;
        let cause = match work(self) {
            Err(Error::Views(cause)) => cause,
            done => return done,
        };
        self.live.have_rebuilt(&self.base, cause)?;
        if !is_fresh {
            return Err(Error::views("they were damaged, and have been rebuilt; try again"));
        }
        *self = Self::of(&self.live)?;
        work(self)
    }

    pub fn submit(&mut self, requests: &[Request]) -> Result<Vec<Outcome>, Error> {
        self.mending(|rehearsal| rehearsal.try_submit(requests))
    }

    fn try_submit(&mut self, requests: &[Request]) -> Result<Vec<Outcome>, Error> {
        let (now, release) = (self.live.read_clock().0, self.live.release);
        if let Some((_, upgraded)) = release.prelude(&self.decider.state, now).filter(|_| !requests.is_empty()) {
            self.decider.state = Arc::new(upgraded);
        }
        let step = |request| {
            let outcome = self.decider.decide(None, request, now, &release.limits)?;
            outcome.iter().filter_map(Decision::appended).try_for_each(|entry| self.decider.step(entry))?;
            Ok(outcome)
        };
        requests.iter().map(step).collect()
    }

    pub fn screen(&mut self, screening: &mut Screening, reports: &[&RunRecord]) -> Result<(), Error> {
        self.mending(|Self { decider, base, .. }| screening.take(decider, base, reports))
    }

    /// For a close, which then prices only the accounts that have changed since `priced` was last lent.
    pub fn submit_with(&mut self, requests: &[Request], priced: &mut Priced) -> Result<Vec<Outcome>, Error> {
        self.decider.history.priced = Some(std::mem::take(priced));
        let outcomes = self.submit(requests);
        *priced = self.decider.history.priced.take().unwrap_or_default();
        outcomes
    }

    /// The books of money, as they would be.
    pub fn bookkeeper(&mut self) -> Result<Arc<Bookkeeper>, Error> {
        self.mending(|Self { decider, .. }| decider.history.money(&decider.store).cloned())
    }

    pub fn state(&self) -> &Arc<State> {
        &self.decider.state
    }
}
