//! One seed's life of a ledger: it is made, fed, upgraded, struck down and started again until all has been delivered.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use hourbook_engine::{Engine, Error, Folder, Head, Lane, Options, Outcome, Settle};
use hourbook_rules::{Command, Rejection, Request, Resolution, Source, v1};
use uuid::Uuid;

use super::{
    Bug,
    disk::{FAULTS, Machine, Trap},
    topic::Topic,
    views,
    witness::Witness,
    world::World,
};
use crate::{
    campus::PRESENT_DAY,
    ledger::{DAY, ZONE, ask, at, begin_by, report, the},
    properties::LAST_DAY,
    story::Dice,
};

/// The ends of steps' descriptions, each with about how many such steps a life has.
const AIMS: [(&str, i64); 8] =
    [("", 150), ("", 150), ("HEAD", 50), ("segment", 25), ("seal", 7), ("kept", 8), ("/", 16), ("HASHES", 9)];

pub struct Simulation {
    pub machine: Machine,
    dice: Dice,
    bug: Option<Bug>,
    world: World,
    topic: Topic,
    pub witness: Witness,
    /// The true time, and what the machine takes it to be.
    seconds: i64,
    clock: Arc<AtomicI64>,
    /// The batch that was sent and not answered.
    in_doubt: Vec<Request>,
    /// How many more batches the first release takes before the next is installed.
    batches_before_upgrade: u64,
}

impl Simulation {
    pub fn new(seed: u64, bug: Option<Bug>) -> Self {
        let mut dice = Dice(seed);
        let (machine, mut world) = (Machine::new(dice.roll(0..i64::MAX) as u64), World::new(&mut dice, bug));
        let mut disk = machine.disk();
        for _ in 0..dice.roll(1..6) {
            let (aim, steps) = dice.pick(&AIMS);
            disk.traps.push(Trap { aim, spared: dice.roll(0..steps) as usize, fault: dice.pick(&FAULTS) });
        }
        for _ in 0..dice.roll(0..4) {
            disk.aftershocks.push(Trap { aim: "", spared: dice.roll(0..20) as usize, fault: dice.pick(&FAULTS) });
        }
        if let Some(Bug::Skips(steps)) = bug {
            disk.skipped = steps;
        }
        drop(disk);
        let (topic, seconds) = (Topic::new(std::mem::take(&mut world.messages)), PRESENT_DAY * DAY);
        let clock = Arc::new(AtomicI64::new(seconds));
        Self {
            machine,
            dice,
            bug,
            world,
            topic,
            witness: Witness::default(),
            seconds,
            clock,
            in_doubt: Vec::new(),
            batches_before_upgrade: seed % 4 * 5,
        }
    }

    /// Panics where a promise is broken.
    pub fn run(&mut self) -> Head {
        loop {
            match self.start().and_then(|engine| self.work(&engine)) {
                Ok(true) => break,
                Ok(false) => {}
                Err(Error::Journal(damage)) if damage.is_damage() => panic!("the ledger cannot start: {damage}"),
                Err(error) => assert!(self.machine.disk().has_failed, "the ledger failed on a sound disk: {error}"),
            }
            self.machine.disk().is_full &= self.dice.one_in(2);
            if self.dice.one_in(5) {
                self.machine.cut_power()
            } else {
                self.machine.restart()
            }
            views::meddle(&self.machine, Dice(self.dice.roll(0..i64::MAX) as u64));
        }
        self.machine.cut_power();
        self.machine.disk().is_calm = true;
        let engine = self.start().unwrap_or_else(|error| panic!("the ledger cannot start: {error}"));
        self.witness.check_end(&engine, &self.world);
        engine.head()
    }

    fn start(&mut self) -> Result<Engine, Error> {
        let (folder, clock) = (Folder::new(self.machine.path("data")), self.clock.clone());
        let clock = Arc::new(move || at(clock.load(Ordering::SeqCst)));
        let mut options = Options { clock, cache_percent: self.dice.pick(&[0, 100, 100, 100]), ..Options::default() };
        options.journal.segment_entries = self.dice.pick(&[256, 256, 256, 256, 512]);
        if self.batches_before_upgrade > 0 {
            options.release.version = v1::VERSION;
        }
        if !self.witness.has_seen_any() {
            match folder.init(&begin_by(&options.release, Uuid::nil(), ZONE), &options) {
                Err(Error::AlreadyBegun(_)) => {}
                made => made?,
            }
        }
        let engine = Engine::open(&folder, options)?;
        let in_doubt = std::mem::take(&mut self.in_doubt);
        if self.witness.check_start(&engine) {
            self.check_whole(&engine, in_doubt);
        }
        Ok(engine)
    }

    /// If any of an unanswered batch is in the journal, sending it again must add nothing.
    fn check_whole(&mut self, engine: &Engine, mut batch: Vec<Request>) {
        batch.retain(|request| !matches!(request.command, Command::Gap { .. }));
        let (head, was_calm) = (engine.head(), std::mem::replace(&mut self.machine.disk().is_calm, true));
        match engine.submit(Lane::Bulk, batch, Settle::Later) {
            Ok(_) => assert_eq!(engine.head(), head, "half a batch is in the journal"),
            // It was struck down during a seal, after its start.
            Err(_) => assert!(self.machine.disk().has_failed),
        }
        self.machine.disk().is_calm = was_calm;
    }

    /// Returns whether all is delivered, rather than that it was stopped on purpose.
    fn work(&mut self, engine: &Engine) -> Result<bool, Error> {
        if self.bug != Some(Bug::CommitsOffsetsFirst) {
            self.attach(engine)?;
        }
        while !(self.topic.is_drained() && self.world.requests.is_empty()) {
            if self.batches_before_upgrade > 0 {
                self.batches_before_upgrade -= 1;
                if self.batches_before_upgrade == 0 {
                    return Ok(false);
                }
            }
            self.move_clock();
            match self.dice.roll(0..32) {
                0 => return Ok(false),
                1 => {
                    self.topic.publish(&mut self.dice);
                    self.topic.make_anew(&mut self.dice);
                    self.attach(engine)?;
                }
                2 | 3 => {
                    let advance = |at| Request { source: Some(Source::Kafka(at)), ..ask(Command::Advance) };
                    self.submit(engine, self.topic.reached().map(advance).collect(), Settle::All(None))?;
                }
                4..14 => self.send(engine)?,
                _ => self.consume(engine)?,
            }
        }
        self.clock.store(LAST_DAY * DAY, Ordering::SeqCst);
        self.retry_rejected(engine)?;
        self.submit(engine, Vec::new(), Settle::All(None)).map(|_| true)
    }

    fn move_clock(&mut self) {
        self.seconds = (self.seconds + self.dice.roll(0..30 * DAY)).min(LAST_DAY * DAY);
        let shown = match self.dice.roll(0..40) {
            // To 1970, as after a dead battery.
            0 => -56 * 365 * DAY,
            1..5 => self.dice.roll(380 * DAY..self.seconds),
            5..8 => self.seconds + self.dice.roll(0..1_500 * DAY),
            _ => self.seconds,
        };
        self.clock.store(shown, Ordering::SeqCst);
    }

    fn submit(&mut self, engine: &Engine, requests: Vec<Request>, settle: Settle) -> Result<Vec<Outcome>, Error> {
        self.in_doubt = requests.clone();
        let receipt = match engine.submit(Lane::Bulk, requests, settle) {
            Err(Error::DiskFull) => {
                assert!(std::mem::take(&mut self.machine.disk().is_full), "a write was refused though there is room");
                assert!(!self.witness.check_start(engine), "a refused batch was written");
                return self.submit(engine, self.in_doubt.clone(), settle);
            }
            answer => answer?,
        };
        self.in_doubt.clear();
        self.witness.check_answer(engine, &receipt);
        let is_clock_behind = self.clock.load(Ordering::SeqCst) < self.seconds;
        if let Some(Err(refusal)) = receipt.outcomes.iter().find(|outcome| outcome.is_err() && !is_clock_behind) {
            panic!("a sound request was refused: {refusal}");
        }
        Ok(receipt.outcomes)
    }

    fn any_settling(&mut self) -> Settle {
        self.dice.pick(&[Settle::Later, Settle::Later, Settle::Touched, Settle::Touched, Settle::Holds])
    }

    /// What is refused keeps its place in the queue.
    fn send(&mut self, engine: &Engine) -> Result<(), Error> {
        let (count, settle) = (self.dice.roll(1..70) as usize, self.any_settling());
        let batch = self.world.requests.iter().take(count).cloned().collect();
        let mut outcomes = self.submit(engine, batch, settle)?.into_iter();
        self.world.requests.retain(|_| outcomes.next().is_none_or(|outcome| outcome.is_err()));
        Ok(())
    }

    fn attach(&mut self, engine: &Engine) -> Result<(), Error> {
        let gaps = self.topic.resume(&engine.state());
        self.submit(engine, gaps.into_iter().map(ask).collect(), Settle::Later).map(drop)
    }

    fn consume(&mut self, engine: &Engine) -> Result<(), Error> {
        self.topic.publish(&mut self.dice);
        let mut batch = Vec::new();
        for (position, message) in self.topic.unread() {
            let source = Source::Kafka(position);
            let request = match message {
                Ok(run) => report(run.clone()),
                Err(text) => {
                    let id = engine.folder().keep_rejected(&source, text.as_bytes())?;
                    ask(Command::Reject(Rejection { id, cause: the("it is cut off"), timezone: None, cluster: None }))
                }
            };
            batch.push(Request { source: Some(source), ..request });
        }
        if self.bug == Some(Bug::CommitsOffsetsFirst) {
            self.topic.next = self.topic.ends();
        }
        let settle = self.any_settling();
        self.submit(engine, batch, settle)?;
        self.topic.next = self.topic.ends();
        Ok(())
    }

    /// Books, from their kept bytes, the messages that were refused while the clock was behind.
    fn retry_rejected(&mut self, engine: &Engine) -> Result<(), Error> {
        let mut batch = Vec::new();
        for known in engine.rejections(|known| known.resolution.is_none(), usize::MAX)?.value {
            let rejection = known.rejection.id;
            if let Ok(run) = serde_json::from_slice(&engine.folder().rejected_bytes(rejection)?) {
                batch.push(report(run));
                batch.push(ask(Command::Resolve { rejection, outcome: Resolution::Retried, reason: None }));
            }
        }
        self.submit(engine, batch, Settle::Later).map(drop)
    }
}
