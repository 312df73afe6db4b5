//! What a scheduler must enforce for each account, in the ledger's own units.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hourbook_rules::{
    State,
    balance::{balance, holds},
    credit::{account::Account, holds::Hold},
};
use hourbook_types::{
    AccountName, Day, Instant, Label, Policy, RunKey, RunRecord, Shares, Su, Text,
    policy::{PastAllocation, Window},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    caps::{Cap, Caps, counts_from},
    fairshare::Standing,
    quote::Ranks,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Controls {
    pub account: AccountName,
    /// Names that it had, and that Slurm may still have.
    pub former_names: Vec<AccountName>,
    pub parent: AccountName,
    /// Null where nobody has stated them.
    pub shares: Option<Shares>,
    /// Null where the policy only tracks use.
    pub available: Option<Su>,
    /// Whether it ever had a deposit.
    pub is_funded: bool,
    pub is_frozen: bool,
    pub is_closed: bool,
    /// The most nodes that it and the rest of its group may run on, where it heads a group.
    pub node_cap: Option<u32>,
    /// The only QOS that its jobs may use.
    pub low_qos: Option<Label>,
    /// Whether only its members may use it.
    pub is_members_only: bool,
    /// Its members, its owner, and others who have a standing in it.
    pub users: BTreeMap<Text, UserControls>,
    /// For any other user.
    pub others: UserControls,
    pub removed_users: BTreeSet<Text>,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UserControls {
    pub is_member: bool,
    pub shares: Option<Shares>,
    /// What is left of their cap, less what their running jobs hold.
    pub left_of_cap: Option<Su>,
    /// Their fairshare factor, from 0 to 1.
    pub factor: f64,
    /// Those that their factor is too low for.
    pub closed_partitions: Vec<Text>,
    /// Each QOS that the policy gates, and whether they may use it.
    pub gated_qos: BTreeMap<Label, bool>,
}

/// What each user was charged on one account.
pub type Charges = BTreeMap<Text, Su>;

/// `charged` is asked only of accounts with caps, for the days from the one given. `root` has no controls.
pub fn controls<E>(
    state: &State,
    standings: &[Standing],
    now: Instant,
    mut charged: impl FnMut(&AccountName, Option<Day>) -> Result<Charges, E>,
) -> Result<Vec<Controls>, E> {
    let (today, mut former_names) = (state.today(now), BTreeMap::<_, Vec<_>>::new());
    state.aliases.iter().for_each(|(old, present)| former_names.entry(present).or_default().push(old.clone()));
    let (policy, ranks, mut ranked) =
        (state.policies.on(today), Ranks::new(standings.to_vec()), BTreeMap::<_, Vec<_>>::new());
    standings.iter().for_each(|standing| ranked.entry(&standing.account).or_default().push(standing));
    let enforced = state.accounts.iter().filter(|(_, account)| account.is_enforced());
    let each = enforced.filter_map(|(name, account)| Some((name, account, state.parent_of(name)?)));
    each.map(|(name, account, parent)| {
        let balance = balance(state, name, account, None, now);
        let used = if account.terms.has_caps() { charged(name, counts_from(&balance))? } else { Charges::new() };
        let caps = Caps::new(account, holds(state, account, None, now));
        let of_user = |user: Option<&Text>| {
            let cap = user.and_then(|user| caps.of(user, used.get(user).copied().unwrap_or_default()));
            user_controls(policy, account, user, ranks.factor(name, user), cap)
        };
        let standings = ranked.remove(name).unwrap_or_default();
        let users = standings.iter().flat_map(|standing| &standing.user);
        let users = users.chain(account.members()).chain(&account.terms.owner);
        let mut controls = Controls {
            account: name.clone(),
            former_names: former_names.remove(name).unwrap_or_default(),
            parent: parent.clone(),
            shares: account.branch.as_ref().filter(|_| account.has_stated_shares).map(|branch| branch.shares),
            available: policy.is_prepaid(today).then_some(balance.available),
            is_funded: account.is_funded(),
            is_frozen: state.why_frozen(account, today).is_some(),
            is_closed: account.is_closed(today),
            node_cap: None,
            low_qos: None,
            is_members_only: account.is_members_only(),
            users: users.map(|user| (user.clone(), of_user(Some(user)))).collect(),
            others: of_user(None),
            removed_users: account.terms.removed_members.iter().filter(|user| !account.admits(user)).cloned().collect(),
        };
        standings.iter().for_each(|standing| by_investment(&policy.fairshare.window, standing, &mut controls));
        Ok(controls)
    })
    .collect()
}

/// Reports carry no order, so a hold keeps the longest time limit that its job ever had. These jobs have theirs now.
pub fn shorten_holds(state: &mut State, jobs: &[RunRecord]) {
    for (job, limit) in jobs.iter().filter(|job| job.end.is_none()).filter_map(|job| Some((job, job.limit_seconds?))) {
        let name = state.resolve(job.account_or_none()).clone();
        let Some(account) = state.accounts.get_mut(&name) else { continue };
        let is_longer = |run: &RunKey, hold: &Hold| {
            *run == job.key() && hold.cluster == job.cluster && hold.limit_ends - hold.start > limit.into()
        };
        if account.holds.iter().any(|((_, run), hold)| is_longer(run, hold)) {
            for (_, hold) in Arc::make_mut(account).holds.iter_mut().filter(|((_, run), hold)| is_longer(run, hold)) {
                hold.amount = hold.amount.share(limit, (hold.limit_ends - hold.start).try_into().unwrap_or(u32::MAX));
            }
        }
    }
}

fn user_controls(
    policy: &Policy,
    account: &Account,
    user: Option<&Text>,
    factor: f64,
    cap: Option<Cap>,
) -> UserControls {
    let closed = policy.admission.partitions.iter().filter(|rules| !rules.takes_factor(factor));
    let gated = policy.admission.qos.iter().filter(|(_, rules)| rules.is_gated());
    let gated = gated.map(|(qos, rules)| {
        let is_approved = !rules.needs_approval || account.terms.approved_qos.contains(qos);
        (qos.clone(), is_approved && rules.takes_factor(factor))
    });
    let imported = user.zip(account.branch.as_ref()).and_then(|(user, branch)| branch.users.get(user));
    UserControls {
        is_member: user.is_some_and(|user| account.admits(user)),
        shares: imported.copied(),
        left_of_cap: cap.map(Cap::left),
        factor,
        closed_partitions: closed.flat_map(|rules| rules.names.iter().cloned()).collect(),
        gated_qos: gated.collect(),
    }
}

/// Under the `window` algorithm, shares, the node cap and what follows overuse all come from the nodes a group bought.
fn by_investment(terms: &Window, standing: &Standing, controls: &mut Controls) {
    let Some(allocation) = &standing.allocation else { return };
    let is_past = |then| allocation.is_past && terms.past_allocation == then;
    controls.low_qos = terms.low_qos.clone().filter(|_| is_past(PastAllocation::LowQos));
    if allocation.group == controls.account {
        controls.node_cap = if is_past(PastAllocation::Stops) { Some(0) } else { allocation.node_cap };
        controls.shares = Some(standing.shares);
    }
}
