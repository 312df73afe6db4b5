//! A `job_submit.lua` under a real Lua, called by `stand_in.lua` as slurmctld would call it.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
};

pub struct Hook {
    lua: Child,
    answers: BufReader<ChildStdout>,
}

#[derive(Debug, PartialEq)]
pub struct Answer {
    pub is_refused: bool,
    /// Empty unless the call has `with_cost=1`.
    pub cost: String,
    pub told: String,
    pub logged: String,
}

impl Hook {
    pub fn start(lua: &str, script: &Path, snapshot: &Path, cluster: &str) -> Self {
        let mut command = Command::new(lua);
        command
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/e2e/slurm/hook/stand_in.lua"))
            .arg(script)
            .arg(cluster);
        command.env("HOURBOOK_SNAPSHOT", snapshot).env("HOURBOOK_SNAPSHOT_MAX_AGE_SECONDS", "3600");
        let started = command.env_remove("HOURBOOK_HOOK_DIR").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut lua = started.unwrap_or_else(|error| panic!("cannot start {lua}: {error}"));
        Self { answers: BufReader::new(lua.stdout.take().unwrap()), lua }
    }

    /// `fields` are those that `stand_in.lua` lists, between spaces.
    pub fn call(&mut self, fields: &str) -> Answer {
        self.lua.stdin.as_ref().unwrap().write_all(format!("{}\n", fields.replace(' ', "\t")).as_bytes()).unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let parts: Vec<_> = line.trim_end_matches('\n').split('\t').map(|part| part.replace('\r', "\n")).collect();
        let [code, cost, told, logged] = parts.try_into().unwrap_or_else(|_| panic!("Lua ended on {fields}"));
        assert!(["0", "2050"].contains(&code.as_str()), "the hook returned {code}");
        Answer { is_refused: code != "0", cost, told, logged }
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        _ = self.lua.kill();
        _ = self.lua.wait();
    }
}
