use std::{
    io::{self, Read},
    ops::ControlFlow,
};

use hourbook_slurm::{MAX_ROW_BYTES, Options, Row, SACCT_COMMAND, read_dump};

use crate::{check, check_with, fixture, options, rows};

const HEADER: &str = "JobID|User|Account|Partition|State|Submit|Start|End|ElapsedRaw|NodeList|AllocTRES";
const ROW: &str = "7|ines|kelp|gpu|COMPLETED|2025-06-10T10:00:05|2025-06-10T10:00:10|2025-06-10T10:01:50|100|n[1-2]|\
    cpu=4,gres/gpu=1,mem=8G,node=2";
const RUN: &str = "job=7 user=ines account=kelp submit=2025-06-10T08:00:05Z elapsed_seconds=100 cpus=4 gpus=1 nodes=2";
const NO_RUNS: &str = "warning only steps";

/// A dump of one row, with columns changed, added, or (given `-`) left out.
fn dump(changes: &[(&str, &str)]) -> String {
    let mut cells: Vec<_> = HEADER.split('|').zip(ROW.split('|')).collect();
    for &(name, value) in changes {
        match cells.iter_mut().find(|(known, _)| *known == name) {
            Some(cell) => cell.1 = value,
            None => cells.push((name, value)),
        }
    }
    let (names, values): (Vec<_>, Vec<_>) = cells.into_iter().filter(|(_, value)| *value != "-").unzip();
    format!("{}\n{}\n", names.join("|"), values.join("|"))
}

#[test]
fn the_recommended_command_gives_a_dump_without_warnings() {
    let header = SACCT_COMMAND.rsplit(' ').next().unwrap().replace(',', "|");
    let row = "c|9_1|12|u|a|p|q|FAILED|1749542405|1749542410|1749542510|100|60|00:00:00|||1|4|n1|billing=3,cpu=4,mem=512M,node=1";
    check(format!("{header}\n{row}\n"), &["@2 cluster=c job=12 shown=9_1 limit_seconds=3600 memory_mib=512 billing=3"]);
}

#[test]
fn ids() {
    check(dump(&[("JobID", "16_7")]), &["job=- shown=16_7"]);
    check(dump(&[("JobID", "26+1"), ("JobIDRaw", "27")]), &["job=27 shown=26+1"]);
    for id in ["7.batch", "7.0", "16_7.extern", "26+1.0", "36_[2-5%1]", "36_[1,3]"] {
        check(dump(&[("JobID", id)]), &["no run", NO_RUNS]);
    }
    check(dump(&[("JobID", "7.0"), ("ElapsedRaw", "100.0")]), &[RUN]);
    check(dump(&[("User", ""), ("Partition", "")]), &["rejected step"]);
    check(dump(&[("JobID", "1.7E+07")]), &["refused line 2 JobID rounded"]);
    check(dump(&[("JobID", "5.101")]), &["refused JobID thousands"]);
    check(dump(&[("JobID", "5.101"), ("User", ""), ("Partition", "")]), &["no run", NO_RUNS]);
    for id in ["", "x7", "99999999999"] {
        check(dump(&[("JobID", id)]), &["rejected"]);
    }
}

#[test]
fn states() {
    for (state, word) in [("CANCELLED by 5", "CANCELLED"), ("PENDING", "REQUEUED"), ("evicted", "EVICTED")] {
        check(dump(&[("State", state)]), &[&format!("state={word} elapsed_seconds=100")]);
    }
    for state in ["RUNNING", "SUSPENDED"] {
        check(dump(&[("State", state)]), &["end=- state=- elapsed_seconds=0"]);
    }
    check(dump(&[("End", "Unknown")]), &["rejected no end time"]);
    check(dump(&[("End", "2025-06-10T09:00:00")]), &["rejected before"]);
    check(dump(&[("End", "2030-06-10T09:00:00")]), &["rejected ahead"]);
    check(dump(&[("Start", "")]), &["rejected Start"]);
    check(dump(&[("State", "PENDING"), ("End", "Unknown")]), &["no run", NO_RUNS]);
    check(dump(&[("End", "2025-06-10T10:00:10"), ("NodeList", "None assigned")]), &["no run", NO_RUNS]);
}

#[test]
fn durations() {
    check(dump(&[("ElapsedRaw", "-"), ("Elapsed", "1-02:03:04")]), &["elapsed_seconds=93784"]);
    check(dump(&[("ElapsedRaw", "-"), ("Suspended", "00:00:30")]), &["elapsed_seconds=70"]);
    check(dump(&[("Suspended", "00:00:30")]), &["elapsed_seconds=100"]);
    check(dump(&[("ElapsedRaw", "-5")]), &["rejected ElapsedRaw"]);
    check(dump(&[("ElapsedRaw", "9999999999999999999")]), &["rejected five years"]);
    check(dump(&[("Timelimit", "2-00:00:00")]), &["limit_seconds=172800"]);
    for limit in ["UNLIMITED", "Partition_Limit", "4294967294", "9999999999999999999"] {
        check(dump(&[("TimelimitRaw", limit)]), &["limit_seconds=-"]);
    }
}

#[test]
fn resources() {
    for (tres, expected) in [
        ("cpu=1,gres/gpu:A100=1,gres/gpu=4,gres/gpumem=40G", "gpus=4 gpu_types={a100:1}"),
        ("cpu=1,gres/gpu:a100=1,gres/gpu:1g.10gb=2,gres/shard=4", "gpus=3"),
        ("cpu=1.50K,energy=18446744073709551614,mem=1.50T", "cpus=1536 gpus=0 memory_mib=1572864 nodes=2"),
        ("cpu=many", "rejected AllocTRES"),
        ("cpu=9999999999999", "rejected CPUs"),
        ("", "rejected CPUs"),
    ] {
        check(dump(&[("AllocTRES", tres)]), &[expected]);
    }
    let hosts = ("NodeList", "a[01-04,07],r[1-2]n[1-8],z");
    check(dump(&[("AllocTRES", "-"), ("NCPUS", "6"), hosts]), &["cpus=6 gpus=- nodes=22", "warning AllocTRES"]);
    check(dump(&[("AllocTRES", ""), ("AllocCPUS", "6"), ("NNodes", "3")]), &["cpus=6 gpus=- nodes=3"]);
    check(dump(&[("NodeList", &"node,".repeat(2_000)), ("Account", "")]), &["node_list=- account=-"]);
}

#[test]
fn spellings_of_a_time() {
    for submit in [
        "1749542405",
        "1749542405.0",
        "2025-06-10 10:00:05",
        "2025/06/10 10:00:05",
        "2025/6/10 10:00:05 AM",
        "2025-06-10T10:00:05.000",
        "2025-06-10T08:00:05Z",
        "2025-06-10T09:00:05+0100",
        "2025-06-10 04:00:05-04:00",
        "10 Jun 2025 10:00:05",
    ] {
        check(dump(&[("Submit", submit)]), &[RUN]);
    }
    for (submit, cause) in [
        ("10/06/2025 10:00:05", "ambiguous"),
        ("6/10/25 10:00", "ambiguous"),
        ("2025-06-10 10:00", "seconds"),
        ("1.7E+09", "rounded"),
        ("45818.41672", "serial"),
    ] {
        check(format!("{}{}", dump(&[]), dump(&[("Submit", submit)])), &[&format!("refused line 4 Submit {cause}")]);
    }
    let zeroed = [("Submit", "2025-06-10 10:00:00"), ("Start", "2025-06-10 10:00:00"), ("End", "2025-06-10 10:01:00")];
    check(dump(&zeroed), &["refused seconds"]);
    check(dump(&[("Submit", "2025-02-30T10:00:05")]), &["rejected Submit"]);
}

#[test]
fn clock_changes() {
    let check_times = |day: &str, [submit, start, end]: [&str; 3], elapsed, expected: &str| {
        let [submit, start, end] = [submit, start, end].map(|time| format!("{day}T{time}:00"));
        let input = dump(&[("Submit", &submit), ("Start", &start), ("End", &end), ("ElapsedRaw", elapsed)]);
        check(input, &[&expected.replace('~', &format!("={day}T")).replace('Z', ":00Z")]);
    };
    check_times("2024-10-27", ["02:39", "02:40", "02:10"], "1800", "submit~00:39Z other_submit~01:39Z end~01:10Z");
    check_times("2024-10-27", ["01:00", "02:40", "03:10"], "1800", "other_submit=- start~01:40Z");
    check_times("2024-10-27", ["01:00", "02:40", "03:10"], "5400", "start~00:40Z");
    check_times("2024-10-27", ["02:50", "02:10", "02:20"], "600", "submit~00:50Z start~01:10Z end~01:20Z");
    check_times("2025-03-30", ["02:30", "04:00", "04:10"], "600", "submit~00:30Z other_submit~01:30Z");
}

#[test]
fn as_people_save_it() {
    let clean = dump(&[]);
    let quoted = |delimiter: &str| {
        let line = |line: &str| format!("\"{}\"\n", line.replace('|', &format!("\"{delimiter}\"")));
        clean.lines().map(line).collect::<String>()
    };
    for input in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "|\n"),
        clean.replace('\n', "\0\n\n  \n"),
        clean.replace('|', "\t"),
        clean.replace('|', ","),
        clean.replace('|', " ; "),
        clean.replace('|', "^|^"),
        clean.trim_end().to_owned(),
        quoted(","),
        quoted("|"),
        format!("\u{feff}{}\n{ROW}\n{HEADER}\n||||||||||\n", HEADER.to_lowercase()),
        format!("{ROW}\n{HEADER}\n"),
        format!("```\n[root@head ~]# sacct -P -o {}\n{clean}[root@head ~]# \n```", HEADER.replace('|', ",")),
    ] {
        check(input, &[RUN]);
    }
    check(format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), &[RUN]);
    check(format!("Usage in June\nBy|ines\n\n{clean}Total||||||||100||\n"), &[RUN, "warning 3 lines"]);
    check(format!("{clean}{}", dump(&[("NodeList", "-"), ("QOS", "high")])), &[RUN, "@4 qos=high"]);
    for nothing in ["", "\n\n", HEADER] {
        check_with(&Options { cluster: None, ..options() }, nothing, &[]);
    }
}

#[test]
fn free_text() {
    let named = |name: &str| ROW.replacen('|', &format!("|{name}|"), 1);
    let header = HEADER.replacen('|', "|JobName|", 1);
    for name in ["SECRET|b|16", "SECRET\nb", "\"SECRET", "a|b\n\nd|SECRET\nc", "|||||||||||||SECRET\n|"] {
        check(format!("{header}\n{}\n{}\n", named(name), named("plain")), &[&format!("@2 {RUN}"), RUN]);
    }
    check(format!("{header}\n7|SECRET\n{}\n", named("plain")), &["@2 rejected cut", RUN]);
    check(dump(&[("SubmitLine", "sbatch --wrap 'a | b\nSECRET | c'")]), &[RUN, "warning line 3"]);
    check(format!("{header}|Comment\n{}|c|d\n", named("a|b")), &[RUN]);
    // User, Account and Partition could each be any of the words between the two.
    let header = header.replace("|State", "|Comment|State");
    check(format!("{header}\n{}\n", named("a|SECRET").replace("|COMP", "||COMP")), &["rejected placed"]);
    let between = [("Account", "-"), ("JobName", "a|SECRET"), ("account", "kelp"), ("Comment", "")];
    check(dump(&between), &["rejected placed"]);
}

#[test]
fn cut_off() {
    check(fixture("cases/cut-off.txt"), &["job=6501", "job=6502", "@4 rejected cut"]);
    for last in ["AllocTRES", "ElapsedRaw", "End", "Start", "Submit"] {
        let mut cells: Vec<_> = HEADER.split('|').zip(ROW.split('|')).collect();
        cells.sort_by_key(|(name, _)| *name == last);
        let (header, row): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
        let (header, row) = (header.join("|"), row.join("|"));
        for length in 2..row.len() {
            check(format!("{header}\n{}", &row[..length]), &["rejected"]);
        }
        check(format!("{header}\n{row}"), &[RUN]);
    }
    check(dump(&[("QOS", "hi")]).trim_end(), &[RUN, "warning cut"]);
}

#[test]
fn without_a_header() {
    let given = |columns: &str, delimiter: Option<&str>| Options {
        columns: Some(columns.split('|').map(String::from).collect()),
        delimiter: delimiter.map(String::from),
        ..options()
    };
    for (spelt, delimiter) in [("tab", "\t"), ("\\t", "\t"), ("0x1f", "\x1f"), ("XX", "XX")] {
        let input = format!("{}\n{ROW}\n", ROW.replace("|100|", "|x|")).replace('|', delimiter);
        check_with(&given(HEADER, Some(spelt)), input, &["@1 rejected ElapsedRaw", RUN]);
    }
    check_with(&given(HEADER, None), format!("{ROW}|\n"), &[RUN]);
    check_with(&given("JobID|User", None), dump(&[]), &[RUN]);
    check_with(&given(&format!("Cluster|{HEADER}"), None), ROW, &["refused 12 11 --columns"]);
    check(ROW, &["refused --columns"]);
}

#[test]
fn a_rejected_row_can_be_retried_alone() {
    let columns = Some(HEADER.split('|').map(String::from).collect());
    let early = Options { now: "2020-01-01T00:00:00Z".parse().unwrap(), columns, ..options() };
    let [Row::Rejected(rejected)] = &rows(ROW.as_bytes(), &early).unwrap()[..] else { panic!() };
    check(&rejected.bytes, &[RUN]);
}

#[test]
fn refusals() {
    check(fixture("cases/default-layout.txt"), &["refused line 1 fixed-width sacct"]);
    check(dump(&[("Account", "-"), ("End", "-")]), &["refused Account End sacct"]);
    check_with(&Options { cluster: None, ..options() }, dump(&[]), &["refused --cluster"]);
    check(b"\x1f\x8b\x08\0", &["refused gunzip"]);
    check(b"PK\x03\x04", &["refused spreadsheet"]);
    check("sacct: error: Problem talking to the database\n", &["refused header"]);
}

#[test]
fn an_overlong_line_is_rejected_and_the_next_is_read() {
    let (head, tail) = (format!("{HEADER}\n7|"), format!("\n{ROW}\n"));
    let input = head.as_bytes().chain(io::repeat(b'x').take(MAX_ROW_BYTES as u64)).chain(tail.as_bytes());
    let [Row::Rejected(rejected), Row::Report(_)] = &rows(input, &options()).unwrap()[..] else { panic!() };
    assert!(rejected.cause.contains("32 MiB") && rejected.bytes.len() < 65 << 10);
}

#[test]
fn reading_stops_when_asked() {
    for wanted in [1, 300] {
        let mut seen = 0;
        let input = format!("{HEADER}\n{}", format!("{ROW}\n").repeat(400));
        let stop = |_, _| {
            seen += 1;
            if seen == wanted { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        read_dump(input.as_bytes(), &options(), stop).unwrap();
        assert_eq!(seen, wanted);
    }
}
