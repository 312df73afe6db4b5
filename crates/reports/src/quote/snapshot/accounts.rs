//! A snapshot's line for each account and each of its users, in the order of their bytes so that the hook can search.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hourbook_rules::{
    State,
    balance::{Balance, balance, holds},
    credit::account::Account,
};
use hourbook_types::{AccountName, Instant, Label, Policy, Su, Text, Tree, Unit};

use super::line::Line;
use crate::{
    caps::{Cap, CappedUse, Caps},
    controls::units_of_jobs,
    quote::{Ranks, limits::limits_groups, payer::kind_under},
};

/// No account has this name. Its line stands for one that Slurm has and the ledger has yet to see.
const UNSEEN: &str = "";

struct Sources<'a> {
    state: &'a State,
    now: Instant,
    policy: &'a Policy,
    units: Vec<Unit>,
    has_gates: bool,
    ranks: Arc<Ranks>,
    used: &'a CappedUse,
    /// The cluster's, as last seen.
    tree: Option<&'a Tree>,
    /// By person, the old logins that lead to them.
    former_logins: BTreeMap<&'a Text, Vec<&'a Text>>,
}

pub(super) fn lines<E>(
    state: &State,
    cluster: &Label,
    now: Instant,
    used: &CappedUse,
    ranks: impl FnOnce() -> Result<Arc<Ranks>, E>,
) -> Result<String, E> {
    let policy = state.policies.on(state.today(now));
    let has_gates = policy.admission.partitions.iter().any(|rules| rules.least_factor.is_some())
        || policy.admission.qos.values().any(|rules| rules.factor_over.is_some());
    let ranks = if has_gates || limits_groups(policy) { ranks()? } else { Arc::default() };
    let tree = state.clusters.get(cluster).and_then(|cluster| cluster.tree.as_ref());
    let mut former_logins = BTreeMap::<_, Vec<_>>::new();
    state.logins.iter().for_each(|(login, person)| former_logins.entry(person).or_default().push(login));
    let sources =
        Sources { state, now, policy, units: units_of_jobs(policy), has_gates, ranks, used, tree, former_logins };

    let mut text = String::new();
    let unseen = Line::begin(&mut text, format_args!("{UNSEEN}\t"));
    let units = sources.units.iter();
    units
        .fold(unseen, |line, unit| line.amount("balance", *unit, Su::ZERO))
        .each("kind", kind_under(policy, None))
        .each("factor", has_gates.then(|| exactly(1.0)))
        .end();
    for name in state.accounts.keys().chain(state.aliases.keys()).collect::<BTreeSet<_>>() {
        match state.accounts.get(name) {
            Some(account) => {
                sources.write_account(&mut text, name, account);
                sources.write_users(&mut text, name, account);
            }
            None => Line::begin(&mut text, format_args!("{name}\t")).one("renamed", state.resolve(name)).end(),
        }
    }
    Ok(text)
}

/// The shortest that reads back as the same float, so that a gate falls as it does in a quote.
fn exactly(factor: f64) -> String {
    format!("{factor:e}")
}

impl Sources<'_> {
    fn write_account(&self, text: &mut String, name: &AccountName, account: &Account) {
        let closing = account.closing.filter(|_| account.is_closed(self.state.today(self.now)));
        let allocation = self.ranks.allocation(name).filter(|_| limits_groups(self.policy));
        let mut line = Line::begin(text, format_args!("{name}\t"));
        for unit in self.units.iter().copied() {
            let Balance { balance, leeway, held, .. } = balance(self.state, name, account, unit, None, self.now);
            line = line.amount("balance", unit, balance + leeway);
            if !held.is_zero() {
                line = line.amount("held", unit, held);
            }
        }
        line.each("kind", kind_under(self.policy, Some(account)))
            .each("closed", closing.map(|closing| closing.day))
            .each("frozen", self.state.why_frozen(account, self.state.today(self.now)))
            .each("approved_qos", &account.terms.approved_qos)
            .each("factor", self.has_gates.then(|| exactly(self.ranks.factor(name, None))))
            .each("group", allocation.map(|allocation| &allocation.group))
            .each("node_cap", allocation.and_then(|allocation| allocation.node_cap))
            .flag("is_past", allocation.is_some_and(|allocation| allocation.is_past))
            .end();
    }

    fn write_users(&self, text: &mut String, name: &AccountName, account: &Account) {
        let factors: BTreeMap<&Text, f64> = self.ranks.user_factors(name).filter(|_| self.has_gates).collect();
        let caps_in = |unit: &Unit| (*unit, Caps::new(account, *unit, holds(self.state, account, None, self.now)));
        let caps = Vec::from_iter(self.units.iter().map(caps_in));
        let leaving = BTreeSet::from_iter(
            account.terms.removed_members.iter().filter(|user| self.is_leaving(name, account, user)),
        );
        let capped = account.terms.members.iter().filter(|(_, caps)| !caps.is_empty()).map(|(user, _)| user);
        // The hook looks a login up in lower case.
        let logins = capped.chain(factors.keys().copied()).chain(leaving.iter().copied()).flat_map(|user| {
            let former = self.former_logins.get(user).into_iter().flatten().copied();
            former.chain([user]).map(move |login| (login.as_str().to_ascii_lowercase(), user))
        });
        for (login, user) in logins.collect::<BTreeMap<_, _>>() {
            let mut line = Line::begin(text, format_args!("{name}\t{login}"))
                .flag("is_removed", leaving.contains(user))
                .each("factor", factors.get(user).copied().map(exactly));
            for (unit, caps) in &caps {
                let used = self.used.get(&(name.clone(), *unit)).and_then(|users| users.get(user));
                if let Some(Cap { most, used, held }) = caps.of(user, used.copied().unwrap_or_default()) {
                    line =
                        line.amount("cap", *unit, most).amount("left", *unit, most - used).amount("held", *unit, held);
                }
            }
            line.end();
        }
    }

    /// Once their association is gone it is Slurm that refuses them, and an admin may give them another at any moment.
    fn is_leaving(&self, name: &AccountName, account: &Account, user: &Text) -> bool {
        let is_listed = |tree: &Tree| {
            let branches = self.state.names_of(name).filter_map(|name| tree.get(name));
            branches.flat_map(|branch| branch.users.keys()).any(|login| *self.state.person(login) == *user)
        };
        account.has_removed(user) && self.tree.is_none_or(is_listed)
    }
}
