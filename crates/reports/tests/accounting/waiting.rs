//! Why a job waits. A core costs 1 SU an hour, and it is 18:00 UTC on 2 March 2026.

use hourbook_reports::{
    quote::{JobRequest, TimeLimit},
    waiting::{Inflow, MemberCap, NextCredit, Pending, Wait, wait},
};
use hourbook_rules::Change;
use hourbook_types::{RunRecord, Su};

use crate::{
    bank::{Bank, shipped, the},
    quoting::{HOUR, centre, job},
    reports::started,
    script::go_on,
};

fn with_credit(amount: u32) -> Bank {
    let mut bank = centre(&shipped("default"));
    go_on(&mut bank, &format!("2026-02-01 grant lab {amount}"));
    bank
}

impl Bank {
    fn wait_of(&self, job: JobRequest, beside: &str) -> Wait {
        let Ok(wait) = wait(&self.state, &Pending { job, user: Some(the("ada")), beside: the(beside) }, self.now, self);
        assert_eq!(wait.allowed, wait.reasons.is_empty());
        wait
    }

    /// The longest limit must pass a quote, and a minute more must not.
    #[track_caller]
    fn wait(&self, flags: &str) -> Wait {
        let wait = self.wait_of(job(flags), "0");
        let passes =
            |minutes| self.quote_of(&JobRequest { time: Some(TimeLimit::Minutes(minutes)), ..job(flags) }).allowed;
        if let Some(seconds) = wait.longest_limit_seconds {
            assert_eq!((passes(seconds / 60), passes(seconds / 60 + 1)), (true, false), "{flags}");
        }
        wait
    }

    /// It began an hour ago.
    fn start(&mut self, job: u32, user: &str, cpus: u32, limit_hours: u32) {
        let (job, user, limit_seconds) = (Some(job), Some(the(user)), Some(limit_hours * 3_600));
        self.report(&RunRecord { job, user, limit_seconds, ..started(-HOUR, -HOUR, cpus) });
    }
}

fn credit(day: &str, amount: &str, from: &[Inflow], available: &str, covers_job: bool) -> Option<NextCredit> {
    Some(NextCredit { day: the(day), amount: the(amount), from: from.into(), available: the(available), covers_job })
}

#[test]
fn the_shortfall_comes_with_the_jobs_that_hold_the_credit() {
    let mut bank = with_credit(100);
    bank.start(1, "bo", 10, 5);
    bank.start(2, "ada", 10, 2);
    let wait = bank.wait("-n 7 -t 10:00");
    let figures = [wait.cost, wait.balance, wait.held, wait.available, wait.shortfall, wait.returnable];
    assert_eq!(figures, [70, 100, 70, 30, 40, 50].map(Su::whole));
    let holds = wait.holds.iter().map(|it| format!("{} {} {}", it.hold.job, it.hold.limit_ends, it.returnable));
    assert_eq!(Vec::from_iter(holds), ["2 2026-03-02T19:00:00Z 10", "1 2026-03-02T22:00:00Z 40"]);
    // 30 SU buy seven cores for 257.14 minutes.
    assert_eq!((wait.longest_limit_seconds, wait.next_credit), (Some(257 * 60), None));

    let exact = bank.wait("-n 3 -t 10:00");
    assert_eq!((exact.allowed, exact.shortfall, exact.longest_limit_seconds), (true, Su::ZERO, None));
}

#[test]
fn an_overdraft_adds_to_the_shortfall_but_stops_no_free_job() {
    let mut bank = centre(&shipped("hpc3"));
    go_on(&mut bank, "2026-02-10 use lab 100040");
    let wait = bank.wait("-p standard -n 2");
    assert_eq!((wait.shortfall, wait.longest_limit_seconds), (the("42"), None));
    assert_eq!(wait.next_credit, credit("2026-07-30", "100000", &[Inflow::Reallocation], "99960", true));
    let free = bank.wait("-p free -n 2");
    assert_eq!((free.allowed, free.shortfall), (true, Su::ZERO));
}

#[test]
fn a_policy_that_only_tracks_finds_no_shortfall() {
    let mut policy = shipped("default");
    policy.admission.needs_credit = false;
    let wait = centre(&policy).wait("-n 2");
    assert_eq!((wait.allowed, wait.cost, wait.shortfall), (true, the("2"), Su::ZERO));
}

#[test]
fn a_cap_counts_the_users_own_charges_and_holds() {
    let mut bank = centre(&shipped("hpc3"));
    bank.amend(Change::Member { user: the("ada"), cap: Some(the("50")), unit: None });
    bank.ran("lab", "standard", 1, 10);
    bank.start(1, "bo", 10, 5);
    bank.start(2, "ada", 10, 2);
    let wait = bank.wait("-p standard -n 4 -t 8:00");
    let cap = MemberCap { cap: the("50"), left: the("20"), shortfall: the("12"), renews: Some(the("2026-07-30")) };
    assert_eq!((wait.shortfall, wait.cap, wait.longest_limit_seconds), (Su::ZERO, Some(cap), Some(5 * 3_600)));
}

#[test]
fn no_time_limit_helps_a_frozen_or_unknown_account() {
    let mut bank = with_credit(10);
    bank.amend(Change::Frozen(true));
    for (flags, words) in [("-n 20", "is frozen"), ("-A nobody", "no account nobody")] {
        let wait = bank.wait(flags);
        assert!(wait.reasons[0].contains(words) && wait.longest_limit_seconds.is_none(), "{wait:#?}");
    }
}

#[test]
fn a_job_without_a_limit_waits_however_rich_its_account() {
    let wait = with_credit(100_000).wait_of(JobRequest { time: Some(TimeLimit::Unlimited), ..job("-n 10") }, "0");
    assert_eq!((wait.allowed, wait.longest_limit_seconds), (false, Some(10_000 * 3_600)));
}

#[test]
fn components_must_be_paid_for_together() {
    let bank = with_credit(100);
    let wait = bank.wait_of(job("-n 10 -t 6:00"), "70");
    assert_eq!((wait.allowed, wait.shortfall, wait.longest_limit_seconds), (false, the("30"), Some(3 * 3_600)));
    assert!(bank.wait_of(job("-n 10 -t 6:00"), "40").allowed);
}

#[test]
fn the_next_credit_is_the_earliest_and_allows_for_running_jobs() {
    let mut bank = with_credit(100);
    bank.start(1, "bo", 10, 5);
    go_on(&mut bank, "2030-01-01 grant lab 500");
    assert_eq!(bank.wait("-n 80").next_credit, credit("2030-01-01", "500", &[Inflow::Deposit], "550", true));
    go_on(&mut bank, "2026-04-01 grant lab 20\n2026-04-01 grant lab 5");
    assert_eq!(bank.wait("-n 80").next_credit, credit("2026-04-01", "25", &[Inflow::Deposit], "75", false));
}

#[test]
fn hardware_converts_with_the_reallocation() {
    let mut bank = centre(&shipped("hpc3"));
    go_on(&mut bank, "2026-01-30 add_hardware lab nodes=1 cores_per_node=40");
    let (next, then) = (bank.wait("-p standard").next_credit.unwrap(), bank.balance("lab", Some("2026-07-30")));
    assert_eq!(
        (next.from, next.amount),
        (vec![Inflow::Reallocation, Inflow::Conversion], then.granted + then.converted)
    );
}
