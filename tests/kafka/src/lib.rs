//! Apache Kafka on loopback, for the system tests and benchmarks. `KAFKA_JARS` names the folder that `install.sh` fills.

mod ports;
mod security;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::{self, File},
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use tempfile::TempDir;

pub use self::security::{USERS, password_of};

/// Only ever reached when something is wrong.
const START_TIMEOUT: Duration = Duration::from_secs(180);
const CLUSTER_ID: &str = "aG91cmJvb2stdGVzdC0wMQ";
/// They halve the time that a short-lived JVM takes.
const QUICK_START: [&str; 2] = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];

pub type Settings = BTreeMap<String, String>;

/// Brokers that are each a controller too. They are killed when it is dropped.
pub struct Cluster {
    /// Before `home`, so that they end before their files go.
    pub brokers: Vec<Broker>,
    /// Words that come before `java`, such as those that enter a network namespace.
    pub launcher: Vec<OsString>,
    /// Has the JVM compile as it would in production, which costs a slower start.
    pub is_timed: bool,
    is_secured: bool,
    home: TempDir,
}

pub struct Broker {
    /// Its `server.properties`, as of its next start.
    pub settings: Settings,
    /// For clients, with TLS and SCRAM if the cluster is secured.
    pub client_port: u16,
    /// For other brokers and the tools. Whoever comes by it may do anything.
    pub internal_port: u16,
    pub controller_port: u16,
    /// As the cluster's, for this broker alone.
    pub launcher: Vec<OsString>,
    host: String,
    process: Option<Child>,
}

impl Cluster {
    /// Picks the ports, and starts nothing. Topics are made only on request, with a replica on each broker.
    pub fn plan(brokers: usize) -> anyhow::Result<Self> {
        Self::plan_on(&vec!["127.0.0.1".into(); brokers])
    }

    /// With a broker at each address.
    pub fn plan_on(hosts: &[String]) -> anyhow::Result<Self> {
        let mut brokers = hosts.iter().cloned().map(Broker::plan).collect::<anyhow::Result<Vec<_>>>()?;
        let voters =
            brokers.iter().zip(1..).map(|(broker, id)| format!("{id}@{}:{}", broker.host, broker.controller_port));
        let voters = Vec::from_iter(voters).join(",");
        let replicas = brokers.len();
        for (broker, id) in brokers.iter_mut().zip(1..) {
            let host = broker.host.clone();
            let served = format!("CLIENT://{host}:{},INTERNAL://{host}:{}", broker.client_port, broker.internal_port);
            broker.set("node.id", id);
            broker.set("process.roles", "broker,controller");
            broker.set("controller.quorum.voters", &voters);
            broker.set("controller.listener.names", "CONTROLLER");
            broker.set("inter.broker.listener.name", "INTERNAL");
            broker.set("listeners", format!("{served},CONTROLLER://{host}:{}", broker.controller_port));
            broker.set("advertised.listeners", served);
            broker.set("listener.security.protocol.map", "CLIENT:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT");
            broker.set("auto.create.topics.enable", false);
            broker.set("default.replication.factor", replicas);
            broker.set("min.insync.replicas", replicas / 2 + 1);
            broker.set("offsets.topic.replication.factor", replicas);
            broker.set("offsets.topic.num.partitions", 1);
            broker.set("transaction.state.log.replication.factor", replicas);
            broker.set("transaction.state.log.min.isr", replicas / 2 + 1);
            broker.set("transaction.state.log.num.partitions", 1);
        }
        Ok(Self { brokers, launcher: Vec::new(), is_timed: false, is_secured: false, home: TempDir::new()? })
    }

    /// One broker that asks for no sign-in.
    pub fn start_one() -> anyhow::Result<Self> {
        let mut cluster = Self::plan(1)?;
        cluster.start()?;
        Ok(cluster)
    }

    /// For clients, joined by commas.
    pub fn address(&self) -> String {
        self.addresses(|broker| broker.client_port)
    }

    /// With no sign-in and every right.
    pub fn internal_address(&self) -> String {
        self.addresses(|broker| broker.internal_port)
    }

    fn addresses(&self, port: fn(&Broker) -> u16) -> String {
        Vec::from_iter(self.brokers.iter().map(|broker| format!("{}:{}", broker.host, port(broker)))).join(",")
    }

    /// Starts the brokers that are not running, and returns once they serve.
    pub fn start(&mut self) -> anyhow::Result<()> {
        let stopped = Vec::from_iter((0..self.brokers.len()).filter(|index| self.brokers[*index].process.is_none()));
        let properties = stopped.iter().map(|index| self.prepare(*index)).collect::<anyhow::Result<Vec<_>>>()?;
        for (index, properties) in stopped.iter().zip(properties) {
            let log = File::create(self.path(*index, "log"))?;
            let mut java = self.java(&self.brokers[*index].launcher, "kafka.Kafka", self.is_timed)?;
            java.arg(properties).stdout(log.try_clone()?).stderr(log);
            self.brokers[*index].process = Some(java.spawn().context("cannot start java")?);
        }
        stopped.into_iter().try_for_each(|index| self.await_start(index))
    }

    /// As `kill -9` does.
    pub fn kill_all(&mut self) {
        self.brokers.iter_mut().for_each(Broker::kill);
    }

    /// Kills the brokers and deletes all that they stored.
    pub fn wipe(&mut self) -> anyhow::Result<()> {
        self.kill_all();
        Ok((0..self.brokers.len()).try_for_each(|index| fs::remove_dir_all(self.path(index, "data")))?)
    }

    /// Runs a line as it would be typed in Kafka's `bin`, such as `kafka-topics.sh --list`, and returns its output.
    pub fn run(&self, line: &str) -> anyhow::Result<String> {
        let mut words = line.split_whitespace();
        let class = match words.next() {
            Some("kafka-topics.sh") => "org.apache.kafka.tools.TopicCommand",
            Some("kafka-acls.sh") => "org.apache.kafka.tools.AclCommand",
            Some("kafka-consumer-groups.sh") => "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
            Some("kafka-configs.sh") => "kafka.admin.ConfigCommand",
            _ => bail!("no class is known for {line}"),
        };
        output_of(self.java(&[], class, false)?.args(["--bootstrap-server", &self.internal_address()]).args(words))
    }

    pub fn create_topic(&self, name: &str, partitions: i32) -> anyhow::Result<()> {
        self.run(&format!("kafka-topics.sh --create --topic {name} --partitions {partitions}")).map(drop)
    }

    fn path(&self, index: usize, extension: &str) -> PathBuf {
        self.home.path().join(format!("broker-{index}.{extension}"))
    }

    /// Writes a broker's settings, and formats its storage if it has none. Returns the file of settings.
    fn prepare(&self, index: usize) -> anyhow::Result<PathBuf> {
        let data = self.path(index, "data");
        let properties = self.path(index, "properties");
        let lines = self.brokers[index].settings.iter().map(|(name, value)| format!("{name}={value}\n"));
        fs::write(&properties, format!("{}log.dirs={}\n", String::from_iter(lines), data.display()))?;
        if !data.exists() {
            let mut format = self.java(&[], "kafka.tools.StorageTool", false)?;
            format.args(["format", "--cluster-id", CLUSTER_ID, "--config"]).arg(&properties);
            output_of(format.args(self.is_secured.then(security::scram_arguments).into_iter().flatten()))?;
        }
        Ok(properties)
    }

    fn await_start(&mut self, index: usize) -> anyhow::Result<()> {
        let began = Instant::now();
        loop {
            let log = fs::read_to_string(self.path(index, "log"))?;
            if log.contains("Kafka Server started") {
                return Ok(());
            }
            let ended = self.brokers[index].process.as_mut().map(Child::try_wait).transpose()?.flatten();
            ensure!(ended.is_none() && began.elapsed() < START_TIMEOUT, "Kafka did not start:\n{log}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn java(&self, launcher: &[OsString], class: &str, is_timed: bool) -> anyhow::Result<Command> {
        let jars = std::env::var("KAFKA_JARS")
            .context("KAFKA_JARS must name the folder that tests/kafka/install.sh filled")?;
        let words = [&self.launcher[..], launcher, &["java".into()]].concat();
        let mut java = Command::new(&words[0]);
        java.args(&words[1..]).stdin(Stdio::null());
        // A broker that is timed has the heap that Kafka's own script gives it.
        java.args(if is_timed { ["-Xms1g", "-Xmx1g"].as_slice() } else { &["-Xmx512m"] });
        java.args(["-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]);
        java.arg("-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info");
        java.args(QUICK_START.iter().filter(|_| !is_timed)).args(["-cp", &format!("{jars}/*"), class]);
        Ok(java)
    }
}

impl Broker {
    fn plan(host: String) -> anyhow::Result<Self> {
        Ok(Self {
            settings: Settings::new(),
            client_port: ports::next_free()?,
            internal_port: ports::next_free()?,
            controller_port: ports::next_free()?,
            launcher: Vec::new(),
            host,
            process: None,
        })
    }

    /// While it runs.
    pub fn id(&self) -> Option<u32> {
        self.process.as_ref().map(Child::id)
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.settings.insert(name.into(), value.to_string());
    }

    /// As `kill -9` does.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = process.kill();
            _ = process.wait();
        }
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.kill();
    }
}

fn output_of(command: &mut Command) -> anyhow::Result<String> {
    let output = command.output().context("cannot start java")?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(output.status.success(), "{command:?} failed: {stdout}{}", String::from_utf8_lossy(&output.stderr));
    Ok(stdout)
}
