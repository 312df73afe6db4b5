//! Damaged fixtures never panic, and read alike however the bytes arrive.

use std::io::{self, Read};

use hourbook_slurm::{Options, Row, read_message, read_trees};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};

use crate::{fixture, options, rows};

const FILES: &[&str] = &[
    "cases/free-text-2.txt",
    "cases/big-numbers.txt",
    "cases/clock-change-2.txt",
    "cases/clock-change-4.txt",
    "cases/no-alloctres-1.txt",
    "cases/no-header.txt",
    "cases/json-versions-39.json",
    "cases/raw-bytes-1.jsonl",
    "captures/22.05-script/sacctmgr-dump.cfg",
];
const SPLINTERS: &[&str] = &[
    "",
    "|",
    "||",
    "\n",
    "\r",
    "\"",
    "'",
    "\\",
    ",",
    ":",
    "=",
    "-",
    ".",
    ".0",
    "[",
    "]",
    "{",
    "}",
    " ",
    "\0",
    "é",
    "K",
    "P",
    "E+9",
    "9999",
    "4294967295",
    "9223372036854775807",
    "18446744073709551615",
    "null",
    "sep=",
];
const COLUMNS: &str = "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,\
    Elapsed,ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName";

/// Gives a few bytes at a time, as a pipe may.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.1);
        self.0.read(&mut buffer[..length])
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage(
        file in select(FILES),
        delimiter in select(&["|", "|", ",", "é|"][..]),
        edits in vec((any::<Index>(), 0..12_usize, select(SPLINTERS)), 1..8),
        cut in proptest::option::weighted(0.3, any::<Index>()),
        step in 4..40_usize,
    ) {
        let mut bytes = String::from_utf8_lossy(&fixture(file)).replace('|', delimiter).into_bytes();
        for (at, removed, splinter) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + removed), splinter.bytes());
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        let options = Options { columns: Some(vec![COLUMNS.to_owned()]), ..options() };
        let read = rows(&*bytes, &options).map_err(|refusal| refusal.to_string());
        prop_assert_eq!(&read, &rows(Trickle(&bytes, step), &options).map_err(|refusal| refusal.to_string()));
        for row in read.into_iter().flatten().chain([read_message(&bytes, None, options.now)]) {
            if let Row::Report(report) = row {
                prop_assert_eq!(report.check(options.now), Ok(()));
            }
        }
        let _ = read_trees(&String::from_utf8_lossy(&bytes));
    }
}
