//! Credit, caps, freezes and members, and the help with setting up.

use serde_json::json;

use super::Site;
use crate::{
    harness::{Ledger, eventually, has, repository},
    lab::Lab,
};

const NO_CREDIT: &str = "AssocGrpBillingMinutes";

#[test]
#[ignore = "needs Slurm"]
fn a_job_waits_for_credit_and_only_what_is_managed_changes() {
    let site = Site::start(Lab::start(&[]), Ledger::new(""), "");
    let (lab, ledger) = (&site.lab, &site.ledger);
    lab.run("sacctmgr -i modify account physics set GrpTRESMins=cpu=99999 GrpJobs=50 Fairshare=7").exits(0);
    lab.run("sacctmgr -i add account theirs GrpTRESMins=billing=5,cpu=5").exits(0);
    ledger.run("grant physics 10").exits(0);
    assert_eq!(site.changes("--dry-run").len(), 4);
    assert_eq!(ledger.json("account show physics")["shares"], 30);
    assert_eq!(site.association("physics", "", "GrpTRESMins").unwrap(), "cpu=99999");
    site.sync();
    assert_eq!(site.association("physics", "", "GrpTRESMins,GrpJobs,Share").unwrap(), "billing=600,cpu=99999|50|7");
    assert_eq!(ledger.json("account show physics")["shares"], 7);
    let limits = ["science", "chem", "theirs"].map(|account| site.association(account, "", "GrpTRESMins").unwrap());
    assert_eq!(limits, ["", "billing=0", "billing=0,cpu=5"]);
    site.await_controller("physics", "billing=600(");

    // The ledger hears of neither job, and a sync must still not hand out their credit again.
    let running = site.submit_lasting("alice", "-A physics -n 8 -t 60");
    lab.wait_until(&running, "RUNNING");
    let waiting = site.assert_waits("bob", "-n 3 -t 60", NO_CREDIT);
    assert_eq!(site.changes(""), [json!(null); 0]);
    site.assert_runs("bob", "-n 1 -t 60");
    lab.wait_until(&waiting, &format!("PENDING {NO_CREDIT}"));
    ledger.run("grant physics 2").exits(0);
    site.agent("sync").exits(0);
    lab.wait_until(&waiting, "COMPLETED");

    // A lowered time limit frees credit in Slurm, before the ledger has heard of it.
    site.agent("sweep").exits(0);
    lab.run(&format!("scontrol update job={running} timelimit=9")).exits(0);
    site.agent("sync").exits(0);
    site.assert_runs("bob", "-n 10 -t 60");
    site.finish(&running);

    // Slurm loses its counter, and the account 5 SU that Slurm never saw.
    lab.run("sacctmgr -i modify account physics set RawUsage=0").exits(0);
    eventually("the sweep to end every hold", || {
        site.agent("sweep").exits(0);
        (ledger.json("status")["charged_runs"] == 4).then_some(())
    });
    ledger.run("transfer physics cfd 5 --reason test").exits(0);
    site.sync();
    let available: f64 = ledger.json("balance physics")["available"].as_str().unwrap().parse().unwrap();
    assert_eq!(
        site.association("physics", "", "GrpTRESMins").unwrap(),
        format!("billing={},cpu=99999", (available * 60.0) as u64)
    );

    for line in [
        "account add-member physics bob --cap 1 --reason test",
        "account add-member physics nobank --reason test",
        "account remove-member physics alice --reason test",
        "account freeze cfd --reason test",
        "account open fresh --parent science",
        "account add-member fresh erin --reason test",
    ] {
        ledger.run(line).exits(0);
    }
    site.sync();
    assert_eq!(
        (site.association("physics", "alice", "Share"), site.association("fresh", "erin", "Share")),
        (None, Some("1".into()))
    );
    lab.run("sacctmgr -nP show user alice format=DefaultAccount").says("chem");
    site.await_controller("cfd", "GrpJobs=0(");
    site.assert_waits("bob", "-n 2 -t 60", NO_CREDIT);
    site.assert_runs("nobank", "-n 2 -t 60");
    let frozen = site.assert_waits("dave", "-t 5", "AssocGrpJobsLimit");
    ledger.run("account unfreeze cfd --reason test").exits(0);
    site.agent("sync").exits(0);
    lab.wait_until(&frozen, "COMPLETED");

    site.agent("sync --leave all").exits(0);
    assert_eq!(site.association("physics", "", "GrpTRESMins,GrpJobs").unwrap(), "cpu=99999|50");
    assert_eq!(site.association("theirs", "", "GrpTRESMins").unwrap(), "cpu=5");

    lab.run("sacctmgr -i add account a1,a2,a3,a4,a5,a6").exits(0);
    lab.copy_tree_to(ledger);
    site.agent("sync").exits(1).says("would block").says("--force");
    assert_eq!(site.association("physics", "", "GrpTRESMins").unwrap(), "cpu=99999");
    site.agent("sync --force").exits(0);
    assert_eq!(site.association("a1", "", "GrpTRESMins").unwrap(), "billing=0");
}

#[test]
#[ignore = "needs Slurm"]
fn what_setup_prints_satisfies_the_doctor_frees_free_jobs_and_feeds_the_hook() {
    let state = tempfile::tempdir().unwrap();
    let partitions =
        "PartitionName=standard Nodes=c[1-3] Default=YES MaxTime=600\nPartitionName=free Nodes=c[1-3] MaxTime=600";
    let lab = Lab::start(&[
        ("PARTITIONS", partitions),
        ("EXTRA_CONF", "JobSubmitPlugins=lua\nPriorityDecayHalfLife=7-0\nAccountingStorageEnforce=associations,limits"),
        ("HOOK", repository("infra/slurm").to_str().unwrap()),
        ("HOURBOOK_SNAPSHOT", state.path().join("snapshot").to_str().unwrap()),
    ]);
    let site = Site::start(lab, Ledger::new("--policy hpc3"), "");
    let (lab, ledger) = (&site.lab, &site.ledger);
    site.agent("doctor").exits(1).says("lacks safe").says("usage decays").says("free jobs wait").says("not swept");
    site.agent("sync").exits(0).says("warning: AccountingStorageEnforce lacks safe");

    site.follow_setup();
    eventually("a clean bill", || {
        site.agent("sweep");
        (site.agent("doctor --output json").stdout.contains("\"items\": []")).then_some(())
    });

    has(&ledger.json("balance physics"), json!({ "available": "0" }));
    let waiting = site.assert_waits("alice", "-n 2 -t 60", NO_CREDIT);
    lab.run(&format!("chown slurm: {}", state.path().display())).exits(0);
    let with_hook = format!("sync --state {}", state.path().display());
    site.agent(&with_hook).exits(0);
    lab.run("as alice sbatch -n 2 -t 60 --wrap true").exits(1).says("needs 2 SU");
    site.assert_runs("alice", "-p free -n 2 -t 60");
    ledger.run("grant physics 5").exits(0);
    site.agent(&with_hook).exits(0);
    lab.wait_until(&waiting, "COMPLETED");
    site.assert_runs("alice", "-n 2 -t 60");

    // Without the DefaultTime that `setup` gave, Slurm would hold this job for ever.
    ledger.run("grant physics 20").exits(0);
    site.agent(&with_hook).exits(0);
    site.assert_runs("alice", "");
}

#[test]
#[ignore = "needs Slurm"]
fn a_job_in_a_dearer_qos_waits_until_its_account_can_pay_that_rate() {
    let ledger = Ledger::unmade();
    ledger.write("policy.toml", "rates = [{ core = 1, gpu = 32 }]\nqos_factors = { rush = 2, spare = 0.5 }");
    ledger.run("init --policy policy.toml").exits(0);
    let site = Site::start(Lab::start(&[]), ledger, "");
    site.lab.run("sacctmgr -i add qos rush UsageFactor=2").exits(0);
    site.agent("doctor").exits(1).says("QOS rush lacks UsageFactorSafe");
    site.run_setup_commands();
    site.agent("doctor").exits(0);
    site.lab.run("sacctmgr -i modify account physics set QOS+=rush,spare").exits(0);
    site.ledger.run("grant physics 3").exits(0);
    site.sync();
    site.await_controller("physics", "billing=180(");

    // Each would cost 2 or 4 SU at the plain rate.
    site.assert_runs("bob", "-q spare -n 4 -t 60");
    let rush = site.assert_waits("bob", "-q rush -n 2 -t 60", NO_CREDIT);
    site.ledger.run("grant physics 2").exits(0);
    site.agent("sync").exits(0);
    site.lab.wait_until(&rush, "COMPLETED");
}
