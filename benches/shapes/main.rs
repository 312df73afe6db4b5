//! A small centre and a large one, to show what grows faster than its answer.
//!
//! Run it with `cargo bench --bench shapes`.

mod answers;
mod centre;
#[expect(dead_code, unused_imports, reason = "the rig also serves the other benchmarks")]
#[path = "../rig/mod.rs"]
mod rig;

use std::process::ExitCode;

use crate::{
    answers::{Answers, Timing},
    centre::{Centre, Shape},
    rig::scores::{Scores, Target, show},
};

const SMALL: Shape = Shape { accounts: 300, years: 1, runs: 200_000 };
const LARGE: Shape = Shape { accounts: 3_000, years: 3, runs: 2_000_000 };
const MEMORY_MIB: Target = Target::Under(512.0);
const IN_STEP: Target = Target::AtMost(2.0);

fn main() -> anyhow::Result<ExitCode> {
    // `cargo bench` passes it, and `cargo test --all-targets` does not.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let mut scores = Scores::new(1);
    let centres = [measure("Small", SMALL, &mut scores)?, measure("Large", LARGE, &mut scores)?];
    let answers = Answers::time(centres.each_ref())?;
    for (name, Answers { beside_a_search, peak_mib, .. }) in ["Small", "Large"].into_iter().zip(&answers) {
        println!("\n{name}: {beside_a_search}");
        // One that waited for the search would take about as long as that does.
        let what = format!("{name}: slowest write or read, over a search beside it");
        scores.note(&what, beside_a_search.worst_share(), Target::Under(0.5));
        scores.note(&format!("{name}: service, MiB of memory"), *peak_mib as f64, MEMORY_MIB);
    }
    let (small, large) = (&answers[0], &answers[1]);

    println!("\n{:74}{:>10}{:>10}{:>8}{:>14}", "", "small ms", "large ms", "growth", "of its bytes");
    for ((what, small), (_, large)) in small.all().zip(large.all()) {
        let (growth, of_bytes) = (large.milliseconds / small.milliseconds, large.bytes as f64 / small.bytes as f64);
        println!("{what:74}{:10.1}{:10.1}{growth:8.1}{of_bytes:14.1}", small.milliseconds, large.milliseconds);
    }
    for ((what, small), (_, large)) in small.same_at_any_size.iter().zip(&large.same_at_any_size) {
        scores.note(&format!("{what}, large over small"), large.milliseconds / small.milliseconds, IN_STEP);
    }
    let pace = |timing: &Timing| timing.milliseconds / timing.bytes as f64;
    for ((what, small), (_, large)) in small.in_step_with_their_rows.iter().zip(&large.in_step_with_their_rows) {
        scores.note(&format!("{what}, a byte, large over small"), pace(large) / pace(small), IN_STEP);
    }
    Ok(if scores.print() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn measure(name: &str, shape: Shape, scores: &mut Scores) -> anyhow::Result<Centre> {
    let centre = Centre::make(shape)?;
    let logins: usize = centre.workload.campus.accounts().iter().map(|account| account.logins.len()).sum();
    println!("\n{name}: {shape:?}, with {logins} users");
    let import = show("import", vec![centre.import]);
    let by_user = show("import, sorted by user", vec![centre.import_by_user()?]);
    let month_end = show("close with invoices and statements", vec![centre.end_month()?]);
    let mut note = |what: &str, figure, target| scores.note(&format!("{name}: {what}"), figure, target);
    note("import sorted by user, over one in order", by_user.seconds / import.seconds, IN_STEP);
    note("month's end, over the import", month_end.seconds / import.seconds, Target::Under(1.0));
    note("imports, MiB of memory", import.peak_mib.max(by_user.peak_mib) as f64, MEMORY_MIB);
    note("month's end, MiB of memory", month_end.peak_mib as f64, MEMORY_MIB);
    Ok(centre)
}
