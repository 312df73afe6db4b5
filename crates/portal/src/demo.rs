//! The demo's link and its switch between roles. `hourbook serve` has neither route.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
    response::Redirect,
};
use hourbook_app::access::{EVERYONE, Identity, PUBLIC, hash_of};
use hourbook_types::Text;
use serde::Deserialize;

use super::{Filters, Pages, Portal, Sent, Shown, Trouble, Visitor, frame};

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

async fn switch(visitor: Visitor, headers: HeaderMap, sent: Sent) -> Shown {
    let persona = visitor.demo_cast().iter().find(|persona| Some(persona.login) == sent.text("login"));
    let persona =
        persona.ok_or_else(|| Trouble::new(StatusCode::FORBIDDEN, "open the demo's link, and pick a role"))?;
    visitor.portal.sign_in(&headers, Identity::Person(Text::fitted(persona.login)), Redirect::to(persona.page))
}
