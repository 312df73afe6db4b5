//! The context that keeps what librdkafka says of its connections.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rdkafka::{
    ClientContext,
    config::RDKafkaLogLevel,
    consumer::ConsumerContext,
    error::{KafkaError, RDKafkaErrorCode as Code},
};

use crate::{Fault, Right, is_connection_error};

/// librdkafka repeats a lasting failure only every 30 seconds, so one counts for somewhat longer.
const FAILURE_LIFETIME: Duration = Duration::from_secs(45);

/// Clones share what they have heard, so it outlasts the client that heard it.
#[derive(Clone, Default)]
pub struct Diagnostics(Arc<Mutex<Heard>>);

#[derive(Default)]
struct Heard {
    failure: Option<(Fault, Instant)>,
    is_group_denied: bool,
}

impl Diagnostics {
    /// The cause of an error from a call that needed this right. Poll the client first, so that its events are heard.
    pub fn explain(&self, error: &KafkaError, right: Right) -> Fault {
        match error.rdkafka_error_code() {
            // An idempotent producer that may write to no topic is refused by the cluster.
            Some(Code::TopicAuthorizationFailed | Code::ClusterAuthorizationFailed) => Fault::Denied(right),
            Some(Code::UnknownTopicOrPartition | Code::UnknownTopic | Code::UnknownTopicId) => Fault::NoTopic,
            Some(code) if is_connection_error(error) => {
                self.0.lock().recent_failure().cloned().unwrap_or_else(|| Fault::Unreachable(code.to_string()))
            }
            _ => Fault::Other(error.to_string()),
        }
    }

    /// Call it once all is well again, so that a past failure is not given as the cause of the next.
    pub fn forget_failures(&self) {
        self.0.lock().failure = None;
    }

    /// Whether the brokers' ACLs keep the consumer from committing offsets to its group.
    pub fn is_group_denied(&self) -> bool {
        self.0.lock().is_group_denied
    }

    /// librdkafka does not say when the right is given, so its caller must find out.
    pub fn forget_group_denial(&self) {
        self.0.lock().is_group_denied = false;
    }

    /// A refused sign-in is followed by a lost connection, so the more telling failure is kept.
    fn note(&self, kind: fn(String) -> Fault, reason: &str) {
        // The thread's name and the time that the attempt took would make each repeat look like news.
        let reason = reason.rsplit_once("]: ").map_or(reason, |(_thread, rest)| rest);
        let failure = kind(reason.split(" (after ").next().unwrap_or(reason).into());
        let mut heard = self.0.lock();
        if heard.recent_failure().is_none_or(|known| known.may_pass() && !failure.may_pass()) {
            heard.failure = Some((failure, Instant::now()));
        }
    }
}

impl Heard {
    fn recent_failure(&self) -> Option<&Fault> {
        self.failure.as_ref().filter(|(_, at)| at.elapsed() < FAILURE_LIFETIME).map(|(failure, _)| failure)
    }
}

impl ClientContext for Diagnostics {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(?level, facility, "{message}");
        // A broker that closes the connection, as it does on a wrong protocol, is only logged.
        if facility == "FAIL" {
            self.note(Fault::Unreachable, message);
        }
        // So is a commit by a user who may only describe the group.
        if facility == "COMMITFAIL" && message.contains("Group authorization failed") {
            self.0.lock().is_group_denied = true;
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        tracing::debug!(%error, "{reason}");
        match error.rdkafka_error_code() {
            Some(Code::Authentication | Code::SaslAuthenticationFailed) => self.note(Fault::SignIn, reason),
            Some(Code::SSL) => self.note(Fault::Tls, reason),
            Some(Code::BrokerTransportFailure | Code::Resolve) => self.note(Fault::Unreachable, reason),
            Some(Code::GroupAuthorizationFailed) => self.0.lock().is_group_denied = true,
            _ => {}
        }
    }
}

impl ConsumerContext for Diagnostics {}
