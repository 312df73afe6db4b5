//! Sign-in by MUNGE, which every Slurm node has. Its programs are run, so the binary needs no libmunge.

use std::{
    env,
    fs::File,
    io::Read,
    path::PathBuf,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use hourbook_engine::sha256;
use hourbook_process::{Failure, run};
use hourbook_types::Text;
use tokio::sync::Semaphore;

/// For one of the programs, and for a turn to run it.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Also how far the clocks of the two machines may differ.
const LIFETIME_SECONDS: u32 = 60;
/// Ours have about 250.
const MAX_CREDENTIAL_BYTES: usize = 1_024;
const MAX_CHECKS_AT_ONCE: usize = 4;
const MAX_SLURM_CONF_BYTES: u64 = 16 << 20;
/// The last is where a node without configuration files of its own keeps its copy.
const USUAL_SLURM_CONFS: [&str; 4] =
    ["/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf", "/run/slurm/conf/slurm.conf"];

/// The way to this machine's munged.
#[derive(Debug, Clone)]
pub struct Munge {
    /// Absent for MUNGE's own default.
    socket: Option<PathBuf>,
}

impl Munge {
    /// The variable outranks the setting, and that Slurm's own choice.
    pub fn find(configured: Option<PathBuf>) -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let of_slurm = || {
            let paths = variable("SLURM_CONF").map_or(USUAL_SLURM_CONFS.map(PathBuf::from).into(), |path| vec![path]);
            let (file, mut bytes) = (paths.iter().find_map(|path| File::open(path).ok())?, Vec::new());
            file.take(MAX_SLURM_CONF_BYTES).read_to_end(&mut bytes).ok()?;
            socket_in(&String::from_utf8_lossy(&bytes))
        };
        Self { socket: variable("HOURBOOK_MUNGE_SOCKET").or(configured).or_else(of_slurm) }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        if let Some(socket) = &self.socket {
            command.arg("--socket").arg(socket);
        }
        command
    }

    /// A credential of this process's user, good for one request.
    pub fn credential(&self, method: &str, target: &str) -> Result<String, Failure> {
        let (mut munge, payload) = (self.command("munge"), payload(method, target));
        let credential = run(munge.arg(format!("--ttl={LIFETIME_SECONDS}")), Some(payload.as_bytes()), TIMEOUT)?;
        Ok(String::from_utf8_lossy(&credential).trim().into())
    }
}

fn socket_in(slurm_conf: &str) -> Option<PathBuf> {
    let settings = slurm_conf.lines().filter_map(|line| line.split('#').next()?.split_once('='));
    let (_, options) = settings.rev().find(|(key, _)| key.trim().eq_ignore_ascii_case("AuthInfo"))?;
    let options = options.split_whitespace().next()?.trim_matches('"');
    // The older form is the path alone.
    let path = options.split(',').find_map(|option| option.strip_prefix("socket=")).unwrap_or(options);
    path.starts_with('/').then(|| path.into())
}

/// Slurm takes a payload only if it is the hash of its own message, which this never is. It must not be empty, since
/// Slurm lets an empty one pass unless it is told otherwise.
fn payload(method: &str, target: &str) -> String {
    format!("hourbook request {}", sha256(&[format!("{method} {target}").as_bytes()]))
}

#[derive(Debug, thiserror::Error)]
pub enum Unproven {
    #[error("this service does not take MUNGE credentials; set HOURBOOK_TOKEN to a token from the centre")]
    TurnedOff,
    #[error("the service cannot check MUNGE credentials, and its log says why; tell the centre, or set HOURBOOK_TOKEN")]
    Unavailable,
    #[error("too many MUNGE credentials are waiting to be checked; try again")]
    Busy,
    #[error("the MUNGE credential is not valid here; work on a node of this cluster, or set HOURBOOK_TOKEN")]
    Invalid,
    #[error("the MUNGE credential is out of date; make a new one, and check that the two machines' clocks agree")]
    OutOfDate,
    #[error("the MUNGE credential was used before; make a new one for each request")]
    Replayed,
    #[error("the MUNGE credential was made for something else; make one for this request")]
    Misdirected,
    #[error("uid {0} has no login name on the service's machine; ask the centre to give it the cluster's users")]
    Nameless(u32),
}

impl From<Unproven> for crate::error::Error {
    fn from(cause: Unproven) -> Self {
        use hourbook_api::ErrorCode::{Unauthenticated, Unavailable};
        Self::new(if matches!(cause, Unproven::Busy) { Unavailable } else { Unauthenticated }, cause)
    }
}

/// The service's side. Anyone can make it run a program, so only a few run at once.
pub struct Verifier {
    munge: Munge,
    turns: Arc<Semaphore>,
    is_failing: AtomicBool,
}

impl Verifier {
    pub fn new(munge: Munge) -> Arc<Self> {
        Arc::new(Self { munge, turns: Arc::new(Semaphore::new(MAX_CHECKS_AT_ONCE)), is_failing: false.into() })
    }

    /// The login name of whoever made the credential for this request.
    pub async fn user(self: Arc<Self>, credential: &str, method: &str, target: &str) -> Result<Text, Unproven> {
        if credential.len() > MAX_CREDENTIAL_BYTES || !credential.starts_with("MUNGE:") {
            return Err(Unproven::Invalid);
        }
        let turn = tokio::time::timeout(TIMEOUT, self.turns.clone().acquire_owned()).await;
        let turn = turn.ok().and_then(Result::ok).ok_or(Unproven::Busy)?;
        let (credential, wanted) = (credential.to_owned(), payload(method, target));
        let checking = tokio::task::spawn_blocking(move || {
            // Kept until the program has ended, even if the caller hangs up.
            let _turn = turn;
            let uid = signer(&self.decode(&credential)?, &wanted)?;
            let name = uzers::get_user_by_uid(uid).and_then(|user| user.name().to_str()?.parse().ok());
            name.ok_or(Unproven::Nameless(uid))
        });
        checking.await.unwrap_or(Err(Unproven::Unavailable))
    }

    fn decode(&self, credential: &str) -> Result<Vec<u8>, Unproven> {
        let decoded = run(self.munge.command("unmunge").arg("--keys=UID"), Some(credential.as_bytes()), TIMEOUT);
        // unmunge exits with libmunge's error number.
        decoded.inspect(|_| self.is_failing.store(false, Ordering::Relaxed)).map_err(|failure| match failure {
            Failure::Exited { code: Some(15 | 16), .. } => Unproven::OutOfDate,
            Failure::Exited { code: Some(17), .. } => Unproven::Replayed,
            Failure::Exited { code: Some(2 | 3 | 8..=14 | 18), .. } => Unproven::Invalid,
            _ => {
                // Once for each outage, so that strangers cannot fill the log.
                if !self.is_failing.swap(true, Ordering::Relaxed) {
                    tracing::warn!(%failure, "nobody can sign in by MUNGE; start munged, or see [munge] in the settings");
                }
                Unproven::Unavailable
            }
        })
    }
}

/// unmunge writes `UID: NAME (NUMBER)`, an empty line and the payload.
fn signer(decoded: &[u8], wanted_payload: &str) -> Result<u32, Unproven> {
    let parts = str::from_utf8(decoded).ok().and_then(|decoded| decoded.split_once("\n\n"));
    let (heading, _) = parts.filter(|(_, payload)| *payload == wanted_payload).ok_or(Unproven::Misdirected)?;
    let uid = || heading.strip_prefix("UID:")?.strip_suffix(')')?.rsplit_once('(')?.1.parse().ok();
    uid().ok_or(Unproven::Invalid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_socket_is_read_as_slurm_reads_it() {
        for (conf, socket) in [
            ("AuthInfo=socket=/a\n authinfo = \"ttl=9,socket=/b,cred_expire=5\" # moved", Some("/b")),
            ("AuthInfo=/old/form", Some("/old/form")),
            ("AuthInfo=cred_expire=5", None),
            ("#AuthInfo=socket=/a\nAuthType=auth/munge", None),
        ] {
            assert_eq!(socket_in(conf), socket.map(PathBuf::from), "{conf}");
        }
    }

    #[test]
    fn a_payload_cannot_name_the_signer() {
        assert_eq!(signer(b"UID:   a (0) (5001)\n\nours", "ours").unwrap(), 5001);
        assert!(matches!(signer(b"UID: a (5001)\n\nUID: root (0)\n\nours", "ours"), Err(Unproven::Misdirected)));
    }
}
