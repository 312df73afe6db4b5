//! Signs checkpoints, and keeps some in `checkpoints/`. The journal alone decides what is signed.

mod keys;

use std::path::PathBuf;

use crate::Service;
use hourbook_engine::{Engine, Error, Head, files::CHECKPOINTS, read_if_there};
use hourbook_proofs::{Checkpoint, SigningKey};

pub use self::keys::{make_first_key, rotate, verifier_keys};

/// The note for the first `size` entries: the one that was kept, or else one signed now.
pub fn signed(service: &Service, size: u64) -> Result<(Head, String), Error> {
    let (engine, head) = (&service.engine, service.engine.head_at(size)?);
    let key = keys::current(service)?;
    if let Some(note) = kept(engine, head.size)? {
        if Checkpoint::unverified(&note).is_ok_and(|kept| kept == of(engine, head)) {
            return Ok((head, note));
        }
        let file = path(engine, head.size);
        tracing::warn!(file = %file.display(), "a kept checkpoint does not fit the journal; was that restored from a backup?");
    }
    Ok((head, of(engine, head).sign(&[&key])))
}

/// Keeps a checkpoint of the whole journal, unless it has not grown since the last.
pub fn keep_latest(service: &Service) -> Result<(), Error> {
    keep(&service.engine, service.engine.head().size, &[&keys::current(service)?])
}

/// Keeps a checkpoint at the entry of each close that has none yet.
pub fn keep_closes(service: &Service) -> Result<(), Error> {
    let (engine, state) = (&service.engine, service.engine.state());
    let mut lacking = state.months.closes.values().filter(|close| !path(engine, **close).exists());
    lacking.try_for_each(|close| keep(engine, *close, &[&keys::current(service)?]))
}

/// A file that is there stays: if it no longer fits the journal, it is the evidence of that.
fn keep(engine: &Engine, size: u64, keys: &[&SigningKey]) -> Result<(), Error> {
    if kept(engine, size)?.is_some() {
        return Ok(());
    }
    engine.folder().keep(&path(engine, size), of(engine, engine.head_at(size)?).sign(keys).as_bytes())
}

pub fn kept(engine: &Engine, size: u64) -> Result<Option<String>, Error> {
    read_if_there(&path(engine, size))
}

/// In order.
pub fn kept_sizes(engine: &Engine) -> Result<Vec<u64>, Error> {
    let names = engine.folder().names_in(CHECKPOINTS)?;
    let mut sizes: Vec<u64> = names.iter().filter_map(|name| name.strip_suffix(".note")?.parse().ok()).collect();
    sizes.sort_unstable();
    Ok(sizes)
}

fn of(engine: &Engine, head: Head) -> Checkpoint {
    Checkpoint { origin: Checkpoint::origin_of(engine.state().ledger), head }
}

fn path(engine: &Engine, size: u64) -> PathBuf {
    engine.folder().path().join(CHECKPOINTS).join(format!("{size:012}.note"))
}
