//! A Kafka topic, and how far a consumer that resumes from the journal's positions has read it.

use hourbook_rules::{Command, Position, State};
use hourbook_types::RunRecord;

use super::world::shuffle;
use crate::{ledger::the, story::Dice};

const PARTITIONS: usize = 2;

/// A report, or text that is none.
pub type Message = Result<RunRecord, String>;

pub struct Topic {
    unsent: Vec<Message>,
    partitions: [Vec<Message>; PARTITIONS],
    /// Stands for the checksum of each message, which differs in a topic that was made anew.
    generation: u32,
    /// The offsets that the consumer reads next.
    pub next: [usize; PARTITIONS],
}

impl Topic {
    pub fn new(unsent: Vec<Message>) -> Self {
        Self { unsent, partitions: Default::default(), generation: 0, next: [0; PARTITIONS] }
    }

    pub fn publish(&mut self, dice: &mut Dice) {
        for message in self.unsent.split_off(self.unsent.len().saturating_sub(dice.roll(1..150) as usize)) {
            self.partitions[dice.roll(0..PARTITIONS as i64) as usize].push(message);
        }
    }

    pub fn ends(&self) -> [usize; PARTITIONS] {
        self.partitions.each_ref().map(Vec::len)
    }

    pub fn is_drained(&self) -> bool {
        self.unsent.is_empty() && self.next == self.ends()
    }

    fn position(&self, partition: usize, offset: usize) -> Position {
        Position { topic: the("jobs"), partition: partition as i32, offset: offset as i64, crc32: self.generation }
    }

    pub fn unread(&self) -> impl Iterator<Item = (Position, &Message)> {
        self.partitions.iter().enumerate().flat_map(move |(partition, messages)| {
            let unread = messages.iter().enumerate().skip(self.next[partition]);
            unread.map(move |(offset, message)| (self.position(partition, offset), message))
        })
    }

    /// The last message read from each partition.
    pub fn reached(&self) -> impl Iterator<Item = Position> {
        (0..PARTITIONS).filter_map(|partition| Some(self.position(partition, self.next[partition].checked_sub(1)?)))
    }

    /// What was not read is sent again later, as a sweep would find it, and so is some of what was.
    pub fn make_anew(&mut self, dice: &mut Dice) {
        for (messages, next) in std::mem::take(&mut self.partitions).into_iter().zip(std::mem::take(&mut self.next)) {
            let again = messages.into_iter().enumerate().filter(|(offset, _)| *offset >= next || dice.one_in(8));
            self.unsent.extend(again.map(|(_, message)| message));
        }
        shuffle(&mut self.unsent, dice);
        self.generation += 1;
    }

    /// Goes to the journal's positions, and returns a gap for each whose message is gone.
    pub fn resume(&mut self, state: &State) -> Vec<Command> {
        let mut gaps = Vec::new();
        self.next = [0; PARTITIONS];
        for Position { topic, partition, offset, crc32 } in state.positions.values() {
            if *crc32 == self.generation {
                self.next[*partition as usize] = *offset as usize + 1;
            } else {
                gaps.push(Command::Gap { topic: topic.clone(), partition: *partition, cause: the("made anew") });
            }
        }
        gaps
    }
}
