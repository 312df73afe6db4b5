//! One account's statement, from the journal up to a pinned entry.

use std::{
    ops::{Range, RangeInclusive},
    sync::Arc,
};

use hourbook_reports::statement::{Aside, Statements};
use hourbook_rules::{Command, Entry, Refusal, State};
use hourbook_types::{AccountName, Day, Policy, Unit};

use super::Pin;
use crate::{Engine, Error};

impl Engine {
    /// Ready to be finished under `name`, with the last policy that had been set. A closed period can be asked for by the
    /// name that the account had then, or by a later one.
    pub fn statement(
        &self,
        name: &AccountName,
        days: Range<Day>,
        as_of: Option<u64>,
    ) -> Result<(Statements, Pin, Arc<Policy>), Error> {
        if days.start >= days.end {
            return Err(
                Refusal::field("to", format!("give a day after {}; the day `to` is left out", days.start)).into()
            );
        }
        let (pin, state) = (self.pin(Some(days.end), as_of)?, self.state());
        state.account(state.resolve(name))?;
        let (mut statements, mut policy) = (Statements::new(&state, name, days), Arc::default());
        let mut words = words_for(&state, name);
        words.push(r#""policy":{"#.into());
        self.scan(1..=pin.seq, &words, |entry| {
            if let Command::Begin { policy: set, .. } | Command::SetPolicy { policy: set, .. } = &entry.facts {
                policy = set.clone();
            }
            statements.take(&state, entry);
        })?;
        if !statements.has(name) && state.resolve(name) != name {
            state.account(name)?;
        }
        if !statements.has(name) && state.names_of(name).count() > 1 {
            self.scan(pin.seq + 1..=state.seq, &[r#""rename":"#.into()], |entry| _ = statements.follow_rename(entry))?;
        }
        Ok((statements, pin, policy))
    }

    /// By each month's first day, under any of the account's names.
    pub fn asides(&self, name: &AccountName, unit: Unit) -> Result<Vec<(Day, Aside)>, Error> {
        let found = self.read(|books| {
            let of_name = |name: &AccountName| {
                let months = (name.clone(), unit, Day::FIRST)..(name.clone(), unit, Day::LAST);
                books.listings.catalogue.asides.range(months).map(|((.., month), aside)| (*month, *aside))
            };
            Ok(books.state().names_of(name).flat_map(of_name).collect())
        });
        Ok(found?.value)
    }

    /// Gives `each` the entries up to `through` that have any of an account's names, and the closes. It may give others.
    pub fn scan_account(&self, name: &AccountName, through: u64, each: impl FnMut(&Entry)) -> Result<(), Error> {
        self.scan(1..=through, &[words_for(&self.state(), name), vec![r#""close_month":"#.into()]].concat(), each)
    }

    /// Parses only the lines that have one of the words, which is many times quicker than parsing all.
    fn scan(&self, seqs: RangeInclusive<u64>, words: &[String], mut each: impl FnMut(&Entry)) -> Result<(), Error> {
        let mut lines = self.shared.journal.lines(seqs.clone());
        for seq in seqs {
            let unreadable = |cause: String| Error::Unreadable { seq, cause };
            let Some(line) = lines.next_line()? else { break };
            let line = str::from_utf8(line).map_err(|cause| unreadable(cause.to_string()))?;
            if words.iter().any(|word| line.contains(word)) {
                each(&serde_json::from_str(line).map_err(|cause| unreadable(cause.to_string()))?);
            }
        }
        Ok(())
    }
}

/// With its closing quote alone, a name also matches its book, `account:NAME`.
fn words_for(state: &State, name: &AccountName) -> Vec<String> {
    let names = state.names_of(state.resolve(name)).filter_map(|name| serde_json::to_string(name).ok());
    names.map(|quoted| quoted[1..].to_owned()).collect()
}
