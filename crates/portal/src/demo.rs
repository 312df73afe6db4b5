//! The demo's link and its switch between roles. `hourbook serve` has neither route.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
    response::Redirect,
};
use hourbook_app::access::{EVERYONE, Identity, PUBLIC, hash_of};
use hourbook_types::name::Text;
use maud::{Markup, html};
use serde::Deserialize;

use super::{Filters, Pages, Portal, Sent, Shown, Trouble, Visitor, cookies::random_word, frame, kit::Field};

/// A made-up person.
pub struct Persona {
    pub role: &'static str,
    pub login: &'static str,
    /// The page that shows best what they do.
    pub page: &'static str,
}

pub struct Demo {
    key: String,
    /// The link signs in as the first.
    cast: &'static [Persona],
}

impl Demo {
    pub fn new(cast: &'static [Persona]) -> Self {
        Self { key: random_word(), cast }
    }

    /// The path and query of the link.
    pub fn entrance(&self) -> String {
        format!("/demo?key={}", self.key)
    }
}

pub(super) fn pages() -> Pages {
    Pages::new().get("/demo", PUBLIC, enter).post("/demo/role", EVERYONE, switch)
}

#[derive(Deserialize)]
struct Key {
    key: Option<String>,
}

async fn enter(State(portal): State<Arc<Portal>>, headers: HeaderMap, Filters(Key { key }): Filters<Key>) -> Shown {
    let demo = portal.setup.demo.as_ref().filter(|demo| key.as_deref().map(hash_of) == Some(hash_of(&demo.key)));
    let wrong = || Trouble::new(StatusCode::UNAUTHORIZED, "open the whole link that this run of the demo printed");
    let first = demo.and_then(|demo| demo.cast.first()).ok_or_else(wrong)?;
    portal.sign_in(&headers, Identity::Person(Text::fitted(first.login)), frame::onward(first.page))
}

/// Empty for those who came with a token, which must not lead to more than it allows.
fn cast_for(visitor: &Visitor) -> &'static [Persona] {
    match (&visitor.portal.setup.demo, &visitor.session.identity) {
        (Some(demo), Identity::Person(_)) => demo.cast,
        _ => &[],
    }
}

async fn switch(visitor: Visitor, headers: HeaderMap, sent: Sent) -> Shown {
    let persona = cast_for(&visitor).iter().find(|persona| Some(persona.login) == sent.text("login"));
    let persona =
        persona.ok_or_else(|| Trouble::new(StatusCode::FORBIDDEN, "open the demo's link, and pick a role"))?;
    visitor.portal.sign_in(&headers, Identity::Person(Text::fitted(persona.login)), Redirect::to(persona.page))
}

pub(super) fn banner(visitor: &Visitor) -> Markup {
    let choices = cast_for(visitor).iter().map(|persona| (persona.login, persona.role));
    let role = Field::select("login", "View as", choices).value(&visitor.me.actor);
    html! {
        @if visitor.portal.setup.demo.is_some() {
            aside.demo aria-label="Demo" {
                .bar {
                    p { strong { "Demo." } " All people and figures are made up." }
                    @if !cast_for(visitor).is_empty() {
                        (visitor.form("/demo/role").field(role).quiet().submit("Switch"))
                    }
                }
            }
        }
    }
}
