//! An account's credit: running low, about to lapse or be cut, or about to shrink at the next reallocation.

use std::{collections::BTreeMap, fmt::Display};

use hourbook_rules::{
    State,
    credit::{
        account::Account,
        fold::{Fold, Horizon, fold},
        lots::{LotEvent, Origin},
        reallocation::least_use_to_keep,
    },
};
use hourbook_types::{AccountName, Day, Su, Unit, policy::Timeline};

use super::{Thresholds, Warning, WarningKind};
use crate::outlook::{NextCut, cuts, going_on, pace};

/// Less than this may lapse unannounced.
const MIN_LAPSE: Su = Su::whole(1);

struct Prospect<'a> {
    policies: &'a Timeline,
    name: &'a AccountName,
    account: &'a Account,
    unit: Unit,
    thresholds: &'a Thresholds,
    today: Day,
    present: Fold,
    pace: Su,
    /// If the pace holds, as far as any threshold looks.
    forecast: Fold,
}

pub(super) fn matters(state: &State, account: &Account, today: Day) -> bool {
    let (policy, project) = (state.policies.on(today), account.terms.project);
    let has_ended = project.and_then(|number| state.projects.get(&number)).is_some_and(|its| its.has_ended(today));
    policy.is_prepaid(today) && !has_ended && !account.is_closed(today)
}

pub(super) fn of(
    policies: &Timeline,
    (name, account): (&AccountName, &Account),
    unit: Unit,
    thresholds: &Thresholds,
    today: Day,
    held: Su,
) -> Vec<Warning> {
    let present = fold(account, policies, unit, Horizon::EndOf(today));
    let Some(top_up) = TopUp::latest(account, unit, &present, today) else { return Vec::new() };

    let days = i32::from(thresholds.runs_out_days.max(thresholds.lapse_days).max(thresholds.bin_days));
    let days_open = account.closing.map_or(days, |closing| days.min(closing.day - today));
    let pace = pace(account, unit, today.plus_days(1));
    let going_on = going_on(account, unit, today.plus_days(1), (pace, days_open), held);
    let forecast = fold(&going_on, policies, unit, Horizon::EndOf(today.plus_days(days)));
    let prospect = Prospect { policies, name, account, unit, thresholds, today, present, pace, forecast };

    let project = account.terms.project;
    let all = prospect
        .low_balance(top_up, held)
        .into_iter()
        .chain(prospect.bin())
        .chain(prospect.cuts())
        .chain(prospect.lapses());
    all.map(|warning| Warning { path: Some(path_of(name)), account: Some(name.clone()), project, ..warning }).collect()
}

/// The last arrival of credit, which begins an episode. Runs do not move it, however late they come, nor do refunds.
struct TopUp {
    day: Day,
    /// The last that gave credit by hand, since one may be backdated or share its day with another.
    entry: u64,
}

impl TopUp {
    /// None for an account that has had no credit yet.
    fn latest(account: &Account, unit: Unit, present: &Fold, today: Day) -> Option<Self> {
        let settled = present.movements.keys().filter(|movement| movement.event == LotEvent::Arrival);
        let received = account.received.iter().filter(|lot| lot.unit == unit && lot.starts <= today);
        let arrivals = settled.map(|movement| (movement.day, movement.lot.origin));
        let arrivals = arrivals.chain(received.map(|lot| (lot.starts, lot.id.origin)));
        let top_ups = arrivals.filter_map(|(day, origin)| match origin {
            Origin::Refunds(_) => None,
            Origin::Entry(entry) | Origin::Transfer(entry, _) => Some(Self { day, entry }),
            _ => Some(Self { day, entry: 0 }),
        });
        top_ups.reduce(|one, other| Self { day: one.day.max(other.day), entry: one.entry.max(other.entry) })
    }
}

impl Prospect<'_> {
    fn is_within(&self, days: u16, day: Day) -> bool {
        (1..=days.into()).contains(&(day - self.today))
    }

    /// To two places, half to even.
    fn su(&self, amount: Su) -> String {
        format!("{} {}", amount.decimal().round_dp(2).normalize(), self.unit)
    }

    /// Each unit has episodes of its own.
    fn episode(&self, began: impl Display) -> String {
        let unit = self.unit.named().map_or(String::new(), |unit| format!(":{}", unit.code()));
        format!("{}:{began}{unit}", self.name)
    }

    fn low_balance(&self, top_up: TopUp, held: Su) -> Option<Warning> {
        let (name, available) = (self.name, self.present.balance() - held);
        let full = fold(self.account, self.policies, self.unit, Horizon::StartOf(top_up.day)).balance().max(Su::ZERO);
        let mut overdrawn = self.forecast.overdrawn_days.iter();
        let runs_out = overdrawn.find(|day| self.is_within(self.thresholds.runs_out_days, **day));
        let su = |amount| self.su(amount);
        let left = su(available);
        let pace = su(self.pace);
        let credit = self.unit.named().map_or("credit".into(), |unit| format!("{unit} credit"));
        let summary = match runs_out {
            _ if !self.present.overdraft.is_zero() => format!("{name} is overdrawn by {}", su(self.present.overdraft)),
            _ if available <= Su::ZERO && !held.is_zero() => {
                format!("{name} has no {credit} available while its running jobs hold {}", su(held))
            }
            _ if available <= Su::ZERO => format!("{name} has no {credit} left"),
            Some(day) => format!("{name} has {left} available, and runs out on {day} at {pace} a day"),
            None if available <= full.share(self.thresholds.low_percent.into(), 100) => {
                format!("{name} has {left} available, of the {} that it had on {}", su(full), top_up.day)
            }
            None => return None,
        };
        let period = self.present.periods.last().filter(|period| self.today < period.ends);
        let or_wait = period
            .filter(|period| !period.grant.is_zero())
            .map_or(String::new(), |period| format!(", or wait for the reallocation on {}", period.ends));
        let policy = self.policies.on(self.today);
        let stop = match period.and(policy.cycle(self.account.kind(policy)).until_used_percent) {
            Some(percent) => format!("Jobs start only until {percent}% of the period's grant is used"),
            None => "Jobs that its credit does not cover will not start".into(),
        };
        let advice = format!("{stop}. Request or buy more{or_wait}.");
        let began = period.map_or(top_up.day, |period| period.starts.max(top_up.day));
        Some(Warning::new(WarningKind::LowBalance, &self.episode(format!("{began}:{}", top_up.entry)), summary, advice))
    }

    fn bin(&self) -> Option<Warning> {
        let period = self.present.periods.last().filter(|last| self.is_within(self.thresholds.bin_days, last.ends))?;
        let name = self.name;
        let day = period.ends;
        let su = |amount| self.su(amount);
        let kind = self.account.allowance(self.policies.on(day), self.unit).filter(|kind| kind.bins.is_some())?;
        let next = self.forecast.periods.iter().find(|next| next.starts == day && next.bin() < period.bin())?;
        let from = su(period.bin());
        let to = su(next.bin());
        let summary = format!("At its present pace, the grant of {name} drops from {from} to {to} on {day}");
        let advice = match least_use_to_keep(Some(kind), period) {
            Some(least) => {
                format!("To keep it, use another {} before that day.", su(least - period.measured(Some(kind))))
            }
            None => "No further use would keep it. Plan for the smaller grant, or request more.".into(),
        };
        Some(Warning::new(WarningKind::BinDropping, &self.episode(day), summary, advice))
    }

    /// By its use so far, since a pace that may not hold is no reason to let the day pass in silence.
    fn cuts(&self) -> Vec<Warning> {
        let period = self.present.periods.last().filter(|period| self.today < period.ends);
        let ahead = period.map(|it| cuts(self.account, self.policies, self.unit, Horizon::EndOf(self.today), it));
        let soon = ahead.into_iter().flatten().filter(|cut| self.is_within(self.thresholds.cut_days, cut.day));
        let each = soon.map(|NextCut { day, heading_for, use_to_keep }| {
            let name = self.name;
            let lost = self.su(heading_for);
            let summary = format!("With no more use, {lost} of the grant of {name} are taken back on {day}");
            let advice = format!("To keep them, use another {} before that day.", self.su(use_to_keep));
            Warning::new(WarningKind::GrantCut, &self.episode(day), summary, advice)
        });
        each.collect()
    }

    /// Credit that the pace would use up in time is not mentioned.
    fn lapses(&self) -> Vec<Warning> {
        let mut lapsing = BTreeMap::<Day, Su>::new();
        for (movement, amount) in &self.forecast.movements {
            let is_soon = movement.event == LotEvent::Lapse && self.is_within(self.thresholds.lapse_days, movement.day);
            if is_soon && self.present.lots.iter().any(|lot| lot.id == movement.lot) {
                *lapsing.entry(movement.day).or_default() += *amount;
            }
        }
        let each = lapsing.into_iter().filter(|(_, amount)| *amount >= MIN_LAPSE).map(|(day, amount)| {
            let summary = format!("At its present pace, {} of {} lapse on {day}", self.su(amount), self.name);
            let advice = format!("Start the work that needs them by {}.", day.plus_days(-1));
            Warning::new(WarningKind::CreditLapsing, &self.episode(day), summary, advice)
        });
        each.collect()
    }
}

/// Slurm allows names that a URL does not.
pub(super) fn path_of(name: &AccountName) -> String {
    let escaped = name.as_str().bytes().map(|byte| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.' => char::from(byte).to_string(),
        other => format!("%{other:02X}"),
    });
    format!("/accounts/{}", String::from_iter(escaped))
}
