//! The writer's transactions. All who may write share one transactional id, so each new outlet fences the one before.

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use hourbook_engine::{
    Note,
    replica::{Mark, Marked, Relay, Undelivered},
};
use hourbook_kafka_client::{Fault, Producer};
use parking_lot::Mutex;
use rdkafka::{
    Offset, TopicPartitionList,
    error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code},
    producer::Producer as _,
};

use super::{
    Aside, JournalTopic, PIECE_BYTES, Trouble,
    election::{Member, Turn},
    notes::Inventory,
    watchdog::Watchdog,
};

/// Past the 9 seconds that Kafka takes to replace a broker that has died.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(20);
/// Past every time limit within a commit.
const HUNG_AFTER: Duration = Duration::from_secs(45);
/// Between two looks at whether it is still worth waiting.
const STEP: Duration = Duration::from_millis(500);
const USUAL_KEY_BYTES: usize = 160;
const SETTINGS: [(&str, &str); 7] = [
    ("transaction.timeout.ms", "30000"),
    ("message.timeout.ms", "30000"),
    ("socket.timeout.ms", "10000"),
    ("linger.ms", "2"),
    // Entries are much alike, and the topic keeps them for good.
    ("compression.type", "lz4"),
    // Each transaction must wait until the brokers have finished with the last.
    ("retry.backoff.ms", "2"),
    ("retry.backoff.max.ms", "250"),
];

/// What the outlet shares with the thread that watches over it.
#[derive(Default)]
pub struct Sent {
    /// The offsets of the last entries that were committed. Before any, the place up to which the topic was read.
    pub offsets: Range<i64>,
    /// `None` while there is no topic for notes.
    pub notes: Option<Inventory>,
}

pub struct Outlet {
    producer: Aside<Producer>,
    /// `None` for `promote`, which goes by no group.
    member: Option<Member>,
    names: [String; 3],
    ledger: String,
    pub sent: Arc<Mutex<Sent>>,
    deadline: Instant,
    watchdog: Watchdog,
}

impl Outlet {
    /// Once it returns, whatever an earlier writer had begun is committed or void, and that one can commit no more.
    pub fn fence(topic: &JournalTopic, ledger: String, member: Option<Member>) -> Result<Self, Trouble> {
        let mut config = topic.connector.config.clone();
        SETTINGS.into_iter().for_each(|(key, value)| _ = config.set(key, value));
        config.set("transactional.id", &topic.writer).set("enable.idempotence", "true");
        let producer = Aside::new(Producer::new(&config, &topic.connector.diagnostics).map_err(Trouble::of_client)?);
        let (names, deadline) =
            ([&topic.name, &topic.notes, &topic.writer].map(String::clone), Instant::now() + COMMIT_TIMEOUT);
        // Its member would keep the turn all the while, and so no standby would take over.
        let give_way = || {
            tracing::error!("a commit to the journal topic hangs, so this process ends for another to write");
            std::process::exit(1);
        };
        let watchdog = Watchdog::start(HUNG_AFTER, give_way).map_err(Trouble::of_client)?;
        let outlet = Self { producer, member, names, ledger, sent: Arc::default(), deadline, watchdog };
        match outlet.insist(|| outlet.producer.client().init_transactions(STEP)) {
            Ok(()) => Ok(outlet),
            Err(error) => Err(Trouble::Broker(match outlet.explain(error) {
                Fault::Unreachable(cause) => Fault::Unreachable(format!(
                    "{cause}; fewer than three brokers need a lower transaction.state.log.replication.factor and \
                     transaction.state.log.min.isr"
                )),
                fault => fault,
            })),
        }
    }

    fn is_worth_waiting(&self) -> bool {
        Instant::now() < self.deadline && self.member.as_ref().is_none_or(|member| member.turn() == Turn::Ours)
    }

    /// A call that times out goes on where it was when it is made again.
    fn insist(&self, call: impl Fn() -> KafkaResult<()>) -> KafkaResult<()> {
        loop {
            match call() {
                Err(KafkaError::Transaction(error)) if error.is_retriable() && self.is_worth_waiting() => {
                    std::thread::sleep(Duration::from_millis(5));
                }
                done => return done,
            }
        }
    }

    fn explain(&self, error: KafkaError) -> Fault {
        let [topic, _, writer] = &self.names;
        // A transaction that fails drops its messages with no word of why, which only its next step is told.
        let error = match error.rdkafka_error_code() {
            Some(Code::PurgeQueue | Code::PurgeInflight) => {
                self.producer.client().begin_transaction().err().unwrap_or(error)
            }
            _ => error,
        };
        let code =
            if let KafkaError::Transaction(error) = &error { Some(error.code()) } else { error.rdkafka_error_code() };
        match self.producer.client().client().fatal_error().map(|(code, _)| code).or(code) {
            Some(Code::Fenced | Code::ProducerFenced | Code::InvalidProducerEpoch) => {
                Fault::Other("another writer has taken over".into())
            }
            Some(Code::TransactionalIdAuthorizationFailed) => Fault::Other(format!(
                "the brokers' ACLs deny this user the right to Write the transactional id {writer}; allow that with kafka-acls.sh"
            )),
            code => self.producer.explain(topic, code.map_or(error, KafkaError::Global)),
        }
    }

    /// Begins a transaction that carries the group's generation. That changes when any member comes or goes, and the
    /// writer learns of it a moment after the brokers.
    fn begin(&self) -> Result<(), Fault> {
        let (client, mut position) = (self.producer.client(), TopicPartitionList::new());
        _ = position.add_partition_offset(&self.names[0], 0, Offset::Offset(self.sent.lock().offsets.end));
        loop {
            client.begin_transaction().map_err(|error| self.explain(error))?;
            let Some(member) = &self.member else { return Ok(()) };
            let proof = member.proof().ok_or(Fault::Other("the writers' group has taken its turn away".into()))?;
            let left = || self.deadline.saturating_duration_since(Instant::now()).clamp(STEP, 10 * STEP);
            match self.insist(|| client.send_offsets_to_transaction(&position, &proof, left())) {
                Err(KafkaError::Transaction(error))
                    if matches!(error.code(), Code::IllegalGeneration | Code::RebalanceInProgress)
                        && self.is_worth_waiting() =>
                {
                    self.insist(|| client.abort_transaction(STEP)).map_err(|error| self.explain(error))?;
                    std::thread::sleep(Duration::from_millis(20));
                }
                sent => return sent.map_err(|error| self.explain(error)),
            }
        }
    }

    /// Returns the offsets of the entries, if there were any.
    fn send(&self, entries: Marked, notes: &mut dyn Iterator<Item = Note>) -> Result<Option<Range<i64>>, Fault> {
        let [journal, notes_topic, _] = &self.names;
        // The marks are worked out while the brokers answer. The messages then go at once, and so in few requests.
        let (begun, messages) = std::thread::scope(|scope| {
            let begun = scope.spawn(|| self.begin());
            let pieces = entries.flat_map(|(mark, line)| mark.cut(line, PIECE_BYTES));
            let messages = Vec::from_iter(pieces.map(|(mark, piece)| (key_of(&mark), piece)));
            (begun.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), messages)
        });
        begun?;
        for (key, piece) in messages {
            self.producer.enqueue_first(journal, &key, Some(piece), true).map_err(|error| self.explain(error))?;
        }
        if let Some(inventory) = &mut self.sent.lock().notes {
            let send = |key: &str, value: Option<&[u8]>| {
                self.producer.enqueue_first(notes_topic, key.as_bytes(), value, false)
            };
            for note in notes {
                inventory.messages(&self.ledger, &note, send).map_err(|error| self.explain(error))?;
            }
        }
        let offsets = self.producer.deliver_while(|| self.is_worth_waiting()).map_err(|error| self.explain(error))?;
        // A broker that was cut off may have shown the topic shorter than it is.
        let before = self.sent.lock().offsets.clone();
        match offsets {
            Some(offsets) if offsets.start < before.end || before.is_empty() && offsets.start > before.end => {
                Err(Fault::Other("it does not end where it was last seen to, so it is read again".into()))
            }
            offsets => Ok(offsets),
        }
    }
}

fn key_of(mark: &Mark) -> Vec<u8> {
    let mut key = Vec::with_capacity(USUAL_KEY_BYTES);
    serde_json::to_writer(&mut key, mark).expect("a mark has a JSON form");
    key
}

impl Relay for Outlet {
    fn commit(&mut self, entries: Marked, notes: &mut dyn Iterator<Item = Note>) -> Result<(), Undelivered> {
        self.deadline = Instant::now() + COMMIT_TIMEOUT;
        let failure = |is_in_doubt| move |fault: Fault| Undelivered { cause: fault.to_string(), is_in_doubt };
        self.watchdog.watch(|| {
            let offsets = self.send(entries, notes).map_err(failure(false))?;
            let committed = self.insist(|| self.producer.client().commit_transaction(STEP));
            committed.map_err(|error| self.explain(error)).map_err(failure(true))?;
            offsets.into_iter().for_each(|offsets| self.sent.lock().offsets = offsets);
            Ok(())
        })
    }
}
