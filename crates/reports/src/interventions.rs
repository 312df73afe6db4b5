//! The entries that an auditor asks about: those that a person decided, where the rest follow from Slurm and the policy.

use hourbook_rules::{
    command::{Change, Command, ProjectChange, Resolution, Source},
    entry::{Book, Effect, Entry, EntryKind},
    state::State,
};
use hourbook_types::{
    amount::Su,
    calendar::{Day, Instant},
    name::{AccountName, Text},
    tokens::Role,
    words,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    /// Why an entry is in the auditor's report.
    Ground {
        Manual = "manual",
        /// It counts from a day before the one it was recorded on.
        Backdated = "backdated",
        /// It counts from a day whose month was closed.
        ClosedMonth = "closed_month",
        /// It sets aside a check, or what was booked before.
        Override = "override",
        Policy = "policy",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Intervention {
    pub entry: u64,
    pub kind: EntryKind,
    pub grounds: Vec<Ground>,
    pub recorded_at: Instant,
    pub effective: Day,
    pub actor: Text,
    /// Null if none was given.
    pub reason: Option<Text>,
    /// What was done.
    pub action: String,
    pub accounts: Vec<AccountName>,
    /// What it gave to accounts or took from them, or moved between two.
    pub amount: Su,
}

/// `state` is the one after the entry. A reversal counts from the day of the entry that it `reversed`, and undoes that.
pub fn intervention(state: &State, entry: &Entry, reversed: Option<&Entry>) -> Option<Intervention> {
    let (mut action, reason) = told(state, entry)?;
    action.extend(reversed.and_then(|reversed| told(state, reversed)).map(|(undone, _)| format!(", which {undone}")));
    let effective = state.calendar.day_of(reversed.unwrap_or(entry).effective_at);
    let grounds = [
        (Ground::Manual, true),
        (Ground::Backdated, effective < state.calendar.day_of(entry.recorded_at)),
        (Ground::ClosedMonth, effective < state.months.booking_day(entry.seq, effective)),
        (Ground::Override, overrides(&entry.facts)),
        (Ground::Policy, matches!(entry.facts, Command::Begin { .. } | Command::SetPolicy { .. })),
    ];
    let mut accounts: Vec<_> = entry.accounts().cloned().collect();
    accounts.sort();
    accounts.dedup();
    Some(Intervention {
        entry: entry.seq,
        kind: entry.kind,
        grounds: grounds.into_iter().filter_map(|(ground, holds)| holds.then_some(ground)).collect(),
        recorded_at: entry.recorded_at,
        effective,
        actor: entry.actor.clone(),
        reason: reason.cloned(),
        action,
        accounts,
        amount: reversed.map_or_else(|| amount(entry), |reversed| -amount(reversed)),
    })
}

fn amount(entry: &Entry) -> Su {
    let of_accounts = entry.postings.iter().filter(|posting| matches!(posting.book, Book::Account(_)));
    match (&entry.effect, entry.change_to_accounts()) {
        // One that is dated ahead has no postings yet.
        (Some(Effect::Deposit(deposit)), _) => deposit.amount,
        (_, change) if change.is_zero() => of_accounts.map(|posting| posting.amount.max(Su::ZERO)).sum(),
        (_, change) => change,
    }
}

fn overrides(command: &Command) -> bool {
    match command {
        Command::CloseMonth { overriding, .. } => overriding.is_some(),
        Command::MoveIn(order) => order.replace,
        Command::Refund(_)
        | Command::Reverse { .. }
        | Command::Reprice { .. }
        | Command::Resolve { .. }
        | Command::Report(_) => true,
        Command::Begin { .. }
        | Command::Upgrade(..)
        | Command::SetOffsets(..)
        | Command::SetPolicy { .. }
        | Command::OpenAccount(..)
        | Command::ImportTree(..)
        | Command::Grant(..)
        | Command::Purchase(..)
        | Command::AddHardware(..)
        | Command::RemoveHardware(..)
        | Command::SellStorage(..)
        | Command::Transfer(..)
        | Command::Amend(..)
        | Command::Close(..)
        | Command::Rename(..)
        | Command::Merge(..)
        | Command::Settle { .. }
        | Command::Release { .. }
        | Command::Vanish { .. }
        | Command::Sweep { .. }
        | Command::Reject(..)
        | Command::Advance
        | Command::Gap { .. }
        | Command::CreateToken { .. }
        | Command::CreatePersonalToken { .. }
        | Command::RevokeToken { .. }
        | Command::Appoint { .. }
        | Command::Dismiss { .. }
        | Command::CreateProject(..)
        | Command::ChangeProject(..)
        | Command::Ask { .. }
        | Command::Answer { .. }
        | Command::RotateKey { .. }
        | Command::Promote { .. } => false,
    }
}

/// What a person did and why, or nothing for routine. It has no catch-all, so that a new command must be placed.
fn told<'a>(state: &State, entry: &'a Entry) -> Option<(String, Option<&'a Text>)> {
    Some(match &entry.facts {
        Command::Begin { .. } => ("began the ledger with its first policy".into(), None),
        Command::SetPolicy { reason, .. } => ("changed the policy".into(), reason.as_ref()),
        Command::OpenAccount(name, _) => (format!("opened {name}"), None),
        Command::ImportTree(_) => ("imported the account tree".into(), None),
        Command::Grant(name, grant) => (format!("granted credit to {name}"), grant.reason.as_ref()),
        Command::Purchase(name, purchase) => (format!("sold credit to {name}"), purchase.reason.as_ref()),
        Command::AddHardware(name, nodes) => (format!("added {} nodes of {name}", nodes.nodes), None),
        Command::RemoveHardware(asset, order) => (format!("removed nodes of asset {asset}"), Some(&order.reason)),
        Command::SellStorage(name, sale) => (format!("sold {} TB to {name}", sale.terabytes), None),
        Command::Refund(order) => (format!("refunded job {} on {}", order.run.job, order.cluster), Some(&order.reason)),
        Command::Transfer(from, order) => (format!("moved credit from {from} to {}", order.to), Some(&order.reason)),
        Command::Reverse { entry, reason } => (format!("reversed entry {entry}"), Some(reason)),
        Command::Amend(name, amendment) => (amended(name, &amendment.change), Some(&amendment.reason)),
        Command::Close(name, closure) => (format!("closed {name}"), Some(&closure.reason)),
        Command::Rename(from, order) => (format!("renamed {from} to {}", order.to), Some(&order.reason)),
        Command::Merge(from, order) => (format!("merged {from} into {}", order.to), Some(&order.reason)),
        Command::MoveIn(order) => (format!("entered {} opening balances", order.balances.len()), None),
        Command::Reprice { cluster, run, reason } => (format!("repriced job {} on {cluster}", run.job), Some(reason)),
        Command::CloseMonth { month, overriding } => (format!("closed {month}{}", despite(entry)), overriding.as_ref()),
        Command::Resolve { outcome: Resolution::Dismissed, reason, .. } => {
            ("dismissed a rejected row".into(), reason.as_ref())
        }
        Command::CreateToken { name, role, .. } => (format!("issued the {role} token {name}"), None),
        Command::CreatePersonalToken { name, user, .. } => (format!("issued the token {name} of {user}"), None),
        Command::RevokeToken { name, user: None } => (format!("revoked the token {name}"), None),
        Command::RevokeToken { name, user: Some(user) } => (format!("revoked the token {name} of {user}"), None),
        Command::Appoint { user, role, reason } => (format!("gave {user} the role {role}"), Some(reason)),
        Command::Dismiss { user, role, reason } => (format!("took the role {role} from {user}"), Some(reason)),
        Command::CreateProject(new) => (format!("created a project for {}: {}", new.owner, new.title), None),
        Command::ChangeProject(number, change) => (changed(*number, change), None),
        Command::Ask { wish, reason } => (format!("asked for {}", wish.in_words()), Some(reason)),
        Command::Answer { request, verdict, reason } => {
            (format!("marked request {request} {verdict}"), reason.as_ref())
        }
        Command::RotateKey { reason, .. } => ("replaced the signing key".into(), Some(reason)),
        Command::Promote { reason, .. } => ("promoted a follower to writer".into(), Some(reason)),
        Command::Report(report) => match &entry.source {
            Some(Source::File { name, line }) if entry.kind == EntryKind::Adjustment && !is_agent(state, entry) => {
                (format!("changed job {} on {} by importing {name}:{line}", report.shown_id(), report.cluster), None)
            }
            _ => return None,
        },
        Command::Settle { .. }
        | Command::Release { .. }
        | Command::Vanish { .. }
        | Command::Sweep { .. }
        | Command::Reject(_)
        | Command::Resolve { outcome: Resolution::Retried, .. }
        | Command::Advance
        | Command::Upgrade(_)
        | Command::SetOffsets(_)
        | Command::Gap { .. } => return None,
    })
}

fn amended(name: &AccountName, change: &Change) -> String {
    match change {
        Change::Owner(owner) => format!("made {owner} the owner of {name}"),
        Change::Frozen(true) => format!("froze {name}"),
        Change::Frozen(false) => format!("unfroze {name}"),
        Change::Member { user, cap: Some(cap) } => format!("let {user} use {cap} SU of {name}"),
        Change::Member { user, cap: None } => format!("let {user} use {name}"),
        Change::RemoveMember(user) => format!("removed {user} from {name}"),
        Change::Qos { name: qos, approved: true } => format!("approved QOS {qos} for {name}"),
        Change::Qos { name: qos, approved: false } => format!("withdrew QOS {qos} from {name}"),
    }
}

fn changed(number: u32, change: &ProjectChange) -> String {
    match change {
        ProjectChange::Title(title) => format!("retitled project {number}: {title}"),
        ProjectChange::Seat { user, seat } => format!("made {user} {seat} of project {number}"),
        ProjectChange::Remove(user) => format!("removed {user} from project {number}"),
        ProjectChange::Ends(Some(last)) => format!("made {last} the last day of project {number}"),
        ProjectChange::Ends(None) => format!("let project {number} go on without end"),
    }
}

fn despite(entry: &Entry) -> String {
    entry.overridden().iter().map(|doubt| format!("; overrode: {doubt}")).collect()
}

fn is_agent(state: &State, entry: &Entry) -> bool {
    let name = entry.actor.as_str().strip_prefix("token:");
    let mut valid = state.tokens.values().filter(|token| token.is_valid(entry.recorded_at));
    valid.any(|token| token.role() == Some(Role::Agent) && Some(token.name.as_str()) == name)
}
