use std::path::PathBuf;

use anyhow::anyhow;
use clap::Subcommand;
use hourbook_api::{self as api, NewPolicy, PolicyComparison, PolicyVersion};
use hourbook_types::{
    Day, Text,
    policy::{self, Difference},
    spelling::quoted,
};
use serde_json::json;

use crate::cli::{
    Done, Globals, Session,
    files::{preset_names, read_policy},
    output::{columns, show, show_items, warn},
};

/// Show, check and change the centre's rules
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook policy preset hpc3 > policy.toml\n  hourbook policy set policy.toml")]
pub enum Policies {
    /// Print the policy in force, as TOML
    #[command(after_help = "Example:\n  hourbook policy show --at 2026-01-01")]
    Show {
        /// The day [default: today]
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
    },
    /// List every policy with the day it takes effect
    #[command(after_help = "Example:\n  hourbook policy list")]
    List,
    /// Print a shipped policy with its comments, to copy and edit
    #[command(after_help = "Example:\n  hourbook policy preset hpc3 > policy.toml")]
    Preset {
        /// Which one [default: list their names]
        name: Option<String>,
    },
    /// Check a policy file, with no ledger
    #[command(after_help = "Example:\n  hourbook policy check policy.toml")]
    Check {
        /// A policy file or a preset
        file: PathBuf,
    },
    /// Show what a policy would change in the one in force
    #[command(after_help = "Example:\n  hourbook policy diff policy.toml")]
    Diff {
        /// A policy file or a preset
        file: PathBuf,
        /// The day whose policy it is held against [default: today]
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
    },
    /// Append a policy to the journal; charges that are booked stay as they are
    #[command(after_help = "Example:\n  hourbook policy set policy.toml --from 2027-01-01 --reason 'new GPU rates'")]
    Set {
        /// A policy file or a preset
        file: PathBuf,
        /// The day it takes effect [default: today]
        #[arg(long, value_name = "DATE", visible_alias = "at")]
        from: Option<Day>,
        /// Why, for the journal
        #[arg(long)]
        reason: Option<Text>,
    },
}

columns!(COLUMNS for PolicyVersion: version.from, version.name, version.entry);

impl Policies {
    pub fn run(self, globals: &Globals) -> Done {
        let output = globals.output;
        match self {
            Self::Show { at } => {
                Session::run(globals, |session| session.show(api::GetPolicy { at }, |version| version.policy.to_toml()))
            }
            Self::List => Session::run(globals, |session| session.list(api::ListPolicies {}, COLUMNS)),
            Self::Preset { name: None } => {
                let items: Vec<_> = policy::PRESETS.iter().map(|(name, _)| json!({ "name": name })).collect();
                show(output, &json!({ "items": items }), preset_names)
            }
            Self::Preset { name: Some(name) } => {
                let unknown = || anyhow!("there is no preset {}; there are {}", quoted(&name), preset_names());
                let text = policy::preset(&name).ok_or_else(unknown)?;
                show(output, &json!({ "name": name, "toml": text }), || text.into())
            }
            Self::Check { file } => {
                let (_, policy) = read_policy(&file)?;
                show(output, &json!({ "ok": true, "policy": policy }), || {
                    format!("{} is a sound policy.", file.display())
                })
            }
            Self::Diff { file, at } => {
                let order = PolicyComparison { toml: read_policy(&file)?.0, at };
                Session::run(globals, |session| {
                    let found = session.client.call(api::ComparePolicy { order })?;
                    show_items(output, &found, (&found.items, DIFFERENCES), |table| {
                        if table.is_empty() { "They are the same.".into() } else { table }
                    })
                })
            }
            Self::Set { file, from, reason } => {
                let new = NewPolicy { toml: read_policy(&file)?.0, from, reason };
                Session::run(globals, |session| {
                    let set = session.client.call(api::SetPolicy { new })?;
                    warn(&set.warnings);
                    let from = from.map_or("today".into(), |day| day.to_string());
                    show_items(output, &set, (&set.items, DIFFERENCES), |table| match set.recorded.entry {
                        _ if set.items.is_empty() => {
                            format!("That is the policy of {from} already; nothing was changed.")
                        }
                        Some(entry) => format!(
                            "{table}It applies from {from}, as entry {entry}. Booked charges stay until `hourbook reprice`."
                        ),
                        None => table,
                    })
                })
            }
        }
    }
}

columns!(DIFFERENCES for Difference: setting, before, after);
