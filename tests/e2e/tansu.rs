//! The Kafka feed against Tansu, a real broker. `TANSU` names its binary; `.ci/run` builds it and runs these.

use std::{
    net::{TcpListener, TcpStream},
    process::Command,
};

use serde_json::json;
use tempfile::TempDir;

use crate::{
    following,
    harness::{Ledger, Process, Ran, eventually, has},
    kafka::{self, Broker, PARTITIONS, ends, read_through},
};

pub struct Tansu {
    address: String,
    storage: TempDir,
    process: Option<Process>,
}

impl Tansu {
    /// With a port of its own, and not started.
    fn planned() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        Self { address, storage: TempDir::new().unwrap(), process: None }
    }

    pub fn started() -> Self {
        let mut tansu = Self::planned();
        tansu.restart(&[]);
        tansu
    }

    fn command(&self) -> Command {
        let mut command = Command::new(std::env::var("TANSU").expect("TANSU must name the tansu binary"));
        command.current_dir(self.storage.path());
        command
    }

    /// After a `kill -9`, if it was running. Its default storage, in memory, skips records.
    pub fn restart(&mut self, options: &[&str]) {
        self.process = None;
        let url = format!("tcp://{}", self.address);
        let listen = [
            "broker",
            "--listener-url",
            &url,
            "--advertised-listener-url",
            &url,
            "--storage-engine",
            "sqlite://tansu.db",
        ];
        self.process = Some(Process::start(self.command().args(listen).args(options)));
        eventually("Tansu to listen", || TcpStream::connect(&self.address).ok());
    }

    fn administer(&self, words: &[&str]) {
        Ran::of(self.command().args(words).args(["--broker", &format!("tcp://{}", self.address)])).exits(0);
    }
}

impl Broker for Tansu {
    fn address(&self) -> String {
        self.address.clone()
    }

    fn create_topic_of(&self, name: &str, partitions: i32) {
        self.administer(&["topic", "create", name, "--partitions", &partitions.to_string()]);
    }
}

#[test]
#[ignore = "needs Tansu"]
fn real_messages() {
    kafka::real_messages_survive_a_kill_and_a_full_redelivery(&Tansu::started());
}

#[test]
#[ignore = "needs Tansu"]
fn a_backlog() {
    kafka::a_backlog_is_booked_once_through_repeated_kills(&Tansu::started());
}

#[test]
#[ignore = "needs Tansu"]
fn a_takeover() {
    following::a_follower_takes_over_from_a_writer_whose_relay_was_killed(&Tansu::started());
}

#[test]
#[ignore = "needs Tansu"]
fn one_service_outlasts_a_late_broker_its_crash_and_the_loss_of_its_data() {
    let (mut tansu, ledger) = (Tansu::planned(), Ledger::new(""));
    let served = tansu.feed(&ledger, "jobs");
    served.process.wait_for("waiting for Kafka");
    tansu.restart(&[]);
    served.process.wait_for("waiting for topic jobs");
    tansu.create_topic("jobs");
    tansu.publish("jobs", &ends(1..=9));
    read_through(&ledger, 9);

    tansu.restart(&[]);
    tansu.publish("jobs", &ends(10..=18));
    has(&read_through(&ledger, 18), json!({ "charged_runs": 18, "gaps": 0 }));

    // Not by `topic delete`: Tansu's answer to a fetch of a deleted topic crashes librdkafka.
    (tansu.process, tansu.storage) = (None, TempDir::new().unwrap());
    eventually("the outage to show", || ledger.json("status")["kafka"]["trouble"].as_str().map(drop));
    tansu.restart(&[]);
    tansu.create_topic("jobs");
    tansu.publish("jobs", &ends(19..=21));
    has(&read_through(&ledger, 3), json!({ "charged_runs": 21, "gaps": PARTITIONS }));
    served.stop();
    ledger.assert_audit_passes();
}

#[test]
#[ignore = "needs Tansu, and the feature kafka-tls"]
fn it_signs_in_with_the_settings_of_the_config_file() {
    let (mut tansu, ledger) = (Tansu::started(), Ledger::new(""));
    tansu.create_topic("jobs");
    tansu.publish("jobs", &ends(1..=3));
    tansu.administer(&["user", "create", "ledger", "swordfish"]);
    tansu.restart(&["--authentication"]);
    let serve_with = |password: &str| {
        let settings =
            "security.protocol = 'SASL_PLAINTEXT'\nsasl.mechanism = 'SCRAM-SHA-512'\nsasl.username = 'ledger'";
        let kafka = format!("brokers = ['{}']\ntopics = ['jobs']", tansu.address);
        ledger.write(
            "hourbook.toml",
            format!("[kafka]\n{kafka}\n[kafka.settings]\n{settings}\nsasl.password = '{password}'\n"),
        );
        ledger.serve("--config hourbook.toml")
    };

    let refused = serve_with("halibut");
    refused.process.wait_for("waiting for Kafka");
    assert!(!refused.process.output().contains("halibut"));
    assert_eq!(ledger.totals()[0], 0);
    refused.stop();
    let _admitted = serve_with("swordfish");
    has(&read_through(&ledger, 3), json!({ "charged_runs": 3 }));
}
