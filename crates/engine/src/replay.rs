//! Reads and parses entries on one thread while another takes them in.

use hourbook_core::{
    entry::{Entry, FORMAT},
    limits,
    spelling::abridged,
};
use hourbook_journal::MAX_LINE_BYTES;

use crate::Error;

const CHUNK_ENTRIES: usize = 1_024;

/// `read` appends the next line to an empty buffer, or says that there is none. The first must be entry `after + 1`.
/// An error comes only once every entry before it has been taken.
pub(crate) fn replay(
    after: u64,
    mut read: impl FnMut(&mut Vec<u8>) -> Result<bool, Error> + Send,
    mut take: impl FnMut(Vec<Entry>) -> Result<(), Error>,
) -> Result<(), Error> {
    std::thread::scope(|scope| {
        let (chunks, parsed) = crossbeam_channel::bounded(4);
        let parser = scope.spawn(move || {
            let (mut line, mut seqs) = (Vec::new(), after + 1..);
            loop {
                let mut chunk = Vec::with_capacity(CHUNK_ENTRIES);
                let mut fill = || {
                    for seq in seqs.by_ref().take(CHUNK_ENTRIES) {
                        line.clear();
                        if !read(&mut line)? {
                            return Ok(false);
                        }
                        chunk.push(parse(seq, &line)?);
                    }
                    Ok(true)
                };
                let more: Result<bool, Error> = fill();
                if chunks.send(chunk).is_err() || !more? {
                    return Ok(());
                }
            }
        });
        parsed.into_iter().try_for_each(&mut take)?;
        parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn parse(seq: u64, line: &[u8]) -> Result<Entry, Error> {
    let unreadable = |cause: String| Error::Unreadable { seq, cause };
    if line.len() > MAX_LINE_BYTES {
        return Err(unreadable("its line has over 64 MiB; is it the right file?".into()));
    }
    if line.ends_with(b"\r")
        || [&b"\xEF\xBB\xBF"[..], b"\xFF\xFE", b"\xFE\xFF"].iter().any(|mark| line.starts_with(mark))
    {
        let cause =
            "an editor, a shell or a transfer has given it CRLF or a byte-order mark; export it again, byte for byte";
        return Err(unreadable(cause.into()));
    }
    let text = str::from_utf8(line).map_err(|cause| unreadable(cause.to_string()))?;
    let entry: Entry = serde_json::from_str(text).map_err(|cause| unreadable(abridged(&cause.to_string())))?;
    if entry.v != FORMAT {
        return Err(unreadable(format!("it has format {}, and this release knows only {FORMAT}", entry.v)));
    }
    if entry.seq != seq {
        return Err(unreadable(format!("entry {} stands in its place", entry.seq)));
    }
    limits::check(&entry).map_err(|refusal| unreadable(refusal.to_string()))?;
    Ok(entry)
}
