//! What runs used of what they were allocated. It changes no charge.

use std::ops::AddAssign;

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_rules::runs::Booked;
use hourbook_types::{RunRecord, Su};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What is advised leaves this much above what was used.
const HEADROOM: f64 = 1.25;
/// A job that used more of its CPUs or memory than this is advised no less of them.
const GOOD_SHARE: f64 = 0.7;

/// Each resource counts only the runs in which it was measured.
#[derive(Debug, Default, Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Sums {
    measured_runs: i128,
    /// In seconds, used and then allocated.
    cpu: [i128; 2],
    /// In MiB-seconds, so that a long run weighs more than a short one.
    memory: [i128; 2],
    /// The runs that `idle` is known for.
    priced_runs: i128,
    /// In millionths.
    idle: i128,
}

/// Null where nothing was measured.
#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Efficiency {
    pub measured_runs: u64,
    /// CPU time used, of that allocated.
    pub cpu_percent: Option<f64>,
    /// The most memory used, of that allocated.
    pub memory_percent: Option<f64>,
    /// The charges' share for CPU time that was not used. Runs with GPUs are left out, as their use is not measured.
    pub idle: Option<Su>,
}

impl Sums {
    /// `None` for a run that was not measured.
    pub fn of(run: &RunRecord, booked: &Booked) -> Option<Self> {
        if run.cpu_used.is_none() && run.mib_used.is_none() || !booked.status.counts_as_usage() {
            return None;
        }
        let seconds = i128::from(run.elapsed_seconds);
        let allocated = i128::from(run.cpus) * seconds;
        let cpu = run.cpu_used.filter(|_| allocated > 0).map(|used| [used.get().into(), allocated]);
        let memory = run.mib_used.zip(run.memory_mib.filter(|mib| *mib > 0 && seconds > 0));
        let memory = memory.map(|(used, mib)| [used.get().into(), i128::from(mib)].map(|mib| mib * seconds));
        let idle = cpu.filter(|_| run.gpu_count() == 0).map(|[used, allocated]| {
            hourbook_types::divide_half_even(booked.amount.millionths() * (allocated - used).max(0), allocated)
        });
        (cpu.is_some() || memory.is_some()).then(|| Self {
            measured_runs: 1,
            cpu: cpu.unwrap_or_default(),
            memory: memory.unwrap_or_default(),
            priced_runs: idle.is_some().into(),
            idle: idle.unwrap_or(0),
        })
    }

    pub fn idle(&self) -> Su {
        Su::from_millionths(self.idle)
    }

    /// For runs that drew on another unit than the one that is summed.
    pub fn without_credit(self) -> Self {
        Self { priced_runs: 0, idle: 0, ..self }
    }

    pub fn take_back(&mut self, other: &Self) {
        self.add(other, -1);
    }

    fn add(&mut self, other: &Self, sign: i128) {
        self.measured_runs += sign * other.measured_runs;
        self.priced_runs += sign * other.priced_runs;
        self.idle += sign * other.idle;
        for side in 0..2 {
            self.cpu[side] += sign * other.cpu[side];
            self.memory[side] += sign * other.memory[side];
        }
    }

    pub fn efficiency(&self) -> Efficiency {
        let percent = |[used, of]: [i128; 2]| (of > 0).then(|| (used as f64 * 1e4 / of as f64).round() / 100.0);
        Efficiency {
            measured_runs: self.measured_runs.try_into().unwrap_or_default(),
            cpu_percent: percent(self.cpu),
            memory_percent: percent(self.memory),
            idle: (self.priced_runs > 0).then(|| self.idle()),
        }
    }
}

impl AddAssign<&Self> for Sums {
    fn add_assign(&mut self, other: &Self) {
        self.add(other, 1);
    }
}

/// What would have done for a run, such as `2 CPUs, not 16; --mem=3G, not 64G`. A run that did not complete may not have
/// shown what it needs.
pub fn advice(run: &RunRecord) -> Option<String> {
    let seconds = f64::from(run.elapsed_seconds);
    if seconds == 0.0 || run.state.as_ref().is_some_and(|state| !["COMPLETED", "TIMEOUT"].contains(&state.as_str())) {
        return None;
    }
    let enough = |used: f64, had: u64| {
        let enough = (used * HEADROOM).ceil() as u64;
        (used < had as f64 * GOOD_SHARE && enough < had).then_some(enough)
    };
    // One busy thread needs one CPU, and no headroom.
    let busy = run.cpu_used.map(|used| used.get() as f64 / seconds).map(|busy| if busy <= 1.0 { 0.5 } else { busy });
    let cpus = busy.and_then(|busy| enough(busy, run.cpus.into()));
    let cpus = cpus.map(|cpus| format!("{cpus} CPU{}, not {}", if cpus == 1 { "" } else { "s" }, run.cpus));
    let size = |mib: u64| if mib < 1_024 { format!("{mib}M") } else { format!("{}G", mib.div_ceil(1_024)) };
    let memory = run.mib_used.zip(run.memory_mib).and_then(|(used, had)| {
        let [enough, had] = [enough(used.get().into(), had)?, had].map(size);
        // `--mem` is for each node, and fewer CPUs may take fewer nodes.
        let words = if run.nodes > Some(1) { format!("{enough} of memory in all") } else { format!("--mem={enough}") };
        (enough != had).then(|| format!("{words}, not {had}"))
    });
    cpus.into_iter().chain(memory).reduce(|all, one| format!("{all}; {one}"))
}
