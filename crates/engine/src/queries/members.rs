//! Which accounts admit a login, without a look at each of them.

use std::collections::BTreeSet;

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
    /// Those that have this user as a member or as their owner.
    pub fn accounts_admitting(&self, user: &Text) -> Result<BTreeSet<AccountName>, Error> {
        let members = self.read(|Books { decider, listings, .. }| {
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
            decider.store.summaries().get_or_make((Vec::new(), name), index)
        })?;
        let all = &members.value.0;
        let own = all[all.partition_point(|(login, _)| login < user)..].iter().take_while(|(login, _)| login == user);
        Ok(own.map(|(_, account)| account.clone()).collect())
    }
}
