//! Ed25519 keys, spelt as C2SP's signed notes spell them.

use std::str::FromStr;

use signed_note::{StandardSigner, StandardVerifier, Verifier, VerifierList};

use crate::Error;

/// It has no `Debug` or `Display`, so that it cannot reach a log.
pub struct SigningKey {
    pub(crate) signer: StandardSigner,
    secret: String,
    verifier: String,
}

impl SigningKey {
    /// # Panics
    /// If `origin` is empty, or has a space or a plus sign.
    pub fn generate(origin: &str) -> Self {
        let (secret, verifier) = signed_note::generate_key(&mut rand_core::OsRng, origin);
        Self { signer: StandardSigner::new(&secret).expect("an origin is a key's name"), secret, verifier }
    }

    /// The public half.
    pub fn verifier(&self) -> &str {
        &self.verifier
    }

    /// The private half and the public one, a line each.
    pub fn to_secret_text(&self) -> String {
        format!("{}\n{}\n", self.secret, self.verifier)
    }

    pub fn from_secret_text(text: &str) -> Result<Self, Error> {
        use signed_note::Signer;

        let (secret, verifier) = text.trim().split_once('\n').ok_or(Error::NotASigningKey)?;
        let signer = StandardSigner::new(secret).map_err(|_| Error::NotASigningKey)?;
        StandardVerifier::new(verifier)
            .ok()
            .filter(|half| half.key_id() == signer.key_id())
            .ok_or(Error::NotASigningKey)?;
        Ok(Self { signer, secret: secret.into(), verifier: verifier.into() })
    }
}

/// Verifier keys, parted by white space. A signature by any one of them is enough.
pub struct TrustedKeys(pub(crate) VerifierList);

impl FromStr for TrustedKeys {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // A key that is listed twice would count as ambiguous.
        let keys: std::collections::BTreeSet<_> = text.trim_start_matches('\u{feff}').split_whitespace().collect();
        let parse = |key| StandardVerifier::new(key).map(|key| Box::new(key) as Box<dyn Verifier>).ok();
        let keys: Option<Vec<_>> = keys.into_iter().map(parse).collect();
        keys.filter(|keys| !keys.is_empty()).map(|keys| Self(VerifierList::new(keys))).ok_or(Error::NotAKey)
    }
}
