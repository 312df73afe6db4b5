//! The state with the history that deciding needs: all that an audit or a dry run keeps.

use std::sync::Arc;

use hourbook_rules::{
    Command, Decision, Entry, Recalled, Refusal, Request, State, apply, credit::settling::Backlog, decide_again,
    limits::Limits, runs::Run,
};
use hourbook_types::{Instant, RunRecord};

use crate::{
    Error,
    views::{History, Store, listings::Trace},
};

const ENTRIES_BETWEEN_SPILLS: usize = 4_096;
/// Of pages that a scratch store has yet to be given.
const MAX_UNSPILT_BYTES: usize = 32 << 20;

pub type Outcome = Result<Decision, Refusal>;

/// A clone shares nearly everything, and neither sees what the other does from then on.
#[derive(Clone)]
pub(crate) struct Decider {
    pub state: Arc<State>,
    pub history: History,
    pub store: Store,
    backlog: Backlog,
}

impl Decider {
    pub fn new(state: State, store: Store) -> Self {
        Self { state: Arc::new(state), history: History::default(), store, backlog: Backlog::default() }
    }

    /// `state` is this decider's, or what that will be by the request's turn.
    pub fn recall(&mut self, state: Option<&State>, request: &Request, now: Instant) -> Result<Recalled, Error> {
        let (state, mut recalled) = (state.unwrap_or(&self.state), self.history.recall(&self.store, request)?);
        if let Command::Settle { account, through } = &request.command {
            recalled.earliest = Some(self.backlog.earliest(state, account, *through, now).map(Box::new));
        }
        Ok(recalled)
    }

    /// Decides a new command, against `state` if that is given.
    pub fn decide(
        &mut self,
        state: Option<&State>,
        request: &Request,
        now: Instant,
        limits: &Limits,
    ) -> Result<Outcome, Error> {
        let changed = self.route(request)?.or_else(|| respelt(state.unwrap_or(&self.state), request));
        let request = changed.as_ref().unwrap_or(request);
        let recalled = self.recall(state, request, now)?;
        Ok(limits.take(state.unwrap_or(&self.state), &recalled, request, now))
    }

    /// A new request as `routed` changes its report, if it does.
    fn route(&mut self, request: &Request) -> Result<Option<Request>, Error> {
        let Command::Report(report) = &request.command else { return Ok(None) };
        let with = |report| Request {
            actor: request.actor.clone(),
            source: request.source.clone(),
            command: Command::report(report),
        };
        Ok(self.routed(report)?.map(with))
    }

    /// Of a cluster with several names, a report goes to the one that has its run, or else to the one that stays.
    pub fn routed(&mut self, report: &RunRecord) -> Result<Option<RunRecord>, Error> {
        let Self { state, history, store, .. } = self;
        if state.cluster_aliases.is_empty() {
            return Ok(None);
        }
        let (present, keys) = (state.cluster_named(&report.cluster), Vec::from_iter(report.keys()));
        let former = state.cluster_aliases.iter().filter(|(_, name)| *name == present).map(|(old, _)| old);
        let mut home = present;
        for name in [present].into_iter().chain(former) {
            if !history.runs.recall(store, name, &keys, false)?.reports.is_empty() {
                home = name;
                break;
            }
        }
        Ok((*home != report.cluster).then(|| RunRecord { cluster: home.clone(), ..report.clone() }))
    }

    /// Whether the rules give this entry and, if not, what they do.
    pub fn check(&mut self, stored: &Entry) -> Result<Result<(), Box<Outcome>>, Error> {
        let request = stored.request();
        let recalled = self.recall(None, &request, stored.recorded_at)?;
        let outcome = decide_again(&self.state, &recalled, &request, stored);
        Ok(if gives(&outcome, stored) { Ok(()) } else { Err(Box::new(outcome)) })
    }

    pub fn record(&mut self, entry: &Entry) -> Result<Trace, Error> {
        let mended = self.take_in(entry)?;
        Ok(Trace::of(&self.state, entry, mended))
    }

    /// As `record`, over a scratch store and for no listings.
    pub fn step(&mut self, entry: &Entry) -> Result<(), Error> {
        self.take_in(entry)?;
        let Self { history, store, .. } = self;
        if entry.seq.is_multiple_of(store.cache_share(ENTRIES_BETWEEN_SPILLS).max(1) as u64)
            && history.unsaved().iter().map(|pages| pages.bytes()).sum::<usize>() > store.cache_share(MAX_UNSPILT_BYTES)
        {
            let (mut staged, mut spilt) = (store.staging()?, history.clone());
            spilt.unsaved().iter().try_for_each(|pages| pages.stage(&mut staged))?;
            store.commit(staged, None::<&()>)?;
            history.unsaved().into_iter().zip(spilt.unsaved()).for_each(|(pages, spilt)| pages.forget(spilt));
        }
        Ok(())
    }

    /// Returns the runs that the entry took back.
    fn take_in(&mut self, entry: &Entry) -> Result<Vec<Run>, Error> {
        apply(Arc::make_mut(&mut self.state), entry);
        let mended = self.history.record(&self.store, entry)?;
        self.history.keep_books(&self.store, &self.state, entry).map(|()| mended)
    }
}

pub(crate) fn gives(outcome: &Outcome, entry: &Entry) -> bool {
    matches!(outcome, Ok(Decision::Append(expected)) if expected == entry)
}

/// A new request with the login that the ledger knows its person by, if it gives another.
pub(crate) fn respelt(state: &State, request: &Request) -> Option<Request> {
    let spelling = request.command.login().map(|login| state.spelling_of(login));
    let spelling = spelling.filter(|spelling| Some(spelling) != request.command.login())?;
    let mut request = request.clone();
    *request.command.login_mut()? = spelling;
    Some(request)
}
