//! The one error type of the pages. The gate turns it into an error page, or sends a form back with it.

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hourbook_api::ErrorCode;
use hourbook_app::Error;
use maud::{Markup, html};

use super::kit::message;

pub(super) type Shown = Result<Response, Trouble>;

#[derive(Debug, Clone)]
pub(super) struct Trouble {
    pub status: StatusCode,
    pub detail: String,
    /// The field at fault.
    pub field: Option<String>,
}

impl Trouble {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into(), field: None }
    }

    pub fn field(name: &str, remedy: impl ToString) -> Self {
        Self { status: StatusCode::UNPROCESSABLE_ENTITY, detail: remedy.to_string(), field: Some(name.into()) }
    }

    pub fn at(self, field: &str) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    pub fn signed_out() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "your session has ended, so nothing was done")
    }

    /// The cause goes to the log only.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "a page failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the page could not be made")
    }

    /// For a page that goes on without the part that failed.
    pub fn alert(&self) -> Markup {
        html! { p.alert.bad role="alert" { (message(&self.detail)) } }
    }

    /// The title and the body of its page.
    pub fn explained(&self) -> (&'static str, Markup) {
        let (title, advice) = match self.status.as_u16() {
            401 => ("You are not signed in", "Sign in, and try again."),
            403 => ("That is not open to you", "If you need it for your work, ask the people who run your cluster."),
            404 => ("Nothing is here", "Check the address. What belongs to others is hidden in the same way."),
            405 => ("That address is not a page", "It belongs to a form. Go to the page that has the form."),
            413 => ("That is too much to send", "Go back and shorten it, or use the command line."),
            502 => ("The sign-in service did not answer as it should", "Try again in a few minutes."),
            500.. => ("Something went wrong", "Try again. If it lasts, tell the people who run your cluster."),
            _ => ("That did not work", "Go back, check what you entered, and try again."),
        };
        let is_about_sign_in = matches!(self.status.as_u16(), 401 | 502);
        let (to, words) = if is_about_sign_in { ("/sign-in", "Sign in") } else { ("/", "Go to the home page") };
        let body = html! {
            section.card.narrow { p { (message(&self.detail)) } p.muted { (advice) } a.button href=(to) { (words) } }
        };
        (title, body)
    }
}

/// In the words of a page, without the last clause where that is advice for a terminal.
impl From<Error> for Trouble {
    fn from(Error { code, detail, field }: Error) -> Self {
        let detail = match code {
            ErrorCode::Internal => return Self::internal(detail),
            ErrorCode::IdempotencyKeyReused => "this form was sent before, and that was booked; load it afresh".into(),
            ErrorCode::ReadOnly => "this is a read-only copy of the bank; make the change on the main site".into(),
            _ => match detail.rsplit_once("; ") {
                Some((cause, advice)) if is_for_a_terminal(advice) => cause.into(),
                _ => detail,
            },
        };
        // The field that a form names for it is the one to mark.
        let field = field.or((code == ErrorCode::UnknownAccount).then_some("account"));
        let status = StatusCode::from_u16(code.status()).expect("a status of HTTP");
        Self { status, detail, field: field.map(str::to_owned) }
    }
}

/// A quotation or a further line is the reader's own input, whatever it looks like.
fn is_for_a_terminal(advice: &str) -> bool {
    let is_flag = |word: &str| word.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_alphabetic));
    !advice.contains(['"', '\n']) && (advice.contains("`hourbook ") || advice.split(' ').any(is_flag))
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_leaves_out_advice_for_a_terminal_and_nothing_else() {
        let shown = |detail| Trouble::from(Error::invalid_input(detail)).detail;
        assert_eq!(shown("no asset; check it; `hourbook hardware list` shows them"), "no asset; check it");
        assert_eq!(shown("it names 2 runs; choose one with --cluster"), "it names 2 runs");
        for whole in ["2 | x = [ # a; b --c\nunclosed array", "\"a; b --c\" is not a day", "a; b -- c"] {
            assert_eq!(shown(whole), whole);
        }
    }
}
