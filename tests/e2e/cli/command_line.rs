//! Help, exit codes and output formats.

use crate::harness::{Job, Ledger, Ran, hourbook};

#[test]
fn every_command_has_help_with_an_example() {
    let (mut waiting, mut seen) = (vec![Vec::new()], 0);
    while let Some(words) = waiting.pop() {
        let help = Ran::of(hourbook().args(&words).arg("--help")).exits(0).says("Example:\n  ").stdout;
        let is_list = |part: &&str| ["Commands:", "Getting started:", "For "].iter().any(|head| part.starts_with(head));
        let names = help
            .split("\n\n")
            .filter(is_list)
            .flat_map(str::lines)
            .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        waiting.extend(
            names
                .filter(|name| !["", "help"].contains(name))
                .map(|name| [words.clone(), vec![name.to_owned()]].concat()),
        );
        seen += 1;
    }
    assert!(seen > 100, "only {seen} commands were found");
}

#[test]
fn a_wrong_start_says_what_to_do_and_makes_no_folder() {
    let ledger = Ledger::unmade();
    ledger.write("empty.toml", "");
    ledger.write(
        "secret.toml",
        "[kafka]\nbrokers = 'b:1'\ntopics = ['t']\n[kafka.settings]\nsasl.pasword = 'swordfish'\n",
    );
    for (line, code, words) in [
        ("usage", 1, "hourbook init"),
        ("serve", 1, "hourbook init"),
        ("audit verify", 1, "hourbook init"),
        ("init --policy hpc4", 1, "no preset (default, hpc3"),
        ("init --policy empty.toml", 1, "rates: give"),
        ("init --timezone Mars/Olympus", 2, "IANA name"),
        ("usage --by colour", 2, "one of: account"),
        ("usage --server http://127.0.0.1:1", 2, "cannot be used with"),
        ("serve --topic jobs", 2, "both brokers and topics"),
        ("serve --config secret.toml", 1, "sasl.pasword"),
    ] {
        assert!(!ledger.run(line).exits(code).says(words).stderr.contains("swordfish"));
    }
    assert!(!ledger.data().exists());
}

#[test]
fn csv_keeps_every_digit_and_keeps_names_as_text() {
    let ledger = Ledger::new("");
    let job = Job { user: "a,\"b".into(), seconds: 1, ..Job::hour(1, "=cmd()", "2025-03-01", 1) };
    ledger.write("job.jsonl", job.end_message().to_string());
    ledger.json("import job.jsonl");
    assert_eq!(
        ledger.run("usage --by account,user --output csv").exits(0).stdout,
        "account,user,runs,cpu_seconds,gpu_seconds,node_seconds,charged,unpriced,wait_seconds,long_waits\n'=cmd(),\"a,\"\"b\",1,1,0,1,0.000278,0,30,0\n"
    );
    ledger.json("account open =cmd() --at 2025-01-01");
    ledger.run("balance =cmd() --output csv").exits(0).says(",-0.000278,");
    ledger.run("rejected list --output csv").exits(0).says("entry,");
}

#[test]
fn a_table_is_aligned_and_rounded() {
    let ledger = Ledger::new("");
    ledger.import_rows(&[
        Job::hour(1, "kelp-lab", "2025-03-01", 1_234_567).row(),
        Job { seconds: 1, ..Job::hour(2, "b", "2025-03-01", 1) }.row(),
    ]);
    let table = "\
ACCOUNT   RUNS     CPU-HOURS  GPU-HOURS  NODE-HOURS    CHARGED SU  UNPRICED RUNS
b            1         ~0.00       0.00       ~0.00         ~0.00              0
kelp-lab     1  1,234,567.00       0.00        1.00  1,234,567.00              0
";
    assert_eq!(ledger.run("usage --by account").exits(0).stdout, table);
}
