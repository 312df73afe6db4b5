//! Input past the limits of `docs/limits.md` is refused with its cause, by a process that has little memory.

mod dumps;
mod files;
mod requests;

use std::process::{Command, Stdio};

use crate::harness::{Ledger, Ran};

const MIB: usize = 1 << 20;
const MAX_MEMORY_MIB: usize = 384;
/// Of the processor's time, so that a busy machine does not count. Only a hang comes near it.
const MAX_SECONDS: u32 = 60;

/// The same command under `setrlimit`. The shell calls that, as we could only with `unsafe`.
fn capped(command: &Command) -> Command {
    let limits = format!("ulimit -d {} && ulimit -t {MAX_SECONDS} && exec \"$@\"", MAX_MEMORY_MIB << 10);
    let mut shell = Command::new("sh");
    shell.args(["-c", &limits, "sh"]).arg(command.get_program()).args(command.get_args()).stdin(Stdio::null());
    command.get_current_dir().inspect(|folder| _ = shell.current_dir(folder));
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    // Each thread's stack counts, so the cap must not depend on the machine's cores.
    shell.env("TOKIO_WORKER_THREADS", "2");
    shell
}

fn run(ledger: &Ledger, line: &str) -> Ran {
    Ran::of(&mut capped(&ledger.command(line.split_whitespace())))
}

/// `line` names `content` as the file `input`.
#[track_caller]
fn check(ledger: &Ledger, line: &str, content: impl AsRef<[u8]>, code: i32, words: &str) {
    ledger.write("input", content);
    let Ran { code: found, stdout, stderr } = run(ledger, line);
    let said = stdout + &stderr;
    let shown: String = said.chars().take(1_000).collect();
    assert!(found == code && said.contains(words), "wanted {code} and {words:?}; found {found} and {shown}");
    assert!(said.len() < 32 << 10, "it repeats {} bytes of its input: {shown}", said.len());
}

fn numbered(count: usize, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn the_cap_is_enforced() {
    let takes = |mib: usize| {
        let mut dd = Command::new("dd");
        Ran::of(&mut capped(dd.args(["if=/dev/null", "of=/dev/null", &format!("bs={mib}M")]))).code == 0
    };
    assert_eq!([takes(MAX_MEMORY_MIB / 2), takes(MAX_MEMORY_MIB + 1)], [true, false]);
}
