//! A promotion is an entry like any other. It counts once the journal holds it, and only then may the folder write.

use hourbook_journal::leaf_hash;
use hourbook_rules::{Decision, Refusal, Request};

use super::Mark;
use crate::{Engine, Error, Role, replay::write_entry};

/// A promotion that is decided and not appended, so that the topic can say whether it came in time.
pub struct Candidacy {
    pub mark: Mark,
    /// Without its newline.
    pub line: Vec<u8>,
}

impl Engine {
    pub fn stand(&self, promotion: &Request) -> Result<Candidacy, Error> {
        // It comes before any upgrade, so that a writer of an older release can read it and stop.
        let Decision::Append(entry) = self.preview(&self.state(), promotion)? else {
            return Err(Refusal::Conflict("this promotion is in the journal already".into()).into());
        };
        let (mut line, mut tree) = (Vec::new(), self.shared.journal.frontier(entry.seq - 1)?);
        write_entry(&entry, &mut line);
        tree.push(leaf_hash(&line));
        let (ledger, seq) = (self.state().ledger, entry.seq);
        Ok(Candidacy { mark: Mark { ledger, term: seq, seq, root: tree.root(), piece: None, fills_to: None }, line })
    }

    /// Whether the journal now holds this promotion, and no later one.
    pub fn has_won(&self, Candidacy { mark, .. }: &Candidacy) -> Result<bool, Error> {
        Ok(self.state().term_of(u64::MAX) == mark.seq && self.head_at(mark.seq)?.root == mark.root)
    }

    /// Asks no topic, and writes without one from then on. Returns the promotion's entry.
    pub fn promote_alone(&self, promotion: &Request) -> Result<u64, Error> {
        let Candidacy { mark, line } = self.stand(promotion)?;
        self.copy(mark.seq - 1, [&line[..], b"\n"].concat())?;
        self.folder().forget_journal_topic()?;
        self.shared.lease.go_alone();
        self.set_role(Role::Promoted).map(|()| mark.seq)
    }
}
