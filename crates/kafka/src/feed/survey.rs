//! Asks the brokers which partitions there are, and which offsets each has.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use hourbook_kafka_client::{Fault, REQUEST_TIMEOUT, describe_topic};
use hourbook_types::Text;
use rdkafka::{consumer::Consumer as _, error::KafkaError, metadata::Metadata};

use super::{Feed, Partition};
use crate::client::drain;

/// What Slurm adds to the name of the topic of ends, for that of starts.
const START_TOPIC_SUFFIX: &str = "-job-start";

#[derive(Default)]
pub struct Survey {
    /// Of each partition whose leader answered.
    pub offsets: BTreeMap<Partition, Range<i64>>,
    /// Why the others are not read.
    pub troubles: Vec<String>,
    /// What is amiss, though it keeps no message from being read.
    pub notes: BTreeSet<String>,
    /// Each is asked only once in a survey, since waiting for it holds up the partitions that can be read.
    silent_brokers: BTreeSet<i32>,
}

impl Feed {
    /// `was_there` says whether the ledger has ever met a topic.
    pub(super) fn survey(&self, was_there: impl Fn(&Text) -> bool) -> Survey {
        drain(&self.scout);
        let mut survey = Survey::default();
        for topic in &self.settings.topics {
            let described = describe_topic(self.scout.client(), topic.as_str());
            match described.map_err(|error| self.connector.explain(&self.scout, &error)) {
                Ok(metadata) => self.survey_partitions(topic, &metadata, &mut survey),
                Err(fault) if fault.is_of_connection() => {
                    survey.troubles.push(format!("waiting for Kafka: {fault}"));
                    return survey;
                }
                Err(Fault::NoTopic) if self.is_start_topic(topic) && !was_there(topic) => {
                    survey.notes.insert(format!(
                        "topic {topic} does not exist, so no starts come by it; only Slurm 25.05 and later send any, \
                         with JobCompParams=enable_job_start"
                    ));
                }
                Err(fault) => survey.troubles.push(format!("waiting for topic {topic}: {fault}")),
            }
        }
        if survey.troubles.is_empty() {
            self.connector.diagnostics.forget_failures();
        }
        survey
    }

    fn survey_partitions(&self, topic: &Text, metadata: &Metadata, survey: &mut Survey) {
        let is_up = |broker: &i32| metadata.brokers().iter().any(|listed| listed.id() == *broker);
        let mut unread = Vec::new();
        let mut cause = None;
        for partition in metadata.topics().iter().flat_map(|topic| topic.partitions()) {
            let down = partition.replicas().iter().filter(|broker| !is_up(broker));
            survey.notes.extend(down.map(|broker| format!("broker {broker} is down")));
            let leader = partition.leader();
            if is_up(&leader) && !survey.silent_brokers.contains(&leader) {
                match self.watermarks(topic, partition.id()) {
                    Ok(offsets) => {
                        survey.offsets.insert((topic.clone(), partition.id()), offsets);
                        continue;
                    }
                    Err(error) => cause = Some(self.connector.explain(&self.scout, &error)),
                }
                survey.silent_brokers.insert(leader);
            }
            unread.push(partition.id().to_string());
        }
        if !unread.is_empty() {
            let cause = cause.map_or("no broker that has it answers".into(), |fault| fault.to_string());
            survey.troubles.push(format!("waiting for partition {} of {topic}: {cause}", unread.join(", ")));
        }
    }

    fn watermarks(&self, topic: &Text, partition: i32) -> Result<Range<i64>, KafkaError> {
        self.scout.fetch_watermarks(topic.as_str(), partition, REQUEST_TIMEOUT).map(|(low, high)| low..high)
    }

    /// Settings name it beside the topic of ends whatever Slurm's version is, so it may never come.
    fn is_start_topic(&self, topic: &Text) -> bool {
        let of_ends = topic.as_str().strip_suffix(START_TOPIC_SUFFIX);
        self.settings.topics.iter().any(|listed| Some(listed.as_str()) == of_ends)
    }
}
