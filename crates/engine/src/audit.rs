//! Replays a journal from nothing, decides every entry again and compares. It trusts no view and no server.

mod against;

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader, Read},
    ops::RangeInclusive,
    path::Path,
};

use hourbook_journal::{Frontier, Hash, Head, Reader, leaf_hash};
use hourbook_rules::{Decision, Entry, State};
use hourbook_types::{Su, Text};
use serde_json::Value;
use uuid::Uuid;

use self::against::Standing;
pub use self::against::{Comparison, Finding, Findings};
use crate::{
    Error, Folder, Options,
    decider::Decider,
    replay::{replay, stored},
    views::Store,
};

/// What a journal is held to, beyond its own rules.
#[derive(Default)]
pub struct Audit {
    /// From checkpoints that were kept elsewhere. The more there are, the narrower the range that a failure names.
    pub heads: Vec<Head>,
    /// Whether to prepare a [`Comparison`], which takes memory for every run.
    pub compares: bool,
}

pub struct Verdict {
    /// Entries that were read, and the Merkle root over them.
    pub head: Head,
    /// Unless the first entry is bad.
    pub ledger: Option<Uuid>,
    /// Each signing key by the entry from which it signed, if one was ever replaced.
    pub keys: BTreeMap<u64, Text>,
    pub failure: Option<Failure>,
    pub comparison: Option<Comparison>,
}

#[derive(Debug)]
pub struct Failure {
    /// The first bad entry, or the first of the range that holds it, where one can be named.
    pub seq: Option<u64>,
    /// The last of that range.
    pub through: Option<u64>,
    pub cause: String,
}

impl Failure {
    fn at(entries: RangeInclusive<u64>, cause: String) -> Self {
        Self { seq: Some(*entries.start()), through: Some(*entries.end()), cause }
    }

    pub fn somewhere(cause: String) -> Self {
        Self { seq: None, through: None, cause }
    }
}

impl Verdict {
    /// For a failure that comes before any entry is read.
    pub fn unread(failure: Failure) -> Self {
        let head = head_of(&Frontier::default());
        Self { head, ledger: None, keys: BTreeMap::new(), failure: Some(failure), comparison: None }
    }
}

pub fn verify_folder(folder: &Folder) -> Result<Verdict, Error> {
    Audit::default().folder(folder)
}

impl Audit {
    /// Also holds the lines to the folder's `HEAD`. It changes nothing, and a service may be running.
    pub fn folder(&self, folder: &Folder) -> Result<Verdict, Error> {
        folder.require_ledger()?;
        let journal = match Reader::open(&folder.journal()) {
            Ok(journal) => journal,
            Err(error) => return failure(error.into()).map(Verdict::unread),
        };
        let mut verdict = self.verify(stored(journal.lines(1..=journal.head().size)))?;
        if verdict.failure.is_none() {
            let has_root = verdict.head == journal.head();
            let damage = if has_root { journal.find_damage_around_lines() } else { journal.find_damage() }?;
            let wrong_root = (!has_root).then(|| format!("HEAD has the root {}", journal.head().root));
            verdict.failure = damage.map(|damage| damage.to_string()).or(wrong_root).map(Failure::somewhere);
        }
        Ok(verdict)
    }

    /// An exported journal, which needs no ledger beside it.
    pub fn file(&self, path: &Path) -> Result<Verdict, Error> {
        let mut file = BufReader::with_capacity(1 << 20, File::open(path).map_err(Error::at(path))?);
        self.verify(|line| {
            let longest = hourbook_journal::MAX_LINE_BYTES as u64 + 1;
            let read = file.by_ref().take(longest).read_until(b'\n', line).map_err(Error::at(path))?;
            line.pop_if(|last| *last == b'\n');
            Ok(read > 0)
        })
    }

    fn verify(&self, mut read: impl FnMut(&mut Vec<u8>) -> Result<bool, Error> + Send) -> Result<Verdict, Error> {
        let store = Store::scratch(&std::env::temp_dir(), Options::default().cache_percent);
        let mut decider = Decider::new(State::default(), store);
        let (mut tree, mut standing) = (Frontier::default(), self.compares.then(Standing::default));
        let mut roots: BTreeMap<u64, Option<Hash>> = self.heads.iter().map(|head| (head.size, None)).collect();
        roots.insert(0, Some(tree.root()));
        let read_and_hash = |bytes: &mut Vec<u8>| {
            let (start, more) = (bytes.len(), read(bytes)?);
            if more {
                tree.push(leaf_hash(&bytes[start..]));
                roots.entry(tree.size()).and_modify(|root| *root = Some(tree.root()));
            }
            Ok(more)
        };
        let replayed = replay(0, read_and_hash, |entries| {
            entries.iter().try_for_each(|entry| {
                standing.iter_mut().for_each(|standing| standing.follow(entry));
                check(&mut decider, entry)
            })
        });
        let of_rules = match replayed {
            Ok(()) if tree.size() == 0 => Some(Failure::at(1..=1, "the journal is empty".into())),
            Ok(()) => None,
            Err(error) => Some(failure(error)?),
        };
        // A rule names one entry, which says more than any range that holds it.
        let is_earlier = |range: &Failure| of_rules.as_ref().is_none_or(|rule| range.through < rule.seq);
        let failure = self.first_unmet(&roots, tree.size()).filter(is_earlier).or(of_rules);
        let ledger = (decider.state.seq > 0).then_some(decider.state.ledger);
        let keys = decider.state.keys.clone();
        let comparison = standing.map(|standing| Comparison::new(decider, standing));
        Ok(Verdict { head: head_of(&tree), ledger, keys, failure, comparison })
    }

    /// `roots` has those that the journal gave, by size.
    fn first_unmet(&self, roots: &BTreeMap<u64, Option<Hash>>, entries: u64) -> Option<Failure> {
        let unmet = self.heads.iter().filter(|head| roots[&head.size] != Some(head.root));
        let Head { size, root } = *unmet.min_by_key(|head| head.size)?;
        let Some(found) = roots[&size] else {
            let cause = format!("the journal was cut short: the checkpoint has {size} entries, and it has {entries}");
            return Some(Failure::at(entries + 1..=size, cause));
        };
        let vouched = roots.range(..size).next_back().map_or(0, |(size, _)| *size);
        let cause = format!(
            "they are not what the checkpoint was signed over: the root of {size} entries should be {root}, and is {found}"
        );
        Some(Failure::at(vouched + 1..=size, cause))
    }
}

fn head_of(tree: &Frontier) -> Head {
    Head { size: tree.size(), root: tree.root() }
}

/// What is wrong with the journal is a verdict; what is wrong with this machine stays an error.
fn failure(error: Error) -> Result<Failure, Error> {
    match error {
        Error::Unreadable { seq, cause } => Ok(Failure::at(seq..=seq, cause)),
        Error::Journal(damage) if damage.is_damage() => Ok(Failure::somewhere(damage.to_string())),
        other => Err(other),
    }
}

fn check(decider: &mut Decider, found: &Entry) -> Result<(), Error> {
    let wrong = |cause: String| Err(Error::Unreadable { seq: found.seq, cause });
    let sum_in = |unit| found.postings.iter().filter(|it| it.unit == unit).map(|it| it.amount).sum::<Su>();
    let units = found.postings.chunk_by(|one, next| one.unit == next.unit).map(|alike| alike[0].unit);
    if let Some(sum) = units.map(sum_in).find(|sum| !sum.is_zero()) {
        return wrong(format!("its postings sum to {sum}, not to zero"));
    }
    let Err(outcome) = decider.check(found)? else { return decider.step(found) };
    match *outcome {
        Ok(Decision::Append(expected)) => {
            let json = |entry| serde_json::to_value(entry).unwrap_or_default();
            wrong(first_difference("entry", &json(&expected), &json(found)))
        }
        Ok(_) => wrong("it repeats what the journal already holds, so the rules give no entry".into()),
        Err(refusal) => wrong(format!("the rules refuse it: {refusal}")),
    }
}

fn first_difference(path: &str, expected: &Value, found: &Value) -> String {
    let inner = match (expected, found) {
        (Value::Object(expected), Value::Object(found)) => expected.iter().find_map(|(key, value)| {
            Some((format!("{path}.{key}"), value, found.get(key).filter(|other| *other != value)?))
        }),
        (Value::Array(expected), Value::Array(found)) => (expected.iter().zip(found).enumerate())
            .find_map(|(place, (value, other))| (value != other).then(|| (format!("{path}[{place}]"), value, other))),
        _ => None,
    };
    match inner {
        Some((path, expected, found)) => first_difference(&path, expected, found),
        None => format!("{path} should be {expected}, and is {found}"),
    }
}
