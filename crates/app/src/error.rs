//! Why a use case gave no answer.

use hourbook_rules::refusal::Refusal;

use crate::access::scope::OutOfScope;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The caller may see it, and may not do that with it.
    #[error("{0}")]
    Forbidden(String),
    #[error(transparent)]
    OutOfScope(#[from] OutOfScope),
    #[error(transparent)]
    Engine(#[from] hourbook_engine::Error),
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Engine(refusal.into())
    }
}
