//! What it takes on disk to know what runs used, beside the same runs without.

use crate::{
    import::into_ledger,
    rig::scores::{Scores, Target},
    rig::{Workload, bytes_on_disk},
};

pub fn measure(workload: Workload, scores: &mut Scores) -> anyhow::Result<()> {
    let runs = workload.totals.ended + workload.totals.running;
    let bytes_a_run =
        |workload: &Workload| anyhow::Ok(bytes_on_disk(into_ledger(workload)?.0.path())? as f64 / runs as f64);
    let without = bytes_a_run(&workload)?;
    let with = bytes_a_run(&workload.with_steps()?)?;
    println!("bytes a run on disk: {with:.1} with efficiency, and {without:.1} without");
    scores.note("Efficiency, more bytes a run on disk", with - without, Target::AtMost(20.0));
    Ok(())
}
