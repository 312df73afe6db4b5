//! One field of a form.

use maud::{Markup, html};

enum Control {
    /// With its `type` and `inputmode`.
    Line(&'static str, Option<&'static str>),
    /// With its height in lines.
    Lines(u8),
    /// Each choice as its value and its words.
    Select(Vec<(String, String)>),
    Checkbox,
}

pub struct Field {
    pub name: &'static str,
    pub label: String,
    control: Control,
    hint: Option<String>,
    pub value: Option<String>,
    suggestions: Vec<String>,
    is_required: bool,
}

impl Field {
    fn new(name: &'static str, label: impl Into<String>, control: Control) -> Self {
        Self {
            name,
            label: label.into(),
            control,
            hint: None,
            value: None,
            suggestions: Vec::new(),
            is_required: false,
        }
    }

    pub fn text(name: &'static str, label: impl Into<String>) -> Self {
        Self::new(name, label, Control::Line("text", None))
    }

    /// Read it with `Sent::amount` or `Sent::number`.
    pub fn amount(name: &'static str, label: impl Into<String>) -> Self {
        Self::new(name, label, Control::Line("text", Some("decimal")))
    }

    pub fn date(name: &'static str, label: impl Into<String>) -> Self {
        Self::new(name, label, Control::Line("date", None))
    }

    pub fn textarea(name: &'static str, label: impl Into<String>, lines: u8) -> Self {
        Self::new(name, label, Control::Lines(lines))
    }

    /// Each choice is its value and its words. One with an empty value means "left out".
    pub fn select(
        name: &'static str,
        label: impl Into<String>,
        choices: impl IntoIterator<Item = (impl ToString, impl ToString)>,
    ) -> Self {
        let choices = choices.into_iter().map(|(value, words)| (value.to_string(), words.to_string()));
        Self::new(name, label, Control::Select(choices.collect()))
    }

    /// It sends `true` when ticked. Any value ticks it to begin with.
    pub fn checkbox(name: &'static str, label: impl Into<String>) -> Self {
        Self::new(name, label, Control::Checkbox)
    }

    /// Whether its value can stand in a line of a summary.
    pub fn is_brief(&self) -> bool {
        !matches!(self.control, Control::Lines(4..) | Control::Checkbox)
    }

    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// What it holds until something else is typed.
    pub fn value(self, value: impl ToString) -> Self {
        Self { value: Some(value.to_string()), ..self }
    }

    /// Offered while typing. Anything else may be typed too.
    pub fn suggest(self, suggestions: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { suggestions: suggestions.into_iter().map(|text| text.to_string()).collect(), ..self }
    }

    /// `fault` is why its value was refused.
    pub fn render(&self, id: &str, value: Option<&str>, fault: Option<&str>, marks_optional: bool) -> Markup {
        let (name, required, invalid) = (self.name, self.is_required, fault.map(|_| "true"));
        let (hint_id, list_id) = (format!("{id}-hint"), format!("{id}-list"));
        let described = fault.map(|_| "refused").or(self.hint.as_ref().map(|_| hint_id.as_str()));
        let is_typed = matches!(self.control, Control::Line(..) | Control::Lines(_));
        html! {
            .field.tick[matches!(self.control, Control::Checkbox)].wide[matches!(self.control, Control::Lines(_))] {
                label for=(id) {
                    (self.label) @if marks_optional && is_typed && !required { span.muted { " (optional)" } }
                }
                @match &self.control {
                    Control::Line(kind, mode) => {
                        input id=(id) name=(name) type=(kind) inputmode=[mode] value=[value] required[required]
                            list=[(!self.suggestions.is_empty()).then_some(&list_id)] autocapitalize="none"
                            aria-describedby=[described] aria-invalid=[invalid];
                    },
                    Control::Lines(lines) => {
                        // A browser drops the first line end.
                        textarea id=(id) name=(name) rows=(lines) required[required] aria-describedby=[described]
                            aria-invalid=[invalid] { "\n" (value.unwrap_or_default()) }
                    },
                    Control::Select(choices) => {
                        select id=(id) name=(name) required[required] aria-describedby=[described]
                            aria-invalid=[invalid] {
                            @for (choice, words) in choices {
                                option value=(choice) selected[value == Some(choice.as_str())] { (words) }
                            }
                        }
                    },
                    Control::Checkbox => {
                        input id=(id) name=(name) type="checkbox" value="true" checked[value.is_some()]
                            required[required] aria-describedby=[described];
                    },
                }
                @if !self.suggestions.is_empty() {
                    datalist id=(list_id) { @for text in &self.suggestions { option value=(text) {} } }
                }
                @if let Some(fault) = fault { p.fault #refused role="alert" { (fault) } }
                @if let Some(hint) = &self.hint { p.hint id=(hint_id) { (hint) } }
            }
        }
    }
}
