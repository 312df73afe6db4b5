//! What must hold of whatever Slurm's readers give.

use std::{
    io::{self, Read},
    ops::ControlFlow,
    sync::LazyLock,
};

use hourbook_rules::{Command, runs::pricing::arithmetic};
use hourbook_slurm::{Options, Row, read_dump, read_message};
use hourbook_types::RunRecord;

use crate::{NOW, POLICIES, bank::Bank, the};

/// Those of the fixture that has no header.
const COLUMNS: &str = "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,\
    Elapsed,ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName";

static BANKS: LazyLock<Vec<Bank>> = LazyLock::new(|| POLICIES.iter().map(Bank::new).collect());

pub fn options() -> Options {
    let (zone, cluster) = (the("Europe/Berlin"), Some(the("tern")));
    Options { zone, cluster, columns: Some(vec![COLUMNS.into()]), delimiter: None, now: *NOW }
}

pub fn rows(input: impl Read, options: &Options) -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    let read = read_dump(input, options, |_, row| {
        rows.push(row);
        ControlFlow::Continue(())
    });
    read.map(|_| rows).map_err(|refusal| refusal.to_string())
}

/// Gives a few bytes at a time, as a pipe may.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(61);
        self.0.read(&mut buffer[..length])
    }
}

pub fn check_dump(bytes: &[u8]) {
    let read = rows(bytes, &options());
    assert_eq!(read, rows(Trickle(bytes), &options()), "it matters how the bytes arrive");
    check_rows(&read.unwrap_or_default(), bytes.len());
}

/// `choice` picks the policy that they are booked under.
pub fn check_rows(read: &[Row], choice: usize) {
    let mut bank = BANKS[choice % BANKS.len()].clone();
    for row in read {
        match row {
            Row::Report(report) => check_report(&mut bank, report),
            Row::Rejected(rejected) => assert!(rejected.cause.len() < 2_000, "the cause quotes too much"),
            Row::NotARun => {}
        }
    }
    if let Some(Row::Rejected(rejected)) = read.iter().find(|row| matches!(row, Row::Rejected(_))) {
        // As a retry does.
        _ = rows(&*rejected.bytes, &Options { columns: None, ..options() });
    }
}

fn check_report(bank: &mut Bank, report: &RunRecord) {
    assert_eq!(report.check(*NOW), Ok(()));
    let event = serde_json::to_vec(report).unwrap();
    assert_eq!(read_message(&event, None, *NOW), Row::Report(report.clone()), "it does not survive as an event");
    let day = bank.state.today(report.start);
    arithmetic(bank.state.policies.on(day), report, day, report.elapsed_seconds);
    bank.ask(Command::report(report.clone()), *NOW).expect("a report that reads is booked");
    assert_eq!(bank.ask(Command::report(report.clone()), *NOW), Ok(None), "it is charged twice");
}
