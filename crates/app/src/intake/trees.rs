//! Slurm's associations, from a dump or from the agent.

use std::collections::BTreeSet;

use hourbook_api::{self as api, Recorded, SeenTree, TreeImported};
use hourbook_reports::tree_changes::tree_changes;
use hourbook_rules::{Command, Request, State, TreeChanges, clusters::Cluster};
use hourbook_types::{AccountName, Branch, Label, Text, Tree};

use crate::{ADMINS, Audience, Call, Committed, Error, ErrorCode, FEEDERS, Result, UseCase};

/// Removing at least so many associations, and over a quarter of all, is more likely an accident than meant.
const MIN_DRASTIC_COUNT: usize = 5;

pub(super) fn changes_of(state: &State, cluster: &Label, tree: Tree) -> TreeChanges {
    let cluster = state.cluster_named(cluster).clone();
    let branches = state.clusters.get(&cluster).map_or(&Cluster::default(), AsRef::as_ref).changes_to(tree);
    TreeChanges { cluster, branches, sent: Default::default() }
}

/// Why the changes need `force`.
fn alarm(state: &State, TreeChanges { cluster, branches, sent }: &TreeChanges) -> Option<String> {
    let known = state.clusters.get(cluster)?.tree.as_ref()?;
    let lost_of = |(name, after): (&AccountName, &Option<Branch>)| {
        let kept = after.iter().flat_map(|branch| branch.users.keys()).chain(sent.get(name).into_iter().flatten());
        let kept = BTreeSet::from_iter(kept.map(|login| state.person(login)));
        let users = known.get(name)?.users.keys().filter(|login| !kept.contains(&state.person(login)));
        Some(users.count() + usize::from(after.is_none()))
    };
    let lost: usize = branches.iter().filter_map(lost_of).sum();
    let all: usize = known.values().map(|branch| 1 + branch.users.len()).sum();
    (lost >= MIN_DRASTIC_COUNT && lost * 4 > all)
        .then(|| format!("{lost} of the {all} associations of {cluster} are gone"))
}

impl UseCase for api::ImportTree {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let mut trees = hourbook_slurm::read_trees(&self.dump).map_err(Error::invalid_input)?;
        let state = call.state();
        let listed = Listed::of(trees.iter().map(|(_, tree)| tree));
        let command = match &mut trees[..] {
            [(None, tree)] => Command::ImportTree(std::mem::take(tree)),
            [(None, _), ..] => {
                let remedy =
                    "some lines come before the first Cluster line; import them by themselves, or move that line up";
                return Err(Error::invalid_input(remedy));
            }
            _ => {
                let named = trees.into_iter().filter_map(|(cluster, tree)| Some(changes_of(&state, &cluster?, tree)));
                Command::SeeTrees(named.collect())
            }
        };
        book(call, &state, call.request(command), listed, self.force.unwrap_or(false))
    }
}

impl UseCase for api::ReportTree {
    const AUDIENCE: Audience = FEEDERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { name, seen: SeenTree { tree, sent, force } } = self;
        if !tree.contains_key(&AccountName::ROOT) {
            return Err(Error::field("tree", "it has no account root, so it is not whole"));
        }
        let (state, listed) = (call.state(), Listed::of([&tree].into_iter()));
        let mut changes = TreeChanges { sent, ..changes_of(&state, &name, tree) };
        changes.sent.retain(|account, _| changes.branches.contains_key(account));
        let actor = Text::fitted(&format!("cluster:{}", changes.cluster));
        book(call, &state, Request { actor, source: None, command: Command::SeeTrees(vec![changes]) }, listed, force)
    }
}

/// The accounts and memberships of some trees together.
struct Listed(std::collections::BTreeMap<AccountName, BTreeSet<Text>>);

impl Listed {
    fn of<'a>(trees: impl Iterator<Item = &'a Tree>) -> Self {
        let mut listed = Self(Default::default());
        for (name, branch) in trees.flatten() {
            listed.0.entry(name.clone()).or_default().extend(branch.users.keys().cloned());
        }
        listed
    }
}

fn book(call: &Call, before: &State, mut request: Request, mut listed: Listed, force: bool) -> Result<TreeImported> {
    let mut answer = TreeImported {
        recorded: Recorded { seq: before.seq, entry: None, id: None, repeated: false },
        dry_run: call.options.dry_run,
        accounts: listed.0.len(),
        users: listed.0.values().map(BTreeSet::len).sum(),
        is_first: false,
        changes: Vec::new(),
        warnings: Vec::new(),
    };
    let mut is_news = true;
    if let Command::SeeTrees(seen) = &mut request.command {
        seen.retain(|changes| !changes.branches.is_empty());
        is_news = !seen.is_empty();
        answer.is_first =
            seen.iter().any(|it| before.clusters.get(&it.cluster).is_none_or(|known| known.tree.is_none()));
        for alarm in seen.iter().filter_map(|changes| alarm(before, changes)).filter(|_| !force) {
            let detail = format!("{alarm}, so nothing is changed; if that is meant, give --force");
            if !answer.dry_run {
                return Err(Error::new(ErrorCode::Conflict, detail));
            }
            answer.warnings.push(detail);
        }
        seen.iter()
            .flat_map(|changes| changes.branches.keys())
            .for_each(|name| _ = listed.0.entry(name.clone()).or_default());
    }
    let committed = is_news.then(|| call.commit_request(request)).transpose()?;
    let after = committed.as_ref().map_or(before, |Committed { state, .. }| state);
    answer.changes = tree_changes(before, after, listed.0.iter().map(|(name, users)| (name, users.iter().collect())));
    Ok(TreeImported { recorded: committed.map_or(answer.recorded.clone(), |it| it.recorded), ..answer })
}
