//! Fairshare for quotes, kept until the ledger or the day changes: working it out reads every account's usage.

use std::sync::Arc;

use hourbook_engine::{Engine, Error};
use hourbook_reports::quote::Ranks;
use hourbook_rules::State;
use hourbook_types::Day;
use parking_lot::Mutex;

struct Kept {
    seq: u64,
    day: Day,
    ranks: Arc<Ranks>,
}

/// The present has a place of its own, so that a question about another day does not push it out.
#[derive(Default)]
pub struct RankCache {
    present: Mutex<Option<Kept>>,
    dated: Mutex<Option<Kept>>,
}

impl RankCache {
    pub fn get(&self, engine: &Engine, state: &State, at: Option<Day>) -> Result<Arc<Ranks>, Error> {
        let day = at.unwrap_or(state.today(engine.now()));
        // Held throughout, so that quotes which come together share one computation.
        let mut kept = if at.is_some() { &self.dated } else { &self.present }.lock();
        if let Some(kept) = kept.as_ref().filter(|kept| kept.seq >= state.seq && kept.day == day) {
            return Ok(kept.ranks.clone());
        }
        let answer = engine.fairshare(&state.policies.on(day).fairshare, at)?;
        Ok(kept.insert(Kept { seq: answer.seq, day, ranks: Arc::new(Ranks::new(answer.value)) }).ranks.clone())
    }
}
