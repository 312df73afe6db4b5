//! Opening balances from another bank.

use crate::{bank::shipped, script::play};

const LOTS: &str = r#"lots=[{"kind":"purchased","remainder":"4000","price":"40","expires":"2026-12-01"},{"kind":"converted","remainder":"250.5"}]"#;

#[test]
fn opening_balances_are_matched_exactly_whatever_history_lies_behind_them() {
    let move_in = format!("2026-05-01 move_in lab anniversary=2023-01-30 bin=50000 grant_used=20000 {LOTS}");
    let script = format!(
        "2024-06-01 use lab 300000
         {move_in}
         2026-04-30 use lab 777
         2023-01-30 add_hardware lab nodes=1 cores_per_node=1
         {move_in} ! nothing
         2026-05-01 lots lab converted/250.5/2026-07-30/- granted/30000/2026-07-30/- purchased/4000/2026-12-01/40
         2026-07-30 has lab granted=25000 converted=4161 purchased=4000
         - book centre:sold 0
         - book centre:forfeited 4000
         - book centre:opening -335027.5"
    );
    play(&shipped("hpc3"), &script);
}

#[test]
fn the_next_bin_follows_from_the_bin_and_all_that_was_used_of_it() {
    for (used_before, used_after, next) in
        [(0, 99, 12_500), (12_000, 500, 25_000), (20_000, 5_000, 50_000), (42_000, 500, 50_000), (42_000, 501, 75_000)]
    {
        let script = format!(
            "2026-05-01 move_in lab anniversary=2026-07-30 bin=50000 grant_used={used_before}
             2026-05-01 use lab {used_after}
             2026-07-30 has lab granted={next}"
        );
        play(&shipped("hpc3"), &script);
    }
}

#[test]
fn other_figures_take_the_place_of_an_opening_only_when_asked_to() {
    play(
        &shipped("hpc3"),
        "2026-01-30 open ada kind=personal
         2026-05-01 move_in ada kind=personal overdraft=60 ! --replace
         2026-05-01 move_in ada kind=personal overdraft=60 replace=true
         2026-05-01 has ada overdraft=60
         - book centre:granted 0
         2026-06-01 move_in ada kind=personal overdraft=45 replace=true
         2026-06-01 has ada overdraft=45
         - book centre:opening 45
         - rename ada bo
         2026-06-01 move_in ada kind=personal overdraft=45 ! nothing
         2026-06-01 move_in ada kind=personal ! old name of bo",
    );
}

#[test]
fn one_wrong_balance_refuses_them_all() {
    let bank = play(
        &shipped("hpc3"),
        r#"2026-05-01 move_in lab bo lab bin=50000 ! account lab: account: it is listed twice
           2026-05-01 move_in lab root bin=50000 ! account root
           2026-05-01 move_in lab ! one of 12500, 25000
           2026-05-01 move_in lab bin=40000 ! one of 12500, 25000
           2026-05-01 move_in lab bin=50000 grant_used=50001 ! more than the grant
           2026-05-01 move_in lab bin=50000 overdraft=-1 ! overdraft: give from 0
           2026-05-01 move_in lab kind=guest ! no kind guest
           2026-05-01 move_in lab bin=50000 anniversary=2027-05-02 ! anniversary
           2026-05-01 move_in lab bin=50000 lots=[{"kind":"granted","remainder":"0"}] ! more than 0
           2026-05-01 move_in lab bin=50000 lots=[{"kind":"granted","remainder":"1","expires":"2026-05-01"}] ! is gone
           2027-03-02 move_in lab bin=50000 ! ahead of today"#,
    );
    assert_eq!(bank.state.seq, 1);
}

#[test]
fn no_credit_is_dated_before_an_opening_balance() {
    play(
        &shipped("hpc3"),
        "2026-01-30 open ada kind=personal
         2026-05-01 move_in lab bin=50000
         2026-03-01 use lab 10 job=1
         2026-04-30 grant lab 5 ! covers all earlier days
         2026-04-30 refund 1 ! covers all earlier days
         2026-04-30 transfer ada lab ! covers all earlier days
         2026-04-30 merge ada lab ! covers all earlier days
         2026-03-01 use typo 10 job=2
         2026-03-02 grant typo 5 as=g
         2026-05-01 move_in typo bin=50000 ! would count twice
         2026-05-01 merge typo lab ! would count twice
         - reverse $g
         2026-03-02 refund 2
         2026-05-01 move_in typo bin=50000 ! would count twice
         2026-03-01 use lab 10 job=2 take=2
         2026-05-01 has lab granted=50000",
    );
}

#[test]
fn nodes_bought_on_the_day_of_the_move_earn_from_it() {
    // 46 of the period's 184 days are left, so a core earns a quarter of 4,161.
    play(
        &shipped("hpc3"),
        "2026-12-15 move_in ada kind=personal anniversary=2026-01-30
         2026-12-15 add_hardware ada nodes=1 cores_per_node=1
         2026-12-15 has ada converted=1040.25",
    );
}
