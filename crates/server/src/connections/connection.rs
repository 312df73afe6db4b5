//! What is known of one connection, and which one makes way when there are too many.

use std::{
    cmp::Reverse,
    collections::HashMap,
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::Limits;

tokio::task_local! {
    /// Of the task that serves it, so that whatever answers a request can ask.
    static CURRENT: Arc<Connection>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Peer {
    Remote(IpAddr),
    /// By their uid.
    Local(Option<u32>),
}

pub struct Connection {
    peer: Peer,
    is_encrypted: bool,
    limits: Limits,
    standing: Mutex<Standing>,
}

struct Standing {
    /// Of known callers. A stranger's request earns a connection nothing.
    requests: usize,
    idle_since: Instant,
}

/// While it lives, its connection makes way for no other.
pub struct Busy(Arc<Connection>);

impl Connection {
    pub(super) fn new(peer: Peer, is_encrypted: bool, limits: Limits) -> Self {
        Self { peer, is_encrypted, limits, standing: Mutex::new(Standing { requests: 0, idle_since: Instant::now() }) }
    }

    pub(super) async fn around(self: Arc<Self>, work: impl Future<Output = ()>) {
        CURRENT.scope(self, work).await;
    }
}

/// These are about the connection that the request being answered came by.
impl Connection {
    /// The user at the other end, if it is the Unix socket.
    pub fn local_user() -> Option<u32> {
        let Ok(Peer::Local(user)) = CURRENT.try_with(|connection| connection.peer) else { return None };
        user
    }

    pub fn is_encrypted() -> bool {
        CURRENT.try_with(|connection| connection.is_encrypted).unwrap_or(false)
    }

    pub fn stall_timeout() -> Duration {
        CURRENT.try_with(|connection| connection.limits).unwrap_or_default().stall_timeout()
    }

    pub fn keep_busy() -> Option<Busy> {
        CURRENT.try_with(|connection| Busy::new(connection.clone())).ok()
    }
}

impl Busy {
    fn new(connection: Arc<Connection>) -> Self {
        connection.standing.lock().requests += 1;
        Self(connection)
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut standing = self.0.standing.lock();
        *standing = Standing { requests: standing.requests - 1, idle_since: Instant::now() };
    }
}

/// Of the peer that has the most idle connections, the one that has been idle longest.
pub(super) fn idlest<'a, T>(connections: impl Iterator<Item = (&'a Connection, T)>) -> Option<T> {
    let (mut idle, mut counts) = (Vec::new(), HashMap::<Peer, usize>::new());
    for (connection, handle) in connections {
        if let Standing { requests: 0, idle_since } = *connection.standing.lock() {
            idle.push((connection.peer, idle_since, handle));
            *counts.entry(connection.peer).or_default() += 1;
        }
    }
    idle.into_iter().max_by_key(|(peer, since, _)| (counts[peer], Reverse(*since))).map(|(.., handle)| handle)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_crowding_peer_loses_its_oldest_idle_connection() {
        let began = Instant::now();
        let connections = Vec::from_iter((0..).zip([1, 2, 2, 2]).map(|(order, user)| {
            let connection = Connection::new(Peer::Local(Some(user)), false, Limits::default());
            connection.standing.lock().idle_since = began + Duration::from_nanos(order);
            Arc::new(connection)
        }));
        let chosen = || idlest(connections.iter().map(Arc::as_ref).zip(0_usize..));
        let (mut busy, mut order) = (Vec::new(), Vec::new());
        while let Some(place) = chosen() {
            order.push(place);
            busy.push(Busy::new(connections[place].clone()));
        }
        assert_eq!(order, [1, 2, 0, 3]);
        busy.remove(1);
        assert_eq!(chosen(), Some(2));
    }
}
