//! A report books the difference between the runs that all of a job's reports give and those already booked.

use hourbook_types::{AccountName, Day, Instant, RunKey, RunRecord, Su};

use super::{Decision, Draft, accounts::in_use, moves::Moves};
use crate::{
    credit::holds,
    entry::{Booking, Centre, Correction, Effect, EntryKind},
    refusal::Refusal,
    runs::{
        Job, Judge, Resolved, Run, Status,
        pricing::{Priced, price, type_gpus, value},
        same_run,
    },
    state::State,
    v1,
};

/// A report that cannot be true is refused even where it would lose, so that it is on record in any order.
pub(super) fn loses(state: &State, job: &Job, report: &RunRecord, now: Instant) -> Result<Option<Decision>, Refusal> {
    if job.reports.contains(report) {
        return Ok(Some(Decision::Nothing));
    }
    report.check(now)?;
    let judge = Judge { state, booked: &job.runs, latest: Some(report) };
    let winner = job.reports.iter().find(|kept| judge.outweighs(kept, report)).filter(|_| !judge.changes_limit(report));
    Ok(winner
        .map(|winner| judge.conflicts(winner, report).next().map_or(Decision::Nothing, |_| Decision::Contradicted)))
}

pub(super) fn withdraw(state: &State, job: &Job, run: RunKey) -> Option<Draft> {
    let run @ Run { facts, booked } = job.runs.iter().find(|known| known.facts.key() == run)?;
    let effect = Some(Effect::Runs { mends: vec![mend(run)], booked: Vec::new() });
    let mut draft = Draft { effective_at: Some(facts.start), effect, ..Draft::plain(kind_of(&[run], &[])) };
    if booked.status == Status::Charged {
        draft.post(state.resolve(facts.account_or_none()), booked.unit, booked.amount, Centre::Used);
    }
    Some(draft)
}

pub(super) fn report(state: &State, job: &Job, report: &RunRecord, now: Instant) -> Draft {
    rebook(state, job, Cause::Report(report), now)
}

pub(super) fn release(state: &State, job: &Job, now: Instant) -> Option<Draft> {
    Some(rebook(state, job, Cause::Clock, now)).filter(|draft| draft.kind == EntryKind::Release)
}

pub(super) fn vanish(state: &State, job: &Job, run: RunKey, now: Instant) -> Option<Draft> {
    Some(rebook(state, job, Cause::Vanished(run), now)).filter(|draft| draft.kind == EntryKind::Release)
}

pub(super) fn reprice(state: &State, job: &Job, run: RunKey, now: Instant) -> Option<Draft> {
    let draft = rebook(state, job, Cause::Repriced(run), now);
    matches!(&draft.effect, Some(Effect::Runs { booked, .. }) if !booked.is_empty()).then_some(draft)
}

/// The run is priced as if it had been sent to that account.
pub(super) fn move_charge(
    state: &State,
    job: &Job,
    run: RunKey,
    to: &AccountName,
    now: Instant,
) -> Result<Option<Draft>, Refusal> {
    in_use(state, to, state.today(now))?;
    let found = job.runs.iter().find(|known| known.facts.keys().any(|key| key == run));
    let found = found.ok_or_else(|| Refusal::Unknown(format!("job {} has no such run", run.job)))?;
    Ok((state.resolve(found.facts.account_or_none()) != to).then(|| rebook(state, job, Cause::Moved(run, to), now)))
}

/// Why a job's runs are worked out again.
#[derive(Clone, Copy, PartialEq)]
enum Cause<'a> {
    Report(&'a RunRecord),
    Repriced(RunKey),
    Vanished(RunKey),
    Moved(RunKey, &'a AccountName),
    Clock,
}

fn rebook(state: &State, job: &Job, cause: Cause, now: Instant) -> Draft {
    let report = if let Cause::Report(report) = cause { Some(report) } else { None };
    let reports: Vec<&RunRecord> = job.reports.iter().chain(report).collect();
    let mut mended: Vec<&Run> = job.runs.iter().collect();
    let runs = Judge { state, booked: &job.runs, latest: report }.resolve(&reports);
    let mut fresh = Vec::with_capacity(runs.len());
    let mut moves = Moves::new(state, if let Cause::Moved(run, to) = cause { Some((run, to)) } else { None });
    for mut resolved in runs {
        let day = state.calendar.day_of(resolved.facts.start);
        type_gpus(state.policies.on(day), &mut resolved.facts);
        // A run's key changes when it learns its raw id or its exact submit time.
        let alike = mended.iter().enumerate().filter(|(_, run)| same_run(&run.facts, &resolved.facts));
        let earlier = alike.min_by_key(|(_, run)| (run.facts.key() != resolved.facts.key(), run.facts.key()));
        let earlier = earlier.map(|(place, _)| place);
        let booked = earlier.map(|place| mended[place]);
        let is_repriced = |run: &&Run| run.facts.keys().any(|key| cause == Cause::Repriced(key));
        let payer = moves.payer(&resolved.facts, booked);
        if payer.is_some() {
            resolved.facts.account.clone_from(&payer);
        }
        let mut booking = book(state, &resolved, day, booked.filter(|run| !is_repriced(run)), now);
        booking.moved = payer.is_some();
        if booking.status == Status::Held && has_vanished(&resolved.facts, booked, cause) {
            (booking.status, booking.amount) = (Status::Overdue, Su::ZERO);
        }
        match earlier.filter(|place| stands(mended[*place], &resolved.facts, &booking)) {
            Some(place) => drop(mended.remove(place)),
            None => fresh.push((resolved.facts, booking)),
        }
    }
    // An auditor's index may list them in another order.
    mended.sort_by_key(|run| run.facts.key());

    let mut draft = Draft::plain(kind_of(&mended, &fresh));
    draft.effective_at = fresh.first().map(|(facts, _)| facts).or(report).map(|facts| facts.start);
    for run in mended.iter().filter(|run| run.booked.status == Status::Charged) {
        draft.post(state.resolve(run.facts.account_or_none()), run.booked.unit, run.booked.amount, Centre::Used);
    }
    for (facts, booking) in fresh.iter().filter(|(_, booking)| booking.status == Status::Charged) {
        draft.post(state.resolve(facts.account_or_none()), booking.unit, -booking.amount, Centre::Used);
    }
    let with_facts = |(facts, booking)| Booking { run: (report != Some(&facts)).then(|| Box::new(facts)), ..booking };
    let booked = fresh.into_iter().map(with_facts).collect();
    draft.effect = Some(Effect::Runs { mends: mended.into_iter().map(mend).collect(), booked });
    draft
}

/// sacct shows a lost job as running for ever, so only a new time limit proves that one is alive after all.
fn has_vanished(facts: &RunRecord, earlier: Option<&Run>, cause: Cause) -> bool {
    facts.keys().any(|key| cause == Cause::Vanished(key))
        || earlier.is_some_and(|run| {
            run.booked.status == Status::Overdue
                && (run.facts.start, run.facts.limit_seconds) == (facts.start, facts.limit_seconds)
        })
}

fn book(state: &State, resolved: &Resolved, day: Day, earlier: Option<&Run>, now: Instant) -> Booking {
    let version = state.policies.version_on(day);
    let policy = &version.policy;
    let nothing = || Priced::nothing(policy);
    let price = if state.version == v1::VERSION { v1::price } else { price };
    let valued = |run: &RunRecord| match run.end {
        Some(_) => value(policy, price(policy, run, day, run.elapsed_seconds)),
        None if now >= holds::overdue_at(&policy.holds, run) => (Status::Overdue, nothing()),
        None => {
            let held = price(policy, run, day, holds::limit_seconds(&policy.holds, run));
            (Status::Held, held.unwrap_or_else(|_| nothing()))
        }
    };
    let value = if resolved.waits { (Status::Waiting, nothing()) } else { valued(&resolved.facts) };
    // A report that only confirms a charge must not reprice it under a policy that was backdated since.
    let confirmed = earlier.filter(|run| {
        (run.booked.status, run.booked.day) == (Status::Charged, day)
            && size(&run.facts) == size(&resolved.facts)
            && valued(&run.facts) == value
    });
    let (status, amount, unit, policy) = match confirmed {
        Some(Run { booked, .. }) => (booked.status, booked.amount, booked.unit, booked.policy),
        None => (value.0, value.1.amount, value.1.unit, version.seq),
    };
    Booking { run: None, status, day, amount, unit, policy, flags: resolved.flags.clone(), moved: false }
}

fn size(run: &RunRecord) -> [u32; 3] {
    [run.elapsed_seconds, run.cpus, run.gpu_count()]
}

fn stands(run: &Run, facts: &RunRecord, booking: &Booking) -> bool {
    let booked = &run.booked;
    run.facts == *facts
        && (booked.status, booked.amount, booked.unit) == (booking.status, booking.amount, booking.unit)
        && booked.flags == booking.flags
}

fn mend(Run { facts, booked }: &Run) -> Correction {
    let account = facts.account_or_none().clone();
    Correction {
        seq: booked.seq,
        run: facts.key(),
        account,
        status: booked.status,
        day: booked.day,
        amount: booked.amount,
        unit: booked.unit,
        moved: booked.is_moved,
    }
}

fn kind_of(mended: &[&Run], fresh: &[(RunRecord, Booking)]) -> EntryKind {
    let mut new: Vec<&(RunRecord, Booking)> = fresh.iter().collect();
    for Run { facts, booked } in mended.iter().filter(|run| run.booked.status.counts_as_usage()) {
        let confirmed = new.iter().position(|(other, booking)| {
            (booking.status, booking.day, booking.amount) == (booked.status, booked.day, booked.amount)
                && booking.unit == booked.unit
                && (other.account_or_none(), size(other)) == (facts.account_or_none(), size(facts))
        });
        let Some(place) = confirmed else { return EntryKind::Adjustment };
        new.remove(place);
    }
    let books = |status| new.iter().any(|(_, booking)| booking.status == status);
    if books(Status::Charged) {
        EntryKind::Charge
    } else if books(Status::Unpriced) {
        EntryKind::Unpriced
    } else if books(Status::Held) {
        EntryKind::Hold
    } else if mended.iter().any(|run| run.booked.status == Status::Held) {
        EntryKind::Release
    } else {
        EntryKind::Note
    }
}
