//! What the ledger has changed and a cluster has yet to show. What came from one cluster never goes to another.

use std::collections::BTreeMap;

use hourbook_types::{AccountName, Label, Shares, Text};

use super::{Cluster, parent_in};
use crate::{credit::account::Account, state::State};

/// Of one account on one cluster.
#[derive(Debug, Clone, PartialEq)]
pub struct Wanted {
    /// Whether the cluster has it under any name.
    pub is_there: bool,
    /// Whether the cluster lacks its present name, and is to have it.
    pub is_missing: bool,
    /// The one that it has there, or is to have.
    pub parent: AccountName,
    /// Whether it is there under another parent.
    pub is_misplaced: bool,
    /// Only if they are to be sent.
    pub shares: Option<Shares>,
    /// Those who are to get an association under its present name, each with any shares.
    pub joining: BTreeMap<Text, Option<Shares>>,
}

impl Wanted {
    /// `former_names` are all the account's old ones.
    pub fn of(state: &State, on: &Label, name: &AccountName, former_names: &[AccountName], account: &Account) -> Self {
        let unseen = Cluster::default();
        let (cluster, provenance) = (state.clusters.get(on).map_or(&unseen, AsRef::as_ref), &account.provenance);
        let (own, former) =
            (cluster.branch(name), Vec::from_iter(former_names.iter().filter_map(|old| cluster.branch(old))));
        let seen = own.or(former.first().copied());
        let is_missing = own.is_none()
            && !cluster.deleted.contains(name)
            && (seen.is_some()
                || !provenance.is_from_slurm && !former_names.iter().any(|old| cluster.deleted.contains(old)));

        let due_parent = provenance.parent.as_ref().and_then(|stated| stated.due_on(on)).map(|it| state.resolve(it));
        let parent = due_parent.cloned().or(seen.map(|it| parent_in(state, it))).unwrap_or(AccountName::ROOT);
        let due_shares = provenance.shares.as_ref().and_then(|stated| stated.due_on(on)).copied();

        let shares_of =
            |user: &Text| account.branch.as_ref()?.users.get(user).copied().filter(|_| !provenance.is_from_slurm);
        let invited =
            account.members().into_iter().chain(&account.terms.owner).filter(|user| account.has_invited(user));
        let mut joining: BTreeMap<_, _> = invited.map(|user| (user.clone(), shares_of(user))).collect();
        let of_former = former.iter().flat_map(|branch| &branch.users);
        joining.extend(of_former.map(|(login, shares)| (state.person(login).into_owned(), Some(*shares))));
        joining.retain(|user, _| account.admits(user) && !provenance.deleted.contains(&(on.clone(), user.clone())));
        if !joining.is_empty() {
            own.iter()
                .flat_map(|branch| branch.users.keys())
                .for_each(|login| _ = joining.remove(&*state.person(login)));
        }
        Self {
            is_there: seen.is_some(),
            is_missing,
            is_misplaced: own.is_some_and(|own| parent_in(state, own) != parent),
            parent,
            shares: due_shares.or(seen.filter(|_| is_missing).map(|branch| branch.shares)),
            joining,
        }
    }
}
