//! Each caller's share of the service, so that a greedy or slow one holds up only their own requests.

use std::{
    collections::HashMap,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::Request,
    http::StatusCode,
    middleware::Next,
    response::Response,
};
use hourbook_types::name::Text;
use hyper::body::{Frame, SizeHint};
use parking_lot::RwLock;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tower_http::timeout::TimeoutBody;

use crate::{
    connections::{Busy, Connection},
    problem::Problem,
};

/// From admission until the last byte of the answer is sent.
const MAX_REQUESTS: usize = 128;
/// Of those, how many are being worked on. The others wait.
const MAX_TURNS: usize = 4;
/// Each is half of what the service takes from everyone.
const MAX_EXPORTS: usize = 2;
const MAX_IMPORTS: usize = 8;
/// Between two pieces of an upload. `sacct` piped into an import may think for a long time.
const IMPORT_TIMEOUT: Duration = Duration::from_secs(600);

type Turn = Arc<OwnedSemaphorePermit>;

tokio::task_local! {
    static TURN: Turn;
}

/// Work that goes on after its caller hangs up keeps this, or hanging up would earn a fresh turn.
pub(super) fn present_turn() -> Option<Turn> {
    TURN.try_with(Arc::clone).ok()
}

/// By the caller's name in the journal, so all of a person's tokens and sessions have one share.
#[derive(Default)]
pub struct CallerQuotas(RwLock<HashMap<Text, Arc<Share>>>);

impl CallerQuotas {
    pub(super) fn of(&self, actor: &Text) -> Arc<Share> {
        let known = self.0.read().get(actor).cloned();
        known.unwrap_or_else(|| self.0.write().entry(actor.clone()).or_default().clone())
    }
}

pub(super) struct Share {
    requests: Arc<Semaphore>,
    turns: Arc<Semaphore>,
    exports: Arc<Semaphore>,
    imports: Arc<Semaphore>,
}

impl Default for Share {
    fn default() -> Self {
        let [requests, turns, exports, imports] =
            [MAX_REQUESTS, MAX_TURNS, MAX_EXPORTS, MAX_IMPORTS].map(|most| Arc::new(Semaphore::new(most)));
        Self { requests, turns, exports, imports }
    }
}

impl Share {
    /// Fails only for a caller who is past a limit.
    pub async fn answer(&self, route: Option<&str>, mut request: Request, next: Next) -> Result<Response, Problem> {
        let is_import = route == Some("/v1/imports") && !request.method().is_safe();
        let transfer = match route {
            Some("/v1/export") => Some(take(&self.exports, MAX_EXPORTS, "exports")?),
            _ if is_import => Some(take(&self.imports, MAX_IMPORTS, "imports")?),
            _ => None,
        };
        let permits = (take(&self.requests, MAX_REQUESTS, "requests")?, transfer);
        let place = Arc::new(Place { _permits: permits, _busy: Connection::keep_busy() });
        if !request.body().is_end_stream() {
            let timeout = Connection::stall_timeout();
            let timeout = if is_import { timeout.max(IMPORT_TIMEOUT) } else { timeout };
            request = request.map(|body| Body::new(TimeoutBody::new(timeout, body)));
        }
        // Imports take turns among themselves, and would keep their caller from asking how far they have got.
        let response = if is_import { next.run(request).await } else { self.in_turn(next.run(request)).await };
        Ok(response.map(|body| Body::new(Placed { content: body, place })))
    }

    async fn in_turn<T>(&self, work: impl Future<Output = T>) -> T {
        let turn = self.turns.clone().acquire_owned().await.expect("turns are never closed");
        TURN.scope(Arc::new(turn), work).await
    }
}

fn take(places: &Arc<Semaphore>, most: usize, what: &str) -> Result<OwnedSemaphorePermit, Problem> {
    places.clone().try_acquire_owned().map_err(|_| {
        let detail = format!("you have {most} {what} under way, the most for one caller; try again when one has ended");
        Problem::new(StatusCode::TOO_MANY_REQUESTS, detail)
    })
}

struct Place {
    _permits: (OwnedSemaphorePermit, Option<OwnedSemaphorePermit>),
    _busy: Option<Busy>,
}

/// A body keeps its place, and so does each of its pieces, which may wait to be sent after the body is dropped.
struct Placed<T> {
    content: T,
    place: Arc<Place>,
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

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn work_that_its_caller_left_keeps_its_turn() {
        let (share, (finish, finished)) = (Share::default(), std::sync::mpsc::channel::<()>());
        let work = async { crate::http::off_thread(move || finished.recv()).await };
        assert!(share.in_turn(work).now_or_never().is_none());
        assert_eq!(share.turns.available_permits(), MAX_TURNS - 1);
        drop(finish);
        assert!(share.turns.acquire_many(MAX_TURNS as u32).await.is_ok());
    }
}
