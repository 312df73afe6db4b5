//! Appends another writer's lines as they are, once each has been decided again with the same result.

use hourbook_rules::Refusal;

use super::Writer;
use crate::{Error, Role, tasks::Copies};

impl Writer {
    pub(super) fn copy(&mut self, Copies { lines, entries, reply }: Copies) -> Result<(), Error> {
        let role = self.shared.role.read().clone();
        let admitted = if self.shared.check_writes().is_ok() {
            Err(Refusal::Conflict("this is the writer already".into()).into())
        } else if !self.appender.journal.has_room()? {
            Err(Error::DiskFull)
        } else if role == (Role::Standby { wrote_last: true }) {
            self.shared.set_role(Role::Standby { wrote_last: false })
        } else {
            Ok(())
        };
        if let Err(refusal) = admitted {
            _ = reply.send(Err(refusal));
            return Ok(());
        }
        let sound = self.mending(|Self { books, .. }| {
            for (place, entry) in entries.iter().enumerate() {
                if books.decider.check(entry)?.is_err() {
                    return Ok(place);
                }
                books.record(entry)?;
            }
            Ok(entries.len())
        })?;
        let unsynced = &mut self.buffers[0];
        unsynced.clear();
        for copied in lines.split(|byte| *byte == b'\n').take(sound) {
            unsynced.lines.push(|line| line.extend_from_slice(copied));
        }
        unsynced.end_at(&self.books);
        self.appender.append(unsynced)?;
        _ = reply.send(Ok(sound));
        self.mending(Self::save_if_due)
    }
}
