//! Appends another writer's lines as they are, once each has been decided again with the same result.

use hourbook_rules::{Decision, Entry, Refusal};

use super::Writer;
use crate::{Error, books::Books, tasks::Copies};

impl Writer {
    pub(super) fn copy(&mut self, books: &mut Option<Books>, copies: Copies) -> Result<(), Error> {
        let Copies { lines, entries, reply } = copies;
        if self.shared.role.read().writes() {
            _ = reply.send(Err(Refusal::Conflict("this is the writer already".into()).into()));
            return Ok(());
        }
        if !self.appender.journal.has_room()? {
            _ = reply.send(Err(Error::DiskFull));
            return Ok(());
        }
        let sound = self.shared.mending(books, |books| {
            for (place, entry) in entries.iter().enumerate() {
                if !gives(&books.decider.decide_again(entry)?, entry) {
                    return Ok(place);
                }
                books.record(entry)?;
            }
            Ok(entries.len())
        })?;
        let unsynced = &mut self.buffers[0];
        unsynced.lines.clear();
        for copied in lines.split(|byte| *byte == b'\n').take(sound) {
            unsynced.lines.push(|line| line.extend_from_slice(copied));
        }
        unsynced.end_at(books.as_ref().ok_or(Error::Stopped)?.state());
        self.appender.append(unsynced)?;
        _ = reply.send(Ok(sound));
        self.shared.mending(books, |books| books.save_if_due(&self.shared.journal))
    }
}

pub(crate) fn gives(outcome: &Result<Decision, Refusal>, entry: &Entry) -> bool {
    matches!(outcome, Ok(Decision::Append(expected)) if expected == entry)
}
