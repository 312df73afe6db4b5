//! Which accounts are a user's, without a look at each of them.

use std::collections::BTreeSet;

use hourbook_reports::usage::{Dimension, Filter};
use hourbook_types::{AccountName, Text};

use crate::{Engine, Error, books::Books, views::Weighed};

/// Owners too. In order of login.
struct Members(Vec<(Text, AccountName)>);

impl Weighed for Members {
    fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

impl Engine {
    /// Those that have this user as a member or as their owner, and those that they were charged on.
    pub fn accounts_of(&self, user: &Text) -> Result<BTreeSet<String>, Error> {
        let own = self.read(|books| {
            let (admitting, state) = (admitting(books, user)?, books.state());
            let profiles = &books.listings.catalogue.profiles;
            let is_own = |number: &u32| admitting.contains(state.resolve(&profiles[*number].account).as_str());
            let ran_elsewhere = !profiles.of_person(state, user).iter().all(is_own);
            Ok((admitting, ran_elsewhere))
        });
        let (mut names, ran_elsewhere) = own?.value;
        // Only the sums say whether such a run still counts.
        if ran_elsewhere {
            let used = self.usage(&Filter { user: Some(user.clone()), ..Filter::default() }, &[Dimension::Account])?;
            names.extend(used.value.into_iter().filter_map(|mut row| row.keys.pop().flatten()));
        }
        Ok(names)
    }
}

fn admitting(Books { decider, listings, .. }: &Books, user: &Text) -> Result<BTreeSet<String>, Error> {
    let index = || {
        let pairs = decider.state.accounts.iter().flat_map(|(name, account)| {
            account.members().into_iter().chain(&account.terms.owner).map(|user| (user.clone(), name.clone()))
        });
        let mut pairs = Vec::from_iter(pairs);
        pairs.sort_unstable();
        Ok(Members(pairs))
    };
    // Only a dealing changes who is in an account.
    let name = format!("members after {} dealings", listings.catalogue.dealings.len());
    let Members(all) = &*decider.store.summaries().get_or_make((Vec::new(), name), index)?;
    let own = all[all.partition_point(|(login, _)| login < user)..].iter().take_while(|(login, _)| login == user);
    Ok(own.map(|(_, account)| account.to_string()).collect())
}
