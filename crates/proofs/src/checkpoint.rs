//! A C2SP checkpoint in a signed note.

use signed_note::{Note, NoteError, Signer};

use crate::{Error, Hash, Head, SigningKey, TrustedKeys};

#[derive(Debug, Clone, PartialEq)]
pub struct Checkpoint {
    /// Names the ledger.
    pub origin: String,
    pub head: Head,
}

impl Checkpoint {
    pub fn origin_of(ledger: impl std::fmt::Display) -> String {
        format!("hourbook/{ledger}")
    }

    /// The same checkpoint and keys always give the same bytes.
    pub fn sign(&self, keys: &[&SigningKey]) -> String {
        let body = tlog_tiles::Checkpoint::new(&self.origin, self.head.size, tlog_tiles::Hash(self.head.root.0), "");
        let mut note = Note::new(&body.expect("a ledger has an origin").to_bytes(), &[]).expect("three lines of text");
        let signers: Vec<_> = keys.iter().map(|key| &key.signer as &dyn Signer).collect();
        note.add_sigs(&signers).expect("Ed25519 signs anything");
        String::from_utf8(note.to_bytes()).expect("a note is text")
    }

    pub fn verified(note: &str, keys: &TrustedKeys) -> Result<Self, Error> {
        let note = parse(note)?;
        note.verify(&keys.0).map_err(|error| match error {
            NoteError::InvalidSignature { .. } => Error::WrongSignature,
            _ => Error::UnknownSigner,
        })?;
        Self::of(&note)
    }

    /// What a note says, whoever signed it.
    pub fn unverified(note: &str) -> Result<Self, Error> {
        Self::of(&parse(note)?)
    }

    fn of(note: &Note) -> Result<Self, Error> {
        let body = tlog_tiles::Checkpoint::from_bytes(note.text()).map_err(|_| Error::NotACheckpoint)?;
        Ok(Self { origin: body.origin().into(), head: Head { size: body.size(), root: Hash(body.hash().0) } })
    }
}

/// Undoes what mail and editors do to a saved note: a byte-order mark, CRLF, and a last newline lost or doubled.
fn parse(saved: &str) -> Result<Note, Error> {
    let text = saved.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n") + "\n";
    Note::from_bytes(text.as_bytes()).map_err(|_| Error::NotACheckpoint)
}
