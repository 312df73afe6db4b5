//! Slow and greedy clients, beside whom others must still be answered.

use std::{
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    net::TcpStream,
    process::Command,
    time::Duration,
};

use reqwest::Method;
use serde_json::json;

use crate::{
    harness::{Job, Ledger, Process, Served, answer, eventually, hourbook},
    service::monitoring::scrape,
};

/// Only ever reached by a test that is failing.
pub const TIMEOUT: Duration = Duration::from_secs(60);
/// So that no timeout does the work that a test expects of another limit.
const UNHURRIED: &str = "head_seconds = 3600\nstall_seconds = 3600";
/// The body of a request that stalls. It appends nothing, and an agent may send it.
const EVENTS: &str = r#"{"events": []}"#;

fn serve(ledger: &Ledger, limits: &str) -> Served {
    ledger.write("serve.toml", format!("[clients]\n{limits}\n"));
    ledger.serve("--config serve.toml")
}

/// A connection that does only what it is told.
struct Line(BufReader<TcpStream>);

impl Line {
    fn saying(served: &Served, text: &str) -> Self {
        let stream = TcpStream::connect(served.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        let mut line = Self(BufReader::new(stream));
        line.say(text);
        line
    }

    fn asking(served: &Served, route: &str, token: &str) -> Self {
        Self::saying(served, &format!("GET {route} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {token}\r\n\r\n"))
    }

    /// It holds back its body. The service answers 100 when it begins to wait for that.
    fn stalling(served: &Served, route: &str, kind: &str, token: &str) -> Self {
        let head = format!("POST {route} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {token}\r\n");
        let length = EVENTS.len();
        Self::saying(
            served,
            &format!("{head}Content-Type: {kind}\r\nContent-Length: {length}\r\nExpect: 100-continue\r\n\r\n"),
        )
    }

    fn stalling_events(served: &Served, token: &str) -> Self {
        Self::stalling(served, "/v1/events", "application/json", token)
    }

    /// Whether the other end still listens.
    fn say(&mut self, text: &str) -> bool {
        self.0.get_mut().write_all(text.as_bytes()).is_ok()
    }

    /// Of the next answer, whose headers are passed over.
    #[track_caller]
    fn status(&mut self) -> u16 {
        let head = Vec::from_iter((&mut self.0).lines().map(Result::unwrap).take_while(|line| !line.is_empty()));
        head.first().expect("the connection was closed")[9..12].parse().unwrap()
    }

    /// Without waiting.
    fn has_news(&self) -> bool {
        let stream = self.0.get_ref();
        stream.set_nonblocking(true).unwrap();
        let is_silent = stream.peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        stream.set_nonblocking(false).unwrap();
        !is_silent
    }

    /// What comes until the other end closes it.
    #[track_caller]
    fn rest(mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        let ended = self.0.read_to_end(&mut rest).map_err(|error| error.kind());
        assert!(matches!(ended, Ok(_) | Err(ErrorKind::ConnectionReset)), "it was left open: {ended:?}");
        rest
    }
}

fn get(served: &Served, route: &str, token: &str) -> u16 {
    served.request(Method::GET, route).bearer_auth(token).send().unwrap().status().as_u16()
}

/// Its journal has 12 MB, more than the buffers of a connection hold.
fn bulky() -> Ledger {
    let ledger = Ledger::new("");
    let job = |id| Job { user: "u".repeat(4_000), ..Job::hour(id, "kelp", "2025-03-01", 1) }.row();
    ledger.import_rows(&Vec::from_iter((1..=3_000).map(job)));
    ledger
}

#[test]
fn idle_and_dribbling_connections_make_way_and_a_callers_request_does_not() {
    let ledger = Ledger::new("");
    let (token, served) = (ledger.token("agent"), serve(&ledger, &format!("most_connections = 8\n{UNHURRIED}")));
    let mut slow = Line::stalling_events(&served, &token);
    assert_eq!(slow.status(), 100);
    let openings = ["", "GET /v1/usage HTTP/1.1\r\nHo", "POST /sign-in HTTP/1.1\r\nContent-Length: 9\r\n\r\nto"];
    let crowd = Vec::from_iter(openings.iter().cycle().take(90).map(|opening| Line::saying(&served, opening)));

    let found = scrape(&served, &token);
    assert_eq!((found["hourbook_connections"], found["hourbook_evicted_connections_total"]), (8.0, 84.0));
    assert!(crowd[84..].iter().all(|newest| !newest.has_news()));
    crowd.into_iter().take(84).for_each(|oldest| assert_eq!(oldest.rest(), b""));
    slow.say(EVENTS);
    assert_eq!(slow.status(), 200);
}

#[test]
fn with_every_connection_at_work_a_new_one_is_closed_and_local_commands_go_on() {
    let ledger = Ledger::new("");
    let (token, served) = (ledger.token("agent"), serve(&ledger, &format!("most_connections = 2\n{UNHURRIED}")));
    let mut slow = [(); 2].map(|()| Line::stalling_events(&served, &token));
    assert_eq!(slow.each_mut().map(Line::status), [100; 2]);
    assert_eq!(Line::saying(&served, "").rest(), b"");
    ledger.json("account open kelp");
    drop(slow);
    eventually("room", || served.request(Method::GET, "/healthz").send().ok());
    assert!(scrape(&served, &token)["hourbook_refused_connections_total"] >= 1.0);
}

#[test]
fn a_peer_that_keeps_the_service_waiting_is_cut_off() {
    let ledger = Ledger::new("");
    let (token, served) = (ledger.token("agent"), serve(&ledger, "head_seconds = 2\nstall_seconds = 1"));
    let (silent, idle) = (Line::saying(&served, ""), Line::asking(&served, "/healthz", ""));
    let mut stalled = Line::stalling_events(&served, &token);
    let mut dribbling = Line::saying(&served, "GET /healthz HTTP/1.1\r\nPadding: ");
    eventually("a head that never ends to be cut off", || (!dribbling.say("a")).then_some(()));
    assert_eq!(silent.rest(), b"");
    assert!(idle.rest().ends_with(b"ok\n"));
    assert_eq!([stalled.status(), stalled.status()], [100, 400]);
    let endless = format!("GET /healthz HTTP/1.1\r\nPadding: {}", "a".repeat(128 << 10));
    assert_eq!(Line::saying(&served, &endless[..128 << 10]).status(), 431);
}

#[test]
fn a_greedy_caller_waits_and_is_refused_while_others_are_answered() {
    let ledger = Ledger::new("");
    let (greedy, other, served) = (ledger.token("agent"), ledger.token("admin"), serve(&ledger, UNHURRIED));
    let mut at_work = [(); 4].map(|()| Line::stalling_events(&served, &greedy));
    assert_eq!(at_work.each_mut().map(Line::status), [100; 4]);
    let mut queries = Vec::from_iter((0..130).map(|_| Line::asking(&served, "/v1/usage?by=user,day", &greedy)));
    let answered = |queries: &[Line]| queries.iter().filter(|query| query.has_news()).count();
    eventually("the refusals", || (answered(&queries) >= 6).then_some(()));

    let (status, problem) = answer(served.request(Method::GET, "/v1/status").bearer_auth(&greedy));
    assert!(status == 429 && problem["detail"].as_str().unwrap().contains("128 requests"), "{problem}");
    assert_eq!(get(&served, "/v1/usage?by=user,day", &other), 200);
    let opening = served.request(Method::POST, "/v1/accounts").json(&json!({ "name": "kelp" }));
    assert_eq!(answer(opening.bearer_auth(&other)).0, 200);
    assert_eq!((answered(&queries), scrape(&served, &other)["hourbook_refused_requests_total"]), (6, 7.0));

    drop(at_work);
    let mut statuses = Vec::from_iter(queries.iter_mut().map(Line::status));
    statuses.sort();
    assert_eq!(statuses, [[200; 124].as_slice(), &[429; 6]].concat());
}

#[test]
fn one_caller_cannot_take_every_place_for_imports() {
    let ledger = Ledger::new("");
    let (greedy, other, served) = (ledger.token("agent"), ledger.token("admin"), ledger.serve(""));
    let upload = |token| Line::stalling(&served, "/v1/imports", "multipart/form-data; boundary=b", token);
    let mut stalled = [(); 8].map(|()| upload(&greedy));
    assert_eq!(stalled.each_mut().map(Line::status), [100; 8]);
    assert_eq!([upload(&greedy).status(), upload(&other).status()], [429, 100]);
    assert_eq!(get(&served, "/v1/imports", &greedy), 200);
}

#[test]
fn downloads_that_are_never_read_leave_places_for_others_and_are_cut_off() {
    let (ledger, export) = (bulky(), "/v1/export?format=journal&from=2000-01-01");
    let (greedy, other) = (ledger.token("auditor"), ledger.token("finance"));
    let unread = |served: &Served, route| {
        let mut line = Line::asking(served, route, &greedy);
        assert_eq!(line.status(), 200);
        line
    };
    let (journal, served) = (ledger.journal(), serve(&ledger, &format!("most_connections = 8\n{UNHURRIED}")));
    let _exports = [unread(&served, export), unread(&served, export)];
    assert_eq!(get(&served, export, &greedy), 429);
    let theirs = served.request(Method::GET, export).bearer_auth(&other).send().unwrap().text().unwrap();
    assert!(theirs == journal);

    // An answer that is made in one piece keeps its place too, until it is sent.
    let mut page = unread(&served, "/v1/runs?limit=10000");
    let _crowd = [(); 20].map(|()| Line::saying(&served, ""));
    assert_eq!(get(&served, "/v1/status", &other), 200);
    let runs = serde_json::Deserializer::from_reader(&mut page.0).into_iter::<serde_json::Value>().next().unwrap();
    assert_eq!(runs.unwrap()["items"].as_array().unwrap().len(), 3_000);
    served.kill();

    let served = serve(&ledger, "head_seconds = 3600\nstall_seconds = 1");
    let stalled = unread(&served, export);
    eventually("it to be cut off", || (scrape(&served, &other)["hourbook_connections"] == 1.0).then_some(()));
    let received = stalled.rest();
    assert!(received.len() < journal.len() && !received.ends_with(b"\r\n0\r\n\r\n"), "it must not look whole");
}

#[test]
fn connections_never_take_the_files_that_the_journal_needs() {
    let ledger = Ledger::new("");
    let token = ledger.token("admin");
    let mut limited = Command::new("sh");
    limited.args(["-c", "ulimit -S -n 100 && ulimit -H -n 600 && exec \"$@\"", "sh"]).arg(hourbook().get_program());
    limited.args(["serve", "--listen", "127.0.0.1:0", "--data"]).arg(ledger.data()).env_remove("HOURBOOK_LOG");
    let process = Process::start(&mut limited);
    let served = Served { url: process.wait_for("listening on ").split(' ').next().unwrap().into(), process };
    served.process.wait_for("taking only 44 connections, as only 600 files may be open");
    let _crowd = [(); 120].map(|()| Line::saying(&served, ""));
    assert!(scrape(&served, &token)["hourbook_connections"] <= 44.0);
    ledger.json("account open kelp");
}

#[test]
fn a_limit_of_nothing_is_refused() {
    let ledger = Ledger::new("");
    ledger.write("serve.toml", "[clients]\nmost_connections = 0\n");
    ledger.run("serve --listen 127.0.0.1:0 --config serve.toml").exits(1).says("serve.toml: line 2");
}
