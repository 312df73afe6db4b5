//! What a job of `sacct --json` used. These parts are read apart from the job, so that an odd shape rejects nothing.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::measured::Measured;

#[derive(Default, Deserialize)]
#[serde(default)]
struct CpuTime {
    seconds: u64,
    microseconds: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Step {
    time: StepTime,
    tasks: Counted,
    tres: StepTres,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StepTime {
    total: CpuTime,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StepTres {
    /// Slurm's name for `TRESUsageIn`.
    requested: Extremes,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extremes {
    max: Vec<Counted>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counted {
    #[serde(rename = "type")]
    kind: String,
    count: i64,
}

impl CpuTime {
    fn seconds(&self) -> f64 {
        self.seconds as f64 + self.microseconds as f64 / 1e6
    }
}

pub(super) fn measured(total: Option<&RawValue>, steps: Option<&RawValue>) -> Measured {
    let total: CpuTime = total.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
    let steps: Vec<&RawValue> = steps.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
    let mut measured = Measured::default();
    measured.job_cpu_seconds = total.seconds();
    for step in steps.into_iter().filter_map(|raw| serde_json::from_str::<Step>(raw.get()).ok()) {
        let memory = step.tres.requested.max.iter().find(|tres| tres.kind == "mem");
        let [bytes, tasks] = [memory, Some(&step.tasks)].map(|it| it.and_then(|it| it.count.try_into().ok()));
        measured.add_step(step.time.total.seconds(), bytes.unwrap_or(0), tasks.unwrap_or(1));
    }
    measured
}
