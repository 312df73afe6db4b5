//! Holds a journal against a stream of marked entries, such as a Kafka topic. A follower also grows by it.
//!
//! The stream's order settles every race: the first entry with a number stands. A promotion that comes second is void,
//! and so is whatever the replaced writer sends after one that came first.

mod copying;
mod cursor;
mod mark;
mod promotion;

use hourbook_journal::{Frontier, leaf_hash};
use uuid::Uuid;

use self::cursor::Cursor;
pub use self::{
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
    /// A follower's tree, over its journal and `pending`.
    growing: Option<Frontier>,
    pending: Vec<u8>,
    pieces: Pieces,
    incoming: Cursor,
    outgoing: Cursor,
    confirmed: u64,
    /// No stream has yet shown that this writer's promotion came first.
    is_unproven: bool,
}

impl<'a> Replica<'a> {
    pub fn new(engine: &'a Engine) -> Result<Self, Error> {
        let journal = &engine.shared.journal;
        Ok(Self {
            engine,
            growing: (!engine.role().writes()).then(|| journal.frontier(engine.state().seq)).transpose()?,
            pending: Vec::new(),
            pieces: Pieces::default(),
            incoming: Cursor::new(journal),
            outgoing: Cursor::new(journal),
            confirmed: 0,
            is_unproven: engine.role().writes() && engine.folder().journal_topic()?.is_none(),
        })
    }

    /// The last entry on which the stream is known to agree with this journal.
    pub fn confirmed(&self) -> u64 {
        self.confirmed
    }

    /// An entry of the journal, as it is sent.
    pub fn marked(&mut self, seq: u64) -> Result<(Mark, &[u8]), Error> {
        let (head, line) = self.outgoing.read(seq)?;
        Ok((Mark::of(&self.engine.state(), head), line))
    }

    /// Takes the stream's next message. What it adds is durable only after `flush`.
    pub fn take(&mut self, mark: &Mark, bytes: &[u8]) -> Result<(), Mismatch> {
        let state = self.engine.state();
        let is_next = self.growing.as_ref().is_some_and(|tree| mark.seq == tree.size() + 1);
        if is_next && mark.ledger == state.ledger && mark.term >= state.term_of(u64::MAX) {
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
        let (Some(tree), Some(line)) = (&mut self.growing, self.pieces.join(mark, bytes)) else {
            self.confirmed = mark.seq - 1;
            return Ok(());
        };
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
        if mark.ledger != state.ledger {
            return Err(Mismatch::OtherLedger { ours: state.ledger, theirs: mark.ledger });
        }
        if (1..=state.seq).contains(&seq) && self.incoming.read(seq)?.0.root == mark.root {
            self.confirmed = self.confirmed.max(if mark.ends_entry() { seq } else { seq - 1 });
            return Ok(());
        }
        // Even one that came too late: the next try then finds this writer quiet.
        if self.growing.is_none() && mark.term > state.term_of(u64::MAX) {
            return Err(Mismatch::Replaced { term: mark.term });
        }
        let is_from_replaced_writer = state.term_of(mark.term) == mark.term && mark.term < state.term_of(seq);
        if is_from_replaced_writer && self.is_unproven && state.term_of(seq) == seq && seq == self.confirmed + 1 {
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
