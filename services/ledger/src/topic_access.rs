//! How a command reaches the journal topic while no service is running: as the last service did.

use std::{
    path::PathBuf,
    sync::{Arc, mpsc},
};

use anyhow::Context;
use hourbook_app::{service::Service, settings_file};
use hourbook_engine::{Folder, files::KAFKA, read_if_there};
use hourbook_kafka::{JournalTopic, Kafka, Replicator};
use hourbook_types::Text;
use serde::{Deserialize, Serialize};

use crate::config::Config;

/// It names the file of settings and does not copy it, since that may hold a password.
#[derive(Serialize, Deserialize)]
pub struct TopicAccess {
    brokers: Vec<Text>,
    config: Option<PathBuf>,
}

impl TopicAccess {
    pub fn new(kafka: &Kafka, config: Option<&PathBuf>) -> anyhow::Result<Self> {
        let config = config.filter(|_| !kafka.settings.is_empty()).map(std::path::absolute).transpose()?;
        Ok(Self { brokers: kafka.brokers.clone(), config })
    }

    pub fn keep(&self, folder: &Folder) -> anyhow::Result<()> {
        Ok(folder.keep(&folder.path().join(KAFKA), &serde_json::to_vec(self)?)?)
    }

    fn topic(self, name: &str) -> anyhow::Result<JournalTopic> {
        let read = |path: &PathBuf| {
            let config = settings_file::read(path).map_err(Into::into).and_then(|text| Config::from_toml(&text));
            config.with_context(|| path.display().to_string())
        };
        let settings = self.config.as_ref().map(read).transpose()?.unwrap_or_default().kafka.settings;
        let kafka = Kafka { brokers: self.brokers, journal_topic: Some(name.parse()?), settings, ..Kafka::default() };
        JournalTopic::new(&kafka)?.context("the topic has no name")
    }
}

/// Has a writer's first write take the topic. A command that only reads pays nothing, and the receiver stays empty.
pub fn take_topic_on_demand(service: &Arc<Service>) -> anyhow::Result<mpsc::Receiver<Replicator>> {
    let ((started, replicator), folder) = (mpsc::channel(), service.engine.folder());
    let known = folder.journal_topic()?.filter(|_| service.engine.role().is_writer());
    if let Some((name, json)) = known.zip(read_if_there(&folder.path().join(KAFKA))?) {
        let weak = Arc::downgrade(service);
        service.engine.await_lease_on_demand(move || {
            let Some(service) = weak.upgrade() else { return };
            let start =
                || Replicator::start(serde_json::from_str::<TopicAccess>(&json)?.topic(&name)?, service.clone());
            match start() {
                Ok(replicator) => _ = started.send(replicator),
                Err(error) => service.engine.deny_lease(format!("{error:#}")),
            }
        });
    }
    Ok(replicator)
}
