//! Quotes and the misuse report, through the command line and REST.

use jiff::ToSpan;
use reqwest::Method;
use serde_json::json;

use crate::harness::{Job, Ledger, answer, has};

#[test]
fn a_refused_script_gets_a_request_that_passes() {
    let ledger = Ledger::new("--policy hpc3");
    ledger.run("account open ines --kind personal --at 2025-01-30").exits(0);
    ledger.import_rows(&[Job::hour(1, "ines", "2025-02-03", 58).row()]);
    ledger.write("job.sh", "#!/bin/bash\n#SBATCH -A ines --ntasks=16\n#SBATCH -t 3-0\nsrun model\n#SBATCH -p free\n");
    let (journal, refused) = (ledger.journal(), ledger.json("quote job.sh"));
    has(&refused, json!({ "allowed": false, "cost": "1152", "available": "942", "cpus": 16, "gpus": 0 }));
    let nearest = ledger.json(&format!("quote {}", refused["nearest"].as_str().unwrap()));
    has(&nearest, json!({ "allowed": true, "reasons": [], "nearest": null }));
    has(&ledger.json("quote -n 1 -n 2 job.sh"), json!({ "allowed": true, "cost": "144" }));
    has(&ledger.json("quote job.sh --at 2025-02-03"), json!({ "available": "1000" }));
    ledger.run("quote job.sh").exits(0).says("Would pass").says("line 5: sbatch ignores");
    ledger.run("quote -A nobody -t 1").exits(0).says("there is no account nobody");
    ledger.run("quote -A ines -t 1h").exits(2).says("D-H:M:S");
    ledger.run("quote -t 1").exits(2).says("-A NAME");
    assert_eq!(ledger.journal(), journal);
}

#[test]
fn a_quote_over_rest_follows_the_ledger() {
    let ledger = Ledger::new("--policy nova");
    ledger.run("account open kelp --at 2025-01-30").exits(0);
    ledger.run("hardware add root --nodes 100 --cores-per-node 64").exits(0);
    let token = ledger.token("inspector");
    let served = ledger.serve("");
    let get = |query: &str| answer(served.request(Method::GET, &format!("/v1/quote?{query}")).bearer_auth(&token));
    let query = "account=kelp&nodes=32&time=60&exclusive=true";
    has(&get(query).1, json!({ "allowed": false, "cost": "32", "cpus": 2048 }));
    ledger.run("hardware add kelp --nodes 4 --cores-per-node 64 --price 40000").exits(0);
    has(&get(query).1, json!({ "allowed": true }));
    has(&get(&format!("{query}&at=2025-02-01")).1, json!({ "available": "0" }));
    assert_eq!(["account=kelp&ntasks=0", "time=1", "account=kelp&cores=1"].map(|query| get(query).0), [422, 422, 400]);
}

#[test]
fn chained_debug_jobs_are_reported() {
    let ledger = Ledger::new("--policy matrix");
    let link = |id: u32| {
        let job = Job::hour(id, "kelp", "2025-02-03", 28);
        let partition = if id <= 3 { "pdebug" } else { "pbatch" };
        Job { partition, start: job.start + i64::from(id).hours(), ..job }.row()
    };
    ledger.import_rows(&(1..=6).map(link).collect::<Vec<_>>());
    let chains = ledger.items("misuse --from 2025-02-01 --to 2025-03-01");
    assert_eq!(chains.len(), 1);
    has(
        &chains[0],
        json!({ "user": "ines", "partition": "pdebug", "jobs": ["1", "2", "3"], "elapsed_seconds": 10_800 }),
    );
    ledger.run("misuse").exits(0).says("None.");
}
