//! The hardware register, storage, and use against capacity. A core earns 4,161 SU a period.

use hourbook_reports::{
    usage::Measures,
    utilisation::{Used, utilisation},
};
use hourbook_rules::register::warnings;
use hourbook_types::hosts::expand;

use crate::{
    bank::{shipped, the},
    script::play,
};

const OPEN: &str = "2026-01-30 open ada kind=personal\n 2026-01-30 open bo kind=personal";

#[test]
fn owners_share_a_conversion_and_a_removal_prorates_it() {
    // 15 December leaves 46 of 184 days, so one of the two nodes earns three quarters.
    let script = format!(
        r#"{OPEN}
           2026-01-30 add_hardware ada nodes=2 cores_per_node=10 asset=rack split={{"bo":"25"}} as=h
           2026-01-30 has ada granted=1000 converted=62415
           2026-01-30 has bo granted=1000 converted=20805
           2026-12-15 remove_hardware rack nodes=1
           2026-07-30 has ada granted=1000 converted=54613.125
           2026-07-30 has bo granted=1000 converted=18204.375
           2027-01-30 has bo granted=1000 converted=10402.5
           2027-01-30 remove_hardware $h returned=true
           2027-01-30 has bo granted=1000
           2027-02-01 remove_hardware rack ! removed already"#
    );
    play(&shipped("hpc3"), &script);
}

#[test]
fn the_register_refuses_what_does_not_add_up() {
    let add = "2026-02-01 add_hardware ada nodes=2 cores_per_node=1";
    let script = format!(
        r#"{OPEN}
           2026-02-01 use typo 1
           {add} split={{"bo":"100.1"}} ! add up to 100
           {add} split={{"ada":"50","bo":"40"}} ! add up to 100
           {add} split={{"nobody":"40"}} ! no account
           {add} split={{"typo":"40"}} ! no periods
           {add} funds={{"a":"1","b":"2"}} ! person in charge
           {add} funds={{"a":"1","b":"2"}} contact=cy price=4 ! add up to the price
           {add} warranty_ends=2026-02-01 ! a day after
           {add} gpu_type=a100 ! how many each node has
           {add} node_type=odd ! no type odd
           {add} asset="12" ! only a number
           {add} asset=rack funds={{"a":"1","b":"2"}} contact=cy price=3
           {add} asset=rack ! names another asset
           2026-03-01 remove_hardware shelf ! no asset
           2026-03-01 remove_hardware rack nodes=3 ! from 1 to the 2
           2026-03-01 remove_hardware rack nodes=0 ! from 1 to the 2
           2026-01-31 remove_hardware rack ! came on 2026-02-01
           2026-03-01 sell_storage ada terabytes=0 ! from 1 to 10^8"#
    );
    play(&shipped("hpc3"), &script);
}

#[test]
fn storage_has_a_price_and_earns_nothing() {
    let mut policy = shipped("default");
    let terms = &mut policy.storage;
    (terms.price_per_tb, terms.backup_price_per_tb, terms.sold_with_nodes) = (Some(the("60")), Some(the("7.5")), true);
    let bank = play(
        &policy,
        "2026-01-01 open lab
         2026-02-01 sell_storage lab terabytes=10
         2026-02-01 sell_storage lab terabytes=2 backup=true
         2026-02-01 sell_storage lab terabytes=2 price=99
         2026-02-01 has lab",
    );
    let lab = bank.state.account(&the("lab")).unwrap();
    let prices = lab.storage.values().map(|sale| sale.price.unwrap().to_string());
    assert_eq!(Vec::from_iter(prices), ["600.00 USD", "135.00 USD", "99.00 USD"]);
    assert!(warnings(&bank.state, lab, the("2026-01-31")).is_empty());
    assert!(warnings(&bank.state, lab, the("2026-02-01"))[0].contains("storage but no nodes"));
}

#[test]
fn capacity_follows_the_register_by_date() {
    let bank = play(
        &shipped("default"),
        "2026-02-03 add_hardware root nodes=2 cores_per_node=10 asset=rack
         2026-02-07 remove_hardware rack nodes=1",
    );
    // Two nodes for four days and one for two make 10 node-days.
    let measures = Measures { node_seconds: 5 * 86_400, cpu_seconds: 25 * 86_400, ..Measures::default() };
    let used = [Used { day: the("2026-02-03"), partition: None, gpu_type: None, measures }];
    let rows = utilisation(&bank.state, &used, the("2026-02-01")..the("2026-02-09"), bank.now);
    let found = rows.iter().map(|row| (row.capacity, row.capacity_seconds / 86_400, row.percent));
    assert_eq!(Vec::from_iter(found), [(1, 10, Some(50.0)), (10, 100, Some(25.0)), (0, 0, None)]);
}

#[test]
fn lists_of_nodes_are_read_as_slurm_writes_them() {
    for (list, names) in [
        ("gm[008-010,30],login1", Some("gm008 gm009 gm010 gm30 login1")),
        ("r[1-2]n[1,3]", Some("r1n1 r1n3 r2n1 r2n3")),
        ("gm[2-1]", None),
        ("gm[1", None),
        ("gm1]", None),
        ("a,,b", None),
    ] {
        assert_eq!(expand(list).map(|names| names.join(" ")).as_deref(), names, "{list}");
    }
    assert_eq!(expand("a[0-4294967295]b[0-4294967295]").unwrap().len(), 200_000);
    let of_length = |bytes: usize| expand(&format!("{}[0-9]", "n".repeat(bytes - 1))).map(|names| names.len());
    assert_eq!([of_length(253), of_length(254)], [Some(10), None]);
}
