//! The books of money, kept between requests. Only the first after a start reads the whole journal.

use std::sync::Arc;

use hourbook_core::{
    calendar::Day,
    money::{Bookkeeper, MonthBooks},
    state::State,
};
use hourbook_engine::{Engine, Error};
use parking_lot::Mutex;

#[derive(Default)]
struct Kept {
    /// After the last entry that the keeper has read.
    state: State,
    keeper: Bookkeeper,
    /// All months, as of that entry and this day.
    drawn: Option<(Day, Arc<[MonthBooks]>)>,
}

#[derive(Default)]
pub struct Books(Mutex<Option<Kept>>);

impl Books {
    /// At least those that were closed by entry `through`.
    pub fn closed_months(&self, engine: &Engine, through: u64) -> Result<Vec<MonthBooks>, Error> {
        self.after(engine, through, |kept| kept.keeper.closed_months())
    }

    /// The closed months and the open ones, and the entry that they are drawn from.
    pub fn all_months(&self, engine: &Engine) -> Result<(u64, Arc<[MonthBooks]>), Error> {
        self.after(engine, engine.state().seq, |Kept { state, keeper, drawn }| {
            let today = state.today(engine.now());
            drawn.take_if(|(day, _)| *day != today);
            (state.seq, drawn.get_or_insert_with(|| (today, keeper.all_months(state, today).into())).1.clone())
        })
    }

    /// Catches up, once anyone has asked for the books, so that the next to ask finds little left to read.
    pub fn follow(&self, engine: &Engine) -> Result<(), Error> {
        let is_in_use = self.0.try_lock().is_some_and(|kept| kept.is_some());
        if is_in_use { self.all_months(engine).map(drop) } else { Ok(()) }
    }

    fn after<T>(&self, engine: &Engine, through: u64, read: impl FnOnce(&mut Kept) -> T) -> Result<T, Error> {
        // Held throughout, so that requests which come together share one reading.
        let mut place = self.0.lock();
        // Taken out meanwhile, so that an error or a panic leaves nothing half read.
        let mut kept = place.take().unwrap_or_default();
        if kept.state.seq < through {
            kept.drawn = None;
            kept.state = engine.walk_on(kept.state, through, |state, entry, _| {
                kept.keeper.read(state, entry);
                Ok::<_, Error>(())
            })?;
        }
        let answer = read(&mut kept);
        *place = Some(kept);
        Ok(answer)
    }
}
