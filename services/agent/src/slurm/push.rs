//! Changes to associations, through `sacctmgr`, which takes bad numbers and names without a word.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write as _,
    io::Write as _,
    time::Duration,
};

use anyhow::{Context, ensure};

use super::{AssociationKey, Associations, Commands, Setting, Slurm, rights::user_name};

/// Slurm 22.05 takes a tenth of a second for each association that it modifies.
const TIMEOUT_PER_CHANGE: Duration = Duration::from_millis(500);
const MAX_NAMES_PER_COMMAND: usize = 500;
/// From so many changes on, commands take long enough that the log says how to have them loaded from a file.
const SLOW_BY_COMMAND: usize = 100;
/// One more means `parent`, and the others wrap around at 2^32.
const MAX_COUNT: u64 = i32::MAX as u64 - 1;

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// `parent` is empty for a user's association.
    Add {
        place: AssociationKey,
        parent: String,
    },
    /// `None` is unset.
    Set {
        place: AssociationKey,
        setting: Setting,
        from: Option<String>,
        to: Option<String>,
    },
    Remove {
        place: AssociationKey,
    },
    /// Of an account.
    Move {
        place: AssociationKey,
        from: String,
        to: String,
    },
    /// Of a user, on every cluster that shares the database. `place` has no account.
    Rename {
        place: AssociationKey,
        to: String,
    },
}

impl Change {
    pub fn place(&self) -> &AssociationKey {
        match self {
            Self::Add { place, .. }
            | Self::Set { place, .. }
            | Self::Remove { place }
            | Self::Move { place, .. }
            | Self::Rename { place, .. } => place,
        }
    }

    pub fn shows_in(&self, associations: &Associations) -> bool {
        match (self, associations.get(self.place())) {
            (Self::Rename { place, .. }, _) => associations.keys().all(|other| other.user != place.user),
            (Self::Add { parent, .. } | Self::Move { to: parent, .. }, Some(found)) => found.parent == *parent,
            (Self::Set { setting, to, .. }, Some(found)) => found.settings.get(setting) == to.as_ref(),
            (change, found) => matches!(change, Self::Remove { .. }) && found.is_none(),
        }
    }

    /// Whether its names and its value can reach `sacctmgr` and mean what they say.
    pub fn is_safe(&self) -> bool {
        let AssociationKey { account, user, partition } = self.place();
        let is_fit = match self {
            Self::Add { parent, .. } => parent.is_empty() || is_plain_name(parent),
            Self::Set { setting, to, .. } => to.as_ref().is_none_or(|value| admits(*setting, value)),
            Self::Remove { .. } => !user.is_empty(),
            Self::Move { to, .. } => is_plain_name(to),
            Self::Rename { to, .. } => return is_plain_name(user) && is_plain_name(to),
        };
        is_fit && is_plain_name(account) && [user, partition].iter().all(|name| name.is_empty() || is_plain_name(name))
    }
}

/// Quotes, commas, colons, `=`, `#` and spaces all mean something to `sacctmgr`.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
        && name.len() <= 128
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.@+".contains(&byte))
}

fn admits(setting: Setting, value: &str) -> bool {
    let is_up_to = |most: u64| value.parse::<u64>().is_ok_and(|count| count <= most && count.to_string() == value);
    match setting {
        Setting::Shares => value == "parent" || is_up_to(MAX_COUNT),
        Setting::BillingMinutes | Setting::GpuMinutes => is_up_to(u64::MAX / 60),
        Setting::Nodes | Setting::Jobs | Setting::Submissions | Setting::Priority => is_up_to(MAX_COUNT),
        Setting::Qos => value.split(',').all(|name| is_plain_name(name.strip_prefix(['+', '-']).unwrap_or(name))),
        Setting::DefaultQos => is_plain_name(value),
    }
}

fn assignment(setting: Setting, value: Option<&str>) -> String {
    format!("{}={}", setting.name(), value.unwrap_or(if setting == Setting::Qos { "" } else { "-1" }))
}

/// Limits on minutes go in one list, as a second would take the place of the first.
fn add_to(assignments: &mut Vec<String>, assignment: String) {
    const MINUTES: &str = "GrpTRESMins=";
    match assignments.iter_mut().find(|it| it.starts_with(MINUTES)).zip(assignment.strip_prefix(MINUTES)) {
        Some((list, entry)) => _ = write!(list, ",{entry}"),
        None => assignments.push(assignment),
    }
}

type Assignments<'a> = BTreeMap<&'a AssociationKey, Vec<String>>;

/// A file is many times quicker than commands. But not every user may load one, it only adds to a list of QOS, and a
/// user's line changes their associations with partitions too.
#[derive(Default)]
struct Batch<'a> {
    /// In order, since a parent must come before its children.
    added: Vec<(&'a AssociationKey, &'a str)>,
    /// Those that a file can carry.
    loadable: Assignments<'a>,
    commanded: Assignments<'a>,
    /// Lists such as `+long`, which apply to whatever list is there.
    relative_qos: Assignments<'a>,
    removed: Vec<&'a AssociationKey>,
    moved: Vec<(&'a AssociationKey, &'a str)>,
    renamed: Vec<(&'a str, &'a str)>,
}

impl<'a> Batch<'a> {
    fn sort(changes: &'a [Change], before: &Associations) -> Self {
        let partitioned = before.keys().filter(|place| !place.partition.is_empty());
        let partitioned: BTreeSet<_> =
            partitioned.map(|place| AssociationKey::of_user(&place.account, &place.user)).collect();
        let mut batch = Self::default();
        for change in changes {
            match change {
                Change::Add { place, parent } => batch.added.push((place, parent)),
                Change::Move { place, to, .. } => batch.moved.push((place, to)),
                Change::Rename { place, to } => batch.renamed.push((&place.user, to)),
                Change::Remove { place } => batch.removed.push(place),
                Change::Set { place, setting, to, .. } => {
                    let is_relative = *setting == Setting::Qos && to.iter().any(|list| list.starts_with(['+', '-']));
                    if is_relative {
                        batch.relative_qos.insert(place, vec![assignment(*setting, to.as_deref())]);
                    }
                    let by_command =
                        matches!(setting, Setting::Qos | Setting::DefaultQos) || partitioned.contains(place);
                    let way = if by_command { &mut batch.commanded } else { &mut batch.loadable };
                    add_to(way.entry(place).or_default(), assignment(*setting, to.as_deref().filter(|_| !is_relative)));
                }
            }
        }
        batch
    }

    fn file(&self, cluster: &str, before: &Associations) -> String {
        let known = self.loadable.keys().filter_map(|place| Some((*place, before.get(place)?.parent.as_str())));
        let (mut file, mut under) = (format!("Cluster - '{cluster}'\n"), "");
        for (place, parent) in self.added.iter().copied().chain(known) {
            // An account's line moves it under the parent before it, so that is always the one it has.
            let parent = if place.is_account() { parent } else { &place.account };
            if std::mem::replace(&mut under, parent) != parent {
                _ = writeln!(file, "Parent - '{parent}'");
            }
            let name = match (place.is_account(), place.partition.as_str()) {
                (true, _) => format!("Account - '{}'", place.account),
                (_, "") => format!("User - '{}'", place.user),
                (_, partition) => format!("User - '{}':Partition='{partition}'", place.user),
            };
            let settings = self.loadable.get(place).into_iter().flatten();
            _ = writeln!(file, "{}", settings.fold(name, |line, setting| format!("{line}:{setting}")));
        }
        file
    }
}

impl Slurm {
    /// Goes on after a failure, so that one bad association holds up no other, and returns each failure.
    pub fn push(&self, changes: &[Change], before: &Associations) -> anyhow::Result<Vec<anyhow::Error>> {
        ensure!(changes.iter().all(Change::is_safe), "a change was not checked; nothing was sent");
        let batch = Batch::sort(changes, before);
        let mut outcomes = Vec::new();
        if !(batch.added.is_empty() && batch.loadable.is_empty()) {
            if self.may_load(before)? {
                outcomes.push(self.load(&batch.file(self.cluster.as_str(), before)));
            } else {
                outcomes.extend(self.send_as_commands(&batch));
            }
        }
        // After the file, whose lines would move them back.
        outcomes.extend(
            batch.moved.iter().flat_map(|(place, to)| self.modify(&[(*place, vec![format!("parent={to}")])].into())),
        );
        outcomes.extend(self.modify(&batch.commanded));
        outcomes.extend(self.modify(&batch.relative_qos));
        if !batch.removed.is_empty() {
            outcomes.push(self.move_defaults(&batch.removed, before));
        }
        let removal = |place: &&AssociationKey| {
            self.sacctmgr(&[vec!["delete".into()], self.select(place, &[&place.user])].concat(), 1)
        };
        outcomes.extend(batch.removed.iter().map(removal));
        outcomes.extend(batch.renamed.iter().map(|(from, to)| {
            let words = ["modify", "user", "where", &format!("name={from}"), "set", &format!("NewName={to}")];
            self.sacctmgr(&words.map(String::from), 1)
        }));
        Ok(outcomes.into_iter().filter_map(Result::err).collect())
    }

    fn may_load(&self, before: &Associations) -> anyhow::Result<bool> {
        let user = user_name();
        Ok(before.keys().any(|place| place.user == user) && self.is_administrator()?)
    }

    fn load(&self, text: &str) -> anyhow::Result<()> {
        let mut file =
            tempfile::Builder::new().prefix("hourbook-").tempfile().context("cannot make a temporary file")?;
        file.write_all(text.as_bytes())?;
        self.sacctmgr(&["load".into(), format!("file={}", file.path().display())], text.lines().count())
    }

    /// Does what loading the batch's file would. A new association has its limits from its first moment.
    fn send_as_commands(&self, batch: &Batch) -> Vec<anyhow::Result<()>> {
        if batch.added.len() + batch.loadable.len() >= SLOW_BY_COMMAND {
            tracing::info!(
                "sending many changes as commands, which is slow; they are loaded from a file if the agent runs as root, or \
                 as SlurmUser once that has an association (`sacctmgr add user NAME account=root`)"
            );
        }
        let mut of_existing = batch.loadable.clone();
        let mut outcomes = Vec::new();
        for (place, parent) in &batch.added {
            let mut words = match place.is_account() {
                true => vec!["account".into(), format!("name={}", place.account), format!("parent={parent}")],
                false => vec!["user".into(), format!("name={}", place.user), format!("account={}", place.account)],
            };
            words.extend((!place.partition.is_empty()).then(|| format!("partition={}", place.partition)));
            words.push(self.in_cluster());
            words.extend(of_existing.remove(place).into_iter().flatten());
            outcomes.push(self.sacctmgr(&[vec!["add".into()], words].concat(), 1));
        }
        outcomes.extend(self.modify(&of_existing));
        outcomes
    }

    /// One command for the accounts that get the same settings, and one for the users of an account who do.
    fn modify(&self, settings: &Assignments) -> Vec<anyhow::Result<()>> {
        let mut alike = BTreeMap::<_, Vec<&str>>::new();
        for (place, settings) in settings {
            let (within, name) = match place.is_account() {
                true => (AssociationKey::default(), &place.account),
                false => (AssociationKey { user: String::new(), ..(*place).clone() }, &place.user),
            };
            alike.entry((within, settings)).or_default().push(name);
        }
        let commands = alike.iter().flat_map(|((within, settings), names)| {
            names.chunks(MAX_NAMES_PER_COMMAND).map(move |names| {
                let words = [&["modify".into()], &self.select(within, names)[..], &["set".into()], settings].concat();
                self.sacctmgr(&words, names.len())
            })
        });
        commands.collect()
    }

    /// The words that pick these users of an account or, if `within` names no account, these accounts.
    fn select(&self, within: &AssociationKey, names: &[&str]) -> Vec<String> {
        let names = format!("name={}", names.join(","));
        if within.account.is_empty() {
            return vec!["account".into(), "where".into(), self.in_cluster(), names];
        }
        let account = format!("account={}", within.account);
        // Without its `partition`, a command would reach all of a user's associations in the account.
        let partition = format!("partition={}", if within.partition.is_empty() { "\"\"" } else { &within.partition });
        vec!["user".into(), "where".into(), self.in_cluster(), account, names, partition]
    }

    /// A user whose default account is taken away could submit nothing without naming another.
    fn move_defaults(&self, removed: &[&AssociationKey], before: &Associations) -> anyhow::Result<()> {
        let defaults =
            self.sacctmgr_table(&["show", "user", "where", &self.in_cluster()], ["User", "DefaultAccount"])?;
        for [user, usual] in defaults.iter().filter(|[user, _]| removed.iter().any(|place| place.user == *user)) {
            let kept = || before.keys().filter(|place| place.user == *user && !removed.contains(place));
            let other = kept().find(|place| is_plain_name(&place.account));
            if let Some(other) = other.filter(|_| kept().all(|place| place.account != *usual)) {
                let (name, usual) = (format!("name={user}"), format!("DefaultAccount={}", other.account));
                self.sacctmgr(
                    &["modify", "user", "where", &self.in_cluster(), &name, "set", &usual].map(String::from),
                    1,
                )?;
            }
        }
        Ok(())
    }

    fn sacctmgr(&self, words: &[String], changes: usize) -> anyhow::Result<()> {
        let more = TIMEOUT_PER_CHANGE.saturating_mul(changes.try_into().unwrap_or(u32::MAX));
        let words: Vec<&str> = ["--immediate"].into_iter().chain(words.iter().map(String::as_str)).collect();
        Commands { timeout: self.commands.timeout + more }.run("sacctmgr", &words)?;
        Ok(())
    }
}
