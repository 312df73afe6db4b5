//! Everyone's tokens.

use hourbook_api::{self as api, NewToken, TokenRecord};
use hourbook_app::UseCase;
use hourbook_types::{DAY_SECONDS, Label, Text};
use maud::{Markup, html};

use super::page;
use crate::{
    Filters, Pages, Sent, Shown, Visitor,
    kit::{Column, Field, Table, Tone, badge, card, cells, empty, or_dash},
    sessions::Flash,
    staff::{Place, part_of},
    tokens::{USUAL_DAYS, lifetime},
};

const HERE: &str = "/admin/tokens";

pub(super) fn pages() -> Pages {
    Pages::new().get(HERE, api::ListTokens::AUDIENCE, list).post(HERE, api::CreateToken::AUDIENCE, issue).post(
        "/admin/tokens/revocation",
        api::RevokeToken::AUDIENCE,
        revoke,
    )
}

async fn list(visitor: Visitor, Filters(place): Filters<Place<usize>>) -> Shown {
    let mut tokens = visitor.all(api::ListTokens {}).await?;
    tokens.sort_by_key(|token| std::cmp::Reverse((token.valid, token.created_at)));
    let (shown, more) = part_of(&visitor, &tokens, place);
    let rows = shown.iter().map(|token| {
        let ends = token.revoked_at.or(token.expires_at).map_or(html! { "Never" }, |ends| visitor.time(ends));
        cells![
            token.name,
            or_dash(token.user.as_ref()),
            or_dash(token.role),
            visitor.time(token.created_at),
            ends,
            access(&visitor, token)
        ]
    });
    let table = Table::new("Tokens", &["Name", "Person", "Role", "Created", "Ends", "Access"].map(Column::Text))
        .rows(rows)
        .or(empty("No tokens", "People make their own, and an admin issues them to programs."));
    let fields =
        [Field::text("user", "Login").required(), Field::text("name", "Name of the token").required().value("portal")];
    let issuing = html! {
        p.muted { "For a person who has no other way to sign in. It acts as them for " (USUAL_DAYS) " days, and is shown only once." }
        (visitor.form(HERE).fields(fields).submit("Issue the token"))
    };
    let body = html! {
        @if visitor.may::<api::CreateToken>() { (card("Issue a token", issuing)) }
        (card("Every token, those that work first", html! { (table) (more) }))
    };
    Ok(page(&visitor, "Tokens", "Who can reach the bank without signing in at their institution.", body))
}

fn access(visitor: &Visitor, token: &TokenRecord) -> Markup {
    if !token.valid {
        return badge(Tone::Plain, if token.revoked_at.is_some() { "revoked" } else { "expired or off" });
    }
    if !visitor.may::<api::RevokeToken>() {
        return badge(Tone::Good, "valid");
    }
    let whose = token.user.as_ref().map_or(String::new(), |user| format!(" of {user}"));
    let form = visitor.form("/admin/tokens/revocation").hidden("name", &token.name);
    let form = token.user.iter().fold(form, |form, user| form.hidden("user", user));
    form.dangerous(format!("Revoke the token {}{whose}, and all that were made with it?", token.name)).submit("Revoke")
}

async fn issue(visitor: Visitor, sent: Sent) -> Shown {
    let user: Text = sent.required("user")?;
    let wanted = visitor.now.plus_seconds(i64::from(USUAL_DAYS) * DAY_SECONDS);
    let new = NewToken { name: sent.required("name")?, role: None, user: Some(user.clone()), expires_at: Some(wanted) };
    let issued = visitor.call(api::CreateToken { new }).await?;
    let notice = format!("Give this token to {user}. Copy it now: it is not shown again.");
    Ok(visitor.leave(HERE, Flash::Secret(notice + &lifetime(&visitor, &issued, wanted), issued.token)))
}

async fn revoke(visitor: Visitor, sent: Sent) -> Shown {
    let name: Label = sent.required("name")?;
    let revoked = visitor.call(api::RevokeToken { name: name.clone(), user: sent.optional("user")? }).await?;
    Ok(visitor.done(HERE, crate::tokens::revocation(name.as_str(), &revoked)))
}
