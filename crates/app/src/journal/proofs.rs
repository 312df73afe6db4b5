//! Proofs against a checkpoint, and which entries a researcher may have one of.

use hourbook_api::{self as api, ConsistencyProof, InclusionProof};
use hourbook_proofs::{Hash, prove_consistency, prove_inclusion};
use hourbook_rules::{Concern, Entry, State};
use hourbook_types::{AccountName, Digest, RunRecord, Text};

use super::{audit::checked_size, checkpoints, entries::check_exists};
use crate::{Audience, BOOKKEEPERS, Call, EVERYONE, Error, Result, Scope, UseCase, and_people};

// It shows a whole entry, which not every role may read.
impl UseCase for api::ProveInclusion {
    const AUDIENCE: Audience = and_people(BOOKKEEPERS.roles);

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { seq, size } = self;
        let engine = &call.engine;
        let exists = check_exists(engine, seq);
        if let scope @ Scope::Own { user, .. } = call.scope()
            && !(exists.is_ok() && is_own(&call.state(), scope, user, &engine.entry(seq)?))
        {
            let remedy = "`hourbook explain JOB` names the entry of a job of yours";
            return Err(Error::not_found(format!("you have no entry {seq}; {remedy}")));
        }
        exists?;
        let size = checked_size(engine, size, seq)?;
        Ok(InclusionProof {
            entry: seq,
            line: String::from_utf8(engine.line(seq)?).map_err(Error::internal)?,
            hashes: digests(prove_inclusion(seq, size, |entries| engine.root_over(entries))?),
            checkpoint: checkpoints::signed(call, size)?.1,
        })
    }
}

impl UseCase for api::ProveConsistency {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        check_exists(&call.engine, self.seq)?;
        let size = checked_size(&call.engine, self.size, self.seq)?;
        let hashes = digests(prove_consistency(self.seq, size, |entries| call.engine.root_over(entries))?);
        Ok(ConsistencyProof { old_size: self.seq, hashes, checkpoint: checkpoints::signed(call, size)?.1 })
    }
}

fn digests(hashes: Vec<Hash>) -> Vec<Digest> {
    hashes.into_iter().map(|hash| Digest(hash.0)).collect()
}

/// A proof shows the whole line, so every account and run in it must be the caller's to see.
fn is_own(state: &State, scope: &Scope, user: &Text, entry: &Entry) -> bool {
    let covers = |name: &AccountName| scope.check_account(state, name).is_ok();
    match entry.facts.outline().concern {
        Concern::Centre => false,
        Concern::Accounts(mentioned) => {
            entry.accounts().next().is_some() && entry.accounts().chain(mentioned).all(covers)
        }
        Concern::Runs => {
            let runs: Vec<&RunRecord> = entry.report().into_iter().chain(entry.runs().map(|(run, _)| run)).collect();
            let is_seen = |name: &AccountName| covers(name) || runs.iter().any(|run| run.account_or_none() == name);
            !runs.is_empty()
                && runs.iter().all(|run| {
                    covers(run.account_or_none()) || run.user.iter().any(|login| *state.person(login) == *user)
                })
                && entry.accounts().all(is_seen)
        }
    }
}
