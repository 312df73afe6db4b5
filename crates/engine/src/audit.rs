//! Replays a journal from nothing, decides every entry again and compares. It trusts no view and no server.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use hourbook_core::{amount::Su, command::Request, decide::Decision, entry::Entry, state::State};
use hourbook_journal::{Frontier, Head, Reader, leaf_hash};
use serde_json::Value;

use crate::{
    Error, Folder, Options,
    books::Decider,
    replay::replay,
    views::{History, Store},
};

#[derive(Debug)]
pub struct Verdict {
    /// Entries that were read, and the Merkle root over them.
    pub head: Head,
    pub failure: Option<Failure>,
}

#[derive(Debug)]
pub struct Failure {
    /// The first bad entry, where one can be named.
    pub seq: Option<u64>,
    pub cause: String,
}

/// Also holds the lines to the folder's `HEAD`. It changes nothing, and a service may be running.
pub fn verify_folder(folder: &Folder) -> Result<Verdict, Error> {
    folder.require_ledger()?;
    let journal = match Reader::open(&folder.journal()) {
        Ok(journal) => journal,
        Err(error) => {
            return Ok(Verdict { head: head_of(&Frontier::default()), failure: Some(failure(error.into())?) });
        }
    };
    let mut lines = journal.lines(1..=journal.head().size);
    let mut verdict = verify(|line| Ok(lines.next_line()?.map(|next| line.extend_from_slice(next)).is_some()))?;
    if verdict.failure.is_none() {
        let damage = journal.find_damage()?.map(|damage| damage.to_string());
        let wrong_root = (verdict.head != journal.head()).then(|| format!("HEAD has the root {}", journal.head().root));
        verdict.failure = damage.or(wrong_root).map(|cause| Failure { seq: None, cause });
    }
    Ok(verdict)
}

/// An exported journal, which needs no ledger beside it.
pub fn verify_file(path: &Path) -> Result<Verdict, Error> {
    let mut file = BufReader::with_capacity(1 << 20, File::open(path).map_err(Error::at(path))?);
    verify(|line| {
        let longest = hourbook_journal::MAX_LINE_BYTES as u64 + 1;
        let read = file.by_ref().take(longest).read_until(b'\n', line).map_err(Error::at(path))?;
        line.pop_if(|last| *last == b'\n');
        Ok(read > 0)
    })
}

fn verify(mut read: impl FnMut(&mut Vec<u8>) -> Result<bool, Error> + Send) -> Result<Verdict, Error> {
    let store = Store::scratch(&std::env::temp_dir(), Options::default().cache_percent)?;
    let mut decider = Decider { state: State::default(), history: History::default(), store };
    let mut tree = Frontier::default();
    let read_and_hash =
        |line: &mut Vec<u8>| read(line).inspect(|more| more.then(|| tree.push(leaf_hash(line))).unwrap_or(()));
    let replayed =
        replay(0, read_and_hash, |entries| entries.into_iter().try_for_each(|entry| check(&mut decider, entry)));
    let failure = match replayed {
        Ok(()) if tree.size() == 0 => Some(Failure { seq: Some(1), cause: "the journal is empty".into() }),
        Ok(()) => None,
        Err(error) => Some(failure(error)?),
    };
    Ok(Verdict { head: head_of(&tree), failure })
}

fn head_of(tree: &Frontier) -> Head {
    Head { size: tree.size(), root: tree.root() }
}

/// What is wrong with the journal is a verdict; what is wrong with this machine stays an error.
fn failure(error: Error) -> Result<Failure, Error> {
    match error {
        Error::Unreadable { seq, cause } => Ok(Failure { seq: Some(seq), cause }),
        Error::Journal(damage) if damage.is_damage() => Ok(Failure { seq: None, cause: damage.to_string() }),
        other => Err(other),
    }
}

fn check(decider: &mut Decider, found: Entry) -> Result<(), Error> {
    let wrong = |cause: String| Err(Error::Unreadable { seq: found.seq, cause });
    let sum: Su = found.postings.iter().map(|posting| posting.amount).sum();
    if !sum.is_zero() {
        return wrong(format!("its postings sum to {sum}, not to zero"));
    }
    let request = Request { actor: found.actor.clone(), source: found.source.clone(), command: found.facts.clone() };
    match decider.step(&request, found.recorded_at)? {
        Ok(Decision::Append(expected)) if expected == found => Ok(()),
        Ok(Decision::Append(expected)) => {
            let json = |entry| serde_json::to_value(entry).unwrap_or_default();
            wrong(first_difference("entry", &json(&expected), &json(&found)))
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
