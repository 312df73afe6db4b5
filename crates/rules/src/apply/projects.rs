//! Projects and requests. A project's people are the members of each of its accounts, which is how they reach Slurm.

use std::sync::Arc;

use hourbook_types::{AccountName, Asked, Project, ProjectRole, RequestKind, Ruling, Su, Text, Verdict};

use super::accounts::account_mut;
use crate::{
    command::{Founding, ProjectChange},
    credit::account::Account,
    entry::{Effect, Entry, Founded},
    state::State,
};

pub(super) fn ask(state: &mut State, entry: &Entry, wish: &RequestKind, reason: &Text) {
    let by = entry.actor.clone();
    let asked = Asked { wish: wish.clone(), reason: reason.clone(), by, at: entry.recorded_at, ruling: None };
    Arc::make_mut(&mut state.requests).insert(entry.seq, asked);
}

pub(super) fn answer(state: &mut State, entry: &Entry, request: u64, verdict: Verdict, reason: &Option<Text>) {
    rule(state, entry, request, verdict, reason, None);
    let wish = state.requests.get(&request).map(|asked| asked.wish.clone());
    wish.zip(entry.effect.as_ref()).into_iter().for_each(|(wish, effect)| fulfil(state, wish, effect));
}

pub(super) fn found(state: &mut State, entry: &Entry, new: &Founding, founded: &Founded) {
    let Founded { number, school, department, accounts, opened, ends } = founded;
    account_mut(state, school).branch.get_or_insert_default();
    hang(account_mut(state, department), school);
    for (name, title) in [(school, &new.school_title), (department, &new.department_title)] {
        let known = &mut account_mut(state, name).terms.title;
        *known = known.take().or(title.clone());
    }
    let taken_over = accounts.iter().filter_map(|name| state.accounts.get(name)).flat_map(|account| account.members());
    let people =
        taken_over.map(|user| (user.clone(), ProjectRole::Member)).chain([(new.owner.clone(), ProjectRole::Owner)]);
    let project = Project {
        title: new.title.clone(),
        purpose: new.purpose,
        department: department.clone(),
        people: people.collect(),
        began: state.today(entry.recorded_at),
        ends: *ends,
    };
    Arc::make_mut(&mut state.projects).insert(*number, Arc::new(project));
    accounts.iter().for_each(|name| attach(state, *number, name));
    if let Some((general, opened)) = accounts.first().zip(opened.as_ref()) {
        account_mut(state, general).registration = Some(opened.clone());
    }
}

/// One that is there already is not sent to Slurm again.
fn hang(account: &mut Account, parent: &AccountName) {
    if account.branch.as_ref().and_then(|branch| branch.parent.as_ref()) != Some(parent) {
        account.state_parent(parent);
    }
}

fn attach(state: &mut State, number: u32, name: &AccountName) {
    let Some(project) = state.projects.get(&number).cloned() else { return };
    let account = account_mut(state, name);
    hang(account, &project.department);
    (account.terms.project, account.terms.owner) = (Some(number), project.owner().cloned());
    project.people.keys().for_each(|user| _ = account.terms.members.entry(user.clone()).or_default());
}

/// A merge may bring members to a project's account.
pub(super) fn seat_members(state: &mut State, name: &AccountName) {
    let Some((number, account)) = state.project_of(name).zip(state.accounts.get(name).cloned()) else { return };
    for user in account.members() {
        if state.project(number).is_ok_and(|project| !project.people.contains_key(user)) {
            change_project(state, number, &ProjectChange::Seat { user: user.clone(), seat: ProjectRole::Member });
        }
    }
}

fn project_mut(state: &mut State, number: u32) -> Option<&mut Project> {
    Arc::make_mut(&mut state.projects).get_mut(&number).map(Arc::make_mut)
}

pub(super) fn change_project(state: &mut State, number: u32, change: &ProjectChange) {
    let Some(project) = project_mut(state, number) else { return };
    match change {
        ProjectChange::Title(title) => return project.title = title.clone(),
        ProjectChange::Ends(last) => return project.ends = *last,
        ProjectChange::Remove(user) => _ = project.people.remove(user),
        ProjectChange::Seat { user, seat } => {
            let displaced =
                project.people.values_mut().filter(|held| **held == ProjectRole::Owner && *seat == ProjectRole::Owner);
            displaced.for_each(|held| *held = ProjectRole::Manager);
            project.people.insert(user.clone(), *seat);
        }
    }
    let owner = project.owner().cloned();
    for account in state.accounts.values_mut().filter(|account| account.terms.project == Some(number)) {
        let account = Arc::make_mut(account);
        account.terms.owner = owner.clone();
        match change {
            ProjectChange::Seat { user, .. } => _ = account.terms.members.entry(user.clone()).or_default(),
            ProjectChange::Remove(user) => account.remove_member(user),
            ProjectChange::Title(_) | ProjectChange::Ends(_) => {}
        }
    }
}

pub(super) fn rule(
    state: &mut State,
    entry: &Entry,
    request: u64,
    verdict: Verdict,
    reason: &Option<Text>,
    amount: Option<Su>,
) {
    let (by, at, reason) = (entry.actor.clone(), entry.recorded_at, reason.clone());
    if let Some(asked) = Arc::make_mut(&mut state.requests).get_mut(&request) {
        asked.ruling = Some(Ruling { verdict, by, at, reason, amount, entry: entry.seq });
    }
}

fn fulfil(state: &mut State, wish: RequestKind, effect: &Effect) {
    match (wish, effect) {
        (RequestKind::Resource { project, name }, Effect::Admitted { account }) => {
            attach(state, project, account);
            account_mut(state, account).terms.approved_qos.insert(name);
        }
        (RequestKind::Qos { name, .. }, Effect::Admitted { account }) => {
            account_mut(state, account).terms.approved_qos.insert(name);
        }
        (RequestKind::Renewal { project }, Effect::Renewed { ends }) => {
            project_mut(state, project).into_iter().for_each(|project| project.ends = *ends);
        }
        _ => {}
    }
}
