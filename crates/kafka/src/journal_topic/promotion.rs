//! Makes a folder the writer by hand. It fences whoever writes now, whatever the group says.

use std::time::{Duration, Instant};

use anyhow::bail;
use hourbook_app::service::Service;
use hourbook_engine::{Role, replica::Candidacy};
use hourbook_rules::Request;

use super::{JournalTopic, Trouble, election::Member, following::Following, outlet::Outlet};
use crate::client::RETRY_AFTER;

const MAX_LOST_RACES: usize = 4;
/// Well past the time that Kafka takes to replace a leader that has died.
const BROKER_TIMEOUT: Duration = Duration::from_secs(45);

impl JournalTopic {
    /// First copies all that the topic has. Returns the promotion's entry.
    pub fn promote(&self, service: &Service, promotion: &Request) -> anyhow::Result<u64> {
        let (engine, mut lost_races, mut sent, mut troubled_since) = (&service.engine, 0, None, None);
        engine.deny_lease("it is being promoted".into());
        loop {
            let size = engine.state().seq;
            let trouble = match self.stand(service, promotion, &mut sent) {
                Ok(seq) => return Ok(engine.set_role(Role::Promoted).map(|()| seq)?),
                Err(trouble) => trouble,
            };
            troubled_since.take_if(|_| engine.state().seq > size);
            let is_late = troubled_since.get_or_insert_with(Instant::now).elapsed() > BROKER_TIMEOUT;
            lost_races += usize::from(matches!(trouble, Trouble::Deposed(_)));
            if is_late
                || lost_races == MAX_LOST_RACES
                || !(trouble.may_pass() || matches!(trouble, Trouble::Deposed(_)))
            {
                let doubt = ". The old writer may have seen the promotion and stopped, so promote again";
                bail!("{}{}", self.explain(&trouble), if sent.is_some() && trouble.may_pass() { doubt } else { "" });
            }
            std::thread::sleep(RETRY_AFTER);
        }
    }

    /// `sent` is the last try's promotion, which may have reached the topic although its answer was lost.
    fn stand(&self, service: &Service, promotion: &Request, sent: &mut Option<Candidacy>) -> Result<u64, Trouble> {
        let (engine, mut following) = (&service.engine, Following::attach(self, service, false)?);
        following.attach_notes()?;
        following.catch_up()?;
        if following.replica.confirmed() == 0 && !following.was_known {
            return Err(Trouble::Strange);
        }
        let mut outlet = self.take_over(&mut following, service, None)?;
        if let Some(sent) = sent.as_ref()
            && engine.has_won(sent)?
        {
            return Ok(sent.mark.seq);
        }
        // A backup may be ahead of the topic, where the promotion would then follow a gap.
        following.fill(&mut outlet)?;
        let candidacy = sent.insert(engine.stand(promotion)?);
        following.promote(&mut outlet, candidacy).map(|()| candidacy.mark.seq)
    }

    /// Fences the last writer, and only then reads the topic to its end, which can no longer move.
    pub(super) fn take_over(
        &self,
        following: &mut Following,
        service: &Service,
        member: Option<Member>,
    ) -> Result<Outlet, Trouble> {
        let outlet = Outlet::fence(self, service.engine.state().ledger.to_string(), member)?;
        if following.notes.is_none() {
            following.attach_notes()?;
        }
        following.catch_up()?;
        let mut sent = outlet.sent.lock();
        sent.offsets = following.journal.next_offset..following.journal.next_offset;
        sent.notes = following.notes.as_ref().map(|notes| notes.inventory().clone());
        drop(sent);
        Ok(outlet)
    }
}
