//! Looks at what is due, and sends each recipient what they have not had.
//!
//! There is no queue to keep: what failed is still due and unsent at a later look, unless it has passed meanwhile.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use hourbook_api::Channel;
use hourbook_reports::warnings::Reading;
use tokio::{
    sync::{Semaphore, oneshot},
    task::JoinHandle,
    time::{MissedTickBehavior, interval, timeout},
};

use crate::{
    service::Service,
    warnings::{
        Dispatch,
        digest::Digest,
        record::{RecipientId, Sent},
        routing::{Recipient, Way},
    },
};

const TICK: Duration = Duration::from_secs(1);
/// Between two looks, unless digests may come more often.
const LOOK_SECONDS: u32 = 60;
/// Mail servers limit one client's connections.
const MAX_MAILS_AT_ONCE: usize = 4;
/// For messages under way, so that they are recorded and not sent again.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn keep_warning(service: Arc<Service>, stopped: impl Future<Output = ()>) {
    let dispatch = service.warnings.dispatch().clone();
    for top in dispatch.unknown_subtrees(&service.engine.state()) {
        tracing::warn!("a recipient of warnings has the subtree {top}, and there is no such account; is it misspelt?");
    }
    let has_audience = dispatch.tell_people || !dispatch.recipients.is_empty();
    let (mut ticks, mut stopped) = (interval(TICK), std::pin::pin!(stopped));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mail_turns = Arc::new(Semaphore::new(MAX_MAILS_AT_ONCE));
    let mut under_way = BTreeMap::<RecipientId, JoinHandle<()>>::new();
    // Counted from when it began to write, so that a new writer looks at once.
    let mut ticks_as_writer = 0_u32;
    loop {
        tokio::select! { biased; () = &mut stopped => break, _ = ticks.tick() => {} }
        watch_kafka(&service);
        let is_due = ticks_as_writer.is_multiple_of(look_seconds(&dispatch));
        ticks_as_writer = if service.engine.writes() { ticks_as_writer + 1 } else { 0 };
        if !has_audience || ticks_as_writer == 0 || !is_due || service.engine.check_clock().is_err() {
            continue;
        }
        under_way.retain(|_, task| !task.is_finished());
        for (recipient, digest) in tokio::task::block_in_place(|| look(&service, &dispatch)) {
            let turns = (recipient.channel() != Channel::Webhook).then(|| mail_turns.clone());
            let task = under_way.entry(recipient.id.clone());
            task.or_insert_with(|| tokio::spawn(take_turn(service.clone(), turns, recipient, digest)));
        }
    }
    mail_turns.close();
    _ = timeout(STOP_TIMEOUT, futures_util::future::join_all(under_way.into_values())).await;
}

fn look_seconds(dispatch: &Dispatch) -> u32 {
    dispatch.digest_seconds.min(LOOK_SECONDS)
}

fn watch_kafka(service: &Service) {
    let Some(status) = service.kafka.lock().clone() else { return };
    let readings = status.partitions.into_iter().map(|at| Reading {
        topic: at.topic,
        partition: at.partition,
        next_offset: at.next_offset,
        lag: at.lag,
    });
    service.warnings.kafka.lock().observe(service.engine.now(), status.trouble.as_deref(), readings);
}

/// The digests to send now, those to recipients who have been failing last.
fn look(service: &Service, dispatch: &Dispatch) -> Vec<(Recipient, Digest)> {
    let Service { engine, warnings, .. } = service;
    let (kafka, now) = (warnings.kafka.lock().clone(), engine.now());
    // Under the lock, no import can begin or end around the moment that the state is taken.
    let (is_importing, state) = {
        let imports = service.imports.lock();
        (!imports.is_empty(), engine.state())
    };
    let lacks_runs = is_importing || kafka.is_catching_up(&dispatch.thresholds, now);
    let due = warnings.due(&state, now, |_, _| !lacks_runs);
    let contacts = dispatch.tell_people.then(|| service.contacts.all()).transpose().unwrap_or_else(|error| {
        tracing::error!(%error, "people get no warnings while their contacts cannot be read");
        None
    });
    let mut routed = dispatch.route(&state, &contacts.unwrap_or_default(), &due, now);

    let mut digests = Vec::new();
    record(service, |sent| {
        sent.prune(&due, &kafka, now, state.today(now));
        routed.retain_mut(|(recipient, theirs)| {
            theirs.retain(|warning| !sent.has_had(&recipient.id, warning));
            !theirs.is_empty()
        });
        if !lacks_runs {
            sent.excuse_all_but(&BTreeSet::from_iter(routed.iter().map(|(recipient, _)| &recipient.id)));
        }
        routed.retain(|(recipient, _)| sent.is_ready(&recipient.id, now, dispatch.digest_seconds));
        routed.sort_by_key(|(recipient, _)| sent.failures(&recipient.id));
        digests.extend(routed.into_iter().map(|(recipient, unsent)| {
            let occasion = format!("{} {}", state.ledger, sent.occasion(&recipient.id));
            (recipient, Digest::of(&occasion, &unsent))
        }));
    });
    digests
}

/// On a thread of its own, so that a server that hangs takes none of those that serve requests.
async fn take_turn(service: Arc<Service>, turns: Option<Arc<Semaphore>>, recipient: Recipient, digest: Digest) {
    let _turn = match turns {
        Some(turns) => Some(turns.acquire_owned().await),
        None => None,
    };
    if service.is_stopping() {
        return;
    }
    let (finished, heard) = oneshot::channel();
    let sender = std::thread::Builder::new().name("warnings".into()).spawn(move || {
        deliver(&service, &recipient, &digest);
        _ = finished.send(());
    });
    match sender {
        Ok(_) => _ = heard.await,
        Err(error) => tracing::error!(%error, "a digest was not sent, and will be tried again"),
    }
}

fn deliver(service: &Service, recipient: &Recipient, digest: &Digest) {
    // A contact may be changed or erased while its digest waits or is under way.
    let contact_now = |user| service.contacts.all().ok().and_then(|all| all.get(user).cloned());
    if matches!(&recipient.way, Way::Person(contact) if contact_now(&contact.user).as_ref() != Some(contact)) {
        return;
    }
    // A machine that was paused may have been replaced, by one that has sent the same.
    if service.engine.confirm_writes().is_err() {
        return;
    }
    let dispatch = service.warnings.dispatch();
    let outcome = dispatch.send(recipient, digest, service.engine.now());
    match &outcome {
        Ok(()) => tracing::info!(to = recipient.name, warnings = digest.warnings.len(), "sent a digest"),
        Err(cause) => tracing::warn!(to = recipient.name, "a digest will be tried again: {cause}"),
    }
    let now = service.engine.now();
    record(service, |sent| match outcome {
        _ if matches!(&recipient.way, Way::Person(contact) if contact_now(&contact.user).is_none()) => {}
        Ok(()) => sent.succeeded(&recipient.id, &digest.warnings, now, service.engine.state().today(now)),
        Err(cause) => sent.failed(&recipient.id, cause, now, look_seconds(dispatch)),
    });
}

fn record(service: &Service, alter: impl FnOnce(&mut Sent)) {
    if let Err(error) = service.warnings.record.change(alter) {
        tracing::error!(%error, "what was sent could not be saved, so a restart now would send it again");
    }
}
