//! The other files that commands read.

use std::{fs::File, net::TcpListener};

use super::{MIB, capped, check, numbered, run};
use crate::harness::{Ledger, Ran, hourbook};

#[test]
fn no_file_is_read_without_end() {
    let ledger = Ledger::new("");
    ledger.write("key", ledger.run("audit key").exits(0).stdout);
    for line in [
        "policy diff /dev/zero",
        "account import /dev/zero",
        "move-in /dev/zero --at 2025-01-01",
        "compare /dev/zero",
        "contact set --file /dev/zero",
        "quote /dev/zero",
        "audit check /dev/zero --key key",
        "audit check key --key /dev/zero",
        "audit verify --checkpoint /dev/zero --key key",
        "audit prove --since /dev/zero",
        "serve --listen 127.0.0.1:0 --config /dev/zero",
    ] {
        run(&ledger, line).exits(1).says("over 8 MiB");
    }
    run(&ledger, "audit verify --against /dev/zero").exits(1).says("is a device");

    let mut usage = hourbook();
    usage.current_dir(ledger.path("")).env("HOURBOOK_CLIENT_CONFIG", "/dev/zero").arg("usage");
    Ran::of(&mut capped(&usage)).exits(1).says("over 1 MiB");
}

#[test]
fn settings_and_their_secrets_are_small() {
    let ledger = Ledger::new("");
    let nobody = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("'http://{}'", nobody.local_addr().unwrap());
    let webhook = format!("[[warnings.recipients]]\nwebhook = {url}\nsecret_file = '/dev/zero'");
    let oidc = format!(
        "[portal]\nurl = {url}\n[portal.oidc]\nissuer = {url}\n\
         client_id = 'a'\ndomain = 'uni.example'\nclient_secret_file = '/dev/zero'"
    );
    for (settings, words) in [
        ("#".repeat(MIB + 1), "over 1 MiB"),
        (webhook, "over 1 MiB"),
        (oidc, "over 1 MiB"),
        (format!("[kafka.settings]\na = {}", "[".repeat(100_000)), "recurs"),
        (format!("[kafka.settings]\n{}a = 1", "a.".repeat(100_000)), "recurs"),
    ] {
        // The address is no address, so that settings which are wrongly taken start no service.
        check(&ledger, "serve --listen nowhere --config input", settings, 1, words);
    }
}

#[test]
fn a_policy_is_bounded() {
    let ledger = Ledger::new("");
    let names = |count| numbered(count, |number| format!("'p{number}',"));
    for (policy, words) in [
        ("#".repeat(MIB + 1), "1 MiB at most"),
        (format!("name = {}", "[".repeat(100_000)), "recurs"),
        (format!("name = '{}'", "n".repeat(100_000)), "4096 bytes"),
        (numbered(1_001, |number| format!("[[rates]]\nqos = ['q{number}']\n")), "1 to 1,000"),
        (format!("[[rates]]\npartitions = [{}]", names(10_001)), "10,000 names"),
        (format!("[[rates]]\n[[capacity]]\npartitions = [{}]", names(10_001)), "10,000 names"),
        (format!("[[rates]]\n[[admission.partitions]]\nnames = [{}]", names(10_001)), "10,000 names"),
        (format!("[[rates]]\n{}", "[[capacity]]\npartitions = ['a']\n".repeat(1_001)), "1,000 [[capacity]]"),
        (format!("[[rates]]\n{}", numbered(1_001, |number| format!("[admission.qos.q{number}]\n"))), "1,000 shapes"),
        (format!("[[rates]]\n[admission.routes]\na = [{}]", names(33)), "1 to 32"),
        ("[[rates]]\n[gpu_nodes]\na = ['n[0-4294967295][0-4294967295]']".into(), "50,000 nodes"),
        (format!("[[rates]]\n[gpu_nodes]\na = [{}]", "'n[1-50000]',".repeat(50_000)), "50,000 nodes"),
        (format!("[[rates]]\n[gpu_nodes]\na = ['{}[0-199999]']", "n".repeat(4_000)), "as Slurm does"),
    ] {
        check(&ledger, "policy diff input", policy, 1, words);
    }
}

#[test]
fn a_tree_and_a_script_are_bounded() {
    let ledger = Ledger::new("");
    let before = ledger.journal();
    let deep = numbered(64, |level| format!("Account - a{level}\nParent - a{level}\n"));
    check(&ledger, "account import input", deep, 1, "64 levels");
    let wide = numbered(100_001, |number| format!("Account - a{number}\n"));
    check(&ledger, "account import input", wide, 1, "100,000 accounts");
    check(&ledger, "quote input", format!("#!/bin/sh\n#SBATCH {}", "-H ".repeat(MIB)), 1, "10,000 words");
    check(&ledger, "quote input", format!("#!/bin/sh\n#SBATCH -p {}p", "p,".repeat(32)), 1, "up to 32");
    assert_eq!(ledger.journal(), before);
}

#[test]
fn a_sheet_is_bounded() {
    let ledger = Ledger::new("");
    let (before, move_in) = (ledger.journal(), "move-in input --at 2025-01-01");
    for (sheet, words) in [
        (format!("account,granted\n{}", "a,1\n".repeat(50_001)), "50,000 rows"),
        (format!("account,granted{}\na,1\n", ",".repeat(199)), "200 columns"),
        (format!("{}account,granted\na,1\n", "a title\n".repeat(31)), "no row is a header"),
        (format!("account,lot,remainder\n{}", "a,granted,1\n".repeat(1_001)), "1000 at most"),
        ("account,granted\na,1000000000001\n".into(), "up to 10^12"),
        // The work must not be the header's length times the rows.
        (format!("account{},granted\n{}", " ".repeat(MIB / 4), "a,x\n".repeat(20_000)), "is not a number"),
    ] {
        check(&ledger, move_in, sheet, 1, words);
    }
    check(&ledger, &format!("{move_in} --ignore {}x", "x,".repeat(200)), "account,granted\na,1\n", 1, "200 columns");
    assert_eq!(ledger.journal(), before);
}

#[test]
fn an_exported_journal_is_bounded() {
    let ledger = Ledger::new("");
    let verify = "audit verify --journal input";
    check(&ledger, verify, format!(r#"{{"v":1,"facts":{{"report":{}"#, "[".repeat(100_000)), 1, "FAILED at entry 1");
    check(&ledger, verify, format!(r#"{{"{}":1}}"#, "k".repeat(MIB)), 1, "unknown field");
    File::create(ledger.path("sparse")).unwrap().set_len(1 << 40).unwrap();
    run(&ledger, "audit verify --journal sparse").exits(1).says("over 64 MiB");
}
