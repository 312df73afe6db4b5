//! The page that asks before a form does what is hard to undo, or does the same thing again.

use axum::response::Response;
use maud::{Markup, html};

use crate::{
    Heading, Sent, Visitor,
    kit::{facts, local},
    sent::{BACK_FIELD, NONCE_FIELD},
};

/// The question that a form wants asked.
pub const QUESTION_FIELD: &str = "_question";
/// The labels of its fields, as a query.
pub const LABELS_FIELD: &str = "_labels";
const CONFIRMED_FIELD: &str = "_confirmed";
const AGAIN_FIELD: &str = "_again";

impl Sent {
    pub fn is_confirmed(&self) -> bool {
        self.is_ticked(CONFIRMED_FIELD)
    }

    /// What was typed, under the labels that the form had.
    fn summary(&self) -> Markup {
        let labels = Self::parse(self.text(LABELS_FIELD).unwrap_or_default().as_bytes());
        facts(labels.pairs().filter_map(|(name, label)| Some((label, html! { (self.text(name)?) }))))
    }
}

impl Visitor {
    /// The page that comes first, if the form must not be acted on yet.
    pub fn question_for(&self, sent: &Sent) -> Option<Response> {
        if let Some(question) = sent.text(QUESTION_FIELD) {
            return (!sent.is_confirmed()).then(|| self.ask_to_confirm(sent, question, sent.summary(), "Confirm"));
        }
        let earlier = self.portal.sessions.taken_before(&self.session.key, self.content?, sent.text(NONCE_FIELD)?)?;
        let body =
            html! { p { "You sent the same form on " (self.time(earlier)) ", and that was done." } (sent.summary()) };
        (!sent.is_ticked(AGAIN_FIELD)).then(|| self.ask(sent, AGAIN_FIELD, "Do it a second time?", body, "Do it again"))
    }

    /// Its button sends the same form once more, as confirmed.
    pub fn ask_to_confirm(&self, sent: &Sent, question: &str, body: Markup, words: &str) -> Response {
        self.ask(sent, CONFIRMED_FIELD, question, body, words)
    }

    fn ask(&self, sent: &Sent, answer: &str, question: &str, body: Markup, words: &str) -> Response {
        let body = html! {
            section.card {
                (body)
                form.form method="post" action=(self.here()) {
                    @for (name, value) in sent.pairs() { input type="hidden" name=(name) value=(value); }
                    input type="hidden" name=(answer) value="true";
                    .actions { button { (words) } a.button.quiet href=(local(sent.text(BACK_FIELD))) { "Cancel" } }
                }
            }
        };
        self.page(Heading::new(question).lead("Nothing has changed yet."), body)
    }
}
