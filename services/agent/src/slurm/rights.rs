//! What Slurm lets the agent's user see and change. slurmctld and slurmdbd each decide that by their own settings.

use anyhow::bail;

use super::{Configuration, Slurm};

/// What the agent reads. Under `PrivateData`, Slurm shows an ordinary user their own part without a word about the rest.
#[derive(Clone, Copy)]
pub enum Reading {
    Queue,
    Usage,
    PastJobs,
    Associations,
}

impl Reading {
    const ALL: [Self; 4] = [Self::Queue, Self::Usage, Self::PastJobs, Self::Associations];

    /// Who answers, which items of its `PrivateData` narrow the answer, and what is then hidden.
    fn source(self) -> (Daemon, &'static [&'static str], &'static str) {
        match self {
            Self::Queue => (Daemon::Controller, &["jobs", "partitions"], "other users' jobs from squeue"),
            Self::Usage => (Daemon::Controller, &["usage"], "other users' usage from sshare"),
            Self::PastJobs => (Daemon::Database, &["jobs"], "other users' jobs from sacct"),
            Self::Associations => (Daemon::Database, &["users", "accounts"], "other users' associations from sacctmgr"),
        }
    }
}

#[derive(Clone, Copy)]
enum Daemon {
    Controller,
    Database,
}

/// What `doctor` reports of the agent's user.
pub struct Rights {
    pub user: String,
    pub may_change_associations: bool,
    /// Each setting that hides something from the user, with its effect.
    pub hidden: Vec<String>,
}

impl Rights {
    pub fn remedy(user: &str) -> String {
        format!(
            "run the agent as root or SlurmUser, or run `sacctmgr add user {user} account=root AdminLevel=Operator`"
        )
    }
}

pub fn user_name() -> String {
    uzers::get_effective_username().unwrap_or_default().to_string_lossy().into_owned()
}

impl Slurm {
    pub fn rights(&self) -> anyhow::Result<Rights> {
        let hidden = Reading::ALL.into_iter().filter_map(|reading| self.hidden_from(reading).transpose());
        Ok(Rights {
            user: user_name(),
            may_change_associations: self.is_database_operator()?,
            hidden: hidden.collect::<anyhow::Result<_>>()?,
        })
    }

    /// Fails where Slurm would give only a part of the answer.
    pub(super) fn check_sees(&self, reading: Reading) -> anyhow::Result<()> {
        match self.hidden_from(reading)? {
            Some(cause) => bail!("{cause}; {}", Rights::remedy(&user_name())),
            None => Ok(()),
        }
    }

    /// `sacctmgr load` has a check of its own, which an operator does not pass. The user must also be in the database.
    pub(super) fn is_administrator(&self) -> anyhow::Result<bool> {
        Ok(self.is_root_or_slurm_user() || self.admin_level()? == "Administrator")
    }

    fn hidden_from(&self, reading: Reading) -> anyhow::Result<Option<String>> {
        let (daemon, items, effect) = reading.source();
        let private = |settings: &Configuration| items.iter().find(|item| settings.lists("PrivateData", item));
        Ok(match daemon {
            Daemon::Controller => match private(&self.configuration) {
                Some(item) if !(self.is_root_or_slurm_user() || self.has_admin_level()?) => {
                    Some(format!("PrivateData={item} in slurm.conf hides {effect}"))
                }
                _ => None,
            },
            Daemon::Database if self.is_database_operator()? => None,
            Daemon::Database if self.shows_database_privacy() => private(self.database_configuration()?)
                .map(|item| format!("PrivateData={item} in slurmdbd.conf hides {effect}")),
            Daemon::Database => Some(format!(
                "PrivateData={} in slurmdbd.conf hides {effect}, and this Slurm does not show whether it is set",
                items[0]
            )),
        })
    }

    /// From 26.05, sacctmgr prints the `PrivateData` and `SlurmUser` of `slurm.conf` as if they were slurmdbd's.
    fn shows_database_privacy(&self) -> bool {
        let year = self.configuration.get("SLURM_VERSION").split('.').next().and_then(|year| year.parse::<u32>().ok());
        year.is_some_and(|year| year < 26)
    }

    fn is_database_operator(&self) -> anyhow::Result<bool> {
        if let Some(known) = self.is_database_operator.get() {
            return Ok(*known);
        }
        // slurmdbd gives its statistics to its own SlurmUser, who need not be in the database nor be slurmctld's.
        let is_operator = uzers::get_effective_uid() == 0
            || self.has_admin_level()?
            || self.commands.run("sacctmgr", &["show", "stats"]).is_ok();
        Ok(*self.is_database_operator.get_or_init(|| is_operator))
    }

    /// slurmctld shows its `SlurmUser` as `slurm(64030)`.
    fn is_root_or_slurm_user(&self) -> bool {
        let uid = uzers::get_effective_uid();
        uid == 0 || self.configuration.get("SlurmUser").ends_with(&format!("({uid})"))
    }

    fn has_admin_level(&self) -> anyhow::Result<bool> {
        Ok(matches!(self.admin_level()?.as_str(), "Operator" | "Administrator"))
    }

    /// Empty for a user whom the database does not have.
    fn admin_level(&self) -> anyhow::Result<String> {
        let name = user_name();
        let rows = self.sacctmgr_table(&["show", "user", "where", &format!("name={name}")], ["User", "AdminLevel"])?;
        let own = rows.into_iter().find(|[user, _]| user.eq_ignore_ascii_case(&name));
        Ok(own.map(|[_, level]| level).unwrap_or_default())
    }
}
