//! Why a use case gave no answer. Each front end words that for its own reader, by the code.

use hourbook_api::{ErrorCode, wire::Malformed};
use hourbook_rules::Refusal;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub code: ErrorCode,
    /// What was wrong and what to do, in clauses that semicolons part. The last may name a command or a flag.
    pub detail: String,
    pub field: Option<&'static str>,
}

impl Error {
    pub fn new(code: ErrorCode, detail: impl ToString) -> Self {
        Self { code, detail: detail.to_string(), field: None }
    }

    pub fn field(field: &'static str, remedy: impl ToString) -> Self {
        Refusal::field(field, remedy.to_string()).into()
    }

    pub fn forbidden(detail: impl ToString) -> Self {
        Self::new(ErrorCode::Forbidden, detail)
    }

    pub fn not_found(detail: impl ToString) -> Self {
        Self::new(ErrorCode::NotFound, detail)
    }

    pub fn invalid_input(detail: impl ToString) -> Self {
        Self::new(ErrorCode::InvalidInput, detail)
    }

    pub fn internal(cause: impl ToString) -> Self {
        Self::new(ErrorCode::Internal, cause)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let code = match &refusal {
            Refusal::UnknownAccount { .. } | Refusal::FormerName { .. } => ErrorCode::UnknownAccount,
            Refusal::Unknown(_) => ErrorCode::NotFound,
            Refusal::Conflict(_) => ErrorCode::Conflict,
            Refusal::KeyReused { .. } => ErrorCode::IdempotencyKeyReused,
            Refusal::ReadOnly(_) => ErrorCode::ReadOnly,
            Refusal::Field { .. } => ErrorCode::InvalidField,
            Refusal::Policy(_) => ErrorCode::InvalidPolicy,
            Refusal::Report(_) | Refusal::OpeningBalance { .. } => ErrorCode::InvalidInput,
        };
        let field = if let Refusal::Field { field, .. } = &refusal { Some(*field) } else { None };
        Self { field, ..Self::new(code, refusal) }
    }
}

impl From<hourbook_engine::Error> for Error {
    fn from(error: hourbook_engine::Error) -> Self {
        match error {
            hourbook_engine::Error::Refused(refusal) => refusal.into(),
            hourbook_engine::Error::DiskFull => Self::new(ErrorCode::DiskFull, error),
            hourbook_engine::Error::Stopped
            | hourbook_engine::Error::Clock(_)
            | hourbook_engine::Error::Unrelayed(_)
            | hourbook_engine::Error::InDoubt(_)
            | hourbook_engine::Error::ChainBroken => Self::new(ErrorCode::Unavailable, error),
            other => Self::internal(other),
        }
    }
}

impl From<Malformed> for Error {
    fn from(Malformed { code, detail }: Malformed) -> Self {
        Self { code, detail, field: None }
    }
}
