//! The compacted topic beside the journal's, by which contacts and the other notes reach a standby.
//!
//! A key is `LEDGER/FILE`, with `#2` and so on for the further pieces of a long file, or `LEDGER/mailed/LINE`. A piece
//! that is not full is a file's last.

use std::{collections::BTreeMap, time::Duration};

use hourbook_app::service::Service;
use hourbook_engine::Note;

use super::{JournalTopic, PIECE_BYTES, Trouble, tail::Tail};

const MAILED: &str = "mailed/";
/// Of notes that wait for the topic's end, so that no older file takes the place of a newer one in passing.
const MAX_WAITING_BYTES: usize = 64 << 20;

/// By the name of each file and by each line, how many pieces the topic has of it.
#[derive(Default, Clone)]
pub struct Inventory(BTreeMap<String, usize>);

impl Inventory {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Gives `send` each message of a note. One with no value has the topic forget a piece that a longer file had.
    pub fn messages<E>(
        &mut self,
        ledger: &str,
        note: &Note,
        mut send: impl FnMut(&str, Option<&[u8]>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (name, bytes) = match note {
            Note::Mailed(line) => return send(&format!("{ledger}/{MAILED}{line}"), Some(&[])),
            Note::File { name, bytes } => (name, bytes),
        };
        let count = bytes.len() / PIECE_BYTES + 1;
        let before = self.0.insert(name.clone(), count).unwrap_or(0);
        let mut pieces = bytes.chunks(PIECE_BYTES).chain([&[][..]]).take(count);
        (1..=count.max(before)).try_for_each(|number| {
            let suffix = if number > 1 { format!("#{number}") } else { String::new() };
            send(&format!("{ledger}/{name}{suffix}"), pieces.next())
        })
    }
}

/// Joins messages into notes.
#[derive(Default)]
struct Joiner {
    inventory: Inventory,
    /// The file that is being read, its pieces so far and its bytes.
    begun: (String, usize, Vec<u8>),
    whole: BTreeMap<String, Note>,
    waiting_bytes: usize,
}

impl Joiner {
    /// `key` is without its ledger. Compaction may have left later pieces of an older file, which are passed over.
    fn take(&mut self, key: &str, value: Option<&[u8]>) {
        let Some(value) = value else { return };
        if let Some(line) = key.strip_prefix(MAILED) {
            self.inventory.0.insert(line.into(), 1);
            self.whole.insert(key.into(), Note::Mailed(line.into()));
            return;
        }
        let (name, number) = key.split_once('#').map_or((key, 1), |(name, number)| (name, number.parse().unwrap_or(0)));
        let most = self.inventory.0.entry(name.into()).or_default();
        *most = number.max(*most);
        if number == 1 {
            self.begun = (name.into(), 0, Vec::new());
        }
        let (begun, pieces, bytes) = &mut self.begun;
        if (begun.as_str(), *pieces + 1) != (name, number) {
            return;
        }
        *pieces = number;
        bytes.extend_from_slice(value);
        if value.len() < PIECE_BYTES {
            let (name, _, bytes) = std::mem::take(&mut self.begun);
            self.waiting_bytes += bytes.len();
            if let Some(Note::File { bytes, .. }) = self.whole.insert(name.clone(), Note::File { name, bytes }) {
                self.waiting_bytes -= bytes.len();
            }
        }
    }
}

pub struct NoteReader<'a> {
    pub tail: Tail<'a>,
    service: &'a Service,
    prefix: String,
    takes_files: bool,
    joiner: Joiner,
}

impl<'a> NoteReader<'a> {
    /// Unless it `takes_files`, it only learns what the topic has.
    pub fn attach(topic: &'a JournalTopic, service: &'a Service, takes_files: bool) -> Result<Self, Trouble> {
        let mut tail = Tail::attach(&topic.connector, &topic.notes)?;
        tail.seek(0)?;
        Ok(Self {
            tail,
            service,
            prefix: format!("{}/", service.engine.state().ledger),
            takes_files,
            joiner: Joiner::default(),
        })
    }

    pub fn read(&mut self) -> Result<(), Trouble> {
        let Self { tail, prefix, joiner, .. } = self;
        tail.read(Duration::ZERO, |key, value| {
            str::from_utf8(key).ok().and_then(|key| key.strip_prefix(&*prefix)).inspect(|key| joiner.take(key, value));
            Ok(())
        })?;
        if !joiner.whole.is_empty() && (tail.unread_messages() == 0 || joiner.waiting_bytes > MAX_WAITING_BYTES) {
            joiner.waiting_bytes = 0;
            let notes = std::mem::take(&mut joiner.whole).into_values();
            self.service.take_notes(notes.filter(|note| self.takes_files || matches!(note, Note::Mailed(_))))?;
        }
        Ok(())
    }

    pub fn inventory(&self) -> &Inventory {
        &self.joiner.inventory
    }

    /// Whether the topic needs the folder's file of this name, or this line.
    pub fn lacks(&self, name: &str) -> bool {
        !(self.takes_files && self.inventory().has(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_any_length_is_joined_and_leaves_nothing_of_a_longer_one_once_compacted() {
        let (mut inventory, mut topic) = (Inventory::default(), Vec::<(String, Option<Vec<u8>>)>::new());
        for (filler, length) in [(1, 2 * PIECE_BYTES + 5), (2, 0), (3, 2 * PIECE_BYTES), (4, PIECE_BYTES - 1)] {
            let note = Note::File { name: "contacts.json".into(), bytes: vec![filler; length] };
            let compact = |key: &str, value: Option<&[u8]>| {
                topic.retain(|(earlier, _)| earlier != key);
                topic.push((key.into(), value.map(Vec::from)));
                Ok::<_, ()>(())
            };
            inventory.messages("ledger", &note, compact).unwrap();
            assert!(topic.iter().flat_map(|(_, value)| value).flatten().all(|byte| *byte == filler));
            let mut joiner = Joiner::default();
            topic.iter().for_each(|(key, value)| joiner.take(&key["ledger/".len()..], value.as_deref()));
            assert!(joiner.whole.into_values().eq([note]), "of {length} bytes");
        }
    }
}
