//! Who is signed in. Sessions live in memory, so a restart signs everyone out.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use hourbook_app::access::{Identity, hash_of};
use hourbook_types::{Digest, Text};
use parking_lot::Mutex;

use super::{Sent, Trouble, cookies::random_word};

const MAX_IDLE: Duration = Duration::from_secs(2 * 3_600);
const MAX_LIFE: Duration = Duration::from_secs(12 * 3_600);
const MAX_SESSIONS: usize = 10_000;
/// So that nobody can sign everyone else out by signing in again and again.
const MAX_SESSIONS_EACH: usize = 20;

const FORMS_REMEMBERED: usize = 20;

/// What the page after a form shows, once.
pub(super) enum Flash {
    Notice(String),
    /// A notice, and the words and address of a link after it.
    Linked(String, &'static str, String),
    /// A notice with something to copy.
    Secret(String, String),
    Refused(Sent, Trouble),
    /// A notice about a form that was only checked, and so keeps what was typed.
    Checked(Sent, String),
}

#[derive(Clone)]
pub(super) struct Session {
    pub key: Digest,
    /// Only what was proved. What it allows is worked out for each request.
    pub identity: Identity,
    pub csrf: String,
}

struct Kept {
    session: Session,
    actor: Text,
    began: Instant,
    used: Instant,
    flash: Option<Flash>,
    /// The latest forms that were acted on, each as its content, its nonce and the ledger's time.
    taken: VecDeque<(Digest, String, hourbook_types::Instant)>,
}

impl Kept {
    fn is_live(&self, now: Instant) -> bool {
        now - self.used < MAX_IDLE && now - self.began < MAX_LIFE
    }
}

/// By the hash of the cookie, so that the time of a look-up tells nothing.
#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<Digest, Kept>>);

impl Sessions {
    /// Gives the cookie's value. At a limit, the session that has been idle longest ends.
    pub fn begin(&self, identity: Identity, actor: Text, now: Instant) -> String {
        let mut all = self.0.lock();
        all.retain(|_, kept| kept.is_live(now));
        let has_most = all.values().filter(|kept| kept.actor == actor).count() >= MAX_SESSIONS_EACH;
        if has_most || all.len() >= MAX_SESSIONS {
            let rivals = all.values().filter(|kept| !has_most || kept.actor == actor);
            if let Some(idlest) = rivals.min_by_key(|kept| kept.used).map(|kept| kept.session.key) {
                all.remove(&idlest);
            }
        }
        let id = random_word();
        let session = Session { key: hash_of(&id), identity, csrf: random_word() };
        all.insert(session.key, Kept { session, actor, began: now, used: now, flash: None, taken: VecDeque::new() });
        id
    }

    pub fn resume(&self, id: &str, now: Instant) -> Option<Session> {
        let mut all = self.0.lock();
        let kept = all.get_mut(&hash_of(id)).filter(|kept| kept.is_live(now))?;
        kept.used = now;
        Some(kept.session.clone())
    }

    pub fn end(&self, key: &Digest) {
        self.0.lock().remove(key);
    }

    /// A secret that nobody has seen stays: a double click must not replace a new token with the refusal of its repeat.
    pub fn leave_flash(&self, key: &Digest, flash: Flash) {
        if let Some(kept) = self.0.lock().get_mut(key)
            && !matches!((&kept.flash, &flash), (Some(Flash::Secret(..)), Flash::Refused(..) | Flash::Checked(..)))
        {
            kept.flash = Some(flash);
        }
    }

    pub fn note_taken(&self, key: &Digest, content: Digest, nonce: &str, at: hourbook_types::Instant) {
        if let Some(kept) = self.0.lock().get_mut(key) {
            kept.taken.push_front((content, nonce.into(), at));
            kept.taken.truncate(FORMS_REMEMBERED);
        }
    }

    /// When another form with this content was acted on. The same form is booked once anyway, by its nonce.
    pub fn taken_before(&self, key: &Digest, content: Digest, nonce: &str) -> Option<hourbook_types::Instant> {
        let all = self.0.lock();
        let (_, earlier_nonce, at) = all.get(key)?.taken.iter().find(|taken| taken.0 == content)?;
        (earlier_nonce != nonce).then_some(*at)
    }

    pub fn take_flash(&self, key: &Digest) -> Option<Flash> {
        self.0.lock().get_mut(key)?.flash.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn begin(sessions: &Sessions, login: &str, now: Instant) -> String {
        sessions.begin(Identity::Person(Text::fitted(login)), Text::fitted(login), now)
    }

    #[test]
    fn a_session_ends_when_idle_and_however_busy() {
        let (sessions, start) = (Sessions::default(), Instant::now());
        let (idle, busy) = (begin(&sessions, "ines", start), begin(&sessions, "ines", start));
        let after = |hours: u64| start + Duration::from_secs(hours * 3_600);
        assert!((1..12).all(|hours| sessions.resume(&busy, after(hours)).is_some()));
        assert!(sessions.resume(&busy, after(12)).is_none());
        assert!(sessions.resume(&idle, after(2)).is_none());
    }

    #[test]
    fn signing_in_again_and_again_ends_only_ones_own_sessions() {
        let (sessions, start) = (Sessions::default(), Instant::now());
        let other = begin(&sessions, "omar", start);
        let own: Vec<_> = (1..=25).map(|n| begin(&sessions, "ines", start + Duration::from_secs(n))).collect();
        let is_live = |id: &String| sessions.resume(id, start + Duration::from_secs(30)).is_some();
        assert_eq!(own.iter().position(is_live), Some(5));
        assert!(is_live(&other));
    }
}
