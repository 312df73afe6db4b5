//! The `nova` preset.

use hourbook_reports::fairshare::Standing;
use hourbook_rules::{Command, Nodes, RemoveNodes, StorageSale, register};
use hourbook_types::{Policy, RunRecord, Shares};

use crate::{
    bank::{Bank, shipped, the},
    quoting::{HOUR, centre, preset_with},
    reports::{at, row},
};

fn nodes(node_type: &str, nodes: u32, price: &str) -> Nodes {
    let (node_type, price) = (Some(the(node_type)), Some(the(price)));
    Nodes { nodes, node_type, price, at: Some(the("2026-01-30")), ..Nodes::default() }
}

fn buy(account: &str, nodes: Nodes) -> Command {
    Command::AddHardware(the(account), Box::new(nodes))
}

/// 100 nodes: 4 of `lab` for a tenth of the money, and 96 of `other`.
fn cluster(policy: &Policy) -> Bank {
    let mut bank = centre(policy);
    bank.take(buy("lab", Nodes { asset: Some(the("first")), ..nodes("thin", 4, "40000") }));
    bank.take(buy("other", nodes("thin", 96, "360000")));
    bank.open("guest", "2026-01-30");
    bank
}

fn standing(bank: &Bank, name: &str) -> Standing {
    bank.standings().into_iter().find(|standing| standing.account.as_str() == name).unwrap()
}

/// Shares, the allocation in whole node-hours, and the node cap.
#[track_caller]
fn check(bank: &Bank, name: &str, shares: u32, node_hours: u32, cap: u32) {
    let standing = standing(bank, name);
    let allocation = standing.allocation.unwrap();
    let found = (standing.shares, allocation.node_hours.round() as u32, allocation.node_cap);
    assert_eq!(found, (Shares::Own(shares), node_hours, Some(cap)));
}

#[test]
fn dollars_share_out_67_percent_of_90_days() {
    let bank = cluster(&shipped("nova"));
    // 100 nodes × 2,160 hours × 0.67 = 144,720.
    check(&bank, "lab", 40_000, 14_472, 32);
    check(&bank, "other", 360_000, 130_248, 50);
    check(&bank, "guest", 0, 0, 0);
}

#[test]
fn shares_end_with_the_warranty_or_a_return() {
    let mut bank = cluster(&shipped("nova"));
    let mut later = bank.clone();
    later.now = the("2031-01-29T18:00:00Z");
    check(&later, "lab", 40_000, 14_472, 32);
    later.now = the("2031-01-30T18:00:00Z");
    check(&later, "lab", 0, 0, 0);
    later.allows("-A guest -p free -N 4", "0");

    let give_back = |nodes| {
        let order = RemoveNodes { returned: true, nodes: Some(nodes), at: None, reason: the("asked for") };
        Command::RemoveHardware(the("first"), order)
    };
    bank.refuses(give_back(3), "complete sets of 4");
    bank.take(give_back(4));
    check(&bank, "lab", 0, 0, 0);
    check(&bank, "other", 360_000, 138_931, 48);
}

#[test]
fn what_is_on_sale() {
    let mut bank = centre(&shipped("nova"));
    let warnings = |bank: &Bank, name| {
        register::warnings(&bank.state, bank.state.account(&the(name)).unwrap(), the("2026-03-02")).join("")
    };
    bank.refuses(buy("lab", nodes("thin", 6, "60000")), "complete sets of 4");
    let funded = Nodes {
        funds: [(the("nsf"), the("70000")), (the("dean"), the("30000"))].into(),
        ..nodes("accelerator", 1, "100000")
    };
    bank.refuses(buy("lab", funded.clone()), "one person in charge");
    bank.take(buy("lab", Nodes { contact: Some(the("ada")), ..funded }));
    bank.take(buy("lab", Nodes { cores_per_node: 32, ..nodes("large-memory", 1, "20000") }));
    bank.take(buy("lab", nodes("thin", 4, "40000")));
    let assets = register::assets(&bank.state);
    let shapes: Vec<_> =
        assets.values().map(|asset| (asset.hardware.cores_per_node, asset.hardware.gpus_per_node)).collect();
    assert_eq!(shapes, [(48, 8), (32, 0), (64, 0)]);

    assert!(warnings(&bank, "lab").contains("nodes but no storage"));
    for name in ["lab", "other"] {
        let sale = StorageSale { terabytes: 10, backup: true, price: Some(the("800")), ..StorageSale::default() };
        bank.take(Command::SellStorage(the(name), sale));
    }
    assert_eq!(warnings(&bank, "lab"), "");
    assert!(warnings(&bank, "other").contains("storage but no nodes"));
    assert_eq!(["lab", "other"].map(|name| standing(&bank, name).shares), [160_000, 0].map(Shares::Own));
}

#[test]
fn groups_rank_by_the_part_they_used_in_90_days() {
    let mut bank = cluster(&shipped("nova"));
    let order = |bank: &Bank| {
        let mut standings = bank.standings();
        standings.sort_by(|a, b| b.factor.partial_cmp(&a.factor).unwrap());
        standings.iter().map(|standing| standing.account.as_str()).collect::<Vec<_>>().join(" ")
    };
    bank.ran("lab", "nova", 10, 10);
    bank.ran("other", "nova", 50, 10);
    assert_eq!(order(&bank), "other lab guest");
    bank.ran("other", "gpu", 50, 10);
    bank.ran("lab", "scavenger", 1_000, 10);
    bank.ran("lab", "free", 1_000, 10);
    assert_eq!(order(&bank), "lab other guest");
    for (days, used) in [(89, 100.0), (90, 0.0)] {
        bank.now = at(days * 24 * HOUR);
        assert_eq!(standing(&bank, "lab").usage, used);
    }
}

#[test]
fn suspended_time_is_not_usage() {
    let mut bank = cluster(&shipped("nova"));
    bank.report(&RunRecord { elapsed_seconds: 3_600, ..row(-3 * HOUR, -3 * HOUR, 0, 64) });
    assert_eq!((standing(&bank, "lab").usage, bank.runs[0].booked.amount), (1.0, the("1")));
}

#[test]
fn a_group_runs_on_8_times_its_nodes_or_half_the_cluster() {
    let mut bank = cluster(&shipped("nova"));
    bank.allows("-n 2048", "32");
    assert_eq!(bank.allows("-G a100:9 --exclusive", "2").cpus, 96);
    bank.denies("-n 2049", "may run on 32 nodes", "-N 32 -n 2048 -t 01:00:00");
    bank.denies("-A other -N 51", "may run on 50 nodes", "-N 50 -t 01:00:00");
    bank.denies("-A guest", "may run on 0 nodes", "-p free -t 01:00:00");
    bank.ran("lab", "nova", 30, 0);
    bank.ran("lab", "scavenger", 30, 0);
    bank.ran("other", "nova", 30, 0);
    bank.denies("-N 3", "has 30 in use", "-N 2 -t 01:00:00");
    bank.allows("-p scavenger -N 60", "0");
}

#[test]
fn past_its_allocation_a_group_ranks_lower_or_is_sent_low_or_stopped() {
    let past = |setting: &str| {
        let mut bank = cluster(&preset_with("nova", "\"ranks_lower\"", setting));
        bank.ran("other", "nova", 13_024, 10);
        bank.ran("lab", "nova", 1_448, 10);
        bank
    };
    let bank = past("\"ranks_lower\"");
    assert!(standing(&bank, "lab").factor < standing(&bank, "other").factor);
    assert!(bank.allows("", "1").notes[0].contains("past its allocation of 14472"));
    assert_eq!(past("\"low_qos\"").allows("", "1").qos, Some(the("low")));
    past("\"stops\"").denies("", "used 14480 node-hours in 90 days", "-p free -t 01:00:00");
    past("\"stops\"").allows("-A other", "1");
}
