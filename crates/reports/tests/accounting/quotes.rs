//! Quotes under `default`, `hpc3` and an invented centre, and the rules that hold everywhere.

use std::sync::Arc;

use hourbook_reports::quote::{History, JobRequest, Memory, Occasion, Ranks, TimeLimit, quote};
use hourbook_rules::{Change, Closure, Command};
use hourbook_types::{AccountName, Day, Policy, Su, Text, Unit, policy::PRESETS};

use crate::{
    bank::{Bank, shipped, the},
    quoting::{centre, job},
};

fn hpc3() -> Bank {
    let mut bank = centre(&shipped("hpc3"));
    bank.open_as("cuda", "gpu");
    bank.open_as("ada", "personal");
    bank
}

#[test]
fn hpc3_rates() {
    let bank = hpc3();
    for partition in ["standard", "highmem", "hugemem"] {
        bank.allows(&format!("-p {partition} -n 8"), "8");
    }
    assert_eq!(bank.allows("-A cuda -p gpu -G 1", "34").cpus, 2);
    assert_eq!(bank.allows("-A cuda -p gpu32 -G rtx6000:1", "68").cpus, 4);
    assert_eq!(bank.allows("-A cuda -p gpu32 -G 1", "34").cpus, 2);
    assert_eq!(bank.allows("-A cuda -p gpu32 -G l40s:1", "34").cpus, 2);
    bank.allows("-A cuda -p gpu -G 1 -c 8", "40");
    bank.allows("-p maxmem -N 1 -n 20", "40");
    bank.allows("-q high -n 4 -c 2", "16");
    bank.allows("-N 2-4 --ntasks-per-node=3 -t 0:20", "4");
    for flags in ["-p free -n 8", "-p free-gpu -G 1", "-A cuda -p free-gpu32 -G 1"] {
        bank.allows(flags, "0");
    }
}

#[test]
fn hpc3_refuses_1152_on_942_and_runs_free_jobs_on_nothing() {
    let mut bank = hpc3();
    bank.ran("ada", "standard", 58, 1);
    bank.denies(
        "-A ada -n 16 -t 72",
        "needs 1152 SU for its whole time limit, and account ada has 942",
        "-n 16 -t 2-10:52:00",
    );
    bank.allows("-A ada -n 942", "942");
    bank.ran("ada", "standard", 1, 0);
    bank.denies("-A ada -n 942", "has 941", "-n 942 -t 00:59:00");
    bank.ran("ada", "standard", 2_000, 1);
    bank.denies("-A ada -t 100", "has -1059", "-p free -t 3-00:00:00");
}

#[test]
fn hpc3_limits_and_kinds() {
    let bank = hpc3();
    bank.allows("-t 14-0", "336");
    bank.denies("-t 14-0:01", "14-00:00:00 at most", "-t 14-00:00:00");
    bank.denies("-p free -t 3-0:01", "3-00:00:00 at most", "-p free -t 3-00:00:00");
    bank.denies("-p gpu -G 1", "use one of kind gpu", "-p free-gpu -G 1 -t 01:00:00");
    bank.denies("-A cuda", "use one of kind lab or personal", "-p free -t 01:00:00");
    bank.denies("-A cuda -G 1 -p highmem", "no GPUs on partition highmem", "-p gpu -G 1 -t 01:00:00");
    bank.denies("-p standrad", "no price on partition standrad", "-p standard -t 01:00:00");
    assert_eq!(bank.quote("-p gpu -G 1 -n 4000 -t 15-0").reasons.len(), 3);
    let unlimited = |flags| bank.quote_of(&JobRequest { time: None, ..job(flags) });
    assert_eq!(
        ["-p standard", "-p maxmem", "-p free"].map(|flags| unlimited(flags).limit_seconds / 3_600),
        [48, 24, 24]
    );
    assert_eq!((unlimited("-A ada -c 6").cost, unlimited("-A ada -c 6").allowed), (the("288"), true));
    bank.denies("-p maxmem -t 7-0:01", "7-00:00:00 at most", "-p maxmem -t 7-00:00:00");
    assert!(!bank.quote_of(&JobRequest { time: Some(TimeLimit::Unlimited), ..job("") }).allowed);
}

#[test]
fn default_needs_credit() {
    let bank = centre(&shipped("default"));
    bank.denies("-n 2 -G 1", "needs 34 SU", "");
}

#[test]
fn members_caps_and_the_state_of_the_account() {
    let mut bank = hpc3();
    bank.denies("-A lba", "did you mean lab?", "");
    bank.amend(Change::Member { user: the("bo"), cap: None, unit: None });
    bank.denies("", "ada is not a member", "");
    bank.amend(Change::Member { user: the("ada"), cap: Some(the("10")), unit: None });
    bank.ran("lab", "standard", 3, 1);
    bank.ran("lab", "standard", 2, 0);
    bank.denies("-t 6", "5 is left of the user's cap of 10", "-t 05:00:00");
    bank.amend(Change::Frozen(true));
    bank.denies("-p free", "frozen (asked for)", "");
    bank.take(Command::Close(the("other"), Closure { purchased: None, at: None, reason: the("left") }));
    bank.denies("-A other -p free", "closed on 2026-03-02", "");
}

struct Unasked;

impl History for Unasked {
    type Error = &'static str;

    fn ranks(&self) -> Result<Arc<Ranks>, Self::Error> {
        Err("ranks")
    }

    fn charged(&self, _: &AccountName, _: &Text, _: Unit, _: Option<Day>) -> Result<Su, Self::Error> {
        Err("charges")
    }
}

#[test]
fn a_day_has_its_own_credit_and_history_is_read_only_for_a_rule() {
    let allowed = |bank: &Bank, flags, day| {
        let occasion = Occasion { user: Some(the("ada")), at: Some(the(day)), now: bank.now };
        quote(&bank.state, &job(flags), &occasion, &Unasked).map(|quote| quote.allowed)
    };
    let (bank, phoenix) = (hpc3(), centre(&shipped("phoenix")));
    let days = ["2026-01-29", "2026-01-30", "2026-07-30"];
    assert_eq!(days.map(|day| allowed(&bank, "-n 20000", day)), [Ok(false), Ok(true), Ok(false)]);
    assert_eq!(["-G 1", "-G 1 -p test"].map(|flags| allowed(&phoenix, flags, days[1])), [Ok(true), Err("ranks")]);
}

#[test]
fn no_count_overflows() {
    let most = Some(u32::MAX);
    for (name, text) in PRESETS.iter().chain([&("threads", crate::allocations::CLUSTER)]) {
        let bank = centre(&Policy::from_toml(text).unwrap());
        for given in 0..256 {
            let one = |place: u32| most.filter(|_| given >> place & 1 == 1);
            let huge = JobRequest {
                nodes: one(0).zip(most),
                tasks: one(1),
                tasks_per_node: one(2),
                cpus_per_task: most,
                cpus_per_gpu: one(3),
                min_cpus: one(1),
                threads_per_core: one(4),
                tasks_per_core: one(5),
                gpus: one(4),
                gpus_per_node: one(5),
                gpus_per_task: one(6),
                memory: one(7).map(|_| Memory::PerCpu(u64::MAX)),
                time: most.map(TimeLimit::Minutes),
                ..job("")
            };
            assert!(!bank.quote_of(&huge).allowed, "{name}: {huge:?}");
        }
    }
}

const INVENTED: &str = r#"
timezone = "Atlantic/Reykjavik"
qos_factors = { night = 0.5 }
rates = [
  { partitions = ["geyser"], node = 10 },
  { partitions = ["lava"], core = 0.5, memory_gib = 0.125, gpu_types = { l4 = 3, b200 = 50 } },
]
credit = { default_kind = "staff" }
kinds = { staff = { opening_grant = 500 }, course = { opening_grant = 20 } }

[admission]
default_partition = "any"
routes = { any = ["geyser", "lava"] }
qos = { night = { most_hours = 8 } }
nodes = { plain = { cores = 96, gpus = 0, features = ["ib"] }, mixed = { cores = 32, gpus = 2, memory_gib = 256 } }
partitions = [
  { names = ["geyser"], nodes = ["plain"], whole_nodes = true, most_nodes = 3, kinds = ["staff"] },
  { names = ["lava"], nodes = ["mixed"], most_hours = 0.5 },
]
"#;

#[test]
fn a_sixth_centre_needs_only_a_file() {
    let mut bank = centre(&Policy::from_toml(INVENTED).unwrap());
    bank.open_as("class", "course");
    assert_eq!(bank.allows("-n 97", "20").cpus, 192);
    bank.allows("-q night -t 8", "40");
    bank.allows("-G l4:2 -c 4 --mem=16G -t 0:30", "5");
    assert_eq!(bank.allows("-G 1 -c 2 --mem=0G -t 0:30", "41.5").gpu_type, Some(the("b200")));
    bank.denies("-n 400", "limit of a job on partition geyser is 3", "-N 3 -n 288 -t 01:00:00");
    bank.denies("-N 1 -n 100", "has 96 cores", "-N 2 -n 100 -t 01:00:00");
    bank.denies("-G l4:1 --mem=300G", "has 256G of memory", "-G l4:1 --mem=256G -t 00:30:00");
    bank.denies("-A class", "of kind course", "");
    bank.denies("-p lava -C ib -t 0:10", "constraint ib", "-p geyser -C ib -t 00:10:00");
}

#[test]
fn wrong_admission() {
    for (right, wrong, words) in [
        (r#"nodes = ["plain"]"#, r#"nodes = ["thin"]"#, "number 1, nodes: name up to 32"),
        (r#"kinds = ["staff"]"#, r#"kinds = ["stuff"]"#, "number 1, kinds"),
        (r#"names = ["lava"]"#, r#"names = ["Geyser"]"#, "number 2, names: an earlier table"),
        (r#"names = ["lava"]"#, r#"names = ["a,b"]"#, "on its own"),
        ("most_hours = 0.5", "most_hours = 0", "from a minute"),
        ("most_hours = 8", "factor_over = 25", "admission.qos.night.factor_over"),
        ("most_nodes = 3", "chains = { gap_minutes = 1, least_jobs = 1 }", "chains.least_jobs"),
        ("cores = 96", "cores = 96, threads_per_core = 5", "must divide `cores`"),
        ("cores = 32", "memory_mib = 1", "leave out memory_gib"),
        ("cores = 32", "gpu_types = { l4 = 1 }", "add up to `gpus`"),
        ("cores = 32", "tres = { nvme = 1 }", "admission.nodes.mixed.tres"),
        ("most_nodes = 3", "default_gpu_type = 'l4'", "a type that the partition's nodes have"),
        ("most_nodes = 3", "default_memory_per_cpu_mib = 1, default_memory_per_node_mib = 1", "not both"),
        ("default_partition = \"any\"", "slurm_release = '24'", "sinfo --version"),
        ("cores = 96", "cores = 0", "admission.nodes.plain.cores"),
        ("cores = 96", "cores = 96, bundled = true", "divide evenly"),
        ("cores = 96", "most_cores_per_gpu = 2", "with gpus = 0"),
        ("cores = 32", "least_cores_per_gpu = 3, most_cores_per_gpu = 2", "must not fall"),
        (r#"any = ["geyser", "lava"]"#, "any = []", "admission.routes.any"),
    ] {
        let error = Policy::from_toml(&INVENTED.replace(right, wrong)).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
