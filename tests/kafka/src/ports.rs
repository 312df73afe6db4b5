//! Ports that stay free while a broker is down.

use std::{
    net::TcpListener,
    sync::atomic::{AtomicU32, Ordering},
};

use anyhow::Context;

/// Below those that Linux gives to outgoing connections, any of which could take the port of a broker that was killed.
const FIRST: u32 = 10_000;
const COUNT: u32 = 10_000;
/// Each process begins in a block of its own, so that tests which run side by side rarely meet.
const BLOCK: u32 = 100;

static TAKEN: AtomicU32 = AtomicU32::new(0);

pub fn next_free() -> anyhow::Result<u16> {
    let start = std::process::id() % (COUNT / BLOCK) * BLOCK;
    let mut candidates = (0..COUNT).map(|_| (FIRST + (start + TAKEN.fetch_add(1, Ordering::Relaxed)) % COUNT) as u16);
    candidates.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).context("no port is free for Kafka")
}
