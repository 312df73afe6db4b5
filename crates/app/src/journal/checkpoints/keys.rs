//! The signing key, which lies beside the journal and never in it.
//!
//! A rotation syncs the new key as `signing.key.next`, appends its entry, and only then replaces `signing.key`.
//! Wherever it is cut short, the journal says which of the two stands, and the next use finishes the job.

use std::{collections::BTreeMap, fs, path::PathBuf};

use hourbook_engine::{Engine, Error, Folder, Role, files, read_if_there};
use hourbook_proofs::{Checkpoint, SigningKey};
use hourbook_rules::{Command, Refusal, Request, Source};
use hourbook_types::Text;
use uuid::Uuid;

use super::{keep, kept_sizes};
use crate::Service;

fn present_file(folder: &Folder) -> PathBuf {
    folder.path().join(files::SIGNING_KEY)
}

fn next_file(folder: &Folder) -> PathBuf {
    folder.path().join(files::NEXT_SIGNING_KEY)
}

/// A damaged key is as good as a lost one.
fn read(path: PathBuf) -> Result<Option<SigningKey>, Error> {
    Ok(read_if_there(&path)?.and_then(|text| SigningKey::from_secret_text(&text).ok()))
}

fn make(folder: &Folder, path: PathBuf, ledger: Uuid) -> Result<SigningKey, Error> {
    let key = SigningKey::generate(&Checkpoint::origin_of(ledger));
    folder.keep(&path, key.to_secret_text().as_bytes()).map(|()| key)
}

pub fn make_first_key(folder: &Folder, ledger: Uuid) -> Result<SigningKey, Error> {
    make(folder, present_file(folder), ledger)
}

pub(super) fn current(service: &Service) -> Result<SigningKey, Error> {
    let _turn = service.key_turn.lock();
    load(&service.engine)?.ok_or_else(|| {
        let cause = match service.engine.role() {
            Role::Writer | Role::Promoted => {
                "signing.key in the data folder is lost, damaged or retired; restore it from a backup, or make a new \
                 one with `hourbook audit rotate-key --reason TEXT`"
            }
            Role::Standby { .. } => "this standby lacks the signing key; copy signing.key from the machine that has it",
            Role::Follower | Role::Restored | Role::Retired { .. } => {
                "this copy of the ledger lacks the signing key; ask the writer"
            }
        };
        Refusal::Conflict(cause.into()).into()
    })
}

/// `None` if the key in use is lost. The caller has the key's turn.
fn load(engine: &Engine) -> Result<Option<SigningKey>, Error> {
    let (folder, state) = (engine.folder(), engine.state());
    let present = read(present_file(folder))?;
    let Some((since, named)) = state.keys.last_key_value() else {
        // A copy of the ledger lacks a key that its first writer did have.
        let never_had_one =
            engine.role() == Role::Writer && !present_file(folder).exists() && kept_sizes(engine)?.is_empty();
        return if never_had_one { make_first_key(folder, state.ledger).map(Some) } else { Ok(present) };
    };
    let is_named = |key: &SigningKey| key.verifier() == named.as_str();
    let Some(next) = read(next_file(folder))?.filter(is_named) else { return Ok(present.filter(is_named)) };
    if !present.as_ref().is_some_and(is_named) {
        // By signing the entry that names the new key, the old one vouches for it.
        keep(engine, *since, &present.iter().chain([&next]).collect::<Vec<_>>())?;
        folder.keep(&present_file(folder), next.to_secret_text().as_bytes())?;
    }
    fs::remove_file(next_file(folder)).map_err(|cause| Error::Io { path: next_file(folder), cause })?;
    Ok(Some(next))
}

/// Every key that has signed, by the entry from which it did.
pub fn verifier_keys(service: &Service) -> Result<BTreeMap<u64, Text>, Error> {
    let journaled = service.engine.state().keys.clone();
    Ok(if journaled.is_empty() { [(1, Text::fitted(current(service)?.verifier()))].into() } else { journaled })
}

/// Returns the new key's entry and its public half.
pub fn rotate(
    service: &Service,
    actor: Text,
    idempotency_key: Option<Text>,
    reason: Text,
) -> Result<(u64, Text), Error> {
    let (engine, _turn) = (&service.engine, service.key_turn.lock());
    let (present, state) = (load(engine)?, engine.state());
    let retired = state.keys.values().next_back().cloned().or(present.map(|key| Text::fitted(key.verifier())));
    let key = Text::fitted(make(engine.folder(), next_file(engine.folder()), state.ledger)?.verifier());
    let command = Command::RotateKey { retired, key: key.clone(), reason };
    let answer = engine.command(Request { actor, source: idempotency_key.map(Source::Key), command })?;
    load(engine)?;
    Ok((answer.value.appended().map_or(answer.seq, |entry| entry.seq), key))
}
