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
use hourbook_types::{AccountName, Day, Instant, Policy, Su, Text};

use super::{Charge, Records, line::Line};
use crate::{
    caps::{Cap, Caps, counts_from},
    quote::{Ranks, limits::limits_groups, payer::kind_under},
};

type Enforced<'a> = BTreeMap<&'a AccountName, (&'a Account, Balance)>;
/// What counts against the caps of an account's members.
type Used = BTreeMap<AccountName, BTreeMap<Text, Su>>;

struct Sources<'a> {
    state: &'a State,
    now: Instant,
    policy: &'a Policy,
    has_gates: bool,
    ranks: Arc<Ranks>,
    used: Used,
}

pub(super) fn lines<R: Records>(state: &State, now: Instant, records: &R) -> Result<String, R::Error> {
    let enforced = state.accounts.iter().filter(|(_, account)| account.is_enforced());
    let enforced: Enforced =
        enforced.map(|(name, account)| (name, (&**account, balance(state, name, account, None, now)))).collect();
    let policy = state.policies.on(state.today(now));
    let has_gates = policy.admission.partitions.iter().any(|rules| rules.least_factor.is_some())
        || policy.admission.qos.values().any(|rules| rules.factor_over.is_some());
    let ranks = if has_gates || limits_groups(policy) { records.ranks()? } else { Arc::default() };
    let sources = Sources { state, now, policy, has_gates, ranks, used: used_under_caps(&enforced, records)? };

    let mut text = String::new();
    for name in enforced.keys().copied().chain(state.aliases.keys()).collect::<BTreeSet<_>>() {
        let present = state.resolve(name);
        let Some((account, balance)) = enforced.get(present) else { continue };
        if present == name {
            sources.write_account(&mut text, name, account, balance);
            sources.write_users(&mut text, name, account);
        } else {
            Line::begin(&mut text, format_args!("{name}\t")).one("renamed", present).end();
        }
    }
    Ok(text)
}

/// In two questions at most: one for accounts with a cycle, whose periods begin on different days, and one for the rest.
fn used_under_caps<R: Records>(enforced: &Enforced, records: &R) -> Result<Used, R::Error> {
    let capped = enforced.iter().filter(|(_, (account, _))| account.terms.has_caps());
    let starts: BTreeMap<&AccountName, Option<Day>> =
        capped.map(|(name, (_, balance))| (*name, counts_from(balance))).collect();
    let mut used = Used::new();
    let earliest = starts.values().flatten().min().map(|day| Some(*day));
    for from in earliest.into_iter().chain(starts.values().copied().find(Option::is_none)) {
        for Charge { account, user, day, amount } in records.charges(from)? {
            if starts.get(&account).is_some_and(|start| start.is_some() == day.is_some() && *start <= day) {
                *used.entry(account).or_default().entry(user).or_default() += amount;
            }
        }
    }
    Ok(used)
}

/// The shortest that reads back as the same float, so that a gate falls as it does in a quote.
fn exactly(factor: f64) -> String {
    format!("{factor:e}")
}

impl Sources<'_> {
    fn write_account(&self, text: &mut String, name: &AccountName, account: &Account, balance: &Balance) {
        let closing = account.closing.filter(|_| account.is_closed(self.state.today(self.now)));
        let allocation = self.ranks.allocation(name).filter(|_| limits_groups(self.policy));
        Line::begin(text, format_args!("{name}\t"))
            .one("balance", balance.balance)
            .each("held", Some(balance.held).filter(|held| !held.is_zero()))
            .each("kind", kind_under(self.policy, Some(account)))
            .each("closed", closing.map(|closing| closing.day))
            .each("frozen", self.state.why_frozen(account, self.state.today(self.now)))
            .flag("members_only", account.is_members_only())
            .each("approved_qos", &account.terms.approved_qos)
            .each("factor", self.has_gates.then(|| exactly(self.ranks.factor(name, None))))
            .each("group", allocation.map(|allocation| &allocation.group))
            .each("node_cap", allocation.and_then(|allocation| allocation.node_cap))
            .flag("is_past", allocation.is_some_and(|allocation| allocation.is_past))
            .end();
    }

    fn write_users(&self, text: &mut String, name: &AccountName, account: &Account) {
        let mut admitted = account.members();
        admitted.extend(&account.terms.owner);
        let factors: BTreeMap<&Text, f64> = self.ranks.user_factors(name).filter(|_| self.has_gates).collect();
        let caps = Caps::new(account, holds(self.state, account, None, self.now));
        for user in admitted.iter().chain(factors.keys()).copied().collect::<BTreeSet<_>>() {
            let mut line = Line::begin(text, format_args!("{name}\t{user}"))
                .flag("is_member", admitted.contains(user))
                .each("factor", factors.get(user).copied().map(exactly));
            let used = self.used.get(name).and_then(|users| users.get(user)).copied().unwrap_or_default();
            if let Some(Cap { most, used, held }) = caps.of(user, used) {
                line = line.one("cap", most).one("left", most - used).one("held", held);
            }
            line.end();
        }
    }
}
