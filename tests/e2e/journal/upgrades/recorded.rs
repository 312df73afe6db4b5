//! Every documented command and route answers as the release that wrote the ledger did, under a clock that stands still.
//!
//! `HOURBOOK_RECORD_WITH` names a released program, whose answers are then written where a folder has none yet.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use hourbook_engine::sha256;
use reqwest::{Method, blocking::Client};
use serde_json::{Value, json};

use super::{differences, golden};
use crate::harness::{Ledger, Process, Ran, http, repository};

/// The line of `questions.txt` after which they write.
const WRITES_BEGIN: &str = "# From here on the journal grows";
/// Their answers differ on purpose, and `CHANGELOG.md` has the step. They must still succeed.
const CHANGED: [&str; 2] = ["GET /v1/clusters/tern/snapshot", "POST /v1/clusters/tern/controls"];
const NUMBERINGS: [&str; 4] = ["seq", "entry", "id", "number"];
/// Longer text is recorded by its hash.
const MAX_TEXT_BYTES: usize = 4_096;

struct Asker {
    program: PathBuf,
    ledger: Ledger,
    values: BTreeMap<String, String>,
}

impl Asker {
    fn new(program: &Path, folder: &str) -> Self {
        let ledger = golden(folder);
        Ran::of(Command::new("cp").arg("-rT").arg(repository("tests/fixtures/formats/inputs")).arg(ledger.path("")));
        let values = serde_json::from_slice(&fs::read(ledger.path("values.json")).unwrap()).unwrap();
        Self { program: program.into(), ledger, values }
    }

    fn command(&self, line: &str) -> Command {
        let library = format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
        assert!(Path::new(&library).exists(), "install libfaketime");
        let mut command = Command::new(&self.program);
        command.env_clear().env("LD_PRELOAD", library).env("FAKETIME", &self.values["NOW"]).env("TZ", "UTC");
        command.env("DONT_FAKE_MONOTONIC", "1").current_dir(self.ledger.path("")).stdin(Stdio::null());
        command.args(line.split_whitespace()).args(["--data", "data"]);
        command
    }

    /// With `is_older`, one entry is added where a later release puts its `upgrade`, so that both number the rest alike.
    fn ask_all(&self, is_older: bool) -> Vec<Value> {
        let service = Process::start(&mut self.command("serve --listen 127.0.0.1:0"));
        service.wait_for("listening on ");
        let mut answers = Vec::new();
        for question in fs::read_to_string(repository("tests/fixtures/formats/questions.txt")).unwrap().lines() {
            if is_older && question.starts_with(WRITES_BEGIN) {
                Ran::of(&mut self.command("token create padding --role inspector")).exits(0);
            }
            if question.is_empty() || question.starts_with('#') {
                continue;
            }
            let (code, body) = self.ask(&self.filled(question));
            answers.push(json!({ "question": question, "code": code, "answer": recordable(&body) }));
        }
        answers
    }

    fn filled(&self, question: &str) -> String {
        self.values.iter().fold(question.into(), |line, (name, value)| line.replace(name, value))
    }

    /// The exit code or status, and the output. The wording of an error is free to change.
    fn ask(&self, line: &str) -> (i64, Vec<u8>) {
        let Some((method, rest)) = line.split_once(" /") else {
            let format = if line.contains("--output") { "" } else { "--output json" };
            let output = self.command(&format!("{line} {format}")).output().unwrap();
            return (output.status.code().unwrap().into(), output.stdout);
        };
        let (route, body) = rest.split_once(' ').unwrap_or((rest, ""));
        let service: Value =
            serde_json::from_slice(&fs::read(self.ledger.data().join("service.json")).unwrap()).unwrap();
        drop(http());
        let socket = self.ledger.path("").join(service["socket"].as_str().unwrap());
        let client = Client::builder().no_proxy().tls_certs_only([]).unix_socket(socket).build().unwrap();
        let request = client.request(method.parse::<Method>().unwrap(), format!("http://localhost/{route}"));
        let request =
            request.bearer_auth(service["secret"].as_str().unwrap()).header("content-type", "application/json");
        let response = request.body(body.to_owned()).send().unwrap();
        let status = response.status();
        (status.as_u16().into(), if status.is_success() { response.bytes().unwrap().into() } else { Vec::new() })
    }
}

fn recordable(output: &[u8]) -> Value {
    match (serde_json::from_slice::<Value>(output), str::from_utf8(output)) {
        (Ok(mut answer), _) => {
            answer.as_object_mut().map(|fields| fields.remove("version"));
            answer
        }
        (_, Ok(text)) if text.len() <= MAX_TEXT_BYTES => text.into(),
        _ => format!("{} bytes, SHA-256 {}", output.len(), sha256(&[output])).into(),
    }
}

#[test]
#[ignore = "needs libfaketime, and root, whose name the answers hold"]
fn every_command_and_route_gives_the_recorded_answer() {
    let mut wrong = Vec::new();
    for folder in super::FORMAT_1 {
        let path = repository("tests/fixtures/formats").join(folder).join("recorded.jsonl");
        if let Some(released) = std::env::var_os("HOURBOOK_RECORD_WITH").filter(|_| !path.exists()) {
            let answers = Asker::new(released.as_ref(), folder).ask_all(true);
            fs::write(&path, String::from_iter(answers.iter().map(|answer| format!("{answer}\n")))).unwrap();
        }
        let recorded = fs::read_to_string(path).unwrap();
        let found = Asker::new(env!("CARGO_BIN_EXE_hourbook").as_ref(), folder).ask_all(false);
        assert_eq!(found.len(), recorded.lines().count());
        let questions = fs::read_to_string(repository("tests/fixtures/formats/questions.txt")).unwrap();
        let before_writes = questions.lines().take_while(|line| !line.starts_with(WRITES_BEGIN));
        let reads = before_writes.filter(|line| !line.is_empty() && !line.starts_with('#')).count();
        for (place, (found, recorded)) in found.iter().zip(recorded.lines()).enumerate() {
            let (mut recorded, question) = (serde_json::from_str::<Value>(recorded).unwrap(), &found["question"]);
            if CHANGED.iter().any(|changed| question.as_str().unwrap().starts_with(changed)) {
                recorded.as_object_mut().unwrap().remove("answer");
            }
            let mut found = differences(found, &recorded, &format!("{folder}: {question}: "));
            // Entries for billed use come between the others, and move their numbers on.
            found.retain(|it| place < reads || !NUMBERINGS.iter().any(|field| it.contains(&format!(".{field} is "))));
            wrong.extend(found);
        }
    }
    let changed = fs::read_to_string(repository("tests/fixtures/formats/changed.txt")).unwrap();
    assert!(changed.lines().filter(|line| !line.starts_with('#')).eq(&wrong), "{}", wrong.join("\n"));
}
