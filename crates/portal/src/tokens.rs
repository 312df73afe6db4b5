//! A person's own tokens.

use axum::extract::Path;
use hourbook_api::{self as api, IssuedToken, NewPersonalToken};
use hourbook_app::UseCase;
use hourbook_types::{DAY_SECONDS, Instant};
use maud::html;

use super::{
    Heading, Pages, Sent, Shown, Visitor,
    kit::{Column::Text, Field, Table, Tone, badge, card, cells, empty, path, time_words},
    sessions::Flash,
};
use crate::in_path;

const LIFETIMES: [(u16, &str); 4] = [(7, "A week"), (30, "30 days"), (90, "90 days"), (365, "A year")];
pub(crate) const USUAL_DAYS: u16 = 90;
const ENDED_SHOWN: usize = 10;

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/tokens", api::ListOwnTokens::AUDIENCE, show)
        .post("/tokens", api::CreateOwnToken::AUDIENCE, create)
        .post("/tokens/{name}/revoke", api::RevokeOwnToken::AUDIENCE, revoke)
}

async fn show(visitor: Visitor) -> Shown {
    let mut tokens = visitor.all(api::ListOwnTokens {}).await?;
    tokens.sort_by_key(|token| std::cmp::Reverse((token.valid, token.created_at)));
    tokens.truncate(tokens.partition_point(|token| token.valid) + ENDED_SHOWN);
    let rows = tokens.iter().map(|token| {
        let state = match (token.valid, token.revoked_at) {
            (true, _) => visitor
                .form(path(&["tokens", token.name.as_str(), "revoke"]))
                .dangerous(format!("Revoke the token {}, and all that were made with it?", token.name))
                .submit("Revoke"),
            (false, Some(_)) => badge(Tone::Plain, "revoked"),
            (false, None) => badge(Tone::Plain, "expired"),
        };
        let ends = token.revoked_at.or(token.expires_at).map_or(html! { "Never" }, |ends| visitor.time(ends));
        cells![token.name, state, ends, visitor.time(token.created_at)]
    });
    let table = Table::new("Your tokens", &[Text("Name"), Text("Access"), Text("Ends"), Text("Created")]).rows(rows);
    let none = empty("You have no tokens", "On the cluster, the hourbook command needs none.");
    let form = visitor
        .form("/tokens")
        .field(Field::text("name", "Name").required().hint("Where you will use it, such as laptop"))
        .field(Field::select("days", "Lasts for", LIFETIMES).value(USUAL_DAYS));
    let body = html! {
        .columns {
            (card("Your tokens", table.or(none)))
            (card("New token", form.submit("Create token")))
        }
    };
    let lead = html! {
        "With a token in " code { "HOURBOOK_TOKEN" } ", a script or the command line can do whatever you may."
    };
    Ok(visitor.page(Heading::new("Tokens").lead(lead), body))
}

async fn create(visitor: Visitor, sent: Sent) -> Shown {
    let wanted = visitor.now.plus_seconds(i64::from(sent.optional("days")?.unwrap_or(USUAL_DAYS)) * DAY_SECONDS);
    let new = NewPersonalToken { name: sent.required("name")?, expires_at: Some(wanted) };
    let issued = visitor.call(api::CreateOwnToken { new }).await?;
    let notice = format!("Copy the token {} now. It is shown only this once.", issued.name);
    Ok(visitor.leave("/tokens", Flash::Secret(notice + &lifetime(&visitor, &issued, wanted), issued.token)))
}

/// A sentence on when it ends, and why if that is before the time `wanted`.
pub(crate) fn lifetime(visitor: &Visitor, issued: &IssuedToken, wanted: Instant) -> String {
    let Some(ends) = issued.expires_at else { return String::new() };
    let why =
        if ends < wanted { ", sooner than you chose: it cannot outlast the token that you signed in with" } else { "" };
    format!(" It ends on {}{why}.", time_words(ends, &visitor.offers.timezone))
}

async fn revoke(visitor: Visitor, Path(name): Path<String>) -> Shown {
    let revoked = visitor.call(api::RevokeOwnToken { name: in_path(&name)? }).await?;
    Ok(visitor.done("/tokens", revocation(&name, &revoked)))
}

pub(crate) fn revocation(name: &str, revoked: &api::Revoked) -> String {
    let also = revoked.also.iter().map(|token| format!(" So is {}, which was made with it.", token.name));
    format!("The token {name} is revoked.{}", String::from_iter(also))
}
