//! Three brokers with TLS, SCRAM and ACLs. The rights are those that `docs/kafka.md` lists.

use std::{fs, process::Command};

use hourbook_test_kafka::{Cluster, Settings};
use serde_json::json;

use super::{await_no_trouble, await_trouble};
use crate::{
    feeds::{
        following::{agrees_through, assert_level},
        kafka::{Broker, PARTITIONS, ends, read_through},
    },
    harness::{Job, Ledger, Process, Served, agent_program, eventually, has, repository},
};

const JOURNAL: &str = "--journal-topic hourbook-journal";

/// Gives a user what the manual says that they need, for a cluster of this name.
pub fn allow_as_documented(kafka: &Cluster, user: &str, cluster: &str) {
    let manual = fs::read_to_string(repository("docs/kafka.md")).unwrap();
    let own = format!("allow --allow-principal User:{user} ");
    let lines = Vec::from_iter(manual.lines().filter(|line| line.starts_with(&own)));
    assert!(!lines.is_empty(), "the manual gives {user} no right");
    for line in lines {
        let words = line.strip_prefix("allow").unwrap().split('#').next().unwrap().replace("hpc3", cluster);
        kafka.run(&format!("kafka-acls.sh --add {words}")).unwrap();
    }
}

/// Writes `kafka.toml`, for `--config`.
pub fn configure(ledger: &Ledger, kafka: &Cluster, settings: &Settings) {
    let lines = String::from_iter(settings.iter().map(|(name, value)| format!("{name} = '{value}'\n")));
    ledger.write("kafka.toml", format!("[kafka]\nbrokers = '{}'\n[kafka.settings]\n{lines}", kafka.address()));
}

/// The file that Slurm's plugin and the agent read.
pub fn rdkafka_conf(kafka: &Cluster, settings: &Settings) -> String {
    let lines = String::from_iter(settings.iter().map(|(name, value)| format!("{name}={value}\n")));
    format!("bootstrap.servers={}\n{lines}", kafka.address())
}

fn serve(ledger: &Ledger, kafka: &Cluster, settings: &Settings, flags: &str) -> Served {
    configure(ledger, kafka, settings);
    ledger.serve(&format!("--config kafka.toml {flags}"))
}

fn with(mut settings: Settings, name: &str, value: &str) -> Settings {
    settings.insert(name.into(), value.into());
    settings
}

fn allow(kafka: &Cluster, user: &str, what: &str) {
    kafka.run(&format!("kafka-acls.sh --add --allow-principal User:{user} {what}")).unwrap();
}

/// With one end in its spool, and no Slurm to ask for more.
fn agent(home: &Ledger, served: &Served, kafka: &Cluster, settings: &Settings) -> Process {
    let job = Job::hour(900, "kelp", "2025-03-01", 2);
    let (start, end) = (job.start, job.start + jiff::SignedDuration::from_hours(1));
    let event = json!({
        "feed": "sacct", "cluster": "tern", "job": 900, "submit": start, "start": start, "end": end,
        "elapsed_seconds": 3_600, "state": "COMPLETED", "account": "kelp", "cpus": 2,
    });
    fs::create_dir_all(home.path("agent/spool")).unwrap();
    home.write("agent/spool/000000000001.jsonl", format!("{event}\n"));
    home.write("rdkafka.conf", rdkafka_conf(kafka, settings));
    let mut agent = Command::new(agent_program());
    agent.args(["run", "--observe", "--state", "agent", "--kafka-settings", "rdkafka.conf", "--token", "unused"]);
    Process::start(agent.args(["--server", &served.url]).env("PATH", home.path("")).current_dir(home.path("")))
}

/// One test, since three brokers take long to start.
#[test]
#[ignore = "needs Apache Kafka, and the feature kafka-tls"]
fn each_refusal_is_named_the_listed_rights_are_enough_and_a_dead_broker_stops_nothing() {
    let mut kafka = Cluster::plan_secured().unwrap();
    kafka.start().unwrap();
    let writer = Ledger::new("");
    writer.json("account open kelp --at 2025-01-30");
    a_failed_sign_in_is_named(&kafka, &writer);
    let served = each_missing_right_and_topic_is_named_until_it_is_given(&kafka, &writer);
    the_agent_names_what_keeps_it_from_publishing(&kafka, &writer, &served);
    a_writer_is_replaced_while_a_broker_is_down(&mut kafka, &writer, served);
}

fn a_failed_sign_in_is_named(kafka: &Cluster, ledger: &Ledger) {
    let right = kafka.sign_in("hourbook");
    ledger.write("other.pem", rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap().cert.pem());
    for (settings, words) in [
        (with(right.clone(), "sasl.password", "halibut"), "refused the sign-in"),
        (with(right.clone(), "ssl.ca.location", "other.pem"), "certificate verify failed"),
    ] {
        let served = serve(ledger, kafka, &settings, &format!("--topic tern {JOURNAL}"));
        let said = ["kafka", "journal_topic"].map(|part| await_trouble(ledger, part, words)).concat();
        assert!(!(said + &served.process.output()).contains("halibut"));
        served.stop();
    }
    let _served = serve(ledger, kafka, &Settings::new(), "--topic tern");
    await_trouble(ledger, "kafka", "security.protocol");
}

/// The group is not allowed here, since nothing but Kafka's own tools may depend on it.
fn each_missing_right_and_topic_is_named_until_it_is_given(kafka: &Cluster, ledger: &Ledger) -> Served {
    let served = serve(ledger, kafka, &kafka.sign_in("hourbook"), &format!("--topic tern {JOURNAL}"));
    let both_say = |of_feed, of_journal| {
        await_trouble(ledger, "kafka", of_feed);
        await_trouble(ledger, "journal_topic", of_journal);
    };
    both_say("topic tern: the brokers' ACLs deny this user the right to Describe", "the right to Describe");
    allow(
        kafka,
        "hourbook",
        "--operation Describe --topic tern --topic hourbook-journal --topic hourbook-journal-notes",
    );
    both_say("topic tern: it does not exist", "which an administrator must make");
    kafka.create_topic_of("tern", PARTITIONS);
    kafka.create_topic_of("hourbook-journal", 1);
    both_say("topic tern: the brokers' ACLs deny this user the right to Read", "the right to Read");
    kafka.publish("tern", &ends(1..=6));
    allow(kafka, "hourbook", "--operation Read --topic tern --topic hourbook-journal");
    await_trouble(ledger, "journal_topic", "the right to Read group hourbook-journal-writer");
    allow(kafka, "hourbook", "--operation Read --group hourbook-journal-writer");
    await_trouble(ledger, "journal_topic", "the right to Write the transactional id hourbook-journal-writer");
    allow(kafka, "hourbook", "--operation Write --transactional-id hourbook-journal-writer");
    await_trouble(ledger, "journal_topic", "the right to Write it");
    allow(kafka, "hourbook", "--operation Write --topic hourbook-journal");
    has(&read_through(ledger, 6), json!({ "charged_runs": 6, "gaps": 0 }));
    ledger.run("status").says("there is no topic hourbook-journal-notes").says("DescribeConfigs");
    agrees_through(ledger, &ledger.json("status")["seq"]);
    ["kafka", "journal_topic"].iter().for_each(|part| await_no_trouble(ledger, part));
    ledger.run("status").says("Note: the brokers' ACLs deny this user the right to Read group hourbook");
    served
}

fn the_agent_names_what_keeps_it_from_publishing(kafka: &Cluster, ledger: &Ledger, served: &Served) {
    let right = kafka.sign_in("hourbook-agent");
    let refusal_of = |settings| agent(ledger, served, kafka, settings).wait_for("cannot publish to topic tern");
    let wrong = with(right.clone(), "sasl.password", "halibut");
    assert!(refusal_of(&wrong).contains("refused the sign-in"));
    assert!(refusal_of(&right).contains("the right to Write"));
    allow_as_documented(kafka, "hourbook-agent", "tern");
    let _agent = agent(ledger, served, kafka, &right);
    has(&read_through(ledger, 7), json!({ "charged_runs": 7 }));
}

fn a_writer_is_replaced_while_a_broker_is_down(kafka: &mut Cluster, old: &Ledger, mut served: Served) {
    let new = Ledger::unmade();
    allow_as_documented(kafka, "hourbook-follower", "tern");
    let following = serve(&new, kafka, &kafka.sign_in("hourbook-follower"), &format!("{JOURNAL} --follow"));
    assert_level(old, &new);

    // The writer misses the broker that leads its group more than any other, since it loses its turn with that.
    let described = kafka.run("kafka-consumer-groups.sh --describe --state --group hourbook-journal-writer").unwrap();
    let leader: usize = described.rsplit_once('(').unwrap().1[..1].parse().unwrap();
    kafka.brokers[leader - 1].kill();
    old.json("grant kelp 100");
    kafka.publish("tern", &ends(11..=16));
    has(&read_through(old, 13), json!({ "charged_runs": 13, "gaps": 0 }));
    assert_level(old, &new);
    ["kafka", "journal_topic"].iter().for_each(|part| await_no_trouble(old, part));
    eventually("the note", || old.run("status").stdout.contains(&format!("broker {leader} is down")).then_some(()));
    following.stop();

    let promote = || new.run(&format!("promote --reason drill --config kafka.toml {JOURNAL}"));
    promote().exits(1).says("the right to Write");
    configure(&new, kafka, &kafka.sign_in("hourbook"));
    promote().exits(0);
    assert_eq!(served.process.wait().code(), Some(1));
    old.run("grant kelp 1").exits(1).says("no longer the ledger's writer");

    let _served = new.serve(&format!("--config kafka.toml --topic tern {JOURNAL}"));
    kafka.publish("tern", &ends(17..=19));
    has(&read_through(&new, 16), json!({ "charged_runs": 16, "gaps": 0, "writes": true }));
    agrees_through(&new, &new.json("status")["seq"]);
    new.assert_audit_passes();

    let names_group = || new.run("status").stdout.contains("Read group hourbook");
    eventually("the note on the group", || names_group().then_some(()));
    kafka.start().unwrap();
    allow_as_documented(kafka, "hourbook", "tern");
    eventually("the note on the group to go", || (!names_group()).then_some(()));
    kafka
        .run("kafka-topics.sh --create --topic hourbook-journal-notes --partitions 1 --config cleanup.policy=compact")
        .unwrap();
    eventually("only the retention to be named", || {
        let warnings = new.json("status")["journal_topic"]["warnings"].clone();
        (warnings.as_array()?.len() == 1 && warnings[0].as_str()?.contains("retention.ms")).then_some(())
    });
    new.json("contact set ines --email ines@example.edu");
}
