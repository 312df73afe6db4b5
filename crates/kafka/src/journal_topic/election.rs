//! Membership of the consumer group that picks the writer: whoever is assigned the journal topic's one partition.

use std::{
    sync::{Arc, Weak, mpsc},
    time::Duration,
};

use hourbook_kafka_client::{Diagnostics, REQUEST_TIMEOUT, create};
use hourbook_rules::NEWEST;
use parking_lot::Mutex;
use rdkafka::{
    ClientContext,
    config::RDKafkaLogLevel,
    consumer::{BaseConsumer, Consumer as _, ConsumerContext, ConsumerGroupMetadata, Rebalance},
    error::{KafkaError, RDKafkaErrorCode},
};

use super::{JournalTopic, Trouble};
use crate::client::POLL_WAIT;

/// What the choice rests on. With the sticky assignor, the writer keeps the partition as others come and go.
const FIXED: [(&str, &str); 3] = [
    ("partition.assignment.strategy", "cooperative-sticky"),
    ("auto.offset.reset", "latest"),
    ("enable.partition.eof", "false"),
];
const DEFAULTS: [(&str, &str); 3] =
    [("session.timeout.ms", "10000"), ("heartbeat.interval.ms", "1000"), ("coordinator.query.interval.ms", "3000")];
/// Ends a member's client id, followed by the newest version of the rules that it knows.
const RULES: &str = "-rules-";
const LEAVE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Turn {
    /// The group has not said.
    Unknown,
    Ours,
    Theirs,
    /// It was ours. Only a new member can be given it again.
    Lost,
    /// By the brokers' ACLs.
    Denied,
}

struct Ballot {
    diagnostics: Diagnostics,
    turn: Mutex<Turn>,
}

impl ClientContext for Ballot {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.diagnostics.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() == Some(RDKafkaErrorCode::GroupAuthorizationFailed) {
            *self.turn.lock() = Turn::Denied;
        }
        self.diagnostics.error(error, reason);
    }
}

impl ConsumerContext for Ballot {
    fn post_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance) {
        let mut turn = self.turn.lock();
        *turn = match (rebalance, *turn) {
            (Rebalance::Assign(given), Turn::Unknown | Turn::Theirs) if given.count() > 0 => {
                // It is a member only to be chosen, and another consumer reads the topic.
                _ = consumer.pause(given);
                Turn::Ours
            }
            (Rebalance::Assign(_), Turn::Unknown) => Turn::Theirs,
            (Rebalance::Revoke(taken), Turn::Ours) if taken.count() > 0 => Turn::Lost,
            (_, same) => same,
        };
    }
}

/// It leaves the group when it is dropped.
pub struct Election {
    pub member: Member,
    _running: mpsc::Sender<()>,
    /// Disconnects once it has left.
    left: mpsc::Receiver<()>,
}

#[derive(Clone)]
pub struct Member(Weak<BaseConsumer<Ballot>>);

impl Election {
    pub fn join(topic: &JournalTopic) -> Result<Self, Trouble> {
        let mut config = topic.connector.config.clone();
        for (key, value) in DEFAULTS {
            let value = config.get(key).unwrap_or(value).to_owned();
            config.set(key, value);
        }
        FIXED.into_iter().for_each(|(key, value)| _ = config.set(key, value));
        let [client, session] =
            ["client.id", "session.timeout.ms"].map(|key| config.get(key).unwrap_or_default().to_owned());
        // It is also how long a join waits for a coordinator that has been cut off.
        config.set("max.poll.interval.ms", session);
        config.set("group.id", &topic.writer).set("client.id", format!("{client}{RULES}{NEWEST}"));
        config.remove("group.protocol").remove("group.instance.id");
        let ballot = Ballot { diagnostics: topic.connector.diagnostics.clone(), turn: Mutex::new(Turn::Unknown) };
        let consumer: Arc<BaseConsumer<Ballot>> = Arc::new(create(&config, ballot).map_err(Trouble::of_client)?);
        consumer.subscribe(&[&topic.name]).map_err(Trouble::of_client)?;
        let (member, (_running, stopped), (leaving, left)) =
            (Member(Arc::downgrade(&consumer)), mpsc::channel(), mpsc::channel());
        let attend = move || {
            while stopped.try_recv() == Err(mpsc::TryRecvError::Empty) {
                if let Some(Err(error)) = consumer.poll(POLL_WAIT) {
                    consumer.context().error(error, "of the writers' group");
                }
            }
            drop((consumer, leaving));
        };
        std::thread::Builder::new().name("election".into()).spawn(attend).map_err(Trouble::of_client)?;
        Ok(Self { member, _running, left })
    }

    /// Waits a little until it has left, so that a process which then ends hands over at once.
    pub fn leave(self) {
        drop(self._running);
        _ = self.left.recv_timeout(LEAVE_TIMEOUT);
    }
}

impl Member {
    pub fn turn(&self) -> Turn {
        self.0.upgrade().map_or(Turn::Lost, |consumer| *consumer.context().turn.lock())
    }

    /// With the group's generation, by which the brokers refuse the commit of a writer that has lost its turn unawares.
    pub fn proof(&self) -> Option<ConsumerGroupMetadata> {
        self.0.upgrade()?.group_metadata().filter(|_| self.turn() == Turn::Ours)
    }

    /// The newest version of the rules that every member knows, as far as the brokers say.
    pub fn common_version(&self, group: &str) -> u8 {
        let listed = self.0.upgrade().and_then(|consumer| consumer.fetch_group_list(Some(group), REQUEST_TIMEOUT).ok());
        let members = listed.iter().flat_map(|listed| listed.groups()).flat_map(|group| group.members());
        members.filter_map(|member| member.client_id().rsplit_once(RULES)?.1.parse().ok()).fold(NEWEST, u8::min)
    }
}
