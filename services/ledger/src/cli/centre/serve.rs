use std::{
    net::{TcpListener, ToSocketAddrs},
    path::PathBuf,
};

use anyhow::{Context, bail};
use clap::Args;
use hourbook_app::{
    access::munge::{Munge, Verifier},
    warnings::Dispatch,
};
use hourbook_engine::{Engine, Role};
use hourbook_kafka::{Feed, JournalTopic, Replicator};
use hourbook_portal::Setup;
use hourbook_server::connections::{Endpoint, Tls, TlsFiles};
use hourbook_types::{Appointment, Text};

use crate::{
    cli::{Done, Exit, Globals, WrongUsage, files::read_text},
    config::{Config, DEFAULT_LISTEN},
    local::{Holder, take_or_find},
    server::Server,
    topic_access::TopicAccess,
};

/// Run the service: read Slurm's messages from Kafka, answer REST, and settle as days pass
#[derive(Args)]
#[command(
    after_help = "Example:\n  hourbook serve --brokers kafka1:9092,kafka2:9092 --topic hpc3 --topic hpc3-job-start"
)]
pub struct Serve {
    /// The address to answer on [default: 127.0.0.1:8470]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    tls: TlsFiles,
    /// Answer other machines without TLS, as behind a proxy; tokens then cross the network in the clear
    #[arg(long)]
    plain_http: bool,
    /// A topic of job starts or ends; give it as often as needed
    #[arg(long, value_name = "NAME", value_delimiter = ',', num_args = 1..)]
    topic: Vec<Text>,
    #[command(flatten)]
    flags: ServiceFlags,
    /// Copy the journal topic and answer only reads; an empty folder will do
    #[arg(long)]
    follow: bool,
    /// Write when Kafka picks this among all that are started so, and follow otherwise; an empty folder will do
    #[arg(long, conflicts_with = "follow")]
    standby: bool,
}

// What `promote` has in common with `serve`.
#[derive(Args)]
pub struct ServiceFlags {
    /// Kafka's brokers, as HOST:PORT joined by commas
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    brokers: Vec<Text>,
    /// A topic of one partition, which has each entry before it is acknowledged
    #[arg(long, value_name = "NAME")]
    journal_topic: Option<Text>,
    /// Settings in TOML, librdkafka's among them; flags outrank them
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl ServiceFlags {
    pub fn read(self, topics: Vec<Text>) -> anyhow::Result<(Config, TopicAccess)> {
        let mut config = match &self.config {
            Some(path) => Config::from_toml(&read_text(path)?).with_context(|| path.display().to_string())?,
            None => Config::default(),
        };
        let kafka = &mut config.kafka;
        for (configured, given) in [(&mut kafka.brokers, self.brokers), (&mut kafka.topics, topics)] {
            if !given.is_empty() {
                *configured = given;
            }
        }
        kafka.journal_topic = self.journal_topic.or(kafka.journal_topic.take());
        kafka.check().map_err(|wrong| WrongUsage(wrong.to_string()))?;
        let access = TopicAccess::new(kafka, self.config.as_ref())?;
        Ok((config, access))
    }
}

impl Serve {
    pub fn run(self, globals: &Globals) -> Done {
        let (
            Config { data, listen, plain_http, follow, standby, tls, clients, warnings, kafka, munge, portal },
            access,
        ) = self.flags.read(self.topic)?;
        let (follows, stands_by) = (self.follow || follow && !self.standby, self.standby || standby && !self.follow);
        let journal_topic = JournalTopic::new(&kafka)?;
        if follows && stands_by {
            bail!(WrongUsage("the settings have both follow and standby; keep one".into()));
        }
        if (follows || stands_by) && journal_topic.is_none() {
            bail!(WrongUsage("a follower or a standby needs the writer's --brokers and --journal-topic".into()));
        }
        // A follower may have the writer's settings, so that they are ready when it is promoted.
        let feed = (!follows && !kafka.topics.is_empty()).then(|| Feed::new(kafka)).transpose()?;
        let dispatch = Dispatch::new(warnings, portal.url.as_ref().map(|url| url.origin()))?;
        let portal = Setup::new(portal)?;
        let tls = self.tls.or(tls).map_err(|wrong| WrongUsage(wrong.into()))?.map(Tls::load).transpose()?;
        let listen = self.listen.or(listen).unwrap_or(DEFAULT_LISTEN.into());
        let is_exposed =
            listen.to_socket_addrs().is_ok_and(|mut all| all.any(|address| !address.ip().to_canonical().is_loopback()));
        if is_exposed && tls.is_none() && !(self.plain_http || plain_http) {
            bail!(WrongUsage(format!(
                "on {listen}, tokens would cross the network in the clear; give --tls-certificate and --tls-key, or else \
                 --plain-http (`plain_http = true` in the settings) where a proxy or the network protects them"
            )));
        }
        let folder = globals.folder(data)?;
        if let Some(topic) = journal_topic.as_ref().filter(|_| (follows || stands_by) && folder.is_unbegun()) {
            topic.begin_following(&folder)?;
        }
        let Holder::ThisProcess(service) = take_or_find(&folder)? else {
            bail!("a service is running on {} already", folder.path().display());
        };
        let listener = bind(&listen)?;
        match journal_topic.as_ref() {
            Some(_) if stands_by => stand_by(&service.engine)?,
            topic => take_role(&service.engine, topic, follows)?,
        }
        journal_topic.iter().try_for_each(|_| access.keep(&folder))?;
        service.warnings.configure(dispatch);
        if munge.enabled {
            service.munge.get_or_init(|| Verifier::new(Munge::find(munge.socket)));
        }
        let replicator = journal_topic.map(|topic| Replicator::start(topic, service.clone())).transpose()?;

        let mut server = Server::private(service)?;
        let mut signals = server.stop_signals()?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let address = server.open_up(Endpoint { listener, tls, limits: clients }, portal)?;
        tracing::info!(entries = server.service.engine.state().seq, "listening on {scheme}://{address}");
        if !follows
            && server.service.engine.role() != (Role::Standby { wrote_last: false })
            && !has_admin(&server.service.engine)
        {
            let folder = std::path::absolute(folder.path())?;
            let folder = shlex::try_quote(&folder.to_string_lossy())?.into_owned();
            tracing::info!(
                "nobody can sign in as an admin yet. Run `hourbook token create portal --role admin --data {folder}`, \
                 and paste what it prints at {scheme}://{address}/sign-in"
            );
        }
        feed.into_iter().try_for_each(|feed| server.read_kafka(feed))?;
        if !follows {
            server.send_warnings();
        }
        server.wait_for(&mut signals);
        server.stop()?;
        replicator.map(Replicator::finish).transpose()?;
        tracing::info!("stopped");
        Ok(Exit::Success)
    }
}

fn has_admin(engine: &Engine) -> bool {
    let state = engine.state();
    let admin = hourbook_types::Role::Admin;
    state.tokens.values().any(|token| token.role() == Some(admin) && token.is_valid(engine.now()))
        || state.roles.values().any(|roles| roles.contains(&Appointment::Staff(admin)))
}

fn stand_by(engine: &Engine) -> Result<(), hourbook_engine::Error> {
    match engine.role() {
        Role::Standby { .. } => Ok(()),
        role => engine.set_role(Role::Standby { wrote_last: role.is_writer() }),
    }
}

/// A refusal is wrong usage, so that systemd does not try again.
fn take_role(engine: &Engine, topic: Option<&JournalTopic>, follows: bool) -> anyhow::Result<()> {
    let known = engine.folder().journal_topic()?;
    let refusal = match (engine.role(), topic.filter(|_| follows)) {
        (Role::Writer | Role::Promoted | Role::Standby { wrote_last: true }, None)
            if topic.is_none()
                && let Some(known) = known =>
        {
            format!(
                "this ledger is on the journal topic {known}, which must have each entry first; give --brokers and \
             --journal-topic, or leave the topic for good with `hourbook promote --alone`"
            )
        }
        (Role::Writer | Role::Promoted, None) | (Role::Follower, Some(_)) => return Ok(()),
        (Role::Standby { wrote_last: true }, None) => return Ok(engine.set_role(Role::Writer)?),
        (Role::Standby { wrote_last: false }, None) => {
            "this folder is a standby's; give --standby, or run `hourbook promote` first".into()
        }
        (Role::Writer, Some(topic)) if !topic.is_known_to(engine.folder())? => {
            "this folder is a writer that was never on that journal topic; follow from an empty folder".into()
        }
        (Role::Writer | Role::Standby { .. } | Role::Restored | Role::Retired { .. }, Some(_)) => {
            tracing::warn!("this folder is a follower from now on, until `hourbook promote` or --standby");
            return Ok(engine.set_role(Role::Follower)?);
        }
        // A flag that was left in a unit file must not undo a promotion.
        (Role::Promoted, Some(_)) => {
            "this folder was promoted to writer; leave out --follow, and `follow` in the settings".into()
        }
        (Role::Follower, None) => "this folder is a follower's; give --follow, or run `hourbook promote` first".into(),
        (Role::Restored, None) => {
            "this folder is a restored copy; give --standby or --follow, or run `hourbook promote` first".into()
        }
        (Role::Retired { cause }, None) => {
            format!("this is no longer the ledger's writer: {cause}; give --follow to make it a follower")
        }
    };
    bail!(WrongUsage(refusal))
}

pub fn bind(address: &str) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address)
        .with_context(|| format!("cannot listen on {address}; give a free HOST:PORT with --listen"))
}
