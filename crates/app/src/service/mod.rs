//! What the use cases, the Kafka feed and the clock share.

mod books;
mod contacts;
mod kept_balances;
mod kept_lists;
pub(crate) mod mailed;
pub mod meters;
pub(crate) mod parts;
mod quotas;
mod ranks;
mod restored_tokens;
mod side_file;
pub mod sign_ins;

use std::os::unix::fs::MetadataExt;
use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicU64, Ordering},
};

use hourbook_api::{ImportProgress, JournalTopicStatus, KafkaStatus};
use hourbook_engine::{Engine, Error, Folder, Note, Options, files, system_uptime};
use hourbook_types::{Role, is_login};
use parking_lot::Mutex;
use tokio::sync::Notify;

#[cfg(test)]
pub(crate) use self::quotas::MAX_TURNS;
pub use self::quotas::{Load, Place};
use self::{
    books::MoneyCache, contacts::Contacts, kept_balances::KeptBalances, kept_lists::KeptLists, meters::Meters,
    parts::Parts, quotas::Quotas, ranks::RankCache, restored_tokens::RestoredTokens, sign_ins::SignIns,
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
    pub lists: KeptLists,
    pub books: MoneyCache,
    pub ranks: RankCache,
    pub contacts: Contacts,
    pub sign_ins: SignIns,
    pub(crate) restored_tokens: RestoredTokens,
    pub(crate) parts: Parts,
    /// How many runs the live feeds have brought that are known on another cluster.
    pub namesakes: AtomicU64,
    pub warnings: Warnings,
    pub meters: Meters,
    /// Held while the signing key is read, made or replaced.
    pub key_turn: Mutex<()>,
    /// Held while anything changes what is owed on an invoice.
    pub(crate) payment_turn: Mutex<()>,
    /// Held while invoices and statements are mailed.
    pub(crate) mail_turn: Mutex<()>,
    /// A standby that has just started, and has yet to read the journal topic to its end.
    pub is_catching_up: AtomicBool,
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
        let options = Options { uptime: Some(Arc::new(system_uptime)), on_failure, on_sync, ..Options::default() };
        let engine = Engine::open(folder, options)?;
        Ok(Arc::new(Self {
            local_secret: access::new_secret(),
            munge: OnceLock::new(),
            kafka: Mutex::default(),
            journal_topic: Mutex::default(),
            imports: Mutex::default(),
            quotas: Quotas::default(),
            balances: KeptBalances::default(),
            lists: KeptLists::default(),
            books: MoneyCache::default(),
            ranks: RankCache::default(),
            contacts: Contacts::new(engine.notes()),
            sign_ins: SignIns::new(engine.notes()),
            restored_tokens: RestoredTokens::read(folder)?,
            parts: Parts::new(folder),
            namesakes: AtomicU64::new(0),
            warnings: Warnings::new(engine.notes()),
            meters,
            key_turn: Mutex::default(),
            payment_turn: Mutex::default(),
            mail_turn: Mutex::default(),
            must_stop: Notify::new(),
            is_catching_up: AtomicBool::new(false),
            stopping: AtomicBool::new(false),
            engine,
        }))
    }

    /// `local_user` is the user at the other end of the Unix socket, if the request came by it. The folder's secret may
    /// be followed by the login of whoever ran `sudo`.
    pub fn identify(&self, bearer: &str, local_user: Option<u32>) -> Option<Caller> {
        // Only hashes are compared, so timing tells nothing about a secret.
        let (secret, behind_sudo) = bearer.split_once(' ').unwrap_or((bearer, ""));
        let Some(user) = local_user.filter(|_| hash_of(secret) == hash_of(&self.local_secret)) else {
            return self.caller(&Identity::Token(hash_of(bearer)));
        };
        // Root and the folder's owner could forge the journal itself. Another admin must not act in a colleague's name.
        let owner = self.engine.folder().path().metadata().ok().map(|folder| folder.uid());
        let person = behind_sudo.parse().ok().filter(|_| is_login(behind_sudo) && (user == 0 || Some(user) == owner));
        Some(Caller { is_at_folder: true, ..Caller::program(person.unwrap_or_else(|| login_name(user)), Role::Admin) })
    }

    /// None for a token that is unknown, expired, revoked or off.
    pub fn caller(&self, identity: &Identity) -> Option<Caller> {
        let state = self.engine.state();
        // A restored role may have been taken away since, just as a token may.
        let without_roles = match identity {
            Identity::Bound(binding) if self.restored_tokens.are_waiting() => {
                Some(Identity::OnCluster(binding.user.clone()))
            }
            _ => None,
        };
        let caller = without_roles.as_ref().unwrap_or(identity).caller(&state, self.engine.now())?;
        caller.token.is_none_or(|hash| !self.restored_tokens.is_off(&state.tokens[&hash])).then_some(caller)
    }

    /// Those that the writer has sent.
    pub fn take_notes(&self, notes: impl IntoIterator<Item = Note>) -> Result<(), Error> {
        for name in self.engine.notes().take(notes)? {
            match name.as_str() {
                files::CONTACTS => self.contacts.read_again(),
                files::SIGN_INS => self.sign_ins.read_again(),
                files::WARNINGS => self.warnings.record.read_again(),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn confirm_restored_tokens(&self) -> Result<(), Error> {
        if self.restored_tokens.are_waiting() { self.restored_tokens.confirm() } else { Ok(()) }
    }

    pub fn begin_stopping(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }
}
