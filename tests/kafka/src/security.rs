//! TLS, SCRAM and ACLs for a cluster's clients.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use crate::{Cluster, Settings};

/// They can sign in, and have no right until an ACL gives them one.
pub const USERS: [&str; 4] = ["slurm", "hourbook", "hourbook-follower", "hourbook-agent"];
const MECHANISM: &str = "SCRAM-SHA-512";

pub fn password_of(user: &str) -> String {
    format!("only-for-tests-{user}")
}

pub(crate) fn scram_arguments() -> Vec<String> {
    USERS.map(|user| format!("--add-scram={MECHANISM}=[name={user},password={}]", password_of(user))).into()
}

impl Cluster {
    /// Three brokers whose clients need TLS, a password and ACLs. It starts nothing.
    pub fn plan_secured() -> anyhow::Result<Self> {
        let mut cluster = Self::plan(3)?;
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()])?;
        let keystore = cluster.home.path().join("keystore.pem");
        fs::write(&keystore, identity.signing_key.serialize_pem() + &identity.cert.pem())?;
        fs::write(cluster.home.path().join("ca.pem"), identity.cert.pem())?;
        // Slurm and the agent read the certificate as another user.
        fs::set_permissions(cluster.home.path(), Permissions::from_mode(0o755))?;
        for broker in &mut cluster.brokers {
            broker.set("listener.security.protocol.map", "CLIENT:SASL_SSL,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT");
            broker.set("ssl.keystore.type", "PEM");
            broker.set("ssl.keystore.location", keystore.display());
            broker.set("sasl.enabled.mechanisms", MECHANISM);
            broker.set(
                "listener.name.client.scram-sha-512.sasl.jaas.config",
                "org.apache.kafka.common.security.scram.ScramLoginModule required;",
            );
            broker.set("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer");
            broker.set("super.users", "User:ANONYMOUS");
        }
        cluster.is_secured = true;
        Ok(cluster)
    }

    /// librdkafka's settings for signing in to a secured cluster as one of [`USERS`].
    pub fn sign_in(&self, user: &str) -> Settings {
        let settings = [
            ("security.protocol", "SASL_SSL".into()),
            ("ssl.ca.location", self.home.path().join("ca.pem").display().to_string()),
            ("sasl.mechanism", MECHANISM.into()),
            ("sasl.username", user.into()),
            ("sasl.password", password_of(user)),
        ];
        settings.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}
