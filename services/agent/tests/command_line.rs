//! What needs neither Slurm nor a ledger. The system tests are in `tests/e2e/slurm/agent`.

use std::process::Command;

fn agent(line: &str) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_hourbook-agent"))
        .env_clear()
        .env("PATH", "/nowhere")
        .args(line.split(' '))
        .output();
    let output = output.unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn each_mistake_has_its_exit_code_and_remedy() {
    for (line, code, words) in [
        ("sync --help", 0, "Example:"),
        ("policy", 1, "scontrol was not found"),
        ("sweep", 2, "hourbook token create"),
        ("sweep --since yesterday", 2, "write 2026-01-30"),
        ("sync --leave nothing", 2, "credit, caps"),
        ("sync --scale 0", 2, "--scale"),
        ("sweep --server bank:8470 --token x", 1, "http://HOST:PORT"),
        ("sweep --server http://127.0.0.1:1 --token x", 1, "scontrol was not found"),
        ("run --server http://127.0.0.1:1 --token x --topic jobs", 1, "--brokers"),
    ] {
        let (found, said) = agent(line);
        assert!(found == Some(code) && said.contains(words), "{line}: {found:?} {said}");
    }
}

#[test]
fn kafkas_settings_are_not_read_without_end() {
    let ledger = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = ledger.local_addr().unwrap();
    let (code, said) = agent(&format!("run --server http://{address} --token x --kafka-settings /dev/zero"));
    assert!(code == Some(1) && said.contains("over 1 MiB"), "{code:?} {said}");
}
