//! Holds a journal against a stream of marked entries, such as a Kafka topic. The journal also grows by it.
//!
//! The stream's order settles every race: the first entry with a number stands. A promotion that comes second is void,
//! and so is whatever the replaced writer sends after one that came first. Only a release that did not fence has such races.

mod copying;
mod cursor;
mod lease;
mod mark;
mod promotion;

use hourbook_journal::{Frontier, leaf_hash};
use uuid::Uuid;

use self::cursor::Cursor;
pub(crate) use self::lease::Lease;
pub use self::{
    lease::{Marked, Relay, Undelivered},
    mark::{Mark, Pieces},
    promotion::Candidacy,
};
use crate::{Engine, Error};

const MAX_BATCH_BYTES: usize = 2 << 20;

/// Why the journal and the stream cannot both go on.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    #[error("it carries the ledger {theirs}, and this is {ours}")]
    OtherLedger { ours: Uuid, theirs: Uuid },
    #[error("another machine was promoted to writer there, with entry {term}")]
    Replaced { term: u64 },
    #[error("it has entries of the old writer from {seq} on, which this journal lacks since it was promoted alone")]
    Overtaken { seq: u64 },
    #[error("it carries this ledger already, though this folder was never on it, so this is a copy")]
    Copy,
    #[error("it has entry {seq}, and this journal ends at entry {size}")]
    Gap { seq: u64, size: u64 },
    #[error("its entry {seq} has a different root than this journal gives")]
    Root { seq: u64 },
    #[error(transparent)]
    Ledger(#[from] Error),
}

/// One reading of the stream, from any place in it. After an error, make a new one.
pub struct Replica<'a> {
    engine: &'a Engine,
    /// Over the journal and `pending`.
    tree: Frontier,
    pending: Vec<u8>,
    pieces: Pieces,
    incoming: Cursor,
    outgoing: Cursor,
    confirmed: u64,
    /// The size of the journal that was filling the stream as of its last message.
    promised: u64,
    /// Whether it takes itself for the writer, and so copies only its own entries, which a crash kept from its journal.
    is_writer: bool,
    /// It has never seen its journal on this stream.
    is_stranger: bool,
}

impl<'a> Replica<'a> {
    pub fn new(engine: &'a Engine, is_writer: bool, is_known: bool) -> Result<Self, Error> {
        let journal = &engine.shared.journal;
        Ok(Self {
            engine,
            tree: journal.frontier(engine.state().seq)?,
            pending: Vec::new(),
            pieces: Pieces::default(),
            incoming: Cursor::new(journal),
            outgoing: Cursor::new(journal),
            confirmed: 0,
            promised: 0,
            is_writer,
            is_stranger: !is_known,
        })
    }

    /// For a writer that is about to send to the stream.
    pub fn make_known(&mut self) {
        self.is_stranger = false;
    }

    /// How many entries a journal must have to go on from the stream.
    pub fn promised(&self) -> u64 {
        self.promised.max(self.confirmed)
    }

    /// The last entry on which the stream is known to agree with this journal.
    pub fn confirmed(&self) -> u64 {
        self.confirmed
    }

    /// An entry of the journal, as it is sent to a stream that lacks it.
    pub fn marked(&mut self, seq: u64) -> Result<(Mark, &[u8]), Error> {
        let (head, line) = self.outgoing.read(seq)?;
        let state = self.engine.state();
        Ok((Mark { fills_to: Some(state.seq), ..Mark::of(&state, head) }, line))
    }

    /// Takes the stream's next message. What it adds is durable only after `flush`.
    pub fn take(&mut self, mark: &Mark, bytes: &[u8]) -> Result<(), Mismatch> {
        let state = self.engine.state();
        let term = state.term_of(u64::MAX);
        if mark.ledger != state.ledger {
            return Err(Mismatch::OtherLedger { ours: state.ledger, theirs: mark.ledger });
        }
        // Only a writer that was promoted alone finds entries on a stream that is new to it, and those are of earlier terms.
        if self.is_writer && self.is_stranger && mark.term >= term {
            return Err(Mismatch::Copy);
        }
        self.promised = mark.fills_to.unwrap_or(0);
        let may_copy = if self.is_writer { mark.term == term && !self.is_stranger } else { mark.term >= term };
        if may_copy && mark.seq == self.tree.size() + 1 {
            return self.grow(mark, bytes);
        }
        self.flush()?;
        self.compare(mark)
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        if self.pending.is_empty() {
            return Ok(());
        }
        self.engine.copy(self.engine.state().seq, std::mem::take(&mut self.pending))
    }

    fn grow(&mut self, mark: &Mark, bytes: &[u8]) -> Result<(), Mismatch> {
        let (tree, Some(line)) = (&mut self.tree, self.pieces.join(mark, bytes)) else { return Ok(()) };
        tree.push(leaf_hash(line));
        if tree.root() != mark.root || line.contains(&b'\n') {
            self.flush()?;
            return Err(Mismatch::Root { seq: mark.seq });
        }
        self.pending.extend_from_slice(line);
        self.pending.push(b'\n');
        self.confirmed = mark.seq;
        // The state must know of a new term before the next message is judged.
        if mark.is_promotion() || self.pending.len() >= MAX_BATCH_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    fn compare(&mut self, mark: &Mark) -> Result<(), Mismatch> {
        let (state, seq) = (self.engine.state(), mark.seq);
        if (1..=state.seq).contains(&seq) && self.incoming.read(seq)?.0.root == mark.root {
            self.confirmed = self.confirmed.max(if mark.ends_entry() { seq } else { seq - 1 });
            return Ok(());
        }
        if self.is_writer && mark.term > state.term_of(u64::MAX) {
            return Err(Mismatch::Replaced { term: mark.term });
        }
        let is_from_replaced_writer = state.term_of(mark.term) == mark.term && mark.term < state.term_of(seq);
        if is_from_replaced_writer && self.is_stranger && state.term_of(seq) == seq && seq == self.confirmed + 1 {
            return Err(Mismatch::Overtaken { seq });
        }
        // Until the stream has confirmed something, later messages must tell.
        let is_late_promotion = mark.is_promotion() && (self.confirmed == 0 || seq <= self.confirmed);
        match seq <= state.seq {
            _ if is_from_replaced_writer => Ok(()),
            true if is_late_promotion => Ok(()),
            true => Err(Mismatch::Root { seq }),
            false => Err(Mismatch::Gap { seq, size: state.seq }),
        }
    }
}
