//! How far one partition has been read, and whether the broker still continues from there.

use std::{ops::Range, time::Instant};

use hourbook_rules::Position;

use super::Partition;

pub struct Track {
    /// The last message booked or found to be a duplicate, which may be ahead of the journal's position.
    pub last: Position,
    /// Those that the broker had when it last answered.
    pub offsets: Range<i64>,
    /// Whether the broker answered the last survey. Only such a partition is read.
    pub is_reachable: bool,
    /// The next message must be `last` again.
    pub is_comparing: bool,
    /// Since when the broker has had messages of which none has come.
    pub waiting_since: Option<Instant>,
}

/// The place before a partition's first message. Kept in the journal, it lets a later loss show even if nothing was read.
pub fn position_before((topic, partition): &Partition, offsets: &Range<i64>) -> Position {
    Position { topic: topic.clone(), partition: *partition, offset: offsets.start - 1, crc32: 0 }
}

impl Track {
    pub fn new(last: Position, offsets: Range<i64>) -> Self {
        Self { last, offsets, is_reachable: true, is_comparing: false, waiting_since: None }
    }

    pub fn next_offset(&self) -> i64 {
        self.last.offset + 1
    }

    pub fn lag(&self) -> i64 {
        (self.offsets.end - self.next_offset()).max(0)
    }

    /// Why messages may have been missed. Retention that took only messages which were read has lost nothing.
    pub fn gap(&self) -> Option<String> {
        let Range { start, end } = self.offsets;
        match self.next_offset() {
            next if next < start => Some(format!("offsets {next} to {} were deleted before they were read", start - 1)),
            next if next > end => Some(format!("offset {} is gone; the broker has {start}..{end}", self.last.offset)),
            _ => None,
        }
    }

    /// Returns the offset to fetch from, which is that of the last message if the broker still has it.
    pub fn resume(&mut self) -> i64 {
        self.is_comparing = self.offsets.contains(&self.last.offset);
        if self.is_comparing { self.last.offset } else { self.next_offset() }
    }
}

#[cfg(test)]
mod tests {
    use hourbook_types::Text;

    use super::*;

    #[test]
    fn only_unread_or_vanished_offsets_are_a_gap() {
        for (last, offsets, resumed) in [
            (4, 0..9, Some(4)),
            (4, 4..5, Some(4)),
            (4, 5..5, Some(5)),
            (4, 5..9, Some(5)),
            (-1, 0..0, Some(0)),
            (4, 6..6, None),
            (-1, 3..9, None),
            (4, 0..4, None),
            (4, 0..0, None),
        ] {
            let last = Position { topic: Text::fitted("jobs"), partition: 0, offset: last, crc32: 1 };
            let mut track = Track::new(last, offsets.clone());
            assert_eq!(track.gap().is_none().then(|| track.resume()), resumed, "{offsets:?}");
        }
    }
}
