//! Which runs the one who asks may see.

use hourbook_rules::State;
use hourbook_types::{AccountName, Text};

#[derive(Debug, Clone)]
pub enum Sight {
    Everything,
    /// Those of the accounts that `user` is a member or the owner of, those of the subtrees, and their own on any.
    Own {
        user: Text,
        subtrees: Vec<AccountName>,
        /// Of those, the runs of this account alone, by its present name. Unlike a filter's, it need not exist.
        only: Option<AccountName>,
    },
}

impl Sight {
    pub(super) fn only(&self) -> Option<&AccountName> {
        match self {
            Self::Everything => None,
            Self::Own { only, .. } => only.as_ref(),
        }
    }

    pub(super) fn may_see(&self, account: &AccountName) -> bool {
        self.only().is_none_or(|only| only == account)
    }

    pub(super) fn sees_all_of(&self, state: &State, name: &AccountName) -> bool {
        let Self::Own { user, subtrees, .. } = self else { return true };
        let is_inspected = || subtrees.iter().any(|top| state.is_within(name, top));
        state.accounts.get(name).is_some_and(|account| account.admits(user) || is_inspected())
    }

    pub(super) fn is_own(&self, ran_by: Option<&Text>) -> bool {
        matches!(self, Self::Own { user, .. } if Some(user) == ran_by)
    }
}
