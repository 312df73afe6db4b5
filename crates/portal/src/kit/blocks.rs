//! Cards, tiles, badges and the like.

use hourbook_rules::balance::Balance;
use hourbook_types::Su;
use maud::{Markup, Render, html};

use super::su;

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Info,
    Good,
    Warning,
    Bad,
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Info => "info",
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Bad => "bad",
        }
    }
}

pub fn card(title: impl Render, body: Markup) -> Markup {
    card_with(title, html! {}, body)
}

/// `aside` stands beside the title: a link to more, or a download.
pub fn card_with(title: impl Render, aside: Markup, body: Markup) -> Markup {
    html! { section.card { .card-top { h2 { (title) } .actions { (aside) } } (body) } }
}

/// A row of [`tile`]s.
pub fn tiles(tiles: impl IntoIterator<Item = Markup>) -> Markup {
    html! { dl.tiles { @for tile in tiles { (tile) } } }
}

/// One figure, with a line below it that may be empty.
pub fn tile(label: impl Render, figure: impl Render, note: impl Render) -> Markup {
    html! { .tile { dt { (label) } dd.big { (figure) } dd.note { (note) } } }
}

/// Names, each with its value.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Markup)>) -> Markup {
    html! { dl.facts { @for (name, value) in facts { dt { (name) } dd { (value) } } } }
}

pub fn badge(tone: Tone, words: impl Render) -> Markup {
    html! { span class={ "badge " (tone.class()) } { (words) } }
}

/// What an account has for new jobs, which is nothing while it is blocked.
pub fn available(balance: &Balance) -> Markup {
    usable(balance.available, balance.is_blocked)
}

pub fn usable(available: Su, is_blocked: bool) -> Markup {
    html! { @if is_blocked { (badge(Tone::Bad, "blocked")) " " (su(available.min(Su::ZERO))) } @else { (su(available)) } }
}

pub fn alert(tone: Tone, words: impl Render) -> Markup {
    html! { p class={ "alert " (tone.class()) } { (words) } }
}

/// Stands where a list would, and says what would fill it.
pub fn empty(title: impl Render, advice: impl Render) -> Markup {
    html! { .empty { p { strong { (title) } } p { (advice) } } }
}

/// Links between the views of a section, each as its name, its address and whether it is the one shown.
pub fn tabs<N: Render>(label: &str, tabs: impl IntoIterator<Item = (N, String, bool)>) -> Markup {
    html! {
        nav.tabs aria-label=(label) {
            @for (name, to, is_shown) in tabs { a href=(to) aria-current=[is_shown.then_some("page")] { (name) } }
        }
    }
}

/// How much of a whole something is, from 0 to 1. It only decorates a figure that stands beside it.
pub fn meter(share: f64) -> Markup {
    let percent = if share.is_finite() { share.clamp(0.0, 1.0) * 100.0 } else { 0.0 };
    html! { svg.meter aria-hidden="true" { rect width=(format!("{percent:.1}%")) height="100%" {} } }
}
