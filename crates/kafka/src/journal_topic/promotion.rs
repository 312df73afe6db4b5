//! Makes a follower the writer, by an entry that the topic's order decides on.

use std::time::{Duration, Instant};

use anyhow::bail;
use hourbook_engine::{
    Engine,
    replica::{Candidacy, Replica},
};
use hourbook_rules::Request;

use super::{JournalTopic, Trouble, link::Link};
use crate::client::RETRY_AFTER;

const MAX_LOST_RACES: usize = 4;
/// For a writer that is still alive to read the promotion that came too late, and stop.
const PAUSE: Duration = Duration::from_secs(1);
/// Well past the time that Kafka takes to replace a leader that has died.
const BROKER_TIMEOUT: Duration = Duration::from_secs(45);

impl JournalTopic {
    /// First copies all that the topic has. Returns the promotion's entry.
    pub fn promote(&self, engine: &Engine, promotion: &Request) -> anyhow::Result<u64> {
        let mut lost_races = 0;
        let mut sent = None;
        let mut troubled_since = None;
        while lost_races < MAX_LOST_RACES {
            let size = engine.state().seq;
            match self.stand(engine, promotion, &mut sent) {
                Ok(Some(seq)) => return Ok(seq),
                Ok(None) => {
                    lost_races += 1;
                    std::thread::sleep(PAUSE);
                }
                Err(trouble) => {
                    troubled_since.take_if(|_| engine.state().seq > size);
                    let since = troubled_since.get_or_insert_with(Instant::now);
                    if !trouble.may_pass() || since.elapsed() > BROKER_TIMEOUT {
                        let doubt = ". The old writer may have seen the promotion and stopped, so promote again";
                        let may_be_seen = sent.is_some() && trouble.may_pass();
                        bail!("{}{}", self.explain(&trouble), if may_be_seen { doubt } else { "" });
                    }
                    std::thread::sleep(RETRY_AFTER);
                }
            }
        }
        bail!("another writer keeps sending to the journal topic {}; stop it, and try again", self.name)
    }

    /// `sent` is the last try's promotion, which may have reached the topic although its answer was lost.
    fn stand(
        &self,
        engine: &Engine,
        promotion: &Request,
        sent: &mut Option<Candidacy>,
    ) -> Result<Option<u64>, Trouble> {
        let (mut link, mut replica) = (Link::attach(self, engine.state().seq)?, Replica::new(engine)?);
        catch_up(&mut link, &mut replica)?;
        if replica.confirmed() == 0 && !self.is_known_to(engine.folder())? {
            return Err(Trouble::Strange);
        }
        // A backup may be ahead of the topic, where the promotion would then follow a gap.
        while replica.confirmed() < engine.state().seq {
            link.send_lacking(&mut replica, engine.state().seq)?;
            catch_up(&mut link, &mut replica)?;
        }
        if let Some(seq) = self.take_over(engine, sent.as_ref())? {
            return Ok(Some(seq));
        }
        let candidacy = sent.insert(engine.stand(promotion)?);
        link.send(candidacy.mark, &candidacy.line)?;
        link.survey()?;
        catch_up(&mut link, &mut replica)?;
        self.take_over(engine, sent.as_ref())
    }

    fn take_over(&self, engine: &Engine, sent: Option<&Candidacy>) -> Result<Option<u64>, Trouble> {
        let Some(candidacy) = sent else { return Ok(None) };
        engine.folder().keep_journal_topic(self.name.as_str())?;
        Ok(engine.take_over(candidacy)?.then_some(candidacy.mark.seq))
    }
}

fn catch_up(link: &mut Link, replica: &mut Replica) -> Result<(), Trouble> {
    while link.unread_messages() > 0 {
        link.read_into(replica)?;
    }
    Ok(())
}
