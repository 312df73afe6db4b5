use std::path::PathBuf;

use anyhow::anyhow;
use clap::Subcommand;
use hourbook_api::{
    Stated,
    accounts::At,
    corrections::DryRun,
    policy::{NewPolicy, PolicyComparison, PolicyDifferences, PolicySet, PolicyVersion},
};
use hourbook_types::{calendar::Day, name::Text, policy, spelling::quoted};
use serde_json::{Map, json};

use crate::cli::{
    Done, Globals, Session,
    files::{preset_names, read_policy},
    output::{Column, Style, show, show_items},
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
        /// Check it and show the differences, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

const COLUMNS: [Column; 3] =
    [Column("FROM", "from", Style::Text), Column("NAME", "name", Style::Text), Column("ENTRY", "entry", Style::Text)];

impl Policies {
    pub fn run(self, globals: &Globals) -> Done {
        let output = globals.output;
        match self {
            Self::Show { at } => Session::run(globals, |session| {
                let version: Stated<PolicyVersion> = session.client.get(&["policy"], &At { at })?;
                show(output, &version, || version.value.policy.to_toml())
            }),
            Self::List => Session::run(globals, |session| session.list(&["policies"], Map::new(), &COLUMNS, None)),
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
                    let found: PolicyDifferences = session.client.post(&["policy-differences"], &order)?;
                    show_items(output, &found, &DIFFERENCES, |table| {
                        if table.is_empty() { "They are the same.".into() } else { table }
                    })
                })
            }
            Self::Set { file, from, reason, dry_run } => {
                let new = NewPolicy { toml: read_policy(&file)?.0, from, reason };
                Session::run(globals, |session| {
                    let set: PolicySet =
                        session.client.post_with(&["policies"], &DryRun { dry_run: Some(dry_run) }, &new)?;
                    let from = from.map_or("today".into(), |day| day.to_string());
                    show_items(output, &set, &DIFFERENCES, |table| match set.recorded.entry {
                        _ if set.items.is_empty() => {
                            format!("That is the policy of {from} already; nothing was changed.")
                        }
                        Some(entry) => format!(
                            "{table}It applies from {from}, as entry {entry}. Booked charges stay until `hourbook reprice`."
                        ),
                        None => format!("{table}This was a dry run: nothing was changed."),
                    })
                })
            }
        }
    }
}

const DIFFERENCES: [Column; 3] = [
    Column("SETTING", "setting", Style::Text),
    Column("BEFORE", "before", Style::Text),
    Column("AFTER", "after", Style::Text),
];
