//! An answer as HTTP.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use axum::{
    body::{Body, Bytes, HttpBody},
    http::{HeaderValue, header},
    response::{AppendHeaders, IntoResponse, Response},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use hourbook_api::{Content, File};
use hourbook_app::{Error, Result, service::Place};
use hyper::body::{Frame, SizeHint};

use crate::connections::{Busy, Connection};

/// A stream that fails before its first chunk is answered with the cause. Later it can only fail the connection.
pub async fn send_file(File { media_type, name, mut headers, content }: File, place: Arc<Place>) -> Result<Response> {
    let content = match content {
        Content::Whole(bytes) => Body::from(bytes),
        Content::Stream(mut chunks) => {
            let first = chunks.try_next().await;
            let first = first.map_err(|cause| Error::internal(format!("the export failed: {cause}")))?;
            let rest = first.is_some().then_some(chunks);
            let chunks = stream::iter(first.map(Ok)).chain(stream::iter(rest).flatten());
            Body::from_stream(chunks.inspect_err(|cause| tracing::error!(%cause, "an export broke off")))
        }
    };
    headers.extend(name.map(|name| ("content-disposition", format!("attachment; filename=\"{name}\""))));
    let body = Body::new(Placed { content, place: Arc::new((place, Connection::keep_busy())) });
    Ok(([(header::CONTENT_TYPE, HeaderValue::from_static(media_type))], AppendHeaders(headers), body).into_response())
}

/// A body keeps its place, and so does each of its pieces, which may wait to be sent after the body is dropped.
struct Placed<T> {
    content: T,
    place: Arc<(Arc<Place>, Option<Busy>)>,
}

impl AsRef<[u8]> for Placed<Bytes> {
    fn as_ref(&self) -> &[u8] {
        &self.content
    }
}

impl HttpBody for Placed<Body> {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = Pin::new(&mut self.content).poll_frame(context);
        frame.map_ok(|frame| frame.map_data(|content| Bytes::from_owner(Placed { content, place: self.place.clone() })))
    }

    fn is_end_stream(&self) -> bool {
        self.content.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.content.size_hint()
    }
}
