//! The entries that an auditor asks about: those that a person decided, where the rest follow from Slurm and the policy.

use hourbook_rules::{
    Book, Change, Command, Effect, Entry, EntryKind, ProjectChange, Resolution, Source, State, credit::lots::Deposit,
};
use hourbook_types::{AccountName, Day, Instant, Role, Su, Text, Unit, words};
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
    /// That of `amount`, in a ledger that has any but SU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
}

/// `state` is the one after the entry. A reversal counts from the day of the entry that it `reversed`, and undoes that.
pub fn intervention(state: &State, entry: &Entry, reversed: Option<&Entry>) -> Option<Intervention> {
    let mut action = told(state, entry)?;
    let outline = entry.facts.outline();
    action.extend(reversed.and_then(|reversed| told(state, reversed)).map(|undone| format!(", which {undone}")));
    let effective = state.calendar.day_of(reversed.unwrap_or(entry).effective_at);
    let grounds = [
        (Ground::Manual, true),
        (Ground::Backdated, effective < state.calendar.day_of(entry.recorded_at)),
        (Ground::ClosedMonth, effective < state.months.booking_day(entry.seq, effective)),
        (Ground::Override, outline.overrides),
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
        reason: outline.reason.cloned(),
        action,
        accounts,
        amount: reversed.map_or_else(|| amount(entry), |reversed| -amount(reversed)),
        unit: state.shown(unit(reversed.unwrap_or(entry))),
    })
}

/// The last that it posts in, which for a run that changed its unit is the new one.
fn unit(entry: &Entry) -> Unit {
    match &entry.effect {
        Some(Effect::Deposit(Deposit { unit, .. }) | Effect::Fee { unit, .. } | Effect::Extended { unit, .. }) => *unit,
        _ => entry.postings.last().map_or(Unit::SU, |posting| posting.unit),
    }
}

fn amount(entry: &Entry) -> Su {
    let unit = unit(entry);
    let of_accounts = entry.postings.iter().filter(|it| matches!(it.book, Book::Account(_)) && it.unit == unit);
    match (&entry.effect, entry.change_to_accounts(unit)) {
        // One that is dated ahead has no postings yet.
        (Some(Effect::Deposit(deposit)), _) => deposit.amount,
        (_, change) if change.is_zero() => of_accounts.map(|posting| posting.amount.max(Su::ZERO)).sum(),
        (_, change) => change,
    }
}

/// What a person did, or nothing for routine. It has no catch-all, so that a new command must be placed.
fn told(state: &State, entry: &Entry) -> Option<String> {
    Some(match &entry.facts {
        Command::Begin { .. } => "began the ledger with its first policy".into(),
        Command::SetPolicy { .. } => "changed the policy".into(),
        Command::OpenAccount(name, _) => format!("opened {name}"),
        Command::ImportTree(_) => "imported the account tree".into(),
        Command::SeeTrees(seen) => {
            format!(
                "booked the account tree of {}",
                Vec::from_iter(seen.iter().map(|it| it.cluster.as_str())).join(", ")
            )
        }
        Command::Reopen { account, .. } => format!("reopened {account}"),
        Command::Withdraw(repetition) => {
            format!("took back job {} on {}, which was booked twice", repetition.run.job, repetition.cluster)
        }
        Command::MoveCharge { cluster, run, to, .. } => format!("moved job {} on {cluster} to {to}", run.job),
        Command::Cover { cluster, covered } => {
            format!("imported the runs of {cluster} from {} to {}, for a gap", covered.from, covered.through)
        }
        Command::SetAgent { cluster, settings } => {
            format!("set up the agent of {cluster}, at scale {}", settings.scale)
        }
        Command::RetireCluster { cluster, .. } => format!("retired the cluster {cluster}"),
        Command::JoinClusters { from, to, .. } => format!("made {from} a name of the cluster {to}"),
        Command::RenameUser { from, to, .. } => format!("renamed the user {from} to {to}"),
        Command::ConfirmDate(day) => format!("confirmed that the date was {day}"),
        Command::Grant(name, grant) if grant.each_period => format!("granted credit to {name} for each period"),
        Command::Extend(name, order) => format!("made credit of {name} lapse on {}", order.until),
        Command::Grant(name, _) => format!("granted credit to {name}"),
        Command::Purchase(name, _) => format!("sold credit to {name}"),
        Command::AddHardware(name, nodes) => format!("added {} nodes of {name}", nodes.nodes),
        Command::RemoveHardware(asset, _) => format!("removed nodes of asset {asset}"),
        Command::SellStorage(name, sale) => format!("sold {} TB to {name}", sale.terabytes),
        Command::Refund(order) => format!("refunded job {} on {}", order.run.job, order.cluster),
        Command::Transfer(from, order) => format!("moved credit from {from} to {}", order.to),
        Command::SetBilling(name, order) => {
            let payers = Vec::from_iter(order.billing.payers.iter().map(|it| format!("{} {}%", it.fund, it.percent)));
            format!("set the payers of {name} to [{}]", payers.join(", "))
        }
        Command::Charge(name, order) => {
            let cost = order.price.as_ref().map_or("credit".into(), ToString::to_string);
            format!("charged {name} {cost}{}", if order.each_month { " each month" } else { "" })
        }
        Command::StopCharge(charge, _) => format!("ended the monthly charge of entry {charge}"),
        Command::ReadMeters { readings, .. } if !is_agent(state, entry) => {
            format!("entered {} readings", readings.len())
        }
        Command::Pay(number, _) => format!("recorded a payment of {} on invoice {number}", paid(entry)),
        Command::WriteOff(number, _) => format!("wrote off {} of invoice {number}", paid(entry)),
        Command::Reverse { entry, .. } => format!("reversed entry {entry}"),
        Command::Amend(name, amendment) => amended(name, &amendment.change),
        Command::Close(name, _) => format!("closed {name}"),
        Command::Rename(from, order) => format!("renamed {from} to {}", order.to),
        Command::Merge(from, order) => format!("merged {from} into {}", order.to),
        Command::MoveIn(order) => format!("entered {} opening balances", order.balances.len()),
        Command::Reprice { cluster, run, .. } => format!("repriced job {} on {cluster}", run.job),
        Command::CloseMonth { month, .. } => format!("closed {month}{}", despite(entry)),
        Command::Resolve { outcome: Resolution::Dismissed, .. } => "dismissed a rejected row".into(),
        Command::CreateToken { name, role, .. } => format!("issued the {role} token {name}"),
        Command::CreatePersonalToken { name, user, .. } => format!("issued the token {name} of {user}"),
        Command::RevokeToken { name, user: None } => format!("revoked the token {name}"),
        Command::RevokeToken { name, user: Some(user) } => format!("revoked the token {name} of {user}"),
        Command::Appoint { user, role, .. } => format!("gave {user} the role {role}"),
        Command::Dismiss { user, role, .. } => format!("took the role {role} from {user}"),
        Command::CreateProject(new) => format!("created a project for {}: {}", new.owner, new.title),
        Command::ChangeProject(number, change) => changed(*number, change),
        Command::Ask { wish, .. } => format!("asked for {}", wish.in_words()),
        Command::Answer { request, verdict, .. } => {
            format!("marked request {request} {verdict}")
        }
        Command::RotateKey { .. } => "replaced the signing key".into(),
        Command::Promote { .. } => "promoted a follower to writer".into(),
        Command::Report(report) => match &entry.source {
            Some(Source::File { name, line }) if entry.kind == EntryKind::Adjustment && !is_agent(state, entry) => {
                format!("changed job {} on {} by importing {name}:{line}", report.shown_id(), report.cluster)
            }
            _ => return None,
        },
        Command::Settle { .. }
        | Command::ReadMeters { .. }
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
        Change::Member { user, cap: Some(cap), unit } => {
            format!("let {user} use {cap} {} of {name}", unit.unwrap_or_default())
        }
        Change::Member { user, cap: None, .. } => format!("let {user} use {name}"),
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

fn paid(entry: &Entry) -> String {
    let Some(Effect::Paid(payment)) = &entry.effect else { return String::new() };
    format!("{} {}", payment.amount, payment.currency)
}

fn despite(entry: &Entry) -> String {
    entry.overridden().iter().map(|doubt| format!("; overrode: {doubt}")).collect()
}

fn is_agent(state: &State, entry: &Entry) -> bool {
    let name = entry.actor.as_str().strip_prefix("token:");
    let mut valid = state.tokens.values().filter(|token| token.is_valid(entry.recorded_at));
    valid.any(|token| token.role() == Some(Role::Agent) && Some(token.name.as_str()) == name)
}
