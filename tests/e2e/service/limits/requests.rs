//! Requests to a service, which must answer the next one as before.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpStream},
    time::Duration,
};

use reqwest::Method;
use serde_json::json;

use super::{MIB, capped};
use crate::harness::{Ledger, Process, Served, answer};

const JSON: &str = "Content-Type: application/json\r\n";
const FORM: &str = "Content-Type: multipart/form-data; boundary=edge\r\n";

struct Bank {
    served: Served,
    token: String,
    journal: String,
    ledger: Ledger,
}

impl Bank {
    fn start() -> Self {
        let ledger = Ledger::new("");
        ledger.json("account open kelp");
        let (token, journal) = (ledger.token("admin"), ledger.journal());
        let process = Process::start(&mut capped(&ledger.command(["serve", "--listen", "127.0.0.1:0"])));
        let url = process.wait_for("listening on ").split_whitespace().next().unwrap().to_owned();
        Self { served: Served { process, url }, token, journal, ledger }
    }

    /// The body is `first` and then spaces, up to `bytes`. The answer is read meanwhile, as it may come at any point.
    #[track_caller]
    fn check(&self, target: &str, headers: &str, (first, bytes): (&str, usize), status: u16, words: &str) {
        let mut stream = TcpStream::connect(self.served.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let head = format!(
            "{target} HTTP/1.1\r\nHost: test\r\nConnection: close\r\nAuthorization: Bearer {}\r\n\
             Content-Length: {bytes}\r\n{headers}\r\n{first}",
            self.token
        );
        let (mut sending, mut said) = (stream.try_clone().unwrap(), Vec::new());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let (spaces, rest) = (vec![b' '; MIB], bytes - first.len());
                sending.write_all(head.as_bytes())?;
                (0..rest).step_by(MIB).try_for_each(|sent| sending.write_all(&spaces[..MIB.min(rest - sent)]))
            });
            // A service that stops reading resets the connection after its answer.
            _ = stream.read_to_end(&mut said);
            _ = stream.shutdown(Shutdown::Both);
        });
        let said = String::from_utf8_lossy(&said);
        let is_as_wanted =
            said.starts_with(&format!("HTTP/1.1 {status}")) && said.contains(words) && said.len() < 8_192;
        assert!(is_as_wanted, "{target:.100}: wanted {status} and {words:?}; found {said:.1000}");
    }

    #[track_caller]
    fn post(&self, route: &str, body: impl ToString, status: u16, words: &str) {
        let body = body.to_string();
        self.check(&format!("POST /v1/{route}"), JSON, (&body, body.len()), status, words);
    }

    fn assert_unharmed(self) {
        assert_eq!(answer(self.served.request(Method::GET, "/v1/usage").bearer_auth(&self.token)).0, 200);
        self.served.stop();
        assert_eq!(self.ledger.journal(), self.journal);
    }
}

#[test]
fn a_body_is_read_no_further_than_its_limit() {
    let bank = Bank::start();
    for (route, mib) in [("accounts", 2), ("account-tree", 8), ("comparisons", 16), ("events", 128)] {
        bank.check(&format!("POST /v1/{route}"), JSON, ("", mib * MIB + 1), 413, "problem+json");
    }
    bank.check("POST /v1/accounts", JSON, (r#"{"name": "kelp"}"#, 2 * MIB), 409, "kelp");
    bank.check("POST /v1/accounts", JSON, ("", 1 << 40), 413, "limit");
    bank.assert_unharmed();
}

#[test]
fn an_upload_that_never_begins_is_not_held_in_memory() {
    let bank = Bank::start();
    bank.check("POST /v1/imports", FORM, ("", (16 << 30) + 1), 413, "16 GiB");
    for first in ["", "--edge\r\nContent-Disposition:", "--edge"] {
        bank.check("POST /v1/imports", FORM, (first, 1 << 30), 400, "no file begins within 4 MiB");
    }
    bank.assert_unharmed();
}

#[test]
fn a_request_is_bounded_in_its_head() {
    let bank = Bank::start();
    for (target, headers, status, words) in [
        (format!("GET /v1/usage?by={}", "user,".repeat(14_000)), String::new(), 414, ""),
        ("GET /v1/usage".into(), "A: b\r\n".repeat(101), 431, ""),
        ("GET /v1/usage".into(), format!("A: {}\r\n", "b".repeat(MIB)), 431, ""),
        (format!("GET /v1/runs?status={}", "s".repeat(20_000)), String::new(), 400, "expected one of"),
        (format!("GET /v1/accounts/{}", "k".repeat(129)), String::new(), 400, "128 bytes"),
        ("GET /v1/runs?limit=10001".into(), String::new(), 422, "1 to 10000"),
        ("GET /v1/accounts/kelp/history?from=1970-01-01".into(), String::new(), 422, "1100 days"),
        ("GET /v1/reallocations?through=2199-12-31".into(), String::new(), 422, "10 years"),
        ("DELETE /v1/tokens/a".into(), format!("Idempotency-Key: {}\r\n", "k".repeat(256)), 422, "255 bytes"),
    ] {
        bank.check(&target, &headers, ("", 0), status, words);
    }
    bank.assert_unharmed();
}

#[test]
fn a_body_is_bounded_in_what_it_says() {
    let bank = Bank::start();
    let grants = "accounts/kelp/grants";
    bank.post(grants, json!({ "amount": "1000000000000.000001" }), 422, "10^12");
    bank.post(grants, json!({ "amount": "1", "at": "1970-01-01" }), 422, "30 years back");
    bank.post(grants, json!({ "amount": "1", "reason": "r".repeat(4_097) }), 422, "4096 bytes");
    bank.post(grants, json!({ "k".repeat(MIB): 1 }), 422, "expected one of");
    bank.post(grants, format!(r#"{{"amount": {}"#, r#"{"a":"#.repeat(100_000)), 422, "amount");
    bank.post("comparisons", json!({ "csv": "a".repeat(8 * MIB + 1) }), 422, "over 8 MiB");
    bank.post("policy-differences", json!({ "toml": "#".repeat(MIB + 1) }), 422, "1 MiB at most");
    bank.post("policy-differences", json!({ "toml": "=".repeat(MIB / 4) }), 422, "line 1");
    bank.post("simulations", json!({ "toml": "[[rates]]", "to": "2199-01-01" }), 422, "a year ahead");
    bank.assert_unharmed();
}
