//! Statements, from the journal up to a pinned entry.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use hourbook_reports::statement::{Aside, Statements};
use hourbook_rules::{Command, Entry, EntryKind, Refusal};
use hourbook_types::{AccountName, Day, Policy, Unit};

use super::{Excerpt, Pin};
use crate::{Engine, Error, replay::read_some};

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
        let (mut statements, policy) = self.statements(Some(name), days, pin.seq, |_| Ok::<_, Error>(()))?;
        if !statements.has(name) && state.resolve(name) != name {
            state.account(name)?;
        }
        if !statements.has(name) && state.names_of(name).count() > 1 {
            let dealings = self.shared.books()?.listings.catalogue.dealings.clone();
            let later = dealings.iter().filter(|it| it.seq > pin.seq && it.kind == EntryKind::Succession);
            read_some(&self.shared.journal, &Vec::from_iter(later.map(|it| it.seq)), |entry, _| {
                statements.follow_rename(entry);
                Ok::<_, Error>(())
            })?;
        }
        Ok((statements, pin, policy))
    }

    /// Of one account or of all, with the last policy that had been set. `each` is given the entries that are read, among
    /// which are those of the days and, for all accounts, every close and change of name.
    pub fn statements<E: From<Error>>(
        &self,
        account: Option<&AccountName>,
        days: Range<Day>,
        through: u64,
        mut each: impl FnMut(&Entry) -> Result<(), E>,
    ) -> Result<(Statements, Arc<Policy>), E> {
        use EntryKind::{Close, Fee, Ledger, Policy, Succession};
        let (state, mut policy) = (self.state(), Arc::default());
        let (mut statements, needs): (_, fn(EntryKind, bool) -> bool) = match account {
            Some(name) => (Statements::new(&state, name, days.clone()), |kind, is_own| {
                matches!(kind, Ledger | Policy) || is_own && kind == Fee
            }),
            None => {
                (Statements::of_all(days.clone()), |kind, _| matches!(kind, Ledger | Policy | Fee | Close | Succession))
            }
        };
        let openings =
            self.excerpt(&Excerpt { days, through, account, needs, follows_names: true }, |entry, _, _| {
                if let Command::Begin { policy: set, .. } | Command::SetPolicy { policy: set, .. } = &entry.facts {
                    policy = set.clone();
                }
                statements.take(&state, entry);
                each(entry)
            })?;
        openings.iter().for_each(|(book, unit, sum)| statements.bring_forward(book, *unit, *sum));
        // One may be billed, though it had no entry on these days and no balance.
        let with_old_names = BTreeSet::from_iter(state.aliases.values());
        let plain = state.accounts.keys().filter(|name| account.is_none() && !with_old_names.contains(name));
        plain.for_each(|name| statements.open(name));
        Ok((statements, policy))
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
}
