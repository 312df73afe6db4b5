//! The `account` commands that change an account after it is opened.

use std::io::{self, IsTerminal};

use clap::{Args, Subcommand};
use hourbook_api::{self as api, Because, CreditMoved, Options};
use hourbook_rules::{
    Amendment, Change, Closure, Succession,
    credit::{account::Fate, lots::Lot},
};
use hourbook_types::{AccountName, Day, Label, Su, Text, Unit, policy::LotKind};

use super::{
    changes::{self, Rows},
    corrections::{Why, move_credit},
};
use crate::cli::{Done, Exit, Globals, Session, output::su};

#[derive(Args)]
pub struct Subject {
    /// The account
    name: AccountName,
    /// Why, for the journal
    #[arg(long)]
    reason: Text,
}

#[derive(Subcommand)]
pub enum Lifecycle {
    /// Add a member or change a member's cap, or many from a file
    #[command(
        after_help = "A file has the columns account and user, and any of cap, unit and reason. All its rows are taken, \
or none.

Example:
  hourbook account add-member kelp-lab ines --cap 20000 --reason 'new student'
  hourbook account add-member --file roster.csv --reason 'autumn term' --dry-run"
    )]
    AddMember {
        /// The account
        #[arg(required_unless_present = "file", conflicts_with = "file")]
        name: Option<AccountName>,
        /// Their login name
        #[arg(required_unless_present = "file")]
        user: Option<Text>,
        /// Why, for the journal
        #[arg(long)]
        reason: Text,
        #[command(flatten)]
        rows: Rows,
        /// The most they may be charged in a period, or in all if there is no cycle [default: no cap]
        #[arg(long, value_name = "SU")]
        cap: Option<Su>,
        /// The credit that the cap is in; caps in others stay [default: the policy's first]
        #[arg(long)]
        unit: Option<Unit>,
    },
    /// Remove a member
    #[command(after_help = "Example:\n  hourbook account remove-member kelp-lab ines --reason graduated")]
    RemoveMember {
        #[command(flatten)]
        subject: Subject,
        /// Their login name
        user: Text,
    },
    /// Change who owns an account
    #[command(after_help = "Example:\n  hourbook account owner kelp-lab tomo --reason 'new head of the lab'")]
    Owner {
        #[command(flatten)]
        subject: Subject,
        /// Their login name
        user: Text,
    },
    /// Approve a QOS that the policy allows only on request
    #[command(after_help = "Example:\n  hourbook account approve kelp-lab long --reason 'ticket 812'")]
    Approve {
        #[command(flatten)]
        subject: Subject,
        /// The QOS
        qos: Label,
        /// Take the approval back
        #[arg(long)]
        withdraw: bool,
    },
    /// Let no job start on an account; its credit and cycle go on
    #[command(after_help = "Example:\n  hourbook account freeze kelp-lab --reason 'unpaid invoice'")]
    Freeze(Subject),
    /// Lift a freeze
    #[command(after_help = "Example:\n  hourbook account unfreeze kelp-lab --reason paid")]
    Unfreeze(Subject),
    /// End an account's cycle and all its lots; its history stays. On a terminal it asks first
    #[command(
        after_help = "Example:\n  hourbook account close kelp-lab --purchased repay --reason 'the lab has left' --dry-run"
    )]
    Close {
        /// The account
        name: AccountName,
        /// forfeit or repay; needed if purchased credit is left
        #[arg(long, value_name = "FATE")]
        purchased: Option<Fate>,
        /// Its last day [default: today]
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        why: Why,
    },
    /// Undo a close, with the credit that it ended
    #[command(after_help = "Example:\n  hourbook account reopen kelp-lab --reason 'closed by mistake'")]
    Reopen {
        /// The account
        name: AccountName,
        #[command(flatten)]
        why: Why,
    },
    /// Give an account a new name; runs under the old one still reach it
    #[command(after_help = "Example:\n  hourbook account rename kelp-lab reef-lab --reason 'renamed in Slurm'")]
    Rename {
        /// Its present name
        name: AccountName,
        /// Its new name
        new_name: AccountName,
        #[command(flatten)]
        why: Why,
    },
    /// Pass an account's lots, overdraft, hardware and members to another, for good
    #[command(after_help = "Example:\n  hourbook account merge kelp-lab tidal-lab --reason 'one group now'")]
    Merge {
        /// The account whose cycle ends
        name: AccountName,
        /// The account that goes on
        into: AccountName,
        /// Their first day as one [default: today]
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
        #[command(flatten)]
        why: Why,
    },
}

impl Lifecycle {
    pub fn run(self, globals: &Globals) -> Done {
        if let Self::AddMember { rows, cap, unit, reason, .. } = &self
            && let Some((csv, reading)) = rows.read()?
        {
            let sheet = api::MemberSheet { csv, reading, cap: *cap, unit: *unit, reason: reason.clone() };
            return changes::take(globals, api::ImportMembers { sheet });
        }
        if let Self::Close { name, purchased, at, yes: false, why } = &self
            && !globals.dry_run
            && io::stdin().is_terminal()
        {
            // In a session of its own, so that the ledger is not locked while they think.
            Session::run(globals, |session| {
                let closure = Closure { purchased: *purchased, at: *at, reason: why.reason.clone() };
                let tried = session
                    .client
                    .call_with(api::CloseAccount { name: name.clone(), closure }, &Options::dry_run(true))?;
                eprint!("{}\nClose it? [y/N] ", fates(name, &tried, *purchased));
                Ok(Exit::Success)
            })?;
            let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
            anyhow::ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "{name} stays open");
        }
        Session::run(globals, |session| self.change(session))
    }

    fn change(self, session: &Session) -> Done {
        let becomes = |name: &AccountName, to: &AccountName| {
            let told = format!("{name} becomes {to}, with its history.");
            move |_: &CreditMoved| told
        };
        let (Subject { name, reason }, change) = match self {
            Self::AddMember { name, user, reason, cap, unit, .. } => {
                let (name, user) = name.zip(user).expect("the parser requires them, or a file");
                (Subject { name, reason }, Change::Member { user, cap, unit })
            }
            Self::RemoveMember { subject, user } => (subject, Change::RemoveMember(user)),
            Self::Owner { subject, user } => (subject, Change::Owner(user)),
            Self::Approve { subject, qos, withdraw } => (subject, Change::Qos { name: qos, approved: !withdraw }),
            Self::Freeze(subject) => (subject, Change::Frozen(true)),
            Self::Unfreeze(subject) => (subject, Change::Frozen(false)),
            Self::Rename { name, new_name: to, why } => {
                let told = becomes(&name, &to);
                let order = Succession { to, at: None, reason: why.reason.clone() };
                return move_credit(session, api::RenameAccount { name, order }, told);
            }
            Self::Merge { name, into: to, at, why } => {
                let told = becomes(&name, &to);
                let order = Succession { to, at, reason: why.reason.clone() };
                return move_credit(session, api::MergeAccount { name, order }, told);
            }
            Self::Reopen { name, why } => {
                let reopen = api::ReopenAccount { name: name.clone(), order: Because { reason: why.reason.clone() } };
                return move_credit(session, reopen, |_| format!("{name} is open again."));
            }
            Self::Close { name, purchased, at, why, .. } => {
                let closure = Closure { purchased, at, reason: why.reason.clone() };
                return move_credit(session, api::CloseAccount { name: name.clone(), closure }, |closed| {
                    fates(&name, closed, purchased)
                });
            }
        };
        session.show(api::AmendAccount { name, amendment: Amendment { change, reason } }, |entered| {
            crate::cli::output::warn(&entered.warnings);
            match entered.recorded.entry {
                _ if !entered.changed => "It was so already.".into(),
                Some(entry) => format!("Done, as entry {entry}."),
                None => "It can be done.".into(),
            }
        })
    }
}

fn fates(name: &AccountName, closed: &CreditMoved, purchased: Option<Fate>) -> String {
    let fate = |lot: &Lot| match (lot.kind, purchased, lot.price_of(lot.left)) {
        (LotKind::Purchased, Some(Fate::Repay), Some(price)) => format!("are to be repaid, at {price}"),
        (LotKind::Purchased, Some(Fate::Repay), None) => "are to be repaid".into(),
        (LotKind::Purchased, ..) => "are forfeited".into(),
        _ => "lapse".into(),
    };
    let lots = closed
        .lots
        .iter()
        .map(|lot| format!("\n  {} {} {} of {} {}", su(lot.left), lot.kind, lot.unit, lot.id, fate(lot)));
    format!("{name} closes.{}", lots.collect::<String>())
}
