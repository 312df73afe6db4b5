//! What the finance office of a centre that bills afterwards would have entered.

use hourbook_api::{self as api, Client, MAX_PAGE_ITEMS, Options};
use hourbook_campus::Campus;
use hourbook_rules::PaymentOrder;
use hourbook_types::AccountName;
use serde_json::{from_value, json};

/// Payers for the two busiest accounts, and storage for all.
pub fn arrange(admin: &Client, campus: &Campus) -> anyhow::Result<()> {
    let today = admin.call(api::GetOffers {})?.today;
    let addressee = |order| json!({ "address": ["Made-up Grants Office", "2 Example Road"], "order": order });
    let payers = [
        json!([
            { "fund": "made-up-grant", "percent": 60, "last_day": today.plus_days(20), "addressee": addressee("PO-1") },
            { "fund": "made-up-start-up", "percent": 40 },
        ]),
        json!([{ "fund": "made-up-survey", "percent": 100, "addressee": addressee("PO-2") }]),
    ];
    for (account, payers) in campus.accounts().iter().zip(payers) {
        let name: AccountName = account.name.parse()?;
        admin.call(api::SetBilling { name, order: from_value(json!({ "billing": { "payers": payers } }))? })?;
    }
    for (account, terabytes) in campus.accounts().iter().zip((1..=12).rev()) {
        let new = json!({ "meter": "storage", "level": format!("{terabytes}T"), "at": today.plus_days(-270) });
        admin.call(api::SetMeter { name: account.name.parse()?, new: from_value(new)? })?;
    }
    Ok(())
}

/// A monthly fee for the two busiest accounts, so that a prepaid centre has invoices too.
pub fn charge_fees(admin: &Client, campus: &Campus) -> anyhow::Result<()> {
    let first = admin.call(api::GetOffers {})?.today.plus_days(-180).first_of_month();
    for account in campus.accounts().iter().take(2) {
        let fee = json!({ "price": "25", "each_month": true, "at": first, "reason": "Support plan" });
        admin.call(api::ChargeAccount { name: account.name.parse()?, order: from_value(fee)? })?;
    }
    Ok(())
}

/// All but the last closed month's invoices are paid.
pub fn collect(admin: &Client) -> anyhow::Result<()> {
    let owed =
        admin.call_with(api::ListReceivables { at: None, account: None }, &Options::page(None, MAX_PAGE_ITEMS))?.items;
    let latest = owed.iter().map(|invoice| invoice.month).max();
    for invoice in owed.iter().filter(|invoice| Some(invoice.month) < latest) {
        let order = PaymentOrder { at: Some(invoice.month.last_day().plus_days(20)), ..PaymentOrder::default() };
        admin.call(api::RecordPayment { number: invoice.number, order })?;
    }
    Ok(())
}
