use std::{net::TcpListener, path::PathBuf};

use anyhow::{Context, bail};
use clap::Args;
use hourbook_core::name::Text;

use super::{Done, Exit, Globals, WrongUsage, files::read_text};
use crate::{
    config::{Config, DEFAULT_LISTEN},
    connections::{Door, Tls, TlsFiles},
    kafka::Feed,
    local::{Holder, take_or_find},
    munge::{Munge, Verifier},
    portal::Setup,
    server::Server,
    warnings::Dispatch,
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
    /// Kafka's brokers, as HOST:PORT joined by commas
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    brokers: Vec<Text>,
    /// A topic of job starts or ends; give it as often as needed
    #[arg(long, value_name = "NAME", value_delimiter = ',', num_args = 1..)]
    topic: Vec<Text>,
    /// Settings in TOML, librdkafka's among them; flags outrank them
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Serve {
    pub fn run(self, globals: &Globals) -> Done {
        let Config { data, listen, tls, clients, warnings, mut kafka, munge, portal } = match &self.config {
            Some(path) => Config::from_toml(&read_text(path)?).with_context(|| path.display().to_string())?,
            None => Config::default(),
        };
        for (configured, given) in [(&mut kafka.brokers, self.brokers), (&mut kafka.topics, self.topic)] {
            if !given.is_empty() {
                *configured = given;
            }
        }
        let feed =
            kafka.is_wanted().map_err(|wrong| WrongUsage(wrong.to_string()))?.then(|| Feed::new(kafka)).transpose()?;
        let dispatch = Dispatch::new(warnings, portal.url.as_ref().map(|url| url.origin()))?;
        let portal = Setup::new(portal)?;
        let tls = self.tls.or(tls).map_err(|wrong| WrongUsage(wrong.into()))?.map(Tls::load).transpose()?;
        let folder = globals.folder(data)?;
        let Holder::ThisProcess(service) = take_or_find(&folder)? else {
            bail!("a service is running on {} already", folder.path().display());
        };
        let listener = bind(self.listen.or(listen).as_deref().unwrap_or(DEFAULT_LISTEN))?;
        service.warnings.configure(dispatch);
        if munge.enabled {
            service.munge.get_or_init(|| Verifier::new(Munge::find(munge.socket)));
        }

        let mut server = Server::private(service)?;
        let mut signals = server.stop_signals()?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let address = server.open_up(Door { listener, tls, limits: clients }, portal)?;
        tracing::info!(entries = server.service.engine.state().seq, "listening on {scheme}://{address}");
        if scheme == "http" && !address.ip().is_loopback() {
            tracing::warn!(
                "tokens cross the network in the clear; give --tls-certificate and --tls-key, or use a proxy"
            );
        }
        feed.into_iter().try_for_each(|feed| server.read_kafka(feed))?;
        server.send_warnings();
        server.wait_for(&mut signals);
        server.stop()?;
        tracing::info!("stopped");
        Ok(Exit::Success)
    }
}

pub fn bind(address: &str) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address)
        .with_context(|| format!("cannot listen on {address}; give a free HOST:PORT with --listen"))
}
