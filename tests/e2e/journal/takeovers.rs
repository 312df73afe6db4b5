//! Three standbys on three brokers, each in a network namespace of its own, under load and seeded faults.
//!
//! `HOURBOOK_FAULTS` makes a soak, which also fails if writes take too long to resume. `HOURBOOK_SEED` picks others.

mod centre;
mod clients;
mod network;

use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use self::{
    centre::{Centre, Fault, MACHINES},
    clients::Clients,
};

const MAX_RESUME: Duration = Duration::from_secs(30);
/// Past the ten seconds after which Kafka gives up a ledger or a broker, so that some faults end before that and some after.
const MAX_FAULT_MILLISECONDS: u64 = 14_000;

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is a number")))
}

#[test]
#[ignore = "needs Apache Kafka, and root"]
fn nothing_that_was_acknowledged_or_shown_is_lost_or_doubled() {
    let (soak, mut dice) = (variable("HOURBOOK_FAULTS"), StdRng::seed_from_u64(variable("HOURBOOK_SEED").unwrap_or(1)));
    let mut centre = Centre::start();
    let clients = Clients::start(&centre);
    let (mut struck, mut resumed_after) = (0, Vec::new());
    // Each kind comes once by itself before any comes again.
    for round in 0.. {
        let is_first = round < Fault::ALL.len();
        let of_writer = is_first || dice.random_bool(0.75);
        let mut faults =
            vec![if is_first { Fault::ALL[round] } else { Fault::ALL[dice.random_range(0..Fault::ALL.len())] }];
        if !is_first && dice.random_bool(0.6) {
            let others =
                Vec::from_iter(Fault::ALL.into_iter().filter(|it| it.is_of_ledger() != faults[0].is_of_ledger()));
            faults.push(others[dice.random_range(0..others.len())]);
        }
        let lasts = Duration::from_millis(if is_first {
            MAX_FAULT_MILLISECONDS
        } else {
            dice.random_range(0..MAX_FAULT_MILLISECONDS)
        });
        let mut aim = |fault: Fault| match (dice.random_range(0..MACHINES), of_writer) {
            (_, true) if fault.is_of_ledger() => (fault, centre.writer()),
            (_, true) => (fault, centre.leading_broker()),
            (any, false) => (fault, any),
        };
        let faults = Vec::from_iter(faults.into_iter().map(&mut aim));

        faults.iter().for_each(|(fault, machine)| centre.strike(*fault, *machine));
        let began = Instant::now();
        // A machine that was killed stays down until writes have resumed without it.
        let is_timed = matches!(faults[..], [(Fault::KillLedger | Fault::KillBroker, _)]);
        if is_timed {
            resumed_after.push(clients.await_write(began));
        } else {
            std::thread::sleep(lasts);
        }
        faults.iter().for_each(|(fault, machine)| centre.heal(*fault, *machine));
        let resumed = clients.await_write(began);
        centre.await_health();
        struck += faults.len() as u64;
        println!("{struck:3}: {faults:?}; a write was acknowledged after {:.1} s", resumed.as_secs_f64());
        if struck >= soak.unwrap_or(Fault::ALL.len() as u64) {
            break;
        }
    }
    println!("{struck} faults: {}", clients.finish().check(centre));
    resumed_after.sort();
    let (median, slowest) = (resumed_after[resumed_after.len() / 2], resumed_after[resumed_after.len() - 1]);
    println!(
        "After {} kills, writes resumed in {median:.1?} at the median, and {slowest:.1?} at most",
        resumed_after.len()
    );
    assert!(soak.is_none() || slowest <= MAX_RESUME);
}
