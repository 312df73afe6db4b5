//! Opening balances from another bank, and comparisons with it.

use hourbook_api::{self as api, ComparisonSheet, MovedIn, OpeningSheet, Stated};
use hourbook_rules::{Command, Effect, MoveIn, Refusal, State};
use hourbook_sheets::{
    Faults,
    comparison::{self, Terms},
    openings::{self, OpeningTotals, Openings},
};
use hourbook_types::Su;

use crate::{ADMINS, Audience, BOOKKEEPERS, Call, Committed, Error, Result, UseCase};

const STRANGERS_SHOWN: usize = 10;

impl From<Faults> for Error {
    fn from(faults: Faults) -> Self {
        Self::invalid_input(format!("the file is not taken, and nothing was changed:\n{faults}"))
    }
}

impl UseCase for api::MoveIn {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let OpeningSheet { csv, at, replace, reading, unit: given } = self.sheet;
        let state = call.state();
        let unit = state.unit(given, at)?;
        let mut openings = openings::read(&csv, &reading, state.policies.on(at), unit, at)?;
        let order = |balances| Command::MoveIn(MoveIn { at, replace, balances, unit: given });
        // The rules stop at the first account that they refuse, so each is put to them alone, to list every line at fault.
        let mut faults = Faults::default();
        for (balance, line) in openings.balances.iter().zip(&openings.lines) {
            match call.engine.preview(&state, &call.request(order(vec![balance.clone()]))) {
                Ok(_) => {}
                Err(refusal @ Refusal::OpeningBalance { .. }) => faults.add(*line, refusal),
                Err(refusal) => return Err(refusal.into()),
            }
        }
        if faults.count() > 0 {
            return Err(faults.into());
        }
        openings.warnings.extend(strangers(&state, &openings));
        let Openings { balances, warnings, .. } = openings;
        let totals = OpeningTotals::of(&balances, state.policies.on(at), unit);
        let accounts = balances.len();
        let Committed { recorded, entry, .. } = call.commit(order(balances))?;
        let moved_in =
            if let Some(Effect::MovedIn(opened)) = entry.and_then(|it| it.effect) { opened.len() } else { 0 };
        Ok(MovedIn { recorded, dry_run: call.options.dry_run, at, accounts, moved_in, totals, warnings, unit })
    }
}

/// A misspelt name would take a lab's credit to an account that Slurm never charges.
fn strangers(state: &State, openings: &Openings) -> Option<String> {
    let all = openings.balances.iter().map(|balance| &balance.account).zip(&openings.lines);
    let new: Vec<_> = all.filter(|(name, _)| !state.accounts.contains_key(state.resolve(name))).collect();
    let shown: Vec<_> = new.iter().take(STRANGERS_SHOWN).map(|(name, line)| format!("{name} (line {line})")).collect();
    (!new.is_empty() && !state.accounts.is_empty())
        .then(|| format!("accounts new to the ledger: {}; check the spelling of {}", new.len(), shown.join(", ")))
}

impl UseCase for api::Compare {
    const AUDIENCE: Audience = BOOKKEEPERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let ComparisonSheet { csv, at, used_from, tolerance, reading, unit } = self.sheet;
        if tolerance < Su::ZERO {
            return Err(Error::field("tolerance", "give 0 SU or more"));
        }
        let state = call.state();
        let unit = call.unit(&state, unit, at)?;
        let value =
            comparison::compare(&csv, &reading, &Terms { unit, at, used_from, tolerance }, &state, call.engine.now())?;
        Ok(Stated { seq: state.seq, value })
    }
}
