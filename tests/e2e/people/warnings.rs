//! Warnings as their recipients get them.
//!
//! That something is not sent is shown by a later warning that arrives alone, never by waiting.

mod people;
mod settings;
pub mod sinks;

use std::{fs, net::TcpListener};

use base64::{Engine, engine::general_purpose::STANDARD};
use hourbook_engine::sha256;
use jiff::{Timestamp, ToSpan, tz::TimeZone};
use reqwest::Method;
use serde_json::{Value, json};

use self::sinks::{Received, Sink};
use crate::harness::{Job, Ledger, Served, eventually, has};

const KEY: &[u8; 32] = b"thirty-two bytes of a test's key";
const OPS: &str = "ops@example.edu";
const HOOK: &str = "/hooks/private-path";

struct Centre {
    ledger: Ledger,
    mail: Sink,
    hook: Sink,
}

impl Centre {
    fn new(init: &str) -> Self {
        let ledger = Ledger::new(init);
        ledger.write("secret", format!("whsec_{}\n", STANDARD.encode(KEY)));
        Self { ledger, mail: Sink::mail(), hook: Sink::hook() }
    }

    /// `more` goes into `[warnings]`, ahead of an email recipient and a webhook.
    fn serve(&self, more: &str) -> Served {
        let pace = if more.contains("digest_seconds") { "" } else { "digest_seconds = 1" };
        let (mail, hook) = (self.mail.port, self.hook.port);
        let settings = format!(
            "[warnings]\n{pace}\n{more}\n\
             [warnings.smtp]\nhost = '127.0.0.1'\nport = {mail}\nsecurity = 'none'\nfrom = 'Bank <hpc@example.edu>'\n\
             [[warnings.recipients]]\nemail = '{OPS}'\n\
             [[warnings.recipients]]\nwebhook = 'http://127.0.0.1:{hook}{HOOK}'\nsecret_file = 'secret'\n"
        );
        self.ledger.write("service.toml", settings);
        self.ledger.serve("--config service.toml")
    }

    /// Gives 100 SU and spends 95, too long ago to set a pace.
    fn run_low(&self, account: &'static str, job: u32) {
        self.ledger.json(&format!("grant {account} 100 --at 2025-01-01"));
        self.ledger.import_rows(&[Job::hour(job, account, "2025-02-01", 95).row()]);
    }

    fn open_low(&self, account: &'static str, job: u32) {
        self.ledger.json(&format!("account open {account} --at 2025-01-01"));
        self.run_low(account, job);
    }

    /// The key of its warning.
    fn ask(&self, account: &str) -> String {
        let request = self.ledger.json(&format!("request credit {account} 10 --reason more"));
        format!("request_waiting:{}", request["request"]["number"])
    }

    fn delivery(&self, channel: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let is_it = |one: &Value| one["channel"] == channel && wanted(one);
        eventually("a delivery", || self.ledger.items("warnings deliveries").into_iter().find(is_it))
    }

    /// A new request comes to both recipients, and nothing before it or with it.
    #[track_caller]
    fn assert_nothing_else_is_sent(&self, account: &str) {
        let key = self.ask(account);
        assert_eq!(self.hook.take(HOOK).keys(), [key]);
        assert_eq!(self.mail.take(OPS).headers["subject"], "Hourbook: request waiting");
    }
}

/// HMAC by RFC 2104's own formula, and so not by the service's code.
#[track_caller]
fn assert_signed(post: &Received) {
    let padded = |pad: u8| Vec::from_iter(KEY.iter().chain(&[0; 32]).map(|byte| byte ^ pad));
    let signed = format!("{}.{}.{}", post.headers["webhook-id"], post.headers["webhook-timestamp"], post.body);
    let mac = sha256(&[&padded(0x5c), &sha256(&[&padded(0x36), signed.as_bytes()]).0]);
    assert_eq!(post.headers["webhook-signature"], format!("v1,{}", STANDARD.encode(mac.0)));
    let age_seconds = Timestamp::now().as_second() - post.headers["webhook-timestamp"].parse::<i64>().unwrap();
    assert!((0..300).contains(&age_seconds), "{post:?}");
}

#[test]
fn a_digest_comes_once_through_a_restart_a_rebuild_and_an_import_and_again_after_new_credit() {
    let centre = Centre::new("");
    centre.open_low("kelp", 1);
    centre.open_low("reef", 2);
    let served = centre.serve("[portal]\nurl = 'https://bank.example.edu/'");
    let (mail, post) = (centre.mail.take(OPS), centre.hook.take(HOOK));
    assert_eq!(mail.headers["subject"], "Hourbook: low balance (2)");
    assert_eq!(mail.headers["content-type"], "text/plain; charset=utf-8");
    for words in [
        "kelp has 5 SU available",
        "reef has 5 SU available",
        "Request or buy more",
        "https://bank.example.edu/accounts/reef",
    ] {
        assert!(mail.body.contains(words), "{mail:?}");
    }
    assert_signed(&post);
    let json: Value = serde_json::from_str(&post.body).unwrap();
    has(&json, json!({ "type": "warnings.digest" }));
    has(
        &json["data"]["warnings"][0],
        json!({ "kind": "low_balance", "account": "kelp", "url": "https://bank.example.edu/accounts/kelp" }),
    );

    served.stop();
    fs::remove_dir_all(centre.ledger.data().join("views")).unwrap();
    let _served = centre.serve("");
    centre.ledger.import_rows(&[Job::hour(3, "kelp", "2025-01-10", 20).row()]);
    centre.assert_nothing_else_is_sent("kelp");

    centre.run_low("reef", 4);
    let again = centre.hook.take(HOOK).keys();
    assert!(again.len() == 1 && again[0].starts_with("low_balance:reef:"), "{again:?}");
}

#[test]
fn history_that_is_half_loaded_raises_nothing() {
    let centre = Centre::new("--policy hpc3");
    let ago = |days: i64| TimeZone::UTC.to_datetime(Timestamp::now() - (24 * days).hours()).date().to_string();
    centre.ledger.json(&format!("account open kelp --at {}", ago(240)));
    let _served = centre.serve("");
    // Until the last row shows the first period's use, the second has the lowest bin and is overdrawn.
    let others = (10..40_000).map(|id| Job::hour(id, "other", "2025-01-10", 1));
    let jobs = [Job::hour(1, "kelp", &ago(45), 20_000)].into_iter().chain(others);
    let jobs = jobs.chain([Job::hour(2, "kelp", &ago(200), 90_000)]);
    centre.ledger.import_rows(&Vec::from_iter(jobs.map(|job| job.row())));
    centre.assert_nothing_else_is_sent("kelp");
}

#[test]
fn what_comes_within_the_interval_is_gathered_and_a_digest_is_bounded() {
    let centre = Centre::new("");
    centre.open_low("kelp", 1);
    let served = centre.serve("digest_seconds = 3600");
    centre.hook.take(HOOK);
    centre.delivery("webhook", |one| one["last_success"].is_string());
    let token = centre.ledger.token("admin");
    let body = json!({ "wish": { "credit": { "account": "kelp", "amount": "1" } }, "reason": "more" });
    for amount in 1..=99 {
        let mut body = body.clone();
        body["wish"]["credit"]["amount"] = amount.into();
        let answer = served.request(Method::POST, "/v1/requests").bearer_auth(&token).json(&body).send().unwrap();
        assert_eq!(answer.status(), 200, "{:?}", answer.text());
    }
    centre.open_low("reef", 2);
    centre.open_low("tide", 3);
    served.stop();

    // The first look comes at the start, and a newcomer's digest shows that it has been taken.
    let served = centre.serve("digest_seconds = 3600\n[[warnings.recipients]]\nemail = 'new@example.edu'");
    assert!(centre.mail.take("new@example.edu").body.contains("Later digests bring 2 more."));
    served.stop();
    assert_eq!(centre.hook.all().len(), 0);
    let _served = centre.serve("");
    assert_eq!([centre.hook.take(HOOK).keys().len(), centre.hook.take(HOOK).keys().len()], [100, 1]);
}

#[test]
fn a_refused_digest_is_tried_again_and_delays_nobody_else() {
    let centre = Centre::new("");
    centre.open_low("kelp", 1);
    centre.hook.refuse_with(307);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let hanging = format!("http://{}/", silent.local_addr().unwrap());
    let served = centre.serve(&format!("[[warnings.recipients]]\nwebhook = '{hanging}'\nsecret_file = 'secret'"));
    centre.mail.take(OPS);
    let (first, second) = (centre.hook.take(HOOK), centre.hook.take(HOOK));
    assert_eq!(first.headers["webhook-id"], second.headers["webhook-id"]);
    assert_ne!(first.headers["webhook-timestamp"], second.headers["webhook-timestamp"]);
    assert_signed(&second);
    let failing = centre.delivery("webhook", |one| one["failures"].as_u64() >= Some(2));
    assert!(failing["cause"].as_str().unwrap().contains("307"), "{failing}");
    let token = centre.ledger.token("inspector");
    let metrics = || served.request(Method::GET, "/metrics").bearer_auth(&token).send().unwrap().text().unwrap();
    assert!(!metrics().contains("hourbook_failing_warning_recipients 0"));
    assert!(metrics().contains("hourbook_failing_warning_recipients "));

    centre.hook.refuse_with(0);
    has(&centre.delivery("webhook", |one| one["last_success"].is_string()), json!({ "failures": 0 }));
    assert!(centre.hook.all().iter().all(|post| post.to == HOOK), "a redirect was followed");
    assert_eq!(centre.mail.all().len(), 0);
    let said = served.process.output() + &centre.ledger.run("warnings deliveries").stdout;
    assert!(!said.contains(HOOK) && !said.contains(&STANDARD.encode(KEY)), "{said}");
    let began = std::time::Instant::now();
    served.stop();
    assert!(began.elapsed().as_secs() < 10, "the stop waited for the receiver that hangs");
}

#[test]
fn a_stalled_feed_is_reported_once_although_the_service_restarts() {
    let centre = Centre::new("");
    centre.ledger.json("account open kelp");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let broker = silent.local_addr().unwrap();
    let settings = format!("thresholds.kafka_seconds = 2\n[kafka]\nbrokers = '{broker}'\ntopics = 'jobs'");
    let served = centre.serve(&settings);
    assert_eq!(centre.hook.take(HOOK).keys(), ["feed_stalled:kafka"]);
    assert!(centre.mail.take(OPS).body.contains("The Kafka feed has been in trouble since"));
    served.stop();
    let _served = centre.serve(&settings);
    eventually("the stall", || centre.ledger.items("warnings list --kind feed_stalled").pop());
    centre.assert_nothing_else_is_sent("kelp");
}

#[test]
fn a_trial_says_whom_it_reached() {
    let centre = Centre::new("");
    centre.ledger.run("warnings test").exits(1).says("there is no recipient");
    let served = centre.serve("[[warnings.recipients]]\nemail = 'dean@example.edu'\nsubtree = 'sceince'");
    served.process.wait_for("the subtree sceince, and there is no such account");
    assert_eq!(centre.ledger.items("warnings test").len(), 3);
    assert!(centre.mail.take(OPS).body.contains("This is a trial"));
    assert_signed(&centre.hook.take(HOOK));
    centre.mail.refuse_with(452);
    centre.ledger.run("warnings test").exits(1).says("mailbox is full");
}
