//! What the use cases, the Kafka feed and the clock share.

mod books;
mod contacts;
mod kept_balances;
pub mod meters;
mod quotas;
mod ranks;
mod side_file;
pub mod sign_ins;

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering},
};

use hourbook_api::{ImportProgress, JournalTopicStatus, KafkaStatus};
use hourbook_engine::{Engine, Error, Folder, Options};
use hourbook_types::Role;
use parking_lot::Mutex;
use tokio::sync::Notify;

#[cfg(test)]
pub(crate) use self::quotas::MAX_TURNS;
pub use self::quotas::{Load, Place};
use self::{
    books::MoneyCache, contacts::Contacts, kept_balances::KeptBalances, meters::Meters, quotas::Quotas,
    ranks::RankCache, sign_ins::SignIns,
};
use crate::{
    access::{self, Caller, Identity, hash_of, login_name, munge::Verifier},
    warnings::Warnings,
};

/// How far one import has got.
pub type Progress = Mutex<Option<ImportProgress>>;

pub struct Service {
    pub engine: Engine,
    /// Proves on the Unix socket that a caller can open the data folder.
    pub local_secret: String,
    /// Set if researchers may sign in by MUNGE.
    pub munge: OnceLock<Arc<Verifier>>,
    pub kafka: Mutex<Option<KafkaStatus>>,
    pub journal_topic: Mutex<Option<JournalTopicStatus>>,
    pub imports: Mutex<Vec<Arc<Progress>>>,
    pub(crate) quotas: Quotas,
    pub balances: KeptBalances,
    pub books: MoneyCache,
    pub ranks: RankCache,
    pub contacts: Contacts,
    pub sign_ins: SignIns,
    pub warnings: Warnings,
    pub meters: Meters,
    /// Held while the signing key is read, made or replaced.
    pub key_turn: Mutex<()>,
    /// Stops the service as a signal would.
    pub must_stop: Notify,
    stopping: AtomicBool,
}

impl Service {
    pub fn open(folder: &Folder) -> Result<Arc<Self>, Error> {
        let on_failure = |error: &Error| {
            // Memory may be ahead of the disk. Only recovery at the next start can say what was written.
            tracing::error!(%error, "a write failed, so the ledger stops");
            std::process::exit(1);
        };
        let meters = Meters::default();
        let syncs = meters.journal_sync_seconds.clone();
        let on_sync = Arc::new(move |took: std::time::Duration| syncs.observe(took.as_secs_f64()));
        Ok(Arc::new(Self {
            engine: Engine::open(folder, Options { on_failure, on_sync, ..Options::default() })?,
            local_secret: access::new_secret(),
            munge: OnceLock::new(),
            kafka: Mutex::default(),
            journal_topic: Mutex::default(),
            imports: Mutex::default(),
            quotas: Quotas::default(),
            balances: KeptBalances::default(),
            books: MoneyCache::default(),
            ranks: RankCache::default(),
            contacts: Contacts::new(folder),
            sign_ins: SignIns::new(folder),
            warnings: Warnings::new(folder),
            meters,
            key_turn: Mutex::default(),
            must_stop: Notify::new(),
            stopping: AtomicBool::new(false),
        }))
    }

    /// `local_user` is the user at the other end of the Unix socket, if the request came by it.
    pub fn identify(&self, bearer: &str, local_user: Option<u32>) -> Option<Caller> {
        // Only hashes are compared, so timing tells nothing about a secret.
        let hash = hash_of(bearer);
        match local_user.filter(|_| hash == hash_of(&self.local_secret)) {
            Some(user) => Some(Caller::program(login_name(user), Role::Admin)),
            None => Identity::Token(hash).caller(&self.engine.state(), self.engine.now()),
        }
    }

    pub fn begin_stopping(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }
}
