//! Commands of a group that may write the data folder, beside a running service.

use std::{
    fs::{self, Permissions},
    os::unix::{
        fs::{PermissionsExt, chown},
        process::CommandExt,
    },
    path::Path,
    process::Command,
};

use crate::harness::{Ledger, Ran};

const NOBODY: u32 = 65_534;

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
#[ignore = "needs root"]
fn the_group_reaches_the_service_or_is_told_why_not() {
    let ledger = Ledger::unmade();
    let program = ledger.path("hourbook");
    set_mode(&ledger.path(""), 0o755);
    Ran::of(Command::new("install").arg(env!("CARGO_BIN_EXE_hourbook")).arg(&program)).exits(0);
    fs::create_dir(ledger.data()).unwrap();
    chown(ledger.data(), None, Some(NOBODY)).unwrap();
    set_mode(&ledger.data(), 0o2770);
    ledger.run("init --policy hpc3").exits(0);
    let _served = ledger.serve("");

    let open_as_member = |account| {
        let mut command = Command::new("timeout");
        command.env_clear().uid(NOBODY).gid(NOBODY).arg("60").arg(&program);
        Ran::of(command.args(["account", "open", account, "--data"]).arg(ledger.data()))
    };
    open_as_member("kelp").exits(0);
    ledger.run("balance kelp").exits(0);

    set_mode(&ledger.data().join("scratch"), 0o700);
    open_as_member("reef").exits(1).says("use --server and a token");
}
