//! The journal as finance reads it: up to a pinned entry.

use std::sync::Arc;

use hourbook_reports::money::Bookkeeper;
use hourbook_rules::{Refusal, State, apply};
use hourbook_types::Day;

use crate::{
    Engine, Error,
    books::Books,
    replay::{replay, stored},
};

/// How far a statement or an export reads.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pin {
    pub seq: u64,
    /// `seq` closed all of the period, so that no later entry can change it.
    pub is_closed: bool,
}

impl Engine {
    /// For the days before `to`, as they were known after entry `as_of`, or are now.
    pub fn pin(&self, to: Option<Day>, as_of: Option<u64>) -> Result<Pin, Error> {
        let state = self.state();
        let known = as_of.unwrap_or(state.seq);
        if !(1..=state.seq).contains(&known) {
            return Err(Refusal::field("as_of", format!("give an entry from 1 to {}", state.seq)).into());
        }
        let close = to.and_then(|to| state.months.closing_entry(to)).filter(|close| *close <= known);
        Ok(Pin { seq: close.unwrap_or(known), is_closed: close.is_some() })
    }

    /// The books of money, with the state that they are up to date with.
    pub fn bookkeeper(&self) -> Result<(Arc<Bookkeeper>, Arc<State>), Error> {
        let both = |Books { decider, .. }: &mut Books| {
            Ok((decider.history.money(&decider.store)?.clone(), decider.state.clone()))
        };
        Ok(self.read(both)?.value)
    }

    /// The ledger as it was after entry `seq`. Unless that is the last, the journal is read up to it.
    pub fn state_at(&self, seq: u64) -> Result<Arc<State>, Error> {
        let (present, mut state) = (self.state(), State::default());
        if seq == present.seq {
            return Ok(present);
        }
        replay(0, stored(self.lines(seq)), |entries| {
            entries.iter().for_each(|entry| apply(&mut state, entry));
            Ok(())
        })?;
        Ok(Arc::new(state))
    }
}
