//! The account tree in a `sacctmgr dump`.

use std::{
    collections::{BTreeMap, BTreeSet},
    iter,
};

use hourbook_types::{AccountName, Branch, Label, MAX_TREE_DEPTH, ParseError, Shares, Text, Tree, spelling::quoted};

use crate::{Refusal, input::is_decoration};

const REMEDY: &str = "make the file with: sacctmgr dump CLUSTER file=accounts.cfg";
/// Each takes some hundred times the memory of its line, for good.
const MAX_ACCOUNTS: usize = 100_000;
const MAX_CLUSTERS: usize = 100;

/// Each cluster's, in the order of the text. Lines before any `Cluster` line have no cluster.
pub type Trees = Vec<(Option<Label>, Tree)>;

/// Reads the dumps of one or more clusters. Of two dumps of one cluster, the later stands.
pub fn read_trees(text: &str) -> Result<Trees, Refusal> {
    let mut growth = Growth::default();
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let line = line.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\0'));
        if !is_decoration(line) {
            growth.add(line).map_err(|cause| Refusal::at(number, cause))?;
        }
    }
    growth.finish_tree();
    if growth.finished.is_empty() {
        return Err(Refusal::new(format!("the file names no cluster, account or user; {REMEDY}")));
    }
    Ok(growth.finished)
}

struct Growth {
    finished: Trees,
    /// The place of each cluster in `finished`.
    places: BTreeMap<Option<Label>, usize>,
    accounts: usize,
    cluster: Option<Label>,
    tree: Tree,
    parent: AccountName,
    /// Users whose shares so far are only those of one partition.
    provisional: BTreeSet<(AccountName, Text)>,
}

impl Default for Growth {
    fn default() -> Self {
        let (finished, places, tree, provisional) = Default::default();
        Self { finished, places, accounts: 0, cluster: None, tree, parent: AccountName::ROOT, provisional }
    }
}

impl Growth {
    fn add(&mut self, line: &str) -> Result<(), String> {
        let unknown = || format!("it is not a Cluster, Parent, Account, User or QOS line; {REMEDY}");
        let (kind, rest) = line.split_once('-').ok_or_else(unknown)?;
        let add = match kind.trim().to_ascii_lowercase().as_str() {
            "cluster" => Self::begin_cluster,
            "parent" => Self::move_to_parent,
            "account" => Self::add_account,
            "user" => Self::add_user,
            "qos" => return Ok(()),
            _ => return Err(unknown()),
        };
        add(self, &Association::read(rest)?)
    }

    fn finish_tree(&mut self) {
        let (cluster, tree) = (self.cluster.take(), std::mem::take(&mut self.tree));
        self.provisional.clear();
        match self.places.get(&cluster) {
            _ if tree.is_empty() => {}
            Some(place) => self.finished[*place].1 = tree,
            None => {
                self.places.insert(cluster.clone(), self.finished.len());
                self.finished.push((cluster, tree));
            }
        }
    }

    fn begin_cluster(&mut self, cluster: &Association) -> Result<(), String> {
        self.finish_tree();
        if self.finished.len() >= MAX_CLUSTERS {
            return Err("the file has over 100 clusters; is it the right one?".into());
        }
        self.cluster = Some(cluster.name.parse().map_err(cause)?);
        self.parent = AccountName::ROOT;
        self.tree.entry(AccountName::ROOT).or_insert(Branch { shares: cluster.shares, ..Branch::default() });
        Ok(())
    }

    /// A parent must come before its children, as sacctmgr demands too. That rules out cycles.
    fn move_to_parent(&mut self, parent: &Association) -> Result<(), String> {
        self.parent = parent.name.parse().map_err(cause)?;
        if self.parent != AccountName::ROOT && !self.tree.contains_key(&self.parent) {
            return Err(format!("the parent {} has no Account line above this one; add it", quoted(parent.name)));
        }
        Ok(())
    }

    fn add_account(&mut self, account: &Association) -> Result<(), String> {
        let name: AccountName = account.name.parse().map_err(cause)?;
        let parent = Some(self.parent.clone()).filter(|parent| *parent != AccountName::ROOT);
        let ancestors = iter::successors(parent.as_ref(), |name| self.tree.get(*name)?.parent.as_ref());
        if ancestors.count() + 1 >= MAX_TREE_DEPTH {
            return Err(format!("the tree is over {MAX_TREE_DEPTH} levels deep; flatten it"));
        }
        self.tree.entry(AccountName::ROOT).or_default();
        let branch = Branch { parent: parent.clone(), shares: account.shares, ..Branch::default() };
        if self.tree.entry(name).or_insert(branch).parent != parent {
            let name = quoted(account.name);
            return Err(format!("the account {name} has another parent above; keep one"));
        }
        self.accounts += 1;
        if self.accounts > MAX_ACCOUNTS {
            return Err("the file has over 100,000 accounts; is it the right one?".into());
        }
        Ok(())
    }

    fn add_user(&mut self, user: &Association) -> Result<(), String> {
        let name: Text = user.name.parse().map_err(cause)?;
        let users = &mut self.tree.entry(self.parent.clone()).or_default().users;
        let key = (self.parent.clone(), name.clone());
        let is_new = !users.contains_key(&name);
        if is_new || (!user.has_partition && self.provisional.remove(&key)) {
            users.insert(name, user.shares);
            self.provisional.extend(user.has_partition.then_some(key));
        }
        Ok(())
    }
}

fn cause(error: ParseError) -> String {
    error.to_string()
}

/// `'physics':Description='Physics: theory':Fairshare=30`
struct Association<'a> {
    name: &'a str,
    shares: Shares,
    has_partition: bool,
}

impl<'a> Association<'a> {
    fn read(text: &'a str) -> Result<Self, String> {
        let (name, mut rest) = value(text)?;
        let mut association = Self { name, shares: Shares::default(), has_partition: false };
        while let Some((key, after)) = rest.split_once('=') {
            let (value, after) = value(after)?;
            // A limit such as `MaxWall=1-00:00:00` leaves its tail before the next key.
            match key.rsplit(':').next().unwrap_or(key).trim().to_ascii_lowercase().as_str() {
                "fairshare" | "share" | "shares" => association.shares = value.parse().map_err(cause)?,
                "partition" => association.has_partition = !value.is_empty(),
                _ => {}
            }
            rest = after;
        }
        Ok(association)
    }
}

/// The value at the start of a text, and what follows it. Nothing is escaped, so a quote closes only before a colon.
fn value(text: &str) -> Result<(&str, &str), String> {
    let text = text.trim_start();
    let Some(quote) = text.chars().next().filter(|first| matches!(first, '\'' | '"')) else {
        return Ok(text.split_once(':').unwrap_or((text, "")));
    };
    let inside = &text[1..];
    let mut halves = inside.match_indices(quote).map(|(at, _)| (&inside[..at], inside[at + 1..].trim_start()));
    let closed = halves.find(|(_, after)| after.is_empty() || after.starts_with([':', '#']));
    closed.ok_or_else(|| format!("a quote is not closed, so the line may be cut off; {REMEDY}"))
}
