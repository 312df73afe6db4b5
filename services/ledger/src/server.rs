//! Runs the router on its sockets, with the clock and the Kafka feed beside it, and stops them in order.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use hourbook_api::Client;
use hourbook_app::{journal::checkpoints, service::Service, warning_rounds::keep_warning};
use hourbook_engine::{Lane, Settle};
use hourbook_kafka::Feed;
use hourbook_portal as portal;
use hourbook_rules::{NEWEST, State, credit::settling::unsettled};
use hourbook_server::{
    connections::{Endpoint, Listener},
    http,
};
use tokio::{
    runtime::Runtime,
    signal::unix::{Signal, SignalKind, signal},
    sync::watch,
    task::JoinSet,
};

use crate::local::Socket;

const CLOCK_TICK: Duration = Duration::from_secs(60);
const CHECKPOINT_EVERY: Duration = Duration::from_secs(3_600);
/// For requests under way, and for the feed's last batch.
const STOP_TIMEOUT: Duration = Duration::from_secs(4);

pub struct Server {
    pub service: Arc<Service>,
    rest: axum::Router,
    socket: Socket,
    runtime: Runtime,
    stop: watch::Sender<bool>,
    tasks: JoinSet<()>,
}

/// Hears SIGTERM and Ctrl-C from the moment it is made.
pub struct StopSignals([Signal; 2]);

impl Server {
    /// Answers on a Unix socket that only this process knows of.
    pub fn private(service: Arc<Service>) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().max_blocking_threads(64).build()?;
        let (socket, listener) = Socket::bind(&service).context("cannot make a Unix socket in the data folder")?;
        let rest = http::router(service.clone());
        let mut server =
            Self { service, rest, socket, runtime, stop: watch::Sender::new(false), tasks: JoinSet::new() };
        let listener = Listener::local(listener, &server.runtime)?;
        server.answer(listener, server.rest.clone());
        Ok(server)
    }

    /// Becomes the folder's service: answers at `endpoint` and to local commands, and keeps the clock.
    pub fn open_up(&mut self, endpoint: impl Into<Endpoint>, setup: portal::Setup) -> io::Result<SocketAddr> {
        let endpoint: Endpoint = endpoint.into();
        let address = endpoint.listener.local_addr()?;
        if let Some(tls) = endpoint.tls.clone() {
            self.runtime.spawn(tls.follow_files(self.service.clone()));
        }
        self.answer(
            Listener::remote(endpoint, &self.runtime)?,
            portal::router(self.service.clone(), self.rest.clone(), setup),
        );
        self.socket.publish(self.service.engine.folder())?;
        self.runtime.spawn(keep_clock(self.service.clone()));
        if self.service.engine.role().may_write() {
            self.tasks.spawn_on(keep_checkpoints(self.service.clone(), self.stopped()), self.runtime.handle());
        }
        Ok(address)
    }

    fn answer(&mut self, listener: Listener, router: axum::Router) {
        let serving = listener.serve(self.service.clone(), router, self.stop.subscribe());
        self.tasks.spawn_on(serving, self.runtime.handle());
    }

    pub fn read_kafka(&mut self, feed: Feed) -> io::Result<()> {
        let finished = feed.spawn(self.service.clone())?;
        self.tasks.spawn_on(async { _ = finished.await }, self.runtime.handle());
        Ok(())
    }

    /// Comes after `read_kafka`, so that its first look knows that a feed has yet to catch up.
    pub fn send_warnings(&mut self) {
        self.tasks.spawn_on(keep_warning(self.service.clone(), self.stopped()), self.runtime.handle());
    }

    pub fn client(&self) -> Result<Client, hourbook_api::Error> {
        self.socket.address.client()
    }

    fn stopped(&self) -> impl Future<Output = ()> + use<> {
        let mut stop = self.stop.subscribe();
        async move { _ = stop.wait_for(|stop| *stop).await }
    }

    pub fn stop_signals(&self) -> io::Result<StopSignals> {
        let _inside = self.runtime.enter();
        Ok(StopSignals([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    pub fn wait_for(&self, StopSignals([terminate, interrupt]): &mut StopSignals) {
        self.runtime.block_on(async {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {}, () = self.service.must_stop.notified() => {} }
        });
    }

    /// Takes no more work, lets what is under way finish, saves the views and unlocks the folder.
    pub fn stop(self) -> Result<(), hourbook_engine::Error> {
        let Self { service, socket, runtime, stop, tasks, .. } = self;
        drop(socket);
        service.begin_stopping();
        stop.send_replace(true);
        if runtime.block_on(async { tokio::time::timeout(STOP_TIMEOUT, tasks.join_all()).await }).is_err() {
            tracing::warn!("stopping without waiting longer for open connections");
        }
        let closed = service.engine.close();
        runtime.shutdown_background();
        closed
    }
}

/// Settles every account at the start and on each new day, and releases overdue holds each minute.
async fn keep_clock(service: Arc<Service>) {
    let (mut ticks, mut settled_on) = (tokio::time::interval(CLOCK_TICK), None);
    while !service.is_stopping() {
        ticks.tick().await;
        let (state, now) = (service.engine.state(), service.engine.now());
        let turn = Some((state.today(now), state.version));
        let is_due = settled_on != turn && !tokio::task::block_in_place(|| awaits_only_its_upgrade(&state, now));
        let settle = if is_due { Settle::All(None) } else { Settle::Holds };
        drop(state);
        match tokio::task::block_in_place(|| service.engine.submit(Lane::Bulk, Vec::new(), settle)) {
            Ok(receipt) => {
                settled_on = turn;
                if !receipt.settled.is_empty() {
                    tracing::info!(entries = receipt.settled.len(), "settled");
                }
            }
            // A follower has its settling from the writer.
            Err(_) if service.is_stopping() || !service.engine.writes() => {}
            Err(error) => tracing::error!(%error, "settling failed, and will be tried again"),
        }
        service.engine.save_soon();
        service.lists.drop_unread();
        match tokio::task::block_in_place(|| warm(&service)) {
            Err(error) if !service.is_stopping() => tracing::error!(%error, "the views could not be read"),
            _ => {}
        }
    }
}

/// A service that is merely started must not upgrade a ledger for the sake of what only the upgrade makes due.
fn awaits_only_its_upgrade(state: &State, now: hourbook_types::Instant) -> bool {
    let today = state.today(now);
    state.version < NEWEST && state.accounts.values().all(|account| unsettled(state, account, today, now).is_empty())
}

/// Works out what is slow only the first time after a start or an import, so that no visitor waits for it.
fn warm(Service { engine, books, ranks, .. }: &Service) -> Result<(), hourbook_engine::Error> {
    engine.summarise_days()?;
    ranks.get(engine, &engine.state(), None)?;
    books.all_months(engine).map(drop)
}

/// At the start and each hour. It also makes up for a close that was cut short before its checkpoint.
async fn keep_checkpoints(service: Arc<Service>, stopped: impl Future<Output = ()>) {
    let (mut ticks, mut stopped) = (tokio::time::interval(CHECKPOINT_EVERY), std::pin::pin!(stopped));
    loop {
        tokio::select! { _ = ticks.tick() => {}, () = &mut stopped => return }
        // A standby signs as a writer does, since every entry that it has is final.
        let keep = || checkpoints::keep_closes(&service).and_then(|()| checkpoints::keep_latest(&service));
        if let Err(error) = tokio::task::block_in_place(keep) {
            tracing::warn!(%error, "no checkpoint was kept, and it will be tried again in an hour");
        }
    }
}
