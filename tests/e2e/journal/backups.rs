//! `backup` and `restore`.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    sync::atomic::{AtomicBool, Ordering},
};

use serde_json::json;

use crate::harness::{HEADER, Job, Ledger, has};

fn bank() -> Ledger {
    let ledger = Ledger::new("--policy hpc3");
    ledger.json("account open kelp --at 2025-01-30");
    let rows = (1..=300).map(|id| Job::hour(id, "kelp", "2025-03-01", 2).row() + "\n");
    ledger.write("rows.txt", format!("{HEADER}\n{}tern|9|9|cut off\n", String::from_iter(rows)));
    ledger.run("import rows.txt").exits(3);
    ledger.json("contact set ines --email ines@example.org");
    ledger.json("sign-in bind ines 4471");
    ledger
}

fn restore(ledger: &Ledger, from: &Ledger, file: &str) -> crate::harness::Ran {
    ledger.run(&format!("restore {} --output json", from.path(file).display()))
}

#[test]
fn a_backup_beside_a_busy_service_restores_everything_that_was_acknowledged() {
    let (ledger, restored, is_done) = (bank(), Ledger::unmade(), AtomicBool::new(false));
    let _served = ledger.serve("");
    let (acknowledged, backed_up) = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                ledger.json("grant kelp 1");
            }
        });
        let ran = (ledger.json("purchase kelp 10000")["seq"].as_u64(), ledger.run("backup b.tar.zst --output json"));
        is_done.store(true, Ordering::Relaxed);
        ran
    });
    let backed_up = backed_up.exits(0).json();
    assert!(backed_up["entries"].as_u64() >= acknowledged);
    assert_eq!(fs::metadata(ledger.path("b.tar.zst")).unwrap().permissions().mode() & 0o077, 0);

    has(&restore(&restored, &ledger, "b.tar.zst").exits(0).json(), json!({ "root": backed_up["root"] }));
    has(&restored.json("audit verify"), json!({ "ok": true, "root": backed_up["root"] }));
    assert!(ledger.journal().starts_with(&restored.journal()));
    assert_eq!(restored.items("contact list"), ledger.items("contact list"));
    has(&restored.items("sign-in list")[0], json!({ "user": "ines", "subject": "4471", "confirmed": true }));
    assert_eq!(restored.run("audit key").exits(0).stdout, ledger.run("audit key").exits(0).stdout);
    let kept = fs::read_dir(restored.data().join("rejected")).unwrap().next().unwrap().unwrap();
    assert_eq!(
        fs::read(kept.path()).unwrap(),
        fs::read(ledger.data().join("rejected").join(kept.file_name())).unwrap()
    );
    restored.json("grant kelp 1");
}

#[test]
fn a_damaged_backup_makes_nothing() {
    let (ledger, restored) = (bank(), Ledger::unmade());
    ledger.json("backup b.tar.zst");
    let sound = fs::read(ledger.path("b.tar.zst")).unwrap();
    let changed = [sound.len() / 2, sound.len() - 1].map(|place| {
        let mut bytes = sound.clone();
        bytes[place] ^= 1;
        bytes
    });
    let cut = [0, sound.len() / 2, sound.len() - 1].map(|length| sound[..length].to_vec());
    for bytes in changed.into_iter().chain(cut).chain([ledger.journal().into()]) {
        ledger.write("bad.tar.zst", bytes);
        restore(&restored, &ledger, "bad.tar.zst").exits(1).says("cannot be restored");
        assert!(!restored.data().exists());
    }
}

#[test]
fn nothing_is_overwritten_and_a_damaged_journal_gives_no_backup() {
    let ledger = bank();
    ledger.json("backup b.tar.zst");
    ledger.json("grant kelp 1");
    let journal = ledger.journal();
    ledger.run("backup b.tar.zst").exits(1).says("exists already");
    restore(&ledger, &ledger, "b.tar.zst").exits(1).says("holds a ledger already");
    assert_eq!(ledger.journal(), journal);

    fs::write(ledger.data().join("journal/000000000001.jsonl"), journal.replacen("ines", "iris", 1)).unwrap();
    ledger.run("backup c.tar.zst").exits(1).says("damaged");
    assert!(!ledger.path("c.tar.zst").exists());
}

#[test]
fn what_is_put_in_a_folder_that_the_site_made_is_private() {
    let (source, new, restored) = (bank(), Ledger::unmade(), Ledger::unmade());
    source.run("backup b.tar.zst").exits(0);
    for ledger in [&new, &restored] {
        fs::create_dir(ledger.data()).unwrap();
        fs::set_permissions(ledger.data(), fs::Permissions::from_mode(0o755)).unwrap();
    }
    new.run("init --policy hpc3").exits(0);
    restore(&restored, &source, "b.tar.zst").exits(0);
    for ledger in [&new, &restored] {
        ledger.run("status").exits(0);
        assert_eq!(ledger.data().metadata().unwrap().permissions().mode() & 0o777, 0o755);
        for name in ["journal", "views", "scratch", "signing.key"] {
            assert_eq!(ledger.data().join(name).metadata().unwrap().permissions().mode() & 0o077, 0, "{name}");
        }
    }
}
