//! The thread that keeps a service's journal level with the topic, writes when it is its turn,
//! and ends the service if they have parted.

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
    Error, Folder, Options, Role,
    replica::{Mark, Mismatch, Pieces},
};

use super::{
    JournalTopic, Trouble,
    election::{Election, Turn},
    following::Following,
    tail::Tail,
};
use crate::client::{POLL_WAIT, RETRY_AFTER, SURVEY_EVERY};

/// How long a writer holds back its start for the topic's word on whether it still is the writer. Kafka takes 9 seconds
/// to replace a leader that has died.
const FIRST_LOOK_TIMEOUT: Duration = Duration::from_secs(20);
/// After so long without an answer, new clients are made, since the brokers may come back as another cluster.
const PATIENCE: Duration = Duration::from_secs(20);
/// After a turn that failed, so that another standby is given the next.
const STAND_BACK: Duration = Duration::from_secs(2);
const INSPECT_EVERY: Duration = Duration::from_secs(60);
const CONNECTING: &str = "connecting";
const FINISH_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Replicator {
    finishing: Arc<AtomicBool>,
    ended: mpsc::Receiver<anyhow::Result<()>>,
}

impl Replicator {
    /// The folder's role says whether it writes, stands by or follows. A writer's returns once the topic has been read
    /// to its end, or has proved out of reach.
    pub fn start(topic: JournalTopic, service: Arc<Service>) -> anyhow::Result<Self> {
        let (finishing, (end, ended), (looked, first_look)) = (Arc::default(), mpsc::channel(), mpsc::channel());
        let (role, name) = (service.engine.role(), topic.name.parse()?);
        let trouble = Some(CONNECTING.into());
        *service.journal_topic.lock() =
            Some(JournalTopicStatus { topic: name, trouble, confirmed: 0, lag: 0, warnings: Vec::new() });
        if role.may_write() {
            service.engine.await_lease();
        }
        service.is_catching_up.store(role.is_standby(), Ordering::Relaxed);
        let work = Work {
            topic: Arc::new(topic),
            service,
            finishing: Arc::clone(&finishing),
            looked,
            inspected: Default::default(),
        };
        std::thread::Builder::new().name("journal-topic".into()).spawn(move || {
            let kept = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work.run()));
            let kept = kept.unwrap_or_else(|_| Err(anyhow!("a bug stopped the work on the journal topic")));
            work.service.engine.deny_lease(kept.as_ref().err().map_or("it is stopping".into(), ToString::to_string));
            _ = end.send(kept);
            work.service.must_stop.notify_one();
        })?;
        if role.is_writer() && first_look.recv_timeout(FIRST_LOOK_TIMEOUT) == Err(mpsc::RecvTimeoutError::Disconnected)
        {
            ended.recv()??;
        }
        Ok(Self { finishing, ended })
    }

    /// Once the ledger is closed. An error says why the topic ended the service.
    pub fn finish(self) -> anyhow::Result<()> {
        self.finishing.store(true, Ordering::SeqCst);
        self.ended.recv_timeout(FINISH_TIMEOUT).unwrap_or(Ok(()))
    }
}

pub(super) struct Work {
    pub topic: Arc<JournalTopic>,
    pub service: Arc<Service>,
    finishing: Arc<AtomicBool>,
    /// Hears when the topic has been read to its end, or cannot be for now.
    looked: mpsc::Sender<()>,
    /// When the topics' settings were last looked at, and whether there was one for notes.
    inspected: std::cell::Cell<Option<(Instant, bool)>>,
}

impl Work {
    pub fn is_finishing(&self) -> bool {
        self.finishing.load(Ordering::SeqCst)
    }

    fn run(&self) -> anyhow::Result<()> {
        let engine = &self.service.engine;
        while !self.is_finishing() {
            let mut election = None;
            let Err(trouble) = self.attend(&mut election) else {
                election.into_iter().for_each(Election::leave);
                break;
            };
            // Before it leaves the group, so that no write is taken after that.
            engine.deny_lease(self.topic.explain(&trouble));
            let had_turn = election.take().is_some_and(|election| election.member.turn() == Turn::Ours);
            match trouble {
                Trouble::Mismatch(Mismatch::Ledger(Error::Stopped)) => break,
                Trouble::Mismatch(Mismatch::Ledger(
                    Error::DiskFull | Error::Io { .. } | Error::Clock(_) | Error::Unrelayed(_) | Error::InDoubt(_),
                )) => {}
                Trouble::Mismatch(mismatch) => return Err(self.give_up(&mismatch)),
                _ => {}
            }
            self.publish_trouble(&trouble);
            if !trouble.may_pass() {
                _ = self.looked.send(());
            }
            std::thread::sleep(if had_turn && !engine.role().is_writer() { STAND_BACK } else { RETRY_AFTER });
        }
        Ok(())
    }

    /// Follows the topic and, once it is level and may write, stands for the writer's turn. It ends with the service.
    fn attend(&self, election: &mut Option<Election>) -> Result<(), Trouble> {
        let (engine, role) = (&self.service.engine, self.service.engine.role());
        let mut following = Following::attach(&self.topic, &self.service, role.is_writer())?;
        let (mut surveyed_at, mut answered_at) = (Instant::now(), Instant::now());
        self.inspect(&mut following)?;
        while !self.is_finishing() {
            self.tolerate_notes(&mut following, Following::read)?;
            let turn = election.as_ref().map(|election| election.member.turn());
            if turn == Some(Turn::Ours) {
                return self.lead(&mut following, &election.as_ref().expect("it has the turn").member);
            }
            if surveyed_at.elapsed() >= SURVEY_EVERY {
                match self.tolerate_notes(&mut following, Following::survey).and_then(|()| self.inspect(&mut following))
                {
                    // The question may have waited behind a slow fetch.
                    Err(Trouble::Broker(_)) if following.unread_messages() > 0 => {}
                    Err(trouble) if trouble.may_pass() && answered_at.elapsed() < PATIENCE => {
                        engine.deny_lease(self.topic.explain(&trouble));
                        self.publish_trouble(&trouble);
                    }
                    surveyed => answered_at = surveyed.map(|_| Instant::now())?,
                }
                surveyed_at = Instant::now();
            }
            let is_answered = answered_at.elapsed() < 2 * SURVEY_EVERY && following.journal.has_fetched;
            self.publish(
                &following,
                is_answered && !role.is_writer() && (!role.may_write() || turn == Some(Turn::Theirs)),
            );
            if following.unread_messages() > 0 || !following.journal.has_fetched {
                continue;
            }
            _ = self.looked.send(());
            // Every revocation since the backup has come by the topic.
            if role.is_standby() && following.lacking() == 0 {
                self.service.confirm_restored_tokens()?;
            }
            self.service.is_catching_up.store(false, Ordering::Relaxed);
            match (turn, self.unfitness(&following)) {
                _ if !role.may_write() => {}
                (_, Some(trouble)) => {
                    *election = None;
                    engine.deny_lease(self.topic.explain(&trouble));
                    self.publish_trouble(&trouble);
                }
                (None | Some(Turn::Lost), None) => {
                    if role.is_writer() {
                        engine.await_lease();
                    }
                    *election = Some(Election::join(&self.topic)?);
                }
                (Some(Turn::Denied), None) => return Err(Trouble::GroupDenied(self.topic.writer.clone())),
                (Some(Turn::Theirs), None) if role.is_writer() => {
                    engine.deny_lease(self.topic.explain(&Trouble::Occupied));
                    self.publish_trouble(&Trouble::Occupied);
                }
                (Some(Turn::Theirs), None) => {
                    engine.deny_lease(
                        "another machine writes, and `hourbook entries --kind promotion` names the last to take over"
                            .into(),
                    );
                }
                (Some(Turn::Unknown | Turn::Ours), None) => {}
            }
        }
        Ok(())
    }

    /// A follower needs no right to the notes, and goes on without them.
    fn tolerate_notes<'a>(
        &self,
        following: &mut Following<'a>,
        step: impl FnOnce(&mut Following<'a>) -> Result<(), Trouble>,
    ) -> Result<(), Trouble> {
        match step(following) {
            Err(Trouble::Notes(trouble)) if !trouble.may_pass() && self.service.engine.role() == Role::Follower => {
                following.notes = None;
                Ok(())
            }
            done => done,
        }
    }

    /// Looks for the topic of notes, makes it if need be, and now and then names what is amiss with either topic.
    /// Returns whether there is one for notes.
    pub fn inspect(&self, following: &mut Following) -> Result<bool, Trouble> {
        let (last, may_write) = (self.inspected.get(), self.service.engine.role().may_write());
        let is_due = last.is_none_or(|(at, _)| at.elapsed() >= INSPECT_EVERY);
        if following.notes.is_none() && (may_write || is_due || last.is_some_and(|(_, had_notes)| had_notes)) {
            self.tolerate_notes(following, Following::attach_notes)?;
        }
        if following.notes.is_none() && may_write && is_due && self.topic.make_notes_topic().is_ok() {
            // The brokers hear of a new topic a moment after its maker does.
            for _ in 0..20 {
                following.attach_notes()?;
                if following.notes.is_some() {
                    break;
                }
                std::thread::sleep(POLL_WAIT);
            }
        }
        let has_notes = following.notes.is_some();
        if is_due || last.is_some_and(|(_, had_notes)| had_notes != has_notes) {
            self.inspected.set(Some((Instant::now(), has_notes)));
            let (topic, service) = (self.topic.clone(), self.service.clone());
            let naming = std::thread::spawn(move || name_risks(&topic, &service, has_notes, may_write));
            // Only the start waits for it, since a broker that is down would hold up a takeover.
            last.is_none().then(|| naming.join());
        }
        Ok(has_notes)
    }

    fn give_up(&self, mismatch: &Mismatch) -> anyhow::Error {
        let (engine, cause) = (&self.service.engine, format!("journal topic {}: {mismatch}", self.topic.name));
        let stop_writing = |role| {
            if let Err(error) = engine.set_role(role) {
                tracing::error!(%error, "the folder could not be marked as one that writes no more");
            }
        };
        let remedy = match mismatch {
            Mismatch::OtherLedger { .. } => {
                "give this ledger a topic of its own or, to copy that one, start from an empty folder"
            }
            Mismatch::Overtaken { .. } => {
                "follow it from an empty folder to read them, and give this writer a new journal topic"
            }
            Mismatch::Ledger(_) if engine.role().is_writer() => "mend that, and start it again",
            Mismatch::Copy => {
                stop_writing(Role::Restored);
                "start it with --standby or --follow or, if the original is lost, run `hourbook promote`"
            }
            _ if engine.role().is_writer() => {
                stop_writing(Role::Retired { cause: cause.clone() });
                "this folder writes no more; `hourbook serve` with --standby or --follow takes it back unless it has \
                 entries that the topic lacks: then keep it for those, and start from an empty one"
            }
            Mismatch::Gap { .. } => "restore a newer backup into an empty folder, and start from there",
            _ => "keep this folder for any entries that only it has, and start from an empty one",
        };
        anyhow!("{cause}; {remedy}")
    }

    /// A trouble stands until all is proven to work, so that one which lasts does not come and go with each try.
    pub fn publish(&self, following: &Following, is_proven: bool) {
        let mut status = self.service.journal_topic.lock();
        let Some(status) = status.as_mut() else { return };
        (status.confirmed, status.lag) = match self.service.engine.writes() {
            true => (self.service.engine.state().seq, 0),
            false => (following.replica.confirmed(), following.journal.unread_messages().max(following.lacking())),
        };
        if status.trouble.take_if(|_| is_proven).is_some() {
            tracing::info!(topic = self.topic.name, "attached to the journal topic");
        }
    }

    /// Logs a trouble when it begins, not at each try.
    pub fn publish_trouble(&self, trouble: &Trouble) {
        let mut status = self.service.journal_topic.lock();
        let Some(status) = status.as_mut() else { return };
        if status.trouble.as_ref().is_none_or(|before| !before.contains(&trouble.to_string())) {
            tracing::warn!("{}", status.trouble.insert(self.topic.explain(trouble)));
        }
    }
}

fn name_risks(topic: &JournalTopic, service: &Service, has_notes: bool, may_write: bool) {
    let mut warnings = topic.risks(has_notes && may_write);
    warnings.extend((may_write && !has_notes).then(|| {
        format!(
            "contacts and the record of warnings reach no other machine, since there is no topic {}; make it, with one \
             partition, cleanup.policy=compact and max.compaction.lag.ms=86400000",
            topic.notes
        )
    }));
    if let Some(status) = service.journal_topic.lock().as_mut() {
        warnings.iter().filter(|it| !status.warnings.contains(it)).for_each(|warning| tracing::warn!("{warning}"));
        status.warnings = warnings;
    }
}

impl JournalTopic {
    /// Makes a follower's folder, as soon as the topic has the ledger's first entry.
    pub fn begin_following(&self, folder: &Folder) -> anyhow::Result<()> {
        let mut said = String::new();
        loop {
            match self.copy_first_entry(folder) {
                Ok(()) => return Ok(folder.keep_journal_topic(&self.name)?),
                Err(Trouble::Mismatch(Mismatch::Gap { seq, .. })) => bail!(
                    "journal topic {}: it begins at entry {seq}; `hourbook restore` a backup first, and start from there",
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
        let (mut tail, mut pieces, mut is_begun) =
            (Tail::attach(&self.connector, &self.name)?, Pieces::default(), false);
        tail.seek(0)?;
        while !is_begun {
            if tail.unread_messages() == 0 {
                return Err(Trouble::Empty);
            }
            tail.read(POLL_WAIT, |key, bytes| {
                let (Ok(mark), Some(bytes)) = (&serde_json::from_slice::<Mark>(key), bytes) else { return Ok(()) };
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
