//! Opening accounts and shaping their tree.

use super::{Draft, dated};
use crate::{
    account::Registration,
    calendar::Instant,
    command::Opening,
    entry::{Effect, EntryKind},
    name::{AccountName, Label},
    refusal::Refusal,
    state::State,
    tree::{Branch, DEEPEST_TREE, Tree},
};

pub(super) fn open(state: &State, name: &AccountName, opening: &Opening, now: Instant) -> Result<Draft, Refusal> {
    if let Some(Registration { opened, .. }) = state.accounts.get(name).and_then(|known| known.registration.as_ref()) {
        return Err(Refusal::Conflict(format!("account {name} is open already, since {opened}")));
    }
    if matches!(name.as_str(), "." | ".." | "root") {
        return Err(Refusal::field(
            "name",
            "root is the top of the tree, and dots alone cannot stand in a URL; choose another",
        ));
    }
    let opened = dated(state, opening.at, "at", now)?;
    let policy = state.policies.on(opened);
    let kind = opening.kind.as_ref().or(policy.credit.default_kind.as_ref());
    if let Some(kind) = kind.filter(|kind| !policy.kinds.contains_key(*kind)) {
        let known = policy.kinds.keys().map(Label::as_str).collect::<Vec<_>>().join(", ");
        return Err(Refusal::field("kind", format!("the policy of {opened} has no kind {kind}; it has [{known}]")));
    }
    if opening.parent.is_some() {
        let branch = Branch { parent: opening.parent.clone(), ..Branch::default() };
        check_shape(state, &Tree::from([(name.clone(), branch)]))?;
    }
    Ok(Draft::dated(EntryKind::Account, state, opened, Effect::Opened(Registration { kind: kind.cloned(), opened })))
}

pub(super) fn import_tree(state: &State, tree: &Tree) -> Result<Option<Draft>, Refusal> {
    check_shape(state, tree)?;
    let branch_of = |name| state.accounts.get(name).and_then(|account| account.branch.as_ref());
    Ok(tree.iter().any(|(name, branch)| branch_of(name) != Some(branch)).then(|| Draft::plain(EntryKind::Tree)))
}

/// With `changes` laid over the ledger's tree, every account must still lead to `root`.
fn check_shape(state: &State, changes: &Tree) -> Result<(), Refusal> {
    for parent in changes.values().filter_map(|branch| branch.parent.as_ref()) {
        if *parent != AccountName::ROOT && !changes.contains_key(parent) {
            state.account(parent)?;
        }
    }
    let too_deep = |name: &&AccountName| {
        let ancestors = std::iter::successors(Some(*name), |name| {
            changes.get(*name).map_or_else(|| state.parent_of(name), |branch| branch.parent.as_ref())
        });
        // `root` is no level, and a branch may leave it unsaid.
        let mut ancestors = ancestors.skip(DEEPEST_TREE);
        ancestors.next().is_some_and(|top| *top != AccountName::ROOT) || ancestors.next().is_some()
    };
    match changes.keys().chain(state.accounts.keys()).find(too_deep) {
        Some(name) => Err(Refusal::field("parent", format!("{name} would lie below itself, or over 64 levels deep"))),
        None => Ok(()),
    }
}
