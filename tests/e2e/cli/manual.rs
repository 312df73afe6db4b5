//! Completions and man pages. `.ci/packages` runs them through bash and man, for the agent too.

use std::fs;

use crate::harness::{Ledger, Ran, hourbook};

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        Ran::of(hourbook().args(["completions", shell])).exits(0).says("reallocate").says("tls-certificate");
    }
    Ran::of(hourbook().args(["completions", "csh"])).exits(2).says("bash");
}

#[test]
fn every_command_has_a_man_page_with_its_example() {
    let ledger = Ledger::unmade();
    ledger.run("man-pages man/man1").exits(0);
    let page = |name: &str| fs::read_to_string(ledger.path("man/man1").join(name)).unwrap();
    assert!(page("hourbook-audit-verify.1").contains(r"\-\-checkpoint"));
    for file in fs::read_dir(ledger.path("man/man1")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        assert!(page(&name).contains("Example:\n.nf\n  ") && !name.contains("help"), "{name}");
    }
    ledger.write("file", "");
    ledger.run("man-pages file").exits(1).says("cannot write man pages in file");
    assert!(!ledger.data().exists());
}
