//! What the ledger keeps of one account. It grows with days and deposits, not with runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{
    AccountName, Branch, Day, Label, Policy, RunKey, RunRecord, Shares, Su, Text, Unit,
    policy::{Kind, Timeline, UsagePrice},
    words,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::billing::{fees::Fee, meters::Readings, payers::Billing};
use crate::clusters::{Provenance, Stated};
use crate::credit::{
    charges::Charges,
    hardware::{Stake, Storage},
    holds::Hold,
    lots::{Deposit, Expiry, Extension, Lot, LotEvent, LotId, Movement, Origin},
    moving_in::MovedIn,
};

/// Of accounts with a cycle that are merged into one. It bounds how deep the fold recurses.
pub(crate) const MAX_FAMILY: usize = 64;

#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Account {
    /// Absent while only runs have named the account, which flags it.
    pub branch: Option<Branch>,
    pub provenance: Provenance,
    /// Absent until it is opened. Its periods count from then.
    pub registration: Option<Registration>,
    pub moved_in: Option<MovedIn>,
    pub closing: Option<Closing>,
    pub terms: Terms,
    /// This and the next five are by the entry that made each.
    pub deposits: BTreeMap<u64, Deposit>,
    pub extensions: BTreeMap<u64, Extension>,
    pub hardware: BTreeMap<u64, Stake>,
    pub storage: BTreeMap<u64, Storage>,
    pub refunds: BTreeMap<u64, Refund>,
    pub fees: BTreeMap<u64, Fee>,
    pub meters: BTreeMap<Label, Readings>,
    /// Who pays, by the first day of each arrangement.
    pub billing: BTreeMap<Day, Billing>,
    /// Lots that transfers brought, each from its first day here.
    pub received: Vec<Lot>,
    /// What transfers took away.
    pub withdrawals: Vec<Withdrawal>,
    /// Accounts that had a cycle of their own until they were merged into this one.
    pub merged: Vec<Merged>,
    pub charges: Charges,
    /// By the entry that made each, and its run.
    pub holds: BTreeMap<(u64, RunKey), Hold>,
    /// What the journal holds for each arrival and lapse, those of merged accounts included.
    pub posted: BTreeMap<Movement, Posted>,
}

impl Account {
    /// The account and all that were merged into it.
    pub fn family(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.merged.iter().flat_map(|merged| merged.account.family())).collect()
    }

    pub(crate) fn change_family(&mut self, change: &mut impl FnMut(&mut Self)) {
        change(self);
        self.merged.iter_mut().for_each(|merged| merged.account.change_family(change));
    }

    /// A run that an account started before it was merged still draws on the credit that it had then.
    pub(crate) fn payer_of(&mut self, name: &AccountName, day: Day) -> &mut Self {
        match self.merged.iter().position(|merged| merged.stood_alone(name, day)) {
            Some(place) => self.merged[place].account.payer_of(name, day),
            None => self,
        }
    }

    /// The merged account that `payer_of` leads to, if it leads to one.
    pub(crate) fn merged_on(&self, name: &AccountName, day: Day) -> Option<&Merged> {
        let merged = self.merged.iter().find(|merged| merged.stood_alone(name, day))?;
        merged.account.merged_on(name, day).or(Some(merged))
    }

    /// The first day on which a deposit, refund, transfer or merge changed its credit.
    pub(crate) fn first_dealing(&self) -> Option<Day> {
        let deposits = self.deposits.values().map(|deposit| deposit.starts);
        let refunds = self.refunds.values().map(|refund| refund.day);
        let transfers =
            self.received.iter().map(|lot| lot.starts).chain(self.withdrawals.iter().map(|taken| taken.day));
        deposits.chain(refunds).chain(transfers).chain(self.merged.iter().map(|merged| merged.day)).min()
    }

    /// The account that this entry merged into it, or else itself.
    pub fn member(&self, merge: Option<u64>) -> &Self {
        let is_it = |merged: &&Merged| Some(merged.seq) == merge;
        let found = merge.and_then(|_| self.family().into_iter().find_map(|member| member.merged.iter().find(is_it)));
        found.map_or(self, |merged| &merged.account)
    }

    /// Use before this day is history: it came before both the ledger and the account's first credit.
    pub fn history_ends(&self, timeline: &Timeline) -> Day {
        let deposits = self.deposits.values().map(|deposit| deposit.starts);
        let passed = self.received.iter().map(|lot| lot.starts).chain(self.merged.iter().map(|merged| merged.day));
        let opened = self.registration.iter().map(|it| it.opened).chain(self.moved_in.iter().map(|moved| moved.day));
        deposits.chain(passed).chain(opened).fold(timeline.made, Day::min)
    }

    /// Of those days, the ones on which its meters and charges by hand count: from moving in, until it is closed.
    pub fn days_in_use(&self, days: Range<Day>) -> Range<Day> {
        let end = self.closing.map_or(Day::LAST, |closing| closing.day.plus_days(1));
        self.moved_in.as_ref().map_or(Day::FIRST, |moved| moved.day).max(days.start)..end.min(days.end)
    }

    /// Absent until it is opened.
    pub fn kind<'a>(&self, policy: &'a Policy) -> Option<&'a Kind> {
        policy.kind(self.registration.as_ref()?.kind.as_ref())
    }

    /// What its kind is given in one unit.
    pub fn allowance<'a>(&self, policy: &'a Policy, unit: Unit) -> Option<&'a Kind> {
        policy.allowance(self.kind(policy), unit)
    }

    /// One that was never opened is billed as the default kind is.
    pub fn usage_price<'a>(&self, timeline: &'a Timeline, unit: Unit, day: Day) -> Option<UsagePrice<'a>> {
        let policy = timeline.prices_on(day);
        policy.usage_price(policy.kind(self.registration.as_ref().and_then(|it| it.kind.as_ref())), unit)
    }

    /// The day that each extended lot now lapses on.
    pub fn extended(&self, unit: Unit) -> BTreeMap<LotId, Day> {
        let its = self.extensions.values().filter(|extension| extension.unit == unit);
        its.flat_map(|extension| extension.lots.iter().map(|lot| (*lot, extension.until))).collect()
    }

    /// The day that the grant for each period of that entry stops on, if it does.
    pub fn award_ends(&self, seq: u64) -> Option<Day> {
        let deposit = self.deposits.get(&seq)?;
        let given = if let Expiry::On(day) = deposit.expiry { Some(day) } else { None };
        self.extended(deposit.unit).remove(&Origin::Entry(seq).into()).or(given)
    }

    /// Whether it has had any credit or use in that unit.
    pub fn deals_in(&self, unit: Unit) -> bool {
        self.posted.keys().any(|movement| movement.unit == unit)
            || self.holds.values().any(|hold| hold.unit == unit && !hold.amount.is_zero())
            || self.family().into_iter().any(|member| {
                !member.charges.of(unit).is_empty()
                    || member.deposits.values().any(|deposit| deposit.unit == unit)
                    || member.received.iter().any(|lot| lot.unit == unit)
            })
    }

    pub fn billing_on(&self, day: Day) -> Option<&Billing> {
        self.billing.range(..=day).next_back().map(|(_, billing)| billing)
    }

    /// The sum of its postings in one unit.
    pub fn posted_balance(&self, unit: Unit) -> Su {
        let signed = |(movement, posted): (&Movement, &Posted)| {
            if movement.event.is_gain() { posted.total } else { -posted.total }
        };
        let unsettled = self.family().into_iter().map(|account| {
            account.received.iter().filter(|lot| lot.unit == unit).map(|lot| lot.amount).sum::<Su>()
                - account.withdrawals.iter().filter(|taken| taken.unit == unit).map(|taken| taken.amount).sum()
                - account.charges.of(unit).days().map(|(_, amount)| amount).sum()
        });
        self.posted.iter().filter(|(movement, _)| movement.unit == unit).map(signed).chain(unsettled).sum()
    }

    /// What has been refunded of a run's charge.
    pub fn refunded(&self, run: &RunRecord) -> Su {
        self.refunds_of(&run.cluster, run.key()).map(|(_, refund)| refund.amount).sum()
    }

    /// Those that are not reversed, each with its entry.
    pub fn refunds_of(&self, cluster: &Label, run: RunKey) -> impl Iterator<Item = (&u64, &Refund)> {
        let refunds = self.family().into_iter().flat_map(|member| &member.refunds);
        refunds.filter(move |(_, refund)| refund.run == run && refund.cluster == *cluster)
    }

    /// For runs, with those of the accounts that were merged into it.
    pub fn charged(&self, unit: Unit, days: Range<Day>) -> Su {
        self.family().iter().map(|member| member.charges.of(unit).within(days.clone())).sum()
    }

    pub fn is_closed(&self, day: Day) -> bool {
        self.closing.is_some_and(|closing| closing.day <= day)
    }

    /// Whether credit was ever given to it, or is to be.
    pub fn is_funded(&self) -> bool {
        self.family().into_iter().any(|member| {
            !(member.deposits.is_empty() && member.received.is_empty())
                || member.posted.keys().any(|movement| movement.event == LotEvent::Arrival)
                || member.moved_in.is_some()
        })
    }

    /// Whether only its members and its owner may use it. One that never had members is open to anyone.
    pub fn is_members_only(&self) -> bool {
        self.provenance.has_lost_members || !self.terms.removed_members.is_empty() || !self.members().is_empty()
    }

    /// Those of the imported tree and those added by hand.
    pub fn members(&self) -> BTreeSet<&Text> {
        self.branch.iter().flat_map(|branch| branch.users.keys()).chain(self.terms.members.keys()).collect()
    }

    /// A member, or the owner.
    pub fn admits(&self, user: &Text) -> bool {
        self.terms.owner.as_ref() == Some(user)
            || self.terms.members.contains_key(user)
            || self.branch.as_ref().is_some_and(|branch| branch.users.contains_key(user))
    }

    /// Whether they were removed in the ledger, and have not been added since.
    pub fn has_removed(&self, user: &Text) -> bool {
        self.terms.removed_members.contains(user) && !self.admits(user)
    }

    /// Whether the ledger made them a member, and not a cluster.
    pub(crate) fn has_invited(&self, user: &Text) -> bool {
        let is_in_branch = self.branch.as_ref().is_some_and(|branch| branch.users.contains_key(user));
        self.provenance.invited.contains(user) || self.admits(user) && !is_in_branch
    }

    pub(crate) fn names_login(&self, user: &Text) -> bool {
        self.admits(user) || self.terms.removed_members.contains(user) || self.provenance.former_caps.contains_key(user)
    }

    /// Gives the caps that they had.
    pub(crate) fn forget_member(&mut self, user: &Text) -> Option<MemberCaps> {
        self.branch.iter_mut().for_each(|branch| _ = branch.users.remove(user));
        self.provenance.invited.remove(user);
        self.provenance.deleted.retain(|(_, deleted)| deleted != user);
        self.terms.members.remove(user).filter(|caps| !caps.is_empty())
    }

    pub(crate) fn remove_member(&mut self, user: &Text) {
        self.forget_member(user);
        self.terms.removed_members.insert(user.clone());
    }

    pub(crate) fn state_parent(&mut self, parent: &AccountName) {
        self.branch.get_or_insert_default().parent = Some(parent.clone()).filter(|parent| *parent != AccountName::ROOT);
        self.provenance.parent = Some(Stated::new(parent.clone()));
    }

    pub(crate) fn state_shares(&mut self, shares: Shares) {
        self.branch.get_or_insert_default().shares = shares;
        self.provenance.shares = Some(Stated::new(shares));
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Label>,
    pub opened: Day,
}

/// Who may use an account. None of it changes a charge, since a job that has run must be paid for.
#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Terms {
    pub owner: Option<Text>,
    /// Of a school or department whose name has more than Slurm takes.
    pub title: Option<Text>,
    pub project: Option<u32>,
    /// Why no job may start.
    pub frozen: Option<Text>,
    pub members: BTreeMap<Text, MemberCaps>,
    /// All who were ever removed. Once there is one, an empty list of members no longer lets everyone in.
    pub removed_members: BTreeSet<Text>,
    /// Each QOS that needs approval and has it.
    pub approved_qos: BTreeSet<Label>,
}

/// By unit, the most that a member may be charged in a period, or in all if the account has no cycle.
pub type MemberCaps = BTreeMap<Unit, Su>;

impl Terms {
    pub fn cap(&self, user: &str, unit: Unit) -> Option<Su> {
        self.members.get(user)?.get(&unit).copied()
    }

    pub fn has_caps(&self) -> bool {
        self.members.values().any(|caps| !caps.is_empty())
    }
}

words! {
    /// What becomes of purchased credit when its account closes.
    #[derive(JsonSchema, BorshSerialize, BorshDeserialize)]
    Fate { Forfeit = "forfeit", Repay = "repay" }
}

/// Every lot ends as this day does.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Closing {
    pub day: Day,
    pub purchased: Fate,
}

/// Credit that makes a run good.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Refund {
    pub cluster: Label,
    pub run: RunKey,
    /// The account that the run named.
    pub ran_as: AccountName,
    /// The day of the run's charge. Version 1 of the rules noted none, and refunded only in credit.
    pub ran_on: Option<Day>,
    pub day: Day,
    /// Absent for all of the charge, whatever that turns out to be.
    pub asked: Option<Su>,
    /// It follows a corrected charge, so that the refunds of a run never exceed it.
    pub amount: Su,
    pub unit: Unit,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Withdrawal {
    pub day: Day,
    pub lot: LotId,
    pub amount: Su,
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Merged {
    /// The entry that merged it, which marks its lots.
    pub seq: u64,
    /// Its lots and overdraft passed over as this day began.
    pub day: Day,
    /// Every name that led to it.
    pub names: BTreeSet<AccountName>,
    pub account: Account,
}

impl Merged {
    fn stood_alone(&self, name: &AccountName, day: Day) -> bool {
        day < self.day && self.names.contains(name)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Posted {
    pub total: Su,
    /// The last entry that changed it.
    pub seq: u64,
}
