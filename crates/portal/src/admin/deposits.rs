//! Granting and selling credit.

use hourbook_api as api;
use hourbook_app::UseCase;
use hourbook_rules::{EntryKind, Grant};
use hourbook_types::AccountName;
use maud::html;

use super::page;
use crate::{
    Filters, Pages, Sent, Shown, Visitor,
    finance::purchases,
    kit::{Field, card, card_with, paging, su},
    staff::Place,
};

pub(super) fn pages() -> Pages {
    Pages::new().get("/admin/deposits", api::ListEntries::AUDIENCE, list).post(
        "/admin/grants",
        api::GiveGrant::AUDIENCE,
        grant,
    )
}

async fn list(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let (grants, next) = purchases::recent(&visitor, EntryKind::Grant, place.cursor).await?;
    let (bought, _) = purchases::recent(&visitor, EntryKind::Purchase, None).await?;
    let fields = [
        Field::text("account", "Account").required(),
        Field::amount("amount", "SU").required(),
        Field::date("at", "From").hint("If empty, today."),
        Field::date("expires", "Lapses on").hint("If empty, as the policy says."),
        Field::text("reason", "Reason"),
    ];
    let body = html! {
        @if visitor.may::<api::SellCredit>() {
            .columns.roomy {
                @if visitor.may::<api::GiveGrant>() {
                    (card("Grant credit", visitor.form("/admin/grants").fields(fields).in_a_row().submit("Grant")))
                }
                (card("Record a purchase", purchases::form(&visitor)))
            }
        }
        (card("Recent grants", html! { (grants) (paging(&visitor.uri, next.as_deref())) }))
        (card_with("Recent purchases", html! { a href="/finance/purchases" { "All purchases" } }, bought))
    };
    Ok(page(&visitor, "Deposits", "Credit that is given or sold.", body))
}

async fn grant(visitor: Visitor, sent: Sent) -> Shown {
    let account: AccountName = sent.required("account")?;
    let grant = Grant {
        amount: sent.required_amount("amount")?,
        at: sent.optional("at")?,
        expires: sent.optional("expires")?,
        reason: sent.optional("reason")?,
        request: None,
    };
    let given = visitor.call(api::GiveGrant { name: account.clone(), grant }).await?;
    let notice = format!("{account} was granted {} SU, and has {} available.", su(given.amount), su(given.available));
    Ok(visitor.done("/admin/deposits", notice))
}
