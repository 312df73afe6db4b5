//! A sound journal, held against Slurm's record.

use serde_json::json;

use crate::harness::{HEADER, Job, Ledger, Ran, capture, has};

fn job(id: u32) -> Job {
    Job::hour(id, "kelp", &format!("2025-03-{id:02}"), 4)
}

#[test]
fn runs_left_out_invented_or_altered_are_named() {
    let ledger = Ledger::new("");
    let elsewhere = job(4).row().replace("tern", "skua");
    let booked = [job(1), job(2), Job { cpus: 8, ..job(4) }, job(5), Job { account: "eel", ..job(6) }, job(7), job(9)];
    ledger.import_rows(&[&booked.map(|job| job.row())[..], &[elsewhere]].concat());
    ledger.save("export --format journal", "journal");
    let against = |jobs: &[u32], more: &str| {
        let rows: String = jobs.iter().map(|id| job(*id).row() + "\n").collect();
        ledger.write("sacct.txt", format!("{HEADER}\n{rows}"));
        ledger.offline(&format!("audit verify --journal journal --against sacct.txt {more}"))
    };

    let verdict = against(&[2, 3, 4, 6, 7], "--output json").exits(1).json();
    has(&verdict, json!({ "ok": false, "entries": 11, "failed_entry": null }));
    has(&verdict["against"], json!({ "compared": 5, "left_out": 1, "invented": 1, "altered": 2, "outside": 3 }));
    let found = &verdict["against"]["items"];
    has(&found[0], json!({ "finding": "left_out", "job": "3", "entry": null }));
    has(&found[1], json!({ "finding": "altered", "job": "4", "entry": 4, "detail": "cpus should be 4, and is 8" }));
    has(&found[2], json!({ "finding": "altered", "job": "6", "detail": "account should be kelp, and is eel" }));
    has(&found[3], json!({ "finding": "invented", "job": "5", "entry": 5 }));

    against(&[1, 2], "").exits(0).says("outside the dump's clusters and time: 6");
    against(&[2], "--from 2025-03-01 --to 2025-03-03").exits(1).says("0 runs are left out, 1 invented");
    against(&[], "").exits(1).says("hold no runs");
}

#[test]
fn a_long_job_does_not_widen_the_window() {
    let (ledger, long) = (Ledger::new(""), Job { seconds: 9 * 86_400, ..job(1) });
    ledger.import_rows(&[long.row(), job(5).row(), job(10).row()]);
    ledger.write("tenth.txt", format!("{HEADER}\n{}\n{}\n", long.row(), job(10).row()));
    has(&ledger.json("audit verify --against tenth.txt")["against"], json!({ "invented": 0, "outside": 1 }));
}

#[test]
fn a_real_clusters_feeds_agree_with_its_dumps() {
    let against = |ledger: &Ledger, dump: &str| {
        Ran::of(&mut ledger.command(["audit", "verify", "--output", "json", "--against", &capture(dump)]))
    };
    let (init, dumps) = ("--timezone Europe/Berlin", ["26.05-kafka/sacct-X-D-parsable2.txt", "26.05-kafka/sacct.json"]);
    for dump in dumps {
        let ledger = Ledger::new(init);
        ledger.import(&[&capture("26.05-kafka/topic-lab.jsonl"), &capture(dump)], &[]).exits(0);
        has(&against(&ledger, dump).exits(0).json()["against"], json!({ "compared": 48, "outside": 0 }));
    }

    let (ledger, resized) = (Ledger::new(init), "../cases/resized-2.txt");
    ledger.import(&[&capture("../cases/resized-1.jsonl"), &capture(resized)], &[]).exits(0);
    has(&against(&ledger, resized).exits(0).json()["against"], json!({ "compared": 6 }));

    // Only sacct leaves out the time that a job was suspended.
    let ledger = Ledger::new(init);
    ledger.import(&[&capture("26.05-kafka/topic-lab.jsonl")], &[]).exits(0);
    has(&against(&ledger, dumps[0]).exits(1).json()["against"], json!({ "left_out": 0, "invented": 0, "altered": 1 }));
}

#[test]
fn a_state_a_partition_or_nodes_that_make_a_run_cheaper_are_found() {
    let ledger = Ledger::unmade();
    let policy = "waived_states = ['NODE_FAIL']\ngpu_nodes = { big = ['a1'], small = ['v1'] }\n\
                  [[rates]]\npartitions = ['standard']\ncore = 1\ngpu = 8\ngpu_types = { big = 16, small = 4 }";
    ledger.write("policy.toml", policy);
    ledger.run("init --policy policy.toml").exits(0);
    let on = |id, node: &str| job(id).row().replace("|n1|", &format!("|{node}|gres/gpu=1,"));
    let pairs = [
        (job(1).row(), job(1).row().replace("COMPLETED", "NODE_FAIL"), "4 SU, and is 0 SU"),
        (job(2).row(), job(2).row().replace("standard", "standard,x"), "4 SU, and is unpriced"),
        (on(3, "a1"), on(3, "v1"), "20 SU, and is 8 SU"),
        (on(4, "n1"), on(4, "v1"), "12 SU, and is 8 SU"),
        (job(5).row(), job(5).row().replace("COMPLETED", "FAILED").replace("|n1|", "|n2|"), ""),
        (on(6, "a1"), on(6, "a1"), ""),
    ];
    ledger.import_rows(&pairs.clone().map(|pair| pair.1));
    ledger.write("sacct.txt", format!("{HEADER}\n{}\n", pairs.clone().map(|pair| pair.0).join("\n")));
    let found = ledger.run("audit verify --against sacct.txt --output json").exits(1);
    has(&found.json()["against"], json!({ "compared": 6, "altered": 4 }));
    pairs.iter().fold(found, |found, pair| found.says(pair.2));
}
