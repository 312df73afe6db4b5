//! Each caller's share of the service, so that a greedy or slow one holds up only their own requests.

use std::{collections::HashMap, sync::Arc};

use hourbook_api::ErrorCode;
use hourbook_types::Text;
use parking_lot::RwLock;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Error, Result};

/// Of one caller's, from admission until the last byte of the answer is sent.
const MAX_REQUESTS: usize = 128;
/// Of those, how many are being worked on. The others wait.
pub const MAX_TURNS: usize = 4;
/// Of all callers'. One may have half of them. An export has two threads and a copy of the state.
const MAX_EXPORTS: usize = 4;
const MAX_UPLOADS: usize = 16;
/// Of each heavy load, how many are being worked on for all callers together.
const MAX_HEAVY: usize = 2;

/// What a use case takes of the service.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Load {
    /// It reads only the state, and briefly, so it needs no thread of its own.
    Instant,
    /// It may wait for the writer or the disk.
    Blocking,
    /// It may read much of the journal.
    Journal,
    /// It takes its turn at the books of money. A crowd of these would otherwise hold every thread.
    Books,
    Export,
    Import,
}

pub struct Quotas {
    /// Keyed by the name in the journal, so that more tokens or sessions give a person no more capacity.
    callers: RwLock<HashMap<Text, Arc<Quota>>>,
    uploads: Arc<Semaphore>,
    exports: Arc<Semaphore>,
    journal: Arc<Semaphore>,
    books: Arc<Semaphore>,
    imports: Arc<Semaphore>,
}

struct Quota {
    requests: Arc<Semaphore>,
    turns: Arc<Semaphore>,
    exports: Arc<Semaphore>,
    uploads: Arc<Semaphore>,
}

/// A request's part of its caller's quota.
pub struct Place(Vec<OwnedSemaphorePermit>);

fn semaphore(permits: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(permits))
}

impl Default for Quotas {
    fn default() -> Self {
        let [uploads, exports, journal, books, imports] =
            [MAX_UPLOADS, MAX_EXPORTS, MAX_HEAVY, MAX_HEAVY, MAX_HEAVY].map(semaphore);
        Self { callers: RwLock::default(), uploads, exports, journal, books, imports }
    }
}

impl Default for Quota {
    fn default() -> Self {
        let [requests, turns, exports, uploads] =
            [MAX_REQUESTS, MAX_TURNS, MAX_EXPORTS / 2, MAX_UPLOADS / 2].map(semaphore);
        Self { requests, turns, exports, uploads }
    }
}

impl Quotas {
    /// A place and a turn. It fails only past a limit.
    pub(crate) async fn admit(&self, actor: &Text, load: Load) -> Result<(Place, Option<OwnedSemaphorePermit>)> {
        let known = self.callers.read().get(actor).cloned();
        let quota = known.unwrap_or_else(|| self.callers.write().entry(actor.clone()).or_default().clone());
        let own = |places, max: usize, what: &str| {
            take(places, ErrorCode::TooManyRequests, || {
                format!("you have {max} {what} under way, the most for one caller; try again when one has ended")
            })
        };
        let mut place = Place(vec![own(&quota.requests, MAX_REQUESTS, "requests")?]);
        if load == Load::Export {
            place.0.push(own(&quota.exports, MAX_EXPORTS / 2, "exports")?);
        }
        if load == Load::Import {
            place.0.push(own(&quota.uploads, MAX_UPLOADS / 2, "imports")?);
            let crowded = || format!("{MAX_UPLOADS} imports are under way or waiting; try again later");
            place.0.push(take(&self.uploads, ErrorCode::TooManyRequests, crowded)?);
            // Imports take turns among themselves, and would keep their caller from asking how far they have got.
            return Ok((place, None));
        }
        Ok((place, quota.turns.clone().acquire_owned().await.ok()))
    }

    /// A turn among all callers, if the load needs one.
    pub(crate) async fn wait_for(&self, load: Load) -> Option<OwnedSemaphorePermit> {
        let turns = match load {
            Load::Journal => &self.journal,
            Load::Books => &self.books,
            Load::Import => &self.imports,
            Load::Instant | Load::Blocking | Load::Export => return None,
        };
        turns.clone().acquire_owned().await.ok()
    }

    /// For an export that needs a thread of its own.
    pub(crate) fn export_place(&self) -> Result<OwnedSemaphorePermit> {
        take(&self.exports, ErrorCode::Unavailable, || {
            format!("{MAX_EXPORTS} exports are under way, which is the most; try again when one has ended")
        })
    }
}

fn take(places: &Arc<Semaphore>, code: ErrorCode, detail: impl FnOnce() -> String) -> Result<OwnedSemaphorePermit> {
    places.clone().try_acquire_owned().map_err(|_| Error::new(code, detail()))
}
