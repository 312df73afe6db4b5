//! A ledger in a temporary folder, driven as a user would drive it.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use jiff::{Timestamp, ToSpan, tz::TimeZone};
use reqwest::{
    Method,
    blocking::{Client, RequestBuilder},
};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Only ever reached by a test that is failing.
const TIMEOUT: Duration = Duration::from_secs(60);

pub const HEADER: &str = "Cluster|JobID|JobIDRaw|User|Account|Partition|QOS|State|Submit|Start|End|ElapsedRaw|TimelimitRaw|NodeList|AllocTRES";

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn capture(path: &str) -> String {
    repository("tests/fixtures/slurm/captures").join(path).display().to_string()
}

/// The binary, or the one that `HOURBOOK_BINARY` names, with nothing of the developer's own ledger in its environment.
pub fn hourbook() -> Command {
    let mut command = Command::new(std::env::var("HOURBOOK_BINARY").unwrap_or(env!("CARGO_BIN_EXE_hourbook").into()));
    for name in ["HOURBOOK_DATA", "HOURBOOK_SERVER", "HOURBOOK_TOKEN", "HOURBOOK_LOG"] {
        command.env_remove(name);
    }
    command.stdin(Stdio::null());
    command
}

/// Cargo gives a test only the programs of its own package.
pub fn agent_program() -> PathBuf {
    let program = Path::new(env!("CARGO_BIN_EXE_hourbook")).with_file_name("hourbook-agent");
    assert!(program.exists(), "build the agent first, with `cargo build --workspace`");
    program
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words) || self.stdout.contains(words), "no {words:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// In UTC.
pub fn days_ago(days: i64) -> String {
    (Timestamp::now() - (24 * days).hours()).strftime("%F").to_string()
}

/// Asserts that `found` has every field of `wanted`.
#[track_caller]
pub fn has(found: &Value, wanted: Value) {
    for (field, value) in wanted.as_object().unwrap() {
        assert_eq!(&found[field], value, "{field} of {found}");
    }
}

#[track_caller]
pub fn eventually<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    poll(what, TIMEOUT, Duration::from_millis(25), probe)
}

#[track_caller]
pub fn poll<T>(what: &str, timeout: Duration, every: Duration, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < timeout, "gave up waiting for {what}");
        std::thread::sleep(every);
    }
}

pub struct Ledger {
    home: TempDir,
}

impl Ledger {
    /// `init` takes these arguments.
    pub fn new(init: &str) -> Self {
        let ledger = Self::unmade();
        ledger.run(&format!("init {init}")).exits(0);
        ledger
    }

    pub fn unmade() -> Self {
        Self { home: TempDir::new().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn data(&self) -> PathBuf {
        self.path("data")
    }

    /// Commands run beside the files written here, so they can name them plainly.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn command<S: AsRef<std::ffi::OsStr>>(&self, words: impl IntoIterator<Item = S>) -> Command {
        let mut command = hourbook();
        command.current_dir(self.home.path()).args(words).arg("--data").arg(self.data());
        command
    }

    /// `line` is split at its spaces.
    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line.split_whitespace()))
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --output json")).exits(0).json()
    }

    #[track_caller]
    pub fn items(&self, line: &str) -> Vec<Value> {
        self.json(line)["items"].as_array().unwrap().clone()
    }

    /// For paths that may hold spaces.
    pub fn import(&self, files: &[&str], options: &[&str]) -> Ran {
        Ran::of(self.command(["import", "--output", "json"]).args(files).args(options))
    }

    #[track_caller]
    pub fn import_rows(&self, rows: &[String]) -> Value {
        self.write("rows.txt", format!("{HEADER}\n{}\n", rows.join("\n")));
        self.json("import rows.txt")
    }

    /// Runs, CPU-seconds and GPU-seconds.
    #[track_caller]
    pub fn totals(&self) -> [u64; 3] {
        let total = &self.items("usage")[0];
        ["runs", "cpu_seconds", "gpu_seconds"].map(|field| total[field].as_u64().unwrap())
    }

    pub fn journal(&self) -> String {
        self.run("export --format journal").exits(0).stdout
    }

    #[track_caller]
    pub fn assert_audit_passes(&self) {
        has(&self.json("audit verify"), json!({ "ok": true }));
    }

    pub fn token(&self, role: &str) -> String {
        self.json(&format!("token create {role} --role {role}"))["token"].as_str().unwrap().into()
    }

    /// `serve` takes these arguments, and listens on a free port.
    pub fn serve(&self, arguments: &str) -> Served {
        let words = ["serve", "--listen", "127.0.0.1:0"].into_iter().chain(arguments.split_whitespace());
        let process = Process::start(&mut self.command(words));
        let url = process.wait_for("listening on ").split_whitespace().next().unwrap().to_owned();
        Served { process, url }
    }
}

/// A child whose output goes to a file. It is killed when dropped.
pub struct Process {
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let appending = || File::options().append(true).open(log.path()).unwrap();
        let child = command.stdout(appending()).stderr(appending()).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}")), log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// The rest of the first whole line that has `words`.
    #[track_caller]
    pub fn wait_for(&self, words: &str) -> String {
        eventually(words, || Some(self.output().split_once(words)?.1.split_once('\n')?.0.to_owned()))
    }

    pub fn signal(&mut self, signal: Signal) -> ExitStatus {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.wait()
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually("the process to end", || self.child.try_wait().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            _ = writeln!(std::io::stderr(), "--- output of process {}\n{}", self.child.id(), self.output());
        }
    }
}

pub struct Served {
    pub process: Process,
    pub url: String,
}

impl Served {
    pub fn request(&self, method: Method, route: &str) -> RequestBuilder {
        http().request(method, format!("{}{route}", self.url))
    }

    #[track_caller]
    pub fn stop(mut self) {
        assert_eq!(self.process.signal(Signal::TERM).code(), Some(0));
    }

    pub fn kill(mut self) {
        self.process.signal(Signal::KILL);
    }
}

pub fn http() -> Client {
    // Making the product's own client is what sets up TLS for the process.
    hourbook_api::Client::over_tcp("http://127.0.0.1", None).unwrap();
    Client::builder().no_proxy().tls_certs_only([]).timeout(TIMEOUT).build().unwrap()
}

/// The status, and the body as JSON or null.
pub fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().unwrap();
    (response.status().as_u16(), response.json().unwrap_or_default())
}

/// A made-up run, as either feed would report it.
#[derive(Clone)]
pub struct Job {
    pub id: u32,
    pub account: &'static str,
    pub user: String,
    pub partition: &'static str,
    pub start: Timestamp,
    pub seconds: i64,
    pub cpus: u32,
}

impl Job {
    /// It starts at noon UTC, and costs `cpus` SU at the rate of 1.
    pub fn hour(id: u32, account: &'static str, day: &str, cpus: u32) -> Self {
        let start = format!("{day}T12:00:00Z").parse().unwrap();
        Self { id, account, user: "ines".into(), partition: "standard", start, seconds: 3_600, cpus }
    }

    fn time(&self, seconds_in: i64) -> String {
        TimeZone::UTC.to_datetime(self.start + seconds_in.seconds()).to_string()
    }

    /// For [`HEADER`], with times as epochs.
    pub fn row(&self) -> String {
        let Self { id, account, user, partition, seconds, cpus, .. } = self;
        let start = self.start.as_second();
        let (submit, end) = (start - 30, start + seconds);
        format!(
            "tern|{id}|{id}|{user}|{account}|{partition}|normal|COMPLETED|{submit}|{start}|{end}|{seconds}|120|n1|cpu={cpus},mem=4G,node=1"
        )
    }

    /// With a time limit of two hours.
    pub fn start_message(&self) -> Value {
        json!({
            "jobid": self.id, "cluster": "tern", "account": self.account, "username": self.user,
            "partition": self.partition, "qos": "normal", "state": null, "nodes": "n1", "time_limit": 7_200,
            "@submit": self.time(-30), "@start": self.time(0), "tres_alloc": format!("cpu={},mem=4G,node=1", self.cpus),
        })
    }

    pub fn end_message(&self) -> Value {
        let mut message = self.start_message();
        message["state"] = "COMPLETED".into();
        message["@end"] = self.time(self.seconds).into();
        message["elapsed"] = self.seconds.into();
        message
    }
}
