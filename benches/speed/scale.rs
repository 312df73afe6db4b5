//! Ten times the runs: how time, memory and space grow, and how soon a restart is ready.

use std::{fs, time::Instant};

use hourbook_api::{self as api, Client};

use crate::{
    import::into_ledger,
    rig::scores::{Scores, Target, show},
    rig::{Cost, Ledger, Service, Workload, bytes_on_disk},
};

const WORKS: [&str; 3] = ["import", "rebuild", "audit"];

pub fn measure(small: &Workload, large: &Workload, scores: &mut Scores) -> anyhow::Result<()> {
    let runs = large.totals.ended + large.totals.running;
    let usual = (0..scores.rounds).map(|_| Ok(do_works(small)?.1)).collect::<anyhow::Result<Vec<_>>>()?;
    let (ledger, costs, disk_bytes) = do_works(large)?;
    println!();
    for (place, work) in WORKS.into_iter().enumerate() {
        let usual = show(work, usual.iter().map(|round| round[place]).collect());
        let cost = show(&format!("{work} of {runs} runs"), vec![costs[place]]);
        scores.note(
            &format!("Tenfold {work}, time over the usual"),
            cost.seconds / usual.seconds,
            Target::AtMost(12.0),
        );
        scores.note(&format!("Tenfold {work}, MiB of memory"), cost.peak_mib as f64, Target::Under(512.0));
    }
    scores.note("Tenfold, bytes a run on disk", disk_bytes as f64 / runs as f64, Target::AtMost(200.0));

    let token = ledger.token()?;
    let (service, seconds) = start(&ledger, &token)?;
    scores.note("Tenfold, seconds until ready after a stop", seconds, Target::AtMost(2.0));
    // Something for the next start to replay, and then `kill -9`.
    ledger.run(&["grant", &large.campus.accounts()[0].name, "1"])?;
    drop(service);
    let (service, seconds) = start(&ledger, &token)?;
    scores.note("Tenfold, seconds until ready after a kill", seconds, Target::AtMost(2.0));
    service.stop()
}

/// Also gives the bytes on disk after the import.
fn do_works(workload: &Workload) -> anyhow::Result<(Ledger, [Cost; WORKS.len()], u64)> {
    let (ledger, import) = into_ledger(workload)?;
    let disk_bytes = bytes_on_disk(ledger.path())?;
    fs::remove_dir_all(ledger.path().join("views"))?;
    let (_, rebuild) = ledger.measure(&["status"])?;
    ledger.check(&workload.totals)?;
    let audit = ledger.audit()?;
    Ok((ledger, [import, rebuild, audit], disk_bytes))
}

/// From the start of the process to its first answer.
fn start(ledger: &Ledger, token: &str) -> anyhow::Result<(Service, f64)> {
    let began = Instant::now();
    let service = ledger.serve()?;
    Client::over_tcp(&service.url, Some(token.into()))?.call(api::GetStatus {})?;
    Ok((service, began.elapsed().as_secs_f64()))
}
