//! Slurm's two fairshare algorithms, over the ledger's own charges.

mod classic;
mod fair_tree;
pub mod window;

use std::collections::BTreeMap;

use hourbook_rules::State;
use hourbook_types::{
    AccountName, Figure, MAX_TREE_DEPTH, Shares, Text,
    policy::{Algorithm, Fairshare},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Decayed charges by account and user. A run without a user counts for its account alone.
pub type Usage = BTreeMap<AccountName, BTreeMap<Option<Text>, f64>>;

/// The part of a charge that still counts after `age_days`.
pub fn decayed(age_days: i32, half_life_days: Figure) -> f64 {
    let half_lives = if half_life_days.is_zero() { 0.0 } else { f64::from(age_days) / half_life_days.approximate() };
    (-half_lives).exp2()
}

/// One line of what `sshare -a` would show.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Standing {
    pub account: AccountName,
    /// Null for the account itself.
    pub user: Option<Text>,
    /// Levels below `root`.
    pub depth: usize,
    pub shares: Shares,
    /// Decayed charges, with those of everything below.
    pub usage: f64,
    /// From 0 to 1; the higher, the sooner its jobs start. Fair Tree gives none to an account.
    pub factor: Option<f64>,
    /// Only under the `window` algorithm, whose `usage` is node-hours and whose `shares` are money.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allocation: Option<window::Allocation>,
}

/// Standings in depth-first order, and who competes with whom.
struct Association {
    standing: Standing,
    /// Those that divide this one's share. An account with `fairshare=parent` passes its own to the one above.
    rivals: Vec<usize>,
}

impl Association {
    fn own_shares(&self) -> Option<f64> {
        if let Shares::Own(count) = self.standing.shares { Some(count.into()) } else { None }
    }
}

/// By Fair Tree, unless the settings ask for the classic algorithm.
/// Members and users with usage who are not in Slurm's tree take part with one share, as Slurm would give them.
pub fn standings(state: &State, usage: &Usage, settings: &Fairshare) -> Vec<Standing> {
    let mut children: BTreeMap<&AccountName, Vec<&AccountName>> = BTreeMap::new();
    for name in state.accounts.keys() {
        state.parent_of(name).into_iter().for_each(|parent| children.entry(parent).or_default().push(name));
    }
    let mut tree = Grower { state, usage, children, grown: Vec::new() };
    tree.grow(&AccountName::ROOT, 0, None);
    let mut tree = tree.grown;
    match settings.algorithm {
        Algorithm::Classic => classic::weigh(&mut tree, settings.dampening.approximate()),
        Algorithm::FairTree | Algorithm::Window => fair_tree::rank(&mut tree),
    }
    tree.into_iter().map(|association| association.standing).collect()
}

struct Grower<'a> {
    state: &'a State,
    usage: &'a Usage,
    children: BTreeMap<&'a AccountName, Vec<&'a AccountName>>,
    grown: Vec<Association>,
}

impl Grower<'_> {
    /// Adds an account and all below it, and returns their usage.
    fn grow(&mut self, name: &AccountName, depth: usize, competes_in: Option<usize>) -> f64 {
        let branch = self.state.accounts.get(name).and_then(|account| account.branch.as_ref());
        let shares = branch.map(|branch| branch.shares).unwrap_or_default();
        let standing =
            Standing { account: name.clone(), user: None, depth, shares, usage: 0.0, factor: None, allocation: None };
        let place = self.add(standing.clone(), competes_in);
        let arena = competes_in.filter(|_| shares == Shares::Parent).unwrap_or(place);

        let used = self.usage.get(name);
        let mut users: BTreeMap<&Text, Shares> =
            used.into_iter().flat_map(BTreeMap::keys).flatten().map(|user| (user, Shares::default())).collect();
        let members = self.state.accounts.get(name).into_iter().flat_map(|account| account.members());
        users.extend(members.map(|user| (user, Shares::default())));
        users.extend(branch.into_iter().flat_map(|branch| &branch.users).map(|(user, shares)| (user, *shares)));
        for (user, shares) in users {
            let user = Some(user.clone());
            let usage = used.and_then(|used| used.get(&user)).copied().unwrap_or(0.0);
            self.add(Standing { user, depth: depth + 1, shares, usage, ..standing.clone() }, Some(arena));
        }
        let mut total = used.into_iter().flat_map(BTreeMap::values).fold(0.0, |total, usage| total + usage);
        for child in self.children.remove(name).filter(|_| depth < MAX_TREE_DEPTH).unwrap_or_default() {
            total += self.grow(child, depth + 1, Some(arena));
        }
        self.grown[place].standing.usage = total;
        total
    }

    fn add(&mut self, standing: Standing, competes_in: Option<usize>) -> usize {
        let place = self.grown.len();
        self.grown.push(Association { standing, rivals: Vec::new() });
        competes_in.into_iter().for_each(|arena| self.grown[arena].rivals.push(place));
        place
    }
}
