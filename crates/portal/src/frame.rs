//! What surrounds every page.

use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::{Visitor, assets, kit::Field, kit::sentence, sessions::Flash};

/// A path, its name, and the first segments of other pages that belong to it.
const SECTIONS: [(&str, &str, &[&str]); 10] = [
    ("/", "Home", &[]),
    ("/accounts", "Accounts", &["reports"]),
    ("/jobs", "Jobs", &["efficiency"]),
    ("/calculator", "Calculator", &[]),
    ("/projects", "Projects", &[]),
    ("/requests", "Requests", &[]),
    ("/explore", "Usage", &[]),
    ("/finance", "Finance", &[]),
    ("/admin", "Admin", &[]),
    ("/tokens", "Tokens", &[]),
];

/// The top of a page.
#[derive(Default)]
pub(super) struct Heading {
    title: String,
    /// The pages above it, each as its name and its address.
    trail: Vec<(String, String)>,
    lead: Option<Markup>,
    actions: Option<Markup>,
}

impl Heading {
    pub fn new(title: impl ToString) -> Self {
        Self { title: title.to_string(), ..Self::default() }
    }

    /// Adds a step to the trail of links above the title.
    pub fn under(mut self, name: impl ToString, to: impl Into<String>) -> Self {
        self.trail.push((name.to_string(), to.into()));
        self
    }

    /// A line below the title.
    pub fn lead(self, lead: impl maud::Render) -> Self {
        Self { lead: Some(lead.render()), ..self }
    }

    /// Buttons beside the title.
    pub fn actions(self, actions: Markup) -> Self {
        Self { actions: Some(actions), ..self }
    }
}

impl<T: AsRef<str>> From<T> for Heading {
    fn from(title: T) -> Self {
        Self::new(title.as_ref())
    }
}

impl Visitor {
    /// `heading` is a title, or a [`Heading`].
    pub fn page(&self, heading: impl Into<Heading>, body: Markup) -> Response {
        signed_in(self, &heading.into(), body).into_response()
    }
}

fn document(title: &str, head: Markup, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Hourbook" }
                link rel="stylesheet" href=(assets::link("portal.css"));
                link rel="icon" type="image/svg+xml" href=(assets::link("icon.svg"));
                (head)
            }
            body { (body) }
        }
    }
}

fn brand() -> Markup {
    html! { a.brand href="/" { img src=(assets::link("icon.svg")) alt="" width="28" height="28"; "Hourbook" } }
}

/// For someone who is not signed in.
pub(super) fn public(title: &str, body: Markup) -> Markup {
    let body = html! { header.top { .bar { (brand()) } } main.lone #main { h1 { (title) } (body) } };
    document(title, html! {}, body)
}

/// Goes on to a local page by a step of the browser's own. Unlike a redirect, that counts as starting on this site,
/// so the browser sends the session's cookie.
pub(super) fn onward(to: &str) -> Markup {
    let head = html! { meta http-equiv="refresh" content={ "0; url=" (to) }; };
    document("One moment", head, html! { main.lone { h1 { "One moment" } p { a href=(to) { "Continue" } } } })
}

pub(super) fn signed_in(visitor: &Visitor, heading: &Heading, body: Markup) -> Markup {
    let body = html! {
        a.skip href="#main" { "Skip to the content" }
        (demo_banner(visitor))
        header.top {
            .bar {
                (brand())
                (navigation(visitor))
                .who { span { (visitor.me.actor) } (visitor.form("/sign-out").quiet().submit("Sign out")) }
            }
        }
        main.after-form[visitor.follows_a_form()] #main tabindex="-1" {
            .heading {
                div {
                    @if !heading.trail.is_empty() {
                        nav.trail aria-label="Pages above this one" {
                            @for (name, to) in &heading.trail { a href=(to) { (name) } }
                        }
                    }
                    h1 { (heading.title) }
                    @if let Some(lead) = &heading.lead { p.lead { (lead) } }
                }
                @if let Some(actions) = &heading.actions { .actions { (actions) } }
            }
            (flash(visitor))
            (body)
        }
        footer {
            @if visitor.uri.path().starts_with("/finance") { "Money is in " (visitor.offers.currency) ", unless another currency is named. " }
            @else if visitor.offers.units.is_empty() { "Credit is in service units (SU). " }
            "Days and times are those of " (visitor.offers.timezone) "."
        }
    };
    document(&heading.title, html! {}, body)
}

fn navigation(visitor: &Visitor) -> Markup {
    let first = visitor.uri.path().split('/').nth(1).unwrap_or_default();
    let to_decide = visitor.me.to_decide;
    html! {
        nav.sections aria-label="Sections" {
            @for (to, name, others) in SECTIONS.iter().filter(|section| visitor.may_open(section.0)) {
                a href=(if *to == "/explore" { crate::explorer::entrance(visitor) } else { to.to_string() }) aria-current=[(to[1..] == *first || others.contains(&first)).then_some("true")] {
                    (name)
                    @if *to == "/requests" && to_decide > 0 {
                        " " span.count { (to_decide) span.unseen { " waiting for you" } }
                    }
                }
            }
        }
    }
}

fn flash(visitor: &Visitor) -> Markup {
    html! {
        @match visitor.flash() {
            Some(Flash::Notice(notice) | Flash::Checked(_, notice)) => p.alert.good role="status" { (notice) },
            Some(Flash::Linked(notice, words, to)) => p.alert.good role="status" { (notice) " " a href=(to) { (words) } },
            Some(Flash::Secret(notice, secret)) => .alert.good role="status" {
                p { (notice) } code.secret { (secret) }
            },
            // Its form is gone: someone else has decided the request, say.
            Some(Flash::Refused(_, trouble)) if !visitor.is_refusal_shown() => {
                p.alert.bad #refused role="alert" { (sentence(&trouble.detail)) }
            },
            _ => {},
        }
    }
}

fn demo_banner(visitor: &Visitor) -> Markup {
    let choices = visitor.demo_cast().iter().map(|persona| (persona.login, persona.role));
    let role = Field::select("login", "View as", choices).value(&visitor.me.actor);
    html! {
        @if visitor.portal.setup.demo.is_some() {
            aside.demo aria-label="Demo" {
                .bar {
                    p { strong { "Demo." } " All people and figures are made up." }
                    @if !visitor.demo_cast().is_empty() {
                        (visitor.form("/demo/role").field(role).quiet().submit("Switch"))
                    }
                }
            }
        }
    }
}
