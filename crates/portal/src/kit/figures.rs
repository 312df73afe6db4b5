//! How one value is written. Amounts and durations are written as the command line writes them.

use std::fmt::Display;

use hourbook_types::{Day, Instant, Zone};
use maud::{Markup, html};

pub use hourbook_app::figures::{duration, grouped, hours, su};

pub fn count(count: impl Display) -> String {
    grouped(&count.to_string())
}

/// "1 job", or "1,200 jobs".
pub fn counted(number: usize, thing: &str) -> String {
    format!("{} {thing}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Of a share from 0 to 1.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("–".into(), |value| value.to_string())
}

/// "5 Mar 2026"
pub fn day_words(day: Day) -> String {
    day.date().strftime("%-d %b %Y").to_string()
}

pub fn day(day: Day) -> Markup {
    html! { time datetime=(day) { (day_words(day)) } }
}

pub fn time_words(instant: Instant, zone: &Zone) -> String {
    zone.rules().to_datetime(instant.timestamp()).strftime("%-d %b %Y, %H:%M").to_string()
}

pub fn time(instant: Instant, zone: &Zone) -> Markup {
    html! { time datetime=(instant) { (time_words(instant, zone)) } }
}

/// One of the API's messages, with a capital and a full stop. A first word with a digit or a sign is a name, and stays.
pub fn sentence(message: &str) -> String {
    let mut sentence = message.trim().to_owned();
    let first_word = sentence.split([' ', ':', ',']).next().unwrap_or_default();
    if !first_word.is_empty() && first_word.bytes().all(|letter| letter.is_ascii_lowercase()) {
        sentence[..1].make_ascii_uppercase();
    }
    if !sentence.is_empty() && !sentence.ends_with(['.', '?', '!']) {
        sentence.push('.');
    }
    sentence
}

pub fn with_warnings(notice: impl Into<String>, warnings: &[String]) -> String {
    warnings.iter().fold(notice.into(), |all, warning| all + " " + &sentence(warning))
}

/// A [`sentence`] in which what stands between backticks is set as code.
pub fn message(text: &str) -> Markup {
    html! {
        @for (index, piece) in sentence(text).split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}
