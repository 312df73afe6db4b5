//! The hardware register: every asset with its owners, and what the cluster had on any day.

use std::collections::BTreeMap;

use hourbook_types::{AccountName, Day, Figure, Text, policy::Algorithm, spelling::quoted};

use crate::{
    credit::{
        account::Account,
        hardware::{Hardware, Stake},
    },
    refusal::Refusal,
    state::State,
};

pub struct Asset<'a> {
    pub hardware: &'a Hardware,
    /// Each with its percentage.
    pub owners: Vec<(&'a AccountName, Figure)>,
}

/// By the entry that added each.
pub fn assets(state: &State) -> BTreeMap<u64, Asset<'_>> {
    let mut assets = BTreeMap::new();
    for (name, account) in &state.accounts {
        for (seq, Stake { percent, hardware }) in stakes(account) {
            let owners = &mut assets.entry(seq).or_insert_with(|| Asset { hardware, owners: Vec::new() }).owners;
            match owners.last_mut() {
                // Two of its owners have merged.
                Some((last, held)) if *last == name => *held = Figure::sum([*held, *percent]).unwrap_or(*held),
                _ => owners.push((name, *percent)),
            }
        }
    }
    assets
}

pub fn stakes(account: &Account) -> impl Iterator<Item = (u64, &Stake)> {
    account.family().into_iter().flat_map(|member| member.hardware.iter().map(|(seq, stake)| (*seq, stake)))
}

/// By its name, or else the number of its entry.
pub fn find<'a>(state: &'a State, name: &Text) -> Result<(u64, Asset<'a>), Refusal> {
    let mut assets = assets(state);
    let named = assets.iter().find(|(_, asset)| asset.hardware.asset.as_ref() == Some(name)).map(|(seq, _)| *seq);
    let found = named.or(name.as_str().parse().ok()).and_then(|seq| assets.remove_entry(&seq));
    let unknown = || format!("there is no asset {}; `hourbook hardware list` shows them", quoted(name.as_str()));
    found.ok_or_else(|| Refusal::Unknown(unknown()))
}

/// What the policy of that day finds amiss in an account's purchases.
pub fn warnings(state: &State, account: &Account, day: Day) -> Vec<String> {
    let shares_follow_price = state.policies.on(day).fairshare.algorithm == Algorithm::Window;
    let unpriced = stakes(account).filter(|(_, Stake { hardware, .. })| {
        shares_follow_price && hardware.price.is_none() && hardware.nodes_under_warranty(day.max(hardware.starts)) > 0
    });
    let unpriced = unpriced.map(|(seq, _)| {
        format!("the nodes of entry {seq} have no price, so they earn no shares; reverse it and add them with --price")
    });
    unpriced.chain(sold_apart(state, account, day)).collect()
}

fn sold_apart(state: &State, account: &Account, day: Day) -> Option<String> {
    let has_nodes = stakes(account).any(|(_, stake)| stake.hardware.nodes_in_service(day) > 0);
    let has_storage = account.family().iter().flat_map(|member| member.storage.values()).any(|sale| sale.starts <= day);
    let lacking = match (has_nodes, has_storage) {
        (true, false) => Some("nodes but no storage"),
        (false, true) => Some("storage but no nodes"),
        _ => None,
    };
    let lacking = lacking.filter(|_| state.policies.on(day).storage.sold_with_nodes);
    lacking.map(|what| format!("it has bought {what}, and the policy asks for both"))
}
