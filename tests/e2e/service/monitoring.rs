//! `/metrics`, and the alert rules and dashboard that read it. `.ci/run` tests the rules themselves with promtool.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use jiff::Timestamp;
use rdkafka::mocking::MockCluster;
use reqwest::{Method, blocking::RequestBuilder};
use serde_json::{Value, json};

use crate::{
    feeds::kafka::Broker,
    harness::{Ledger, Served, answer, eventually, repository},
    service::https::{Authority, FLAGS},
};

/// Each sample, by its name with its labels.
pub fn samples(request: RequestBuilder) -> BTreeMap<String, f64> {
    let text = request.send().unwrap().error_for_status().unwrap().text().unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
    lines.map(|(name, value)| (name.into(), value.parse().unwrap())).collect()
}

pub fn scrape(served: &Served, token: &str) -> BTreeMap<String, f64> {
    samples(served.request(Method::GET, "/metrics").bearer_auth(token))
}

fn sweep() -> Value {
    json!({ "swept": { "from": "2025-03-01T00:00:00Z", "through": "2025-03-02T00:00:00Z" } })
}

#[test]
fn each_batch_that_appends_is_one_timed_sync() {
    let ledger = Ledger::new("");
    let (token, served) = (ledger.token("inspector"), ledger.serve(""));
    assert_eq!(scrape(&served, &token)["hourbook_journal_sync_seconds_count"], 0.0);
    ledger.json("account open kelp");
    ledger.json("grant kelp 10");
    ledger.run("grant nobody 10").exits(1);
    let found = scrape(&served, &token);
    assert_eq!(found["hourbook_journal_sync_seconds_count"], 2.0);
    assert!(found["hourbook_journal_sync_seconds_sum"] > 0.0 && found["hourbook_disk_free_bytes"] > 0.0, "{found:?}");
}

#[test]
fn a_sync_is_noted_for_a_swept_cluster_only() {
    let ledger = Ledger::new("");
    let (token, served, began) = (ledger.token("agent"), ledger.serve(""), Timestamp::now().as_second());
    let post = |route: &str, body| {
        answer(served.request(Method::POST, &format!("/v1/clusters/{route}")).bearer_auth(&token).json(&body)).0
    };
    let synced = || Vec::from_iter(scrape(&served, &token).into_iter().filter(|(name, _)| name.contains("agent_sync")));
    assert_eq!(post("tern/sweeps", sweep()), 200);
    assert_eq!(post("tren/controls", json!({ "events": [] })), 200);
    assert_eq!(post("tern/controls", json!({ "event": [] })), 422);
    assert_eq!(synced(), []);
    assert_eq!(post("tern/controls", json!({ "events": [] })), 200);
    let [(name, at)] = &synced()[..] else { panic!("{:?}", synced()) };
    assert!(name.ends_with("{cluster=\"tern\"}") && *at >= began as f64, "{name} {at}");
}

#[test]
fn every_metric_that_the_rules_and_the_dashboard_name_is_served() {
    let (ledger, broker) = (Ledger::new(""), MockCluster::new(1).unwrap());
    Broker::create_topic(&broker, "tern");
    broker.create_topic_of("journal", 1);
    ledger.json("account open kelp");
    ledger.assert_audit_passes();
    let campus = Authority::new(&ledger, "campus");
    campus.install(&ledger, "127.0.0.1", 2100);
    let (token, served) =
        (ledger.token("agent"), broker.feed(&ledger, &format!("tern --journal-topic journal {FLAGS}")));
    let request = |method, route: &str| campus.client().request(method, served.url.clone() + route).bearer_auth(&token);
    for (route, body) in [("sweeps", sweep()), ("controls", json!({ "events": [] }))] {
        assert_eq!(answer(request(Method::POST, &format!("/v1/clusters/tern/{route}")).json(&body)).0, 200);
    }
    let served_names: BTreeSet<String> = eventually("the feed to find its partitions", || {
        let found = samples(request(Method::GET, "/metrics"));
        let names = found.keys().map(|sample| sample.split('{').next().unwrap().to_owned());
        (found["hourbook_kafka_up"] == 1.0).then(|| names.collect())
    });
    for file in ["alerts.yml", "dashboard.json"] {
        let text = fs::read_to_string(repository("infra/monitoring").join(file)).unwrap();
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let named = BTreeSet::from_iter(words.filter(|word| word.starts_with("hourbook_")).map(str::to_owned));
        assert!(named.len() > 10, "{file} names only {named:?}");
        assert_eq!(named.difference(&served_names).collect::<Vec<_>>(), [""; 0], "in {file}");
    }
}
