//! The Unix socket by which a command reaches the process that holds a data folder.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::{
        fs::PermissionsExt,
        net::{UnixListener, UnixStream},
    },
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Context;
use hourbook_api::Client;
use hourbook_app::{access::behind_sudo, service::Service};
use hourbook_engine::{Error, Folder};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use tempfile::TempDir;

/// A socket's path may have only about 100 bytes, fewer than a folder's.
const MAX_SOCKET_PATH_BYTES: usize = 100;
const GROUP_MAY_PASS: u32 = 0o010;
const LOCK_POLL: Duration = Duration::from_millis(20);
const QUIET_WAIT: Duration = Duration::from_secs(2);

/// What a service leaves in its folder. Being able to read it is what makes a local caller an admin.
#[derive(Serialize, Deserialize)]
pub struct Address {
    socket: PathBuf,
    secret: String,
}

fn address_file(folder: &Folder) -> PathBuf {
    folder.path().join("service.json")
}

impl Address {
    fn of_running_service(folder: &Folder) -> anyhow::Result<Option<Self>> {
        let path = address_file(folder);
        let address: Self = match fs::read(&path) {
            Ok(json) => serde_json::from_slice(&json)
                .with_context(|| format!("{} is damaged; restart the service", path.display()))?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => {
                return Err(error).with_context(|| format!("cannot read {}; use --server and a token", path.display()));
            }
        };
        match UnixStream::connect(&address.socket) {
            // Waiting would not help.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(error)
                .with_context(|| format!("cannot reach {}; use --server and a token", address.socket.display())),
            connected => Ok(connected.is_ok().then_some(address)),
        }
    }

    pub fn client(&self) -> Result<Client, hourbook_api::Error> {
        let secret = behind_sudo().map_or(self.secret.clone(), |person| format!("{} {person}", self.secret));
        Client::over_socket(&self.socket, secret)
    }
}

pub enum Holder {
    ThisProcess(Arc<Service>),
    Service(Address),
}

/// Takes the folder, or finds the service that has it. Waits while another command has it, or a service is starting.
pub fn take_or_find(folder: &Folder) -> anyhow::Result<Holder> {
    let (began, mut told) = (Instant::now(), false);
    loop {
        match Service::open(folder) {
            Err(Error::InUse(_)) => {}
            opened => {
                let service = opened?;
                // A service that was killed has left its address behind.
                _ = fs::remove_file(address_file(folder));
                return Ok(Holder::ThisProcess(service));
            }
        }
        if let Some(address) = Address::of_running_service(folder)? {
            return Ok(Holder::Service(address));
        }
        if began.elapsed() > QUIET_WAIT && !std::mem::replace(&mut told, true) {
            eprintln!("Waiting for another hourbook process to finish with {}.", folder.path().display());
        }
        std::thread::sleep(LOCK_POLL);
    }
}

/// Removes its files when dropped.
pub struct Socket {
    pub address: Address,
    published: Option<PathBuf>,
    _elsewhere: Option<TempDir>,
}

impl Socket {
    pub fn bind(service: &Service) -> io::Result<(Self, UnixListener)> {
        let mut socket = std::path::absolute(service.engine.folder().scratch())?.join("socket");
        let mut elsewhere = None;
        if socket.as_os_str().len() > MAX_SOCKET_PATH_BYTES {
            let folder = tempfile::Builder::new()
                .prefix("hourbook-")
                .permissions(Permissions::from_mode(0o711))
                .tempdir_in("/tmp")?;
            socket = elsewhere.insert(folder).path().join("socket");
        }
        let listener = UnixListener::bind(&socket)?;
        listener.set_nonblocking(true)?;
        // The secret decides who is let in, not the socket's owner.
        fs::set_permissions(&socket, Permissions::from_mode(0o666))?;
        let address = Address { socket, secret: service.local_secret.clone() };
        Ok((Self { address, published: None, _elsewhere: elsewhere }, listener))
    }

    /// Lets other processes find it. Only a service does so, as a command may end under them at any time.
    pub fn publish(&mut self, folder: &Folder) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder.scratch())?;
        // A group that may write the folder could change the ledger anyway; one that may only read it could not.
        let group_may_write = fs::metadata(folder.path())?.permissions().mode() & 0o020 != 0;
        file.as_file().set_permissions(Permissions::from_mode(if group_may_write { 0o640 } else { 0o600 }))?;
        if group_may_write {
            let mode = fs::metadata(folder.scratch())?.permissions().mode();
            fs::set_permissions(folder.scratch(), Permissions::from_mode(mode | GROUP_MAY_PASS))?;
        }
        file.write_all(&serde_json::to_vec(&self.address)?)?;
        file.persist(self.published.insert(address_file(folder)))?;
        Ok(())
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.published.iter().chain([&self.address.socket]).for_each(|path| _ = fs::remove_file(path));
    }
}
