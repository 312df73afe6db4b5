//! Hands another writer's lines to this one's.

use crossbeam_channel::bounded;
use hourbook_journal::leaf_hash;
use hourbook_rules::{Entry, Recalled, State, decide_again};

use super::{Mark, Mismatch};
use crate::{
    Engine, Error, Folder, Lane, Options, Role,
    decider::gives,
    replay::replay,
    tasks::{Copies, Task},
};

impl Engine {
    /// `lines` come after entry `after`. Those before the first bad one are appended in any case.
    pub(super) fn copy(&self, after: u64, lines: Vec<u8>) -> Result<(), Error> {
        let ((entries, parsed), (reply, answer)) = (parse(after, &lines), bounded(1));
        let count = entries.len();
        let sound = self.shared.ask(Lane::Bulk, Task::Copy(Copies { lines, entries, reply }), &answer)??;
        if sound < count { Err(against_the_rules(after + sound as u64 + 1)) } else { parsed }
    }
}

impl Folder {
    /// Makes a follower's folder from the ledger's first entry.
    pub fn begin_following(&self, mark: &Mark, line: &[u8], options: &Options) -> Result<(), Mismatch> {
        if leaf_hash(line) != mark.root || line.contains(&b'\n') {
            return Err(Mismatch::Root { seq: 1 });
        }
        let line = [line, b"\n"].concat();
        let (entries, parsed) = parse(0, &line);
        parsed?;
        let is_given = |entry: &Entry| {
            gives(&decide_again(&State::default(), &Recalled::default(), &entry.request(), entry), entry)
        };
        if !entries.iter().all(is_given) {
            return Err(against_the_rules(1).into());
        }
        match self.begin(&line, Role::Follower, options) {
            // An earlier try got that far. The journal is held to the topic next, as any is.
            Err(Error::AlreadyBegun(_)) => Ok(()),
            begun => Ok(begun?),
        }
    }
}

/// The entries up to the first that cannot be read, and why that one cannot.
fn parse(after: u64, lines: &[u8]) -> (Vec<Entry>, Result<(), Error>) {
    let (mut lines, mut entries) = (lines.split_inclusive(|byte| *byte == b'\n'), Vec::new());
    let read = |line: &mut Vec<u8>| Ok(lines.next().map(|next| line.extend(&next[..next.len() - 1])).is_some());
    let parsed = replay(after, read, |chunk| {
        entries.extend(chunk);
        Ok(())
    });
    (entries, parsed)
}

fn against_the_rules(seq: u64) -> Error {
    Error::Unreadable { seq, cause: "the rules do not give it".into() }
}
