//! What the agent has set, so that it takes back only its own settings and restores what was there before.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::ErrorKind,
    path::Path,
};

use anyhow::Context;
use hourbook_types::Text;
use serde::{Deserialize, Serialize};

use crate::{
    home::replace,
    slurm::{AssociationKey, Associations, Setting},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// What to put back.
    pub original: Option<String>,
    /// What the agent set and, until that is read back, what it had set before.
    pub values: Vec<String>,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Claims {
    pub settings: BTreeMap<(AssociationKey, Setting), Claim>,
    /// Associations that exist only to close a partition to a user.
    pub gates: BTreeSet<AssociationKey>,
    /// Users' associations that the agent has added or removed, until the ledger has seen that.
    pub sent: BTreeSet<AssociationKey>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    settings: Vec<(AssociationKey, Setting, Claim)>,
    gates: BTreeSet<AssociationKey>,
    #[serde(default)]
    sent: BTreeSet<AssociationKey>,
}

impl Claims {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let stored: anyhow::Result<Stored> = match fs::read(path) {
            Ok(bytes) => {
                serde_json::from_slice(&bytes).context("it is damaged; remove it, and the next pass makes another")
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Stored::default()),
            Err(error) => Err(error.into()),
        };
        let Stored { settings, gates, sent } = stored.with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self {
            settings: settings.into_iter().map(|(place, setting, claim)| ((place, setting), claim)).collect(),
            gates,
            sent,
        })
    }

    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let settings = self.settings.iter().map(|((place, setting), claim)| (place.clone(), *setting, claim.clone()));
        replace(
            path,
            &serde_json::to_vec(&Stored {
                settings: settings.collect(),
                gates: self.gates.clone(),
                sent: self.sent.clone(),
            })?[..],
        )
    }

    /// A user whom Slurm has renamed keeps their settings, which are still the agent's to take back.
    pub fn following(mut self, renames: &BTreeMap<Text, Text>) -> Self {
        let renamed = |place: &AssociationKey| {
            Some(AssociationKey { user: renames.get(place.user.as_str())?.to_string(), ..place.clone() })
        };
        let settings = self
            .settings
            .iter()
            .filter_map(|((place, setting), claim)| Some(((renamed(place)?, *setting), claim.clone())));
        let (settings, gates) = (Vec::from_iter(settings), Vec::from_iter(self.gates.iter().filter_map(renamed)));
        self.settings.extend(settings);
        self.gates.extend(gates);
        self
    }

    /// Keeps those that Slurm bears out. A value that someone else has changed since is theirs.
    pub fn confirmed_by(mut self, associations: &Associations) -> Self {
        self.settings.retain(|(place, setting), claim| {
            let present = associations.get(place).and_then(|association| association.settings.get(setting));
            claim.values.retain(|value| Some(value) == present);
            !claim.values.is_empty()
        });
        self.gates.retain(|place| associations.contains_key(place));
        self
    }

    /// A setting as it would be without the agent.
    pub fn underlying<'a>(
        &'a self,
        associations: &'a Associations,
        place: &AssociationKey,
        setting: Setting,
    ) -> Option<&'a str> {
        match self.settings.get(&(place.clone(), setting)) {
            Some(claim) => claim.original.as_deref(),
            None => associations.get(place)?.settings.get(&setting).map(String::as_str),
        }
    }
}
