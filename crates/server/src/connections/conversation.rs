//! HTTP on one connection, which ends when its peer keeps it waiting.

use std::{io, pin::pin, sync::Arc};

use axum::Router;
use hourbook_api::ErrorCode;
use hourbook_app::Error;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    sync::watch,
    time::timeout,
};
use tokio_io_timeout::TimeoutWriter;

use super::{Limits, Stream, Tls};
use crate::problem::Problem;

/// Of a request's line and headers.
const MAX_HEAD_BYTES: usize = 128 << 10;
/// The first byte that a TLS client sends.
const HANDSHAKE_RECORD: u8 = 22;

pub(super) struct Conversation {
    pub router: Router,
    pub limits: Limits,
    pub stop: watch::Receiver<bool>,
}

impl Conversation {
    /// A failure is the peer's, and anyone can cause one, so it stays out of the usual log.
    pub async fn hold(self, stream: Stream, tls: Option<Arc<Tls>>) {
        if let Err(error) = self.try_to_hold(stream, tls).await {
            tracing::debug!("a connection broke off: {error:#}");
        }
    }

    async fn try_to_hold(mut self, stream: Stream, tls: Option<Arc<Tls>>) -> anyhow::Result<()> {
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(self.limits.stall_timeout()));
        let mut stream: Stream = Box::pin(stream);
        if let Some(tls) = tls {
            let greeted = tokio::select! {
                greeted = timeout(self.limits.head_timeout(), greet(stream, &tls)) => greeted??,
                _ = self.stop.wait_for(|stop| *stop) => return Ok(()),
            };
            (stream, self.router) = match greeted {
                Greeted::Encrypted(stream) => (stream, self.router),
                Greeted::Plain(stream) => (stream, Router::new().fallback(async || not_encrypted())),
            };
        }
        let mut talk = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.limits.head_timeout())
                .max_header_size(MAX_HEAD_BYTES)
                .serve_connection(TokioIo::new(stream), TowerToHyperService::new(self.router))
        );
        tokio::select! {
            ended = &mut talk => return Ok(ended?),
            _ = self.stop.wait_for(|stop| *stop) => talk.as_mut().graceful_shutdown(),
        }
        Ok(talk.await?)
    }
}

enum Greeted {
    Encrypted(Stream),
    Plain(Stream),
}

async fn greet(stream: Stream, tls: &Tls) -> io::Result<Greeted> {
    let mut stream = BufReader::with_capacity(1, stream);
    if stream.fill_buf().await? == [HANDSHAKE_RECORD] {
        Ok(Greeted::Encrypted(Box::pin(tls.acceptor().accept(stream).await?)))
    } else {
        Ok(Greeted::Plain(Box::pin(stream)))
    }
}

fn not_encrypted() -> Problem {
    Problem(Error::new(ErrorCode::BadRequest, "this service speaks only HTTPS; write its address with https://"))
}
