//! Which accounts and runs a caller may see. `access` says which routes they may use.
//!
//! What lies outside a scope is answered exactly as what does not exist, so that refusals tell nothing.

use std::collections::BTreeSet;

use hourbook_core::{
    account::Account,
    calendar::Day,
    name::{AccountName, Text},
    state::State,
    usage::Filter,
};

#[derive(Debug, Clone)]
pub enum Scope {
    Everything,
    /// The accounts that this user is a member or the owner of, and their own runs on any.
    Own(Text),
}

#[derive(Debug, thiserror::Error)]
pub enum OutOfScope {
    #[error("you have no account {0}; `hourbook balance` lists yours, and an account's owner can have you added")]
    Account(AccountName),
    #[error("you are signed in as {0}, and may not ask as another user")]
    User(Text),
    #[error("a subtree needs a token; leave it out, or name one of your accounts")]
    Subtree,
    #[error("you are a member of no open account; ask an account's owner to have you added")]
    NoAccount,
    #[error("you have several ({}); name the one that would pay", .0.join(", "))]
    SeveralAccounts(Vec<String>),
}

/// Whether a run is seen, by its account's present name and its user.
pub type Sight = Box<dyn Fn(&AccountName, Option<&Text>) -> bool>;

impl Scope {
    pub fn covers(&self, account: &Account) -> bool {
        match self {
            Self::Everything => true,
            Self::Own(user) => account.admits(user),
        }
    }

    /// It comes before any look-up by name, whose refusal would suggest other accounts.
    pub fn check_account(&self, state: &State, name: &AccountName) -> Result<(), OutOfScope> {
        let is_covered = || state.accounts.get(state.resolve(name)).is_some_and(|account| self.covers(account));
        match self {
            Self::Own(_) if !is_covered() => Err(OutOfScope::Account(name.clone())),
            _ => Ok(()),
        }
    }

    /// Even one's own accounts would show, by which subtrees hold them, what the accounts above are called.
    pub fn check_subtree(&self, top: Option<&AccountName>) -> Result<(), OutOfScope> {
        match (self, top) {
            (Self::Own(_), Some(_)) => Err(OutOfScope::Subtree),
            _ => Ok(()),
        }
    }

    /// The user as whom a question is asked.
    pub fn user(&self, named: Option<Text>) -> Result<Option<Text>, OutOfScope> {
        match self {
            Self::Everything => Ok(named),
            Self::Own(user) if named.is_none_or(|named| named == *user) => Ok(Some(user.clone())),
            Self::Own(user) => Err(OutOfScope::User(user.clone())),
        }
    }

    /// The account that would pay for a job: the one named, or else a user's only open one.
    pub fn payer(
        &self,
        state: &State,
        named: Option<AccountName>,
        today: Day,
    ) -> Result<Option<AccountName>, OutOfScope> {
        if named.is_some() || matches!(self, Self::Everything) {
            return named.map(|name| self.check_account(state, &name).map(|()| name)).transpose();
        }
        let open = state.accounts.iter().filter(|(_, account)| self.covers(account) && !account.is_closed(today));
        match &open.map(|(name, _)| name).collect::<Vec<_>>()[..] {
            [] => Err(OutOfScope::NoAccount),
            [only] => Ok(Some((*only).clone())),
            several => Err(OutOfScope::SeveralAccounts(several.iter().map(ToString::to_string).collect())),
        }
    }

    /// Narrows a search for runs. One that names no account, user or job is for the caller's own.
    pub fn runs(&self, state: &State, mut filter: Filter, names_job: bool) -> Result<(Filter, Sight), OutOfScope> {
        let Self::Own(caller) = self.clone() else { return Ok((filter, Box::new(|_, _| true))) };
        self.check_subtree(filter.subtree.as_ref())?;
        if filter.account.is_none() && !names_job {
            filter.user.get_or_insert_with(|| caller.clone());
        }
        let covered = state.accounts.iter().filter(|(_, account)| self.covers(account));
        let covered: BTreeSet<_> = covered.map(|(name, _)| name.clone()).collect();
        // Left in the filter, an unknown account would be refused and a known one not.
        let wanted = filter.account.take().map(|name| state.resolve(&name).clone());
        let sight = move |account: &AccountName, user: Option<&Text>| {
            wanted.as_ref().is_none_or(|wanted| wanted == account)
                && (covered.contains(account) || user == Some(&caller))
        };
        Ok((filter, Box::new(sight)))
    }
}
