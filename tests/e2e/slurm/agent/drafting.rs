//! A policy that the agent drafts from Slurm: its quotes and charges against what Slurm then does, and its drift.

use std::{collections::BTreeMap, fs};

use hourbook_types::Su;
use rand::{SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use super::{Site, seeded};
use crate::{
    harness::{Ledger, agent_program, eventually, repository},
    lab::Lab,
};

const REQUESTS: usize = 200;
const SETTINGS: &str = "GresTypes=gpu,nvme
Licenses=ansys:500
AccountingStorageTRES=gres/gpu,gres/gpu:kepler,gres/gpu:volta,gres/nvme,license/ansys
PriorityFlags=MAX_TRES
SchedulerParameters=sched_interval=2,bf_interval=2,batch_sched_delay=0,sched_min_interval=0
JobSubmitPlugins=lua";
const CPU_WEIGHTS: &str = "CPU=1,Mem=0.25G,GRES/nvme=0.0625,License/ansys=2.5";
const GPU_WEIGHTS: &str = "CPU=0.5,Mem=0.125G,GRES/gpu=8,GRES/gpu:volta=20";

fn start(snapshot_folder: &std::path::Path) -> Site {
    let partitions = [
        ("smt Nodes=c[1-3] Default=YES DefaultTime=20 MaxTime=1-0 DefMemPerCPU=1000", CPU_WEIGHTS),
        ("cap Nodes=c[1-3] MaxTime=60 MaxMemPerCPU=4000", CPU_WEIGHTS),
        ("whole Nodes=c[1-3] MaxTime=60 OverSubscribe=EXCLUSIVE DefMemPerNode=5000", "Node=40,GRES/nvme=0.0625"),
        ("gpu Nodes=g1 MaxTime=60 DefCpuPerGPU=4 DefMemPerGPU=9000", GPU_WEIGHTS),
        ("gcap Nodes=g1 MaxTime=60 DefMemPerCPU=1000 MaxMemPerCPU=8000", GPU_WEIGHTS),
    ];
    let partitions = partitions.map(|(line, weights)| format!("PartitionName={line} TRESBillingWeights=\"{weights}\""));
    let lab = Lab::start(&[
        ("CPU_NODES", "CoresPerSocket=8 ThreadsPerCore=2 RealMemory=191000"),
        ("GRES", "nvme:800"),
        ("PARTITIONS", &partitions.join("\n")),
        ("EXTRA_CONF", SETTINGS),
        ("HOOK", repository("infra/slurm").to_str().unwrap()),
        ("HOURBOOK_SNAPSHOT", snapshot_folder.join("snapshot").to_str().unwrap()),
    ]);
    lab.run("sacctmgr -i add qos rush UsageFactor=2 Flags=UsageFactorSafe").exits(0);
    lab.run("sacctmgr -i add qos spare UsageFactor=0.25 Flags=UsageFactorSafe").exits(0);
    lab.run("sacctmgr -i modify account physics,chem set QOS+=rush,spare").exits(0);
    lab.run(&format!("chown slurm: {}", snapshot_folder.display())).exits(0);

    let ledger = Ledger::unmade();
    let draft = lab.run(&format!("as slurm {} policy", lab.install(&agent_program()).display())).exits(0).stdout;
    println!("{draft}");
    ledger.write("policy.toml", draft);
    ledger.run("policy check policy.toml").exits(0);
    ledger.run("init --policy policy.toml").exits(0);
    Site::start(lab, ledger, "")
}

#[test]
#[ignore = "needs Slurm"]
fn quotes_under_a_drafted_policy_are_what_slurm_gives_and_the_ledger_charges() {
    let state = tempfile::tempdir().unwrap();
    let site = start(state.path());
    site.ledger.run("grant physics 1000000").exits(0);
    site.agent("sweep").exits(0);
    site.agent(&format!("sync --leave credit --state {}", state.path().display())).exits(0);
    let findings = site.agent("doctor").exits(0).stdout;
    assert!(!findings.contains("in the policy") && !findings.contains("on smt"), "{findings}");

    // Slurm alone is to say what it runs, so the hook gets its snapshot only afterwards.
    fs::remove_file(state.path().join("snapshot")).unwrap();
    let (mut dice, mut jobs) = (StdRng::seed_from_u64(15), Vec::new());
    while jobs.len() < REQUESTS {
        let requests = Vec::from_iter((jobs.len()..REQUESTS).map(|_| seeded::request(&mut dice)));
        let ids = seeded::run_all(&site.lab, &requests);
        jobs.extend(requests.into_iter().zip(ids).filter_map(|(flags, id)| Some((id?, flags))));
    }
    let runs = charge_whole_limits(&site, &jobs);
    site.agent(&format!("sync --state {}", state.path().display())).exits(0);

    let (mut noted, mut differing, mut faults) = (0, 0, Vec::new());
    for (id, flags) in &jobs {
        let (quote, run) = (site.ledger.json(&format!("quote -A physics --user alice {flags}")), &runs[id]);
        let quoted = json!({ "cpus": quote["cpus"], "memory_mib": quote["memory_mib"], "cost": quote["cost"] });
        let mut notes = quote["notes"].as_array().unwrap().iter();
        let has_note = notes.any(|note| !note.as_str().unwrap().contains("sets no time limit"));
        noted += usize::from(has_note);
        differing += usize::from(quoted != *run);
        if quoted != *run {
            println!("{flags}: quoted {quoted}, and got {run}");
        }
        if quote["allowed"] != true || quoted != *run && !has_note {
            faults.push(format!("{flags}: got {run}, after {quote}"));
        }
        // `chem` has no credit, so the hook's refusal gives its price. A job that is billed 0 is free.
        let told = site.lab.run(&format!("as alice sbatch -A chem --hold {flags} --wrap true")).stderr;
        let cost = quote["cost"].as_str().unwrap();
        if if cost == "0" { told.contains("Hourbook") } else { !told.contains(&format!("needs {cost} SU")) } {
            faults.push(format!("{flags}: the quote is {cost}, and the hook says {told}"));
        }
    }
    println!("Slurm {:?}: of {REQUESTS} quotes, {noted} have a note, and {differing} differ", Lab::version());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(noted < REQUESTS / 3 && differing < REQUESTS / 8, "a note is no substitute for a right quote");

    doctor_names_what_has_drifted(&site);
}

/// Imports sacct's rows as if each job had run to its limit. Gives, by id, what Slurm allocated and the ledger charged.
fn charge_whole_limits(site: &Site, jobs: &[(String, String)]) -> BTreeMap<String, Value> {
    let ids = Vec::from_iter(jobs.iter().map(|(id, _)| id.as_str())).join(",");
    let columns = "JobIDRaw,Account,Partition,QOS,State,TimelimitRaw,AllocTRES";
    let rows = eventually("sacct to have every end", || {
        let rows = site.lab.run(&format!("sacct -nPX --noconvert -j {ids} -o {columns}")).exits(0).stdout;
        // Slurm 22.05 can record a short job's end some seconds before its QOS and time limit.
        (rows.matches("|COMPLETED|").count() == jobs.len() && !rows.contains("||")).then_some(rows)
    });
    let rows = Vec::from_iter(rows.lines().map(|row| (row, Vec::from_iter(row.split('|')))));
    let start = jiff::Timestamp::now().as_second() - 86_400;
    let mut dump = format!("Cluster|Submit|Start|End|{}\n", columns.replace(',', "|"));
    for (row, cells) in &rows {
        dump += &format!("other|{start}|{start}|{}|{row}\n", start + 60 * cells[5].parse::<i64>().unwrap());
    }
    site.ledger.write("whole-limits.txt", dump);
    site.ledger.run("import whole-limits.txt").exits(0);
    let booked = site.ledger.items("jobs --cluster other --limit 1000");

    let outcome = |cells: &Vec<&str>| {
        let tres = BTreeMap::from_iter(cells[6].split(',').map(|entry| entry.split_once('=').unwrap()));
        let count = |name: &str| tres.get(name).map_or(0, |it| it.trim_end_matches('M').parse::<i128>().unwrap());
        let cost = &booked.iter().find(|run| run["job"] == cells[0]).unwrap()["charged"];
        // Slurm takes the larger of two types of GPU, and a rate adds them up.
        if count("gres/gpu:kepler").min(count("gres/gpu:volta")) == 0 {
            let quarters =
                [("rush", 8), ("spare", 1), ("normal", 4)].iter().find(|(qos, _)| *qos == cells[3]).unwrap().1;
            let billed =
                Su::from_ratio(count("billing") * cells[5].parse::<i128>().unwrap() * quarters * 1_000_000, 240);
            assert_eq!(*cost, json!(billed), "{cells:?}");
        }
        (cells[0].to_owned(), json!({ "cpus": count("cpu"), "memory_mib": count("mem"), "cost": cost }))
    };
    rows.iter().map(|(_, cells)| outcome(cells)).collect()
}

fn doctor_names_what_has_drifted(site: &Site) {
    for change in [
        "update partition=cap MaxTime=120 MaxMemPerCPU=2000",
        "update partition=gpu TRESBillingWeights=CPU=1",
        "update node=c1 AvailableFeatures=fast",
        "create partition=new nodes=c1",
    ] {
        site.lab.run(&format!("scontrol {change}")).exits(0);
    }
    site.agent("doctor")
        .exits(1)
        .says("most_hours (MaxTime) of partition cap is 2 in Slurm, and 1 in the policy")
        .says("most_memory_per_cpu_mib (MaxMemPerCPU) of partition cap is 2000 in Slurm, and 4000 in the policy")
        .says("the weights of partition gpu are not the policy's")
        .says(
            "features (Features) of the nodes like-c1 in partition smt is [\"fast\"] in Slurm, and none in the policy",
        )
        .says("no rate for partition new");
}
