//! Shares by investment: a group ranks by how much of its allocation of node-hours it used lately.

use std::{collections::BTreeMap, ops::Range};

use hourbook_rules::{
    State,
    credit::account::Account,
    register::{assets, stakes},
};
use hourbook_types::{AccountName, Day, Shares, policy::Window};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Standing;

/// What the `window` algorithm ranks an account by. All are those of its group.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Allocation {
    /// The account itself or, if that owns no nodes, the nearest above it that does.
    pub group: AccountName,
    pub node_hours: f64,
    pub used_node_hours: f64,
    pub is_past: bool,
    /// The most nodes it may run on at once.
    pub node_cap: Option<u32>,
}

/// The days whose use counts, for a window that ends as `end` begins.
pub fn days(terms: &Window, end: Day) -> Range<Day> {
    end.plus_days(-i32::try_from(terms.days).unwrap_or(i32::MAX))..end
}

/// An account's nodes under warranty, and what it paid for them.
fn investment(account: &Account, day: Day) -> (f64, f64) {
    let each = stakes(account).map(|(_, stake)| stake.under_warranty(day));
    each.fold((0.0, 0.0), |(nodes, paid), stake| (nodes + stake.0, paid + stake.1))
}

/// Accounts in order of name. `used` has each one's node-seconds on counted partitions in `days`.
pub fn standings(
    state: &State,
    used: &BTreeMap<AccountName, u64>,
    terms: &Window,
    days: Range<Day>,
    today: Day,
) -> Vec<Standing> {
    let accounts = || state.accounts.iter().filter(|(name, _)| **name != AccountName::ROOT);
    let owners: BTreeMap<_, _> = accounts()
        .map(|(name, account)| (name, investment(account, today)))
        .filter(|(_, (nodes, _))| *nodes > 0.0)
        .collect();
    let group_of = |name| state.ancestry(name).find(|above| owners.contains_key(above)).unwrap_or(name);
    let mut used_by_group: BTreeMap<&AccountName, f64> = BTreeMap::new();
    used.iter()
        .for_each(|(name, seconds)| *used_by_group.entry(group_of(name)).or_default() += *seconds as f64 / 3_600.0);

    let register: Vec<_> = assets(state).into_values().map(|asset| asset.hardware).collect();
    let nodes_on = |day, counts_old: bool| -> f64 {
        let nodes = register
            .iter()
            .map(|nodes| if counts_old { nodes.nodes_in_service(day) } else { nodes.nodes_under_warranty(day) });
        nodes.map(f64::from).sum()
    };
    // The cluster of today for the whole window, so that a new owner is not past its allocation at once.
    let full =
        nodes_on(today, terms.counts_old_nodes) * 24.0 * f64::from(days.end - days.start) * terms.full_at.approximate();
    let (all_paid, cluster_nodes) = (owners.values().map(|(_, paid)| paid).sum::<f64>(), nodes_on(today, true));

    let standings = accounts().map(|(name, _)| {
        let group = group_of(name);
        let (nodes, paid) = owners.get(group).copied().unwrap_or_default();
        let used_node_hours = used_by_group.get(group).copied().unwrap_or(0.0);
        let node_hours = if paid > 0.0 { full * paid / all_paid } else { 0.0 };
        let caps = [(terms.cap_times_own_nodes, nodes), (terms.cap_part_of_cluster, cluster_nodes)];
        let caps = caps.into_iter().filter_map(|(times, of)| Some((times?.approximate() * of + 1e-9) as u32));
        let (node_cap, is_past) = (caps.min().filter(|_| cluster_nodes > 0.0), used_node_hours > node_hours);
        Standing {
            account: name.clone(),
            user: None,
            depth: 0,
            shares: Shares::Own(paid.round() as u32),
            usage: used_node_hours,
            factor: Some(factor(used_node_hours, node_hours)),
            allocation: Some(Allocation { group: group.clone(), node_hours, used_node_hours, is_past, node_cap }),
        }
    });
    standings.collect()
}

/// From 1 down to 0.5 within the allocation, towards 0 past it, and 0 without one.
fn factor(used: f64, allocation: f64) -> f64 {
    match used / allocation {
        _ if allocation <= 0.0 => 0.0,
        part if part <= 1.0 => 1.0 - part / 2.0,
        part => 0.5 / part,
    }
}
