//! Levels of what accounts hold.

use std::collections::BTreeSet;

use hourbook_api::{self as api, MeterLevel, NewLevel, ReadingSheet, ReadingsTaken};
use hourbook_rules::{Command, MeterReading, State, credit::account::Account, is_news};
use hourbook_sheets::{
    Faults,
    readings::{self, Defaults, Readings, typed_level},
};
use hourbook_types::{AccountName, Day, Role, Text, spelling::quoted};

use crate::{ANY_ROLE, Audience, Call, Committed, Error, Result, UseCase, only};

/// An agent's token too, for the script that reads a file system's quotas.
const READERS: Audience = only(&[Role::Admin, Role::Finance, Role::Agent]);

pub(super) fn levels<'a>(
    state: &'a State,
    name: &'a AccountName,
    account: &'a Account,
    day: Day,
) -> impl Iterator<Item = MeterLevel> {
    account.meters.iter().filter_map(move |(meter, readings)| {
        let (since, level) = readings.levels.range(..=day).next_back()?;
        let terms = state.meter(meter, day).ok();
        Some(MeterLevel {
            account: name.clone(),
            meter: meter.clone(),
            level: *level,
            measure: terms.map(|terms| terms.measure.clone()),
            free: terms.map(|terms| terms.free),
            since: *since,
        })
    })
}

impl UseCase for api::ListMeters {
    const AUDIENCE: Audience = ANY_ROLE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        self.account.iter().try_for_each(|name| state.account(name).map(drop))?;
        let day = self.at.unwrap_or(call.today(&state));
        let wanted = state.accounts.iter().filter(|(name, _)| self.account.as_ref().is_none_or(|only| only == *name));
        let all = wanted.flat_map(|(name, account)| levels(&state, name, account, day));
        Ok(call.window()?.page_of_all(state.seq, all.map(|it| ((it.account.clone(), it.meter.clone()), it))))
    }
}

impl UseCase for api::SetMeter {
    const AUDIENCE: Audience = READERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let (NewLevel { meter, level, at, reason }, state) = (self.new, call.state());
        let day = at.unwrap_or(call.today(&state));
        let wrong = |cause| Error::field("level", format!("{} {cause}", quoted(level.as_str())));
        let level = typed_level(level.as_str(), state.meter(&meter, day)?).map_err(wrong)?;
        take(call, vec![MeterReading { account: self.name, meter, level, day }], reason)
    }
}

impl UseCase for api::ImportReadings {
    const AUDIENCE: Audience = READERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let (ReadingSheet { csv, meter, at, reading, reason }, state) = (self.sheet, call.state());
        let defaults = Defaults { meter, day: at.unwrap_or(call.today(&state)) };
        let Readings { rows, warnings } = readings::read(&csv, &reading, &defaults, &state)?;
        let (mut faults, mut news, readings) = (Faults::default(), Vec::new(), rows.len());
        for (line, reading) in rows {
            match is_news(&state, &reading, call.engine.now()) {
                Ok(is_news) => news.extend(is_news.then_some(reading)),
                Err(refusal) => faults.add(line, refusal),
            }
            // Each name that is unknown is held against all that are known.
            if faults.count() > 100 {
                break;
            }
        }
        if faults.count() > 0 {
            return Err(faults.into());
        }
        let taken = take(call, news, reason)?;
        Ok(ReadingsTaken { readings, warnings: [warnings, taken.warnings].concat(), ..taken })
    }
}

fn take(call: &Call, readings: Vec<MeterReading>, reason: Option<Text>) -> Result<ReadingsTaken> {
    let (count, state) = (readings.len(), call.state());
    let is_late = |it: &&MeterReading| {
        !it.level.is_zero() && state.account(&it.account).is_ok_and(|account| account.is_closed(it.day))
    };
    let closed = BTreeSet::from_iter(readings.iter().filter(is_late).map(|reading| &reading.account));
    let warnings =
        Vec::from_iter(closed.iter().map(|name| format!("{name} is closed, so what it holds costs nothing")));
    let Committed { recorded, entry, .. } = call.commit(Command::ReadMeters { readings, reason })?;
    let changed = if entry.is_some() { count } else { 0 };
    Ok(ReadingsTaken { recorded, dry_run: call.options.dry_run, readings: count, changed, warnings })
}
