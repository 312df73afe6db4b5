//! The largest amounts pass through the daily work, and entries that no rule gave stop nothing.

use hourbook_rules::{
    Command, Effect, Entry, Succession, apply, bounds,
    credit::fold::{Horizon, fold},
    register::assets,
};
use hourbook_types::{MAX_UNITS, RunRecord, Su, Unit};

use crate::{
    bank::{Bank, shipped, the},
    reports::row,
    script::{go_on, play},
};

#[test]
fn sums_past_the_largest_amount_are_settled_and_can_be_read_again() {
    let mut policy = shipped("default");
    policy.rates[0].core = the("10000");
    let mut bank = play(&policy, "2026-01-01 open bo");
    for job in [1, 2] {
        bank.report(&RunRecord { job: Some(job), ..row(0, 0, 3_600, MAX_UNITS) });
    }
    go_on(
        &mut bank,
        "2026-04-01 move_in lab
         - book centre:opening -2000000000000
         2026-05-01 refund 1
         2026-05-01 refund 2 amount=1
         2026-05-02 transfer lab bo ! at most 10^12
         2026-01-01 purchase bo 1000000000000 price=1000000000000
         2026-05-02 transfer bo lab amount=999999999999.99
         2026-05-02 lots bo purchased/0.01/-/0.01
         2026-05-03 purchase bo 100 price=0.009 as=p
         2026-05-03 transfer bo lab amount=1 lot=entry:$p
         2026-05-03 lots bo purchased/0.01/-/0.01 purchased/99/-/0.009",
    );
}

fn last_asked(bank: &Bank) -> Entry {
    bank.entries.iter().rfind(|entry| !matches!(entry.facts, Command::Settle { .. })).unwrap().clone()
}

#[test]
fn a_forged_refund_is_caught_before_it_is_applied() {
    let bank = play(&shipped("default"), "2026-03-01 use lab 5 job=1\n 2026-03-01 refund 1");
    let mut entry = last_asked(&bank);
    let Command::Refund(order) = &mut entry.facts else { panic!("{entry:?}") };
    order.amount = Some(-Su::MAX);
    assert!(bounds::check(&entry).is_err());
}

#[test]
fn forged_removals_overflow_no_count_of_nodes() {
    let script = "2026-01-01 add_hardware root nodes=2 cores_per_node=1 asset=rack\n 2026-03-01 remove_hardware rack";
    let mut bank = play(&shipped("hpc3"), script);
    let mut entry = last_asked(&bank);
    let Some(Effect::Removed { removal, .. }) = &mut entry.effect else { panic!("{entry:?}") };
    removal.nodes = u32::MAX;
    apply(&mut bank.state, &entry);
    let serving = assets(&bank.state).into_values().map(|asset| asset.hardware.nodes_in_service(the("2026-02-01")));
    assert_eq!(Vec::from_iter(serving), [u32::MAX]);
}

#[test]
fn forged_merges_make_neither_an_endless_walk_nor_a_bottomless_fold() {
    let mut bank = play(
        &shipped("default"),
        "2026-01-01 open top
         2026-01-01 open mid parent=top
         2026-01-01 open a0 parent=mid
         2026-01-01 open other
         2026-01-01 grant top 5
         2026-02-01 merge other top",
    );
    let template = last_asked(&bank);
    let mut forge = |from: &str, to: &str| {
        let facts = Command::Merge(the(from), Succession { to: the(to), at: None, reason: the("why") });
        let entry = Entry { seq: bank.state.seq + 1, facts, ..template.clone() };
        apply(&mut bank.state, &entry);
    };
    [("top", "a0"), ("a0", "a0"), ("nobody", "a0")].into_iter().for_each(|(from, to)| forge(from, to));
    (0..300).for_each(|number| forge(&format!("a{number}"), &format!("a{}", number + 1)));
    let (name, state) = (the("a300"), &bank.state);
    assert!(state.ancestry(&name).count() <= 65);
    assert!(state.accounts[&name].family().len() <= 64);
    assert_eq!(
        fold(&state.accounts[&name], &state.policies, Unit::SU, Horizon::EndOf(the("2026-03-01"))).balance(),
        the("5")
    );
}
