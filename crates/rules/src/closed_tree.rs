//! The account tree as each close knew it. A closed month's use stays under the parents that it had then.

use std::{iter::successors, sync::Arc};

use hourbook_types::{AccountName, Day, MAX_TREE_DEPTH};

use crate::state::State;

impl State {
    /// For a close, before its months count as closed. Only changes are kept.
    pub(crate) fn note_parents(&mut self) {
        let (first, mut parents) = (self.months.first_open_day(), Arc::unwrap_or_clone(self.months.parents.clone()));
        for name in self.accounts.keys().chain(self.aliases.keys()) {
            let Some(parent) = self.parent_of(self.resolve(name)) else { continue };
            let known = parents.entry(name.clone()).or_default();
            if known.last().is_none_or(|(_, last)| last != parent) {
                known.push((first, parent.clone()));
            }
        }
        self.months.parents = Arc::new(parents);
    }

    /// As `ancestry`, in present names, for a day's use. `name` is the one that Slurm gave, which may be an old one.
    pub fn ancestry_on<'a>(&'a self, name: &'a AccountName, day: Day) -> impl Iterator<Item = &'a AccountName> {
        let is_closed = day < self.months.first_open_day();
        let parent = move |name: &&'a AccountName| match self.months.parents.get(*name).filter(|_| is_closed) {
            Some(known) => known.iter().rfind(|(first, _)| *first <= day).or(known.first()).map(|(_, parent)| parent),
            None => self.parent_of(self.resolve(name)),
        };
        successors(Some(name), parent).take(MAX_TREE_DEPTH + 1).map(|name| self.resolve(name))
    }

    /// Whether any closed month has it, or an account above it, under another parent than it has now.
    pub fn has_moved(&self, name: &AccountName) -> bool {
        let mut level = vec![name];
        for present in self.ancestry(self.resolve(name)).skip(1) {
            let recorded = level.iter().filter_map(|name| self.months.parents.get(*name)).flatten();
            level = recorded.map(|(_, parent)| parent).chain([present]).collect();
            level.sort();
            level.dedup();
            if level.iter().any(|parent| self.resolve(parent) != present) {
                return true;
            }
        }
        false
    }
}
