//! Makes a follower the writer, by an entry that the topic's order decides on.

use std::time::Duration;

use anyhow::{anyhow, bail};
use hourbook_core::command::Request;
use hourbook_engine::{Engine, replica::Replica};

use super::{JournalTopic, Trouble, link::Link};

const MOST_TRIES: usize = 4;
/// For a writer that is still alive to read the promotion that came too late, and stop.
const PAUSE: Duration = Duration::from_secs(1);

impl JournalTopic {
    /// First copies all that the topic has. Returns the promotion's entry.
    pub fn promote(&self, engine: &Engine, promotion: &Request) -> anyhow::Result<u64> {
        for _ in 0..MOST_TRIES {
            match self.stand(engine, promotion).map_err(|trouble| anyhow!(self.explain(&trouble)))? {
                Some(seq) => return Ok(seq),
                None => std::thread::sleep(PAUSE),
            }
        }
        bail!("another writer keeps sending to the journal topic {}; stop it, and try again", self.name)
    }

    fn stand(&self, engine: &Engine, promotion: &Request) -> Result<Option<u64>, Trouble> {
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
        let candidacy = engine.stand(promotion)?;
        link.send(candidacy.mark, &candidacy.line)?;
        link.survey()?;
        catch_up(&mut link, &mut replica)?;
        engine.folder().keep_journal_topic(self.name.as_str())?;
        Ok(engine.take_over(&candidacy)?.then_some(candidacy.mark.seq))
    }
}

fn catch_up(link: &mut Link, replica: &mut Replica) -> Result<(), Trouble> {
    while link.unread_messages() > 0 {
        link.read_into(replica)?;
    }
    Ok(())
}
