//! Keeps a folder level with the journal topic and its notes.
//!
//! A message's value is a line of the journal, or a piece of a long one, and its key is the mark.

use std::time::Duration;

use hourbook_app::service::Service;
use hourbook_engine::replica::{Candidacy, Mark, Mismatch, Relay, Replica};

use super::{JournalTopic, Trouble, notes::NoteReader, outlet::Outlet, tail::Tail};
use crate::client::POLL_WAIT;

/// Past all that a replaced writer of the first release can have sent after a promotion.
const LOOK_BACK_MESSAGES: i64 = 5_000;
/// What is sent in one transaction to a topic that lacks entries.
const FILL_BYTES: usize = 16 << 20;

pub struct Following<'a> {
    topic: &'a JournalTopic,
    service: &'a Service,
    pub journal: Tail<'a>,
    pub replica: Replica<'a>,
    /// `None` while there is no such topic, or a follower may not read it.
    pub notes: Option<NoteReader<'a>>,
    /// Whether the folder knew the topic when it attached.
    pub was_known: bool,
    is_known: bool,
    is_writer: bool,
    has_met_stranger: bool,
}

impl<'a> Following<'a> {
    /// A folder that `is_writer` takes no other's entries.
    pub fn attach(topic: &'a JournalTopic, service: &'a Service, is_writer: bool) -> Result<Self, Trouble> {
        let (journal, is_known) =
            (Tail::attach(&topic.connector, &topic.name)?, topic.is_known_to(service.engine.folder())?);
        let replica = Replica::new(&service.engine, is_writer, is_known)?;
        let mut following = Self {
            topic,
            service,
            journal,
            replica,
            notes: None,
            was_known: is_known,
            is_known,
            is_writer,
            has_met_stranger: false,
        };
        following.find_place().map(|()| following)
    }

    /// Offsets are not entries' numbers, so it begins near the end, and goes further back until it meets an entry that
    /// the journal has or can take.
    fn find_place(&mut self) -> Result<(), Trouble> {
        let mut look_back = LOOK_BACK_MESSAGES;
        loop {
            self.journal.seek(self.journal.offsets.end - look_back)?;
            let (is_at_start, mut read) = (self.journal.next_offset == self.journal.offsets.start, Ok(()));
            while read.is_ok() && self.replica.confirmed() == 0 && self.journal.unread_messages() > 0 {
                read = self.read_journal(POLL_WAIT);
            }
            let is_too_late = matches!(read, Ok(()) | Err(Trouble::Mismatch(Mismatch::Gap { .. })));
            if is_at_start || self.replica.confirmed() > 0 || !is_too_late {
                return read;
            }
            look_back *= 4;
        }
    }

    /// Unless there is no such topic.
    pub fn attach_notes(&mut self) -> Result<(), Trouble> {
        // What a writer has kept while it had no topic is newer than any that it finds there.
        let takes_files = self.was_known || !self.is_writer;
        self.notes = match NoteReader::attach(self.topic, self.service, takes_files) {
            Err(Trouble::NoTopic) => None,
            attached => Some(attached.map_err(Trouble::of_notes)?),
        };
        Ok(())
    }

    pub fn unread_messages(&self) -> u64 {
        self.journal.unread_messages() + self.notes.as_ref().map_or(0, |notes| notes.tail.unread_messages())
    }

    pub fn survey(&mut self) -> Result<(), Trouble> {
        self.journal.survey()?;
        self.notes.iter_mut().try_for_each(|notes| notes.tail.survey()).map_err(Trouble::of_notes)
    }

    /// Waits briefly for messages, and takes those that have come.
    pub fn read(&mut self) -> Result<(), Trouble> {
        let wait = if self.unread_messages() > 0 { POLL_WAIT / 10 } else { POLL_WAIT };
        self.read_journal(wait)?;
        self.notes.iter_mut().try_for_each(NoteReader::read).map_err(Trouble::of_notes)
    }

    fn read_journal(&mut self, wait: Duration) -> Result<(), Trouble> {
        let Self { journal, replica, has_met_stranger, .. } = self;
        journal.read(wait, |key, value| {
            match serde_json::from_slice::<Mark>(key) {
                Ok(mark) => replica.take(&mark, value.unwrap_or_default())?,
                Err(_) if std::mem::replace(has_met_stranger, true) => {}
                Err(_) => tracing::warn!("the journal topic has messages that are no entries"),
            }
            Ok(())
        })?;
        replica.flush()?;
        // A folder that was promoted alone is on the topic only once that has its promotion.
        let needed = self.service.engine.state().term_of(u64::MAX);
        if self.replica.confirmed() >= needed.max(1) { self.make_known() } else { Ok(()) }
    }

    fn make_known(&mut self) -> Result<(), Trouble> {
        if !std::mem::replace(&mut self.is_known, true) {
            self.service.engine.folder().keep_journal_topic(&self.topic.name)?;
            self.replica.make_known();
        }
        Ok(())
    }

    /// To the end of what is committed by now.
    pub fn catch_up(&mut self) -> Result<(), Trouble> {
        self.survey()?;
        while self.unread_messages() > 0 {
            self.read()?;
        }
        Ok(())
    }

    /// The journal's entries that the topic lacks, once all of that is read.
    pub fn lacking(&self) -> u64 {
        self.service.engine.state().seq - self.replica.confirmed()
    }

    /// Gives the topic what it lacks. This no longer follows then, since it does not read that back.
    pub fn fill(&mut self, outlet: &mut Outlet) -> Result<(), Trouble> {
        self.make_known()?;
        self.journal.rest()?;
        self.notes.iter_mut().try_for_each(|notes| notes.tail.rest())?;
        let (size, mut entries, mut bytes) = (self.service.engine.state().seq, Vec::new(), 0);
        for seq in self.replica.confirmed() + 1..=size {
            let (mark, line) = self.replica.marked(seq)?;
            bytes += line.len();
            entries.push((mark, line.to_vec()));
            if bytes >= FILL_BYTES || seq == size {
                outlet.commit(&mut entries.iter().map(|(mark, line)| (*mark, &line[..])), &mut std::iter::empty())?;
                (entries, bytes) = (Vec::new(), 0);
            }
        }
        Ok(())
    }

    /// The promotion goes to the topic first, like any entry.
    pub fn promote(&mut self, outlet: &mut Outlet, Candidacy { mark, line }: &Candidacy) -> Result<(), Trouble> {
        outlet.commit(&mut std::iter::once((*mark, &line[..])), &mut std::iter::empty())?;
        self.replica.take(mark, line)?;
        Ok(self.replica.flush()?)
    }
}
