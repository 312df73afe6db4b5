//! The agent as users with more and fewer rights in Slurm.

use serde_json::json;

use super::Site;
use crate::{
    harness::{Ledger, Ran, eventually, has},
    lab::Lab,
};

#[test]
#[ignore = "needs Slurm"]
fn a_user_who_cannot_see_everything_neither_sweeps_nor_syncs_and_an_operator_does_both() {
    let mut site = Site::start(Lab::start(&[("EXTRA_DBD_CONF", "PrivateData=jobs,users")]), Ledger::new(""), "");
    site.assert_runs("alice", "-t 5");
    site.run_agent_as("nobank");
    site.agent("sweep").exits(1).says("PrivateData=jobs in slurmdbd.conf hides other users' jobs");
    has(&site.ledger.json("status"), json!({ "sweeps": {} }));
    site.agent("sync --dry-run").exits(1).says("PrivateData=users in slurmdbd.conf");
    let findings = site.agent("doctor --output json").exits(1).says("PrivateData=jobs in slurmdbd.conf").json();

    let remedy = findings["items"][0]["remedy"].as_str().unwrap();
    site.lab.run(&remedy.split('`').nth(1).unwrap().replace("sacctmgr", "sacctmgr -i")).exits(0);
    site.agent("doctor").exits(0);
    eventually("the sweep to book the job", || {
        site.agent("sweep").exits(0);
        (site.ledger.json("status")["charged_runs"] == 1).then_some(())
    });
    site.ledger.run("grant chem 10").exits(0);
    site.sync();
    assert_eq!(site.association("chem", "", "GrpTRESMins").unwrap(), "billing=600");
}

/// SlurmUser may load a file only once the database has that user.
#[test]
#[ignore = "needs Slurm"]
fn commands_and_a_loaded_file_make_the_same_associations() {
    let site = Site::start(Lab::start(&[]), Ledger::new(""), "");
    let mut made = Vec::new();
    for (way, command) in [("commands", "\"add\""), ("file", "\"load\"")] {
        for line in [
            format!("account open {way}-school --parent science"),
            format!("account open {way} --parent {way}-school --shares 7"),
            format!("account add-member {way} erin --cap 2 --reason test"),
            format!("account add-member {way} new-{way} --reason test"),
            format!("grant {way} 5"),
        ] {
            site.ledger.run(&line).exits(0);
        }
        Ran::of(site.command(&[], "sync").env("HOURBOOK_LOG", "debug")).exits(0).says(command);
        let columns = "Account,ParentName,User,Share,GrpTRESMins";
        let shown = site.lab.run(&format!("sacctmgr -nP show assoc where account={way},{way}-school format={columns}"));
        let mut rows = Vec::from_iter(shown.stdout.replace(way, "X").lines().map(String::from));
        rows.sort();
        made.push(rows);
        site.lab.run("sacctmgr -i add user slurm account=root");
    }
    let expected = ["X-school|science||1|", "X|X-school||7|billing=300", "X||erin|1|billing=120", "X||new-X|1|"];
    assert_eq!(made, [expected, expected]);
}
