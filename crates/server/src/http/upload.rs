//! Takes an upload's files into the scratch folder, in bounded memory.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    task::Context,
};

use axum::{
    body::Body,
    extract::{FromRequest, Multipart, Request, multipart::MultipartError},
    http::{StatusCode, header::CONTENT_LENGTH},
};
use futures_util::{StreamExt, stream};
use hourbook_api::{ErrorCode, MAX_UPLOAD_BYTES};
use hourbook_app::{Dump, Error, Result, service::Service};
use hourbook_types::Text;
use parking_lot::Mutex;
use tokio::io::{AsyncWriteExt, BufWriter};

const MAX_FILES: usize = 5_000;
const SPOOL_BUFFER_BYTES: usize = 1 << 20;
/// How much may be spooled between two looks at the disk's free space.
const ROOM_CHECK_BYTES: u64 = 32 << 20;
/// Twice the journal's own reserve, so that an upload never stops the Kafka feed.
const SPOOL_RESERVE_BYTES: u64 = 512 << 20;
/// Several times what a connection hands over at once.
const MAX_HELD_BYTES: usize = 4 << 20;

/// One file holds all the dumps, and has no name, so nothing is left of it however the process ends.
pub async fn spool(service: &Service, request: Request) -> Result<Vec<Dump>> {
    let stated_bytes = request.headers().get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
    if stated_bytes > Some(MAX_UPLOAD_BYTES) {
        return Err(too_long());
    }
    let held = Held::default();
    let (head, body) = request.into_parts();
    let chunks = Arc::new(Mutex::new(held.clone().watch(body).into_data_stream().fuse()));
    let next = move |context: &mut Context| chunks.lock().poll_next_unpin(context);
    let parts =
        Multipart::from_request(Request::from_parts(head, Body::from_stream(stream::poll_fn(next.clone()))), &()).await;
    let mut parts =
        parts.map_err(|_| Error::new(ErrorCode::WrongMediaType, "send a form, as `curl -F file=@DUMP` does"))?;
    let scratch = service.engine.folder().scratch();
    let file = Arc::new(tempfile::tempfile_in(&scratch).map_err(Error::internal)?);
    let mut writer = BufWriter::with_capacity(
        SPOOL_BUFFER_BYTES,
        tokio::fs::File::from_std(file.try_clone().map_err(Error::internal)?),
    );
    let (mut dumps, mut written, mut checked) = (Vec::new(), 0, 0);
    while let Some(mut part) = held.release(parts.next_field().await)? {
        if part.name() != Some("file") {
            return Err(Error::field("file", "every part of the form must be named file; options go in the query"));
        }
        if dumps.len() == MAX_FILES {
            return Err(Error::field("file", "an import takes 5,000 files at most; split it"));
        }
        // Only the last part of a path, since the name enters the journal.
        let name = Text::fitted(part.file_name().and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or("upload"));
        let start = written;
        while let Some(chunk) = held.release(part.chunk().await)? {
            written += chunk.len() as u64;
            if written - checked > ROOM_CHECK_BYTES {
                if service.engine.folder().free_bytes()? < SPOOL_RESERVE_BYTES {
                    return Err(hourbook_engine::Error::DiskFull.into());
                }
                checked = written;
            }
            writer.write_all(&chunk).await.map_err(Error::internal)?;
        }
        dumps.push(Dump { name, spool: file.clone(), bytes: start..written });
    }
    // The parser stops at the last boundary. A client that is still writing after it would miss the answer.
    let mut rest = stream::poll_fn(next);
    while let Some(Ok(_)) = rest.next().await {}
    writer.flush().await.map_err(Error::internal)?;
    if dumps.is_empty() { Err(Error::field("file", "the form holds no file")) } else { Ok(dumps) }
}

/// What the parser has taken since it last gave anything. It keeps all of that while it looks for the first boundary or
/// the end of a part's headers, and has no limit of its own.
#[derive(Default, Clone)]
struct Held(Arc<AtomicUsize>);

impl Held {
    fn watch(self, body: Body) -> Body {
        Body::from_stream(body.into_data_stream().map(move |chunk| {
            let chunk = chunk?;
            let is_within = self.0.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() <= MAX_HELD_BYTES;
            if is_within { Ok(chunk) } else { Err(axum::Error::new("too much is held")) }
        }))
    }

    /// Every answer of the parser's passes through here.
    fn release<T>(&self, parsed: Result<T, MultipartError>) -> Result<T> {
        let held_bytes = self.0.swap(0, Ordering::Relaxed);
        parsed.map_err(|wrong| match wrong.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_long(),
            _ if held_bytes > MAX_HELD_BYTES => Error::new(
                ErrorCode::BadRequest,
                "no file begins within 4 MiB; check the form's boundary, or send it as `curl -F file=@DUMP` does",
            ),
            _ => Error::new(ErrorCode::BadRequest, format!("the upload is not whole: {}", wrong.body_text())),
        })
    }
}

fn too_long() -> Error {
    Error::new(ErrorCode::TooLarge, "an import may have 16 GiB at most; split it")
}
