//! A dry run: the real rules on a scratch copy of whatever it touches.

use std::sync::Arc;

use hourbook_reports::{
    caps::CappedUse,
    money::{Bookkeeper, Priced},
};
use hourbook_rules::{Request, State};
use hourbook_types::RunRecord;

use crate::{
    Engine, Error, Outcome,
    books::Decider,
    repeats::{Screening, sightings},
    shared::Shared,
    views::{History, Live, Store},
};

pub struct DryRun {
    decider: Decider,
    live: Arc<Shared>,
}

/// The ledger as it is, and as it would be after some requests.
pub struct Foresight {
    pub booked: State,
    /// Of `booked`.
    pub capped_use: CappedUse,
    pub foreseen: State,
    pub outcomes: Vec<Outcome>,
}

impl Live for Arc<Shared> {
    fn with<T>(&self, read: impl Fn(&mut History, &Store) -> Result<T, Error>) -> Result<T, Error> {
        Ok(self.read(|books| read(&mut books.decider.history, &books.decider.store))?.value)
    }
}

impl Engine {
    pub fn rehearse(&self) -> Result<DryRun, Error> {
        self.rehearse_from(State::clone(&self.state()))
    }

    fn rehearse_from(&self, state: State) -> Result<DryRun, Error> {
        let store = Store::scratch(&self.folder().scratch(), self.shared.cache_percent)?;
        let decider = Decider { state, history: History::over(&self.shared), store };
        Ok(DryRun { decider, live: self.shared.clone() })
    }

    /// A dry run of requests that may be booked at this very time, in which each counts exactly once.
    ///
    /// A rehearsal's state is from its start and its history from later, so it would take a run that was booked in
    /// between for a duplicate, and yet lack its charge. What two tries in a row find was there before the second.
    pub fn foresee(&self, requests: &[Request]) -> Result<Foresight, Error> {
        let mut found_before = None;
        loop {
            let (booked, capped_use) = self.state_with_capped_use()?;
            if requests.is_empty() {
                return Ok(Foresight { foreseen: booked.clone(), booked, capped_use, outcomes: Vec::new() });
            }
            let mut rehearsal = self.rehearse_from(booked.clone())?;
            let outcomes = rehearsal.submit(requests)?;
            let entries = outcomes.iter().map(|outcome| outcome.as_ref().ok()?.appended());
            let found = Some(Vec::from_iter(entries.map(|entry| entry.map(|entry| (entry.kind, entry.mends().len())))));
            if self.state().seq == booked.seq || found == found_before {
                return Ok(Foresight { booked, capped_use, foreseen: rehearsal.decider.state, outcomes });
            }
            found_before = found;
        }
    }
}

impl DryRun {
    pub fn submit(&mut self, requests: &[Request]) -> Result<Vec<Outcome>, Error> {
        let (now, release) = (self.live.read_clock().0, self.live.release);
        if let Some((_, upgraded)) = release.prelude(&self.decider.state, now) {
            self.decider.state = upgraded;
        }
        let step = |request| {
            let outcome = self.decider.decide(request, now, &release.limits)?;
            self.decider.step(outcome)
        };
        requests.iter().map(step).collect()
    }

    pub fn screen(&mut self, screening: &mut Screening, reports: &[RunRecord]) -> Result<(), Error> {
        screening.take(&self.live, reports, |witness| sightings(&mut self.decider, reports, witness))
    }

    /// For a close, which then prices only the accounts that have changed since `priced` was last lent.
    pub fn submit_with(&mut self, requests: &[Request], priced: &mut Priced) -> Result<Vec<Outcome>, Error> {
        self.decider.history.priced = Some(std::mem::take(priced));
        let outcomes = self.submit(requests);
        *priced = self.decider.history.priced.take().unwrap_or_default();
        outcomes
    }

    /// The books of money, as they would be.
    pub fn bookkeeper(&mut self) -> Result<&Bookkeeper, Error> {
        self.decider.history.money.read(&self.decider.store, &())
    }

    pub fn state(&self) -> &State {
        &self.decider.state
    }
}
