//! A project: people who share the accounts `pr_<number>_<function>`, below their school and department.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;

use crate::{
    calendar::Day,
    name::{AccountName, Text},
    words,
};

/// The function of the account that every project begins with.
pub const GENERAL: &str = "general";
pub const MAX_NUMBER: u32 = 999_999_999;
/// Of a school, a department or a special resource, and of a login.
pub const MAX_NAME_BYTES: usize = 60;

words! {
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    Purpose { Research = "research", Course = "course" }
}

words! {
    /// A person's place in a project. Each may do all that those before it may.
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    #[schema(as = Seat)]
    #[schemars(rename = "Seat")]
    ProjectRole { Member = "member", Manager = "manager", Owner = "owner" }
}

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Project {
    pub title: Text,
    pub purpose: Purpose,
    /// Its accounts lie below this one, which lies below its school.
    pub department: AccountName,
    /// Exactly one is the owner.
    pub people: BTreeMap<Text, ProjectRole>,
    pub began: Day,
    /// Its last day. After that no job starts on its accounts, whose credit and history stay.
    pub ends: Option<Day>,
}

impl Project {
    pub fn owner(&self) -> Option<&Text> {
        self.people.iter().find(|(_, seat)| **seat == ProjectRole::Owner).map(|(user, _)| user)
    }

    pub fn has_ended(&self, day: Day) -> bool {
        self.ends.is_some_and(|last| last < day)
    }
}

pub fn account_prefix(number: u32) -> String {
    format!("pr_{number}_")
}

/// `function` is [`GENERAL`] or a special resource, whose name the policy's check keeps short.
pub fn account_name(number: u32, function: &str) -> Option<AccountName> {
    (account_prefix(number) + function).parse().ok()
}

/// Whether Slurm, a shell and a URL all take it as it is.
pub fn is_plain(name: &str, also: &[u8]) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte) || also.contains(&byte))
}

pub const LOGIN_RULE: &str = "up to 60 letters, digits and . _ - @, beginning with no sign but _";

/// With no colon, a login cannot pass for `token:NAME` or `system:PART` in the journal.
pub fn is_login(name: &str) -> bool {
    is_plain(name, b".@")
}
