//! Sales of credit, and the list of deposits that administration shows too.

use hourbook_api::{self as api, EntrySelection, Options, Order};
use hourbook_app::UseCase;
use hourbook_rules::{Command, Effect, Entry, EntryKind, Purchase};
use hourbook_types::AccountName;
use maud::{Markup, html};

use super::page;
use crate::{
    Filters, Pages, Sent, Shown, Trouble, Visitor,
    kit::{Column, Field, Table, account_link, card, cells, empty, or_dash, paging, su},
    sent,
    staff::Place,
};

/// Each is read from the journal on its own.
const DEPOSITS_A_PAGE: usize = 15;

pub(super) fn pages() -> Pages {
    Pages::new().get("/finance/purchases", api::ListEntries::AUDIENCE, list).post(
        "/finance/purchases",
        api::SellCredit::AUDIENCE,
        record,
    )
}

async fn list(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let (table, next) = recent(&visitor, EntryKind::Purchase, place.cursor).await?;
    let body = html! {
        @if visitor.may::<api::SellCredit>() { (card("Record a purchase", html! { .roomy { (form(&visitor)) } })) }
        (card("Purchases, latest first", html! { (table) (paging(&visitor.uri, next.as_deref())) }))
    };
    Ok(page(&visitor, "Purchases", "Credit that accounts have paid for.", body))
}

pub fn form(visitor: &Visitor) -> Markup {
    let offers = &visitor.offers;
    let usual = match offers.price_per_su {
        _ if offers.units.len() > 1 => "If empty, the policy's for that unit.".into(),
        Some(each) => format!("If empty, {each} {} for each {}.", offers.currency, visitor.unit()),
        None => "The policy has no price for an SU.".into(),
    };
    let least = offers.least_purchase.filter(|_| offers.units.len() <= 1);
    let least = least.map(|least| format!("At least {}.", su(least))).unwrap_or_default();
    let form = visitor.form("/finance/purchases").field(Field::text("account", "Account").required());
    let fields = [
        Field::amount("price", format!("Price, {}", offers.currency)).hint(usual),
        Field::text("fund", "Fund").hint("What pays for it."),
        Field::text("order", "Order"),
        Field::date("at", "From").hint("If empty, today."),
    ];
    form.fields(visitor.amount_fields(|amount| amount.required().hint(least)))
        .fields(fields)
        .in_a_row()
        .submit("Record the purchase")
}

async fn record(visitor: Visitor, sent: Sent) -> Shown {
    let account: AccountName = sent.required("account")?;
    let purchase = Purchase {
        amount: sent.required_amount("amount")?,
        at: sent.optional("at")?,
        price: sent.number("price")?,
        fund: sent.optional("fund")?,
        order: sent.optional("order")?,
        unit: sent.optional("unit")?,
        ..Purchase::default()
    };
    let sold = visitor.call(api::SellCredit { name: account.clone(), purchase }).await?;
    let price = sold.price.map(|price| format!(" for {price}")).unwrap_or_default();
    let notice =
        format!("{account} bought {} {}{price}, and has {} available.", su(sold.amount), sold.unit, su(sold.available));
    Ok(visitor.done(sent.text(sent::BACK_FIELD).unwrap_or("/finance/purchases"), notice))
}

/// A table of grants or of purchases, latest first, and the cursor of those before them.
pub async fn recent(
    visitor: &Visitor,
    kind: EntryKind,
    cursor: Option<String>,
) -> Result<(Markup, Option<String>), Trouble> {
    let selection = EntrySelection { account: None, kind: Some(kind), order: Some(Order::Newest) };
    let stored = visitor.call_with(api::ListEntries { selection }, Options::page(cursor, DEPOSITS_A_PAGE)).await?;
    let entries: Result<Vec<_>, _> = stored.items.into_iter().map(Entry::try_from).collect();
    let rows = entries.map_err(Trouble::internal)?.into_iter().map(|entry| row(visitor, &entry));
    let (label, advice) = (format!("Recent {kind}s"), "Each appears here as it is recorded.");
    let columns = [
        Column::Text("Account"),
        Column::Figure(visitor.credit_heading()),
        Column::Prose("Details"),
        Column::Text("Recorded"),
        Column::Text("By"),
        Column::Figure("Entry"),
    ];
    Ok((Table::new(&label, &columns).rows(rows).or(empty(format!("No {kind}s yet"), advice)), stored.next))
}

fn row(visitor: &Visitor, entry: &Entry) -> Vec<Markup> {
    let price = if let Some(Effect::Deposit(deposit)) = &entry.effect { deposit.price } else { None };
    let details = if let Command::Purchase(_, Purchase { fund, order, .. }) = &entry.facts {
        let references = [("fund", fund), ("order", order)].map(|(name, it)| Some(format!("{name} {}", it.as_ref()?)));
        Vec::from_iter(price.iter().map(ToString::to_string).chain(references.into_iter().flatten())).join(", ")
    } else if let Command::Settle { .. } = entry.facts {
        "By the policy".into()
    } else {
        or_dash(entry.facts.outline().reason)
    };
    let account = entry.accounts().next().map(account_link).unwrap_or_default();
    let amount = match &entry.effect {
        Some(Effect::Deposit(deposit)) if deposit.each_period => {
            visitor.credit(deposit.amount, deposit.unit) + " each period"
        }
        Some(Effect::Deposit(deposit)) => visitor.credit(deposit.amount, deposit.unit),
        _ => {
            let unit = entry.postings.first().map(|posting| posting.unit).unwrap_or_default();
            visitor.credit(entry.change_to_accounts(unit), unit)
        }
    };
    cells![account, amount, details, visitor.time(entry.recorded_at), entry.actor, entry.seq]
}
