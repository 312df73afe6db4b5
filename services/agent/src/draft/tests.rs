//! Drafts from made-up clusters. `tests/e2e` holds one against a real Slurm.

use serde_json::{Value, json};

use super::*;

const NODES: [&str; 4] = [
    "a1 Sockets=2 CoresPerSocket=8 CPUTot=32 CPUEfctv=30 RealMemory=9000 MemSpecLimit=1000 Partitions=all AvailableFeatures=x",
    "a2 Sockets=2 CoresPerSocket=8 CPUTot=32 CPUEfctv=30 RealMemory=8000 Partitions=all AvailableFeatures=y Reason=no Gres=gpu:9",
    "b1 Sockets=1 CoresPerSocket=8 CPUTot=8 ThreadsPerCore=2 RealMemory=500 Partitions=all,gpu \
     Gres=gpu:A100:4(S:0,1),nvme:2G,fast:no_consume:1",
    "c1 Sockets=1 CoresPerSocket=8 CPUTot=8 RealMemory=500",
];

/// `settings` are the cluster's, between spaces, and `gpu` those of the partition of that name.
fn draft(settings: &str, gpu: &str) -> Value {
    let usual =
        "SLURM_VERSION=23.02.7 GresTypes=gpu,nvme SelectTypeParameters=CR_CORE_MEMORY AccountingStorageTRES=gres/nvme";
    let qos = |name: &str, usage_factor: &str, most_minutes| Qos {
        name: name.into(),
        usage_factor: usage_factor.into(),
        most_minutes,
        ..Qos::default()
    };
    let partitions =
        ["all Default=YES MaxTime=2-00:00:00 DefaultTime=00:05:00 MaxNodes=2".into(), format!("gpu {gpu}")];
    let cluster = Cluster {
        name: "lab".parse().unwrap(),
        configuration: Configuration::read(&format!("{usual} {settings}").replace(' ', "\n")),
        partitions: partitions.iter().map(|it| Partition::read(&format!("PartitionName={it}")).unwrap()).collect(),
        nodes: NODES.iter().map(|it| Node::read(&format!("NodeName={it}")).unwrap()).collect(),
        qos: vec![qos("normal", "1.000000", Some(9_000)), qos("quick", "2.500000", Some(30))],
    };
    json!(Policy::from_toml(&cluster.draft(Some("Europe/Oslo")).unwrap()).unwrap())
}

#[test]
fn rates_charge_what_slurm_bills() {
    let weights = "CPU=1,Mem=0.25G,GRES/gpu=8,GRES/gpu:a100=24,License/x=2";
    let licence = json!({ "license/x": "2" });
    for (flags, weights, mut rate) in [
        ("", "CPU=2,GRES/gpu:a100=3", json!({ "core": "2", "gpu": "0", "gpu_types": { "a100": "3" } })),
        ("", "CPU=0", json!({})),
        ("", "CPU=0,GRES/nvme=1G,Energy=1", json!({ "tres": { "gres/nvme": "1/1073741824" }, "round": "down" })),
        ("MAX_TRES", "CPU=0,GRES/gpu=2", json!({ "gpu": "2" })),
        (
            "",
            weights,
            json!({ "core": "1", "memory_gib": "0.25", "gpu": "8", "gpu_types": { "a100": "32" }, "tres": licence, "round": "down" }),
        ),
        (
            "NO_FAIR_TREE,MAX_TRES",
            weights,
            json!({
                "largest": { "core": "1", "memory_gib": "0.25", "gpu": "8", "gpu_types": { "a100": "24" } },
                "tres": licence, "round": "down",
            }),
        ),
        (
            "MAX_TRES_GRES",
            weights,
            json!({
                "largest": { "core": "1", "memory_gib": "0.25" },
                "gpu": "8", "gpu_types": { "a100": "32" }, "tres": licence, "round": "down",
            }),
        ),
    ] {
        let policy = draft(&format!("PriorityFlags={flags}"), &format!("TRESBillingWeights={weights}"));
        rate["partitions"] = json!(["gpu"]);
        assert_eq!(policy["rates"], json!([{ "partitions": ["all"], "core": "1" }, rate]), "{flags} {weights}");
        assert_eq!(policy["qos_factors"], json!({ "quick": "2.5" }));
    }
}

#[test]
fn partitions_and_nodes_are_as_slurm_has_them() {
    let gpu = "OverSubscribe=EXCLUSIVE DefMemPerNode=100 JobDefaults=DefCpuPerGPU=2,DefMemPerGPU=50 MaxTime=UNLIMITED";
    let admission = &draft("DefMemPerCPU=200 MaxMemPerCPU=400", gpu)["admission"];
    let with_gpus = json!({
        "cores": 8, "memory_mib": 500, "gpus": 4, "gpu_type": "a100", "tres": { "gres/nvme": 2_u64 << 30 }, "bundled": false,
    });
    let mut with_default = with_gpus.clone();
    with_default["default_cores_per_gpu"] = json!(2);
    let plain = json!({ "cores": 30, "threads_per_core": 2, "memory_mib": 8000, "gpus": 0, "features": ["x", "y"], "bundled": false });
    let expected = json!({
        "default_partition": "all", "needs_credit": true, "slurm_release": "23.02",
        "nodes": { "like-a1": plain, "like-b1": with_gpus, "like-b1-2": with_default },
        "partitions": [
            {
                "names": ["all"], "nodes": ["like-a1", "like-b1"], "whole_nodes": false, "most_hours": "48",
                "default_hours": "1/12", "most_nodes": 2, "default_memory_per_cpu_mib": 200, "most_memory_per_cpu_mib": 400,
            },
            {
                "names": ["gpu"], "nodes": ["like-b1-2"], "whole_nodes": true, "default_memory_per_node_mib": 100,
                "default_memory_per_gpu_mib": 50, "most_memory_per_cpu_mib": 400,
            },
        ],
        "qos": { "quick": { "needs_approval": false, "most_hours": "0.5" } },
    });
    assert_eq!(*admission, expected);
}

#[test]
fn what_slurm_does_not_allocate_is_left_out() {
    let policy = draft("SelectTypeParameters=CR_CPU DefMemPerCPU=200", "TRESBillingWeights=CPU=1,Mem=1G");
    assert_eq!(policy["rates"], json!([{ "partitions": ["all", "gpu"], "core": "1" }]));
    let plain = json!({ "cores": 30, "gpus": 0, "features": ["x", "y"], "bundled": false });
    assert_eq!(policy["admission"]["nodes"]["like-a1"], plain);
}
