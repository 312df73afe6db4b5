//! Books what changed in a cluster's tree since it was last seen. What did not change there is left as the ledger has it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    iter,
};

use hourbook_types::{AccountName, Branch, Instant, Label, MAX_TREE_DEPTH, Shares, Text, Tree};

use super::{Conflict, Disputed, Stated, parent_in};
use crate::{
    apply::{account_mut, cluster_mut},
    command::TreeChanges,
    credit::account::Account,
    state::State,
};

const MAX_CONFLICTS: usize = 100;

pub(crate) fn book_changes(state: &mut State, changes: &TreeChanges, at: Instant) {
    let TreeChanges { cluster: name, branches, .. } = changes;
    branches.values().flatten().flat_map(|branch| branch.users.keys()).for_each(|login| state.adopt_login(login));

    let cluster = cluster_mut(state, name);
    let is_first = cluster.tree.is_none();
    let tree = cluster.tree.get_or_insert_default();
    let mut steps = Vec::new();
    for (account, after) in branches {
        let before = match after {
            Some(after) => tree.insert(account.clone(), after.clone()),
            None => tree.remove(account),
        };
        match (&before, after) {
            (_, Some(_)) => _ = cluster.deleted.remove(account),
            (Some(_), None) => _ = cluster.deleted.insert(account.clone()),
            (None, None) => continue,
        }
        steps.push((account, before, after.as_ref()));
    }
    cluster.renames_due.retain(|login| tree.values().any(|branch| branch.users.contains_key(login)));
    // From the top down, so that a parent and its child can change places.
    steps.sort_by_cached_key(|(account, ..)| depth(tree, account));

    let listed = steps.iter().flat_map(|(account, before, _)| {
        let present = state.resolve(account);
        people(state, before.as_ref()).into_keys().map(|user| (present.clone(), user))
    });
    let listed_before = listed.collect();
    let mut seeing = Seeing { state, changes, is_first, at, listed_before, conflicts: Vec::new() };
    for (account, before, after) in steps {
        seeing.book_place(account, before.as_ref(), after);
        seeing.book_users(account, before.as_ref(), after);
    }
    let Seeing { conflicts: found, .. } = seeing;
    let conflicts = &mut cluster_mut(state, name).conflicts;
    conflicts.extend(found);
    conflicts.drain(..conflicts.len().saturating_sub(MAX_CONFLICTS));
}

fn depth(tree: &Tree, name: &AccountName) -> usize {
    iter::successors(Some(name), |name| tree.get(*name)?.parent.as_ref()).take(MAX_TREE_DEPTH).count()
}

/// A file that names no cluster is the ledger's own word, and goes to every cluster.
pub(crate) fn state_tree(state: &mut State, tree: &Tree) {
    for (name, branch) in tree {
        branch.users.keys().for_each(|login| state.adopt_login(login));
        let (present, users) = (state.resolve(name).clone(), people(state, Some(branch)));
        let is_dropped = |user: &&Text| present == *name && !users.contains_key(*user);
        let invited = state.accounts.get(&present).into_iter().flat_map(|account| &account.provenance.invited);
        let dropped = invited.filter(is_dropped).filter(|user| !is_listed_in(state, tree, &present, user));
        let dropped = Vec::from_iter(dropped.cloned());

        let account = account_mut(state, &present);
        let is_new = account.branch.is_none();
        let known = account.branch.get_or_insert_default().clone();
        if present == *name && (is_new || known.parent != branch.parent) {
            account.state_parent(branch.parent.as_ref().unwrap_or(&AccountName::ROOT));
        }
        if present == *name && (is_new || known.shares != branch.shares) {
            account.state_shares(branch.shares);
        }
        for user in dropped {
            if !account.terms.members.contains_key(&user) {
                account.remove_member(&user);
            }
        }
        for (user, shares) in users {
            if !account.has_removed(&user)
                && account.branch.get_or_insert_default().users.insert(user.clone(), shares).is_none()
            {
                account.provenance.invited.insert(user);
            }
        }
    }
}

/// Under any name of the account.
fn is_listed_in(state: &State, tree: &Tree, account: &AccountName, user: &Text) -> bool {
    let branches = state.names_of(account).filter_map(|name| tree.get(name));
    branches.flat_map(|branch| branch.users.keys()).any(|login| *state.person(login) == *user)
}

fn people(state: &State, branch: Option<&Branch>) -> BTreeMap<Text, Shares> {
    let users = branch.into_iter().flat_map(|branch| &branch.users);
    users.map(|(login, shares)| (state.person(login).into_owned(), *shares)).collect()
}

struct Seeing<'a> {
    /// It already has the new tree.
    state: &'a mut State,
    changes: &'a TreeChanges,
    is_first: bool,
    at: Instant,
    /// By present names, the users that the changed branches had.
    listed_before: BTreeSet<(AccountName, Text)>,
    conflicts: Vec<Conflict>,
}

/// What becomes of a value that a cluster shows.
enum Verdict {
    Book,
    Ignore,
    /// With the ledger's value.
    Dispute(Text),
}

impl Seeing<'_> {
    fn trees(&self) -> impl Iterator<Item = (&Label, &Tree)> {
        let active = self.state.clusters.iter().filter(|(_, cluster)| cluster.retired.is_none());
        active.filter_map(|(name, cluster)| Some((name, cluster.tree.as_ref()?)))
    }

    /// On any cluster and under any name, apart from `name` on this one.
    fn is_elsewhere(&self, present: &AccountName, name: &AccountName) -> bool {
        let is_this = |cluster: &Label, other: &AccountName| *cluster == self.changes.cluster && other == name;
        let names = Vec::from_iter(self.state.names_of(present));
        self.trees()
            .any(|(cluster, tree)| names.iter().any(|other| tree.contains_key(*other) && !is_this(cluster, other)))
    }

    fn book_place(&mut self, name: &AccountName, before: Option<&Branch>, after: Option<&Branch>) {
        let (present, cluster) = (self.state.resolve(name).clone(), &self.changes.cluster);
        let is_elsewhere = self.is_elsewhere(&present, name);
        let Some(after) = after else {
            // Slurm gives its shares to its siblings, and so must the ledger's fairshare.
            let branch = account_mut(self.state, &present).branch.as_mut().filter(|_| !is_elsewhere);
            return branch.into_iter().for_each(|branch| branch.shares = Shares::Own(0));
        };
        let (parent_before, parent) = (before.map(|it| parent_in(self.state, it)), parent_in(self.state, after));
        let stated_parent = self.state.accounts.get(&present).and_then(|account| account.provenance.parent.as_ref());
        let stated_parent = stated_parent.map(|stated| self.state.resolve(&stated.value).clone());
        let speaks_for_it = present == *name || self.state.clusters[cluster].branch(&present).is_none();
        let may_hang =
            !self.state.is_within(&parent, &present) && self.state.ancestry(&parent).count() <= MAX_TREE_DEPTH;

        let Account { branch, provenance, .. } = account_mut(self.state, &present);
        provenance.is_from_slurm |= branch.is_none() || self.is_first;
        let branch = branch.get_or_insert_default();
        if !speaks_for_it {
            return;
        }
        provenance.parent.iter_mut().zip(stated_parent).for_each(|(stated, present)| stated.value = present);
        let sight = Sight { cluster, is_first: self.is_first, is_elsewhere };
        let of_shares = sight.judge(&mut provenance.shares, before.map(|branch| &branch.shares), &after.shares);
        let of_parent = sight.judge(&mut provenance.parent, parent_before.as_ref(), &parent);
        if let Verdict::Book = of_shares {
            branch.shares = after.shares;
        }
        if matches!(of_parent, Verdict::Book) && may_hang {
            branch.parent = Some(parent.clone()).filter(|parent| *parent != AccountName::ROOT);
        }
        for (verdict, over, value) in
            [(of_shares, Disputed::Shares, text(after.shares)), (of_parent, Disputed::Parent, text(parent))]
        {
            if let Verdict::Dispute(stated) = verdict {
                self.note_conflict(&present, over, value, Some(stated));
            }
        }
    }

    fn book_users(&mut self, name: &AccountName, before: Option<&Branch>, after: Option<&Branch>) {
        let present = self.state.resolve(name).clone();
        let (before, after) = (people(self.state, before), people(self.state, after));
        let sent = self.changes.sent.get(name).into_iter().flatten();
        let sent = Vec::from_iter(sent.map(|login| self.state.person(login).into_owned()));
        for (user, shares) in after.iter().filter(|(user, shares)| before.get(*user) != Some(shares)) {
            let is_carried_over = sent.contains(user) || self.was_under_another_name(name, user);
            self.book_member(&present, user, *shares, before.contains_key(user), is_carried_over);
        }
        for user in before.keys().filter(|user| !after.contains_key(*user) && !sent.contains(user)) {
            self.book_deletion(&present, name, user);
        }
    }

    fn was_under_another_name(&self, name: &AccountName, user: &Text) -> bool {
        let (present, cluster) = (self.state.resolve(name), &self.state.clusters[&self.changes.cluster]);
        let others = self.state.names_of(present).filter(|other| *other != name);
        self.listed_before.contains(&(present.clone(), user.clone()))
            || others
                .filter_map(|other| cluster.branch(other))
                .any(|it| people(self.state, Some(it)).contains_key(user))
    }

    fn book_member(&mut self, name: &AccountName, user: &Text, shares: Shares, was_there: bool, is_carried_over: bool) {
        let is_elsewhere = |(cluster, tree): (&Label, &Tree)| {
            *cluster != self.changes.cluster && is_listed_in(self.state, tree, name, user)
        };
        let keeps_shares = !was_there && self.trees().any(is_elsewhere);
        let account = account_mut(self.state, name);
        // Only an admin who adds someone anew lets them back in.
        if account.has_removed(user) && (was_there || is_carried_over || self.is_first) {
            if was_there {
                self.note_conflict(name, Disputed::Member, user.clone(), None);
            }
            return;
        }
        if self.is_first {
            account.provenance.invited.remove(user);
        } else if account.has_invited(user) {
            account.provenance.invited.insert(user.clone());
        }
        account.provenance.deleted.remove(&(self.changes.cluster.clone(), user.clone()));
        if let Some(cap) = account.provenance.former_caps.remove(user) {
            account.terms.members.entry(user.clone()).or_insert(cap);
        }
        let known = account.branch.get_or_insert_default().users.entry(user.clone()).or_insert(shares);
        if !keeps_shares {
            *known = shares;
        }
    }

    fn book_deletion(&mut self, present: &AccountName, name: &AccountName, user: &Text) {
        let is_still_listed = self.trees().any(|(_, tree)| is_listed_in(self.state, tree, present, user));
        let account = account_mut(self.state, present);
        if !is_still_listed && account.admits(user) {
            let cap = account.forget_member(user);
            account.provenance.former_caps.extend(cap.map(|cap| (user.clone(), cap)));
            account.provenance.has_lost_members = true;
        }
        if account.admits(user) && (present == name || !is_still_listed) {
            account.provenance.deleted.insert((self.changes.cluster.clone(), user.clone()));
        }
    }

    fn note_conflict(&mut self, account: &AccountName, over: Disputed, in_slurm: Text, in_ledger: Option<Text>) {
        self.conflicts.push(Conflict { at: self.at, account: account.clone(), over, in_slurm, in_ledger });
    }
}

fn text(value: impl Display) -> Text {
    Text::fitted(&value.to_string())
}

/// One account on one cluster.
struct Sight<'a> {
    cluster: &'a Label,
    is_first: bool,
    is_elsewhere: bool,
}

impl Sight<'_> {
    /// The three-way comparison. It settles what the ledger stated, once the cluster shows it.
    fn judge<T: PartialEq + Display>(&self, stated: &mut Option<Stated<T>>, before: Option<&T>, now: &T) -> Verdict {
        if let Some(stated) = stated.as_mut().filter(|stated| stated.due_on(self.cluster).is_some()) {
            if !(self.is_first || stated.value == *now || before == Some(&stated.value)) {
                return if before == Some(now) { Verdict::Ignore } else { Verdict::Dispute(text(&stated.value)) };
            }
            stated.settled_on.insert(self.cluster.clone());
        }
        // An account's first cluster gives the ledger its values, and after that whichever changes them.
        let is_news = before.map_or(!self.is_elsewhere, |before| before != now);
        if is_news { Verdict::Book } else { Verdict::Ignore }
    }
}
