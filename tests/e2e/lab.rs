//! A real Slurm in namespaces of its own, which `tests/lab/up.sh` starts. It needs root and Debian's packages.
//!
//! It is the machine's own Slurm, or that of the system which `SLURM_ROOT` names. `.ci/run` runs each test on both.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
};

use tempfile::TempDir;

use crate::harness::{Ledger, Process, Ran, Served, eventually, repository};

/// Several clusters at once would starve each other on a small machine.
static TURN: Mutex<()> = Mutex::new(());

/// Cluster `lab`, with the accounts `physics` (alice, bob) and `chem` (carol, alice) under `science`, and `cfd` (dave,
/// erin) under `eng`. The user `nobank` has none.
pub struct Lab {
    home: TempDir,
    _turn: Option<MutexGuard<'static, ()>>,
}

impl Lab {
    /// The settings are those that `up.sh` lists.
    pub fn start(settings: &[(&str, &str)]) -> Self {
        Self::start_in(Some(TURN.lock().unwrap_or_else(PoisonError::into_inner)), settings)
    }

    /// A second cluster, with a cable to this one. It gives the address that this one has there.
    pub fn start_another(&self, name: &str) -> (Self, &'static str) {
        let other = Self::start_in(None, &[("CLUSTER", name)]);
        let holder = fs::read_to_string(other.path("pid/holder")).unwrap();
        self.run(&format!("host ip link add cable type veth peer name cable netns {holder}")).exits(0);
        for (lab, address) in [(self, "10.99.0.1/30"), (&other, "10.99.0.2/30")] {
            lab.run(&format!("host ip address add {address} dev cable")).exits(0);
            lab.run("host ip link set cable up").exits(0);
        }
        (other, "10.99.0.1")
    }

    fn start_in(_turn: Option<MutexGuard<'static, ()>>, settings: &[(&str, &str)]) -> Self {
        let lab = Self { _turn, home: TempDir::new().unwrap() };
        fs::set_permissions(lab.home.path(), Permissions::from_mode(0o755)).unwrap();
        Ran::of(lab.script("up.sh").envs(settings.iter().copied())).exits(0);
        lab
    }

    fn script(&self, name: &str) -> Command {
        let mut script = Command::new(repository("tests/lab").join(name));
        script.env("RUN", self.path("")).stdin(Stdio::null());
        script
    }

    /// Such as `(26, 5)`.
    pub fn version() -> (u32, u32) {
        let packages = Path::new(&std::env::var_os("SLURM_ROOT").unwrap_or("/".into())).join("var/lib/dpkg");
        let mut query = Command::new("dpkg-query");
        query.arg("--admindir").arg(packages).args(["--show", "--showformat=${Version}", "slurmctld"]);
        let version = Ran::of(&mut query).exits(0).stdout;
        let mut numbers = version.split('.').map(|number| number.parse().unwrap());
        (numbers.next().unwrap(), numbers.next().unwrap())
    }

    /// Puts a program where the cluster's users can run it, and returns that place.
    pub fn install(&self, program: &Path) -> PathBuf {
        let place = self.path("").join(program.file_name().unwrap());
        // By another process: a file that this one has open for writing cannot be run while other tests fork.
        Ran::of(Command::new("install").arg("-m755").arg(program).arg(&place)).exits(0);
        place
    }

    /// The words that run one of the machine's own programs on the cluster's network.
    pub fn launcher(&self) -> Vec<OsString> {
        vec![self.path("in").into(), "host".into()]
    }

    /// Within the cluster's folder, which its users can enter.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join("run").join(name)
    }

    /// As root.
    pub fn command<S: AsRef<OsStr>>(&self, words: impl IntoIterator<Item = S>) -> Command {
        let mut command = Command::new(self.path("in"));
        command.args(words).stdin(Stdio::null());
        command
    }

    /// The same program, arguments and environment, but inside. Its working folder is the cluster's `jobs`.
    pub fn inside(&self, outside: &Command) -> Command {
        let mut command = self.command([outside.get_program()].into_iter().chain(outside.get_args()));
        for (name, value) in outside.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// `line` is split as a shell would, and may begin with `as USER`.
    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(shlex::split(line).unwrap()))
    }

    /// The job's id.
    #[track_caller]
    pub fn submit(&self, user: &str, flags: &str, script: &str) -> String {
        self.run(&format!("as {user} sbatch --parsable {flags} --wrap '{script}'")).exits(0).stdout.trim().into()
    }

    /// Until squeue gives the job's state and reason beginning like this, such as `PENDING AssocGrpBillingMinutes`.
    #[track_caller]
    pub fn wait_until(&self, job: &str, state: &str) {
        eventually(&format!("job {job} to be {state}"), || {
            self.run(&format!("squeue -h -t all -j {job} -o '%T %r'")).stdout.starts_with(state).then_some(())
        });
    }

    /// Its address answers only inside, but `ledger.run` reaches it through its socket.
    pub fn serve(&self, ledger: &Ledger, arguments: &str) -> Served {
        let address = if arguments.contains("--plain-http") { "0.0.0.0:8470" } else { "127.0.0.1:8470" };
        let words = ["serve", "--listen", address].into_iter().chain(arguments.split_whitespace());
        let process = Process::start(&mut self.inside(&ledger.command(words)));
        let url = process.wait_for("listening on ").split_whitespace().next().unwrap().to_owned();
        Served { process, url }
    }

    /// Gives the ledger the cluster's accounts, shares and users.
    pub fn copy_tree_to(&self, ledger: &Ledger) {
        self.run(&format!("sacctmgr dump lab file={}", ledger.path("tree.cfg").display())).exits(0);
        ledger.run("account import tree.cfg").exits(0);
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        _ = self.script("down.sh").output();
    }
}
