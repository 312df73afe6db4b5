//! Terms, closing, renames and merges.

use hourbook_rules::credit::account::Terms;
use hourbook_types::{MAX_TREE_DEPTH, Unit};

use crate::{
    bank::{shipped, the},
    script::{go_on, play},
};

#[test]
fn terms_change_who_may_use_an_account_and_no_charge() {
    let bank = play(
        &shipped("default"),
        r#"2026-01-01 open lab
           - amend nobody frozen=true ! no account
           - amend lab frozen=false ! nothing
           - amend lab frozen=true
           - amend lab owner=ada
           - amend lab owner=ada ! nothing
           - amend lab member={"user":"bo","cap":"50"}
           - amend lab member={"user":"bo","cap":"50"} ! nothing
           - amend lab member={"user":"bo","cap":"-1"} ! from 0 to 10^12
           - amend lab member={"user":"cy"}
           - amend lab remove_member=cy
           - amend lab remove_member=cy ! no member
           - amend lab qos={"name":"high","approved":true}
           2026-03-01 use lab 80
           2026-03-02 has lab overdraft=80
           2026-04-01 close lab
           - amend lab owner=bo ! is closed"#,
    );
    let members = [(the("bo"), [(Unit::SU, the("50"))].into())].into();
    let approved_qos = [the("high")].into();
    let terms = Terms {
        owner: Some(the("ada")),
        title: None,
        project: None,
        frozen: Some(the("why")),
        members,
        approved_qos,
        removed_members: [the("cy")].into(),
    };
    assert_eq!(bank.state.account(&the("lab")).unwrap().terms, terms);
}

#[test]
fn closing_ends_each_lot_as_its_last_day_does() {
    // A core earns 4,161 a period, of which the late run takes 161. The grant of 100,000 lapses whole.
    for (fate, forfeited, repaid) in [("forfeit", 10_000, 0), ("repay", 0, 10_000)] {
        let script = format!(
            "2026-01-30 open lab
             2026-01-30 add_hardware lab nodes=1 cores_per_node=1
             2026-02-01 purchase lab 10000
             2026-04-01 close lab ! 10000 purchased SU are left
             2026-04-01 close lab purchased={fate}
             2026-05-01 close lab ! closed already
             2026-04-02 grant lab 5 ! is closed
             2026-04-01 use lab 161
             2026-04-01 has lab granted=100000 converted=4161 purchased=10000
             2026-04-02 has lab
             2026-04-03 use lab 7
             2026-07-30 has lab overdraft=7
             - book centre:granted -100000
             - book centre:converted -4161
             - book centre:lapsed 104000
             - book centre:forfeited {forfeited}
             - book centre:repaid {repaid}"
        );
        play(&shipped("hpc3"), &script);
    }
}

#[test]
fn a_backdated_closing_neither_repays_what_was_transferred_nor_drops_a_later_purchase_unasked() {
    play(
        &shipped("default"),
        "2026-01-01 open lab
         2026-01-01 open bo
         2026-02-01 purchase lab 900
         2026-03-01 transfer lab bo amount=400
         2026-02-15 close lab purchased=repay ! as late as 2026-03-01
         2026-02-15 close bo ! 400 purchased SU are left
         2026-03-01 close lab purchased=repay
         - book centre:repaid 500",
    );
}

#[test]
fn a_rename_keeps_history_and_brings_no_second_opening_grant() {
    play(
        &shipped("hpc3"),
        "2026-01-30 open ada kind=personal
         2026-01-30 open bo
         2026-02-01 use ada 100
         2026-02-02 use lovelace 20
         - rename ada bo ! open already
         - rename ada root ! top of the tree
         - rename ada lovelace at=2026-03-01 ! all time
         - rename ada lovelace
         2026-02-03 use ada 3
         2026-03-01 has lovelace granted=877
         2026-03-01 open ada kind=personal ! old name of lovelace
         2026-03-01 open lovelace kind=personal ! open already
         2026-03-01 grant ada 5 ! has become lovelace
         - rename bo ada ! old name of lovelace
         - rename lovelace ada
         2026-02-04 use lovelace 7
         2026-03-01 has ada granted=870",
    );
}

#[test]
fn merged_accounts_are_apart_until_their_day_and_then_have_one_cycle() {
    // The 60,000 draw on the grant that lapses first, and are 60% of it, which keeps the bin.
    play(
        &shipped("hpc3"),
        "2026-01-30 open lab
         2026-03-15 open old
         2026-05-01 merge old lab
         2026-04-01 use old 30000
         2026-06-01 use old 60000
         2026-04-30 has lab granted=100000
         2026-05-01 lots lab granted/100000/2026-07-30/- granted/70000/2026-09-15/-
         2026-07-30 has lab granted=170000
         2026-09-15 has lab granted=100000
         2026-06-01 open old ! old name of lab
         - book centre:granted -312500",
    );
}

#[test]
fn a_merge_passes_on_overdraft_and_no_second_opening_grant() {
    play(
        &shipped("hpc3"),
        "2026-01-30 open ada kind=personal
         2026-01-30 open bo kind=personal
         2026-02-01 use bo 1300
         2026-05-01 merge bo ada
         2026-04-30 has ada granted=1000
         2026-05-01 has ada granted=700
         - book centre:granted -2000",
    );
}

#[test]
fn a_refund_lies_with_the_account_of_its_day_whether_it_comes_before_or_after_the_merge() {
    let (refunds, merge) =
        ("2026-04-02 refund 1 amount=100\n 2026-06-01 refund 1 amount=30", "2026-05-01 merge bo ada");
    for [first, second] in [[refunds, merge], [merge, refunds]] {
        let script = format!(
            "2026-01-30 open ada kind=personal
             2026-03-15 open bo kind=personal
             2026-04-01 use bo 500 job=1
             {first}
             {second}
             2026-04-30 has ada granted=1000
             2026-06-01 has ada granted=1630
             2026-07-30 has ada granted=1600
             2026-09-15 has ada granted=1500"
        );
        play(&shipped("hpc3"), &script);
    }
}

#[test]
fn merged_hardware_earns_on_until_its_new_account_closes() {
    play(
        &shipped("hpc3"),
        "2026-01-30 open ada kind=personal
         2026-01-30 open bo kind=personal
         2026-01-30 add_hardware bo nodes=1 cores_per_node=1
         2026-05-01 merge bo ada
         2026-07-30 has ada granted=2000 converted=4161
         2026-08-01 close ada
         2027-01-30 has ada
         - book centre:converted -8322",
    );
}

#[test]
fn a_merge_is_refused_across_pools_into_a_loop_or_before_its_time() {
    play(
        &shipped("hpc3"),
        "2026-01-30 open lab
         2026-02-10 open team parent=lab
         2026-01-30 open cards kind=gpu
         2026-01-30 open gone
         2026-02-01 close gone
         2026-03-01 merge lab lab ! other than root
         2026-03-01 merge lab team ! below it
         2026-03-01 merge lab nobody ! no account
         2026-03-01 merge lab cards ! no credit pass
         2026-03-01 merge lab gone ! gone is closed
         2026-03-01 merge gone lab ! gone is closed
         2026-02-09 merge team lab ! as late as 2026-02-10
         2027-03-02 merge team lab ! ahead of today
         2026-02-01 use typo 1
         2026-03-01 transfer lab typo amount=500
         2026-03-01 merge typo cards ! no credit pass
         - rename cards typo ! no credit pass
         2026-02-01 use slip 1
         2026-03-01 merge slip cards",
    );
}

#[test]
fn the_children_of_an_old_name_hang_below_the_new_one() {
    let bank = play(
        &shipped("default"),
        "2026-01-01 open top
         2026-01-01 open mid parent=top
         2026-01-01 open low parent=mid
         2026-02-01 merge mid top
         - rename top school",
    );
    let low = the("low");
    assert_eq!(Vec::from_iter(bank.state.ancestry(&low).map(|name| name.as_str())), ["low", "school", "root"]);
}

#[test]
fn a_merge_cannot_make_the_tree_too_deep_to_see_a_loop_in() {
    let mut bank = play(&shipped("default"), "2026-01-01 open a1\n 2026-01-01 open b\n 2026-01-01 open c parent=b");
    for level in 2..=MAX_TREE_DEPTH {
        let opening =
            serde_json::json!({ "open_account": [format!("a{level}"), { "parent": format!("a{}", level - 1) }] });
        bank.take(serde_json::from_value(opening).unwrap());
    }
    go_on(&mut bank, "2027-03-01 merge b a64 ! over 64 levels\n 2027-03-01 merge b a63");
}
