//! Compresses full segments on a thread of its own. A seal only saves space, so a failure is logged and no more.

use std::io;
use std::path::Path;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use tracing::{debug, error};
use zeekstd::SEEKABLE_MAX_FRAME_SIZE;

use crate::layout::{self, Span};
use crate::sealed::SealedWriter;
use crate::segment::SegmentLines;
use crate::tree::FrameTree;
use crate::{Error, FRAME_ENTRIES, Hash, disk};

/// Beyond this many waiting seals, appends wait too.
const QUEUE_SEGMENTS: usize = 1024;

pub struct Sealer {
    queue: Option<mpsc::SyncSender<(Span, Vec<Hash>)>>,
    thread: Option<JoinHandle<()>>,
}

impl Sealer {
    pub fn start(dir: &Path) -> Result<Sealer, Error> {
        let (queue, waiting) = mpsc::sync_channel::<(Span, Vec<Hash>)>(QUEUE_SEGMENTS);
        let owned_dir = dir.to_owned();
        let work = move || waiting.into_iter().for_each(|(span, hashes)| seal_or_log(&owned_dir, span, &hashes));
        let thread = thread::Builder::new().name("journal-sealer".into()).spawn(work);
        Ok(Sealer { queue: Some(queue), thread: Some(thread.map_err(Error::io("start a thread to seal", dir))?) })
    }

    /// `span` must be whole frames that the durable head covers.
    pub fn submit(&self, span: Span, tree: &FrameTree) {
        let hashes = tree.frames()[span.frames()].to_vec();
        if self.queue.as_ref().is_none_or(|queue| queue.send((span, hashes)).is_err()) {
            error!(first = span.first, "the sealing thread has ended; the segment stays plain until the next start");
        }
    }
}

impl Drop for Sealer {
    /// Waits for every submitted seal, so that nothing touches the folder once its lock is released.
    fn drop(&mut self) {
        self.queue = None;
        if self.thread.take().is_some_and(|thread| thread.join().is_err()) {
            error!("the sealing thread panicked; its segments stay plain until the next start");
        }
    }
}

fn seal_or_log(dir: &Path, span: Span, hashes: &[Hash]) {
    let draft = layout::sealing(dir, span.first);
    match seal(dir, &draft, span, hashes) {
        Ok(()) => debug!(first = span.first, last = span.last, "sealed a segment"),
        Err(error) => {
            error!(%error, first = span.first, "a segment was not sealed; the next start tries again");
            // The likeliest cause is a full disk. A draft that stays is removed by the next try.
            let _ = disk::remove(&draft);
        }
    }
}

fn seal(dir: &Path, draft: &Path, span: Span, hashes: &[Hash]) -> Result<(), Error> {
    disk::remove(draft)?;
    compress(dir, draft, span, hashes)?;
    verify(dir, draft, span, hashes)?;
    disk::rename(draft, &layout::sealed(dir, span.first))?;
    disk::sync_dir(dir)?;
    // Needs no sync: should the plain file come back after a power cut, it is sealed again.
    disk::remove(&layout::plain(dir, span.first))
}

fn compress(dir: &Path, draft: &Path, span: Span, hashes: &[Hash]) -> Result<(), Error> {
    let mut lines = SegmentLines::open(dir, span)?;
    let mut writer = SealedWriter::create(draft)?;
    let mut frame = Vec::new();
    while !lines.is_finished() {
        frame.clear();
        for _ in 0..FRAME_ENTRIES {
            frame.extend_from_slice(lines.next_line()?);
            frame.push(b'\n');
            if frame.len() > SEEKABLE_MAX_FRAME_SIZE {
                let cause = io::Error::other("a frame is larger than seekable zstd allows");
                return Err(Error::io("compress", lines.path())(cause));
            }
        }
        writer.write_frame(&frame)?;
    }
    writer.finish(span.first, hashes)
}

/// Compares with the hashes taken at the append, not with the plain file: from here on the CRC vouches for the lines,
/// and must not vouch for a change made to them in between.
fn verify(dir: &Path, draft: &Path, span: Span, hashes: &[Hash]) -> Result<(), Error> {
    let mut lines = SegmentLines::open_draft(draft, span)?;
    let mut tree = FrameTree::default();
    while !lines.is_finished() {
        tree.push_line(lines.next_line()?);
    }
    if let Some(frame) = tree.frames().iter().zip(hashes).position(|(read, appended)| read != appended) {
        let entries = span.frame_around(span.first + frame as u64 * FRAME_ENTRIES);
        return Err(Error::damaged(&layout::plain(dir, span.first), entries, "the lines are not those appended"));
    }
    if !lines.is_sealed_with(hashes)? {
        return Err(Error::damaged(draft, span.entries(), "the file does not match its CRC"));
    }
    Ok(())
}
