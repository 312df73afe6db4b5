//! Takes dumps into the scratch folder and books them.

mod form;

use std::sync::{Arc, atomic::Ordering};

use axum::{
    Json,
    extract::{DefaultBodyLimit, State},
    http::StatusCode,
};
use hourbook_api::{
    Page,
    imports::{Dumps, ImportOptions, ImportProgress, Imported, MAX_UPLOAD_BYTES},
};
use hourbook_app::{
    import::{Dump, import},
    intake::Progress,
    service::Service,
};
use hourbook_types::name::Text;
use tokio::io::{AsyncWriteExt, BufWriter};
use utoipa_axum::routes;

use self::form::Form;
use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Author, Query},
    },
    problem::Problem,
};

const MAX_FILES: usize = 5_000;
const SPOOL_BUFFER_BYTES: usize = 1 << 20;
/// How much may be spooled between two looks at the disk's free space.
const ROOM_CHECK_BYTES: u64 = 32 << 20;
/// Twice the journal's own reserve, so that an upload never stops the Kafka feed.
const SPOOL_RESERVE_BYTES: u64 = 512 << 20;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_imports, import_dumps)).layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES as usize))
}

/// The imports that are under way.
#[utoipa::path(get, path = "/v1/imports", tag = "feeds", responses((status = OK, body = Page<ImportProgress>)))]
async fn list_imports(State(service): Shared) -> Json<Page<ImportProgress>> {
    let items = service.imports.lock().iter().filter_map(|progress| progress.now.lock().clone()).collect();
    Json(Page { seq: service.engine.state().seq, items, next: None })
}

/// Books sacct text, sacct JSON or saved messages. Safe to repeat: a run is charged once.
#[utoipa::path(post, path = "/v1/imports", tag = "feeds", params(ImportOptions), request_body(content = Dumps, content_type = "multipart/form-data"), responses((status = OK, body = Imported)))]
async fn import_dumps(
    State(service): Shared,
    author: Author,
    Query((options,)): Query<(ImportOptions,)>,
    form: Form,
) -> Result<Json<Imported>, Problem> {
    let busy = |_| Problem::new(StatusCode::TOO_MANY_REQUESTS, "16 imports are under way or waiting; try again later");
    let _place = service.upload_places.try_acquire().map_err(busy)?;
    let spool = spool(&service, form).await?;
    let turn = service.import_turns.clone().acquire_owned().await.map_err(Problem::internal)?;
    let waiting = Waiting(Arc::default());
    let progress = waiting.0.clone();
    blocking(service.clone(), move |service| {
        let _turn = turn;
        Ok(Json(import(service, author.actor, &spool, options, &progress)?))
    })
    .await
}

/// Stops the import after the batches under way if the caller goes away.
struct Waiting(Arc<Progress>);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.abandoned.store(true, Ordering::Relaxed);
    }
}

/// One file holds all the dumps, and has no name, so nothing is left of it however the process ends.
async fn spool(service: &Service, Form { mut parts, held }: Form) -> Result<Vec<Dump>, Problem> {
    let scratch = service.engine.folder().scratch();
    let file = Arc::new(tempfile::tempfile_in(&scratch).map_err(Problem::internal)?);
    let mut writer = BufWriter::with_capacity(
        SPOOL_BUFFER_BYTES,
        tokio::fs::File::from_std(file.try_clone().map_err(Problem::internal)?),
    );
    let (mut dumps, mut written, mut checked) = (Vec::new(), 0, 0);
    while let Some(mut part) = held.release(parts.next_field().await)? {
        if part.name() != Some("file") {
            return Err(Problem::field("file", "every part of the form must be named file; options go in the query"));
        }
        if dumps.len() == MAX_FILES {
            return Err(Problem::field("file", "an import takes 5,000 files at most; split it"));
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
            writer.write_all(&chunk).await.map_err(Problem::internal)?;
        }
        dumps.push(Dump { name, spool: file.clone(), bytes: start..written });
    }
    writer.flush().await.map_err(Problem::internal)?;
    if dumps.is_empty() { Err(Problem::field("file", "the form holds no file")) } else { Ok(dumps) }
}
