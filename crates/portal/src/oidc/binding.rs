//! From an account at the provider to a session as the login that it is bound to.

use axum::http::{HeaderMap, StatusCode};
use hourbook_api::Binding;
use hourbook_app::{
    access::Identity,
    service::sign_ins::{Claim, Denial},
};
use hourbook_types::Appointment;
use maud::{Markup, html};

use crate::{Portal, Shown, Trouble, frame};

pub(super) fn sign_in(portal: &Portal, headers: &HeaderMap, claim: &Claim, next: &str) -> Shown {
    let service = &portal.service;
    let admitted = tokio::task::block_in_place(|| service.sign_ins.admit(claim, service.engine.writes()));
    let binding = match admitted.map_err(Trouble::internal)? {
        Ok(binding) => binding,
        // A claim that nobody can change for themselves is safe without a binding.
        Err(Denial::ReadOnly) if claim.is_vouched_for => {
            return portal.sign_in(headers, Identity::Person(claim.user.clone()), frame::onward(next));
        }
        Err(denial) => return Err(refusal(claim, &denial)),
    };
    let is_staff = service.engine.state().roles_of(&binding.user).any(|role| *role != Appointment::Owner);
    if is_staff && !binding.confirmed {
        let notice = frame::public("Your roles do not count yet", unconfirmed(&binding, next));
        return portal.sign_in(headers, Identity::Bound(binding), notice);
    }
    portal.sign_in(headers, Identity::Bound(binding), frame::onward(next))
}

fn refusal(Claim { user, subject, .. }: &Claim, denial: &Denial) -> Trouble {
    tracing::warn!(%user, %subject, ?denial, "refused a sign-in");
    let remedy = format!("give the people who run your cluster your identifier, {subject}");
    let detail = match denial {
        Denial::Taken => {
            format!("another account at your institution signs in as {user}. If that login is yours, {remedy}")
        }
        Denial::BoundTo(bound) => {
            format!("you have signed in as {bound} before, and are now listed as {user}; {remedy}")
        }
        Denial::ReadOnly => "this read-only copy does not know your account; use the main site, or a token".into(),
    };
    Trouble::new(StatusCode::FORBIDDEN, detail)
}

fn unconfirmed(Binding { user, subject, .. }: &Binding, next: &str) -> Markup {
    html! {
        section.card.narrow {
            p { "You are signed in as " (user) ". Your roles count once an admin has confirmed that this login is yours." }
            p { "Give them your identifier, " code { (subject) } ", and sign in again when they have." }
            a.button href=(next) { "Go on without roles" }
        }
    }
}
