//! The open months' money, kept between requests. A new run changes only its own account's.

use std::sync::Arc;

use hourbook_engine::{Engine, Error};
use hourbook_reports::money::{MonthBooks, Priced};
use hourbook_types::Day;
use parking_lot::Mutex;

type Months = Arc<[MonthBooks]>;

#[derive(Default)]
struct Kept {
    priced: Priced,
    /// All months, as of that entry and day.
    drawn: Option<((u64, Day), Months)>,
}

#[derive(Default)]
pub struct MoneyCache {
    open: Mutex<Kept>,
    /// Of the close that was last rehearsed. People look at one several times before they make it.
    pub rehearsed: Mutex<Priced>,
}

impl MoneyCache {
    /// The closed months and the open ones, and the entry that they are drawn from.
    pub fn all_months(&self, engine: &Engine) -> Result<(u64, Months), Error> {
        // Held throughout, so that requests which come together share one drawing.
        let Kept { priced, drawn } = &mut *self.open.lock();
        let (bookkeeper, state) = engine.bookkeeper()?;
        let today = state.today(engine.now());
        drawn.take_if(|(as_of, _)| *as_of != (state.seq, today));
        let draw = || ((state.seq, today), bookkeeper.all_months(&state, today, priced).into());
        Ok((state.seq, drawn.get_or_insert_with(draw).1.clone()))
    }
}
