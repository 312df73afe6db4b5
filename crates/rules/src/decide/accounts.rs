//! Opening accounts and shaping their tree.

use hourbook_types::{AccountName, Branch, Day, Instant, Label, MAX_TREE_DEPTH, Policy, Tree};

use super::{Draft, dated};
use crate::{
    apply,
    command::Opening,
    credit::account::{Account, Registration},
    entry::{Effect, EntryKind},
    refusal::Refusal,
    state::State,
};

pub(super) fn open(state: &State, name: &AccountName, opening: &Opening, now: Instant) -> Result<Draft, Refusal> {
    if let Some(Registration { opened, .. }) = state.accounts.get(name).and_then(|known| known.registration.as_ref()) {
        return Err(Refusal::Conflict(format!("account {name} is open already, since {opened}")));
    }
    check_name(state, name)?;
    let opened = dated(state, opening.at, now);
    let registration = registration(state.policies.on(opened), opening.kind.as_ref(), opened, opened)?;
    if state.accounts.contains_key(name) {
        in_use(state, name, opened)?;
    }
    if opening.parent.is_some() {
        let branch = Branch { parent: opening.parent.clone(), ..Branch::default() };
        check_shape(state, &Tree::from([(name.clone(), branch)]))?;
    }
    if opening.no_credit {
        if opening.kind.is_some() || opening.at.is_some() {
            return Err(Refusal::field(
                "kind",
                "an account without credit has no kind and no first day; leave both out",
            ));
        }
        if state.accounts.get(name).is_some_and(|known| known.branch.is_some()) {
            return Err(Refusal::Conflict(format!("account {name} is in the tree already")));
        }
        return Ok(Draft::plain(EntryKind::Account));
    }
    Ok(Draft::dated(EntryKind::Account, state, opened, Effect::Opened(registration)))
}

/// Whether an account may newly take this name.
pub(super) fn check_name(state: &State, name: &AccountName) -> Result<(), Refusal> {
    if matches!(name.as_str(), "." | ".." | "root") {
        return Err(Refusal::field(
            "name",
            "root is the top of the tree, and dots alone cannot stand in a URL; choose another name",
        ));
    }
    let taken = |present| {
        Refusal::Conflict(format!("{name} is an old name of {present}, and its runs go there; choose another"))
    };
    state.aliases.get(name).map(taken).map_or(Ok(()), Err)
}

/// `policy` is that of `day`.
pub(super) fn registration(
    policy: &Policy,
    kind: Option<&Label>,
    opened: Day,
    day: Day,
) -> Result<Registration, Refusal> {
    let kind = kind.or(policy.credit.default_kind.as_ref());
    if let Some(kind) = kind.filter(|kind| !policy.kinds.contains_key(*kind)) {
        let known = policy.kinds.keys().map(Label::as_str).collect::<Vec<_>>().join(", ");
        return Err(Refusal::field("kind", format!("the policy of {day} has no kind {kind}; it has [{known}]")));
    }
    Ok(Registration { kind: kind.cloned(), opened })
}

/// An account that is there, and not closed by that day.
pub(super) fn in_use<'a>(state: &'a State, name: &AccountName, day: Day) -> Result<&'a Account, Refusal> {
    let account = state.account(name)?;
    if account.is_closed(day) { Err(Refusal::Conflict(format!("account {name} is closed"))) } else { Ok(account) }
}

pub(super) fn check_same_pool(state: &State, day: Day, both: [(&AccountName, &Account); 2]) -> Result<(), Refusal> {
    let policy = state.policies.on(day);
    let pools =
        both.map(|(_, it)| policy.kind(it.registration.as_ref().and_then(|it| it.kind.as_ref()))?.pool.as_ref());
    if pools[0] != pools[1] {
        let [from, to] =
            [0, 1].map(|side| format!("{} ({})", both[side].0, pools[side].map_or("no pool", Label::as_str)));
        return Err(Refusal::Conflict(format!("the policy lets no credit pass from {from} to {to}")));
    }
    Ok(())
}

pub(super) fn import_tree(state: &State, tree: &Tree) -> Result<Option<Draft>, Refusal> {
    check_shape(state, tree)?;
    let mut after = state.clone();
    apply::import_tree(&mut after, tree);
    let branches = |state: &State| Vec::from_iter(state.accounts.values().map(|account| account.branch.clone()));
    Ok((branches(&after) != branches(state)).then(|| Draft::plain(EntryKind::Tree)))
}

/// With `changes` laid over the ledger's tree, every account must still lead to `root`.
pub(super) fn check_shape(state: &State, changes: &Tree) -> Result<(), Refusal> {
    for parent in changes.values().filter_map(|branch| branch.parent.as_ref()) {
        if *parent != AccountName::ROOT && !changes.contains_key(parent) {
            state.account(state.resolve(parent))?;
        }
    }
    let too_deep = |name: &&AccountName| {
        let ancestors = std::iter::successors(Some(*name), |name| {
            changes
                .get(*name)
                .map_or_else(|| state.parent_of(name), |branch| branch.parent.as_ref())
                .map(|parent| state.resolve(parent))
        });
        // `root` is no level, and a branch may leave it unsaid.
        let mut ancestors = ancestors.skip(MAX_TREE_DEPTH);
        ancestors.next().is_some_and(|top| *top != AccountName::ROOT) || ancestors.next().is_some()
    };
    match changes.keys().chain(state.accounts.keys()).find(too_deep) {
        Some(name) => Err(Refusal::field("parent", format!("{name} would lie below itself, or over 64 levels deep"))),
        None => Ok(()),
    }
}
