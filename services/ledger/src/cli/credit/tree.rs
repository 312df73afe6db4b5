//! `account import`.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Context;
use clap::Args;
use hourbook_api::{self as api, TreeImported};
use hourbook_reports::tree_changes::{TreeChange, TreeChangeKind};

use crate::cli::{
    Done, Globals, Session,
    files::read_text,
    output::{or_dash, show, warn},
};

#[derive(Args)]
pub struct ImportTree {
    /// A dump of each cluster; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Take a dump that lacks over a quarter of its cluster's associations
    #[arg(long)]
    force: bool,
}

impl ImportTree {
    pub fn run(self, globals: &Globals) -> Done {
        let mut dump = String::new();
        for file in &self.files {
            let text = read_text(file)?;
            // Here, so that a fault is named by its own file and line.
            let trees = hourbook_slurm::read_trees(&text).with_context(|| file.display().to_string())?;
            if self.files.len() > 1 && trees.iter().any(|(cluster, _)| cluster.is_none()) {
                anyhow::bail!("{}: it does not begin with a Cluster line; import it by itself", file.display());
            }
            dump.extend([&*text, "\n"]);
        }
        Session::run(globals, |session| {
            let import = api::ImportTree { force: self.force.then_some(true), dump };
            let imported = session.client.call(import)?;
            warn(&imported.warnings);
            show(session.output, &imported, || for_people(&imported))
        })
    }
}

fn for_people(imported: &TreeImported) -> String {
    use TreeChangeKind::*;

    let is_same = imported.recorded.entry.is_none() && imported.changes.iter().all(|it| it.change == MemberKeptOut);
    let same = if is_same { " Nothing had changed." } else { "" };
    let mut lines = vec![format!("Read {} accounts and {} memberships.{same}", imported.accounts, imported.users)];
    let mut alike = BTreeMap::<_, Vec<&str>>::new();
    let mut single = Vec::new();
    for TreeChange { change, account, user, value } in &imported.changes {
        let (login, value) = (user.as_ref().map_or("", |user| user.as_str()), or_dash(value));
        let mut list = |heading: String, name| alike.entry(heading).or_default().push(name);
        match change {
            AccountAdded => list("New accounts".into(), account.as_str()),
            MemberAdded => list(format!("{account} gains"), login),
            MemberRemoved => list(format!("{account} loses"), login),
            MemberKeptOut => list(format!("{account} still lists, though they were removed and stay so"), login),
            AccountBack => single.push(format!("{account} is back on {value}.")),
            Moved => single.push(format!("{account} moves below {value}.")),
            Shares if user.is_some() => single.push(format!("{login} in {account} has the shares {value}.")),
            Shares => single.push(format!("{account} has the shares {value}.")),
            AccountGone => single.push(format!(
                "{account} is gone from {value}. It keeps its credit and history; `hourbook account close {account}` ends it."
            )),
        }
    }
    lines.extend(alike.into_iter().map(|(heading, names)| format!("{heading}: {}.", names.join(", "))).chain(single));
    lines.join("\n")
}
