//! One caller's one request, from the check of their permission to its answer.

use std::{
    any::Any,
    fs,
    ops::{Deref, Range},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use hourbook_api::{ErrorCode, File, Operation, Options, Recorded, Shape, Spec, wire::Output};
use hourbook_engine::Outcome;
use hourbook_rules::{Command, Decision, Entry, Request, Source, State};
use hourbook_types::{Day, Text, Unit};
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::OwnedSemaphorePermit;

pub use crate::service::Load;
use crate::{
    access::{Audience, Caller, scope::Scope},
    error::{Error, Result},
    lists,
    paging::Window,
    service::{Place, Service},
};

/// What an operation does, and who may ask for it.
#[diagnostic::on_unimplemented(
    message = "the operation `{Self}` has no use case",
    note = "implement `UseCase` for it in `crates/app`, in the file of its subject"
)]
pub trait UseCase: Operation + Clone + Sync {
    /// Those whom it admits as people, and not by a role, must be kept to their scope and their powers.
    const AUDIENCE: Audience;
    const LOAD: Load = Load::Blocking;

    /// For one whose load depends on its input.
    fn load(&self) -> Load {
        Self::LOAD
    }

    fn run(self, call: &Call) -> Result<Self::Output>;

    /// The answer in the other format that the operation declares.
    fn file(self, _: &Call) -> Result<File> {
        Err(Error::internal(format!("{} has no file", Self::SPEC.name)))
    }
}

/// A file that was uploaded, as a part of a spool.
pub struct Dump {
    pub name: Text,
    pub spool: Arc<fs::File>,
    pub bytes: Range<u64>,
}

/// A caller who has been admitted to an operation. Only this runs a use case.
pub struct Call {
    pub(crate) service: Arc<Service>,
    spec: &'static Spec,
    pub caller: Caller,
    pub options: Options,
    pub dumps: Vec<Dump>,
    pub(crate) idempotency_key: Option<Text>,
    abandoned: Arc<AtomicBool>,
    /// A front end keeps a clone until the answer's last byte is sent.
    pub place: Arc<Place>,
    /// Work that goes on after its caller hangs up keeps this, or hanging up would earn a fresh turn.
    _turn: Option<OwnedSemaphorePermit>,
}

impl Deref for Call {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.service
    }
}

/// A command's result.
pub(crate) struct Committed {
    pub recorded: Recorded,
    pub entry: Option<Entry>,
    /// After the command. In a dry run it is a scratch copy's.
    pub state: Arc<State>,
}

impl Committed {
    pub fn entered(self, call: &Call) -> hourbook_api::Entered {
        let changed = self.entry.is_some();
        hourbook_api::Entered { recorded: self.recorded, dry_run: call.options.dry_run, changed, warnings: Vec::new() }
    }
}

type Work = Box<dyn FnOnce(&Call) -> Result<Box<dyn Any + Send>> + Send>;

/// Tells the work that its caller has gone.
struct Waiting(Arc<AtomicBool>);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Call {
    /// Waits for the caller's turn. It comes before a body is read, so that few of theirs are in memory at once.
    pub async fn admit(
        service: &Arc<Service>,
        caller: &Caller,
        (spec, audience, load): (&'static Spec, Audience, Load),
    ) -> Result<Self> {
        let caller = audience.admit(caller).map_err(Error::forbidden)?;
        let admitted = service.quotas.admit(&caller.actor, load).await;
        let (place, _turn) = admitted.inspect_err(|_| _ = service.meters.refused_requests.inc())?;
        Ok(Self {
            service: service.clone(),
            spec,
            caller,
            options: Options::default(),
            dumps: Vec::new(),
            idempotency_key: None,
            abandoned: Arc::default(),
            place: Arc::new(place),
            _turn,
        })
    }

    /// Each person has keys of their own, so that none can use up another's or be shown its entry.
    pub fn set_idempotency_key(&mut self, key: Text) {
        let own = self.caller.user.as_ref().and_then(|user| format!("{user}:{key}").parse().ok());
        self.idempotency_key = Some(own.unwrap_or(key));
    }

    pub async fn run<U: UseCase>(self, operation: U) -> Result<U::Output> {
        self.perform(operation.load(), |call| operation.run(call)).await
    }

    /// The answer in the format that the options ask for.
    pub fn file_of<U: UseCase>(&self, operation: U) -> Result<File> {
        if U::SPEC.is_list() && (self.options.as_csv || self.options.shape != Shape::default()) {
            let page = Arc::new(move |call: &Call| operation.clone().run(call).map(Output::into_file));
            return lists::answer(self, page);
        }
        if self.options.as_file { operation.file(self) } else { operation.run(self).map(Output::into_file) }
    }

    /// Does the work where it holds up no other request.
    pub async fn perform<T: Send + 'static>(
        self,
        load: Load,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // Without its type, so that what follows is compiled once and not for each operation.
        let answer = self.schedule(load, Box::new(|call| Ok(Box::new(work(call)?)))).await?;
        Ok(*answer.downcast().expect("the work's own type"))
    }

    async fn schedule(self, load: Load, work: Work) -> Result<Box<dyn Any + Send>> {
        let spec = self.spec;
        // A list that is sorted or filtered is read to its end.
        let is_whole = self.options.as_csv || self.options.shape != Shape::default();
        let load = if is_whole && load == Load::Instant { Load::Blocking } else { load };
        let answer = if load == Load::Instant {
            work(&self)
        } else {
            let _waiting = Waiting(self.abandoned.clone());
            let turn = self.quotas.wait_for(load).await;
            let done = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                if self.engine.role().is_standby() && spec.writes() && !self.options.dry_run {
                    self.while_writing(work)
                } else {
                    work(&self)
                }
            });
            done.await.unwrap_or_else(|failed| Err(Error::internal(failed)))
        };
        answer.inspect_err(|Error { code, .. }| {
            debug_assert!(spec.error_codes().any(|known| known == *code), "{} does not declare {code}", spec.name);
        })
    }

    /// A client sends again what is refused as read-only, so a standby says that only before it has booked any of it.
    fn while_writing(&self, work: Work) -> Result<Box<dyn Any + Send>> {
        self.engine.check_writes()?;
        work(self).map_err(|error| match error.code {
            ErrorCode::ReadOnly => {
                let doubt =
                    "this machine stopped writing meanwhile, so a part may be booked; look in `hourbook entries`";
                Error::new(ErrorCode::Unavailable, doubt)
            }
            _ => error,
        })
    }

    /// The same caller's call with other options, within this one's turn.
    pub(crate) fn with_options(&self, options: Options) -> Self {
        Self {
            service: self.service.clone(),
            spec: self.spec,
            caller: self.caller.clone(),
            options,
            dumps: Vec::new(),
            idempotency_key: None,
            abandoned: Arc::default(),
            place: self.place.clone(),
            _turn: None,
        }
    }

    pub(crate) fn is_abandoned(&self) -> bool {
        self.is_stopping() || self.abandoned.load(Ordering::Relaxed)
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.caller.scope
    }

    pub(crate) fn state(&self) -> Arc<State> {
        self.engine.state()
    }

    pub(crate) fn today(&self, state: &State) -> Day {
        state.today(self.engine.now())
    }

    /// The one that was given, or else the first of the policy of that day or of today.
    pub(crate) fn unit(&self, state: &State, given: Option<Unit>, at: Option<Day>) -> Result<Unit> {
        Ok(state.unit(given, at.unwrap_or_else(|| self.today(state)))?)
    }

    pub(crate) fn window<K: Serialize + DeserializeOwned>(&self) -> Result<Window<K>> {
        Window::new(&self.options.paging)
    }

    /// The command as this caller's, without their idempotency key.
    pub(crate) fn request(&self, command: Command) -> Request {
        Request { actor: self.caller.actor.clone(), source: None, command }
    }

    /// Returns once the command is durable. In a dry run it is tried on a scratch copy, and no entry is named.
    pub(crate) fn commit(&self, command: Command) -> Result<Committed> {
        self.commit_request(self.request(command))
    }

    /// As `commit`, for commands that name no run. If any is refused, none is booked.
    pub(crate) fn commit_all_or_none(&self, requests: Vec<Request>) -> Result<Vec<Outcome>> {
        Ok(match self.options.dry_run {
            true => self.engine.rehearse()?.submit(&requests)?,
            false => self.engine.submit_all_or_none(requests)?.outcomes,
        })
    }

    pub(crate) fn commit_request(&self, request: Request) -> Result<Committed> {
        if self.options.dry_run {
            let mut scratch = self.engine.rehearse()?;
            let recorded = Recorded { seq: scratch.state().seq, entry: None, id: None, repeated: false };
            let decision = scratch.submit(&[request])?.pop().transpose()?;
            let entry = decision.as_ref().and_then(Decision::appended).cloned();
            return Ok(Committed { recorded, entry, state: scratch.state().clone() });
        }
        let request = Request { source: self.idempotency_key.clone().map(Source::Key), ..request };
        let (entry, repeated) = match self.engine.command(request)?.value {
            Decision::Append(entry) => (Some(entry), false),
            Decision::Repeat(entry) => (Some(*entry), true),
            Decision::Nothing | Decision::Contradicted => (None, false),
        };
        let state = self.state();
        let seq = entry.as_ref().map(|entry| entry.seq);
        let id = seq.map(|seq| Entry::id(state.ledger, seq));
        Ok(Committed { recorded: Recorded { seq: state.seq, entry: seq, id, repeated }, entry, state })
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use hourbook_api::GetStatus;
    use hourbook_engine::{Folder, Release, system_clock};
    use hourbook_types::{Policy, Role, policy::preset};

    use super::*;

    #[tokio::test]
    async fn work_that_its_caller_left_keeps_its_turn() {
        let home = tempfile::tempdir().unwrap();
        let folder = Folder::new(home.path());
        let policy = Policy::from_toml(preset("default").unwrap()).unwrap();
        let command = Release::THIS.begin(uuid::Uuid::nil(), policy, system_clock());
        folder.init(&Request { actor: Text::fitted("ines"), source: None, command }, &Default::default()).unwrap();
        let service = Service::open(&folder).unwrap();
        let caller = Caller::program(Text::fitted("ines"), Role::Admin);
        let admit = || Call::admit(&service, &caller, (&GetStatus::SPEC, GetStatus::AUDIENCE, Load::Blocking));
        let (finish, finished) = std::sync::mpsc::channel::<()>();
        let left = admit().await.unwrap().perform(Load::Blocking, move |_| Ok(finished.recv()));
        assert!(left.now_or_never().is_none());
        let others = Vec::from_iter(std::iter::from_fn(|| admit().now_or_never()));
        assert_eq!(others.len(), crate::service::MAX_TURNS - 1);
        drop(finish);
        assert!(admit().await.is_ok());
    }
}
