//! Who has had which warning, in `warnings.json`. It holds no address and no secret.
//!
//! The journal could not rebuild it, so it is not a view; and it can forget a person, so it is not in the journal.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
};

use hourbook_api::{Channel, Delivery};
use hourbook_engine::{Error, Note, Notes, files, sha256};
use hourbook_reports::warnings::{KafkaWatch, Warning};
use hourbook_types::{DAY_SECONDS, Day, Instant, Text};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

/// After it was last due, or last tried. Over a year, so that a balance that hovers is not reported twice in a period.
const KEPT_DAYS: i32 = 400;
const MAX_WAIT_SECONDS: i64 = 3_600;
const PERSON: &str = "person:";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RecipientId(String);

impl RecipientId {
    pub fn email(address: &str) -> Self {
        Self::hashed("email", &address.to_lowercase())
    }

    pub fn webhook(url: &str) -> Self {
        Self::hashed("webhook", url)
    }

    pub fn person(user: &Text) -> Self {
        Self(format!("{PERSON}{user}"))
    }

    fn hashed(channel: &str, address: &str) -> Self {
        Self(format!("{channel}:{}", hex::encode(&sha256(&[address.as_bytes()]).0[..8])))
    }
}

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    /// By key.
    warnings: BTreeMap<String, Told>,
    recipients: BTreeMap<RecipientId, Tries>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Told {
    last_due: Day,
    to: BTreeSet<RecipientId>,
}

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
struct Tries {
    last_success: Option<Instant>,
    last_failure: Option<Instant>,
    cause: Option<String>,
    failures: u32,
    /// A restart, which may have mended the settings, tries at once.
    #[serde(skip)]
    next_try: Option<Instant>,
}

impl Sent {
    pub fn has_had(&self, id: &RecipientId, warning: &Warning) -> bool {
        self.warnings.get(&warning.key).is_some_and(|told| told.to.contains(id))
    }

    pub fn is_ready(&self, id: &RecipientId, now: Instant, digest_seconds: u32) -> bool {
        self.recipients.get(id).is_none_or(|tries| {
            // A clock that was set back must not silence anyone for long.
            tries.last_success.is_none_or(|last| (now - last).abs() >= digest_seconds.into())
                && tries.next_try.is_none_or(|next| !(1..=MAX_WAIT_SECONDS).contains(&(next - now)))
        })
    }

    pub fn failures(&self, id: &RecipientId) -> u32 {
        self.recipients.get(id).map_or(0, |tries| tries.failures)
    }

    /// It differs for each recipient, and after each of their digests.
    pub fn occasion(&self, id: &RecipientId) -> String {
        let last = self.recipients.get(id).and_then(|tries| tries.last_success);
        format!("{} {}", id.0, last.map_or(0, Instant::epoch_seconds))
    }

    pub fn succeeded(&mut self, id: &RecipientId, warnings: &[Warning], now: Instant, today: Day) {
        for warning in warnings {
            let told = self.warnings.entry(warning.key.clone());
            told.or_insert_with(|| Told { last_due: today, to: BTreeSet::new() }).to.insert(id.clone());
        }
        let tries = self.recipients.entry(id.clone()).or_default();
        (tries.last_success, tries.failures, tries.next_try) = (Some(now), 0, None);
    }

    /// The wait doubles with each failure in a row.
    pub fn failed(&mut self, id: &RecipientId, cause: String, now: Instant, first_wait_seconds: u32) {
        let tries = self.recipients.entry(id.clone()).or_default();
        let wait_seconds = (i64::from(first_wait_seconds) << tries.failures.min(16)).min(MAX_WAIT_SECONDS);
        (tries.last_failure, tries.cause) = (Some(now), Some(cause));
        (tries.failures, tries.next_try) = (tries.failures.saturating_add(1), Some(now.plus_seconds(wait_seconds)));
    }

    /// A recipient for whom nothing waits any more is not failing.
    pub fn excuse_all_but(&mut self, waiting: &BTreeSet<&RecipientId>) {
        for (_, tries) in self.recipients.iter_mut().filter(|(id, _)| !waiting.contains(id)) {
            (tries.failures, tries.next_try) = (0, None);
        }
    }

    pub fn prune(&mut self, due: &[Warning], kafka: &KafkaWatch, now: Instant, today: Day) {
        let due = BTreeSet::from_iter(due.iter().map(|warning| &warning.key));
        self.warnings.retain(|key, told| {
            if due.contains(key) {
                told.last_due = today;
                return true;
            }
            today - told.last_due <= KEPT_DAYS && !kafka.has_recovered_from(key)
        });
        let is_recent = |last: Instant| now - last <= i64::from(KEPT_DAYS) * DAY_SECONDS;
        self.recipients.retain(|_, tries| tries.last_success.max(tries.last_failure).is_some_and(is_recent));
    }

    pub fn forget(&mut self, id: &RecipientId) {
        self.recipients.remove(id);
        self.warnings.retain(|_, told| {
            told.to.remove(id);
            !told.to.is_empty()
        });
    }

    /// Each with their login.
    pub fn people(&self) -> impl Iterator<Item = (&RecipientId, &str)> {
        self.recipients.keys().filter_map(|id| Some((id, id.0.strip_prefix(PERSON)?)))
    }

    pub fn delivery(&self, id: &RecipientId, recipient: String, channel: Channel) -> Delivery {
        let Tries { last_success, last_failure, cause, failures, next_try } =
            self.recipients.get(id).cloned().unwrap_or_default();
        Delivery { recipient, channel, last_success, last_failure, cause, failures, next_try }
    }
}

pub struct Record {
    notes: Notes,
    /// Read at first use, which most commands never make.
    copies: Mutex<Option<Copies>>,
    /// Apart, so that the metrics wait for no disk.
    failing: AtomicU64,
}

struct Copies {
    present: Sent,
    /// None if the file is damaged.
    saved: Option<Sent>,
}

impl Record {
    pub fn new(notes: Notes) -> Self {
        Self { notes, copies: Mutex::default(), failing: AtomicU64::new(0) }
    }

    pub fn read<T>(&self, look: impl FnOnce(&Sent) -> T) -> T {
        look(&self.copies().present)
    }

    /// A change that cannot be saved still holds in memory, and is saved with the next.
    pub fn change(&self, alter: impl FnOnce(&mut Sent)) -> Result<(), Error> {
        let Copies { present, saved } = &mut *self.copies();
        alter(present);
        let failing = present.recipients.values().filter(|tries| tries.failures > 0).count();
        self.failing.store(failing as u64, Ordering::Relaxed);
        if saved.as_ref() != Some(present) {
            let bytes = serde_json::to_vec(present).expect("the record has a JSON form");
            self.notes.keep(&Note::File { name: files::WARNINGS.into(), bytes })?;
            *saved = Some(present.clone());
        }
        Ok(())
    }

    /// For when another machine has changed the file.
    pub fn read_again(&self) {
        *self.copies.lock() = None;
    }

    pub fn failing(&self) -> u64 {
        self.failing.load(Ordering::Relaxed)
    }

    fn copies(&self) -> MappedMutexGuard<'_, Copies> {
        MutexGuard::map(self.copies.lock(), |copies| copies.get_or_insert_with(|| self.load()))
    }

    /// To warn twice is better than never again.
    fn load(&self) -> Copies {
        let read = match fs::read(self.path()) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Sent::default()),
            read => read.and_then(|json| Ok(serde_json::from_slice(&json)?)),
        };
        let saved = read.inspect_err(|error| {
            tracing::error!(file = %self.path().display(), %error, "cannot be read, so what is due will be sent again");
        });
        let saved = saved.ok();
        Copies { present: saved.clone().unwrap_or_default(), saved }
    }

    fn path(&self) -> PathBuf {
        self.notes.folder().path().join(files::WARNINGS)
    }
}
