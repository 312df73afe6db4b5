//! What a disk is sure to hold, and what it may. The real files play the page cache.
//!
//! Only what POSIX promises is sure: a file's bytes once the file is synced, and a name once its folder is. Each other
//! change may outlast a power cut or not, whatever becomes of the rest.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use hourbook_journal::disk::Step;

use crate::story::Dice;

const SECTOR_BYTES: usize = 512;

#[derive(Clone)]
enum Change {
    Write(usize, Vec<u8>),
    Truncate(usize),
}

impl Change {
    fn apply(&self, file: &mut Vec<u8>) {
        match self {
            Self::Write(offset, bytes) => put(file, *offset, bytes),
            Self::Truncate(length) => file.resize(*length, 0),
        }
    }

    /// Whole, not at all, cut short, with holes, or as noise.
    fn apply_by_chance(&self, file: &mut Vec<u8>, dice: &mut Dice) {
        match (self, dice.roll(0..7)) {
            (_, 0 | 1) => self.apply(file),
            (Self::Write(offset, bytes), 2) => put(file, *offset, some_of(bytes, dice)),
            (Self::Write(offset, bytes), 3) => {
                let sectors = bytes.chunks(SECTOR_BYTES).zip((*offset..).step_by(SECTOR_BYTES));
                sectors.filter(|_| dice.one_in(2)).for_each(|(sector, offset)| put(file, offset, sector));
            }
            (Self::Write(offset, bytes), 4) => {
                put(file, *offset, &Vec::from_iter(bytes.iter().map(|_| dice.roll(0..256) as u8)));
            }
            _ => {}
        }
    }
}

fn put(file: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    file.resize(file.len().max(offset + bytes.len()), 0);
    file[offset..][..bytes.len()].copy_from_slice(bytes);
}

pub fn some_of<'a>(bytes: &'a [u8], dice: &mut Dice) -> &'a [u8] {
    &bytes[..dice.roll(0..bytes.len() as i64 + 1) as usize]
}

#[derive(Default)]
struct Node {
    is_folder: bool,
    durable: Vec<u8>,
    unsynced: Vec<Change>,
}

#[derive(Default)]
pub struct Files {
    nodes: Vec<Node>,
    /// Each node that a name has led to since its folder was synced: the durable one first, the present one last.
    names: BTreeMap<PathBuf, Vec<Option<usize>>>,
}

impl Files {
    fn find(&self, path: &Path) -> Option<usize> {
        *self.names.get(path)?.last()?
    }

    fn node(&mut self, path: &Path) -> &mut Node {
        let number = self.find(path).unwrap_or_else(|| panic!("{path:?} was made behind the disk's back"));
        &mut self.nodes[number]
    }

    fn name(&mut self, path: &Path, node: Option<usize>) {
        self.names.entry(path.into()).or_insert_with(|| vec![None]).push(node);
    }

    pub fn take(&mut self, path: &Path, step: Step) {
        match step {
            Step::Create | Step::CreateDir if self.find(path).is_some() => {}
            Step::Create | Step::CreateDir => {
                self.name(path, Some(self.nodes.len()));
                self.nodes.push(Node { is_folder: matches!(step, Step::CreateDir), ..Node::default() });
            }
            Step::Write { offset, bytes } => {
                self.node(path).unsynced.push(Change::Write(offset as usize, bytes.into()));
            }
            Step::Truncate { length } => self.node(path).unsynced.push(Change::Truncate(length as usize)),
            Step::Sync => {
                let Node { durable, unsynced, .. } = self.node(path);
                unsynced.drain(..).for_each(|change| change.apply(durable));
            }
            Step::SyncDir => {
                for (_, nodes) in self.names.iter_mut().filter(|(name, _)| name.parent() == Some(path)) {
                    nodes.drain(..nodes.len() - 1);
                }
            }
            Step::Uncache => {
                let node = self.node(path);
                let mut bytes = node.durable.clone();
                node.unsynced.iter().for_each(|change| change.apply(&mut bytes));
                fs::write(path, bytes).unwrap();
            }
            Step::Rename { to } => {
                self.name(to, self.find(path));
                self.name(path, None);
            }
            Step::Remove => self.name(path, None),
        }
    }

    /// As on Linux: what was not written stays readable, and no later sync writes it.
    pub fn fail_sync(&mut self, path: &Path, dice: &mut Dice) {
        let Node { durable, unsynced, .. } = self.node(path);
        unsynced.drain(..).for_each(|change| change.apply_by_chance(durable, dice));
        durable.resize(fs::metadata(path).unwrap().len() as usize, 0);
    }

    /// Leaves below `top` one of the states that the disk may be found in. Files that it never heard of are left alone.
    pub fn cut_power(&mut self, top: &Path, dice: &mut Dice) {
        let Self { nodes, names } = std::mem::take(self);
        for (path, choices) in names {
            let is_reachable = path.parent().is_some_and(|folder| folder == top || self.find(folder).is_some());
            let Some(node) = is_reachable.then(|| dice.pick(&choices)).flatten().map(|number| &nodes[number]) else {
                _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
                continue;
            };
            let mut durable = node.durable.clone();
            node.unsynced.iter().for_each(|change| change.apply_by_chance(&mut durable, dice));
            if node.is_folder { fs::create_dir_all(&path) } else { fs::write(&path, &durable) }.unwrap();
            self.names.insert(path, vec![Some(self.nodes.len())]);
            self.nodes.push(Node { is_folder: node.is_folder, durable, unsynced: Vec::new() });
        }
    }
}
