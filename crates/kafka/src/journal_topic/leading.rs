//! One turn as the writer: from the fence, through the topic's end, until the turn is lost or the service stops.

use std::time::{Duration, Instant};

use hourbook_engine::{
    Role,
    replica::{Mark, Relay},
};
use hourbook_rules::{Command, NEWEST, Request};
use hourbook_types::Text;

use super::{
    Trouble,
    election::{Member, Turn},
    following::Following,
    outlet::Sent,
    replicator::Work,
};
use crate::client::{POLL_WAIT, SURVEY_EVERY};

/// A writer loses its turn when the broker that leads its group dies, and is given it again within this time.
const GRACE: Duration = Duration::from_secs(30);

impl Work {
    /// Why a folder that has read all of the topic must leave the writing to another.
    pub(super) fn unfitness(&self, following: &Following) -> Option<Trouble> {
        let (size, role) = (self.service.engine.state().seq, self.service.engine.role());
        if size < following.replica.promised() {
            return Some(Trouble::HalfFilled(following.replica.promised()));
        }
        // Another may have acknowledged more since. Of a topic that was made anew, no standby can know that it wrote last.
        let is_made_anew = following.was_known && following.replica.confirmed() == 0;
        let may_fill = role.is_writer() || role == Role::Standby { wrote_last: true } && !is_made_anew;
        (following.lacking() > 0 && !may_fill).then(|| Trouble::Lacks(following.replica.confirmed() + 1))
    }

    /// Returns only when the service stops, or with why it writes no more.
    pub(super) fn lead(&self, following: &mut Following, member: &Member) -> Result<(), Trouble> {
        let engine = &self.service.engine;
        // Its first entry would be an upgrade, at which a standby of an earlier release would have to stop.
        if engine.state().version < NEWEST && member.common_version(&self.topic.writer) < NEWEST {
            return Err(Trouble::OlderMember);
        }
        engine.await_lease();
        let mut outlet = self.topic.take_over(following, &self.service, Some(member.clone()))?;
        self.unfitness(following).map_or(Ok(()), Err)?;
        following.fill(&mut outlet)?;
        if engine.role() == (Role::Standby { wrote_last: false }) {
            let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
            let reason = Text::fitted(&format!("the journal topic's group chose the standby on {host}"));
            following.promote(&mut outlet, &engine.stand(&promotion(Text::fitted("system:standby"), reason))?)?;
            engine.set_role(Role::Standby { wrote_last: true })?;
        } else {
            // It proves that the turn was still this member's after the fence.
            outlet.commit(&mut std::iter::empty(), &mut std::iter::empty())?;
        }
        let sent = outlet.sent.clone();
        // A standby's clients look for the next writer themselves.
        engine.hold_lease(Box::new(outlet), if engine.role().is_standby() { Duration::ZERO } else { GRACE });
        following.notes.iter().try_for_each(|notes| engine.notes().share(|name| notes.lacks(name)))?;
        tracing::info!(entries = engine.state().seq, topic = self.topic.name, "writing");
        self.publish(following, true);

        let (mut surveyed_at, mut watched) = (Instant::now(), Watched::default());
        while !self.is_finishing() {
            if let Some(cause) = engine.lease_obstacle() {
                return Err(Trouble::Deposed(cause));
            }
            if member.turn() != Turn::Ours {
                return Err(Trouble::Deposed("it has lost touch with the writers' group".into()));
            }
            std::thread::sleep(POLL_WAIT);
            if surveyed_at.elapsed() >= SURVEY_EVERY {
                match self.watch(following, &sent, &mut watched) {
                    // The group, or the next commit, says whether this writer is the one that is cut off.
                    Err(trouble) if trouble.may_pass() => self.publish_trouble(&trouble),
                    watched => watched.map(|()| self.publish(following, true))?,
                }
                surveyed_at = Instant::now();
            }
        }
        Ok(())
    }

    /// A writer that commits is told when it is fenced. An idle one looks at what has come after its last entry.
    fn watch(
        &self,
        following: &mut Following,
        sent: &parking_lot::Mutex<Sent>,
        watched: &mut Watched,
    ) -> Result<(), Trouble> {
        let (engine, ours) = (&self.service.engine, sent.lock().offsets.clone());
        following.journal.survey()?;
        let end = following.journal.offsets.end;
        if end < ours.start {
            return Err(Trouble::Shrunk);
        }
        if std::mem::replace(&mut watched.ours, ours.end) == ours.end && end > ours.end.max(watched.through) {
            following.journal.seek(ours.end)?;
            let term = engine.state().term_of(u64::MAX);
            while following.journal.unread_messages() > 0 {
                following.journal.read(POLL_WAIT, |key, _| match serde_json::from_slice::<Mark>(key) {
                    Ok(mark) if mark.term > term => Err(Trouble::Deposed("another writer has taken over".into())),
                    _ => Ok(()),
                })?;
            }
            following.journal.rest()?;
            watched.through = end;
        }
        let had_notes = following.notes.is_some();
        if self.inspect(following)? && !had_notes {
            sent.lock().notes = Some(Default::default());
            following.notes.iter_mut().try_for_each(|notes| notes.tail.rest())?;
            engine.notes().share(|_| true)?;
        }
        Ok(())
    }
}

/// Offsets, as of the last look.
#[derive(Default)]
struct Watched {
    ours: i64,
    through: i64,
}

pub fn promotion(actor: Text, reason: Text) -> Request {
    let writer = uuid::Builder::from_random_bytes(rand::random()).into_uuid();
    Request { actor, source: None, command: Command::Promote { writer, reason } }
}
