//! A command gives one entry, nothing, or a refusal. The same inputs always give the same answer.

mod accounts;
mod billing;
mod clusters;
mod corrections;
mod deposits;
mod extensions;
mod lifecycle;
mod months;
mod moves;
mod moving_in;
mod people;
mod projects;
mod records;
mod register;
mod requests;
mod runs;
mod versions;

use std::sync::Arc;

use hourbook_types::{AccountName, Day, Instant, Su, Unit};

pub(crate) use self::months::billable_history;
pub use self::{billing::is_news, deposits::check_not_ahead};
use crate::{
    billing::receivables::Issued,
    command::{Command, Request, Resolution},
    credit::settling::Settlement,
    entry::{Book, Centre, Effect, Entry, EntryKind, Posting},
    refusal::Refusal,
    runs::Job,
    state::State,
    v1,
};

/// What a command needs from history, which the caller looks up.
#[derive(Debug, Default, Clone)]
pub struct Recalled {
    pub job: Job,
    /// The entry that already bears the command's idempotency key.
    pub keyed: Option<Box<Entry>>,
    /// Whether the command's rejection is on record, and if so how it was resolved.
    pub rejection: Option<Option<Resolution>>,
    /// For a payment: every invoice so far, in order.
    pub invoices: Option<Arc<Vec<Issued>>>,
    /// For settling, if the caller keeps a backlog: what that gives.
    pub earliest: Option<Option<Box<Settlement>>>,
}

#[derive(Debug, Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nearly every decision is an entry, so a box would only add work")]
pub enum Decision {
    Append(Entry),
    /// The ledger already is as the command would make it.
    Nothing,
    /// A report that loses to an earlier one, and contradicts it in span, account or user.
    Contradicted,
    /// The same command came with this key before, and gave this entry.
    Repeat(Box<Entry>),
}

impl Decision {
    pub fn appended(&self) -> Option<&Entry> {
        if let Self::Append(entry) = self { Some(entry) } else { None }
    }
}

/// The part of an entry that a rule decides.
struct Draft {
    kind: EntryKind,
    effective_at: Option<Instant>,
    effect: Option<Effect>,
    postings: Vec<Posting>,
}

impl Draft {
    /// An entry that takes effect as it is recorded, and whose facts say it all.
    fn plain(kind: EntryKind) -> Self {
        Self { kind, effective_at: None, effect: None, postings: Vec::new() }
    }

    fn dated(kind: EntryKind, state: &State, day: Day, effect: Effect) -> Self {
        Self { effective_at: Some(state.calendar.start_of(day)), effect: Some(effect), ..Self::plain(kind) }
    }

    /// Moves `amount` from the centre's book to the account, or back if it is negative.
    fn post(&mut self, account: &AccountName, unit: Unit, amount: Su, centre: Centre) {
        self.post_between(Book::Account(account.clone()), unit, amount, Book::Centre(centre));
    }

    fn post_between(&mut self, to: Book, unit: Unit, amount: Su, from: Book) {
        for (book, amount) in [(to, amount), (from, -amount)] {
            match self.postings.iter_mut().find(|posting| posting.book == book && posting.unit == unit) {
                Some(posting) => posting.amount += amount,
                None => self.postings.push(Posting { book, amount, unit }),
            }
        }
        self.postings.retain(|posting| !posting.amount.is_zero());
    }
}

pub fn decide(state: &State, recalled: &Recalled, request: &Request, now: Instant) -> Result<Decision, Refusal> {
    let command = &request.command;
    if let Some(earlier) = &recalled.keyed {
        return (earlier.facts == *command)
            .then(|| Decision::Repeat(earlier.clone()))
            .ok_or(Refusal::KeyReused { entry: earlier.seq });
    }
    if (state.seq == 0) != matches!(command, Command::Begin { .. }) {
        return Err(Refusal::Conflict("a ledger is begun by its first entry, and only by that".into()));
    }
    let draft = match command {
        Command::Begin { timezone, policy, rules, .. } => {
            policy.check_sound()?;
            Some(versions::begin(timezone, rules.as_ref())?)
        }
        Command::Upgrade(rules) => Some(versions::upgrade(state, rules, now)?),
        Command::SetOffsets(offsets) => versions::set_offsets(state, offsets, now)?,
        Command::SetPolicy { policy, from, .. } => records::set_policy(state, policy, *from, now)?,
        Command::OpenAccount(name, opening) => Some(accounts::open(state, name, opening, now)?),
        Command::ImportTree(tree) => accounts::import_tree(state, tree)?,
        Command::SeeTrees(seen) => clusters::see_trees(state, seen),
        Command::Grant(name, grant) => {
            requests::check_approves(state, grant.request, (name, grant.unit), false, now)?;
            Some(deposits::grant(state, name, grant, now)?)
        }
        Command::Purchase(name, purchase) => {
            requests::check_approves(state, purchase.request, (name, purchase.unit), true, now)?;
            Some(deposits::purchase(state, name, purchase, now)?)
        }
        Command::Extend(name, order) => Some(extensions::extend(state, name, order, now)?),
        Command::AddHardware(name, nodes) => Some(register::add(state, name, nodes, now)?),
        Command::RemoveHardware(asset, order) => Some(register::remove(state, asset, order, now)?),
        Command::SellStorage(name, sale) => Some(register::sell_storage(state, name, sale, now)?),
        Command::Refund(order) => corrections::refund(state, &recalled.job, order, now)?,
        Command::Transfer(from, order) => Some(corrections::transfer(state, from, order, now)?),
        Command::SetBilling(name, order) => billing::set_billing(state, name, order)?,
        Command::Charge(name, order) => Some(billing::charge(state, name, order, now)?),
        Command::StopCharge(entry, stop) => billing::stop_charge(state, *entry, stop.at, now)?,
        Command::ReadMeters { readings, .. } => billing::read_meters(state, readings, now)?,
        Command::Pay(number, order) | Command::WriteOff(number, order) => {
            let invoices = recalled.invoices.as_deref().map_or(&[][..], Vec::as_slice);
            Some(billing::pay(state, invoices, (*number, order, matches!(command, Command::WriteOff(..))), now)?)
        }
        Command::Reverse { entry, .. } => Some(corrections::reverse(state, *entry)?),
        Command::Amend(name, amendment) => lifecycle::amend(state, name, &amendment.change, now)?,
        Command::Close(name, closure) => Some(lifecycle::close(state, name, closure, now)?),
        Command::Reopen { account, .. } => Some(lifecycle::reopen(state, account)?),
        Command::Rename(from, order) => Some(lifecycle::rename(state, from, order, now)?),
        Command::Merge(from, order) => Some(lifecycle::merge(state, from, order, now)?),
        Command::MoveIn(order) => moving_in::move_in(state, order, now)?,
        Command::Reprice { run, .. } => runs::reprice(state, &recalled.job, *run, now),
        Command::Settle { account, through } => deposits::settle(state, recalled, account, *through, now)?,
        Command::Report(report) => match runs::loses(state, &recalled.job, report, now)? {
            Some(decision) => return Ok(decision),
            None => Some(runs::report(state, &recalled.job, report, now)),
        },
        Command::Release { .. } => runs::release(state, &recalled.job, now),
        Command::Vanish { run, .. } => runs::vanish(state, &recalled.job, *run, now),
        Command::Sweep { cluster, swept } => records::sweep(state, cluster, *swept, now)?,
        Command::Withdraw(repetition) => runs::withdraw(state, &recalled.job, repetition.run),
        Command::MoveCharge { run, to, .. } => runs::move_charge(state, &recalled.job, *run, to, now)?,
        Command::Cover { cluster, covered } => clusters::cover(state, cluster, *covered, now)?,
        Command::SetAgent { cluster, settings } => clusters::set_agent(state, cluster, settings)?,
        Command::RetireCluster { cluster, .. } => clusters::retire(state, cluster)?,
        Command::JoinClusters { from, to, .. } => clusters::join(state, from, to)?,
        Command::RenameUser { from, to, .. } => people::rename_user(state, from, to)?,
        Command::ConfirmDate(day) => Some(records::confirm_date(state, *day, now)?),
        Command::CloseMonth { month, overriding } => months::close(state, *month, overriding.is_some(), now)?,
        Command::Reject(_) => recalled.rejection.is_none().then(|| Draft::plain(EntryKind::Rejection)),
        Command::Resolve { rejection, .. } => records::resolve(rejection, recalled)?,
        Command::Advance => records::advance(state, request.source.as_ref()),
        Command::Gap { .. } => Some(Draft::plain(EntryKind::Gap)),
        Command::CreateToken { name, expires_at, .. } => {
            Some(people::create_token(state, name, None, *expires_at, now)?)
        }
        Command::CreatePersonalToken { name, user, expires_at, .. } => {
            Some(people::create_personal_token(state, name, user, *expires_at, now)?)
        }
        Command::RevokeToken { name, user } => people::revoke_token(state, name, user.as_ref())?,
        Command::Appoint { user, role, .. } => people::appoint(state, user, role, now)?,
        Command::Dismiss { user, role, .. } => Some(people::dismiss(state, user, role)?),
        Command::CreateProject(new) => Some(projects::create(state, new, now)?),
        Command::ChangeProject(number, change) => projects::change(state, *number, change)?,
        Command::Ask { wish, .. } => Some(requests::ask(state, wish, now)?),
        Command::Answer { request, verdict, .. } => Some(requests::answer(state, *request, *verdict, now)?),
        Command::RotateKey { retired, key, .. } => Some(records::rotate_key(state, retired.as_ref(), key)?),
        Command::Promote { .. } => Some(Draft::plain(EntryKind::Promotion)),
    };
    let Some(Draft { kind, effective_at, effect, postings }) = draft else { return Ok(Decision::Nothing) };
    Ok(Decision::Append(Entry {
        v: version_of(state, command),
        seq: state.seq + 1,
        kind,
        recorded_at: now,
        effective_at: effective_at.unwrap_or(now),
        actor: request.actor.clone(),
        source: request.source.clone(),
        facts: command.clone(),
        effect,
        postings,
    }))
}

/// Decides a stored entry's request again, by the rules of its time. It is right if this gives the same.
pub fn decide_again(
    state: &State,
    recalled: &Recalled,
    request: &Request,
    stored: &Entry,
) -> Result<Decision, Refusal> {
    let mut decision = decide(state, recalled, request, stored.recorded_at)?;
    if let Decision::Append(expected) = &mut decision
        && expected.v == v1::VERSION
    {
        v1::keep_wording(expected, stored);
    }
    Ok(decision)
}

/// The entry that brings a version in is the first to bear it.
fn version_of(state: &State, command: &Command) -> u8 {
    if let Command::Begin { rules: Some(rules), .. } | Command::Upgrade(rules) = command {
        rules.version
    } else {
        state.version.max(v1::VERSION)
    }
}

/// The day that a command is dated: today, unless it names another.
fn dated(state: &State, given: Option<Day>, now: Instant) -> Day {
    given.unwrap_or_else(|| state.today(now))
}

/// For a command that posts at once.
fn not_ahead(state: &State, given: Option<Day>, now: Instant) -> Result<Day, Refusal> {
    let day = dated(state, given, now);
    if day > state.today(now) {
        Err(Refusal::field("at", format!("{day} is ahead of today; give today or earlier")))
    } else {
        Ok(day)
    }
}
