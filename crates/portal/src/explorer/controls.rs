//! The card in which a question is changed.

use hourbook_reports::usage::Filter;
use hourbook_types::Day;
use maud::{Markup, html};

use super::{moved, question::Question};
use crate::{Sent, Visitor, kit::Field};

/// Each parameter with its name.
const FILTERS: [(&str, &str); 9] = [
    ("subtree", "School or department"),
    ("project", "Project number"),
    ("account", "Account"),
    ("user", "User"),
    ("partition", "Partition"),
    ("gpu_type", "GPU type"),
    ("qos", "QOS"),
    ("cluster", "Cluster"),
    ("unit", "Unit"),
];
const VIEW: [&str; 6] = ["by", "measure", "step", "from", "through", "by_cost"];

/// `choices` are the view's own fields, which come before the period's.
pub fn controls(visitor: &Visitor, question: &Question, choices: Vec<Field>) -> Markup {
    let here = visitor.uri.path();
    let given = Sent::parse(visitor.uri.query().unwrap_or_default().as_bytes());
    let pinned = Sent::parse(super::query_of(&moved(visitor, here, &[])).trim_start_matches('?').as_bytes());
    let keeping = |names: &[&'static str]| {
        let kept = names.iter().chain(&["subtrees"]).filter_map(|name| Some((*name, pinned.text(name)?)));
        kept.fold(visitor.filter_form(here), |form, (name, value)| form.hidden(name, value))
    };
    let view = keeping(&FILTERS.map(|filter| filter.0))
        .fields(choices)
        .field(Field::date("from", "From").value(question.days.start))
        .field(Field::date("through", "Through").value(question.days.end.plus_days(-1)));
    let offered = FILTERS.into_iter().filter(|(name, _)| *name != "unit" || visitor.offers.units.len() > 1);
    let narrowing = keeping(&VIEW).fields(offered.map(|(name, label)| Field::text(name, label)));
    html! {
        section.card.controls aria-label="What is shown" {
            (view.submit("Show"))
            (periods(visitor))
            (chips(visitor, question, &given))
            (narrowing.folded("Filter by name").submit("Filter"))
        }
    }
}

fn periods(visitor: &Visitor) -> Markup {
    let today = visitor.offers.today;
    let periods = [
        ("Last 30 days", Some(today.plus_days(-29))),
        ("This month", Some(today.first_of_month())),
        ("Last 12 months", None),
        ("All time", Some(Day::FIRST)),
    ];
    html! {
        p.actions.note {
            @for (name, from) in periods {
                @let from = from.map(|from| from.to_string());
                @let changes = [("from", from.as_deref()), ("through", None), ("step", None)];
                a href=(moved(visitor, visitor.uri.path(), &changes)) { (name) }
            }
        }
    }
}

/// The filters in force, each a link that takes it away, and the other subtrees that the visitor inspects.
fn chips(visitor: &Visitor, question: &Question, given: &Sent) -> Markup {
    let to = |name, value| moved(visitor, visitor.uri.path(), &[(name, value)]);
    html! {
        p.actions {
            @for (name, label) in FILTERS {
                @if let Some(value) = given.text(name) {
                    a.chip.info href=(to(name, None)) {
                        span.unseen { "Remove the filter " } (label) ": " strong { (value) } span aria-hidden="true" { " ×" }
                    }
                }
            }
            @for top in question.subtrees.iter().filter(|top| Some(*top) != question.filter.subtree.as_ref()) {
                a.chip.plain href=(to("subtree", Some(top.as_str()))) { "Go to all of " (top) }
            }
        }
    }
}

/// The line below the title.
pub fn lead(visitor: &Visitor, question: &Question) -> String {
    let Filter { subtree, subtrees, .. } = &question.filter;
    let tops = subtree.as_ref().map(std::slice::from_ref).or(subtrees.as_ref().map(|tops| &tops.0[..]));
    let names = tops.map(|tops| Vec::from_iter(tops.iter().map(|top| visitor.title_of(top.as_str()))).join(" and "));
    format!("{}{}.", question.period(), names.map_or(String::new(), |names| format!(", within {names}")))
}
