//! Weights and limits for made-up clusters, whose partitions are `cpu` and `gpu`.

use hourbook_types::{Instant, Policy, RunRecord, Su};
use serde_json::json;

use super::*;
use crate::slurm::{Configuration, Counted, Pending};

const CONFIGURATION: &str = "GresTypes = gpu,nvme\nSelectTypeParameters = CR_CORE_MEMORY\nSLURM_VERSION = 26.05.5";
const GPUS: &str = "GPU TotalNodes=1 TRES=cpu=64,gres/gpu=4,gres/gpu:k=2,gres/gpu:v=2";

fn survey(rates: &str, scale: u32) -> Survey {
    let policy = Policy::from_toml(&format!("rates = [{rates}]")).unwrap();
    let mut survey = Survey::made_up(policy, CONFIGURATION, &["cpu TotalCPUs=128 TotalNodes=2", GPUS]);
    survey.settings.scale = scale;
    survey
}

/// Of partition `gpu`, after the flag that they need. Slurm must read them back the same.
fn wanted(rates: &str, scale: u32) -> Option<String> {
    let survey = survey(rates, scale);
    let billing = Billing::wanted(&survey);
    let (weights, flag) = (billing.partitions[1].weights.clone()?, billing.method.flag().unwrap_or_default());
    let configuration = Configuration::read(&format!("{CONFIGURATION}\nPriorityFlags = {flag}"));
    assert_eq!(Weights::read(&weights.to_string(), &configuration).as_ref(), Some(&weights));
    Some(format!("{flag} {weights}").trim().into())
}

#[test]
fn weights_follow_the_dearest_rate_that_can_fit() {
    for (rates, scale, weights) in [
        ("{ core = 1, gpu = 32 }", 1, Some("CPU=1,GRES/gpu=32")),
        ("{ partitions = ['gpu'] }, { core = 1 }", 1, Some("CPU=0")),
        ("{ clusters = ['other'], core = 2 }, { qos = ['x'], core = 3 }, { node = 40 }", 1, Some("CPU=3,Node=40")),
        ("{ from_nodes = 8, core = 0.5 }, { accounts = ['x*'], core = 2 }, { core = 1 }", 1, Some("CPU=2")),
        ("{ core = 0.3, memory_gib = 0.25, factor = 2 }", 10, Some("CPU=6,Mem=5G")),
        ("{ core = '1/3' }", 1, Some("CPU=0.333333333334")),
        ("{ core = '1/3' }", 3, Some("CPU=1")),
        ("{ gpu = 8, gpu_types = { volta = 32 } }", 1, Some("CPU=0,GRES/gpu=8,GRES/gpu:volta=24")),
        ("{ gpu_types = { k = 8, v = 32 } }", 1, Some("CPU=0,GRES/gpu:k=8,GRES/gpu:v=32")),
        ("{ gpu_types = { k = 2 } }, { gpu = 100 }", 1, Some("CPU=0,GRES/gpu=100")),
        ("{ gpu = 32, gpu_types = { k = 8 } }", 1, Some("CPU=0,GRES/gpu=8,GRES/gpu:v=24")),
        ("{ tres = { 'gres/nvme' = '1/1073741824', 'gres/fpga' = 9 } }", 1, Some("CPU=0,GRES/nvme=1G")),
        (
            "{ largest = { core = 1, memory_gib = '1/2', gpu = 8, gpu_types = { v = 32 } }, tres = { 'license/x' = 2 } }",
            1,
            Some("MAX_TRES CPU=1,GRES/gpu=8,GRES/gpu:v=32,License/x=2,Mem=0.5G"),
        ),
        ("{ largest = { core = 1, memory_gib = 0.5 }, gpu = 8 }", 1, Some("MAX_TRES_GRES CPU=1,GRES/gpu=8,Mem=0.5G")),
        ("{ partitions = ['gpu'], unit = 'gpu-hour', gpu = 1 }, { core = 1 }", 1, Some("CPU=0")),
        ("{ partitions = ['cpu'], core = 1 }", 1, None),
        ("{ billing = 1 }", 1, None),
    ] {
        assert_eq!(wanted(rates, scale).as_deref(), weights, "{rates}");
    }
}

#[test]
fn slurms_spellings_of_one_weight_are_equal() {
    let read = |text| Weights::read(text, &Configuration::read(CONFIGURATION)).unwrap();
    assert_eq!(read("CPU=1.0,Mem=.25,GRES/gpu=0,Energy=3"), read("cpu=1,mem=256G"));
    assert_eq!(read("Mem=2.5e-1K"), read("mem=256G"));
    assert_eq!(read(""), read("CPU=1"));
}

#[test]
fn a_scale_is_missing_where_slurm_would_drop_what_the_rate_keeps() {
    for (rates, scale, missing) in [
        ("{ core = 0.25 }", 1, 100),
        ("{ core = 0.25 }", 100, 1),
        ("{ core = 0.25, round = 'down' }", 1, 1),
        ("{ core = 0.25, round = 'up' }", 1, 100),
        ("{ core = 1, memory_gib = 0.5, round = 'up' }", 1, 1),
        ("{ core = '1/3', gpu = '1/7' }", 1, 21),
        ("{ core = 1.000000000001 }", 1, 1_000),
        ("{ core = 1.000000000001 }", 1_000, 1),
    ] {
        assert_eq!(Billing::wanted(&survey(rates, scale)).missing_scale(), missing, "{rates}");
    }
}

/// For an hour, with the billing that Slurm shows for it.
fn job(partition: &str, cpus: u32, gpus: u32, billing: u64) -> Pending {
    let run = json!({
        "feed": "sacct", "cluster": "lab", "submit": Instant::EPOCH, "start": Instant::EPOCH, "elapsed_seconds": 0,
        "limit_seconds": 3_600, "account": "lab", "cpus": cpus, "nodes": 1, "gpus": gpus, "memory_mib": cpus * 2_048,
    });
    let [account, user, partition, qos] = ["lab", "ann", partition, "normal"].map(String::from);
    Pending {
        account,
        user,
        partition,
        qos,
        submit: Instant::EPOCH,
        billing_minutes: billing * 60,
        gpu_minutes: u64::from(gpus) * 60,
        lacks_credit: true,
        is_due: true,
        wants_whole_nodes: false,
        run: Some(serde_json::from_value(run).unwrap()),
    }
}

/// In hours of billing and of GPUs, for so much SU and so many of the unit `g`. Slurm adds a job's parts up.
fn limits(rates: &str, account: &str, credit: [u64; 2], waiting: &[Pending]) -> [Option<f64>; 2] {
    let survey = survey(rates, 1);
    let gauge = Billing::present(&survey).gauge(&account.parse().unwrap());
    let credit = [Unit::SU, "g".parse().unwrap()].into_iter().zip(credit.map(Su::whole)).collect();
    Counted::ALL.map(|counted| Some(gauge.room(&survey, counted, &credit, &Vec::from_iter(waiting))? as f64 / 60.0))
}

#[test]
fn a_limit_allows_no_job_that_costs_more_than_there_is() {
    for (rates, account, hours) in [
        ("{ core = 1, gpu = 32 }", "lab", 12.0),
        ("{ core = 1, memory_gib = 0.5, round = 'down' }", "lab", 12.0),
        // A core with a little memory costs 2, and Slurm counts 1.
        ("{ core = 1, memory_gib = 0.5, round = 'up' }", "lab", 6.0),
        ("{ core = 5, memory_gib = 1 }", "lab", 10.0),
        ("{ billing = 4 }", "lab", 3.0),
        ("{ accounts = ['x?'], core = 3 }, { core = 1 }", "x1", 12.0),
        ("{ accounts = ['x?'], core = 3 }, { core = 1 }", "lab", 36.0),
    ] {
        assert_eq!(limits(rates, account, [12, 0], &[]), [Some(hours), None], "{rates}");
    }
}

#[test]
fn a_limit_rises_for_a_waiting_job_that_slurm_counts_too_high() {
    let rates = "{ largest = { core = 1, memory_gib = 0.5 }, round = 'down' }";
    let billing = |waiting: &[Pending]| limits(rates, "lab", [12, 0], waiting)[0];
    assert_eq!(billing(&[job("cpu", 10, 0, 20)]), Some(20.0));
    assert_eq!(billing(&[job("cpu", 13, 0, 26)]), Some(12.0));
    assert_eq!(billing(&[job("cpu", 10, 0, 20), job("cpu", 10, 0, 20)]), Some(20.0));
    // The second would start on the first one's room, and costs more than there is.
    assert!(billing(&[job("cpu", 10, 0, 20), job("cpu", 13, 0, 15)]).unwrap() < 15.0);
}

#[test]
fn units_have_a_counter_each_where_slurm_has_one_for_them() {
    let apart = "{ partitions = ['gpu'], unit = 'g', gpu_types = { k = 1, v = 4 } }, { core = 1 }";
    assert_eq!(limits(apart, "lab", [100, 8], &[]), [Some(100.0), Some(2.0)]);

    let with_cores = "{ partitions = ['gpu'], unit = 'g', core = 1, gpu = 4 }, { core = 1 }";
    assert_eq!(limits(with_cores, "lab", [100, 8], &[]), [Some(8.0), Some(2.0)]);
    let waiting = [job("gpu", 1, 1, 5), job("cpu", 50, 0, 50)];
    assert_eq!(limits(with_cores, "lab", [100, 0], &waiting), [Some(100.0), Some(0.0)]);

    let without_gpus = "{ partitions = ['cpu'], unit = 'g', core = 2 }, { partitions = ['gpu'] }, { core = 1 }";
    assert_eq!(limits(without_gpus, "lab", [100, 8], &[]), [Some(8.0), None]);
}

#[test]
fn a_limit_rises_for_no_job_that_is_free_or_cannot_start_or_may_be_given_more() {
    let in_qos = |qos: &str, job: Pending| Pending {
        run: job.run.clone().map(|run| RunRecord { qos: qos.parse().ok(), ..run }),
        ..job
    };
    let rates = "{ qos = ['free'] }, { qos = ['low'], core = 0.1, round = 'down' }, { core = 1 }";
    let billing = |waiting: &[Pending]| limits(rates, "lab", [12, 0], waiting)[0];
    let cheap = in_qos("low", job("cpu", 80, 0, 80));
    assert_eq!(billing(std::slice::from_ref(&cheap)), Some(80.0));
    assert_eq!(billing(&[in_qos("free", job("cpu", 80, 0, 80))]), Some(12.0));
    assert_eq!(billing(&[Pending { is_due: false, ..cheap.clone() }]), Some(12.0));
    assert_eq!(billing(&[Pending { wants_whole_nodes: true, ..job("cpu", 1, 0, 1) }, cheap]), Some(12.0));
    // An account whose every job is free has nothing to overspend.
    assert_eq!(limits("{ accounts = ['lab'] }, { core = 1 }", "lab", [0, 0], &[job("cpu", 80, 0, 80)])[0], Some(80.0));
}

#[test]
fn a_waiting_job_is_priced_with_the_dearest_gpus_that_it_may_get() {
    let survey = survey("{ gpu_types = { k = 1, v = 4 } }", 1);
    let price = |job| survey.prices(&job)[0].amount;
    assert_eq!(price(job("GPU", 1, 1, 1)), Su::whole(4));
    assert_eq!(price(Pending { wants_whole_nodes: true, ..job("GPU", 1, 1, 1) }), Su::whole(16));
}
