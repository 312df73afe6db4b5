//! A dry run: the real rules on a scratch copy of whatever it touches.

use std::sync::Arc;

use hourbook_rules::{Request, State};
use hourbook_types::RunRecord;

use crate::{
    Answer, Clock, Engine, Error, Outcome, Release, ShiftCheck,
    books::Decider,
    shared::Shared,
    shift::offsets,
    views::{History, Live, Store},
};

pub struct DryRun {
    decider: Decider,
    clock: Clock,
    release: Release,
}

impl Live for Arc<Shared> {
    fn with<T>(&self, read: impl Fn(&mut History, &Store) -> Result<T, Error>) -> Result<T, Error> {
        Ok(self.read(|books| read(&mut books.decider.history, &books.decider.store))?.value)
    }
}

impl Engine {
    pub fn rehearse(&self) -> Result<DryRun, Error> {
        let store = Store::scratch(&self.folder().scratch(), self.shared.cache_percent)?;
        let decider = Decider { state: State::clone(&self.state()), history: History::over(&self.shared), store };
        Ok(DryRun { decider, clock: self.shared.clock.clone(), release: self.shared.release })
    }

    /// A dry run of requests that may be booked at this very time, in which each counts exactly once.
    ///
    /// A rehearsal's state is from its start and its history from later, so it would take a run that was booked in
    /// between for a duplicate, and yet lack its charge. What two tries in a row find was there before the second.
    pub fn foresee(&self, requests: &[Request]) -> Result<Answer<(State, Vec<Outcome>)>, Error> {
        let mut found_before = None;
        loop {
            let mut rehearsal = self.rehearse()?;
            let (seq, outcomes) = (rehearsal.state().seq, rehearsal.submit(requests)?);
            let entries = outcomes.iter().map(|outcome| outcome.as_ref().ok()?.appended());
            let found = Some(Vec::from_iter(entries.map(|entry| entry.map(|entry| (entry.kind, entry.mends().len())))));
            if self.state().seq == seq || found == found_before {
                return Ok(Answer { seq, value: (rehearsal.decider.state, outcomes) });
            }
            found_before = found;
        }
    }
}

impl DryRun {
    pub fn submit(&mut self, requests: &[Request]) -> Result<Vec<Outcome>, Error> {
        let now = (self.clock)();
        if let Some((_, upgraded)) = self.release.prelude(&self.decider.state, now) {
            self.decider.state = upgraded;
        }
        let step = |request| {
            let outcome = self.decider.decide(request, now, &self.release.limits)?;
            self.decider.step(outcome)
        };
        requests.iter().map(step).collect()
    }

    pub fn check_shift(&mut self, check: &mut ShiftCheck, reports: &[RunRecord]) -> Result<(), Error> {
        check.note(reports, offsets(&mut self.decider, reports)?);
        Ok(())
    }

    pub fn state(&self) -> &State {
        &self.decider.state
    }
}
