//! Accounts and their tree, and what happens to one after it is opened.

use hourbook_api::{self as api, Account, AccountQuery, NewAccount, Opened, Page, Stated};
use hourbook_reports::tree_changes::deleted_on;
use hourbook_rules::{Change, Command, Opening, State, credit::account};
use hourbook_types::{AccountName, Day};

use super::corrections::{available, move_credit};
use crate::{ADMINS, Audience, Call, Committed, EVERYONE, INSPECTORS_TOO, Load, Result, UseCase};

fn describe(state: &State, name: &AccountName, account: &account::Account, today: Day) -> Account {
    let unit = state.policies.on(today).first_unit();
    let capped = account.terms.members.iter().filter(|(_, caps)| !caps.is_empty() && state.shown(unit).is_some());
    let (branch, registration) = (account.branch.clone().unwrap_or_default(), account.registration.as_ref());
    Account {
        name: name.clone(),
        kind: registration.and_then(|registration| registration.kind.clone()),
        opened: registration.map(|registration| registration.opened),
        parent: state.parent_of(name).cloned(),
        shares: branch.shares,
        flagged: account.branch.is_none(),
        owner: account.terms.owner.clone(),
        project: account.terms.project,
        members_only: account.is_members_only(),
        members: account
            .members()
            .into_iter()
            .map(|user| (user.clone(), account.terms.cap(user.as_str(), unit)))
            .collect(),
        caps: capped.map(|(user, caps)| (user.clone(), caps.clone())).collect(),
        users: branch.users,
        approved_qos: account.terms.approved_qos.iter().cloned().collect(),
        frozen: account.terms.frozen.clone(),
        closed: account.closing.map(|closing| closing.day),
        old_names: state.names_of(name).filter(|old| *old != name).cloned().collect(),
        deleted_on: deleted_on(state, name).cloned().collect(),
        storage: account.family().iter().flat_map(|member| member.storage.values().cloned()).collect(),
    }
}

/// The accounts that the query names and the caller may see, each made into an item.
pub(super) fn page_of<T>(
    call: &Call,
    query: &AccountQuery,
    item: impl Fn(&State, &AccountName, &account::Account) -> T,
) -> Result<Page<T>> {
    let state = call.state();
    let window = call.window()?;
    call.scope().check_known_subtree(&state, query.subtree.as_ref())?;
    let wanted = state.accounts.iter().filter(|(name, account)| {
        window.is_ahead(*name)
            && call.scope().covers(&state, name, account)
            && query.flagged.is_none_or(|flagged| flagged == account.branch.is_none())
            && query.subtree.as_ref().is_none_or(|top| state.is_within(name, top))
    });
    Ok(window.page(state.seq, wanted.map(|(name, account)| (name.clone(), item(&state, name, account)))))
}

impl UseCase for api::ListAccounts {
    const AUDIENCE: Audience = INSPECTORS_TOO;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        page_of(call, &self.query, |state, name, account| describe(state, name, account, call.today(state)))
    }
}

impl UseCase for api::GetAccount {
    const AUDIENCE: Audience = EVERYONE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        Ok(Stated {
            seq: state.seq,
            value: describe(&state, &self.name, call.scope().account(&state, &self.name)?, call.today(&state)),
        })
    }
}

impl UseCase for api::OpenAccount {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let NewAccount { name, kind, at, parent, shares, no_credit } = self.new;
        let Committed { recorded, state, .. } =
            call.commit(Command::OpenAccount(name.clone(), Opening { kind, at, parent, shares, no_credit }))?;
        let account = describe(&state, &name, state.account(&name)?, call.today(&state));
        let unit = call.unit(&state, None, None)?;
        Ok(Opened { recorded, account, available: available(call, &state, &name, unit)?, unit })
    }
}

impl UseCase for api::AmendAccount {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let warnings = Vec::from_iter(lifted_cap(call, &self.name, &self.amendment.change));
        Ok(api::Entered { warnings, ..call.commit(Command::Amend(self.name, self.amendment))?.entered(call) })
    }
}

fn lifted_cap(call: &Call, name: &AccountName, change: &Change) -> Option<String> {
    let Change::Member { user, cap: None, unit } = change else { return None };
    let state = call.state();
    let unit = call.unit(&state, *unit, None).ok()?;
    let cap = state.accounts.get(name)?.terms.cap(state.person(user).as_str(), unit)?;
    Some(format!("this lifts the cap of {cap} {unit} that {user} had"))
}

impl UseCase for api::CloseAccount {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        move_credit(call, Command::Close(self.name, self.closure))
    }
}

impl UseCase for api::ReopenAccount {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let closing = call.state().account(&self.name)?.closing;
        let mut moved = move_credit(call, Command::Reopen { account: self.name, reason: self.order.reason })?;
        if closing.is_some_and(|closing| closing.purchased == account::Fate::Repay) {
            moved
                .warnings
                .push("the close was to repay its purchased credit; if that money went out, have it paid back".into());
        }
        Ok(moved)
    }
}

impl UseCase for api::RenameAccount {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        move_credit(call, Command::Rename(self.name, self.order))
    }
}

impl UseCase for api::MergeAccount {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        move_credit(call, Command::Merge(self.name, self.order))
    }
}
