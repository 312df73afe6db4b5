//! The answer as a researcher reads it.

use hourbook_app::figures::{su_rounded_down, su_rounded_up};
use hourbook_reports::{
    quote::clock,
    waiting::{Holding, Wait},
};
use hourbook_types::Su;

use super::{Answer, reasons};
use crate::cli::output::{columns, or_dash, pairs, su, table};

columns! { HOLD_COLUMNS for Holding:
    hold.job "RUNNING JOB", hold.user, hold.amount "HOLDS": Su, hold.limit_ends "UNTIL": Time,
    seconds_left "TIME LEFT": Duration,
}

const HOLDS_SHOWN: usize = 10;

type Row = (&'static str, String);

pub fn for_people(answer: &Answer) -> String {
    let Answer { job, state, user, account, meaning, .. } = answer;
    let Some(reason) = &answer.reason else {
        return format!("Job {job} is not pending: it is {state}. `hourbook explain {job}` shows its hold or charge.");
    };
    let told = match meaning {
        Some(meaning) => format!("{reason}: {meaning}."),
        // Some reasons are sentences, which the manual does not list.
        None if reason.contains(' ') => reason.clone(),
        None => format!("{reason}: see JOB REASON CODES in `man squeue`."),
    };
    let mut rows = vec![("Job", format!("{job} of {user}, pending on account {}", or_dash(account))), ("Slurm", told)];
    let Some(wait) = answer.bank.as_ref().map(|bank| &bank.value) else {
        rows.push(("Bank", format!("Not shown: {}.", or_dash(&answer.withheld))));
        return pairs(rows, false);
    };
    let lacks_credit = !wait.shortfall.is_zero();
    let is_over_cap = wait.cap.as_ref().is_some_and(|cap| !cap.shortfall.is_zero());
    rows.extend(verdict(wait, reason));
    rows.extend(figures(wait));
    match wait.longest_limit_seconds.zip(answer.shorten.as_ref()) {
        Some((seconds, command)) => rows
            .extend([("Fits now", format!("A time limit of up to {}:", clock(seconds / 60))), ("", command.clone())]),
        None if lacks_credit || is_over_cap => rows.push(("Fits now", "No time limit is short enough.".into())),
        None => {}
    }
    rows.extend(lacks_credit.then(|| ("Next credit", next_credit(wait))));
    rows.extend(wait.notes.iter().map(|note| ("Note", note.clone())));
    let holders = (wait.running_jobs > 0 && (lacks_credit || is_over_cap)).then(|| holders(wait));
    [pairs(rows, false)].into_iter().chain(holders).collect::<Vec<_>>().join("\n\n")
}

fn verdict(wait: &Wait, reason: &str) -> Vec<Row> {
    let mut rows: Vec<_> = wait.reasons.iter().map(|reason| ("Bank", reason.clone())).collect();
    if wait.allowed {
        rows.push(("Bank", "The bank has nothing against this job.".into()));
        let lag = "Slurm's limits follow the bank's within a minute or so; if it still waits then, tell the centre.";
        rows.extend(reasons::is_of_the_bank(reason).then(|| ("", lag.into())));
    }
    rows
}

fn figures(wait: &Wait) -> Vec<Row> {
    let (available, balance, held) = (su_rounded_down(wait.available), su_rounded_down(wait.balance), su(wait.held));
    let (unit, leeway) = (wait.unit, wait.available + wait.held - wait.balance);
    let leeway =
        if leeway.is_zero() { String::new() } else { format!(" and {} more that the policy allows", su(leeway)) };
    let beside = if wait.beside.is_zero() {
        String::new()
    } else {
        format!(", and {} for the other components", su(wait.beside))
    };
    let mut rows = vec![
        ("Cost", format!("{} {unit} if it runs for {}{beside}", su(wait.cost), clock(wait.limit_seconds / 60))),
        ("Available", format!("{available} {unit}: a balance of {balance}{leeway}, less {held} held by running jobs")),
    ];
    rows.extend((!wait.shortfall.is_zero()).then(|| ("Short by", format!("{} {unit}", su_rounded_up(wait.shortfall)))));
    if let Some(cap) = &wait.cap {
        let short = if cap.shortfall.is_zero() {
            String::new()
        } else {
            format!(", {} too little", su_rounded_up(cap.shortfall))
        };
        let renews = cap.renews.map_or(String::new(), |day| format!("; it starts afresh on {day}"));
        rows.push((
            "User's cap",
            format!("{} of {} {unit} left{short}{renews}", su_rounded_down(cap.left.max(Su::ZERO)), su(cap.cap)),
        ));
    }
    rows
}

fn next_credit(wait: &Wait) -> String {
    let remedy = "ask the account's owner or the centre for more";
    let Some(next) = &wait.next_credit else { return format!("None is due; {remedy}.") };
    let from = next.from.iter().map(|inflow| inflow.word()).collect::<Vec<_>>().join(" and ");
    let outcome = if next.covers_job { "enough for this job".into() } else { format!("still too little; {remedy}") };
    format!(
        "{} {} on {}, by {from}. That makes {}, {outcome}.",
        su(next.amount),
        wait.unit,
        next.day,
        su(next.available)
    )
}

fn holders(wait: &Wait) -> String {
    let shown = &wait.holds[..wait.holds.len().min(HOLDS_SHOWN)];
    let more = Some(wait.running_jobs - shown.len()).filter(|more| *more > 0);
    let more = more.map_or(String::new(), |more| format!("\nand {more} more"));
    let is_too_little = if wait.returnable < wait.shortfall { ", which is too little" } else { "" };
    format!(
        "{}{more}\nA job that ends early gives back the rest of its hold: {} {} at most{is_too_little}.",
        table(HOLD_COLUMNS, shown),
        su(wait.returnable),
        wait.unit
    )
}
