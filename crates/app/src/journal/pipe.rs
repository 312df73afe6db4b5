//! From a thread that writes to a stream, no faster than its reader takes it.

use std::{
    io::{self, ErrorKind, Write},
    mem,
    sync::mpsc::{self, RecvTimeoutError},
    time::Duration,
};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use tokio::sync::{
    OwnedSemaphorePermit,
    mpsc::{UnboundedSender, unbounded_channel},
};

pub const CHUNK_BYTES: usize = 256 << 10;
const MAX_CHUNKS_WAITING: usize = 4;

/// A stream is whole only once it has had `End`, so a writer that panics cannot pass for one that finished.
enum Piece {
    Chunk(Vec<u8>),
    End,
    Failed(String),
}

pub struct Pipe {
    chunk: Vec<u8>,
    pieces: UnboundedSender<Piece>,
    /// Bounds `pieces`: a chunk needs one, and the reader gives it back. Tokio's own channel cannot stop waiting without
    /// the runtime, which may be gone.
    tickets: mpsc::Receiver<()>,
    timeout: Duration,
}

/// For a writer that may work for a long time without writing.
pub struct Reader(UnboundedSender<Piece>);

impl Reader {
    pub fn check(&self) -> io::Result<()> {
        if self.0.is_closed() { Err(reader_left()) } else { Ok(()) }
    }
}

fn reader_left() -> io::Error {
    io::Error::new(ErrorKind::BrokenPipe, "its reader left")
}

impl Pipe {
    pub fn reader(&self) -> Reader {
        Reader(self.pieces.clone())
    }

    fn send(&mut self) -> io::Result<()> {
        self.tickets.recv_timeout(self.timeout).map_err(|cause| match cause {
            RecvTimeoutError::Timeout => {
                // Whatever still writes as it is dropped must not wait as long again.
                let waited = mem::take(&mut self.timeout);
                io::Error::new(ErrorKind::TimedOut, format!("its reader took nothing for {waited:?}"))
            }
            RecvTimeoutError::Disconnected => reader_left(),
        })?;
        self.pieces.send(Piece::Chunk(mem::take(&mut self.chunk))).map_err(|_| reader_left())
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() == CHUNK_BYTES {
            self.send()?;
        }
        let taken = bytes.len().min(CHUNK_BYTES - self.chunk.len());
        self.chunk.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.chunk.is_empty() { Ok(()) } else { self.send() }
    }
}

/// Runs `work` on a thread of its own, which keeps `place` until it ends.
pub fn stream(
    place: OwnedSemaphorePermit,
    timeout: Duration,
    work: impl FnOnce(&mut Pipe) -> anyhow::Result<()> + Send + 'static,
) -> io::Result<BoxStream<'static, io::Result<Vec<u8>>>> {
    let ((pieces, mut received), (give_ticket, tickets)) = (unbounded_channel(), mpsc::channel());
    (0..MAX_CHUNKS_WAITING).for_each(|_| _ = give_ticket.send(()));
    let mut pipe = Pipe { chunk: Vec::new(), pieces, tickets, timeout };
    let write = move || {
        hourbook_engine::give_way();
        let done = work(&mut pipe).and_then(|()| Ok(pipe.flush()?));
        drop(place);
        _ = pipe.pieces.send(done.map_or_else(|error| Piece::Failed(format!("{error:#}")), |()| Piece::End));
    };
    std::thread::Builder::new().name("export".into()).spawn(write)?;

    let panicked = || Piece::Failed("its thread ended early; see that TMPDIR has room, and the service's log".into());
    let chunks = stream::poll_fn(move |context| {
        received.poll_recv(context).map(|piece| match piece.unwrap_or_else(panicked) {
            Piece::Chunk(chunk) => {
                _ = give_ticket.send(());
                Some(Ok(chunk))
            }
            Piece::End => None,
            Piece::Failed(cause) => Some(Err(io::Error::other(cause))),
        })
    });
    Ok(chunks.boxed())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use futures_util::TryStreamExt;
    use tokio::sync::Semaphore;

    use super::*;

    const NEVER: Duration = Duration::from_secs(3_600);

    /// The stream, and the one place that its writer has.
    fn start(
        timeout: Duration,
        work: impl FnOnce(&mut Pipe) -> anyhow::Result<()> + Send + 'static,
    ) -> (BoxStream<'static, io::Result<Vec<u8>>>, Arc<Semaphore>) {
        let places = Arc::new(Semaphore::new(1));
        (stream(places.clone().try_acquire_owned().unwrap(), timeout, work).unwrap(), places)
    }

    fn endless(pipe: &mut Pipe) -> anyhow::Result<()> {
        loop {
            pipe.write_all(&[0; 4_096])?;
        }
    }

    #[tokio::test]
    async fn a_stalled_reader_loses_its_thread_and_gets_an_error() {
        let (body, places) = start(Duration::ZERO, endless);
        let _freed = places.acquire().await.unwrap();
        let error = body.take(MAX_CHUNKS_WAITING + 1).try_concat().await.unwrap_err();
        assert!(error.to_string().contains("took nothing"), "{error}");
    }

    #[tokio::test]
    async fn a_place_is_kept_until_the_reader_leaves() {
        let (body, places) = start(NEVER, endless);
        assert!(places.try_acquire().is_err());
        drop(body);
        let _freed = places.acquire().await.unwrap();
    }

    #[tokio::test]
    async fn only_a_writer_that_finishes_gives_a_whole_body() {
        let bytes = 10 * CHUNK_BYTES + 1;
        let (whole, _) = start(NEVER, move |pipe| Ok(pipe.write_all(&vec![7; bytes])?));
        assert_eq!(whole.try_concat().await.unwrap(), vec![7; bytes]);
        let (cut, _) = start(NEVER, move |pipe| {
            pipe.write_all(&vec![7; bytes])?;
            panic!("as a library does when its disk is full")
        });
        assert!(cut.try_concat().await.is_err());
    }
}
