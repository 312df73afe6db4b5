//! Why a client does not get through to a topic, and what to do about it.

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

/// An operation on a topic, by its name in Kafka's ACLs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Right {
    Describe,
    Read,
    Write,
}

/// Its text follows the name of the topic, which it calls "it".
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("the brokers refused the sign-in ({0}); check sasl.username, sasl.password and sasl.mechanism")]
    SignIn(String),
    #[error("TLS to the brokers failed ({0}); check security.protocol, ssl.ca.location and the brokers' names")]
    Tls(String),
    #[error("a broker does not answer ({0}); check that it runs, and its address and security.protocol")]
    Unreachable(String),
    #[error("it does not exist; make it, or correct its name")]
    NoTopic,
    #[error("the brokers' ACLs deny this user the right to {0:?} it; allow that with kafka-acls.sh")]
    Denied(Right),
    #[error("{0}")]
    Other(String),
}

impl Fault {
    /// Whether it may end by itself, as when another broker takes the place of one that died.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Unreachable(_))
    }

    /// Whether every topic is out of reach for the same reason.
    pub fn is_of_connection(&self) -> bool {
        matches!(self, Self::SignIn(_) | Self::Tls(_) | Self::Unreachable(_))
    }
}

/// Whether the error is of a connection or a leader, which librdkafka goes on trying for by itself. A poll gives one for
/// any broker that is down, even while the others serve every partition.
pub fn is_connection_error(error: &KafkaError) -> bool {
    matches!(
        error.rdkafka_error_code(),
        Some(
            Code::BrokerTransportFailure
                | Code::AllBrokersDown
                | Code::Resolve
                | Code::SSL
                | Code::Authentication
                | Code::SaslAuthenticationFailed
                | Code::NetworkException
                | Code::OperationTimedOut
                | Code::RequestTimedOut
                | Code::TimedOutQueue
                | Code::MessageTimedOut
                | Code::DestroyBroker
                | Code::BrokerNotAvailable
                | Code::LeaderNotAvailable
                | Code::NotLeaderForPartition
                | Code::OffsetNotAvailable
                | Code::FencedLeaderEpoch
                | Code::UnknownLeaderEpoch
        )
    )
}
