//! Single jobs: Slurm's defaults, spellings and changes, and the edges that made-up requests seldom reach.

use std::fs;

use hourbook_types::policy::preset;
use jiff::{Timestamp, ToSpan};

use super::{Bank, stand_in::Hook};
use crate::harness::{Job, repository};

/// `kelp` has 100 SU and `reef` 1,000.
fn bank(policy: &str) -> (Bank, Hook) {
    let bank = Bank::new(preset(policy).unwrap(), "tern");
    bank.run("account open kelp\n account open reef\n grant kelp 100\n grant reef 1000");
    bank.refresh();
    let hook = bank.hook("lua5.1");
    (bank, hook)
}

#[test]
#[ignore = "needs lua5.1"]
fn a_refusal_says_what_to_do() {
    let (_bank, mut hook) = bank("default");
    let answer = hook.call("account=kelp user_name=ines num_tasks=16 time_limit=600 features=a|b");
    let wanted = "Hourbook refuses this job.
  The job needs 160 SU for its whole time limit of 10:00:00, and account kelp has 100 SU; ask for less time or fewer \
resources, or add credit.
  The longest time limit that passes now is -t 06:15:00
  For more, run: hourbook quote -A kelp -n 16 -C 'a|b' -t 10:00:00";
    assert_eq!((answer.is_refused, answer.told.as_str()), (true, wanted));
}

#[test]
#[ignore = "needs lua5.1"]
fn a_node_cap_that_running_jobs_fill_refuses_nothing() {
    let (bank, mut hook) = bank("matrix");
    let now = Timestamp::now().as_second();
    bank.ledger
        .import_rows(&[format!("tern|1|1|ines|kelp|pci|normal|RUNNING|{now}|{now}|Unknown|0|60|n1|cpu=9,node=9")]);
    bank.refresh();
    let quote = bank.quote("ines", [("account", "kelp"), ("partition", "pci"), ("nodes", "2")]);
    assert!(quote.reasons[0].contains("has 9 in use"), "{quote:?}");
    let answer = hook.call("account=kelp user_name=ines partition=pci min_nodes=2");
    assert_eq!((answer.is_refused, answer.logged.as_str()), (false, ""));
}

#[test]
#[ignore = "needs lua5.1"]
fn a_job_that_needs_all_of_a_partly_held_balance_waits() {
    let (bank, mut hook) = bank("default");
    let now = Timestamp::now().as_second();
    bank.ledger
        .import_rows(&[format!("tern|1|1|ines|kelp|cpu|normal|RUNNING|{now}|{now}|Unknown|0|60|n1|cpu=9,node=1")]);
    bank.refresh();
    let [all, more] = [6_000, 6_001].map(|minutes| hook.call(&format!("account=kelp time_limit={minutes}")));
    assert!(!all.is_refused && all.told.contains("has 100 SU; running jobs hold 9."), "{all:?}");
    assert!(more.is_refused && more.told.contains("passes now is -t 3-19:00:00"), "{more:?}");
}

#[test]
#[ignore = "needs lua5.1"]
fn a_gate_goes_by_the_users_own_factor() {
    let bank = Bank::new(preset("phoenix").unwrap(), "tern");
    let users = "Parent - 'kelp'\nUser - 'ines':Fairshare=1\nUser - 'tomo':Fairshare=9\n";
    bank.ledger.write("tree.cfg", format!("Cluster - 'tern'\nParent - 'root'\nAccount - 'kelp'\n{users}"));
    bank.run("account import tree.cfg");
    let start = Timestamp::now() - 5.hours();
    bank.ledger.import_rows(&[Job { partition: "cpu", start, ..Job::hour(1, "kelp", "2025-02-03", 64) }.row()]);
    bank.refresh();
    let mut hook = bank.hook("lua5.1");
    for (user, is_allowed) in [("ines", false), ("tomo", true)] {
        let quote = bank.quote(user, [("account", "kelp"), ("partition", "test"), ("gpus", "1")]);
        let answer = hook.call(&format!("account=kelp user_name={user} partition=test tres_per_job=gres:gpu:1"));
        assert_eq!((quote.allowed, !answer.is_refused), (is_allowed, is_allowed), "{user}");
    }
}

#[test]
#[ignore = "needs lua5.1"]
fn nothing_costs_before_charging_starts() {
    let bank = Bank::new(&format!("charging_starts = '2099-01-01'\n{}", preset("default").unwrap()), "tern");
    bank.run("account open kelp");
    bank.refresh();
    let answer = bank.hook("lua5.1").call("account=kelp time_limit=60 with_cost=1");
    assert_eq!((answer.is_refused, answer.cost.as_str()), (false, "0"));
}

#[test]
#[ignore = "needs lua5.1"]
fn a_sites_own_script_can_call_it() {
    let (bank, _) = bank("default");
    let manual = fs::read_to_string(repository("docs/submit-hook.md")).unwrap();
    let example = manual.split_once("```lua\n").unwrap().1.split_once("```").unwrap().0;
    bank.ledger.write("site.lua", example.replace("/etc/slurm", repository("infra/slurm").to_str().unwrap()));
    let mut hook = Hook::start("lua5.1", &bank.ledger.path("site.lua"), &bank.snapshot_path(), "tern");
    let refused =
        ["time_limit=6000", "time_limit=6001"].map(|time| hook.call(&format!("account=kelp {time}")).is_refused);
    assert_eq!(refused, [false, true]);
}

#[test]
#[ignore = "needs lua5.1"]
fn a_reason_stays_text() {
    let (bank, mut hook) = bank("default");
    let reason = r#"100% %s "unpaid" ]] os.exit(1) --[[ balance=9 \n é"#;
    bank.run(&format!("account freeze kelp --reason '{reason}'"));
    bank.refresh();
    assert!(hook.call("account=kelp time_limit=1").told.contains(&format!("frozen ({reason});")));
}

#[test]
#[ignore = "needs lua5.1"]
fn jobs_are_priced_as_slurm_would_fill_them_in() {
    let (_bank, mut hook) = bank("default");
    for (fields, cost) in [
        ("", "168"),
        ("partition=cpu part.cpu.max_time=120", "2"),
        ("partition=cpu part.cpu.max_time=120 part.cpu.default_time=30", "0.5"),
        ("part.cpu.flag_default=1 part.cpu.max_time=180 part.gpu.max_time=60", "3"),
        ("partition=gpu,cpu part.cpu.max_time=180 part.gpu.max_time=60", "3"),
        ("time_limit=65534", "1092.233333"),
        ("time_limit=60 array_inx=1-1000", "1"),
        ("time_limit=60 num_tasks=64 min_cpus=1 bitflags=16384", "1"),
        ("time_limit=60 tres_per_node=gpu", "33"),
        ("time_limit=60 tres_per_node=gres:gpu:2080ti", "33"),
        ("time_limit=60 tres_per_node=gres/gpu:a100=2,gres/gpu:v100:1", "97"),
        ("time_limit=60 tres_per_node=gres/gpu:0,gres/gpumem:8", "1"),
        ("time_limit=60 tres_per_socket=gres:gpu:2", "65"),
    ] {
        assert_eq!(hook.call(&format!("default_account=kelp with_cost=1 {fields}")).cost, cost, "{fields}");
    }
}

#[test]
#[ignore = "needs lua5.1"]
fn slurms_defaults_are_held_to_the_policy() {
    let (_bank, mut hook) = bank("phoenix");
    let mut told = |fields: &str| hook.call(&format!("account=kelp partition=cpu {fields}")).told;
    assert!(told("default_qos=long").contains("needs approval"));
    assert!(told("qos=normal,long").contains("needs approval"));
    assert!(told("part.cpu.default_time=4321").contains("3-00:00:00 at most"));
    // A QOS or an association may give it less than the partition's most.
    assert_eq!(told("default_qos=long qos=normal part.cpu.max_time=9000"), "");
}

#[test]
#[ignore = "needs lua5.1"]
fn a_pending_job_cannot_be_moved_to_where_it_would_be_refused() {
    let (_bank, mut hook) = bank("default");
    let queued = "rec.account=reef rec.partition=cpu rec.min_cpus=20 rec.min_nodes=1 rec.time_limit=600";
    for (change, is_refused) in [
        ("account=kelp", true),
        ("account=kelp time_limit=300", false),
        ("account=kelp min_cpus=10", false),
        ("account=kelp modify_uid=0", false),
        ("account=kelp rec.job_state=1", false),
        ("num_tasks=100", false),
        ("num_tasks=101", true),
        ("min_nodes=101", true),
        ("tres_per_node=gres:gpu:3", true),
        ("rec.account=kelp comment=hello", false),
        ("rec.account=kelp time_limit=500", false),
    ] {
        let answer = hook.call(&format!("{queued} {change}"));
        assert_eq!((answer.is_refused, answer.logged.as_str()), (is_refused, ""), "{change}");
    }
}

#[test]
#[ignore = "needs lua5.1"]
fn a_change_is_not_refused_for_what_slurm_does_not_show() {
    let (_bank, mut hook) = bank("phoenix");
    let queued = "rec.account=reef rec.partition=gpu rec.min_cpus=1 rec.min_nodes=1 rec.tres_per_job=gres:gpu:8";
    assert_eq!(hook.call(&format!("{queued} account=kelp")).told, "");
    assert!(hook.call(&format!("{queued} qos=long")).is_refused);
}

#[test]
#[ignore = "needs lua5.1"]
fn a_partitions_own_memory_settings_count_where_the_policy_has_none() {
    let bank = Bank::new("rates = [{ core = 1, memory_gib = 1 }]", "tern");
    bank.run("account open kelp");
    bank.refresh();
    let mut hook = bank.hook("lua5.1");
    for (fields, cost) in [
        ("part.cpu.def_mem_per_node=0", "2"),
        ("part.cpu.def_mem_per_cpu=2048", "6"),
        ("part.cpu.def_mem_per_node=1024", "3"),
        ("part.cpu.max_mem_per_cpu=1024 min_mem_per_cpu=3072", "12"),
    ] {
        let answer = hook.call(&format!("account=kelp partition=cpu num_tasks=2 time_limit=60 with_cost=1 {fields}"));
        assert_eq!(answer.cost, cost, "{fields}");
    }
}
