//! Compresses full segments on a thread of its own. A seal only saves space, so a failure is logged and no more.

use std::io;
use std::path::Path;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use tracing::{debug, error};
use zeekstd::SEEKABLE_MAX_FRAME_SIZE;

use crate::{
    Error, FRAME_ENTRIES, Hash, disk,
    layout::{self, Span},
    sealed::SealedWriter,
    segment::SegmentLines,
    tree::{FrameTree, add_to_crc},
};

/// Beyond this many waiting seals, appends wait too.
const QUEUE_SEGMENTS: usize = 1024;

/// A full segment, with what the writer noted of each frame as it hashed the lines.
struct Full {
    span: Span,
    hashes: Vec<Hash>,
    crcs: Vec<Option<u32>>,
}

pub struct Sealer {
    queue: Option<mpsc::SyncSender<Full>>,
    thread: Option<JoinHandle<()>>,
}

impl Sealer {
    pub fn start(dir: &Path) -> Result<Sealer, Error> {
        let (queue, waiting) = mpsc::sync_channel::<Full>(QUEUE_SEGMENTS);
        let owned_dir = dir.to_owned();
        let work = move || {
            crate::give_way();
            waiting.into_iter().for_each(|full| seal_or_log(&owned_dir, &full));
        };
        let thread = thread::Builder::new().name("journal-sealer".into()).spawn(work);
        Ok(Sealer { queue: Some(queue), thread: Some(thread.map_err(Error::io("start a thread to seal", dir))?) })
    }

    /// `span` must be whole frames that the durable head covers.
    pub fn submit(&self, span: Span, tree: &FrameTree) {
        let (hashes, crcs) = (tree.frames()[span.frames()].to_vec(), tree.crcs()[span.frames()].to_vec());
        if self.queue.as_ref().is_none_or(|queue| queue.send(Full { span, hashes, crcs }).is_err()) {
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

fn seal_or_log(dir: &Path, full @ Full { span, .. }: &Full) {
    let draft = layout::sealing(dir, span.first);
    match seal(dir, &draft, full) {
        Ok(()) => debug!(first = span.first, last = span.last, "sealed a segment"),
        Err(error) => {
            error!(%error, first = span.first, "a segment was not sealed; the next start tries again");
            // The likeliest cause is a full disk. A draft that stays is removed by the next try.
            let _ = disk::remove(&draft);
        }
    }
}

fn seal(dir: &Path, draft: &Path, full @ Full { span, hashes, .. }: &Full) -> Result<(), Error> {
    disk::remove(draft)?;
    compress(dir, draft, *span, hashes)?;
    verify(dir, draft, full)?;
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

/// Compares with the CRCs taken at the append, not with the plain file: from here on the file's CRC vouches for the
/// lines, and must not vouch for a change made to them in between.
fn verify(dir: &Path, draft: &Path, Full { span, hashes, crcs }: &Full) -> Result<(), Error> {
    let mut lines = SegmentLines::open_draft(draft, *span)?;
    for (appended, first) in crcs.iter().zip(span.entries().step_by(FRAME_ENTRIES as usize)) {
        let mut read = crc32fast::Hasher::new();
        for _ in 0..FRAME_ENTRIES {
            add_to_crc(&mut read, lines.next_line()?);
        }
        if Some(read.finalize()) != *appended {
            let plain = layout::plain(dir, span.first);
            return Err(Error::damaged(&plain, span.frame_around(first), "the lines are not those appended"));
        }
    }
    if !lines.is_sealed_with(hashes)? {
        return Err(Error::damaged(draft, span.entries(), "the file does not match its CRC"));
    }
    Ok(())
}
