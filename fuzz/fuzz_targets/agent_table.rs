//! What the agent reads from sacctmgr, sshare and squeue. The file is taken by its path, to spare building the agent.

#![no_main]

#[path = "../../services/agent/src/slurm/table.rs"]
mod table;

const SEED: &str = "Account|User|GrpTRESRaw\nroot||cpu=4,billing=8\n kelp|ines|billing=0\n";

libfuzzer_sys::fuzz_target!(init: hourbook_fuzz::plant([SEED]), |bytes: &[u8]| {
    let read = |text: &str| table::rows::<3>("sshare", text, "Account").ok();
    let Some(rows) = read(&String::from_utf8_lossy(bytes)) else { return };
    rows.iter().for_each(|[.., list]| _ = table::resource(list, "billing"));
    let printed: String = rows.iter().map(|row| row.join("|") + "\n").collect();
    assert_eq!(read(&format!("Account\n{printed}")), Some(rows));
});
