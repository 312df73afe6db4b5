//! What the author of a transfer or a reversal may not have meant.

use hourbook_rules::{Command, Entry, State, credit::lots::Origin};
use hourbook_types::{AccountName, Su};

/// Warnings rather than refusals, since each may be just what is wanted.
pub fn cautions(state: &State, entry: &Entry) -> Vec<String> {
    if let Command::Transfer(giver, _) = &entry.facts {
        return frozen(state, giver).into_iter().collect();
    }
    let Command::Reverse { entry: reversed, .. } = entry.facts else { return Vec::new() };
    entry.accounts().filter_map(|name| passed_on(state, name, reversed)).collect()
}

fn frozen(state: &State, name: &AccountName) -> Option<String> {
    let why = state.accounts.get(name)?.terms.frozen.as_ref()?;
    Some(format!("{name} is frozen ({why}), and the credit that leaves it can be spent again"))
}

fn passed_on(state: &State, name: &AccountName, deposit: u64) -> Option<String> {
    let is_its = |origin| matches!(origin, Origin::Entry(seq) | Origin::Hardware(seq, _) if seq == deposit);
    let withdrawals = state.accounts.get(name)?.family().into_iter().flat_map(|member| &member.withdrawals);
    let amount: Su = withdrawals.filter(|taken| is_its(taken.lot.origin)).map(|taken| taken.amount).sum();
    (!amount.is_zero()).then(|| {
        format!(
            "{name} transferred {amount} SU of entry {deposit} away. Those stay valid, with any price, and its other \
             credit or overdraft covers them; `hourbook entries --account {name} --kind transfer` shows where they went"
        )
    })
}
