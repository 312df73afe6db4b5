//! Checkpoints, their keys, and the auditor's report.

use std::cmp::Reverse;

use std::{ops::ControlFlow, sync::Arc};

use hourbook_api::{self as api, KeptCheckpoint, SignedCheckpoint, Stated, VerifierKey};
use hourbook_engine::Engine;
use hourbook_proofs::Checkpoint;
use hourbook_reports::interventions::intervention;
use hourbook_rules::{Command, days_between};
use hourbook_rules::{EntryKind, State, apply};
use hourbook_types::Digest;

use super::checkpoints;
use crate::{ADMINS, Audience, BOOKKEEPERS, Call, EVERYONE, Error, Load, Result, UseCase, try_map};

/// The size of the checkpoint that was asked for, which must cover entry `seq`.
pub(super) fn checked_size(engine: &Engine, asked: Option<u64>, seq: u64) -> Result<u64> {
    let max = engine.head().size;
    match asked.unwrap_or(max) {
        size if !(1..=max).contains(&size) => Err(Error::field("size", format!("give 1 to {max}, the journal's size"))),
        size if size < seq => Err(Error::field("size", format!("give at least {seq}, to cover that entry"))),
        size => Ok(size),
    }
}

impl UseCase for api::GetCheckpoint {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let (head, note) = checkpoints::signed(call, checked_size(&call.engine, self.size, 1)?)?;
        Ok(SignedCheckpoint { size: head.size, root: Digest(head.root.0), note })
    }
}

impl UseCase for api::ListCheckpoints {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let newest_first = checkpoints::kept_sizes(&call.engine)?.into_iter().rev().map(|size| (Reverse(size), size));
        try_map(call.window()?.page_of_all(call.state().seq, newest_first), |size| kept_checkpoint(&call.engine, size))
    }
}

fn kept_checkpoint(engine: &Engine, size: u64) -> Result<KeptCheckpoint> {
    let note = checkpoints::kept(engine, size)?.unwrap_or_default();
    let head = Checkpoint::unverified(&note).ok().map(|checkpoint| checkpoint.head);
    Ok(KeptCheckpoint {
        size,
        root: head.map(|head| Digest(head.root.0)),
        note,
        matches: head == Some(engine.head_at(size)?),
        closed_before: engine.state().months.closes.iter().find(|(_, close)| **close == size).map(|(day, _)| *day),
    })
}

impl UseCase for api::ListKeys {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let keys = checkpoints::verifier_keys(call)?;
        let newest = keys.keys().next_back().copied();
        let key = |since, key| VerifierKey { key, since, current: Some(since) == newest };
        let listed = keys.into_iter().map(|(since, text)| (since, key(since, text.to_string())));
        Ok(call.window()?.page_of_all(call.state().seq, listed))
    }
}

impl UseCase for api::RotateKey {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        if call.options.dry_run {
            call.engine.check_writes()?;
            let since = call.state().seq + 1;
            return Ok(Stated { seq: since - 1, value: VerifierKey { key: String::new(), since, current: false } });
        }
        let actor = call.caller.actor.clone();
        let (since, key) = checkpoints::rotate(call, actor, call.idempotency_key.clone(), self.rotation.reason)?;
        Ok(Stated { seq: since, value: VerifierKey { key: key.to_string(), since, current: true } })
    }
}

impl UseCase for api::ListInterventions {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Journal;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let window = call.window()?;
        let days = days_between(self.from, self.to)?;
        // Of the state, only the tokens must be as they were then.
        let (mut state, mut found) = (State { tokens: Arc::default(), ..State::clone(&call.state()) }, Vec::new());
        let seq = call.engine.each_by_hand(window.after.unwrap_or(0), |entry| {
            state.seq = entry.seq;
            if entry.kind == EntryKind::Token {
                apply(&mut state, entry);
            }
            let reversed =
                if let Command::Reverse { entry, .. } = entry.facts { Some(call.engine.entry(entry)?) } else { None };
            if window.is_ahead(&entry.seq)
                && let Some(one) = intervention(&state, entry, reversed.as_ref())
                && (days.contains(&one.effective) || days.contains(&state.calendar.day_of(one.recorded_at)))
            {
                found.push((entry.seq, one));
            }
            Ok(if found.len() < window.wanted() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok(window.page(seq, found))
    }
}
