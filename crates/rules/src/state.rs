//! All that deciding needs, apart from the history of single runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_types::{
    AccountName, Appointment, Asked, Calendar, Day, Digest, Instant, Label, MAX_AHEAD_SECONDS, MAX_TREE_DEPTH, Project,
    RequestKind, Swept, Text, Token, Unit,
    policy::{Meter, Timeline},
};
use uuid::Uuid;

use crate::{
    billing::receivables::Payment, clusters::Cluster, command::Position, credit::account::Account, entry::Entry,
    months::Months, refusal::Refusal, runs::Status, v1,
};

/// Cheap to copy: a copy shares every account with the original until one of them changes it.
#[derive(Debug, Default, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct State {
    /// The last entry applied.
    pub seq: u64,
    pub ledger: Uuid,
    /// The version of the rules that decides the next entry.
    pub version: u8,
    /// The latest time at which an entry was recorded, which is not the last one's if the clock has gone back.
    pub latest_recorded_at: Option<Instant>,
    pub calendar: Calendar,
    pub policies: Timeline,
    pub accounts: BTreeMap<AccountName, Arc<Account>>,
    /// The old names of renamed and merged accounts, each with the present one.
    pub aliases: Arc<BTreeMap<AccountName, AccountName>>,
    /// By their hashes.
    pub tokens: Arc<BTreeMap<Digest, Token>>,
    /// By login.
    pub roles: Arc<BTreeMap<Text, BTreeSet<Appointment>>>,
    /// Old logins, and those that were given with capitals: each in lower case, with the one that the ledger uses.
    pub logins: Arc<BTreeMap<Text, Text>>,
    pub projects: Arc<BTreeMap<u32, Arc<Project>>>,
    /// By the entry that made each.
    pub requests: Arc<BTreeMap<u64, Asked>>,
    /// The keys that verify checkpoints, by the entry from which each signed. Empty until the first is replaced.
    pub keys: BTreeMap<u64, Text>,
    /// The entries with which a new writer took over.
    pub promotions: BTreeSet<u64>,
    /// The last message taken from each topic and partition.
    pub positions: BTreeMap<(Text, i32), Position>,
    /// Every one that a run, a tree or an agent has named.
    pub clusters: BTreeMap<Label, Arc<Cluster>>,
    /// The other names of joined clusters, each with the one that stays.
    pub cluster_aliases: Arc<BTreeMap<Label, Label>>,
    /// By cluster, apart from retired ones.
    pub sweeps: BTreeMap<Label, Swept>,
    pub runs: BTreeMap<Status, u64>,
    pub months: Months,
    /// Every meter that has been read, in the order of their first readings.
    pub meters: Vec<Label>,
    /// By invoice and entry, less those that were reversed.
    pub payments: Arc<BTreeMap<(u64, u64), Payment>>,
    /// So that a bank's statement does not bring them back.
    pub reversed_payments: Arc<BTreeMap<(u64, u64), Payment>>,
    pub open_rejections: u64,
    pub gaps: u64,
}

impl State {
    pub fn today(&self, now: Instant) -> Day {
        self.calendar.day_of(now)
    }

    /// `now`, unless the clock has gone back.
    pub fn latest_time(&self, now: Instant) -> Instant {
        self.latest_recorded_at.map_or(now, |latest| latest.max(now))
    }

    /// The time before which the offsets may have given a run its day.
    pub fn offsets_fixed_until(&self, now: Instant) -> Instant {
        self.latest_time(now).plus_seconds(MAX_AHEAD_SECONDS + 1).min(self.calendar.offsets.until)
    }

    /// Its effective day or, if that month was closed before it came, the first day that was open.
    pub fn booking_day(&self, entry: &Entry) -> Day {
        self.months.booking_day(entry.seq, self.calendar.day_of(entry.effective_at))
    }

    pub fn account(&self, name: &AccountName) -> Result<&Account, Refusal> {
        self.accounts.get(name).map(Arc::as_ref).ok_or_else(|| {
            if let Some(present) = self.aliases.get(name) {
                return Refusal::FormerName { name: name.clone(), present: present.clone() };
            }
            let distances =
                self.accounts.keys().map(|known| (strsim::osa_distance(known.as_str(), name.as_str()), known));
            let similar = distances.min().filter(|(distance, _)| *distance <= 2).map(|(_, known)| known.clone());
            Refusal::UnknownAccount { name: name.clone(), similar }
        })
    }

    /// The present name of an account that Slurm may still know by an old one.
    pub fn resolve<'a>(&'a self, name: &'a AccountName) -> &'a AccountName {
        self.aliases.get(name).unwrap_or(name)
    }

    /// An account's present name and all its old ones.
    pub fn names_of<'a>(&'a self, name: &'a AccountName) -> impl Iterator<Item = &'a AccountName> {
        self.aliases.iter().filter(move |(_, present)| *present == name).map(|(old, _)| old).chain([name])
    }

    /// `None` only for `root`.
    pub fn parent_of(&self, name: &AccountName) -> Option<&AccountName> {
        static ROOT: AccountName = AccountName::ROOT;
        let given = self.accounts.get(name).and_then(|account| account.branch.as_ref()?.parent.as_ref());
        (*name != ROOT).then(|| given.map_or(&ROOT, |parent| self.resolve(parent)))
    }

    /// The account, its parent and so on up to `root`. It ends even where a forged journal made a loop.
    pub fn ancestry<'a>(&'a self, name: &'a AccountName) -> impl Iterator<Item = &'a AccountName> {
        std::iter::successors(Some(name), |name| self.parent_of(name)).take(MAX_TREE_DEPTH + 1)
    }

    /// Whether `name` is `top` or lies below it.
    pub fn is_within(&self, name: &AccountName, top: &AccountName) -> bool {
        self.ancestry(name).any(|ancestor| ancestor == top)
    }

    pub fn project(&self, number: u32) -> Result<&Project, Refusal> {
        self.projects.get(&number).map(Arc::as_ref).ok_or_else(|| Refusal::no_project(number))
    }

    pub fn project_of(&self, account: &AccountName) -> Option<u32> {
        self.accounts.get(self.resolve(account))?.terms.project
    }

    pub fn cluster(&self, name: &Label) -> Result<&Cluster, Refusal> {
        let unknown = || Refusal::Unknown(format!("there is no cluster {name}; `hourbook cluster list` shows them"));
        self.clusters.get(name).map(Arc::as_ref).ok_or_else(unknown)
    }

    /// As the policy of that day has it, or else the first later one that does.
    pub fn meter(&self, name: &Label, day: Day) -> Result<&Meter, Refusal> {
        let later =
            self.policies.versions().iter().filter(|version| version.from > day).map(|version| &*version.policy);
        let policies = [self.policies.on(day)].into_iter().chain(later);
        policies.clone().find_map(|policy| policy.meters.get(name)).ok_or_else(|| {
            let known = BTreeSet::from_iter(policies.flat_map(|policy| policy.meters.keys()).map(Label::as_str));
            let known = Vec::from_iter(known).join(", ");
            Refusal::Unknown(format!("the policy has no meter {name}; it has [{known}], and [meters.NAME] adds one"))
        })
    }

    /// The one that was given, as its policy spells it, or else the first of that day's policy.
    pub fn unit(&self, given: Option<Unit>, day: Day) -> Result<Unit, Refusal> {
        let (Some(given), units) = (given, self.policies.units()) else {
            return Ok(self.policies.on(day).first_unit());
        };
        units.iter().copied().find(|known| *known == given).ok_or_else(|| {
            let known = Vec::from_iter(units.iter().map(Unit::as_str)).join(", ");
            Refusal::field("unit", format!("the policy has no unit {given}; give one of [{known}]"))
        })
    }

    /// For an answer's `unit`, which a ledger that knows only SU leaves out.
    pub fn shown(&self, unit: Unit) -> Option<Unit> {
        self.policies.has_named_units(self.seq).then_some(unit)
    }

    /// Those of that day's policy, and then any older one that the account has dealt in.
    pub fn units_of(&self, account: &Account, day: Day) -> Vec<Unit> {
        let mut units = self.policies.on(day).units();
        let others = self.policies.units().iter().filter(|unit| !units.contains(unit) && account.deals_in(**unit));
        units.extend(Vec::from_iter(others));
        units
    }

    /// The name that stays, of a cluster that has had several.
    pub fn cluster_named<'a>(&'a self, name: &'a Label) -> &'a Label {
        self.cluster_aliases.get(name).unwrap_or(name)
    }

    /// Whether sweeps and imported dumps have together given all of a cluster's runs in that time.
    pub fn has_all_runs(&self, cluster: &Label, time: Swept) -> bool {
        let covered = self.clusters.get(cluster).into_iter().flat_map(|cluster| &cluster.covered);
        let mut known =
            Vec::from_iter(covered.chain(self.sweeps.get(cluster)).filter(|known| known.through >= time.from));
        known.sort_by_key(|known| known.from);
        let whole = known.into_iter().copied().reduce(Swept::joined);
        whole.is_some_and(|whole| whole.from <= time.from && time.through <= whole.through)
    }

    pub fn project_asking(&self, wish: &RequestKind) -> Option<u32> {
        match wish {
            RequestKind::Resource { project, .. } | RequestKind::Renewal { project } => Some(*project),
            _ => self.project_of(wish.account()?),
        }
    }

    pub fn request(&self, number: u64) -> Result<&Asked, Refusal> {
        self.requests.get(&number).ok_or_else(|| Refusal::no_request(number))
    }

    /// The hashes of the tokens of that name and, from version 2, of all that were made with them.
    pub fn tokens_ended_with(&self, name: &Label, user: Option<&Text>) -> BTreeSet<Digest> {
        let mut by_age = Vec::from_iter(self.tokens.iter());
        by_age.sort_by_key(|(_, token)| token.seq);
        let mut ended = BTreeSet::new();
        for (hash, token) in by_age {
            let is_heir = self.version != v1::VERSION && token.made_with.is_some_and(|maker| ended.contains(&maker));
            ended.extend((is_heir || token.is_called(name, user)).then_some(*hash));
        }
        ended
    }

    pub fn roles_of(&self, user: &Text) -> impl Iterator<Item = &Appointment> {
        self.roles.get(user).into_iter().flatten()
    }

    /// Why no job may start on an account that day: it was frozen by hand, or its project has ended.
    pub fn why_frozen(&self, account: &Account, day: Day) -> Option<Text> {
        account.terms.frozen.clone().or_else(|| {
            let last = self.projects.get(&account.terms.project?)?.ends.filter(|last| *last < day)?;
            Some(Text::fitted(&format!("its project ended on {last} and needs a renewal")))
        })
    }

    /// Names the writer of an entry: by the promotion with which it took over, or 0 for the first writer.
    pub fn term_of(&self, seq: u64) -> u64 {
        self.promotions.range(..=seq).next_back().copied().unwrap_or(0)
    }

    pub fn count_of(&self, status: Status) -> u64 {
        self.runs.get(&status).copied().unwrap_or(0)
    }
}

/// The school and department in an account's ancestry: the first and second levels of the tree on the way down to it.
pub fn unit_of<'a>(
    ancestry: impl Iterator<Item = &'a AccountName>,
) -> (Option<&'a AccountName>, Option<&'a AccountName>) {
    ancestry.filter(|name| **name != AccountName::ROOT).fold((None, None), |(below, _), name| (Some(name), below))
}
