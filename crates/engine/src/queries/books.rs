//! The journal as finance reads it: up to a pinned entry, each entry with the day it is booked on.

use hourbook_reports::money::Bookkeeper;
use hourbook_rules::{Entry, Refusal, State, apply};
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

    /// Gives `each` the entries up to `through`, each with the state after it and its booking day, and returns the last
    /// state. It takes no lock, and its memory does not grow with runs.
    pub fn walk<E: From<Error>>(
        &self,
        through: u64,
        mut each: impl FnMut(&State, &Entry, Day) -> Result<(), E>,
    ) -> Result<State, E> {
        let (mut state, mut failure) = (State::default(), None);
        let replayed = replay(0, stored(self.lines(through)), |entries| {
            failure = entries.iter().find_map(|entry| {
                apply(&mut state, entry);
                each(&state, entry, state.booking_day(entry)).err()
            });
            if failure.is_some() { Err(Error::Stopped) } else { Ok(()) }
        });
        failure.map_or(replayed.map(|()| state).map_err(E::from), Err)
    }

    /// The books of money, with the state that they are up to date with.
    pub fn bookkeeper(&self) -> Result<(Bookkeeper, State), Error> {
        let both = |Books { decider, .. }: &mut Books| {
            Ok((decider.history.money.read(&decider.store, &())?.clone(), decider.state.clone()))
        };
        Ok(self.read(both)?.value)
    }

    /// The ledger as it was after entry `seq`.
    pub fn state_at(&self, seq: u64) -> Result<State, Error> {
        let state = self.state();
        if seq == state.seq { Ok(State::clone(&state)) } else { self.walk(seq, |_, _, _| Ok(())) }
    }
}
