//! The hardware register.

use hourbook_api::{self as api, Asset, AssetQuery};
use hourbook_app::UseCase;
use hourbook_rules::{Nodes, RemoveNodes};
use hourbook_types::{AccountName, Text};
use maud::{Markup, html};

use super::page;
use crate::{
    Filters, Pages, Sent, Shown, Trouble, Visitor,
    finance::payments::reversal,
    kit::{Column, Field, Table, account_link, card, cells, counted, day, empty, or_dash, paging, with_warnings},
    staff::Place,
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/admin/hardware", api::ListHardware::AUDIENCE, list)
        .post("/admin/hardware", api::AddHardware::AUDIENCE, add)
        .post("/admin/hardware/removals", api::RemoveHardware::AUDIENCE, remove)
}

async fn list(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let assets = place.page(&visitor, api::ListHardware { query: AssetQuery::default() }).await?;
    let yearly = if visitor.offers.units.is_empty() { "SU a year" } else { "Credit a year" };
    let columns = [
        &["Asset", "Owner", "Each node"].map(Column::Text)[..],
        &["In service", yearly, "Price"].map(Column::Figure),
        &["From", "Warranty until (excl.)", "Entry"].map(Column::Text),
    ];
    let table = Table::new("Register", &columns.concat())
        .rows(assets.items.iter().map(|asset| row(&visitor, asset)))
        .or(empty("No hardware is recorded", "Nodes give utilisation its capacity, and may earn their buyer credit."));
    let body = html! {
        @if visitor.may::<api::AddHardware>() {
            section.card.roomy aria-label="Changes" {
                (addition(&visitor).await?)
                @if !assets.items.is_empty() { (removal(&visitor, &assets.items)) }
            }
        }
        (card("Register", html! { (table) (paging(&visitor.uri, assets.next.as_deref())) }))
    };
    Ok(page(&visitor, "Hardware", "Nodes that accounts have bought, and the centre's own.", body))
}

/// As the register is asked for it.
fn name(asset: &Asset) -> String {
    asset.hardware.asset.as_ref().map_or(asset.entry.to_string(), Text::to_string)
}

fn row(visitor: &Visitor, asset: &Asset) -> Vec<Markup> {
    let hardware = &asset.hardware;
    let owners = html! {
        @for owner in &asset.owners {
            div {
                @if owner.account == AccountName::ROOT { "The centre" } @else { (account_link(&owner.account)) }
                @if asset.owners.len() > 1 { " " (owner.percent) "%" }
            }
        }
    };
    let shape = html! {
        (counted(hardware.cores_per_node as usize, "core"))
        @if hardware.gpus_per_node > 0 { ", " (counted(hardware.gpus_per_node as usize, "GPU")) }
        @if let Some(gpu_type) = &hardware.gpu_type { " (" (gpu_type) ")" }
    };
    cells![
        html! { .name { @if hardware.asset.is_none() { "Entry " } (name(asset)) } },
        owners,
        shape,
        format!("{} of {}", asset.in_service, hardware.nodes),
        or_dash(asset.yearly.map(|yearly| visitor.credit(yearly, asset.unit))),
        or_dash(hardware.price),
        day(hardware.starts),
        day(hardware.warranty_ends),
        reversal(visitor, asset.entry),
    ]
}

async fn addition(visitor: &Visitor) -> Result<Markup, Trouble> {
    let policy = visitor.call(api::GetPolicy { at: None }).await?.value.policy;
    let types = policy.hardware.types.keys().map(|name| (name.as_str(), name.as_str()));
    let node_type = Field::select("node_type", "Type of node", [("", "As described here")].into_iter().chain(types));
    let form = visitor
        .form("/admin/hardware")
        .field(Field::text("account", "Buyer's account").required().hint("Give root for the centre's own."))
        .field(Field::amount("nodes", "Nodes").required())
        .fields((!policy.hardware.types.is_empty()).then_some(node_type))
        .field(Field::amount("cores_per_node", "Cores each").hint("Needed unless the type gives it."))
        .field(Field::amount("gpus_per_node", "GPUs each"))
        .field(Field::text("gpu_type", "GPU type"))
        .field(Field::text("asset", "Asset name"))
        .field(Field::amount("price", format!("Price, {}", policy.currency)).hint("For all of them."))
        .field(Field::text("fund", "Fund").hint("What paid that price."))
        .field(Field::date("at", "From").hint("If empty, today."))
        .field(Field::date("warranty_ends", "First day without warranty").hint("If empty, as the policy says."));
    Ok(form.in_a_row().folded("Add nodes").submit("Add to the register"))
}

fn removal(visitor: &Visitor, assets: &[Asset]) -> Markup {
    let fields = [
        Field::text("asset", "Asset")
            .required()
            .hint("Its name, or its entry's number.")
            .suggest(assets.iter().map(name)),
        Field::amount("nodes", "Nodes").hint("If empty, all that are left."),
        Field::date("at", "First day away").hint("If empty, today."),
        Field::select("returned", "They are", [("", "Retired"), ("true", "Returned to their owner")]),
        Field::text("reason", "Reason").required(),
    ];
    visitor
        .form("/admin/hardware/removals")
        .fields(fields)
        .in_a_row()
        .dangerous("Take these nodes out of service?")
        .folded("Remove nodes")
        .submit("Remove")
}

async fn add(visitor: Visitor, sent: Sent) -> Shown {
    let name = sent.required("account")?;
    let price = sent.number("price")?;
    let fund = sent.optional::<Text>("fund")?;
    if fund.is_some() && price.is_none() {
        return Err(Trouble::field("price", "give the price that the fund paid"));
    }
    let nodes = Nodes {
        nodes: sent.required("nodes")?,
        cores_per_node: sent.number("cores_per_node")?.unwrap_or(0),
        gpus_per_node: sent.number("gpus_per_node")?.unwrap_or(0),
        price,
        at: sent.optional("at")?,
        asset: sent.optional("asset")?,
        node_type: sent.optional("node_type")?,
        gpu_type: sent.optional("gpu_type")?,
        funds: fund.zip(price).into_iter().collect(),
        warranty_ends: sent.optional("warranty_ends")?,
        ..Nodes::default()
    };
    let changed = visitor.call(api::AddHardware { name, nodes }).await?;
    Ok(visitor.done("/admin/hardware", with_warnings("The nodes are in the register.", &changed.warnings)))
}

async fn remove(visitor: Visitor, sent: Sent) -> Shown {
    let name = sent.required("asset")?;
    let order = RemoveNodes {
        returned: sent.is_ticked("returned"),
        nodes: sent.number("nodes")?,
        at: sent.optional("at")?,
        reason: sent.required("reason")?,
    };
    let changed = visitor.call(api::RemoveHardware { name, order }).await?;
    Ok(visitor.done("/admin/hardware", with_warnings("The removal is recorded.", &changed.warnings)))
}
