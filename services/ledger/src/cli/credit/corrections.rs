use clap::Args;
use hourbook_api::{
    self as api, AccountChange, CreditMoved, MoveOrder, Operation, Recorded, RefundOrder, RepriceOrder, Reversal,
    RunsChanged,
};
use hourbook_rules::credit::lots::LotId;
use hourbook_types::{AccountName, Day, JobId, Label, Su, Text, Unit, policy::LotKind};

use super::balances::LOT_COLUMNS;
use crate::cli::{
    Done, Session,
    output::{columns, show, show_items, su, table, warn},
    periods::NamedPeriod,
};

/// What every correction takes.
#[derive(Args)]
pub struct Why {
    /// Why, for the journal
    #[arg(long)]
    pub reason: Text,
}

/// Nothing in a dry run.
pub fn entry_words(recorded: &Recorded) -> String {
    recorded.entry.map_or(String::new(), |entry| format!("Entry {entry}."))
}

/// `done` says what the entry does, given the lots that it concerns.
pub fn move_credit(
    session: &Session,
    operation: impl Operation<Output = CreditMoved>,
    done: impl FnOnce(&CreditMoved) -> String,
) -> Done {
    let moved = session.client.call(operation)?;
    warn(&moved.warnings);
    show(session.output, &moved, || {
        let accounts = moved
            .accounts
            .iter()
            .map(|one| format!("{} has {} {} available.\n", one.account, su(one.available), one.unit));
        format!("{}\n{}{}", done(&moved), accounts.collect::<String>(), entry_words(&moved.recorded))
    })
}

fn change_runs(session: &Session, operation: impl Operation<Output = RunsChanged>, verb: &str) -> Done {
    columns!(COLUMNS for AccountChange: account, runs: Count, change "GAINS SU": Su);
    let changed = session.client.call(operation)?;
    warn(&changed.warnings);
    show_items(session.output, &changed, (&changed.items, COLUMNS), |accounts| {
        let sums = if changed.by_unit.is_empty() { &[(Unit::SU, changed.change)].into() } else { &changed.by_unit };
        let has_changes = sums.values().any(|change| !change.is_zero());
        let each = sums.iter().filter(|(_, change)| !(has_changes && change.is_zero())).map(|(unit, change)| {
            format!("{} {} {unit}", if *change < Su::ZERO { "lose" } else { "gain" }, su(*change.max(&-*change)))
        });
        let each = Vec::from_iter(each).join(" and ");
        format!("{accounts}Runs {verb}: {}. The accounts {each} in all.", changed.runs)
    })
}

/// Have another account pay for a job that was sent to the wrong one; later reports of it do not move it back
#[derive(Args)]
#[command(after_help = "It is priced as if it had been sent there, and its usage and refunds go with it.

Example:
  hourbook move-charge 4401 tidal-lab --reason 'ticket 812'")]
pub struct MoveCharge {
    /// One job with its requeued runs, or a whole array
    #[arg(value_name = "JOBID")]
    job: JobId,
    /// The account that pays
    name: AccountName,
    /// Where Slurm has used the id again: only the job that this account pays for now
    #[arg(long, short = 'A', value_name = "NAME")]
    account: Option<AccountName>,
    /// Only the job on this cluster
    #[arg(long)]
    cluster: Option<Label>,
    /// Only the runs that started on this day
    #[arg(long, value_name = "DATE")]
    started: Option<Day>,
    /// Why, for the journal
    #[arg(long, default_value = "it was sent to the wrong account")]
    reason: Text,
}

impl MoveCharge {
    pub fn run(self, session: &Session) -> Done {
        let Self { job, name: to, account, cluster, started, reason } = self;
        change_runs(
            session,
            api::MoveCharge { job, order: MoveOrder { to, account, cluster, started, reason } },
            "moved",
        )
    }
}

/// Give back what a job cost, or all that a node failure or an outage hit; usage stays as it was
#[derive(Args)]
#[command(after_help = "Example:
  hourbook refund 4401 --reason 'ticket 812'
  hourbook refund --nodes 'n[01-04]' --from 2026-03-01T08:00 --to 2026-03-01T14:00 --reason 'cooling' --dry-run")]
pub struct Refund {
    /// One job with its requeued runs, or a whole array
    #[arg(value_name = "JOBID", required_unless_present_any = ["from", "period"])]
    job: Option<JobId>,
    /// Only so much of one run's charge [default: all of it]
    #[arg(long, value_name = "SU", requires = "job")]
    amount: Option<Su>,
    /// Runs that were going on at or after this day or time
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Runs that had started before this day or time
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    #[command(flatten)]
    period: NamedPeriod,
    /// Only runs on any of these nodes
    #[arg(long, value_name = "LIST", visible_alias = "node")]
    nodes: Option<Text>,
    /// Only runs that ended so, such as NODE_FAIL
    #[arg(long)]
    state: Option<Text>,
    /// Only this account's runs
    #[arg(long, short = 'A', value_name = "NAME")]
    account: Option<AccountName>,
    /// Only runs on this cluster
    #[arg(long)]
    cluster: Option<Label>,
    /// Only runs on this partition
    #[arg(long, short)]
    partition: Option<Text>,
    /// The credit's first day [default: today]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    #[command(flatten)]
    why: Why,
}

impl Refund {
    pub fn run(self, session: &Session) -> Done {
        let Self { job, amount, from, to, period, nodes, state, account, cluster, partition, at, why } = self;
        let (first, end) = period.or(session, None, None)?;
        let [from, to] = [(from, first), (to, end)].map(|(time, day)| time.or(day.map(|day| day.to_string())));
        let reason = why.reason.clone();
        let order = RefundOrder { job, from, to, nodes, state, account, cluster, partition, amount, at, reason };
        change_runs(session, api::RefundRuns { order }, "refunded")
    }
}

/// Price runs again after a backdated policy, and book those that had no price
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook reprice --from 2026-01-01 --reason 'the GPU rate was wrong' --dry-run")]
pub struct Reprice {
    /// Only book runs that have no price yet
    #[arg(long)]
    unpriced: bool,
    /// The first day whose runs count
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,
    /// The first day whose runs no longer count
    #[arg(long, value_name = "DATE")]
    to: Option<Day>,
    #[command(flatten)]
    period: NamedPeriod,
    /// Only this account's runs
    #[arg(long, short = 'A', value_name = "NAME")]
    account: Option<AccountName>,
    #[command(flatten)]
    why: Why,
}

impl Reprice {
    pub fn run(self, session: &Session) -> Done {
        let Self { unpriced, from, to, period, account, why } = self;
        let (from, to) = period.or(session, from, to)?;
        let order = RepriceOrder { unpriced, from, to, account, reason: why.reason.clone() };
        change_runs(session, api::RepriceRuns { order }, "repriced")
    }
}

/// Move credit to another account; it keeps its kind, price and expiry
#[derive(Args)]
#[command(
    after_help = "Example:\n  hourbook transfer kelp-lab tidal-lab 5000 --kind purchased --reason 'joint project'"
)]
pub struct Transfer {
    /// The account that gives
    from: AccountName,
    /// The account that receives
    to: AccountName,
    /// How many service units, taken in the order they would be spent
    #[arg(value_name = "SU", allow_negative_numbers = true, required_unless_present = "all")]
    amount: Option<Su>,
    /// All that is left
    #[arg(long, conflicts_with = "amount")]
    all: bool,
    /// Which credit, such as gpu-hour [default: the policy's first]
    #[arg(long)]
    unit: Option<Unit>,
    /// Only granted, converted or purchased credit
    #[arg(long)]
    kind: Option<LotKind>,
    /// Only this lot, as `hourbook balance` lists it
    #[arg(long)]
    lot: Option<LotId>,
    /// The day it moves [default: today]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    #[command(flatten)]
    why: Why,
}

impl Transfer {
    pub fn run(self, session: &Session) -> Done {
        let Self { from, to, amount, unit, kind, lot, at, why, .. } = self;
        let order =
            hourbook_rules::Transfer { to: to.clone(), amount, unit, lot, kind, at, reason: why.reason.clone() };
        move_credit(session, api::TransferCredit { name: from.clone(), order }, |moved| {
            format!("From {from} to {to}:\n{}\n", table(LOT_COLUMNS, &moved.lots))
        })
    }
}

/// Take back a grant, purchase, extension, refund, hardware, storage, charge, payment or write-off made by mistake
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook reverse 57 --reason 'one zero too many'")]
pub struct Reverse {
    /// Its entry, as `hourbook entries` lists it
    entry: u64,
    #[command(flatten)]
    why: Why,
}

impl Reverse {
    pub fn run(self, session: &Session) -> Done {
        let Self { entry: seq, why } = self;
        let reversal = Reversal { reason: why.reason.clone() };
        move_credit(session, api::ReverseEntry { seq, reversal }, |_| format!("Entry {seq} no longer counts."))
    }
}
