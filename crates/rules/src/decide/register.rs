//! Adding to the hardware register and taking from it.

use std::collections::BTreeMap;

use hourbook_types::{AccountName, Day, Figure, Instant, Label, MAX_UNITS, Money, Policy, Su, Text, policy::NodeType};

use super::{Draft, accounts::in_use, dated};
use crate::{
    command::{Nodes, RemoveNodes, StorageSale},
    credit::hardware::{Hardware, Removal, Storage},
    entry::{Effect, EntryKind},
    refusal::Refusal,
    register,
    state::State,
};

pub(super) fn add(state: &State, buyer: &AccountName, order: &Nodes, now: Instant) -> Result<Draft, Refusal> {
    let starts = dated(state, order.at, now);
    let policy = state.policies.on(starts);
    let owners = owners(state, buyer, order, policy, starts)?;
    let (cores_per_node, gpus_per_node, gpu_type) = shape(order, policy)?;
    let warranty_ends = order.warranty_ends.unwrap_or(starts.plus_months(12 * policy.hardware.warranty_years));
    if warranty_ends <= starts {
        return Err(Refusal::field("warranty_ends", format!("give a day after {starts}")));
    }
    if let Some(name) =
        order.asset.as_ref().filter(|name| name.as_str().parse::<u64>().is_ok() || register::find(state, name).is_ok())
    {
        return Err(Refusal::field(
            "asset",
            format!("{name} names another asset, or is only a number; choose another"),
        ));
    }
    let hardware = Hardware {
        asset: order.asset.clone(),
        node_type: order.node_type.clone(),
        nodes: order.nodes,
        cores_per_node,
        gpus_per_node,
        gpu_type,
        price: price(order)?.map(|amount| Money { amount, currency: policy.currency }),
        funds: order.funds.clone(),
        contact: order.contact.clone(),
        starts,
        warranty_ends,
        removals: Vec::new(),
    };
    if policy.conversion.as_ref().is_some_and(|terms| hardware.yearly(terms, starts).is_none()) {
        return Err(Refusal::field("nodes", "they would earn over 10^12 SU a year; check the counts"));
    }
    Ok(Draft::dated(EntryKind::Hardware, state, starts, Effect::Hardware { hardware: Box::new(hardware), owners }))
}

fn owners(
    state: &State,
    buyer: &AccountName,
    order: &Nodes,
    policy: &Policy,
    day: Day,
) -> Result<BTreeMap<AccountName, Figure>, Refusal> {
    let mut owners = order.split.clone();
    owners.remove(buyer);
    let given = Figure::sum(owners.values().copied());
    let rest = given.and_then(|given| Figure::from(100).less(given));
    let rest = rest.filter(|rest| order.split.get(buyer).is_none_or(|own| own == rest));
    owners.insert(buyer.clone(), rest.ok_or_else(|| Refusal::field("split", "the percentages must add up to 100"))?);
    owners.retain(|_, percent| !percent.is_zero());
    for name in owners.keys().filter(|name| **name != AccountName::ROOT) {
        if in_use(state, name, day)?.registration.is_none() && policy.conversion.is_some() {
            let remedy =
                format!("{name} has no periods for conversions to arrive in; run `hourbook account open` first");
            return Err(Refusal::Conflict(remedy));
        }
    }
    Ok(owners)
}

/// Cores and GPUs of one node, and the GPUs' type.
fn shape(order: &Nodes, policy: &Policy) -> Result<(u32, u32, Option<Label>), Refusal> {
    let no_type = NodeType::default();
    let sold = match &order.node_type {
        None => &no_type,
        Some(name) => policy.hardware.types.get(name).ok_or_else(|| {
            let known = policy.hardware.types.keys().map(Label::as_str).collect::<Vec<_>>().join(", ");
            Refusal::field("node_type", format!("the policy has no type {name}; it has [{known}]"))
        })?,
    };
    let each = |field, given: u32, typical: Option<u32>, least| {
        if typical.is_some_and(|typical| given != 0 && given != typical) {
            return Err(Refusal::field(field, format!("this type of node has {}; leave it out", typical.unwrap_or(0))));
        }
        let each = typical.unwrap_or(given);
        let fits = order.nodes.checked_mul(each).is_some_and(|total| (least..=MAX_UNITS).contains(&total));
        if fits { Ok(each) } else { Err(Refusal::field(field, format!("give from {least} to 10^8 in all"))) }
    };
    each("nodes", 1, None, 1)?;
    check_sets(order.nodes, sold)?;
    let cores = each("cores_per_node", order.cores_per_node, sold.cores_per_node, 1)?;
    let gpus = each("gpus_per_node", order.gpus_per_node, sold.gpus_per_node, 0)?;
    if gpus == 0 && order.gpu_type.is_some() {
        return Err(Refusal::field("gpus_per_node", "a GPU type was given; say how many each node has"));
    }
    Ok((cores, gpus, order.gpu_type.clone().or(sold.gpu_type.clone())))
}

fn check_sets(nodes: u32, sold: &NodeType) -> Result<(), Refusal> {
    match sold.set_of.filter(|size| !nodes.is_multiple_of(*size)) {
        Some(size) => Err(Refusal::field("nodes", format!("this type comes in complete sets of {size}"))),
        None => Ok(()),
    }
}

fn price(order: &Nodes) -> Result<Option<Figure>, Refusal> {
    if order.funds.is_empty() {
        return Ok(order.price);
    }
    if order.funds.len() > 1 && order.contact.is_none() {
        return Err(Refusal::field("contact", "several funds pay, so name the one person in charge"));
    }
    let paid = Figure::sum(order.funds.values().copied()).filter(|paid| order.price.is_none_or(|price| price == *paid));
    paid.map(Some).ok_or_else(|| Refusal::field("funds", "what they pay must add up to the price"))
}

pub(super) fn remove(state: &State, name: &Text, order: &RemoveNodes, now: Instant) -> Result<Draft, Refusal> {
    let (seq, register::Asset { hardware, owners }) = register::find(state, name)?;
    let (day, kept) = (dated(state, order.at, now), hardware.nodes_kept());
    let nodes = order.nodes.unwrap_or(kept);
    if kept == 0 {
        return Err(Refusal::Conflict(format!("all the nodes of {name} are removed already")));
    }
    if !(1..=kept).contains(&nodes) {
        return Err(Refusal::field("nodes", format!("give from 1 to the {kept} that {name} still has")));
    }
    if day < hardware.starts {
        return Err(Refusal::field(
            "at",
            format!("the nodes came on {}; give that day or a later one", hardware.starts),
        ));
    }
    let sold = hardware.node_type.as_ref().and_then(|name| state.policies.on(day).hardware.types.get(name));
    sold.filter(|_| order.returned).into_iter().try_for_each(|sold| check_sets(nodes, sold))?;
    let accounts = owners.into_iter().map(|(name, _)| name.clone()).collect();
    let removal = Removal { day, nodes, returned: order.returned };
    Ok(Draft::dated(EntryKind::Hardware, state, day, Effect::Removed { asset: seq, removal, accounts }))
}

pub(super) fn sell_storage(
    state: &State,
    name: &AccountName,
    sale: &StorageSale,
    now: Instant,
) -> Result<Draft, Refusal> {
    let starts = dated(state, sale.at, now);
    in_use(state, name, starts)?;
    if !(1..=MAX_UNITS).contains(&sale.terabytes) {
        return Err(Refusal::field("terabytes", "give a whole number from 1 to 10^8"));
    }
    let policy = state.policies.on(starts);
    let (terms, currency) = (&policy.storage, policy.currency);
    let backup = if sale.backup { terms.backup_price_per_tb } else { Some(Figure::ZERO) };
    let each = terms.price_per_tb.zip(backup).and_then(|(first, second)| Figure::sum([first, second]));
    let listed = each.and_then(|each| Money::for_units(Su::whole(sale.terabytes.into()), each.into(), currency));
    let price = sale.price.map(|amount| Money { amount, currency }).or(listed);
    let storage = Storage { terabytes: sale.terabytes, backup: sale.backup, price, starts };
    Ok(Draft::dated(EntryKind::Storage, state, starts, Effect::Storage(storage)))
}
