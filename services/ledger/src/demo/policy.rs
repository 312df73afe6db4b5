//! The demo's two policies.

use anyhow::Context;
use hourbook_types::{Policy, policy::preset};

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Prepaid,
    Billing,
}

/// The presets say nothing of projects or of the size of the cluster.
const ADDED_RULES: &str = r#"
[projects]
research_months = 12
course_months = 4
resources = { new_gpus = "The newest GPU nodes, for projects that need their memory" }

[admission.qos.new_gpus]
needs_approval = true

[admission.qos.long]
needs_approval = true

[[capacity]]
partitions = ["standard", "free", "highmem", "hugemem", "maxmem"]
nodes = 16
cores = 384

[[capacity]]
partitions = ["gpu", "free-gpu", "gpu32", "free-gpu32"]
nodes = 1
cores = 32
gpus = 2
"#;

const PREPAID_RULES: &str = r#"
[finance]
organisation = "A made-up campus"
codes = { cash = 1000, receivable = 1200, prepaid = 2400, earned = 4100, forfeited = 4190, billed = 4200 }
"#;

const BILLING_RULES: &str = "[purchase]\nprice_per_su = 0.01\n";

/// The made-up jobs are those of a cluster with these.
const KEYS_OF_THE_CLUSTER: [&str; 4] = ["timezone", "rates", "qos_factors", "holds"];

impl Scheme {
    pub fn preset(self) -> &'static str {
        match self {
            Self::Prepaid => "hpc3",
            Self::Billing => "recharge",
        }
    }

    pub fn policy(self) -> anyhow::Result<Policy> {
        let text = |scheme: Self| preset(scheme.preset()).context("the demo's preset is missing");
        let (own, project_kind) = match self {
            Self::Prepaid => (PREPAID_RULES, "personal"),
            Self::Billing => (BILLING_RULES, "internal"),
        };
        let added = ADDED_RULES.replace("[projects]", &format!("[projects]\nkind = {project_kind:?}"));
        let mut rules: toml::Table = [text(self)?, &added, own].concat().parse()?;
        let cluster: toml::Table = text(Self::Prepaid)?.parse()?;
        rules.extend(cluster.into_iter().filter(|(key, _)| KEYS_OF_THE_CLUSTER.contains(&key.as_str())));
        Ok(Policy::from_toml(&rules.to_string())?)
    }
}
