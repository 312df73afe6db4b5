//! Slurm's accounts and users as they will be once the missing ones are added.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_types::MAX_TREE_DEPTH;

use crate::slurm::{AssociationKey, Associations};

#[derive(Default)]
pub struct Node {
    /// Empty for `root`.
    pub parent: String,
    pub children: Vec<String>,
    pub users: BTreeSet<AssociationKey>,
}

pub struct Tree(BTreeMap<String, Node>);

impl Tree {
    pub fn of(associations: &Associations) -> Self {
        let mut tree = Self(BTreeMap::new());
        associations.iter().for_each(|(place, association)| tree.add(place, &association.parent));
        tree
    }

    pub fn add(&mut self, place: &AssociationKey, parent: &str) {
        let node = self.0.entry(place.account.clone()).or_default();
        if !place.is_account() {
            node.users.insert(place.clone());
        } else if !parent.is_empty() {
            node.parent = parent.into();
            self.0.entry(parent.into()).or_default().children.push(place.account.clone());
        }
    }

    pub fn move_under(&mut self, account: &str, parent: &str) {
        self.0.values_mut().for_each(|node| node.children.retain(|child| child != account));
        self.add(&AssociationKey::of_account(account), parent);
    }

    pub fn get(&self, account: &str) -> Option<&Node> {
        self.0.get(account)
    }

    pub fn accounts(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.0.iter().map(|(name, node)| (name.as_str(), node))
    }

    /// The account, its parent and so on up to `root`.
    pub fn ancestry<'a>(&'a self, account: &'a str) -> impl Iterator<Item = &'a str> {
        let parent =
            |name: &&'a str| self.0.get(*name).map(|node| node.parent.as_str()).filter(|name| !name.is_empty());
        std::iter::successors(Some(account), parent).take(MAX_TREE_DEPTH + 1)
    }

    /// Every account below this one.
    pub fn below<'a>(&'a self, account: &'a str) -> Vec<(&'a str, &'a Node)> {
        let mut found = Vec::from_iter(self.0.get(account).map(|node| (account, node)));
        let mut next = 0;
        while let Some((_, node)) = found.get(next).copied().filter(|_| found.len() <= self.0.len()) {
            found.extend(node.children.iter().filter_map(|child| Some((child.as_str(), self.0.get(child)?))));
            next += 1;
        }
        found.split_off(found.len().min(1))
    }
}
