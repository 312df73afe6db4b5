//! Refunds, transfers, reversals and repricing.

use hourbook_rules::Command;
use hourbook_types::{RunKey, RunRecord};

use crate::{
    bank::{hpc3_with, shipped, the},
    reports::{row, running},
    script::{go_on, play},
};

#[test]
fn a_refund_is_a_grant_of_its_day_and_at_most_the_charge() {
    play(
        &shipped("hpc3"),
        "2026-01-30 open lab
         2026-03-01 use lab 500 job=1
         2026-03-01 use lab 9 job=2 partition=novel
         2026-03-05 refund 2 ! no charge to refund
         2026-03-05 refund 3 ! no charge to refund
         2026-02-28 refund 1 ! started on 2026-03-01
         2027-03-02 refund 1 ! ahead of today
         2026-03-05 refund 1 amount=0 ! more than 0
         2026-03-05 refund 1 amount=200
         2026-03-05 refund 1 amount=301 ! only 300 SU
         2026-03-06 refund 1
         2026-03-06 refund 1 ! nothing
         2026-03-04 has lab granted=99500
         2026-03-05 has lab granted=99700
         2026-03-06 has lab granted=100000
         2026-07-30 has lab granted=50000
         - book centre:used 500
         - book centre:refunded -500",
    );
}

#[test]
fn refunds_follow_a_corrected_charge_oldest_first() {
    play(
        &shipped("default"),
        "2026-01-01 open lab
         2026-03-01 use lab 500 job=1
         2026-03-02 refund 1 amount=200
         2026-03-03 refund 1
         2026-03-01 use lab 800 job=1 take=2
         - book centre:refunded -800
         2026-03-02 has lab overdraft=600
         2026-03-01 use lab 150 job=1 take=3
         - book centre:refunded -150
         2026-03-02 has lab
         2026-03-03 has lab",
    );
}

#[test]
fn a_refund_follows_its_run_to_another_account() {
    play(
        &shipped("default"),
        "2026-01-01 open lab
         2026-01-01 open other
         2026-03-01 use lab 500 job=1
         2026-03-02 refund 1 amount=200
         2026-03-01 use other 500 job=1 take=2
         2026-03-02 has lab
         2026-03-02 has other overdraft=300
         2026-03-02 refund 1 amount=301 ! only 300 SU",
    );
}

#[test]
fn a_refund_comes_back_when_its_run_has_a_price_again() {
    play(
        &shipped("hpc3"),
        "2026-03-01 use lab 500 job=1
         2026-03-02 refund 1
         2026-03-01 use lab 500 job=1 take=2 partition=novel
         - book centre:refunded 0
         2026-03-01 use lab 400 job=1 take=3
         - book centre:refunded -400",
    );
}

#[test]
fn a_refund_of_a_run_that_proves_to_be_another_counts_once() {
    let mut bank = play(&shipped("default"), "");
    let whole = RunRecord { shown: Some(the("5_1")), ..row(0, 0, 3_600, 100) };
    for (report, job) in
        [(RunRecord { job: None, ..whole.clone() }, "5_1"), (RunRecord { shown: None, ..whole.clone() }, "7")]
    {
        bank.report(&report);
        let run = serde_json::json!({ "job": job, "submit": whole.submit });
        let refund = serde_json::json!({ "cluster": "hpc", "run": run, "reason": "why" });
        bank.take(Command::Refund(serde_json::from_value(refund).unwrap()));
    }
    bank.report(&whole);
    bank.settle("lab");
    assert_eq!([bank.posted("centre:used"), bank.posted("centre:refunded")], [the("100"), the("-100")]);
}

#[test]
fn a_run_is_repriced_by_the_id_that_its_owner_knows() {
    let (mut policy, task) = (shipped("default"), RunRecord { shown: Some(the("5_1")), ..row(0, 0, 3_600, 100) });
    let mut bank = play(&policy, "");
    bank.report(&task);
    policy.rates[0].core = the("2");
    bank.set_policy(&policy, "2026-03-01");
    let run = RunKey { job: the("5_1"), submit: task.submit };
    bank.take(Command::Reprice { cluster: task.cluster, run, reason: the("why") });
    assert_eq!(bank.posted("centre:used"), the("200"));
}

#[test]
fn a_transfer_keeps_kind_price_and_expiry() {
    play(
        &shipped("hpc3"),
        "2026-01-30 open lab
         2026-02-10 open ada kind=personal
         2026-02-01 purchase lab 20000 price=300 as=p
         2026-03-01 transfer lab ada amount=5000 lot=entry:$p
         2026-03-01 transfer lab ada amount=101000
         2026-03-01 lots lab purchased/14000/2027-08-01/210
         2026-03-01 lots ada granted/100000/2026-07-30/- granted/1000/-/- purchased/5000/2027-08-01/75 purchased/1000/2027-08-01/15
         2026-03-02 transfer ada lab kind=purchased
         2026-07-30 has ada granted=1000
         2026-07-30 has lab granted=12500 purchased=20000
         - book centre:sold -20000",
    );
}

#[test]
fn a_transfer_is_refused_what_is_not_there_or_may_not_pass() {
    play(
        &shipped("hpc3"),
        "2026-01-30 open lab
         2026-01-30 open ada kind=personal
         2026-01-30 open cards kind=gpu
         2026-03-01 transfer lab cards amount=1 ! no credit pass
         2026-03-01 transfer cards lab amount=1 ! no credit pass
         2026-03-01 transfer lab lab ! another account
         2026-03-01 transfer lab nobody ! no account nobody
         2026-03-01 transfer lab ada amount=-1 ! more than 0
         2026-03-01 transfer lab ada amount=100001 ! has 100000 SU
         2026-03-01 transfer lab ada kind=purchased ! has 0 SU
         2026-03-01 transfer lab ada lot=entry:99 ! has 0 SU
         2027-03-02 transfer lab ada ! ahead of today
         2026-04-01 close ada
         2026-05-01 transfer lab ada ! ada is closed",
    );
}

#[test]
fn a_backdated_transfer_cannot_take_the_same_credit_again() {
    play(
        &shipped("hpc3"),
        "2026-01-30 open ada kind=personal
         2026-01-30 open bo kind=personal
         2026-03-10 transfer ada bo amount=700
         2026-03-05 transfer ada bo amount=301 ! has 300 SU
         2026-03-05 transfer ada bo
         2026-03-10 has ada
         2026-03-10 has bo granted=2000",
    );
}

#[test]
fn credit_that_running_jobs_hold_stays() {
    let mut bank = play(&shipped("hpc3"), "2027-01-01 open lab kind=personal\n 2027-01-01 open bo kind=personal");
    bank.report(&running(RunRecord { submit: bank.now, start: bank.now, ..row(0, 0, 0, 400) }));
    go_on(&mut bank, "2027-03-01 transfer lab bo amount=601 ! only 600\n 2027-03-01 transfer lab bo amount=600");
}

#[test]
fn a_late_run_or_a_reversal_leaves_the_giver_owing_what_was_transferred() {
    play(
        &shipped("default"),
        "2026-01-01 open lab
         2026-01-01 open bo
         2026-02-01 grant lab 1000 as=g
         2026-03-01 transfer lab bo amount=800
         2026-02-15 use lab 500
         2026-03-01 has lab overdraft=300
         - reverse $g
         2026-03-01 has lab overdraft=1300
         2026-03-01 has bo granted=800",
    );
}

#[test]
fn a_reversal_leaves_the_books_as_if_its_entry_had_never_been_made() {
    let bank = play(
        &shipped("hpc3"),
        "2026-01-30 open ada kind=personal as=o
         2026-02-01 grant ada 700 as=g
         2026-02-01 purchase ada 10000 as=p
         2026-02-01 add_hardware ada nodes=1 cores_per_node=48 as=h
         2026-02-01 sell_storage ada terabytes=1 as=s
         2026-03-01 use ada 1500 job=1
         2026-03-02 refund 1 as=r
         - reverse $o ! is no grant
         - reverse $g
         - reverse $g ! reversed already
         - reverse $p
         - reverse $h
         - reverse $s
         - reverse $r
         2026-03-02 has ada overdraft=500
         - book centre:granted -1000
         - book centre:sold 0
         - book centre:converted 0
         - book centre:refunded 0
         - book centre:lapsed 0",
    );
    assert!(bank.state.account(&the("ada")).unwrap().storage.is_empty());
}

#[test]
fn a_reversed_refund_makes_room_for_the_others_of_its_run() {
    play(
        &shipped("default"),
        "2026-03-01 use lab 500 job=1
         2026-03-02 refund 1 amount=200 as=r
         2026-03-02 refund 1 amount=250
         2026-03-01 use lab 300 job=1 take=2
         - book centre:refunded -300
         - reverse $r
         - book centre:refunded -250",
    );
}

#[test]
fn only_repricing_brings_a_backdated_policy_to_a_charge_and_its_refund() {
    let mut bank = play(
        &shipped("hpc3"),
        "2026-02-01 use lab 100 job=1
         2026-03-01 use lab 500 job=2
         2026-03-01 use lab 70 job=3 partition=novel
         2026-03-02 refund 2",
    );
    let mut policy = hpc3_with("[\"standard\", \"highmem\", \"hugemem\"]\ncore = 1", "[\"standard\"]\ncore = 2");
    policy.rates[0].partitions.push(the("novel"));
    bank.set_policy(&policy, "2026-03-01");
    go_on(
        &mut bank,
        "- book centre:used 600
         - reprice 1 ! nothing
         - reprice 9 ! nothing
         - reprice 2
         - reprice 2 ! nothing
         - reprice 3
         - book centre:used 1240
         - book centre:refunded -1000",
    );
}
