//! Checks the segments against a head, changing nothing, and places any damage as narrowly as it can.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::{
    Error, Hash, Head, frame_hashes,
    head::StoredHead,
    layout::{self, Listing, Span, first_of_frame, frame_of},
    segment::{SegmentIndex, SegmentLines},
    tree::FrameTree,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Lets the stored hashes stand for a sealed segment whose CRC matches. Finds accidents, but not forgery.
    Checksums,
    EveryLine,
}

/// A journal that matches its head.
pub struct Survey {
    pub tree: FrameTree,
    pub segments: Vec<SurveyedSegment>,
    /// How many frames, from the first, have the right hash stored.
    pub stored_frames: usize,
}

pub struct SurveyedSegment {
    pub span: Span,
    pub index: SegmentIndex,
    /// The length of the span's lines, if the segment is plain.
    pub plain_bytes: Option<u64>,
}

pub fn survey(dir: &Path, listing: &Listing, head: Head, depth: Depth) -> Result<Survey, Error> {
    let stored = frame_hashes::read(dir, frame_of(head.size + 1));
    let mut surveyor = Surveyor { dir, head, depth, stored, tree: Default::default(), changed: None, unvouched: None };
    let segments = listing.spans(head.size).into_iter().map(|span| surveyor.check(span)).collect();
    let Surveyor { stored, tree, changed, unvouched, .. } = surveyor;
    match segments {
        // The root has the last word: if it matches, a stored hash that differs is itself at fault.
        Ok(segments) if tree.head() == head => {
            let same = stored.iter().zip(tree.frames()).take_while(|(stored, hash)| stored.as_ref() == Some(hash));
            Ok(Survey { stored_frames: same.count(), tree, segments })
        }
        Ok(_) => Err(changed.unwrap_or_else(|| wrong_root(dir, unvouched))),
        // A lost newline changes its frame long before the file turns out to be short.
        Err(error) if error.is_damage() => Err(changed.unwrap_or(error)),
        Err(error) => Err(error),
    }
}

fn wrong_root(dir: &Path, unvouched: Option<(PathBuf, RangeInclusive<u64>)>) -> Error {
    match unvouched {
        Some((file, entries)) => Error::damaged(&file, entries, "the lines do not give the root in HEAD"),
        None => Error::DamagedHead {
            file: layout::head(dir),
            cause: "the segments agree with their stored hashes, but give another root".into(),
        },
    }
}

/// Only acknowledged entries are sealed, so one beyond the head shows that `HEAD` was replaced by an older copy.
pub fn check_head_is_current(dir: &Path, listing: &Listing) -> Result<(), Error> {
    let Some((&first, _)) = listing.0.iter().rfind(|(_, forms)| forms.sealed && !forms.plain) else { return Ok(()) };
    // If the file is unreadable and before the head, the survey says so.
    let lines = SegmentLines::open(dir, Span { first, last: first }).ok();
    let last = first + lines.and_then(|lines| lines.sealed_entries()).unwrap_or(1) - 1;
    // Read after the listing, so that a writer at work cannot have sealed beyond it.
    let size = StoredHead::read(dir)?.newer.size;
    if last <= size {
        return Ok(());
    }
    let sealed = layout::sealed(dir, first);
    let cause = format!("it counts {size} entries, but {} holds later ones that were acknowledged", sealed.display());
    Err(Error::DamagedHead { file: layout::head(dir), cause })
}

struct Surveyor<'a> {
    dir: &'a Path,
    head: Head,
    depth: Depth,
    stored: Vec<Option<Hash>>,
    tree: FrameTree,
    /// The first frame whose lines differ from its stored hash.
    changed: Option<Error>,
    /// Encloses the plain lines that have no stored hash, and so only the root to vouch for them.
    unvouched: Option<(PathBuf, RangeInclusive<u64>)>,
}

impl Surveyor<'_> {
    fn check(&mut self, span: Span) -> Result<SurveyedSegment, Error> {
        let mut lines = SegmentLines::open(self.dir, span)?;
        let mut index = SegmentIndex::new(span.first);
        if self.depth == Depth::Checksums
            && let Some(hashes) = self.stored_hashes(span)
            && lines.is_sealed_with(&hashes)?
        {
            hashes.into_iter().for_each(|hash| self.tree.push_frame(hash));
            return Ok(SurveyedSegment { span, index, plain_bytes: None });
        }
        let is_plain = lines.sealed_entries().is_none();
        while !lines.is_finished() {
            let seq = lines.position().seq;
            self.tree.push_line(lines.next_line()?);
            index.note(lines.position());
            if seq == *span.frame_around(seq).end() {
                self.compare_frame(lines.path(), frame_of(seq), seq, is_plain);
            }
        }
        self.check_end(&mut lines, span)?;
        Ok(SurveyedSegment { span, index, plain_bytes: is_plain.then_some(lines.position().offset) })
    }

    fn stored_hashes(&self, span: Span) -> Option<Vec<Hash>> {
        self.stored.get(span.frames())?.iter().copied().collect()
    }

    fn compare_frame(&mut self, file: &Path, frame: usize, last: u64, is_plain: bool) {
        let entries = first_of_frame(frame)..=last;
        match self.stored.get(frame).copied().flatten() {
            Some(stored) if self.changed.is_none() && self.tree.frames().get(frame) != Some(&stored) => {
                self.changed = Some(Error::damaged(file, entries, "the lines do not match their stored hash"));
            }
            None if is_plain => {
                self.unvouched = Some(match self.unvouched.take() {
                    None => (file.into(), entries),
                    Some((earlier_file, earlier)) if earlier_file == file => (earlier_file, *earlier.start()..=last),
                    Some((_, earlier)) => (self.dir.into(), *earlier.start()..=last),
                });
            }
            _ => {}
        }
    }

    fn check_end(&self, lines: &mut SegmentLines, span: Span) -> Result<(), Error> {
        let has_more = match lines.sealed_entries() {
            Some(entries) if entries == span.count() => {
                if !lines.is_sealed_with(&self.tree.frames()[span.frames()])? {
                    return Err(Error::damaged(lines.path(), span.entries(), "the file does not match its CRC"));
                }
                false
            }
            Some(_) => true,
            None => lines.has_more()?,
        };
        // The last segment may go on: with an unfinished batch, or with what a writer has appended meanwhile.
        if has_more && span.last < self.head.size {
            return Err(Error::damaged(lines.path(), span.last..=span.last, "the file goes on after its last entry"));
        }
        Ok(())
    }
}
