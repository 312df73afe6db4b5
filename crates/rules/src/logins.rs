//! One person under several logins: in another case, as Slurm allows, or from before a rename.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hourbook_types::{Holder, Text};

use crate::{
    credit::account::{Account, MemberCaps},
    state::State,
    v1,
};

fn has_capitals(login: &Text) -> bool {
    login.as_str().bytes().any(|byte| byte.is_ascii_uppercase())
}

fn lower_cased(login: &Text) -> Cow<'_, Text> {
    let lowered = || login.as_str().to_ascii_lowercase().parse().ok();
    has_capitals(login).then(lowered).flatten().map_or(Cow::Borrowed(login), Cow::Owned)
}

impl State {
    /// The login by which the ledger knows someone. Version 1 took each spelling for another person.
    pub fn person<'a>(&'a self, login: &'a Text) -> Cow<'a, Text> {
        if self.version == v1::VERSION {
            return Cow::Borrowed(login);
        }
        let lowered = lower_cased(login);
        self.logins.get(&*lowered).map_or(lowered, Cow::Borrowed)
    }

    /// As `person`, but an old login stays as it is: it may have been handed to someone else.
    pub fn holder_of(&self, login: &Text) -> Text {
        let person = self.person(login);
        if person.as_str().eq_ignore_ascii_case(login.as_str()) { person.into_owned() } else { login.clone() }
    }

    /// As `holder_of`, but a login that is new to the ledger keeps its capitals, which a cluster may need.
    pub fn spelling_of(&self, login: &Text) -> Text {
        let lowered = lower_cased(login);
        let is_new = has_capitals(login) && !self.logins.contains_key(&*lowered) && !self.knows_login(&lowered);
        if is_new { login.clone() } else { self.holder_of(login) }
    }

    pub(crate) fn adopt_login(&mut self, login: &Text) {
        if self.version != v1::VERSION && has_capitals(login) && !self.logins.contains_key(&*lower_cased(login)) {
            let spelling = self.spelling_of(login);
            Arc::make_mut(&mut self.logins).insert(lower_cased(login).into_owned(), spelling.clone());
            self.move_login(&lower_cased(login), &spelling);
        }
    }

    /// Whether anything but a run names it.
    pub fn knows_login(&self, login: &Text) -> bool {
        self.roles.contains_key(login)
            || self.accounts.values().any(|account| account.names_login(login))
            || self.projects.values().any(|project| project.people.contains_key(login))
            || self.tokens.values().any(|token| token.user() == Some(login))
    }

    pub(crate) fn rename_user(&mut self, from: &Text, to: &Text) {
        let logins = Arc::make_mut(&mut self.logins);
        logins.values_mut().filter(|login| *login == from).for_each(|login| *login = to.clone());
        logins.extend([from, to].map(|login| (lower_cased(login).into_owned(), to.clone())));
        self.move_login(from, to);
        let is = |login: &Text, other: &Text| login.as_str().eq_ignore_ascii_case(other.as_str());
        for cluster in self.clusters.values_mut().map(Arc::make_mut) {
            let listed = cluster.tree.iter().flat_map(|tree| tree.values()).flat_map(|branch| branch.users.keys());
            cluster.renames_due.extend(listed.filter(|login| is(login, from)).cloned());
            cluster.renames_due.retain(|login| !is(login, to));
        }
    }

    /// For the upgrade from version 1. Where a login has several spellings, that in lower case stays.
    pub(crate) fn join_spellings(&mut self) {
        let of_accounts = self.accounts.values().flat_map(|account| {
            let holders = account.holds.values().filter_map(|hold| hold.user.as_ref());
            account
                .members()
                .into_iter()
                .chain(&account.terms.owner)
                .chain(&account.terms.removed_members)
                .chain(holders)
        });
        let of_projects = self.projects.values().flat_map(|project| project.people.keys());
        let all = of_accounts
            .chain(of_projects)
            .chain(self.roles.keys())
            .chain(self.tokens.values().filter_map(|it| it.user()));
        for login in all.filter(|login| has_capitals(login)).cloned().collect::<BTreeSet<_>>() {
            if self.knows_login(&login) {
                self.adopt_login(&login);
            }
            let person = self.person(&login).into_owned();
            self.move_login(&login, &person);
        }
    }

    /// Where both have a seat or a cap, the higher seat and the lower cap stay.
    fn move_login(&mut self, from: &Text, to: &Text) {
        if from == to {
            return;
        }
        let holds = |account: &Account| account.holds.values().any(|hold| hold.user.as_ref() == Some(from));
        for account in self.accounts.values_mut().filter(|account| account.names_login(from) || holds(account)) {
            move_within(Arc::make_mut(account), from, to);
        }
        if self.projects.values().any(|project| project.people.contains_key(from)) {
            for project in Arc::make_mut(&mut self.projects).values_mut() {
                move_key(&mut Arc::make_mut(project).people, from, to, Ord::max);
            }
        }
        move_key(Arc::make_mut(&mut self.roles), from, to, |old, new| &old | &new);
        for token in Arc::make_mut(&mut self.tokens).values_mut() {
            if let Holder::Person { user, .. } = &mut token.holder {
                replace(Some(user), from, to);
            }
        }
        Arc::make_mut(&mut self.requests).values_mut().for_each(|asked| replace(Some(&mut asked.by), from, to));
    }
}

fn move_within(account: &mut Account, from: &Text, to: &Text) {
    let Account { branch, terms, provenance, holds, .. } = account;
    replace(terms.owner.as_mut(), from, to);
    holds.values_mut().for_each(|hold| replace(hold.user.as_mut(), from, to));
    move_key(&mut terms.members, from, to, lower_caps);
    move_key(&mut provenance.former_caps, from, to, lower_caps);
    branch.iter_mut().for_each(|branch| move_key(&mut branch.users, from, to, |_, new| new));
    for users in [&mut terms.removed_members, &mut provenance.invited] {
        let was_there = users.remove(from);
        users.extend(was_there.then(|| to.clone()));
    }
    let deleted = std::mem::take(&mut provenance.deleted).into_iter();
    provenance.deleted =
        deleted.map(|(cluster, user)| (cluster, if user == *from { to.clone() } else { user })).collect();
    // Slurm's own rename looks like a deletion and a new member, who now gets the cap back.
    if account.admits(to)
        && let Some(mut former) = account.provenance.former_caps.remove(to)
    {
        let caps = account.terms.members.entry(to.clone()).or_default();
        former.append(caps);
        *caps = former;
    }
}

fn lower_caps(mut caps: MemberCaps, others: MemberCaps) -> MemberCaps {
    others
        .into_iter()
        .for_each(|(unit, cap)| _ = caps.entry(unit).and_modify(|own| *own = cap.min(*own)).or_insert(cap));
    caps
}

fn replace(login: Option<&mut Text>, from: &Text, to: &Text) {
    login.filter(|login| *login == from).into_iter().for_each(|login| *login = to.clone());
}

fn move_key<T>(map: &mut BTreeMap<Text, T>, from: &Text, to: &Text, join: impl FnOnce(T, T) -> T) {
    if let Some(old) = map.remove(from) {
        let joined = if let Some(new) = map.remove(to) { join(old, new) } else { old };
        map.insert(to.clone(), joined);
    }
}
