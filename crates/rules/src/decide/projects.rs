//! Creating a project, and changing its title, people and end. Who may do so is the service's business.

use std::ops::Bound;

use hourbook_types::{
    AccountName, Branch, Day, GENERAL, Instant, LOGIN_RULE, MAX_NUMBER, ProjectRole, Text, Tree, account_name,
    account_prefix, is_login, is_plain,
};

use super::{
    Draft,
    accounts::{check_name, check_shape, registration},
};
use crate::{
    command::{Founding, ProjectChange},
    entry::{Effect, EntryKind, Founded},
    refusal::Refusal,
    state::State,
};

pub(super) fn create(state: &State, new: &Founding, now: Instant) -> Result<Draft, Refusal> {
    let today = state.today(now);
    let policy = state.policies.on(today);
    check_login(&new.owner, "owner")?;
    let (school, department) = place(state, new, today)?;
    let number = new.number.map_or_else(|| next_number(state), |number| checked_number(state, number))?;

    let general = account_name(number, GENERAL).expect("a number and a short word make a name");
    check_name(state, &general)?;
    let mut accounts = vec![general.clone()];
    accounts.extend(named_for(&state.accounts, number).filter(|name| **name != general).cloned());
    let below = |parent: &AccountName| Branch { parent: Some(parent.clone()), ..Branch::default() };
    let mut tree: Tree = accounts.iter().map(|name| (name.clone(), below(&department))).collect();
    tree.extend([(department.clone(), below(&school)), (school.clone(), Branch::default())]);
    check_shape(state, &tree)?;

    let has_cycle = state.accounts.get(&general).is_some_and(|account| account.registration.is_some());
    let kind = policy.projects.kind.as_ref().filter(|_| !has_cycle);
    let opened = kind.map(|kind| registration(policy, Some(kind), today, today)).transpose()?;
    let ends = policy.projects.months(new.purpose).map(|months| today.plus_months(months).plus_days(-1));
    let founded = Founded { number, school, department, accounts, opened, ends };
    Ok(Draft { effect: Some(Effect::Founded(Box::new(founded))), ..Draft::plain(EntryKind::Project) })
}

pub(super) fn check_login(user: &Text, field: &'static str) -> Result<(), Refusal> {
    if !is_login(user.as_str()) {
        return Err(Refusal::field(field, format!("give one login on the cluster, of {LOGIN_RULE}")));
    }
    Ok(())
}

/// The accounts of the school and the department. Slurm's names are unique over the whole tree, so a department whose
/// name is taken gets its school's in front.
fn place(state: &State, new: &Founding, today: Day) -> Result<(AccountName, AccountName), Refusal> {
    let (school, department) = (unit_name(&new.school, "school")?, unit_name(&new.department, "department")?);
    let schools = &state.policies.on(today).projects.schools;
    let one_of = |names: Vec<&str>| format!("give one of {}", names.join(", "));
    match schools.get(&school) {
        None if !schools.is_empty() => {
            return Err(Refusal::field("school", one_of(schools.keys().map(AccountName::as_str).collect())));
        }
        Some(listed) if !listed.contains(&department) => {
            return Err(Refusal::field("department", one_of(listed.iter().map(AccountName::as_str).collect())));
        }
        _ => {}
    }
    let school = state.resolve(&school).clone();
    let can_group = |name: &AccountName, parent: &AccountName| can_group(state, name, parent, !schools.is_empty());
    if !can_group(&school, &AccountName::ROOT) {
        return Err(Refusal::field("school", format!("{school} is taken by an account that is no school")));
    }
    let prefixed = format!("{school}-{department}").parse().ok();
    let names = [department.clone()].into_iter().chain(prefixed).map(|name| state.resolve(&name).clone());
    let free: Vec<_> = names.filter(|name| *name != school && can_group(name, &school)).collect();
    let chosen = free.iter().find(|name| state.accounts.contains_key(*name)).or(free.first()).cloned();
    let taken = || Refusal::field("department", format!("{department} is taken by an account that is no department"));
    Ok((school, chosen.ok_or_else(taken)?))
}

/// "Computer Science" is `computer-science`.
fn unit_name(given: &Text, field: &'static str) -> Result<AccountName, Refusal> {
    let name = given.as_str().split_whitespace().collect::<Vec<_>>().join("-").to_lowercase();
    let remedy = "use up to 60 letters from A to Z, digits, spaces, hyphens and underscores, not beginning with pr_";
    let is_fit = is_plain(&name, b"") && !name.starts_with("pr_");
    name.parse().ok().filter(|_| is_fit).ok_or_else(|| Refusal::field(field, remedy))
}

/// An account that people run jobs on is theirs, and no stranger's project may hang below it, unless the policy lists it.
fn can_group(state: &State, name: &AccountName, parent: &AccountName, is_listed: bool) -> bool {
    let Some(account) = state.accounts.get(name) else { return *name != AccountName::ROOT };
    let has_accounts_below = || state.accounts.keys().any(|other| state.parent_of(other) == Some(name));
    let has_projects = || state.projects.values().any(|it| state.is_within(state.resolve(&it.department), name));
    let is_unused = account.members().is_empty() && account.registration.is_none() && account.branch.is_some();
    let is_group = is_unused || (is_listed && has_accounts_below()) || has_projects();
    state.parent_of(name) == Some(parent) && account.closing.is_none() && is_group
}

fn named_for<T>(names: &std::collections::BTreeMap<AccountName, T>, number: u32) -> impl Iterator<Item = &AccountName> {
    let prefix = account_prefix(number);
    let from = names.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
    from.map(|(name, _)| name).take_while(move |name| name.as_str().starts_with(&prefix))
}

/// The first that no project has and no account's name bears, after the last that was given out in turn.
fn next_number(state: &State) -> Result<u32, Refusal> {
    let is_named = |number| named_for(&state.accounts, number).chain(named_for(&state.aliases, number)).count() > 0;
    let after = state.projects.keys().next_back().filter(|last| **last < MAX_NUMBER).copied().unwrap_or(0);
    let free = (after + 1..=MAX_NUMBER).find(|number| !state.projects.contains_key(number) && !is_named(*number));
    free.ok_or_else(|| Refusal::field("number", "the highest numbers are taken; give a free one"))
}

fn checked_number(state: &State, number: u32) -> Result<u32, Refusal> {
    if !(1..=MAX_NUMBER).contains(&number) {
        return Err(Refusal::field("number", format!("give 1 to {MAX_NUMBER}")));
    }
    let is_taken = |name| state.accounts[name].terms.project.is_some();
    if state.projects.contains_key(&number) || named_for(&state.accounts, number).any(is_taken) {
        return Err(Refusal::Conflict(format!("the number {number} is another project's")));
    }
    Ok(number)
}

pub(super) fn change(state: &State, number: u32, change: &ProjectChange) -> Result<Option<Draft>, Refusal> {
    let project = state.project(number)?;
    let keep_owner = |user| match project.people.get(user) {
        Some(ProjectRole::Owner) => {
            Err(Refusal::Conflict(format!("{user} owns the project; give it another owner first")))
        }
        _ => Ok(true),
    };
    let changes = match change {
        ProjectChange::Title(title) => *title != project.title,
        ProjectChange::Seat { user, seat } if project.people.get(user) == Some(seat) => false,
        ProjectChange::Seat { user, .. } => {
            check_login(user, "user")?;
            keep_owner(user)?
        }
        ProjectChange::Remove(user) if !project.people.contains_key(user) => {
            return Err(Refusal::Unknown(format!("{user} is not in project {number}")));
        }
        ProjectChange::Remove(user) => keep_owner(user)?,
        ProjectChange::Ends(last) => *last != project.ends,
    };
    Ok(changes.then(|| Draft::plain(EntryKind::Project)))
}
