//! What the author of a transfer, a reversal or a policy may not have meant.

use hourbook_rules::{
    Command, Effect, Entry, State,
    credit::{
        fold::{Horizon, fold},
        lots::Origin,
    },
};
use hourbook_types::{AccountName, Day, Policy, Su};

/// Warnings rather than refusals, since each may be just what is wanted.
pub fn cautions(state: &State, entry: &Entry) -> Vec<String> {
    if let Command::Transfer(giver, _) = &entry.facts {
        return frozen(state, giver).into_iter().collect();
    }
    if let (Command::SetPolicy { policy, .. }, Some(Effect::Policy { from })) = (&entry.facts, &entry.effect) {
        let mut cautions = left_behind(state, policy, state.today(entry.recorded_at).max(*from));
        cautions.extend(state.policies.versions().iter().find(|later| later.from > *from).map(|later| {
            format!(
                "it applies only until {} begins, when the policy of entry {} takes over. To keep it in force, set it from \
                 that day too",
                later.from, later.seq
            )
        }));
        return cautions;
    }
    let Command::Reverse { entry: reversed, .. } = entry.facts else { return Vec::new() };
    entry.accounts().filter_map(|name| passed_on(state, name, reversed)).collect()
}

/// Of each unit that the policy lacks, and that accounts still have credit in on that day.
fn left_behind(state: &State, policy: &Policy, day: Day) -> Vec<String> {
    let kept = policy.units();
    let dropped = state.policies.units().iter().filter(|unit| !kept.contains(unit)).filter_map(|&unit| {
        let left = state.accounts.values().flat_map(|it| fold(it, &state.policies, unit, Horizon::EndOf(day)).lots);
        let left: Su = left.map(|lot| lot.left).sum();
        (!left.is_zero()).then(|| {
            format!(
                "accounts have {left} {unit} that no rate of this policy draws on. They keep it, and it pays for no new \
                 job; grant credit in the new units, or keep {unit} as the unit of some rates"
            )
        })
    });
    dropped.collect()
}

fn frozen(state: &State, name: &AccountName) -> Option<String> {
    let why = state.accounts.get(name)?.terms.frozen.as_ref()?;
    Some(format!("{name} is frozen ({why}), and the credit that leaves it can be spent again"))
}

fn passed_on(state: &State, name: &AccountName, deposit: u64) -> Option<String> {
    let is_its = |origin| matches!(origin, Origin::Entry(seq) | Origin::Hardware(seq, _) | Origin::Award(seq, _) if seq == deposit);
    let withdrawals = state.accounts.get(name)?.family().into_iter().flat_map(|member| &member.withdrawals);
    let its = Vec::from_iter(withdrawals.filter(|taken| is_its(taken.lot.origin)));
    let amount = its.iter().map(|taken| taken.amount).sum::<Su>();
    let unit = its.first()?.unit;
    (!amount.is_zero()).then(|| {
        format!(
            "{name} transferred {amount} {unit} of entry {deposit} away. Those stay valid, with any price, and its other \
             credit or overdraft covers them; `hourbook entries --account {name} --kind transfer` shows where they went"
        )
    })
}
