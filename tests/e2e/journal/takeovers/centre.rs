//! The six machines, and what can befall them.

use std::time::Duration;

use hourbook_test_kafka::Cluster;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rustix::process::{Pid, Signal, kill_process};

use super::network::{self, Network, address};
use crate::{
    feeds::kafka::{Broker, PARTITIONS},
    harness::{Ledger, Process, http, poll},
};

pub const MACHINES: usize = 3;
const LEDGERS: [u8; MACHINES] = [11, 12, 13];
const BROKERS: [u8; MACHINES] = [21, 22, 23];
/// Only ever reached by a test that is failing.
const TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    KillLedger,
    PauseLedger,
    /// From the brokers. Clients still reach it.
    CutOffLedger,
    KillBroker,
    PauseBroker,
    UnplugBroker,
    /// From the other brokers. Ledgers still reach it, and it takes itself for the leader.
    CutOffBroker,
}

impl Fault {
    pub const ALL: [Self; 7] = {
        use Fault::*;
        [KillLedger, PauseLedger, CutOffLedger, KillBroker, PauseBroker, UnplugBroker, CutOffBroker]
    };

    pub fn is_of_ledger(self) -> bool {
        matches!(self, Self::KillLedger | Self::PauseLedger | Self::CutOffLedger)
    }
}

pub struct Centre {
    services: [Option<Process>; MACHINES],
    pub ledgers: [Ledger; MACHINES],
    watcher: BaseConsumer,
    pub kafka: Cluster,
    pub token: String,
    pub ended_by_themselves: usize,
    network: Network,
}

pub fn url(ledger: usize) -> String {
    format!("http://{}:8470", address(LEDGERS[ledger]))
}

#[track_caller]
pub fn patiently<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    poll(what, TIMEOUT, Duration::from_millis(50), probe)
}

fn is_ready(ledger: usize, query: &str) -> bool {
    let probe = http().get(format!("{}/readyz{query}", url(ledger))).timeout(Duration::from_secs(2));
    probe.send().is_ok_and(|answer| answer.status().is_success())
}

impl Centre {
    /// Only the first machine has the ledger.
    pub fn start() -> Self {
        let (network, mut kafka) =
            (Network::new(LEDGERS.into_iter().chain(BROKERS)), Cluster::plan_on(&BROKERS.map(address)).unwrap());
        kafka.brokers.iter_mut().zip(BROKERS).for_each(|(broker, host)| broker.launcher = network::launcher(host));
        kafka.start().unwrap();
        kafka.run("kafka-topics.sh --create --topic journal --partitions 1 --config retention.ms=-1").unwrap();
        kafka.create_topic_of("jobs", PARTITIONS);
        let ledgers = [Ledger::new(""), Ledger::unmade(), Ledger::unmade()];
        ledgers[0].json("account open kelp --at 2025-01-30");
        let (token, mut config) = (ledgers[0].token("admin"), kafka.client());
        let watcher = config.set("socket.timeout.ms", "2000").create().unwrap();
        let mut centre =
            Self { services: Default::default(), ledgers, watcher, kafka, token, ended_by_themselves: 0, network };
        (0..MACHINES).for_each(|ledger| centre.heal(Fault::KillLedger, ledger));
        centre.await_health();
        centre
    }

    pub fn writer(&self) -> usize {
        patiently("a writer", || (0..MACHINES).find(|ledger| is_ready(*ledger, "?writer=true")))
    }

    /// Of the journal topic.
    pub fn leading_broker(&self) -> usize {
        patiently("a leader", || {
            let described = self.watcher.fetch_metadata(Some("journal"), Duration::from_secs(2)).ok()?;
            usize::try_from(described.topics().first()?.partitions().first()?.leader() - 1).ok()
        })
    }

    /// Every ledger answers, and every replica is in sync, so that the next fault is the only one.
    pub fn await_health(&mut self) {
        for ledger in 0..MACHINES {
            patiently("a ledger to be ready", || {
                // It is replaced, as its last words advise, so that the final check can say what was lost with it.
                if !self.services[ledger].as_mut().unwrap().is_running() {
                    self.ended_by_themselves += 1;
                    let mut ended = self.services[ledger].take().unwrap();
                    println!("Ledger {ledger} has ended, with {}:\n{}", ended.wait(), ended.output());
                    self.ledgers[ledger] = Ledger::unmade();
                    self.heal(Fault::KillLedger, ledger);
                }
                is_ready(ledger, "").then_some(())
            });
        }
        patiently("the replicas to be in sync", || {
            let described = self.watcher.fetch_metadata(None, Duration::from_secs(2)).ok()?;
            let mut partitions = described.topics().iter().flat_map(|topic| topic.partitions());
            partitions.all(|partition| partition.isr().len() == MACHINES).then_some(())
        });
    }

    pub fn strike(&mut self, fault: Fault, machine: usize) {
        self.set(fault, machine, true);
    }

    pub fn heal(&mut self, fault: Fault, machine: usize) {
        self.set(fault, machine, false);
    }

    fn set(&mut self, fault: Fault, machine: usize, strikes: bool) {
        let pause = |id: Option<u32>| {
            let process = Pid::from_raw(id.unwrap() as i32).unwrap();
            kill_process(process, if strikes { Signal::STOP } else { Signal::CONT }).unwrap();
        };
        match fault {
            Fault::KillLedger if strikes => self.services[machine] = None,
            Fault::KillLedger => self.services[machine] = Some(self.serve(machine)),
            Fault::PauseLedger => pause(self.services[machine].as_ref().map(Process::id)),
            Fault::CutOffLedger => self.network.set_deaf(LEDGERS[machine], BROKERS, strikes),
            Fault::KillBroker if strikes => self.kafka.brokers[machine].kill(),
            Fault::KillBroker => self.kafka.start().unwrap(),
            Fault::PauseBroker => pause(self.kafka.brokers[machine].id()),
            Fault::UnplugBroker => self.network.set_plugged(BROKERS[machine], !strikes),
            Fault::CutOffBroker => self.network.set_deaf(BROKERS[machine], BROKERS, strikes),
        }
    }

    fn serve(&self, machine: usize) -> Process {
        let (listen, brokers) = (url(machine).replace("http://", ""), self.kafka.address());
        let line = format!(
            "serve --standby --listen {listen} --plain-http --brokers {brokers} --journal-topic journal --topic jobs"
        );
        let start = || {
            network::enter(LEDGERS[machine]);
            Process::start(&mut self.ledgers[machine].command(line.split(' ')))
        };
        std::thread::scope(|scope| scope.spawn(start).join().unwrap())
    }

    pub fn stop_ledgers(&mut self) {
        // The writer last, or another would take over and append its promotion.
        let writer = self.writer();
        for machine in (1..=MACHINES).map(|after| (writer + after) % MACHINES) {
            assert_eq!(self.services[machine].as_mut().unwrap().signal(Signal::TERM).code(), Some(0));
        }
    }
}
