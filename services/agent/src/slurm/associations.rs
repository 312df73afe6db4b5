//! The cluster's associations: their own settings, and what Slurm has counted against them.

use std::{collections::BTreeMap, fmt};

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::{Slurm, rights::Reading, table};

/// Names an association. An account's own has no user, and most users' have no partition.
#[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AssociationKey {
    pub account: String,
    pub user: String,
    pub partition: String,
}

impl AssociationKey {
    pub fn of_account(account: &str) -> Self {
        Self { account: account.into(), ..Self::default() }
    }

    pub fn of_user(account: &str, user: &str) -> Self {
        Self { user: user.into(), ..Self::of_account(account) }
    }

    pub fn is_account(&self) -> bool {
        self.user.is_empty()
    }
}

impl fmt::Display for AssociationKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.user.as_str(), self.partition.as_str()) {
            ("", _) => write!(f, "account {}", self.account),
            (user, "") if self.account.is_empty() => write!(f, "user {user}"),
            (user, "") => write!(f, "user {user} in {}", self.account),
            (user, partition) => write!(f, "user {user} in {} on {partition}", self.account),
        }
    }
}

/// All that the agent ever sets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    Shares,
    BillingMinutes,
    GpuMinutes,
    Nodes,
    Jobs,
    Submissions,
    Priority,
    /// In order, with commas.
    Qos,
    DefaultQos,
}

/// What Slurm counts in minutes, and can limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counted {
    Billing,
    Gpus,
}

impl Counted {
    pub const ALL: [Self; 2] = [Self::Billing, Self::Gpus];

    pub fn tres(self) -> &'static str {
        match self {
            Self::Billing => "billing",
            Self::Gpus => "gres/gpu",
        }
    }

    pub fn limit(self) -> Setting {
        match self {
            Self::Billing => Setting::BillingMinutes,
            Self::Gpus => Setting::GpuMinutes,
        }
    }
}

impl Setting {
    /// The counter on which it is a ceiling, if any.
    pub fn counted(self) -> Option<Counted> {
        Counted::ALL.into_iter().find(|counted| counted.limit() == self)
    }

    /// What comes before the value in `sacctmgr`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Shares => "Fairshare",
            Self::BillingMinutes => "GrpTRESMins=billing",
            Self::GpuMinutes => "GrpTRESMins=gres/gpu",
            Self::Nodes => "GrpTRES=node",
            Self::Jobs => "GrpJobs",
            Self::Submissions => "GrpSubmitJobs",
            Self::Priority => "Priority",
            Self::Qos => "QOS",
            Self::DefaultQos => "DefaultQOS",
        }
    }
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Association {
    /// Empty for a user's, and for `root`.
    pub parent: String,
    /// Its own, not those that it inherits.
    pub settings: BTreeMap<Setting, String>,
}

pub type Associations = BTreeMap<AssociationKey, Association>;

/// In minutes of what it counts.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Counter {
    /// What Slurm holds against the limit: past use, and what is left of running jobs' time limits.
    pub committed: u64,
    pub is_moving: bool,
    /// As the controller has it, which may be a moment behind the database.
    pub limit: Option<u64>,
}

impl Counter {
    /// What the limit still lets it spend; 0 where there is none yet.
    pub fn room(self) -> i128 {
        self.limit.map_or(0, |limit| limit.saturating_sub(self.committed)).into()
    }
}

pub type Counters = BTreeMap<(AssociationKey, Counted), Counter>;

impl Slurm {
    pub fn associations(&self) -> anyhow::Result<Associations> {
        self.check_sees(Reading::Associations)?;
        let columns = [
            "Account",
            "User",
            "Partition",
            "ParentName",
            "Share",
            "GrpTRESMins",
            "GrpTRES",
            "GrpJobs",
            "GrpSubmit",
            "Priority",
            "QOS",
            "DefaultQOS",
        ];
        let words = ["show", "associations", "woplimits", "withrawqos", "where", &self.in_cluster()];
        let mut associations = Associations::new();
        for row in self.sacctmgr_table(&words, columns)? {
            let [account, user, partition, parent, shares, minutes, resources, jobs, submissions, priority, qos, usual] =
                row;
            let mut qos: Vec<&str> = qos.split(',').filter(|name| !name.is_empty()).collect();
            qos.sort_unstable();
            let settings = [
                (Setting::Shares, shares),
                (Setting::BillingMinutes, table::resource(&minutes, "billing").unwrap_or_default().into()),
                (Setting::GpuMinutes, table::resource(&minutes, "gres/gpu").unwrap_or_default().into()),
                (Setting::Nodes, table::resource(&resources, "node").unwrap_or_default().into()),
                (Setting::Jobs, jobs),
                (Setting::Submissions, submissions),
                (Setting::Priority, priority),
                (Setting::Qos, qos.join(",")),
                (Setting::DefaultQos, usual),
            ];
            let settings = settings.into_iter().filter(|(_, value)| !value.is_empty()).collect();
            let parent = if user.is_empty() { parent } else { String::new() };
            associations.insert(AssociationKey { account, user, partition }, Association { parent, settings });
        }
        ensure!(
            associations.contains_key(&AssociationKey::of_account("root")),
            "sacctmgr shows no account root on cluster {}; check that slurmdbd knows the cluster",
            self.cluster
        );
        Ok(associations)
    }

    pub fn counters(&self) -> anyhow::Result<Counters> {
        self.check_sees(Reading::Usage)?;
        let format = "--format=Account,User,Partition,GrpTRESRaw,TRESRunMins,GrpTRESMins";
        let text = self.commands.text("sshare", &["--all", "--partition", "--parsable2", format])?;
        let mut counters = Counters::new();
        for [account, user, partition, used, running, limit] in table::rows("sshare", &text, "Account")? {
            let place = AssociationKey { account, user, partition };
            for counted in Counted::ALL {
                let minutes = |list: &str| table::resource(list, counted.tres())?.parse::<u64>().ok();
                let Some((used, running)) = minutes(&used).zip(minutes(&running)) else {
                    let (account, remedy) = (&place.account, "set PriorityType=priority/multifactor");
                    ensure!(counted != Counted::Billing, "sshare gives no billing-minutes for {account}; {remedy}");
                    continue;
                };
                let committed = used.saturating_add(running);
                let counter = Counter { committed, is_moving: running > 0, limit: minutes(&limit) };
                counters.insert((place.clone(), counted), counter);
            }
        }
        ensure!(
            counters.contains_key(&(AssociationKey::of_account("root"), Counted::Billing)),
            "sshare shows no account root; try it by hand"
        );
        Ok(counters)
    }
}
