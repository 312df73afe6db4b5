//! Who may create projects, how long they last, and what they may ask for.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    BadPolicy, Policy,
    check::{MONTHS, require, within},
};
use crate::{
    name::{AccountName, Label, Text},
    projects::{GENERAL, Purpose, is_plain},
    requests::{CREDIT, RENEWAL},
};

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Projects {
    /// Otherwise only those with the role `owner` may.
    pub anyone_may_create: bool,
    /// The kind that a project's first account is opened as. Left out, it has no cycle, and so no grant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Label>,
    /// How long a research project lasts, and each renewal. Left out, it does not end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub research_months: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub course_months: Option<u32>,
    /// Each school with its departments. Left out, a project may name any.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub schools: BTreeMap<AccountName, Vec<AccountName>>,
    /// The special resources, each with what it is. Each is also a QOS of that name that needs approval.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub resources: BTreeMap<Label, Text>,
}

impl Projects {
    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn months(&self, purpose: Purpose) -> Option<u32> {
        match purpose {
            Purpose::Research => self.research_months,
            Purpose::Course => self.course_months,
        }
    }
}

impl Policy {
    /// Those that an account may ask for by themselves, without the account of a special resource.
    pub fn qos_on_request(&self) -> impl Iterator<Item = &Label> {
        let gated = self.admission.qos.iter().filter(|(_, rules)| rules.needs_approval);
        gated.map(|(name, _)| name).filter(|name| !self.projects.resources.contains_key(*name))
    }

    pub(super) fn check_projects(&self) -> Result<(), BadPolicy> {
        let Projects { kind, research_months, course_months, schools, resources, .. } = &self.projects;
        within(*research_months, MONTHS, "projects.research_months")?;
        within(*course_months, MONTHS, "projects.course_months")?;
        require(kind.iter().all(|kind| self.kinds.contains_key(kind)), "projects.kind", "name one of [kinds]")?;
        let plainly = "use up to 60 letters, digits, hyphens and underscores in a name";
        for (school, departments) in schools {
            let field = format!("projects.schools.{school}");
            require(departments.iter().chain([school]).all(|name| is_plain(name.as_str(), b"")), &field, plainly)?;
            require(!departments.is_empty(), &field, "list its departments")?;
        }
        for name in resources.keys() {
            let field = format!("projects.resources.{name}");
            require(is_plain(name.as_str(), b""), &field, plainly)?;
            require(![GENERAL, CREDIT, RENEWAL].contains(&name.as_str()), &field, "that word is taken; use another")?;
            let is_gated = self.admission.qos.get(name).is_some_and(|rules| rules.needs_approval);
            require(is_gated, &field, &format!("add [admission.qos.{name}] with needs_approval = true"))?;
        }
        Ok(())
    }
}
