//! A dry run: the real rules on a scratch copy of whatever it touches.

use hourbook_core::{command::Request, state::State};

use crate::{
    Engine, Error, Outcome,
    books::Decider,
    engine::Clock,
    views::{History, run_index::RunIndex},
};

pub struct Rehearsal {
    decider: Decider,
    clock: Clock,
}

impl Engine {
    pub fn rehearse(&self) -> Result<Rehearsal, Error> {
        let shared = self.shared.clone();
        let runs = RunIndex::over(Box::new(move |key| {
            let mut books = shared.books.lock();
            let Decider { history, store, .. } = &mut books.as_mut().ok_or(Error::Stopped)?.decider;
            history.runs.pages.read(store, key).cloned()
        }));
        let decider =
            Decider::scratch(State::clone(&self.state()), History::with_runs(runs), &self.folder().scratch())?;
        Ok(Rehearsal { decider, clock: self.shared.clock.clone() })
    }
}

impl Rehearsal {
    pub fn submit(&mut self, requests: &[Request]) -> Result<Vec<Outcome>, Error> {
        let now = (self.clock)();
        requests.iter().map(|request| self.decider.step(request, now)).collect()
    }

    pub fn state(&self) -> &State {
        &self.decider.state
    }
}
