//! The question of why a job waits. What it asks for is given as for a quote.

use hourbook_types::{amount::Su, name::Text};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Submission {
    /// Whose job it is. Left out, the rules about single users are passed over.
    pub user: Option<Text>,
    /// The SU that the other components of a heterogeneous job need of the same account.
    pub beside: Option<Su>,
}
