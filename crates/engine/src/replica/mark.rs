//! What travels with an entry, and how a long entry is cut into pieces and joined again.

use hourbook_journal::{Hash, Head, MAX_LINE_BYTES};
use hourbook_rules::State;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// Lets any copy of the journal tell from one message whether it agrees with the sender's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub ledger: Uuid,
    /// The promotion with which the entry's writer took over, or 0.
    pub term: u64,
    pub seq: u64,
    /// Over entries 1 to `seq`.
    pub root: Hash,
    /// Which piece, counted from 1, and of how many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub piece: Option<(usize, usize)>,
    /// While a topic is being filled, the size of the sender's journal. No shorter one may take over meanwhile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fills_to: Option<u64>,
}

impl Mark {
    pub(crate) fn of(state: &State, head: Head) -> Self {
        let (ledger, term) = (state.ledger, state.term_of(head.size));
        Self { ledger, term, seq: head.size, root: head.root, piece: None, fills_to: None }
    }

    pub fn cut(self, line: &[u8], piece_bytes: usize) -> impl Iterator<Item = (Self, &[u8])> {
        let count = line.len().div_ceil(piece_bytes);
        let marked = move |(bytes, number)| (Self { piece: (count > 1).then_some((number, count)), ..self }, bytes);
        line.chunks(piece_bytes).zip(1..).map(marked)
    }

    pub(super) fn ends_entry(&self) -> bool {
        self.piece.is_none_or(|(number, count)| number == count)
    }

    pub(super) fn is_promotion(&self) -> bool {
        self.seq == self.term
    }
}

#[derive(Default)]
pub struct Pieces {
    next: Option<Mark>,
    line: Vec<u8>,
}

impl Pieces {
    /// The line, once it is whole. A sender that was cut short begins again, so a piece out of turn is passed over.
    pub fn join(&mut self, mark: &Mark, bytes: &[u8]) -> Option<&[u8]> {
        let (number, count) = mark.piece.unwrap_or((1, 1));
        if number == 1 {
            self.line.clear();
        } else if self.next != Some(*mark) || self.line.len() > MAX_LINE_BYTES {
            return None;
        }
        self.line.extend_from_slice(bytes);
        self.next = (number < count).then(|| Mark { piece: Some((number + 1, count)), ..*mark });
        self.next.is_none().then_some(&self.line)
    }
}
