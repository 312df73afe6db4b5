//! What is asked of the brokers about the topics themselves: their settings, and the making of the one for notes.

use hourbook_kafka_client::{Diagnostics, REQUEST_TIMEOUT, create, describe_topic};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};

use super::JournalTopic;

/// An erased contact is gone from the brokers' disks a day or so later.
const COMPACTION: [(&str, &str); 2] = [("cleanup.policy", "compact"), ("max.compaction.lag.ms", "86400000")];

struct Admin {
    client: AdminClient<Diagnostics>,
    runtime: tokio::runtime::Runtime,
}

impl Admin {
    fn new(topic: &JournalTopic) -> anyhow::Result<Self> {
        let client = create(&topic.connector.config, Diagnostics::default())?;
        Ok(Self { client, runtime: tokio::runtime::Builder::new_current_thread().build()? })
    }

    /// Of the topic's partition, and of the cluster.
    fn count_replicas(&self, topic: &str) -> anyhow::Result<(usize, usize)> {
        let described = describe_topic(self.client.inner(), topic)?;
        let replicas =
            described.topics().iter().flat_map(|topic| topic.partitions()).map(|it| it.replicas().len()).min();
        Ok((replicas.unwrap_or(0), described.brokers().len().max(replicas.unwrap_or(0))))
    }

    fn risks(&self, topic: &str, is_journal: bool) -> anyhow::Result<Vec<String>> {
        let (replicas, brokers) = self.count_replicas(topic)?;
        let options = AdminOptions::new().request_timeout(Some(REQUEST_TIMEOUT));
        let described =
            self.runtime.block_on(self.client.describe_configs(&[ResourceSpecifier::Topic(topic)], &options))?;
        let settings = described.into_iter().next().transpose()?.filter(|settings| !settings.entries.is_empty());
        let settings = settings.ok_or(anyhow::anyhow!("it takes the right to DescribeConfigs"))?;
        Ok(risks(replicas, brokers, is_journal, |name| settings.get(name)?.value.clone()))
    }
}

fn risks(replicas: usize, brokers: usize, is_journal: bool, setting: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let number = |name| setting(name).and_then(|value| value.parse::<i64>().ok());
    let deletes = setting("cleanup.policy").is_none_or(|policy| policy.contains("delete"));
    let (copies, in_sync) = (brokers.min(3), brokers.min(2));
    let mut risks = Vec::new();
    if replicas < copies {
        risks.push(format!("it has {replicas} replicas on {brokers} brokers; reassign it to {copies}"));
    }
    if let Some(least) = number("min.insync.replicas").filter(|least| *least < in_sync as i64) {
        risks.push(format!(
            "min.insync.replicas is {least}, too few in-sync replicas for {brokers} brokers; set it to {in_sync}"
        ));
    }
    if replicas > 1 && setting("unclean.leader.election.enable").is_some_and(|value| value == "true") {
        risks.push("unclean.leader.election.enable lets a replica that is behind take over; set it to false".into());
    }
    for name in ["retention.ms", "retention.bytes"].into_iter().filter(|_| deletes && is_journal) {
        let limit = number(name).filter(|limit| (0..i64::MAX).contains(limit));
        risks.extend(limit.map(|limit| format!("{name} is {limit}, a finite retention; set it to -1")));
    }
    if deletes && !is_journal {
        risks.push("its retention deletes what is old, not what is replaced; set cleanup.policy=compact".into());
    }
    risks
}

impl JournalTopic {
    /// How the topics could lose what they have acknowledged, each with its remedy.
    pub(super) fn risks(&self, has_notes: bool) -> Vec<String> {
        let admin = Admin::new(self);
        let of = |topic: &str, what: &str| {
            let risks = admin.as_ref().map_err(|error| anyhow::anyhow!("{error}"));
            match risks.and_then(|admin| admin.risks(topic, topic == self.name)) {
                Ok(risks) => {
                    Vec::from_iter(risks.iter().map(|risk| format!("topic {topic} could lose {what}: {risk}")))
                }
                Err(error) => vec![format!("the settings of topic {topic} cannot be checked: {error}")],
            }
        };
        let mut risks = of(&self.name, "entries");
        risks.extend(has_notes.then(|| of(&self.notes, "contacts")).into_iter().flatten());
        risks
    }

    /// With as many replicas as the journal topic has. Another service may be first.
    pub(super) fn make_notes_topic(&self) -> anyhow::Result<()> {
        let admin = Admin::new(self)?;
        let (replicas, _) = admin.count_replicas(&self.name)?;
        let in_sync = replicas.min(2).to_string();
        let topic = NewTopic::new(&self.notes, 1, TopicReplication::Fixed(replicas as i32))
            .set("min.insync.replicas", &in_sync);
        let topic = COMPACTION.into_iter().fold(topic, |topic, (name, value)| topic.set(name, value));
        let options =
            AdminOptions::new().request_timeout(Some(2 * REQUEST_TIMEOUT)).operation_timeout(Some(REQUEST_TIMEOUT));
        match admin.runtime.block_on(admin.client.create_topics([&topic], &options))?.pop() {
            Some(Err((_, code))) if code != rdkafka::error::RDKafkaErrorCode::TopicAlreadyExists => Err(code.into()),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_settings_that_could_lose_entries_are_named() {
        let sound = "cleanup.policy=delete retention.ms=-1 retention.bytes=-1 min.insync.replicas=2";
        for (replicas, brokers, changed, named) in [
            (3, 3, "", None),
            (3, 7, "", None),
            (1, 1, "min.insync.replicas=1", None),
            (3, 3, "cleanup.policy=compact retention.ms=5", None),
            (2, 3, "", Some("2 replicas on 3 brokers")),
            (3, 3, "min.insync.replicas=1", Some("min.insync.replicas is 1")),
            (2, 2, "min.insync.replicas=1", Some("min.insync.replicas is 1")),
            (3, 3, "unclean.leader.election.enable=true", Some("unclean")),
            (3, 3, "retention.ms=604800000", Some("retention.ms is 604800000")),
            (1, 1, "cleanup.policy=compact,delete retention.bytes=9", Some("retention.bytes is 9")),
        ] {
            let all = format!("{changed} {sound}");
            let setting =
                |name: &str| Some(all.split(' ').find_map(|it| it.strip_prefix(name)?.strip_prefix('='))?.into());
            let found = risks(replicas, brokers, true, setting);
            assert!(
                found.len() == named.iter().count() && named.is_none_or(|words| found[0].contains(words)),
                "{found:?}"
            );
        }
    }
}
