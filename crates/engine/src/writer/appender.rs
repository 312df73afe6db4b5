//! Makes durable what the books have taken in, and only then shows it to readers.

use std::{sync::Arc, time::Duration};

use hourbook_journal::{HashedLines, Journal};
use hourbook_rules::State;

use crate::{Error, shared::Shared};

pub(crate) struct Appender {
    pub shared: Arc<Shared>,
    pub journal: Journal,
    pub on_sync: Arc<dyn Fn(Duration) + Send + Sync>,
}

/// Entries that the books have taken in, and the journal has not.
#[derive(Default)]
pub(crate) struct Unsynced {
    pub lines: HashedLines,
    /// After them, if there are any.
    state: Option<State>,
}

impl Unsynced {
    pub fn end_at(&mut self, state: &State) {
        self.state = (!self.lines.is_empty()).then(|| state.clone());
    }
}

impl Appender {
    pub fn append(&mut self, unsynced: &mut Unsynced) -> Result<(), Error> {
        if let Some(state) = unsynced.state.take() {
            let began = std::time::Instant::now();
            self.journal.append_hashed(&unsynced.lines)?;
            (self.on_sync)(began.elapsed());
            // The old state is freed after the lock is, so that no reader waits for that.
            let _old = std::mem::replace(&mut *self.shared.published.write(), Arc::new(state));
        }
        Ok(())
    }
}
