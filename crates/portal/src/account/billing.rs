//! Who pays for an account, and what it is charged beside its runs.

use std::collections::{BTreeMap, BTreeSet};

use axum::extract::Path;
use hourbook_api::{self as api, AccountBilling, Arrangement, ChargeRecord, Share};
use hourbook_app::UseCase;
use hourbook_rules::{
    BillingOrder, Charge, Stop,
    billing::payers::{Addressee, Billing, Payer},
};
use hourbook_types::{AccountName, Text};
use maud::{Markup, html};

use crate::{
    Heading, Pages, Sent, Shown, Trouble, Visitor,
    finance::{meters, payments::reversal},
    in_path,
    kit::{Column, Field, Table, card, cells, count, day, empty, or_dash, path, sentence, su},
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/accounts/{name}/billing", api::GetBilling::AUDIENCE, show)
        .post("/accounts/{name}/payers", api::SetBilling::AUDIENCE, set_payers)
        .post("/accounts/{name}/addressee", api::SetBilling::AUDIENCE, set_addressee)
        .post("/accounts/{name}/charges", api::ChargeAccount::AUDIENCE, charge)
        .post("/accounts/{name}/charges/stop", api::StopCharge::AUDIENCE, stop)
}

pub(super) fn address(name: &AccountName, page: &str) -> String {
    path(&["accounts", name.as_str()]) + "/" + page
}

async fn show(visitor: Visitor, Path(name): Path<String>) -> Shown {
    let billing = visitor.call(api::GetBilling { name: in_path(&name)? }).await?.value;
    let body = html! {
        (card("Payers", html! { (payers(&billing.arrangements)) @if visitor.may::<api::SetBilling>() { (payer_forms(&visitor, &billing)) } }))
        (card("Charges by hand", charges(&visitor, &billing)))
        (card("Meters", meters::table(&billing.meters)))
    };
    let name = billing.account.as_str();
    let heading = Heading::new(format!("Billing of {name}"))
        .under("Accounts", "/accounts")
        .under(name, path(&["accounts", name]));
    Ok(visitor.page(heading.lead("Who is invoiced, and for what beside jobs."), body))
}

fn joined(texts: &[Text], between: &str) -> String {
    Vec::from_iter(texts.iter().map(Text::as_str)).join(between)
}

fn payers(arrangements: &[Arrangement]) -> Markup {
    let rows = arrangements.iter().rev().flat_map(|Arrangement { from, billing }| {
        billing.parts().map(move |(fund, percent, last_day)| {
            let Addressee { address, order, contacts } = billing.addressee_of(fund).unwrap_or_default();
            let (from, last_day) = (from.map_or(html! { "The start" }, day), last_day.map_or(html! { "–" }, day));
            let fund = fund.map_or("The account", Text::as_str);
            cells![
                from,
                fund,
                format!("{percent}%"),
                last_day,
                or_dash(order),
                joined(&address, ", "),
                joined(&contacts, ", ")
            ]
        })
    });
    let (text, prose) = (Column::Text, Column::Prose);
    let columns = [
        text("From"),
        text("Payer"),
        Column::Figure("Part"),
        text("Until (incl.)"),
        text("Order"),
        prose("Address"),
        prose("Contacts"),
    ];
    Table::new("Payers", &columns).rows(rows).or(empty("No payers", "The account is invoiced under its own name."))
}

fn payer_forms(visitor: &Visitor, known: &AccountBilling) -> Markup {
    let (Billing { payers, addressee }, open) = (known.standing(Some(visitor.offers.today)).billing, known.open());
    let funds = BTreeMap::from_iter(open.iter().flat_map(|it| &it.billing.payers).map(|payer| (&payer.fund, payer)));
    let shares = String::from_iter(payers.iter().map(|payer| format!("{}={}\n", payer.fund, payer.percent)));
    let fields = [
        Field::textarea("payers", "Funds", 3)
            .value(shares)
            .hint("One on each line, as NSF-2207=60. Their percentages make 100."),
        Field::date("at", "First day").hint("If empty, they pay all that is not invoiced yet."),
    ];
    let details = |payer: Option<&Payer>| {
        let Addressee { address: lines, order, contacts } = payer.map_or(&addressee, |payer| &payer.addressee);
        let last_day = payer.map(|payer| {
            Field::date("last_day", "Last day").value(payer.last_day.map(|day| day.to_string()).unwrap_or_default())
        });
        let fields = [
            Field::textarea("address", "Address", 3).value(joined(lines, "\n")),
            Field::text("order", "Order").value(joined(order.as_slice(), "")),
            Field::text("contacts", "Contacts")
                .value(joined(contacts, " "))
                .hint("Logins that invoices are mailed to."),
        ];
        let fund = payer.map_or("", |payer| payer.fund.as_str());
        let title =
            payer.map_or("Change the account's address and order".into(), |_| format!("Change the details of {fund}"));
        let form =
            visitor.form(address(&known.account, "addressee")).hidden("fund", fund).fields(fields).fields(last_day);
        form.folded(title).submit("Save")
    };
    html! {
        (visitor.form(address(&known.account, "payers")).fields(fields).folded("Change the payers").submit("Save the payers"))
        (details(None))
        @for payer in funds.into_values() { (details(Some(payer))) }
    }
}

fn lines<T: std::str::FromStr<Err: ToString>>(sent: &Sent, name: &str, between: &[char]) -> Result<Vec<T>, Trouble> {
    let given = sent.text(name).unwrap_or_default().split(between).map(str::trim).filter(|line| !line.is_empty());
    given.map(|line| line.parse().map_err(|wrong| Trouble::field(name, wrong))).collect()
}

async fn set_payers(visitor: Visitor, Path(name): Path<String>, sent: Sent) -> Shown {
    let (known, at) = (visitor.call(api::GetBilling { name: in_path(&name)? }).await?.value, sent.optional("at")?);
    let billing = known.with_payers(&lines::<Share>(&sent, "payers", &['\n'])?, at);
    save(&visitor, known.account, vec![BillingOrder { billing, at, reason: None }]).await
}

async fn set_addressee(visitor: Visitor, Path(name): Path<String>, sent: Sent) -> Shown {
    let known = visitor.call(api::GetBilling { name: in_path(&name)? }).await?.value;
    let (address, contacts) = (lines(&sent, "address", &['\n'])?, lines(&sent, "contacts", &[' ', ','])?);
    let addressee = Addressee { address, order: sent.optional("order")?, contacts };
    let (mut orders, last_day) = (Vec::new(), sent.optional("last_day")?);
    for mut arrangement in known.open() {
        let Billing { payers, addressee: common } = &mut arrangement.billing;
        match sent.text("fund").map(|fund| payers.iter_mut().find(|payer| payer.fund.as_str() == fund)) {
            None => *common = addressee.clone(),
            Some(Some(payer)) => (payer.addressee, payer.last_day) = (addressee.clone(), last_day),
            Some(None) => continue,
        }
        orders.push(arrangement.in_place(None));
    }
    if orders.is_empty() {
        return Err(Trouble::field("fund", "that fund no longer pays for this account"));
    }
    save(&visitor, known.account, orders).await
}

async fn save(visitor: &Visitor, name: AccountName, orders: Vec<BillingOrder>) -> Shown {
    let mut warnings = BTreeSet::new();
    for order in orders {
        warnings.extend(visitor.call(api::SetBilling { name: name.clone(), order }).await?.warnings);
    }
    let notice = warnings.iter().fold("Saved.".to_owned(), |all, warning| all + " " + &sentence(warning));
    Ok(visitor.done(&address(&name, "billing"), notice))
}

fn charges(visitor: &Visitor, known: &AccountBilling) -> Markup {
    let rows = known.charges.iter().rev().map(|charge| {
        let ChargeRecord { entry, amount, first, each_month, last_day, reason, .. } = charge;
        let price = charge.price.zip(charge.currency).map(|(price, currency)| format!("{} {currency}", count(price)));
        let stop = visitor.form(address(&known.account, "charges/stop")).hidden("entry", entry).field(Field::date("at", "Last day").hint("If empty, today."));
        let when = html! {
            @if *each_month { "Each month from " } (day(*first))
            @if let Some(last) = last_day { " to " (day(*last)) }
            @if *each_month && last_day.is_none_or(|last| last > visitor.offers.today) && visitor.may::<api::StopCharge>() {
                (stop.dangerous("End this monthly charge?").folded("End it").submit("End"))
            }
        };
        cells![or_dash(reason.as_ref()), when, or_dash(amount.map(|amount| format!("{} {}", su(amount), charge.unit.unwrap_or_default())).or(price)), reversal(visitor, *entry)]
    });
    let columns = [Column::Prose("For"), Column::Text("When"), Column::Figure("Cost"), Column::Text("Entry")];
    let what = Field::text("reason", "What it is for").required().hint("Invoices and statements show it.");
    let fields = [
        Field::amount("price", format!("Or a price, {}", visitor.offers.currency)).hint("It is invoiced."),
        Field::date("at", "Day").hint("If empty, today."),
        Field::checkbox("each_month", "Again each month"),
    ];
    html! {
        (Table::new("Charges", &columns).rows(rows).or(empty("No charges", "A reservation, consulting or a fee would stand here.")))
        @if visitor.may::<api::ChargeAccount>() {
            (visitor.form(address(&known.account, "charges")).field(what).fields(visitor.amount_fields(|amount| amount.hint("They draw on credit."))).fields(fields).in_a_row().folded("Add a charge").submit("Charge"))
        }
    }
}

async fn charge(visitor: Visitor, Path(name): Path<String>, sent: Sent) -> Shown {
    let amount = sent.amount("amount")?;
    let order = Charge {
        amount,
        unit: sent.optional("unit")?.filter(|_| amount.is_some()),
        price: sent.number("price")?,
        at: sent.optional("at")?,
        each_month: sent.is_ticked("each_month"),
        last_day: None,
        reason: sent.optional("reason")?,
    };
    let charged = visitor.call(api::ChargeAccount { name: in_path(&name)?, order }).await?;
    Ok(visitor.done(&address(&charged.account, "billing"), "The charge is booked."))
}

async fn stop(visitor: Visitor, Path(name): Path<String>, sent: Sent) -> Shown {
    let back = address(&in_path(&name)?, "billing");
    visitor
        .call(api::StopCharge { seq: sent.required("entry")?, order: Stop { at: sent.optional("at")?, reason: None } })
        .await?;
    Ok(visitor.done(&back, "The charge has a last day now."))
}
