//! Sales of credit, and the list of deposits that administration shows too.

use axum::extract::Path;
use hourbook_api::{self as api, DepositRecord, Options};
use hourbook_app::UseCase;
use hourbook_rules::Purchase;
use hourbook_types::{AccountName, policy::LotKind};
use maud::{Markup, html};

use super::{page, payments::reversal};
use crate::{
    Filters, Pages, Sent, Shown, Trouble, Visitor,
    kit::{Column, Field, Table, Tone, account_link, badge, card, cells, day, day_words, empty, or_dash, paging, su},
    sent,
    sessions::Flash,
    staff::Place,
};

/// Each is read from the journal on its own.
const DEPOSITS_A_PAGE: usize = 15;

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/finance/purchases", api::ListDeposits::AUDIENCE, list)
        .get("/finance/receipts/{entry}", api::GetReceipt::AUDIENCE, receipt)
        .post("/finance/purchases", api::SellCredit::AUDIENCE, record)
}

async fn list(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let (table, next) = recent(&visitor, LotKind::Purchased, place.cursor).await?;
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
    let from =
        if sold.starts > visitor.offers.today { format!(" from {}", day_words(sold.starts)) } else { String::new() };
    let notice = format!(
        "{account} bought {} {}{price}{from}, and has {} available.",
        su(sold.amount),
        sold.unit,
        su(sold.available)
    );
    let receipt = receipt_path(sold.recorded.entry.unwrap_or_default());
    let back = sent.text(sent::BACK_FIELD).unwrap_or("/finance/purchases");
    Ok(visitor.leave(back, Flash::Linked(notice, "Download the receipt", receipt)))
}

fn receipt_path(entry: u64) -> String {
    format!("/finance/receipts/{entry}")
}

async fn receipt(visitor: Visitor, Path(seq): Path<u64>) -> Shown {
    visitor.download(api::GetReceipt { seq }).await
}

/// A table of grants or of purchases, latest first, and the cursor of those before them.
pub async fn recent(
    visitor: &Visitor,
    kind: LotKind,
    cursor: Option<String>,
) -> Result<(Markup, Option<String>), Trouble> {
    let are_purchases = kind == LotKind::Purchased;
    let deposits = api::ListDeposits { purchases: Some(are_purchases), account: None };
    let page = visitor.call_with(deposits, Options::page(cursor, DEPOSITS_A_PAGE)).await?;
    let things = if are_purchases { "purchases" } else { "grants" };
    let label = format!("Recent {things}");
    let columns = [
        Column::Text("Account"),
        Column::Figure(visitor.credit_heading()),
        Column::Text("From"),
        Column::Prose("Details"),
        Column::Text("Recorded"),
        Column::Text("By"),
        Column::Text("Entry"),
    ];
    let table =
        Table::new(&label, &columns).rows(page.items.iter().map(|deposit| row(visitor, deposit, are_purchases)));
    Ok((table.or(empty(format!("No {things} yet"), "Each appears here as it is recorded.")), page.next))
}

fn row(visitor: &Visitor, deposit: &DepositRecord, is_purchase: bool) -> Vec<Markup> {
    let DepositRecord { entry, account, price, fund, order, reason, .. } = deposit;
    let references =
        [("fund ", fund), ("order ", order), ("", reason)].map(|(name, it)| Some(format!("{name}{}", it.as_ref()?)));
    let details = html! {
        (or_dash(price.iter().map(ToString::to_string).chain(references.into_iter().flatten()).reduce(|all, one| all + ", " + &one)))
        @if is_purchase { " · " a href=(receipt_path(*entry)) aria-label={ "Receipt " (entry) } { "Receipt" } }
    };
    let amount = visitor.credit(deposit.amount, deposit.unit) + if deposit.each_period { " each period" } else { "" };
    let standing = html! {
        @if let Some(by) = deposit.reversed_by { (entry) " " (badge(Tone::Plain, format!("taken back by entry {by}"))) }
        // Finance may reverse payments, and not these.
        @else if visitor.may::<api::GiveGrant>() { (reversal(visitor, *entry)) }
        @else { (entry) }
    };
    cells![
        account_link(account),
        amount,
        day(deposit.starts),
        details,
        visitor.time(deposit.recorded_at),
        deposit.actor,
        standing
    ]
}
