//! Granting, extending and selling credit.

use hourbook_api as api;
use hourbook_app::UseCase;
use hourbook_rules::{Extend, Grant};
use hourbook_types::{AccountName, policy::LotKind};
use maud::html;

use super::page;
use crate::{
    Filters, Pages, Sent, Shown, Visitor,
    finance::purchases,
    kit::{Field, card, card_with, day_words, paging, su},
    staff::Place,
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/admin/deposits", api::ListDeposits::AUDIENCE, list)
        .post("/admin/grants", api::GiveGrant::AUDIENCE, grant)
        .post("/admin/extensions", api::ExtendCredit::AUDIENCE, extend)
}

async fn list(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let (grants, next) = purchases::recent(&visitor, LotKind::Granted, place.cursor).await?;
    let (bought, _) = purchases::recent(&visitor, LotKind::Purchased, None).await?;
    let account = || Field::text("account", "Account").required();
    let fields = [
        Field::date("at", "From").hint("If empty, today."),
        Field::date("expires", "Lapses on").hint("If empty, as the policy says."),
        Field::text("reason", "Reason"),
        Field::checkbox("each_period", "Again each period"),
    ];
    let granting = visitor.form("/admin/grants").field(account()).fields(visitor.amount_fields(Field::required));
    let extending = visitor.form("/admin/extensions").field(account()).fields(visitor.unit_field()).fields([
        Field::date("until", "New day to lapse on").required(),
        Field::text("lot", "Only this lot").hint("If empty, its grants."),
        Field::text("reason", "Reason"),
    ]);
    let body = html! {
        @if visitor.may::<api::SellCredit>() {
            .columns.roomy {
                @if visitor.may::<api::GiveGrant>() {
                    (card("Grant credit", html! {
                        (granting.fields(fields).in_a_row().submit("Grant"))
                        (extending.in_a_row().folded("Put off a lapse").submit("Extend"))
                    }))
                }
                (card("Record a purchase", purchases::form(&visitor)))
            }
        }
        (card("Recent grants by hand", html! { (grants) (paging(&visitor.uri, next.as_deref())) }))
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
        unit: sent.optional("unit")?,
        each_period: sent.is_ticked("each_period"),
    };
    let given = visitor.call(api::GiveGrant { name: account.clone(), grant }).await?;
    let amount = su(given.amount);
    let each = if given.each_period { " each period" } else { "" };
    let from =
        if given.starts > visitor.offers.today { format!(" from {}", day_words(given.starts)) } else { String::new() };
    let notice = format!(
        "{account} was granted {amount} {}{each}{from}, and has {} available.",
        given.unit,
        su(given.available)
    );
    Ok(visitor.done("/admin/deposits", notice))
}

async fn extend(visitor: Visitor, sent: Sent) -> Shown {
    let until = sent.required("until")?;
    let lot = sent.optional("lot")?;
    let unit = sent.optional("unit")?;
    let order = Extend { until, lot, unit, at: None, reason: sent.optional("reason")? };
    let done = visitor.call(api::ExtendCredit { name: sent.required("account")?, order }).await?;
    let lots = Vec::from_iter(done.lots.iter().map(ToString::to_string)).join(", ");
    let available = su(done.available);
    let notice = format!(
        "The credit of {} in {lots} lapses on {}. It has {available} {} available.",
        done.account,
        day_words(until),
        done.unit
    );
    Ok(visitor.done("/admin/deposits", notice))
}
