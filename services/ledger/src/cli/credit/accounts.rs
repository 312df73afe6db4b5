use clap::Subcommand;
use hourbook_api::{self as api, Account, AccountQuery, AccountSheet, NewAccount, Opened};
use hourbook_rules::credit::hardware::Storage;
use hourbook_types::{AccountName, Day, Label, Shares, Su, Text, Unit};

use super::{
    changes::{self, Rows},
    lifecycle::Lifecycle,
    tree::ImportTree,
};
use crate::cli::{
    Done, Globals, Session,
    finance::payers::SetBilling,
    output::{columns, credit_totals, or_dash, pairs, su},
};

/// Open, import, list and change accounts
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook account open kelp-lab")]
pub enum Accounts {
    /// Open an account, or many from a file; that starts its cycle, and runs that it already has stay
    #[command(
        after_help = "A file has the column account, and any of kind, parent, shares and opened. All its rows are \
taken, or none.

Example:
  hourbook account open kelp-lab --kind lab --at 2026-01-30
  hourbook account open science --no-credit
  hourbook account open --file labs.csv --dry-run"
    )]
    Open {
        /// As Slurm knows it
        #[arg(required_unless_present = "file", conflicts_with = "file")]
        name: Option<AccountName>,
        /// One of the policy's kinds [default: the policy's default kind]
        #[arg(long)]
        kind: Option<Label>,
        /// The day its periods count from [default: today]
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
        /// The account above it in the tree
        #[arg(long, value_name = "NAME")]
        parent: Option<AccountName>,
        /// Its fairshare weight, or "parent"
        #[arg(long, value_name = "N")]
        shares: Option<Shares>,
        /// Only give it a place in the tree, as for a school or department; it starts no cycle
        #[arg(long, conflicts_with_all = ["kind", "at"])]
        no_credit: bool,
        #[command(flatten)]
        rows: Rows,
    },
    /// Book what changed in each cluster's `sacctmgr dump`, as the agent does; starts no cycle
    #[command(after_help = "Example:\n  sacctmgr dump hpc3 file=hpc3.cfg\n  hourbook account import hpc3.cfg")]
    Import(ImportTree),
    /// List accounts
    #[command(after_help = "Example:\n  hourbook account list --subtree science")]
    List {
        /// Only this account and all below it
        #[arg(long, value_name = "NAME")]
        subtree: Option<AccountName>,
        /// Only those that nobody opened or imported, and only runs have named
        #[arg(long)]
        flagged: bool,
    },
    /// Show one account with its owner and members
    #[command(after_help = "Example:\n  hourbook account show kelp-lab")]
    Show {
        /// The account
        name: AccountName,
    },
    Billing(SetBilling),
    #[command(flatten)]
    Lifecycle(Lifecycle),
}

columns! { COLUMNS for Account:
    name "ACCOUNT", kind, opened, parent, shares: Count, members: Count = |account| account.members.len().to_string(),
    closed "UNTIL (INCL.)", flagged,
}

impl Accounts {
    pub fn run(self, globals: &Globals) -> Done {
        match self {
            Self::Import(import) => import.run(globals),
            Self::Billing(billing) => Session::run(globals, |session| billing.run(session)),
            Self::Lifecycle(change) => change.run(globals),
            Self::Open { name, kind, at, parent, shares, no_credit, rows } => {
                if let Some((csv, reading)) = rows.read()? {
                    let sheet = AccountSheet { csv, reading, kind, at, parent, shares, no_credit };
                    return changes::take(globals, api::ImportAccounts { sheet });
                }
                let name = name.expect("the parser requires one, or a file");
                let new = NewAccount { name, kind, at, parent, shares, no_credit };
                Session::run(globals, |session| session.show(api::OpenAccount { new }, opening_words))
            }
            Self::List { subtree, flagged } => Session::run(globals, |session| {
                session.list(
                    api::ListAccounts { query: AccountQuery { subtree, flagged: flagged.then_some(true) } },
                    COLUMNS,
                )
            }),
            Self::Show { name } => {
                Session::run(globals, |session| session.show(api::GetAccount { name }, |account| for_people(account)))
            }
        }
    }
}

fn opening_words(Opened { account, available, unit, .. }: &Opened) -> String {
    let Account { name, kind, opened, parent, .. } = account;
    match opened {
        Some(day) => {
            format!("Opened {name} ({}) from {day}. It has {} {unit} available.", or_dash(kind), su(*available))
        }
        None => format!("Opened {name} below {}, with no credit of its own.", or_dash(parent)),
    }
}

fn for_people(account: &Account) -> String {
    fn lines<T>(items: impl IntoIterator<Item = T>, line: impl Fn(T) -> String) -> Option<String> {
        items.into_iter().map(line).reduce(|all, line| all + "\n" + &line)
    }
    let member = |(user, cap): (&Text, &Option<Su>)| {
        let shares = account.users.get(user).map_or(String::new(), |shares| format!(", shares {shares}"));
        let caps = account.caps.get(user).cloned().or(cap.map(|cap| [(Unit::SU, cap)].into()));
        format!("{user}{shares}{}", caps.map_or(String::new(), |caps| format!(", cap {}", credit_totals(caps))))
    };
    let storage = |sale: &Storage| {
        format!("{} TB{} from {}", sale.terabytes, if sale.backup { " with backup" } else { "" }, sale.starts)
    };
    let no_members = if account.members_only { "none" } else { "none listed, so anyone may use it" };
    let always = [
        ("Account", account.name.to_string()),
        ("Kind", or_dash(&account.kind)),
        ("Opened", account.opened.map_or("not yet, so it has no cycle".into(), |day| day.to_string())),
        ("Parent", or_dash(&account.parent)),
        ("Shares", account.shares.to_string()),
        ("Owner", or_dash(&account.owner)),
        ("Members", lines(&account.members, member).unwrap_or_else(|| no_members.into())),
    ];
    let if_any = [
        ("Approved QOS", lines(&account.approved_qos, ToString::to_string)),
        ("Frozen", lines(&account.frozen, ToString::to_string)),
        ("Closed after", lines(&account.closed, ToString::to_string)),
        ("Deleted on", lines(&account.deleted_on, ToString::to_string)),
        ("Old names", lines(&account.old_names, ToString::to_string)),
        ("Storage", lines(&account.storage, storage)),
    ];
    pairs(always.into_iter().chain(if_any.into_iter().filter_map(|(label, value)| Some((label, value?)))), false)
}
