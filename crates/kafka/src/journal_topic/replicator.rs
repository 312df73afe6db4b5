//! The thread that keeps a service's journal and the topic level, and ends the service if they have parted.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    time::{Duration, Instant},
};

use anyhow::{anyhow, bail};
use hourbook_api::JournalTopicStatus;
use hourbook_app::service::Service;
use hourbook_engine::{
    Error, Folder, Options,
    replica::{Mismatch, Pieces, Replica},
};

use super::{JournalTopic, Trouble, link::Link};
use crate::client::{RETRY_AFTER, SURVEY_EVERY};

/// How long a writer holds back its start for the topic's word on whether it still is the writer. Kafka takes 9 seconds
/// to replace a leader that has died.
const FIRST_LOOK_TIMEOUT: Duration = Duration::from_secs(20);
const CONNECTING: &str = "connecting";
/// For relaying the last entries when the service stops.
const FINISH_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Replicator {
    finishing: Arc<AtomicBool>,
    ended: mpsc::Receiver<anyhow::Result<()>>,
}

impl Replicator {
    /// A writer's returns once the topic has been read to its end, or has proved out of reach.
    pub fn start(topic: JournalTopic, service: Arc<Service>) -> anyhow::Result<Self> {
        let (finishing, (end, ended), (looked, first_look)) = (Arc::default(), mpsc::channel(), mpsc::channel());
        let (writes, name) = (service.engine.role().writes(), topic.name.clone());
        let status = JournalTopicStatus { topic: name, trouble: Some(CONNECTING.into()), confirmed: 0, lag: 0 };
        *service.journal_topic.lock() = Some(status);
        let work = Work { topic, service, finishing: Arc::clone(&finishing), looked };
        std::thread::Builder::new().name("journal-topic".into()).spawn(move || {
            let kept = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work.run()));
            _ = end.send(kept.unwrap_or_else(|_| Err(anyhow!("a bug stopped the work on the journal topic"))));
            work.service.must_stop.notify_one();
        })?;
        if writes && first_look.recv_timeout(FIRST_LOOK_TIMEOUT) == Err(mpsc::RecvTimeoutError::Disconnected) {
            ended.recv()??;
        }
        Ok(Self { finishing, ended })
    }

    /// Once the ledger is closed. An error says why the keeper ended the service.
    pub fn finish(self) -> anyhow::Result<()> {
        self.finishing.store(true, Ordering::SeqCst);
        self.ended.recv_timeout(FINISH_TIMEOUT).unwrap_or_else(|_| {
            tracing::warn!("stopping before the journal topic has every entry; the next start sends the rest");
            Ok(())
        })
    }
}

struct Work {
    topic: JournalTopic,
    service: Arc<Service>,
    finishing: Arc<AtomicBool>,
    /// Hears when the topic has been read to its end, or cannot be for now.
    looked: mpsc::Sender<()>,
}

impl Work {
    fn run(&self) -> anyhow::Result<()> {
        let writes = self.service.engine.role().writes();
        loop {
            let Err(trouble) = self.keep_level(writes) else { return Ok(()) };
            match trouble {
                Trouble::Mismatch(Mismatch::Ledger(Error::Stopped)) => return Ok(()),
                Trouble::Mismatch(Mismatch::Ledger(Error::DiskFull)) => {}
                // The entries are safe, and Slurm's messages are still to be booked.
                Trouble::Mismatch(Mismatch::Ledger(_)) if writes => {}
                Trouble::Mismatch(mismatch) => return Err(self.give_up(&mismatch, writes)),
                _ => {}
            }
            self.publish_trouble(&trouble);
            if !trouble.may_pass() {
                _ = self.looked.send(());
            }
            if self.finishing.load(Ordering::SeqCst) {
                if writes {
                    tracing::warn!("the journal topic may lack the last entries; the next start sends them");
                }
                return Ok(());
            }
            std::thread::sleep(RETRY_AFTER);
        }
    }

    fn keep_level(&self, writes: bool) -> Result<(), Trouble> {
        let engine = &self.service.engine;
        let (mut link, mut replica) = (Link::attach(&self.topic, engine.state().seq)?, Replica::new(engine)?);
        let (mut surveyed_at, mut has_looked) = (Instant::now(), false);
        let mut is_noted = self.topic.is_known_to(engine.folder())?;
        loop {
            if !is_noted && replica.confirmed() >= engine.state().term_of(u64::MAX).max(1) {
                engine.folder().keep_journal_topic(self.topic.name.as_str())?;
                is_noted = true;
            }
            // Before the size is read, which no longer grows by then.
            let is_finishing = self.finishing.load(Ordering::SeqCst);
            let (size, unread) = (engine.state().seq, link.unread_messages());
            let lag = if writes { size.saturating_sub(replica.confirmed()) } else { unread };
            self.publish(replica.confirmed(), lag, link.is_proven(writes && lag > 0));
            if unread == 0 && !std::mem::replace(&mut has_looked, true) {
                _ = self.looked.send(());
            }
            if is_finishing && (lag == 0 || !writes) {
                return Ok(());
            }
            if writes && unread == 0 && lag > 0 && link.is_proven(false) {
                link.send_lacking(&mut replica, size)?;
            }
            link.read_into(&mut replica)?;
            if surveyed_at.elapsed() >= SURVEY_EVERY {
                match link.survey() {
                    // The question may have waited behind a slow fetch, which is no reason to read all again.
                    Err(Trouble::Broker(_)) if link.unread_messages() > 0 => {}
                    surveyed => surveyed?,
                }
                surveyed_at = Instant::now();
            }
        }
    }

    fn give_up(&self, mismatch: &Mismatch, writes: bool) -> anyhow::Error {
        let cause = format!("journal topic {}: {mismatch}", self.topic.name);
        let remedy = match mismatch {
            Mismatch::OtherLedger { .. } => "give this ledger a topic of its own",
            Mismatch::Overtaken { .. } => {
                "follow it from an empty folder to read them, and give this writer a new journal topic"
            }
            _ if writes => {
                if let Err(error) = self.service.engine.retire(cause.clone()) {
                    tracing::error!(%error, "the folder could not be marked as retired");
                }
                "this folder writes no more; `hourbook serve --follow` makes it a follower unless it has entries that \
                 the topic lacks: then keep it for those, and follow from an empty one"
            }
            Mismatch::Gap { .. } => "restore a newer backup into an empty folder, and follow from there",
            _ => "keep this folder for any entries that only it has, and follow from an empty one",
        };
        anyhow!("{cause}; {remedy}")
    }

    /// A trouble stands until a link is proven to work, so that one which lasts does not come and go with each try.
    fn publish(&self, confirmed: u64, lag: u64, is_proven: bool) {
        let mut status = self.service.journal_topic.lock();
        let Some(status) = status.as_mut() else { return };
        status.confirmed = confirmed;
        status.lag = lag;
        if status.trouble.take_if(|trouble| is_proven || trouble == CONNECTING).is_some() {
            tracing::info!(topic = %self.topic.name, "attached to the journal topic");
        }
    }

    /// Logs a trouble when it begins, not at each try.
    fn publish_trouble(&self, trouble: &Trouble) {
        let (engine, mut status) = (&self.service.engine, self.service.journal_topic.lock());
        let Some(status) = status.as_mut() else { return };
        if engine.role().writes() {
            status.lag = engine.state().seq.saturating_sub(status.confirmed);
        }
        if status.trouble.as_ref().is_none_or(|before| !before.contains(&trouble.to_string())) {
            tracing::warn!("{}", status.trouble.insert(self.topic.explain(trouble)));
        }
    }
}

impl JournalTopic {
    /// Makes a follower's folder, as soon as the topic has the ledger's first entry.
    pub fn begin_following(&self, folder: &Folder) -> anyhow::Result<()> {
        let mut said = String::new();
        loop {
            match self.copy_first_entry(folder) {
                Ok(()) => return Ok(folder.keep_journal_topic(self.name.as_str())?),
                Err(Trouble::Mismatch(Mismatch::Gap { seq, .. })) => bail!(
                    "journal topic {}: it begins at entry {seq}; `hourbook restore` a backup first, and follow from there",
                    self.name
                ),
                Err(trouble @ Trouble::Mismatch(_)) => bail!(self.explain(&trouble)),
                Err(trouble) if trouble.to_string() == said => {}
                Err(trouble) => {
                    tracing::warn!("{}", self.explain(&trouble));
                    said = trouble.to_string();
                }
            }
            std::thread::sleep(RETRY_AFTER);
        }
    }

    fn copy_first_entry(&self, folder: &Folder) -> Result<(), Trouble> {
        let (mut link, mut pieces, mut is_begun) = (Link::attach(self, 0)?, Pieces::default(), false);
        while !is_begun {
            if link.unread_messages() == 0 {
                return Err(Trouble::Empty);
            }
            link.read(|mark, bytes| {
                if !is_begun && mark.seq != 1 {
                    return Err(Mismatch::Gap { seq: mark.seq, size: 0 }.into());
                }
                if !is_begun && let Some(line) = pieces.join(mark, bytes) {
                    folder.begin_following(mark, line, &Options::default())?;
                    is_begun = true;
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
