//! Forms. One that is posted carries the session's CSRF token, and a nonce that makes a double click book once.

use maud::{Markup, html};

use crate::{
    Sent, Visitor,
    confirmation::{LABELS_FIELD, QUESTION_FIELD},
    kit::{Field, sentence},
    sent::{BACK_FIELD, CSRF_FIELD, MARK_FIELD, NONCE_FIELD},
};

pub(crate) struct Form<'a> {
    visitor: &'a Visitor,
    action: String,
    is_posted: bool,
    fields: Vec<Field>,
    hidden: Vec<(&'static str, String)>,
    /// Further buttons, each as the name and value that it sends, and its words.
    others: Vec<(&'static str, String, String)>,
    button_class: Option<&'static str>,
    is_row: bool,
    folded_under: Option<String>,
    question: Option<String>,
}

impl Visitor {
    /// A form that is posted to `action`.
    pub fn form(&self, action: impl Into<String>) -> Form<'_> {
        Form::new(self, action.into(), true)
    }

    /// A form that only asks: its fields go into the query of `action`, and are filled from this page's.
    pub fn filter_form(&self, action: impl Into<String>) -> Form<'_> {
        Form::new(self, action.into(), false)
    }
}

impl<'a> Form<'a> {
    fn new(visitor: &'a Visitor, action: String, is_posted: bool) -> Self {
        let (fields, hidden, others) = (Vec::new(), Vec::new(), Vec::new());
        Self {
            visitor,
            action,
            is_posted,
            fields,
            hidden,
            others,
            button_class: None,
            is_row: !is_posted,
            folded_under: None,
            question: None,
        }
    }

    pub fn field(self, field: Field) -> Self {
        self.fields([field])
    }

    /// It also takes an `Option`.
    pub fn fields(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.fields.extend(fields);
        self
    }

    pub fn hidden(mut self, name: &'static str, value: impl ToString) -> Self {
        self.hidden.push((name, value.to_string()));
        self
    }

    /// A quieter button after the main one, which also sends `name=value`.
    pub fn or_button(mut self, name: &'static str, value: impl ToString, words: impl Into<String>) -> Self {
        self.others.push((name, value.to_string(), words.into()));
        self
    }

    pub fn quiet(self) -> Self {
        Self { button_class: Some("quiet"), ..self }
    }

    /// For what takes something away.
    pub fn dangerous(self, question: impl Into<String>) -> Self {
        Self { button_class: Some("quiet danger"), ..self.asks_first(question) }
    }

    /// For what is hard to undo: a page with this question comes before anything is done.
    pub fn asks_first(self, question: impl Into<String>) -> Self {
        Self { question: Some(question.into()), ..self }
    }

    /// Fields side by side where there is room, as a filter form has them.
    pub fn in_a_row(self) -> Self {
        Self { is_row: true, ..self }
    }

    /// Hidden until these words are clicked, or the form is refused.
    pub fn folded(self, summary: impl Into<String>) -> Self {
        Self { folded_under: Some(summary.into()), ..self }
    }

    pub fn submit(self, words: &str) -> Markup {
        let Self { visitor, is_posted, .. } = self;
        let mark = format!("{:08x}", crc32fast::hash(format!("{} {:?} {words}", self.action, self.hidden).as_bytes()));
        let refusal = visitor.refusal_of(if is_posted { &mark } else { &self.action });
        let typed = refusal.map(|(sent, _)| sent).or_else(|| is_posted.then(|| visitor.checked(&mark)).flatten());
        let query = Sent::parse(visitor.uri.query().unwrap_or_default().as_bytes());
        let at_fault = refusal.and_then(|(_, trouble)| trouble.field.as_deref());
        let at_fault = at_fault.filter(|name| self.fields.iter().any(|field| field.name == *name));
        // Several forms may ask the same page, so one that lacks the field at fault leaves the message to the frame.
        let message = refusal.filter(|_| is_posted || at_fault.is_some()).map(|(_, trouble)| {
            visitor.note_refusal_shown();
            let unnamed = at_fault.and_then(|name| trouble.detail.strip_prefix(name)?.strip_prefix(": "));
            sentence(unnamed.unwrap_or(&trouble.detail))
        });
        let fields = self.fields.iter().map(|field| {
            let value = match typed {
                Some(sent) => sent.untrimmed(field.name),
                None => query.text(field.name).filter(|_| !is_posted).or(field.value.as_deref()),
            };
            let fault = message.as_deref().filter(|_| at_fault == Some(field.name));
            field.render(&format!("field-{}", visitor.next_serial()), value, fault, is_posted)
        });
        let labels = Vec::from_iter(self.fields.iter().filter(|field| field.is_brief()).map(|it| (it.name, &it.label)));
        let form = html! {
            form.form.row[self.is_row].lone-button[self.fields.is_empty()]
                method=(if is_posted { "post" } else { "get" }) action=(self.action) autocomplete=[is_posted.then_some("off")] {
                @if is_posted {
                    input type="hidden" name=(CSRF_FIELD) value=(visitor.session.csrf);
                    input type="hidden" name=(NONCE_FIELD) value=(hex::encode(rand::random::<[u8; 16]>()));
                    input type="hidden" name=(MARK_FIELD) value=(mark);
                    input type="hidden" name=(BACK_FIELD) value=(visitor.here());
                    @if !labels.is_empty() {
                        input type="hidden" name=(LABELS_FIELD) value=(serde_urlencoded::to_string(labels).unwrap_or_default());
                    }
                    @if let Some(question) = &self.question { input type="hidden" name=(QUESTION_FIELD) value=(question); }
                }
                @for (name, value) in &self.hidden { input type="hidden" name=(name) value=(value); }
                @if let (Some(message), None) = (&message, at_fault) { p.alert.bad #refused role="alert" { (message) } }
                @for field in fields { (field) }
                .actions {
                    button class=[self.button_class] { (words) }
                    @for (name, value, words) in &self.others { button.quiet name=(name) value=(value) { (words) } }
                }
            }
        };
        match &self.folded_under {
            Some(summary) => html! { details open[refusal.is_some()] { summary { (summary) } (form) } },
            None => form,
        }
    }
}
