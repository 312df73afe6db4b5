//! One thread reads lines, a second parses them, and the caller's takes the entries in.

use std::{ops::Range, panic::resume_unwind};

use crossbeam_channel::{Receiver, Sender, bounded};
use hourbook_journal::{Lines, MAX_LINE_BYTES, Reader};
use hourbook_rules::{Entry, NEWEST, bounds, v1};
use hourbook_types::spelling::abridged;

use crate::{Error, run_lines};

const CHUNK_ENTRIES: usize = 256;
const CHUNK_BYTES: usize = 256 << 10;
/// Enough that a thread rarely waits while three share two cores.
const WAITING_CHUNKS: usize = 16;

struct Chunk {
    bytes: Vec<u8>,
    lines: Vec<Range<usize>>,
}

/// Lines one after another, and each entry with the place of its own.
type Parsed = (Vec<u8>, Vec<(Entry, Range<usize>)>);

/// `read` appends the next line to a buffer, or says that there is none. The first must be entry `after + 1`.
/// An error comes only once every entry before it has been taken.
pub(crate) fn replay(
    after: u64,
    read: impl FnMut(&mut Vec<u8>) -> Result<bool, Error> + Send,
    mut take: impl FnMut(Vec<Entry>) -> Result<(), Error>,
) -> Result<(), Error> {
    std::thread::scope(|scope| {
        let ((chunks, unparsed), (entries, parsed)) = (bounded(2), bounded(WAITING_CHUNKS));
        let reader = scope.spawn(move || read_chunks(read, &chunks));
        let parser = scope.spawn(move || parse_chunks(after, unparsed, &entries));
        parsed.into_iter().try_for_each(&mut take)?;
        [parser, reader].into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

/// Gives `each` these entries, which are in order, with their lines. If they are many, another thread reads ahead.
pub(crate) fn read_some<E: From<Error>>(
    journal: &Reader,
    seqs: &[u64],
    mut each: impl FnMut(&Entry, &[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut lines = journal.lines(1..=u64::MAX);
    let mut read = move |seqs: &[u64]| {
        let (mut bytes, mut entries) = (Vec::new(), Vec::with_capacity(seqs.len()));
        for seq in seqs {
            let line = lines.line_at(*seq)?;
            entries.push((parse(*seq, line)?, bytes.len()..bytes.len() + line.len()));
            bytes.extend_from_slice(line);
        }
        Ok::<_, Error>((bytes, entries))
    };
    let mut take = |chunk: Result<Parsed, Error>| {
        let (bytes, entries) = chunk?;
        entries.into_iter().try_for_each(|(entry, line)| each(&entry, &bytes[line]))
    };
    if seqs.len() <= CHUNK_ENTRIES {
        return take(read(seqs));
    }
    std::thread::scope(|scope| {
        let (chunks, parsed) = bounded(2);
        scope.spawn(move || seqs.chunks(CHUNK_ENTRIES).try_for_each(|seqs| chunks.send(read(seqs)).ok()));
        parsed.into_iter().try_for_each(take)
    })
}

/// A `read` for [`replay`].
pub(crate) fn stored(mut lines: Lines) -> impl FnMut(&mut Vec<u8>) -> Result<bool, Error> + Send {
    move |line| Ok(lines.next_line()?.map(|next| line.extend_from_slice(next)).is_some())
}

fn read_chunks(mut read: impl FnMut(&mut Vec<u8>) -> Result<bool, Error>, chunks: &Sender<Chunk>) -> Result<(), Error> {
    loop {
        let mut chunk = Chunk { bytes: Vec::with_capacity(CHUNK_BYTES), lines: Vec::with_capacity(CHUNK_ENTRIES) };
        let mut more = Ok(true);
        while matches!(more, Ok(true)) && chunk.lines.len() < CHUNK_ENTRIES && chunk.bytes.len() < CHUNK_BYTES {
            let start = chunk.bytes.len();
            more = read(&mut chunk.bytes);
            chunk.lines.extend(matches!(more, Ok(true)).then_some(start..chunk.bytes.len()));
        }
        // The parser refuses a line that long, and more of them would only fill the memory.
        let is_too_long = chunk.lines.last().is_some_and(|line| line.len() > MAX_LINE_BYTES);
        if chunks.send(chunk).is_err() || is_too_long || !more? {
            return Ok(());
        }
    }
}

fn parse_chunks(after: u64, chunks: Receiver<Chunk>, parsed: &Sender<Vec<Entry>>) -> Result<(), Error> {
    let mut seqs = after + 1..;
    for Chunk { bytes, lines } in chunks {
        let mut entries = Vec::with_capacity(lines.len());
        let mut lines = lines.into_iter().zip(seqs.by_ref());
        let sound = lines.try_for_each(|(line, seq)| parse(seq, &bytes[line]).map(|entry| entries.push(entry)));
        if parsed.send(entries).is_err() {
            break;
        }
        sound?;
    }
    Ok(())
}

/// Reads only the version, since the rest of a later release's entry may be beyond this one.
pub(crate) fn check_known(seq: u64, line: &[u8], known: u8) -> Result<(), Error> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        v: u8,
    }
    match serde_json::from_slice(line) {
        Ok(Versioned { v }) if v > known => Err(Error::NewerRules { seq, found: v, known }),
        _ => Ok(()),
    }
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
    let parsed = run_lines::read(text).map_or_else(|| serde_json::from_str::<Entry>(text), Ok);
    if !parsed.as_ref().is_ok_and(|entry| entry.v <= NEWEST) {
        check_known(seq, line, NEWEST)?;
    }
    let entry = parsed.map_err(|cause| unreadable(abridged(&cause.to_string())))?;
    if entry.v < v1::VERSION {
        return Err(unreadable(format!("the rules never had a version {}", entry.v)));
    }
    if entry.seq != seq {
        return Err(unreadable(format!("entry {} stands in its place", entry.seq)));
    }
    bounds::check(&entry).map_err(|refusal| unreadable(refusal.to_string()))?;
    Ok(entry)
}

pub(crate) fn write_entry(entry: &Entry, line: &mut Vec<u8>) {
    if !run_lines::write(entry, line) {
        serde_json::to_writer(line, entry).expect("every entry has a JSON form");
    }
}
