//! The `[clients]` table of the service's settings.

use std::{num::NonZeroU16, time::Duration};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::Deserialize;

const MAX_LOCAL_CONNECTIONS: u16 = 128;
/// Its socket, and the file that it uploads or downloads.
const FILES_PER_CONNECTION: u64 = 2;
/// For the journal, the views, Kafka and local commands.
const RESERVED_FILES: u64 = 512;
const MIN_CONNECTIONS: u64 = 16;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    most_connections: NonZeroU16,
    /// For a TLS handshake, and for a request's line and headers. It is also how long a connection may be idle.
    head_seconds: NonZeroU16,
    /// For a peer that sends no more of a body, or takes no more of an answer.
    stall_seconds: NonZeroU16,
}

impl Default for Limits {
    fn default() -> Self {
        Self { most_connections: positive(1_024), head_seconds: positive(20), stall_seconds: positive(120) }
    }
}

fn positive(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap_or(NonZeroU16::MIN)
}

impl Limits {
    /// A local command's output may wait in a pager for as long as its reader likes, or nearly.
    pub(super) fn local() -> Self {
        Self { most_connections: positive(MAX_LOCAL_CONNECTIONS), stall_seconds: NonZeroU16::MAX, ..Self::default() }
    }

    pub(super) fn most_connections(self) -> usize {
        self.most_connections.get().into()
    }

    pub(super) fn head_timeout(self) -> Duration {
        Duration::from_secs(self.head_seconds.get().into())
    }

    pub(super) fn stall_timeout(self) -> Duration {
        Duration::from_secs(self.stall_seconds.get().into())
    }

    /// Raises the process's limit on open files, or else takes fewer connections. A journal that could not open its
    /// next segment would stop the ledger.
    pub(super) fn within_open_files(self) -> Self {
        let wanted = u64::from(self.most_connections.get()) * FILES_PER_CONNECTION + RESERVED_FILES;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        if current.is_some_and(|current| current < wanted) {
            _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted.min(maximum.unwrap_or(wanted))), maximum });
        }
        let Some(files) = getrlimit(Resource::Nofile).current.filter(|files| *files < wanted) else { return self };
        let room = (files.saturating_sub(RESERVED_FILES) / FILES_PER_CONNECTION).max(MIN_CONNECTIONS);
        let most_connections = self.most_connections.min(positive(room.try_into().unwrap_or(u16::MAX)));
        tracing::warn!(
            "taking only {most_connections} connections, as only {files} files may be open; raise that limit to {wanted}"
        );
        Self { most_connections, ..self }
    }
}
