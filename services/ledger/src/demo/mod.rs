//! A made-up campus's year, sent through a broker in this process and booked by the real consumer.

mod billing;
mod broker;
mod interrupt;
mod opening;
mod people;
mod policy;
mod results;

use std::{
    io::Cursor,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    time::{Duration, Instant},
};

use anyhow::bail;
use hourbook_api::{self as api, Client, ReallocationQuery, Upload};
use hourbook_campus::{Campus, Plan, Times};
use hourbook_kafka::Feed;
use hourbook_portal::{Demo, Setup};
use hourbook_types::DAY_SECONDS;

use crate::server::Server;

pub use self::{broker::Broker, interrupt::Interrupt, policy::Scheme, results::Results};

const SEED: u64 = 1;
/// One of each of the generator's habits, and few enough for a screen.
const ACCOUNTS: usize = 10;
const RUNS: u64 = 5_000;
const SWEPT_DAYS: i64 = 62;

const POLL: Duration = Duration::from_millis(20);
/// How long the consumer may go without booking anything.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Its year ends at `now`.
pub fn campus(now: hourbook_types::Instant) -> Campus {
    Campus::new(Plan { seed: SEED, accounts: ACCOUNTS, runs: RUNS, years: 1, ends: now.timestamp() })
}

/// Fills an empty ledger under the scheme's policy and reads it back. None if it was interrupted.
pub fn play(
    scheme: Scheme,
    server: &mut Server,
    listener: TcpListener,
    broker: &Broker,
    interrupt: &mut Interrupt,
) -> anyhow::Result<Option<Results>> {
    let (campus, admin) = (campus(server.service.engine.now()), server.client()?);
    opening::open_accounts(&admin, &campus, scheme)?;
    billing::charge_fees(&admin, &campus)?;
    if scheme == Scheme::Billing {
        billing::arrange(&admin, &campus)?;
    }
    let token = opening::issue_token(&admin)?;
    let published = broker.publish(&campus)?;

    let demo = Demo::new(&people::CAST);
    let entrance = demo.entrance();
    let url = url_of(server.open_up(listener, Setup::for_demo(demo))?);
    server.read_kafka(Feed::new(broker.settings())?)?;
    if !await_booking(&admin, published.messages(), interrupt)? {
        return Ok(None);
    }
    sweep(&admin, &campus, server.service.engine.now())?;
    // The consumer may not have settled its last batch yet.
    admin.call(api::Reallocate { query: ReallocationQuery::default() })?;
    people::populate(&admin, &url, &campus)?;
    let mut results = Results::read(url, &entrance, token, &campus, published)?;
    if scheme == Scheme::Billing {
        billing::collect(&admin)?;
        results.receivables = admin.call(api::ListReceivables { at: None, account: None })?.items;
    }
    Ok(Some(results))
}

/// Only sacct knows what jobs used.
fn sweep(admin: &Client, campus: &Campus, now: hourbook_types::Instant) -> anyhow::Result<()> {
    let mut dump = Vec::new();
    campus.write_sacct_with_steps(&mut dump, &Times::Epoch, now.plus_seconds(-SWEPT_DAYS * DAY_SECONDS).timestamp())?;
    let upload = Upload { name: "sacct".into(), content: Box::new(Cursor::new(dump)) };
    admin.import(vec![upload], api::ImportDumps { options: Default::default() })?;
    Ok(())
}

/// False if it was interrupted.
fn await_booking(client: &Client, messages: u64, interrupt: &mut Interrupt) -> anyhow::Result<bool> {
    let (mut booked, mut moved_at) = (0, Instant::now());
    while !interrupt.comes_within(POLL) {
        let kafka = client.call(api::GetStatus {})?.kafka.unwrap_or_default();
        match kafka.partitions.iter().map(|partition| partition.next_offset.unsigned_abs()).sum() {
            reached if reached >= messages => return Ok(true),
            reached if reached > booked => (booked, moved_at) = (reached, Instant::now()),
            _ if moved_at.elapsed() > TIMEOUT => {
                let cause = kafka.trouble.unwrap_or_else(|| "run with HOURBOOK_LOG=debug to see why".into());
                bail!("the consumer stalled after {booked} of {messages} messages: {cause}");
            }
            _ => {}
        }
    }
    Ok(false)
}

/// "Every interface" is no address to connect to.
fn url_of(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    format!("http://{address}")
}
