//! The real engine and journal over a faulty disk and feed. `docs/testing.md` says what is simulated and what is not.

mod disk;
mod files;
mod pairs;
mod simulation;
mod topic;
mod views;
mod witness;
mod world;

use std::{
    collections::BTreeMap,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
};

use self::{
    disk::{FAULTS, Fault, Trap},
    simulation::Simulation,
};

/// Planted around the engine, never in it: a step that the disk skips is a call that the journal did not make.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Bug {
    /// The last of these steps, whenever they come in a row.
    Skips(&'static [&'static str]),
    /// A repeated report is read in another time zone, and so passes for a new run.
    ShiftsRepeats,
    /// The consumer resumes from offsets of its own, which it moves before a batch is answered.
    CommitsOffsetsFirst,
}

/// What it panicked with.
fn failure_of<T>(test: impl FnOnce() -> T) -> Option<String> {
    let panic = catch_unwind(AssertUnwindSafe(test)).err()?;
    Some(panic.downcast_ref::<String>().cloned().unwrap_or_else(|| format!("{:?}", panic.downcast_ref::<&str>())))
}

/// Returns how often each step met each fault.
fn check_seeds(seeds: Range<u64>) -> BTreeMap<String, [u32; 4]> {
    let (mut met, mut failed) = (BTreeMap::<_, [u32; 4]>::new(), Vec::new());
    for seed in seeds {
        let mut simulation = Simulation::new(seed, None);
        let failure = failure_of(|| simulation.run());
        let struck = std::mem::take(&mut simulation.machine.disk().struck);
        failed.extend(failure.map(|failure| format!("seed {seed}, after {struck:?}: {failure}")));
        struck.into_iter().for_each(|(fault, step)| met.entry(step).or_default()[fault as usize] += 1);
    }
    assert!(failed.is_empty(), "{}", failed.join("\n"));
    met
}

fn chosen_seeds() -> Range<u64> {
    let text = std::env::var("HOURBOOK_SEEDS").unwrap_or_default();
    let seeds = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    seeds.filter(|seeds| !seeds.is_empty()).expect("HOURBOOK_SEEDS must be a range, such as 0..10000 or 7..8")
}

/// The seed's life with no fault but this one.
fn with_only(seed: u64, trap: Option<Trap>) -> Simulation {
    let simulation = Simulation::new(seed, None);
    let mut disk = simulation.machine.disk();
    (disk.traps, disk.aftershocks) = (Vec::from_iter(trap), Vec::new());
    drop(disk);
    simulation
}

/// Without those of the last start, which only checks.
fn steps_of(seed: u64) -> Vec<String> {
    let mut simulation = with_only(seed, None);
    simulation.run();
    let mut steps = std::mem::take(&mut simulation.machine.disk().steps);
    steps.truncate(steps.iter().rposition(|step| step == "uncache HEAD").unwrap() - 1);
    steps
}

fn strike(seed: u64, steps: &[String], spared: usize, fault: Fault) {
    let mut simulation = with_only(seed, Some(Trap { aim: "", spared, fault }));
    if let Some(failure) = failure_of(|| simulation.run()) {
        panic!("seed {seed}, with {fault:?} at step {spared}, {}: {failure}", steps[spared]);
    }
    assert_eq!(simulation.machine.disk().struck, [(fault, steps[spared].clone())]);
}

#[test]
fn a_few_seeds_keep_every_promise() {
    assert!(!check_seeds(0..12).is_empty());
}

#[test]
fn some_lives_are_upgraded_in_their_middle() {
    let is_upgraded_midway = |seed| {
        let mut simulation = Simulation::new(seed, None);
        simulation.run();
        [1, 2].iter().all(|version| simulation.witness.entries_of_version(*version) > 20)
    };
    assert!((1..4).any(is_upgraded_midway));
}

#[test]
fn the_first_entry_may_be_struck_at_any_step() {
    let steps = steps_of(0);
    let begun = steps.iter().enumerate().filter(|(_, step)| *step == "uncache HEAD").nth(1).unwrap().0;
    (0..begun).for_each(|spared| FAULTS.into_iter().for_each(|fault| strike(0, &steps, spared, fault)));
}

#[test]
fn a_seed_gives_the_same_steps_and_the_same_journal_again() {
    let life = |seed| {
        let mut simulation = Simulation::new(seed, None);
        let head = simulation.run();
        let disk = simulation.machine.disk();
        (head, disk.steps.clone(), disk.struck.clone())
    };
    let first = life(12);
    assert_eq!(life(12), first);
    assert_ne!(life(13), first);
}

#[test]
fn the_power_may_go_at_each_kind_of_step() {
    let mut lives = (0..).map(|seed| (seed, steps_of(seed)));
    let (seed, steps) = lives.find(|(_, steps)| steps.iter().any(|step| step == "rename seal")).unwrap();
    let last_of_each: BTreeMap<_, _> = steps.iter().zip(0..).collect();
    last_of_each.into_values().for_each(|spared| strike(seed, &steps, spared, Fault::PowerCut));
}

#[test]
fn planted_bugs_are_caught() {
    const UNSTARTED: &[&str] = &["cannot start", "is lost", "there is no ledger"];
    for (bug, signs) in [
        (Bug::Skips(&["sync segment"]), UNSTARTED),
        (Bug::Skips(&["sync HEAD"]), UNSTARTED),
        (Bug::Skips(&["sync seal"]), UNSTARTED),
        (Bug::Skips(&["create segment", "sync journal/"]), UNSTARTED),
        (Bug::Skips(&["rename seal", "sync journal/"]), UNSTARTED),
        (Bug::Skips(&["sync ./"]), UNSTARTED),
        (Bug::Skips(&["sync kept"]), &["the bytes of rejection"]),
        (Bug::Skips(&["sync rejected/"]), &["the bytes of rejection"]),
        (Bug::ShiftsRepeats, &["charged twice"]),
        (Bug::CommitsOffsetsFirst, &["usage is not what was run"]),
    ] {
        let is_sign = |failure: String| signs.iter().any(|sign| failure.contains(sign));
        let caught = (0..200).find(|seed| failure_of(|| Simulation::new(*seed, Some(bug)).run()).is_some_and(is_sign));
        println!("{bug:?} is caught by seed {}", caught.unwrap_or_else(|| panic!("no seed catches {bug:?}")));
    }
}

#[test]
#[ignore = "a soak, of the seeds in HOURBOOK_SEEDS"]
fn soak() {
    println!("{:20} {FAULTS:?}", "");
    check_seeds(chosen_seeds()).iter().for_each(|(step, counts)| println!("{step:20} {counts:?}"));
}

#[test]
#[ignore = "a soak, of the seeds in HOURBOOK_SEEDS"]
fn every_fault_at_every_step() {
    for seed in chosen_seeds() {
        let steps = steps_of(seed);
        (0..steps.len()).for_each(|spared| FAULTS.into_iter().for_each(|fault| strike(seed, &steps, spared, fault)));
        println!("seed {seed}: each of {} steps met each fault", steps.len());
    }
}
