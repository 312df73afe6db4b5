//! Standbys, and writers that must wait for their topic, on one broker.

use std::time::Duration;

use hourbook_journal::{Frontier, leaf_hash};
use hourbook_test_kafka::Cluster;
use rdkafka::{
    consumer::{BaseConsumer, Consumer},
    producer::{BaseProducer, BaseRecord, Producer},
};
use reqwest::Method;
use serde_json::{Value, json};

use super::await_trouble;
use crate::{
    feeds::{
        following::{agrees_through, assert_level, bank, fails, flags},
        kafka::{Broker, PARTITIONS, ends, read_through},
    },
    harness::{Job, Ledger, Ran, Served, answer, eventually, has, hourbook},
    journal::upgrades::golden,
    people::warnings::sinks::Sink,
};

fn kafka() -> Cluster {
    let kafka = Cluster::start_one().unwrap();
    kafka.run("kafka-topics.sh --create --topic journal --partitions 1 --config retention.ms=-1").unwrap();
    kafka
}

fn stand_by(ledger: &Ledger, kafka: &Cluster, more: &str) -> Served {
    ledger.serve(&format!("{} --standby {more}", flags(kafka)))
}

#[track_caller]
fn await_writing(ledger: &Ledger) {
    eventually("it to write", || (ledger.json("status")["writes"] == true).then_some(()));
}

fn promotions(ledger: &Ledger) -> usize {
    ledger.items("entries --kind promotion").len()
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_standby_takes_over_with_the_last_grant_the_feed_the_contacts_and_what_was_sent() {
    let (kafka, hook, machines) = (kafka(), Sink::hook(), [bank(), Ledger::unmade(), Ledger::unmade()]);
    let ([old, new, third], token) = (&machines, machines[0].token("admin"));
    kafka.create_topic_of("jobs", PARTITIONS);
    let start = |ledger: &Ledger| {
        let recipient = format!("webhook = 'http://127.0.0.1:{}/hook'\nsecret = 'whsec_{}'", hook.port, "A".repeat(32));
        ledger.write("serve.toml", format!("[warnings]\ndigest_seconds = 1\n[[warnings.recipients]]\n{recipient}\n"));
        stand_by(ledger, &kafka, "--topic jobs --config serve.toml")
    };
    let (first, second) = (start(old), start(new));
    start(third).stop();
    let servers = format!("{},{}", second.url, first.url);
    let remote = |line: &str| {
        Ran::of(hourbook().args(line.split(' ')).args(["--server", &servers]).env("HOURBOOK_TOKEN", &token))
    };
    remote("grant kelp 1000").exits(0);
    assert_eq!(promotions(old), 0, "the first writer goes on as others come and go");
    let grant =
        second.request(Method::POST, "/v1/accounts/kelp/grants").bearer_auth(&token).json(&json!({ "amount": "1" }));
    let (status, problem) = answer(grant);
    assert_eq!((status, &problem["code"]), (409, &json!("read_only")));
    assert_eq!(
        ["/readyz", "/readyz?writer=true"].map(|route| answer(second.request(Method::GET, route)).0),
        [200, 409]
    );
    assert_eq!(new.json("status")["journal_topic"]["warnings"], json!([]));
    old.run("status").says("standby, and the writer now");
    new.run("status").says("standby, read-only for now").says("only the writer reads it");
    new.run("contact erase ines").exits(1).says("read-only standby");

    let ask = |ledger: &Ledger| {
        format!("request_waiting:{}", ledger.json("request credit kelp 10 --reason more")["request"]["number"])
    };
    let asked = ask(old);
    assert_eq!(hook.take("/hook").keys(), [asked]);
    eventually("its record", || old.items("warnings deliveries")[0]["last_success"].as_str().map(drop));
    kafka.publish("jobs", &ends(1..=9));
    read_through(old, 9);
    let bad_row = Job::hour(77, "kelp", "2025-03-01", 2).row().replace("cpu=2", "cpu=two");
    old.write("bad.txt", format!("{}\n{bad_row}\n", crate::harness::HEADER));
    assert_eq!(old.run("import bad.txt --output json").json()["rejected"], 1);
    for line in [
        "contact set ines --email ines@example.edu",
        "contact set omar --email omar@example.edu",
        "contact erase omar",
        "grant kelp 7",
    ] {
        remote(line).exits(0);
    }
    first.kill();

    kafka.publish("jobs", &ends(10..=12));
    remote("grant kelp 30").exits(0);
    has(&read_through(new, 12), json!({ "charged_runs": 12, "gaps": 0, "writes": true }));
    assert_eq!(new.items("entries --kind grant").len(), 3);
    assert_eq!(Vec::from_iter(new.items("contact list").iter().map(|it| it["user"].clone())), ["ines"]);
    new.run(&format!("rejected show {}", new.items("rejected list")[0]["entry"])).exits(0).says(&bad_row);
    new.json("account open reef");
    let asked = format!("request_waiting:{}", new.json("request credit reef 10 --reason more")["request"]["number"]);
    let keys = std::iter::repeat_with(|| hook.take("/hook").keys())
        .find(|keys| keys.iter().any(|key| key.starts_with("request")));
    assert_eq!(Vec::from_iter(keys.unwrap().into_iter().filter(|key| key.starts_with("request"))), [asked]);

    old.run("grant kelp 1").exits(1).says("read-only standby");
    let _back = start(old);
    assert_level(new, old);
    assert_eq!(promotions(new), 1);
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    new.run("entries --kind promotion --output json").says(&format!("the standby on {host}"));
    second.stop();
    await_writing(old);
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_writer_that_is_cut_off_refuses_writes_and_answers_reads() {
    let (mut kafka, ledger) = (kafka(), bank());
    let served = ledger.serve(&flags(&kafka));
    ledger.json("grant kelp 5");
    kafka.kill_all();
    ledger.run("grant kelp 7").exits(1).says("nothing was written");
    has(&ledger.json("balance kelp"), json!({ "balance": "5" }));
    has(&ledger.json("status"), json!({ "writes": false, "role": "writer", "seq": 3 }));
    ledger.run("status").says("refuses writes");
    served.stop();
    ledger.run("grant kelp 7").exits(1).says("waiting for Kafka");
    ledger.run("serve").exits(2).says("promote --alone");

    kafka.start().unwrap();
    has(&ledger.json("grant kelp 11"), json!({ "available": "16" }));
    let follower = Ledger::unmade();
    let _following = follower.serve(&format!("{} --follow", flags(&kafka)));
    assert_level(&ledger, &follower);
}

#[test]
#[ignore = "needs Apache Kafka"]
fn no_copy_writes_beside_the_live_original_or_stops_it() {
    let (kafka, original, copies) = (kafka(), bank(), [(); 3].map(|()| Ledger::unmade()));
    let ([early, meddled, cloned], token) = (&copies, original.token("admin"));
    original.json("backup b.tar.zst");
    for copy in [early, meddled] {
        copy.json(&format!("restore {}", original.path("b.tar.zst").display()));
    }
    let served = original.serve(&flags(&kafka));
    original.json("grant kelp 40");
    served.stop();
    Ran::of(std::process::Command::new("cp").arg("-r").args([original.data(), cloned.data()])).exits(0);
    let _served = original.serve(&flags(&kafka));
    await_writing(&original);

    fails(early, &flags(&kafka), "so this is a copy");
    early.run("grant kelp 1").exits(1).says("restored copy");
    cloned.run("grant kelp 1").exits(1).says("another machine is its writer");
    meddled.json("grant kelp 777");
    fails(meddled, &format!("{} --standby", flags(&kafka)), "different root");
    let standing = stand_by(early, &kafka, "");
    early.run("grant kelp 1").exits(1).says("another machine writes");
    has(&original.json("grant kelp 2"), json!({ "available": "42" }));
    assert_level(&original, early);
    assert_eq!(promotions(&original), 0);
    assert_eq!(
        answer(standing.request(Method::GET, "/v1/status").bearer_auth(token)).0,
        200,
        "the topic has every revocation"
    );
}

#[test]
#[ignore = "needs Apache Kafka"]
fn a_topic_of_the_first_release_is_read_and_its_upgrade_waits_for_every_standby() {
    let (kafka, old, new) = (kafka(), golden("1-edge-cases"), Ledger::unmade());
    kafka
        .run("kafka-configs.sh --alter --entity-type topics --entity-name journal --add-config retention.ms=604800000")
        .unwrap();
    // As that release sent it: in no transaction, and with some entries twice.
    let (producer, journal): (BaseProducer, _) = (kafka.client().create().unwrap(), old.journal());
    let (ledger, mut tree, mut term) = (old.json("status")["ledger"].clone(), Frontier::default(), 0);
    for (line, seq) in journal.lines().zip(1..) {
        tree.push(leaf_hash(line.as_bytes()));
        term = if serde_json::from_str::<Value>(line).unwrap()["kind"] == "promotion" { seq } else { term };
        let key = json!({ "ledger": ledger, "term": term, "seq": seq, "root": tree.root() }).to_string();
        (0..1 + seq % 2)
            .for_each(|_| producer.send(BaseRecord::to("journal").key(&key).payload(line)).map_err(|it| it.0).unwrap());
    }
    producer.flush(Duration::from_secs(60)).unwrap();

    // It is a member of the group, and never takes the turn.
    kafka.create_topic_of("other", 1);
    let mut config = kafka.client();
    config.set("group.id", "journal-writer").set("client.id", "hourbook-rules-1");
    let earlier: BaseConsumer = config.set("partition.assignment.strategy", "cooperative-sticky").create().unwrap();
    earlier.subscribe(&["other"]).unwrap();
    eventually("it to join", || {
        earlier.poll(Duration::from_millis(50)).map_or(earlier.assignment().ok(), |_| None).filter(|it| it.count() > 0)
    });
    let served = stand_by(&new, &kafka, "");
    agrees_through(&new, &json!(tree.size()));
    served.process.wait_for("could lose entries: retention.ms is 604800000");
    new.run("status").says("WARNING: topic journal could lose entries: retention.ms");
    std::thread::scope(|scope| {
        let told = scope.spawn(|| await_trouble(&new, "journal_topic", "a standby of an earlier release"));
        while !told.is_finished() {
            earlier.poll(Duration::from_millis(50));
        }
    });
    assert_eq!(new.journal(), journal);
    drop(earlier);
    await_writing(&new);
    new.json("account open brand-new");
    assert!(new.journal().starts_with(&journal));
    new.assert_audit_passes();
}

#[test]
#[ignore = "needs Apache Kafka"]
fn only_a_promotion_fills_a_topic_that_was_made_anew_under_standbys() {
    let (kafka, early, late) = (kafka(), bank(), Ledger::unmade());
    let (first, second) = (stand_by(&early, &kafka, ""), stand_by(&late, &kafka, ""));
    assert_level(&early, &late);
    first.stop();
    await_writing(&late);
    late.json("grant kelp 5");
    second.stop();
    kafka.run("kafka-topics.sh --delete --topic journal").unwrap();
    eventually("the topic", || kafka.create_topic("journal", 1).ok());

    let first = stand_by(&early, &kafka, "");
    first.process.wait_for("promote` the copy with the most entries");
    early.run("grant kelp 1").exits(1).says("read-only standby");
    late.json(&format!("promote --reason anew {}", flags(&kafka)));
    await_writing(&early);
    has(&early.json("balance kelp"), json!({ "balance": "5" }));
}
