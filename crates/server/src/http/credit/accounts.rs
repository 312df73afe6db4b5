//! Accounts and their tree.

use axum::{
    Json,
    body::Bytes,
    extract::{DefaultBodyLimit, State, rejection::BytesRejection},
    http::StatusCode,
};
use hourbook_api::{
    Page, Paging, Recorded, Stated,
    accounts::{Account, AccountQuery, NewAccount, Opened, TreeImported},
};
use hourbook_app::{access::scope::Scope, service::Service};
use hourbook_rules::{
    balance::balance,
    command::{Command, Opening},
    credit::account,
    state,
};
use hourbook_types::{amount::Su, name::AccountName};
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Author, Body, Query, Scoped, Segment},
        paging::Window,
    },
    problem::Problem,
};

/// Some 100,000 associations. Its entry stays well within the journal's longest line.
const MAX_TREE_BYTES: usize = 8 << 20;

pub fn routes() -> Routes {
    let tree = Routes::new().routes(routes!(import_tree)).layer(DefaultBodyLimit::max(MAX_TREE_BYTES));
    Routes::new().routes(routes!(list_accounts, open_account)).routes(routes!(get_account)).merge(tree)
}

fn describe(state: &state::State, name: &AccountName, account: &account::Account) -> Account {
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
        members: account.members().into_iter().map(|user| (user.clone(), account.terms.cap(user.as_str()))).collect(),
        users: branch.users,
        approved_qos: account.terms.approved_qos.iter().cloned().collect(),
        frozen: account.terms.frozen.clone(),
        closed: account.closing.map(|closing| closing.day),
        old_names: state.names_of(name).filter(|old| *old != name).cloned().collect(),
        storage: account.family().iter().flat_map(|member| member.storage.values().cloned()).collect(),
    }
}

/// What the account has available after a write. `recorded` is moved on to the last entry that this reflects.
pub(super) fn available(service: &Service, name: &AccountName, recorded: &mut Recorded) -> Result<Su, Problem> {
    let state = service.engine.state();
    recorded.seq = state.seq;
    Ok(balance(&state, name, state.account(name)?, None, service.engine.now()).available)
}

pub(super) fn page_of<T>(
    state: &state::State,
    scope: &Scope,
    query: &AccountQuery,
    paging: Paging,
    item: impl Fn(&AccountName, &account::Account) -> T,
) -> Result<Page<T>, Problem> {
    let window = Window::new(paging)?;
    scope.check_subtree(state, query.subtree.as_ref())?;
    query.subtree.iter().filter(|top| **top != AccountName::ROOT).try_for_each(|top| state.account(top).map(drop))?;
    let wanted = state.accounts.iter().filter(|(name, account)| {
        window.is_ahead(*name)
            && scope.covers(state, name, account)
            && query.flagged.is_none_or(|flagged| flagged == account.branch.is_none())
            && query.subtree.as_ref().is_none_or(|top| state.is_within(name, top))
    });
    Ok(window.page(state.seq, wanted.map(|(name, account)| (name.clone(), item(name, account)))))
}

/// Accounts, in order of name.
#[utoipa::path(get, path = "/v1/accounts", tag = "accounts", params(AccountQuery, Paging), responses((status = OK, body = Page<Account>)))]
async fn list_accounts(
    State(service): Shared,
    Scoped(scope): Scoped,
    Query((query, paging)): Query<(AccountQuery, Paging)>,
) -> Result<Json<Page<Account>>, Problem> {
    let state = service.engine.state();
    page_of(&state, &scope, &query, paging, |name, account| describe(&state, name, account)).map(Json)
}

/// One account.
#[utoipa::path(get, path = "/v1/accounts/{name}", tag = "accounts", params(("name" = AccountName, Path)), responses((status = OK, body = Stated<Account>)))]
async fn get_account(
    State(service): Shared,
    Scoped(scope): Scoped,
    Segment(name): Segment<AccountName>,
) -> Result<Json<Stated<Account>>, Problem> {
    let state = service.engine.state();
    scope.check_account(&state, &name)?;
    Ok(Json(Stated { seq: state.seq, value: describe(&state, &name, state.account(&name)?) }))
}

/// Opens an account, which starts its cycle. Runs that it already has stay.
#[utoipa::path(post, path = "/v1/accounts", tag = "accounts", request_body = NewAccount, responses((status = OK, body = Opened)))]
async fn open_account(
    State(service): Shared,
    author: Author,
    Body(new): Body<NewAccount>,
) -> Result<Json<Opened>, Problem> {
    let NewAccount { name, kind, at, parent, shares } = new;
    let command = Command::OpenAccount(name.clone(), Opening { kind, at, parent, shares });
    let (mut recorded, _) = author.command(&service, command).await?;
    let (available, state) = (available(&service, &name, &mut recorded)?, service.engine.state());
    Ok(Json(Opened { recorded, account: describe(&state, &name, state.account(&name)?), available }))
}

/// Takes the tree, shares and users from a `sacctmgr dump`. It starts no cycle.
#[utoipa::path(post, path = "/v1/account-tree", tag = "accounts", request_body(content = String, content_type = "text/plain"), responses((status = OK, body = TreeImported)))]
async fn import_tree(
    State(service): Shared,
    author: Author,
    dump: Result<Bytes, BytesRejection>,
) -> Result<Json<TreeImported>, Problem> {
    let dump =
        dump.map_err(|wrong| Problem::new(wrong.status(), "the dump could not be taken; it may have 8 MiB at most"))?;
    let tree = blocking(service.clone(), move |_| {
        let tree = hourbook_slurm::read_tree(&String::from_utf8_lossy(&dump));
        tree.map_err(|refusal| Problem::new(StatusCode::UNPROCESSABLE_ENTITY, refusal.to_string()))
    });
    let tree = tree.await?;
    let (accounts, users) = (tree.len(), tree.values().map(|branch| branch.users.len()).sum());
    let (recorded, _) = author.command(&service, Command::ImportTree(tree)).await?;
    Ok(Json(TreeImported { recorded, accounts, users }))
}
