//! Accepts connections, keeps their number bounded, and speaks HTTP on each, in TLS if it is given a certificate.
//!
//! At the limit, an idle or dribbling connection makes way for each new one. Only one on which a known caller is being
//! served keeps its place, and `http::shares` bounds those of each caller.

mod connection;
mod conversation;
mod limits;
mod tls;

use std::{collections::HashMap, io, pin::Pin, sync::Arc};

use axum::{Router, serve::Listener as Accepting};
use hourbook_app::service::Service;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, UnixListener},
    runtime::Runtime,
    sync::watch,
    task::{AbortHandle, Id, JoinSet},
};

use self::{connection::Peer, conversation::Conversation};
pub use self::{
    connection::{Busy, Connection},
    limits::Limits,
    tls::{Tls, TlsFiles},
};

trait Duplex: AsyncRead + AsyncWrite + Send {}
impl<T: AsyncRead + AsyncWrite + Send> Duplex for T {}

type Stream = Pin<Box<dyn Duplex>>;

/// Where the service answers the network, and how.
pub struct Endpoint {
    pub listener: std::net::TcpListener,
    pub tls: Option<Arc<Tls>>,
    pub limits: Limits,
}

impl From<std::net::TcpListener> for Endpoint {
    fn from(listener: std::net::TcpListener) -> Self {
        Self { listener, tls: None, limits: Limits::default() }
    }
}

enum Socket {
    Tcp(TcpListener),
    Unix(UnixListener),
}

impl Socket {
    /// axum's `accept` logs a failure and tries again.
    async fn accept(&mut self) -> (Stream, Peer) {
        match self {
            Self::Tcp(listener) => {
                let (stream, address) = Accepting::accept(listener).await;
                _ = stream.set_nodelay(true);
                (Box::pin(stream), Peer::Remote(address.ip()))
            }
            Self::Unix(listener) => {
                let (stream, _) = Accepting::accept(listener).await;
                let user = stream.peer_cred().ok().map(|peer| peer.uid());
                (Box::pin(stream), Peer::Local(user))
            }
        }
    }
}

pub struct Listener {
    socket: Socket,
    tls: Option<Arc<Tls>>,
    limits: Limits,
}

impl Listener {
    pub fn remote(Endpoint { listener, tls, limits }: Endpoint, runtime: &Runtime) -> io::Result<Self> {
        let _inside = runtime.enter();
        listener.set_nonblocking(true)?;
        Ok(Self { socket: Socket::Tcp(TcpListener::from_std(listener)?), tls, limits: limits.within_open_files() })
    }

    /// It has places of its own, so an administrator gets in however crowded the network's side is.
    pub fn local(listener: std::os::unix::net::UnixListener, runtime: &Runtime) -> io::Result<Self> {
        let _inside = runtime.enter();
        Ok(Self { socket: Socket::Unix(UnixListener::from_std(listener)?), tls: None, limits: Limits::local() })
    }

    /// Ends once `stop` is set and the requests under way are answered.
    pub async fn serve(mut self, service: Arc<Service>, router: Router, stop: watch::Receiver<bool>) {
        let (mut open, mut stopping, meters) = (Open::default(), stop.clone(), &service.meters);
        loop {
            let (stream, peer) = tokio::select! {
                biased;
                _ = stopping.wait_for(|stop| *stop) => break,
                Some(()) = open.forget_next() => {
                    meters.connections.dec();
                    continue;
                }
                accepted = self.socket.accept() => accepted,
            };
            if open.tasks.len() >= self.limits.most_connections() {
                let Some(idlest) = open.idlest() else {
                    meters.refused_connections.inc();
                    continue;
                };
                idlest.abort();
                open.forget_next().await;
                meters.connections.dec();
                meters.evicted_connections.inc();
            }
            let connection = Arc::new(Connection::new(peer, self.tls.is_some(), self.limits));
            let conversation = Conversation { router: router.clone(), limits: self.limits, stop: stop.clone() };
            // First, since the task may be answering a scrape before this thread runs again.
            meters.connections.inc();
            let task = open.tasks.spawn(connection.clone().around(conversation.hold(stream, self.tls.clone())));
            open.connections.insert(task.id(), (connection, task));
        }
        drop(self);
        while open.forget_next().await.is_some() {}
    }
}

#[derive(Default)]
struct Open {
    tasks: JoinSet<()>,
    connections: HashMap<Id, (Arc<Connection>, AbortHandle)>,
}

impl Open {
    /// Waits for a connection to end. None if there is none.
    async fn forget_next(&mut self) -> Option<()> {
        let ended = self.tasks.join_next_with_id().await?;
        self.connections.remove(&ended.map_or_else(|cut| cut.id(), |(id, ())| id));
        Some(())
    }

    fn idlest(&self) -> Option<&AbortHandle> {
        connection::idlest(self.connections.values().map(|(connection, task)| (&**connection, task)))
    }
}
