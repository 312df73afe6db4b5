//! A real writer in another process, read while it works and then killed.

use std::env;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use hourbook_journal::Journal;

use crate::fixture::{Folder, batch, options, read};

const FOLDER_VARIABLE: &str = "HOURBOOK_TEST_JOURNAL";
const BATCH_ENTRIES: u64 = 150;

#[test]
#[ignore = "the other process of the test below"]
fn writer() {
    let Some(dir) = env::var_os(FOLDER_VARIABLE) else { return };
    let mut journal = Journal::open(Path::new(&dir), options()).unwrap();
    for _ in 0..200 {
        let size = journal.head().size;
        eprintln!("{}", journal.append(&batch(size + 1..=size + BATCH_ENTRIES)).unwrap().size);
    }
}

#[test]
fn every_acknowledged_batch_survives_a_kill() {
    for batches in 1..=10 {
        let folder = Folder::with_entries(0);
        let mut writer = Command::new(env::current_exe().unwrap())
            .args(["--exact", "killed::writer", "--ignored", "--nocapture"])
            .env(FOLDER_VARIABLE, folder.dir())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(writer.stderr.take().unwrap()).lines();
        let mut acknowledgements = lines.map(|line| line.unwrap().parse::<u64>().unwrap());
        let early = acknowledgements.nth(batches).unwrap();
        let read_meanwhile = read(&folder.reader(), 1..=early);
        writer.kill().unwrap();
        writer.wait().unwrap();
        assert!(read_meanwhile.unwrap() == batch(1..=early));

        let acknowledged = acknowledgements.last().unwrap_or(early);
        let size = folder.open().unwrap().head().size;
        assert!(size == acknowledged || size == acknowledged + BATCH_ENTRIES, "{size} after {acknowledged}");
        folder.check_recovers_to(size);
    }
}
