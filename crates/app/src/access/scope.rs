//! Which accounts and runs a caller may see.
//!
//! What lies outside a scope is answered exactly as what does not exist, so that refusals tell nothing.

use hourbook_api::ErrorCode;
use hourbook_engine::Sight;
use hourbook_reports::usage::Filter;
use hourbook_rules::{Refusal, State, credit::account::Account};
use hourbook_types::{AccountName, Day, Project, Text};

use crate::error::Error;

#[derive(Debug, Clone)]
pub enum Scope {
    Everything,
    /// The accounts that this user is a member or the owner of, those of the subtrees that they inspect, and their
    /// own runs on any.
    Own {
        user: Text,
        subtrees: Vec<AccountName>,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum OutOfScope {
    #[error("you have no account {0}; its owner can have you added; `hourbook balance` lists yours")]
    Account(AccountName),
    #[error("you are signed in as {0}, and may not ask as another user")]
    User(Text),
    #[error("only its inspectors may see that subtree; leave it out, or name one of your accounts")]
    Subtree,
    #[error("{}", Refusal::no_project(*.0))]
    Project(u32),
    #[error("you are a member of no open account; ask an account's owner to have you added")]
    NoAccount,
    #[error("you have several ({}); name the one that would pay", .0.join(", "))]
    SeveralAccounts(Vec<String>),
}

impl From<OutOfScope> for Error {
    fn from(cause: OutOfScope) -> Self {
        match cause {
            OutOfScope::Account(_) => Self::new(ErrorCode::UnknownAccount, cause),
            OutOfScope::Project(_) | OutOfScope::NoAccount => Self::not_found(cause),
            OutOfScope::User(_) | OutOfScope::Subtree => Self::forbidden(cause),
            OutOfScope::SeveralAccounts(_) => Self::field("account", cause),
        }
    }
}

impl Scope {
    /// Whether all of it and below it is in sight.
    pub fn inspects(&self, state: &State, name: &AccountName) -> bool {
        match self {
            Self::Everything => true,
            Self::Own { subtrees, .. } => subtrees.iter().any(|top| state.is_within(name, top)),
        }
    }

    pub fn covers(&self, state: &State, name: &AccountName, account: &Account) -> bool {
        matches!(self, Self::Own { user, .. } if account.admits(user)) || self.inspects(state, name)
    }

    pub fn sees_project(&self, state: &State, project: &Project) -> bool {
        matches!(self, Self::Own { user, .. } if project.people.contains_key(user))
            || self.inspects(state, state.resolve(&project.department))
    }

    /// It comes before any look-up by name, whose refusal would suggest other accounts.
    pub fn check_account(&self, state: &State, name: &AccountName) -> Result<(), OutOfScope> {
        let present = state.resolve(name);
        let is_covered = || state.accounts.get(present).is_some_and(|account| self.covers(state, present, account));
        match self {
            Self::Own { .. } if !is_covered() => Err(OutOfScope::Account(name.clone())),
            _ => Ok(()),
        }
    }

    /// The account, if it is there and in sight.
    pub fn account<'a>(&self, state: &'a State, name: &AccountName) -> Result<&'a Account, Error> {
        self.check_account(state, name)?;
        Ok(state.account(name)?)
    }

    /// Also refuses a subtree that is not there.
    pub fn check_known_subtree(&self, state: &State, top: Option<&AccountName>) -> Result<(), Error> {
        self.check_subtree(state, top)?;
        Ok(top.filter(|top| **top != AccountName::ROOT).map_or(Ok(()), |top| state.account(top).map(drop))?)
    }

    fn check_subtree(&self, state: &State, top: Option<&AccountName>) -> Result<(), OutOfScope> {
        if top.is_none_or(|top| self.inspects(state, top)) { Ok(()) } else { Err(OutOfScope::Subtree) }
    }

    /// The user as whom a question is asked.
    pub fn user(&self, state: &State, named: Option<Text>) -> Result<Option<Text>, OutOfScope> {
        let named = named.map(|login| state.person(&login).into_owned());
        match self {
            Self::Everything => Ok(named),
            Self::Own { user, .. } if named.is_none_or(|named| named == *user) => Ok(Some(user.clone())),
            Self::Own { user, .. } => Err(OutOfScope::User(user.clone())),
        }
    }

    /// The account that would pay for a job: the one named, or else a user's only open one.
    pub fn payer(
        &self,
        state: &State,
        named: Option<AccountName>,
        today: Day,
    ) -> Result<Option<AccountName>, OutOfScope> {
        let (None, Self::Own { user, .. }) = (&named, self) else {
            return named.map(|name| self.check_account(state, &name).map(|()| name)).transpose();
        };
        let open = state.accounts.iter().filter(|(_, account)| account.admits(user) && !account.is_closed(today));
        match &open.map(|(name, _)| name).collect::<Vec<_>>()[..] {
            [] => Err(OutOfScope::NoAccount),
            [only] => Ok(Some((*only).clone())),
            several => Err(OutOfScope::SeveralAccounts(several.iter().map(ToString::to_string).collect())),
        }
    }

    /// Narrows a search for runs. One that names no account, subtree, project or user is for the caller's own,
    /// unless it `is_wide`.
    pub fn runs(&self, state: &State, mut filter: Filter, is_wide: bool) -> Result<(Filter, Sight), OutOfScope> {
        let names_accounts = filter.account.is_some() || filter.tops().next().is_some() || filter.project.is_some();
        if let (Self::Own { user, .. }, false) = (self, names_accounts || is_wide) {
            filter.user.get_or_insert_with(|| user.clone());
        }
        self.usage(state, filter)
    }

    /// Narrows a filter, so that totals hold only what the caller may see.
    pub fn usage(&self, state: &State, mut filter: Filter) -> Result<(Filter, Sight), OutOfScope> {
        let Self::Own { user, subtrees } = self.clone() else { return Ok((filter, Sight::Everything)) };
        filter.tops().try_for_each(|top| self.check_subtree(state, Some(top)))?;
        let is_seen = |number: &u32| state.project(*number).is_ok_and(|project| self.sees_project(state, project));
        if let Some(number) = filter.project.filter(|number| !is_seen(number)) {
            return Err(OutOfScope::Project(number));
        }
        // Left in the filter, an unknown account would be refused and a known one not.
        let only = filter.account.take().map(|name| state.resolve(&name).clone());
        Ok((filter, Sight::Own { user, subtrees, only }))
    }
}
