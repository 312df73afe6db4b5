//! Tells people what is due. Nothing here touches the journal, and the ledger never waits for it.
//!
//! `warning_rounds` looks at what is due, `routing` says who is told, `digest` words it, `mail` and `webhook` carry it, and
//! `record` remembers who has had what.

pub(crate) mod digest;
pub(crate) mod mail;
pub(crate) mod record;
pub(crate) mod routing;
mod settings;
mod webhook;

use std::sync::{Arc, OnceLock};

use hourbook_api::{Channel, Delivery, TrialDelivery};
use hourbook_engine::{Error, Notes};
use hourbook_reports::warnings::{Forecasts, KafkaWatch, Warning, due};
use hourbook_rules::{State, credit::account::Account};
use hourbook_types::{AccountName, Instant, Text};
use parking_lot::Mutex;

use self::{
    digest::Digest,
    record::{RecipientId, Record},
    routing::Recipient,
};
pub use self::{routing::Dispatch, settings::Settings};

pub struct Warnings {
    /// Without settings, the usual thresholds hold and nobody is told.
    dispatch: OnceLock<Arc<Dispatch>>,
    pub(crate) kafka: Mutex<KafkaWatch>,
    forecasts: Mutex<Forecasts>,
    pub(crate) record: Record,
}

impl Warnings {
    pub fn new(notes: Notes) -> Self {
        Self {
            dispatch: OnceLock::new(),
            kafka: Mutex::default(),
            forecasts: Mutex::default(),
            record: Record::new(notes),
        }
    }

    /// Comes before the service answers.
    pub fn configure(&self, dispatch: Dispatch) {
        self.dispatch.get_or_init(|| Arc::new(dispatch));
    }

    pub(crate) fn dispatch(&self) -> &Arc<Dispatch> {
        self.dispatch.get_or_init(Arc::default)
    }

    pub fn due(&self, state: &State, now: Instant, wanted: impl Fn(&AccountName, &Account) -> bool) -> Vec<Warning> {
        let kafka = self.kafka.lock().clone();
        due(&mut self.forecasts.lock(), state, &kafka, &self.dispatch().thresholds, now, wanted)
    }

    /// The configured recipients, and each person who was ever written to.
    pub fn deliveries(&self) -> Vec<Delivery> {
        self.record.read(|sent| {
            let configured = self.dispatch().recipients.iter();
            let configured = configured.map(|one| sent.delivery(&one.id, one.name.clone(), one.channel()));
            let people = sent.people().map(|(id, user)| sent.delivery(id, user.into(), Channel::Person));
            configured.chain(people).collect()
        })
    }

    /// How many recipients' last try failed, as of the last look or try.
    pub fn failing(&self) -> u64 {
        self.record.failing()
    }

    pub fn forget(&self, user: &Text) -> Result<(), Error> {
        self.record.change(|sent| sent.forget(&RecipientId::person(user)))
    }

    /// Sends each configured recipient a trial, all at once. It leaves no record, so it delays no digest.
    pub fn try_out(&self, now: Instant) -> Vec<TrialDelivery> {
        let dispatch = self.dispatch();
        std::thread::scope(|scope| {
            let start = |recipient| (recipient, scope.spawn(move || dispatch.send(recipient, &Digest::trial(), now)));
            let started: Vec<(&Recipient, _)> = dispatch.recipients.iter().map(start).collect();
            let ended = started.into_iter().map(|(recipient, thread)| {
                let cause = thread.join().unwrap_or_else(|_| Err("a bug; the service's log says more".into())).err();
                let (recipient, channel) = (recipient.name.clone(), recipient.channel());
                TrialDelivery { recipient, channel, delivered: cause.is_none(), cause }
            });
            ended.collect()
        })
    }
}
