//! The journal topic, followers and promotion: here on librdkafka's in-process broker, and in `apache_kafka` on a real one.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    feeds::kafka::{Broker, cut_off, ends, let_in, mock, read_through},
    harness::{Job, Ledger, Process, Served, answer, eventually, has},
};

pub fn flags(broker: &impl Broker) -> String {
    format!("{} --journal-topic journal", broker.flags())
}

fn with_topic<B: Broker>(broker: B) -> B {
    broker.create_topic_of("journal", 1);
    broker
}

pub fn bank() -> Ledger {
    let ledger = Ledger::new("");
    ledger.json("account open kelp --at 2025-01-30");
    ledger
}

/// Returns once the topic has every entry.
fn fill(ledger: &Ledger, broker: &impl Broker) -> Served {
    let served = ledger.serve(&flags(broker));
    eventually("it to write", || (ledger.json("status")["writes"] == true).then_some(()));
    served
}

fn follow(ledger: &Ledger, broker: &impl Broker) -> Served {
    ledger.serve(&format!("{} --follow", flags(broker)))
}

/// For a service that is to end by itself.
#[track_caller]
fn ends_with(code: i32, ledger: &Ledger, arguments: &str, words: &str) {
    let line = format!("serve --listen 127.0.0.1:0 {arguments}");
    let mut process = Process::start(&mut ledger.command(line.split_whitespace()));
    assert_eq!(process.wait().code(), Some(code));
    assert!(process.output().contains(words), "no {words:?}");
}

#[track_caller]
pub fn fails(ledger: &Ledger, arguments: &str, words: &str) {
    ends_with(1, ledger, arguments, words);
}

/// With the status at which systemd does not try again.
#[track_caller]
fn is_refused(ledger: &Ledger, arguments: &str, words: &str) {
    ends_with(2, ledger, arguments, words);
}

#[track_caller]
pub fn agrees_through(ledger: &Ledger, seq: &Value) {
    eventually("the topic to agree", || (ledger.json("status")["journal_topic"]["confirmed"] == *seq).then_some(()));
}

#[track_caller]
pub fn assert_level(writer: &Ledger, follower: &Ledger) {
    agrees_through(follower, &writer.json("status")["seq"]);
    let root = writer.json("audit verify")["root"].clone();
    assert!(root.is_string());
    has(&follower.json("audit verify"), json!({ "ok": true, "root": root }));
    assert_eq!(follower.items("balance"), writer.items("balance"));
}

pub fn a_follower_takes_over_from_a_writer_that_was_killed_as_it_filled_the_topic(broker: &impl Broker) {
    let (old, new, third) = (bank(), Ledger::unmade(), Ledger::unmade());
    let (token, writing) = (old.token("admin"), format!("{} --topic jobs", flags(broker)));
    broker.create_topic_of("journal", 1);
    broker.create_topic("jobs");
    old.import_rows(&(1..=4_500).map(|id| Job::hour(id, "kelp", "2025-03-01", 2).row()).collect::<Vec<_>>());
    let served = old.serve(&writing);
    eventually("it to begin", || old.data().join("journal-topic").exists().then_some(()));
    served.kill();
    let mut served = old.serve(&writing);
    broker.publish("jobs", &ends(5_001..=5_030));
    read_through(&old, 30);

    let following = follow(&new, broker);
    assert_level(&old, &new);
    old.json("grant kelp 100");
    assert_level(&old, &new);
    let request =
        |method, route| answer(following.request(method, route).bearer_auth(&token).json(&json!({ "amount": "1" })));
    let (status, problem) = request(Method::POST, "/v1/accounts/kelp/grants");
    assert!(status == 409 && problem["detail"].as_str().unwrap().contains("read-only follower"), "{problem}");
    assert_eq!(problem["code"], "read_only");
    new.run(&format!("promote --reason drill {}", flags(broker))).exits(1).says("stop it first");
    following.stop();
    new.run("grant kelp 1").exits(1).says("read-only follower");
    new.run("contact set ines --email ines@example.edu").exits(1).says("read-only follower");
    is_refused(&new, &writing, "hourbook promote");

    // The old writer is still running, and still takes itself for the writer.
    new.run(&format!("promote --reason drill {}", flags(broker))).exits(0).says("audit rotate-key");
    assert_eq!(served.process.wait().code(), Some(1));
    assert!(served.process.output().contains("another machine was promoted"));
    old.run("grant kelp 1").exits(1).says("no longer the ledger's writer");
    is_refused(&old, "", "no longer the ledger's writer");
    is_refused(&new, &format!("{} --follow", flags(broker)), "was promoted");

    let _served = new.serve(&writing);
    broker.publish("jobs", &ends(5_031..=5_036));
    has(&read_through(&new, 36), json!({ "charged_runs": 4_536, "gaps": 0, "writes": true }));
    let _followers = [follow(&old, broker), follow(&third, broker)];
    assert_level(&new, &old);
    assert_level(&new, &third);
}

#[test]
fn a_takeover_on_the_mock() {
    a_follower_takes_over_from_a_writer_that_was_killed_as_it_filled_the_topic(&mock(&[]));
}

#[test]
fn a_writer_that_was_away_during_a_promotion_books_nothing_and_can_follow() {
    let (broker, old, new) = (with_topic(mock(&[])), bank(), Ledger::unmade());
    fill(&old, &broker).stop();
    follow(&new, &broker).stop();
    new.json(&format!("promote --reason drill {}", flags(&broker)));

    let journal = old.journal();
    old.run("grant kelp 77").exits(1).says("another machine was promoted");
    assert_eq!(old.journal(), journal);
    is_refused(&old, &flags(&broker), "no longer the ledger's writer");
    let _following = follow(&old, &broker);
    assert_level(&new, &old);
}

#[test]
fn a_writer_restored_from_before_the_topic_catches_up_before_it_writes() {
    let (broker, lost, restored) = (with_topic(mock(&[])), bank(), Ledger::unmade());
    lost.json("backup b.tar.zst");
    let served = lost.serve(&flags(&broker));
    lost.json("grant kelp 40");
    served.stop();

    restored.json(&format!("restore {}", lost.path("b.tar.zst").display()));
    restored.json(&format!("promote --reason restored {}", flags(&broker)));
    has(&restored.json("grant kelp 2"), json!({ "available": "42" }));
    assert_eq!(restored.run("audit key").exits(0).stdout, lost.run("audit key").exits(0).stdout);
}

#[test]
fn a_restored_copy_writes_only_once_it_is_promoted_on_the_writers_topic() {
    let (broker, writer, copy) = (with_topic(mock(&[])), bank(), Ledger::unmade());
    broker.create_topic_of("other", 1);
    let mut served = writer.serve(&flags(&broker));
    agrees_through(&writer, &json!(2));
    writer.json("backup b.tar.zst");
    copy.run(&format!("restore {}", writer.path("b.tar.zst").display())).exits(0).says("hourbook promote");
    copy.run("grant kelp 777").exits(1).says("restored copy");
    is_refused(&copy, &flags(&broker), "restored copy");
    let elsewhere = format!("promote --reason slip --brokers {} --journal-topic other", broker.address());
    copy.run(&elsewhere).exits(1).says("no entry of this ledger");

    writer.json("grant kelp 40");
    agrees_through(&writer, &json!(3));
    copy.json(&format!("promote --reason restored {}", flags(&broker)));
    assert_eq!(served.process.wait().code(), Some(1));
    has(&copy.json("grant kelp 2"), json!({ "available": "42" }));
}

#[test]
fn a_writer_that_was_promoted_alone_names_the_entries_that_it_missed() {
    let (broker, old, new) = (with_topic(mock(&[])), bank(), Ledger::unmade());
    let served = old.serve(&flags(&broker));
    let following = follow(&new, &broker);
    assert_level(&old, &new);
    following.stop();
    old.json("grant kelp 77");
    served.stop();
    new.json("promote --alone --reason outage");
    for role in ["", "--standby"] {
        fails(&new, &format!("{} {role}", flags(&broker)), "entries of the old writer from 3 on");
    }

    let (anew, follower) = (with_topic(mock(&[])), Ledger::unmade());
    let _services = [new.serve(&flags(&anew)), follow(&follower, &anew)];
    assert_level(&new, &follower);
}

#[test]
fn an_entry_longer_than_a_message_and_a_topic_made_anew_reach_a_follower() {
    let (broker, writer, follower) = (with_topic(mock(&[])), bank(), Ledger::unmade());
    let users = (0..12_000).map(|user| format!("User - '{user:064}'\n"));
    writer.write(
        "tree.cfg",
        format!("Cluster - 'tern'\nParent - 'root'\nAccount - 'big'\nParent - 'big'\n{}", String::from_iter(users)),
    );
    writer.json("account import tree.cfg");
    assert!(writer.journal().lines().any(|line| line.len() > 600_000));
    let services = [writer.serve(&flags(&broker)), follow(&follower, &broker)];
    assert_level(&writer, &follower);
    services.into_iter().for_each(Served::stop);

    let anew = with_topic(mock(&[]));
    let _services = [writer.serve(&flags(&anew)), follow(&follower, &anew)];
    writer.json("grant kelp 5");
    assert_level(&writer, &follower);
}

#[test]
fn a_writer_that_starts_while_the_broker_is_away_writes_once_it_is_back() {
    let (broker, ledger) = (with_topic(mock(&[])), bank());
    cut_off(&broker);
    let served = ledger.serve(&flags(&broker));
    ledger.run("grant kelp 5").exits(1).says("nothing was written");
    ledger.run("status").exits(0).says("journal topic journal: waiting for Kafka");
    let_in(&broker);
    agrees_through(&ledger, &json!(2));
    has(&ledger.json("grant kelp 7"), json!({ "available": "7" }));
    served.stop();
}

#[test]
fn a_topic_that_cannot_carry_this_journal_is_named() {
    let (broker, ledger, other) = (with_topic(mock(&["wide"])), bank(), bank());
    let brokers = format!("--brokers {}", broker.address());
    ledger.serve(&format!("{brokers} --journal-topic wide")).process.wait_for("it has 3 partitions");
    fails(&ledger, &format!("{brokers} --journal-topic wide --topic wide"), "a topic of its own");
    ledger.run("serve --follow").exits(2).says("--journal-topic");
    fill(&other, &broker).stop();
    fails(&ledger, &flags(&broker), "give this ledger a topic of its own");
    is_refused(&ledger, &format!("{} --follow", flags(&broker)), "never on that journal topic");
    ledger.json("grant kelp 1");
    ledger.run("promote --alone --reason why").exits(1).says("the writer already");
}
