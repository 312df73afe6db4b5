//! A ledger in a temporary folder, and the requests that tests make of it.

use std::{
    fmt::Debug,
    fs,
    path::{Path, PathBuf},
    str::FromStr,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use hourbook_engine::{Engine, EntryQuery, Folder, Lane, Options, Receipt, Release, RunQuery, Settle, audit, sha256};
use hourbook_reports::usage::{Dimension, Filter};
use hourbook_rules::{
    Command, Entry, EntryKind, Grant, Opening, Rejection, Request, Source,
    balance::{Balance, balance},
};
use hourbook_types::{
    Feed, Instant, Policy, RunRecord, Unit,
    policy::{Fairshare, preset},
};
use tempfile::TempDir;
use uuid::Uuid;

pub const ZONE: &str = "Etc/GMT+8";
pub const HOUR: i64 = 3_600;
pub const DAY: i64 = 24 * HOUR;

pub fn the<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

/// Times in these tests count seconds from the start of 2026 in the ledger's zone, which has no clock changes.
pub fn at(seconds: i64) -> Instant {
    the::<Instant>("2026-01-01T00:00:00-08:00").plus_seconds(seconds)
}

pub struct Ledger {
    pub engine: Engine,
    pub options: Options,
    seconds: Arc<AtomicI64>,
    home: TempDir,
}

impl Ledger {
    /// Under `hpc3`, on 2 March 2026.
    pub fn new() -> Self {
        Self::with(Uuid::nil(), 100)
    }

    pub fn with(ledger: Uuid, cache_percent: u16) -> Self {
        Self::begun(&begin(ledger), Options { cache_percent, ..Options::default() })
    }

    pub fn written_by(release: Release) -> Self {
        Self::in_zone(ZONE, release)
    }

    pub fn in_zone(zone: &str, release: Release) -> Self {
        Self::begun(&begin_by(&release, Uuid::nil(), zone), Options { release, ..Options::default() })
    }

    fn begun(begin: &Request, options: Options) -> Self {
        let (home, seconds) = (TempDir::new().unwrap(), Arc::new(AtomicI64::new(60 * DAY)));
        let clock = seconds.clone();
        let clock = Arc::new(move || at(clock.load(Ordering::SeqCst)));
        let mut options = Options { clock, ..options };
        (options.journal.segment_entries, options.journal.reserve_bytes) = (1_024, 0);
        let folder = Folder::new(home.path().join("data"));
        folder.init(begin, &options).unwrap();
        Self { engine: Engine::open(&folder, options.clone()).unwrap(), options, seconds, home }
    }

    pub fn set_clock(&self, seconds: i64) {
        self.seconds.store(seconds, Ordering::SeqCst);
    }

    /// Within the temporary folder, in which the ledger's is `data`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// Stops, lets `meddle` at the files, and starts again.
    pub fn restart(&mut self, meddle: impl FnOnce(&Self)) {
        self.engine.close().unwrap();
        meddle(self);
        self.engine = Engine::open(self.engine.folder(), self.options.clone()).unwrap();
    }

    pub fn submit(&self, requests: impl IntoIterator<Item = Request>, settle: Settle) -> Receipt {
        self.engine.submit(Lane::Bulk, requests.into_iter().collect(), settle).unwrap()
    }

    /// None may be refused.
    #[track_caller]
    pub fn take(&self, requests: impl IntoIterator<Item = Request>) {
        self.submit(requests, Settle::Touched).outcomes.into_iter().for_each(|outcome| drop(outcome.unwrap()));
    }

    pub fn balance(&self, name: &str, day: Option<&str>) -> Balance {
        let state = self.engine.state();
        balance(&state, &the(name), state.account(&the(name)).unwrap(), Unit::SU, day.map(the), self.engine.now())
    }

    pub fn lines(&self) -> Vec<String> {
        let (mut stored, mut lines) = (self.engine.lines(u64::MAX), Vec::new());
        while let Some(line) = stored.next_line().unwrap() {
            lines.push(String::from_utf8(line.into()).unwrap());
        }
        lines
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.lines().iter().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The state, and the answer to every kind of query.
    pub fn answers(&self) -> Vec<String> {
        let engine = &self.engine;
        let mut answers = vec![format!("{:?}", engine.state())];
        for by in Dimension::ALL.chunks(1).chain([Dimension::ALL]) {
            answers.push(format!("{:?}", engine.usage(&Filter::default(), by).unwrap()));
        }
        let mut entries = vec![all_entries(), EntryQuery { kind: Some(EntryKind::Charge), ..all_entries() }];
        entries.extend(
            engine.state().accounts.keys().map(|name| EntryQuery { account: Some(name.clone()), ..all_entries() }),
        );
        answers.extend(entries.iter().map(|query| format!("{:?}", engine.entries(query).unwrap())));
        answers.push(format!("{:?}", engine.runs(&all_runs()).unwrap()));
        answers.push(format!("{:?}", engine.fairshare(&Fairshare::default(), None).unwrap()));
        answers.push(format!("{:?}", engine.rejections(|_| true, usize::MAX).unwrap()));
        answers
    }

    #[track_caller]
    pub fn passes_audit(&self) {
        let verdict = audit::verify_folder(self.engine.folder()).unwrap();
        assert!(verdict.failure.is_none(), "{:?}", verdict.failure);
        assert_eq!(verdict.head, self.engine.head());
    }
}

/// Replaces `to` with a copy of `from`.
pub fn copy_folder(from: &Path, to: &Path) {
    _ = fs::remove_dir_all(to);
    fs::create_dir(to).unwrap();
    for item in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match item.path().is_dir() {
            true => copy_folder(&item.path(), &to.join(item.file_name())),
            false => _ = fs::copy(item.path(), to.join(item.file_name())).unwrap(),
        }
    }
}

pub fn all_runs() -> RunQuery {
    RunQuery {
        filter: Filter::default(),
        job: None,
        status: None,
        flagged: false,
        state: None,
        overlapping: false,
        after: None,
        limit: usize::MAX,
    }
}

pub fn all_entries() -> EntryQuery {
    EntryQuery { account: None, kind: None, newest_first: false, after: None, limit: usize::MAX }
}

pub fn ask(command: Command) -> Request {
    Request { actor: the("ada"), source: None, command }
}

pub fn keyed(key: &str, request: Request) -> Request {
    Request { source: Some(Source::Key(the(key))), ..request }
}

pub fn begin(ledger: Uuid) -> Request {
    begin_by(&Release::THIS, ledger, ZONE)
}

pub fn begin_by(release: &Release, ledger: Uuid, zone: &str) -> Request {
    let policy = Policy { timezone: the(zone), ..Policy::from_toml(preset("hpc3").unwrap()).unwrap() };
    ask(release.begin(ledger, policy, at(60 * DAY)))
}

pub fn open(name: &str, day: &str) -> Request {
    ask(Command::OpenAccount(the(name), Opening { at: Some(the(day)), ..Opening::default() }))
}

pub fn grant(name: &str, amount: &str) -> Request {
    ask(Command::Grant(the(name), Grant { amount: the(amount), ..Grant::default() }))
}

pub fn reject(bytes: &str) -> Request {
    let id = sha256(&[bytes.as_bytes()]);
    ask(Command::Reject(Rejection { id, cause: the("it is not JSON"), timezone: None, cluster: None }))
}

pub fn report(report: RunRecord) -> Request {
    ask(Command::report(report))
}

/// A sacct row of `lab` that started as it was submitted and ran for an hour, so that it costs its CPUs.
pub fn hour(job: u32, start: i64, cpus: u32) -> RunRecord {
    RunRecord {
        feed: Feed::Sacct,
        cluster: the("hpc"),
        job: Some(job),
        shown: None,
        submit: at(start),
        other_submit: None,
        start: at(start),
        end: Some(at(start + HOUR)),
        elapsed_seconds: 3_600,
        limit_seconds: Some(7_200),
        state: Some(the("COMPLETED")),
        account: Some(the("lab")),
        user: Some(the("ada")),
        partition: Some(the("standard")),
        qos: Some(the("normal")),
        cpus,
        nodes: Some(1),
        gpus: Some(0),
        gpu_types: [].into(),
        memory_mib: None,
        billing: None,
        node_list: None,
        seen_at: None,
        tres: Default::default(),
        earlier_seconds: None,
        cpu_used: None,
        mib_used: None,
    }
}

pub fn running(report: RunRecord) -> RunRecord {
    RunRecord { end: None, elapsed_seconds: 0, state: None, ..report }
}
