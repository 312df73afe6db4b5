//! What each cluster has been offered of each account's credit, so that they are never offered more in all than there is.
//!
//! A cluster's claim is all that it could still come to cost: its room, its holds, and charges that are not booked yet. It is
//! on disk before a higher limit is answered, and falls only once the cluster has shown a lower one.

use std::collections::BTreeMap;

use hourbook_api::{Limits, WaitingJob};
use hourbook_engine::{Error, Folder, files, read_if_there};
use hourbook_reports::{
    controls::Controls,
    parts::{Outlet, Waiter, part, targets},
};
use hourbook_rules::{State, balance::holds, clusters::Area};
use hourbook_types::{AccountName, Instant, Label, Su, Text, Unit};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// A cluster is silent after so long, or after three of its own intervals.
const SILENCE_SECONDS: i64 = 300;

/// An account's credit in one unit or, with a user, what is left of their cap on it.
pub type Pool = (AccountName, Option<Text>, Unit);
pub type Amounts = BTreeMap<Pool, Su>;

pub struct Parts {
    folder: Folder,
    known: Mutex<Option<Stored>>,
}

#[derive(Default, Clone, Serialize, Deserialize)]
struct Stored {
    /// The writer that made these offers. Another may have made others since.
    term: u64,
    offers: BTreeMap<Label, Offer>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Offer {
    at: Instant,
    /// Since the one before.
    interval_seconds: i64,
    claims: Vec<(Pool, Su)>,
    /// What Slurm's counters would give back by decaying.
    decaying: Su,
    #[serde(skip)]
    waiting: Vec<WaitingJob>,
}

impl Offer {
    fn is_silent(&self, now: Instant) -> bool {
        now - self.at > SILENCE_SECONDS.max(3 * self.interval_seconds)
    }

    /// What is left of each claim beside the cluster's holds.
    fn rooms(&self, state: &State, cluster: &Label, now: Instant) -> Amounts {
        let mut rooms = Amounts::new();
        for ((account, user, unit), claim) in &self.claims {
            *rooms.entry(pool(state, account, user.as_ref(), *unit)).or_default() += *claim;
        }
        rooms.iter_mut().for_each(|(pool, room)| *room = (*room - held(state, cluster, pool, now)).max(Su::ZERO));
        rooms
    }
}

pub fn pool(state: &State, account: &AccountName, user: Option<&Text>, unit: Unit) -> Pool {
    (state.resolve(account).clone(), user.map(|login| state.person(login).into_owned()), unit)
}

fn held(state: &State, cluster: &Label, (account, user, unit): &Pool, now: Instant) -> Su {
    let all = state.accounts.get(account).into_iter().flat_map(|account| holds(state, account, None, now));
    let own =
        all.filter(|hold| state.cluster_named(&hold.cluster) == cluster && (user.is_none() || hold.user == *user));
    own.filter(|hold| hold.unit == *unit).map(|hold| hold.amount).sum()
}

/// The other clusters whose agents enforce credit.
pub fn peers<'a>(state: &'a State, own: &'a Label) -> impl Iterator<Item = &'a Label> {
    let active = state.clusters.iter().filter(move |(name, cluster)| *name != own && cluster.retired.is_none());
    let enforcing =
        active.filter(|(_, cluster)| cluster.agent.as_ref().is_some_and(|it| !it.leave.contains(&Area::Credit)));
    enforcing.filter(|(_, cluster)| cluster.tree.is_some()).map(|(name, _)| name)
}

/// How one cluster's agent is doing.
pub struct Standing {
    pub synced_at: Instant,
    pub is_silent: bool,
    pub offered: Su,
    pub decaying: Su,
}

/// One sync of one cluster.
pub struct Asking<'a> {
    pub cluster: &'a Label,
    /// With the jobs that the cluster has just shown.
    pub state: &'a State,
    /// The charges of those that the ledger has not booked.
    pub unbooked: &'a Amounts,
    pub limits: Limits,
    pub now: Instant,
}

impl Parts {
    pub fn new(folder: &Folder) -> Self {
        Self { folder: folder.clone(), known: Mutex::default() }
    }

    /// A file that is lost or damaged gives no offers, and no limit is raised until every cluster has shown its own.
    fn loaded<'a>(&self, known: &'a mut Option<Stored>, state: &State) -> &'a mut Stored {
        let term = state.term_of(state.seq);
        known.take_if(|stored| stored.term != term);
        known.get_or_insert_with(|| {
            let text = read_if_there(&self.folder.path().join(files::PARTS)).ok().flatten();
            let stored = text.and_then(|text| serde_json::from_str::<Stored>(&text).ok());
            stored.filter(|stored| stored.term == term).unwrap_or(Stored { term, ..Stored::default() })
        })
    }

    pub fn standing(&self, state: &State, cluster: &Label, now: Instant) -> Option<Standing> {
        let mut known = self.known.lock();
        let offer = self.loaded(&mut known, state).offers.get(cluster)?;
        let first = state.policies.on(state.today(now)).first_unit();
        let rooms = offer
            .rooms(state, cluster, now)
            .into_iter()
            .filter(|((_, user, unit), _)| user.is_none() && *unit == first);
        let offered = rooms.map(|(_, room)| room).sum();
        Some(Standing { synced_at: offer.at, is_silent: offer.is_silent(now), offered, decaying: offer.decaying })
    }

    /// Narrows the controls to the cluster's parts. Unless it is a `dry_run`, the cluster then has them.
    pub fn offer(&self, asking: Asking, controls: &mut [Controls], dry_run: bool) -> Result<(), Error> {
        let Asking { cluster, state, unbooked, limits, now } = asking;
        let mut known = self.known.lock();
        let stored = self.loaded(&mut known, state);
        let peers =
            Vec::from_iter(peers(state, cluster).map(|name| Peer::new(state, name, stored.offers.get(name), now)));
        let own = Peer {
            name: cluster,
            rooms: Some(shown_rooms(state, cluster, &limits)),
            waiting: by_account(state, &limits.waiting),
            is_silent: false,
        };

        let mut claims = Vec::new();
        for controls in controls {
            let names = Vec::from_iter(controls.former_names.iter().chain([&controls.account]).cloned());
            let account = controls.account.clone();
            let mut offer = |user: Option<&Text>, unit: Unit, available: Su| {
                let pool = (account.clone(), user.cloned(), unit);
                let sharing = peers.iter().filter(|peer| peer.may_spend(state, &names, &pool));
                let given = divide(&pool, available, &Vec::from_iter([&own].into_iter().chain(sharing)));
                let committed = held(state, cluster, &pool, now) + unbooked.get(&pool).copied().unwrap_or_default();
                claims.push((pool.clone(), own.room(&pool).max(given) + committed));
                given
            };
            controls.divide(|unit, available| offer(None, unit, available));
            // A person may be there under two logins.
            let mut of_caps = BTreeMap::new();
            for user in controls.users.values_mut() {
                let Some(person) = user.person.clone() else { continue };
                for (unit, left) in Vec::from_iter(user.caps()) {
                    let part =
                        of_caps.entry((person.clone(), unit)).or_insert_with(|| offer(Some(&person), unit, left));
                    user.set_cap(unit, *part);
                }
            }
        }
        if dry_run {
            return Ok(());
        }
        claims.retain(|(_, claim)| !claim.is_zero());
        let interval_seconds =
            stored.offers.get(cluster).filter(|last| !last.is_silent(now)).map_or(0, |last| now - last.at);
        let offer =
            Offer { at: now, interval_seconds, claims, decaying: limits.decaying, waiting: limits.waiting.clone() };
        let mut next = stored.clone();
        next.offers.insert(cluster.clone(), offer);
        self.folder.keep(
            &self.folder.path().join(files::PARTS),
            &serde_json::to_vec(&next).expect("offers have a JSON form"),
        )?;
        *stored = next;
        Ok(())
    }
}

struct Peer<'a> {
    name: &'a Label,
    /// `None` if nobody knows what it was offered.
    rooms: Option<Amounts>,
    waiting: BTreeMap<AccountName, Vec<WaitingJob>>,
    is_silent: bool,
}

impl<'a> Peer<'a> {
    fn new(state: &State, name: &'a Label, offer: Option<&Offer>, now: Instant) -> Self {
        Self {
            name,
            rooms: offer.map(|offer| offer.rooms(state, name, now)),
            waiting: offer.map(|offer| by_account(state, &offer.waiting)).unwrap_or_default(),
            is_silent: offer.is_none_or(|offer| offer.is_silent(now)),
        }
    }

    fn room(&self, pool: &Pool) -> Su {
        self.rooms.as_ref().and_then(|rooms| rooms.get(pool)).copied().unwrap_or_default()
    }

    fn may_spend(&self, state: &State, names: &[AccountName], pool: &Pool) -> bool {
        let mut branches = names.iter().filter_map(|name| state.clusters[self.name].branch(name));
        let is_theirs = |login: &Text| pool.1.as_ref().is_none_or(|user| *state.person(login) == *user);
        !self.room(pool).is_zero() || branches.any(|branch| pool.1.is_none() || branch.users.keys().any(is_theirs))
    }
}

fn by_account(state: &State, jobs: &[WaitingJob]) -> BTreeMap<AccountName, Vec<WaitingJob>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for job in jobs {
        let user = state.person(&job.user).into_owned();
        found.entry(state.resolve(&job.account).clone()).or_default().push(WaitingJob { user, ..job.clone() });
    }
    found
}

/// The part of the first of `sharing`.
fn divide(pool: &Pool, available: Su, sharing: &[&Peer]) -> Su {
    if sharing.len() == 1 {
        return available;
    }
    // Every cluster must put jobs of one second in the same order, or each would keep its part for its own.
    let (name, mut sharing) = (sharing[0].name, sharing.to_vec());
    sharing.sort_by_key(|peer| peer.name);
    let own = sharing.partition_point(|peer| peer.name < name);
    let outlets =
        Vec::from_iter(sharing.iter().map(|peer| Outlet { room: peer.room(pool), is_silent: peer.is_silent }));
    let waiting = sharing.iter().enumerate().flat_map(|(outlet, peer)| {
        let jobs = peer.waiting.get(&pool.0).into_iter().flatten();
        let jobs = jobs.filter(|job| job.unit == pool.2 && pool.1.as_ref().is_none_or(|user| job.user == *user));
        jobs.map(move |job| Waiter { submit: job.submit, outlet, cost: job.cost, lacks_credit: job.lacks_credit })
    });
    let given = part(available, &outlets, own, targets(available, &outlets, waiting.collect())[own]);
    if sharing.iter().all(|peer| peer.rooms.is_some()) { given } else { given.min(outlets[own].room) }
}

/// A parent's own limit covers its children too, so there it is its users' that count.
fn shown_rooms(state: &State, cluster: &Label, limits: &Limits) -> Amounts {
    let branches = state
        .clusters
        .get(cluster)
        .and_then(|cluster| cluster.tree.as_ref())
        .into_iter()
        .flat_map(|tree| tree.values());
    let parents = std::collections::BTreeSet::from_iter(branches.filter_map(|branch| branch.parent.as_ref()));
    let mut rooms = Amounts::new();
    for room in &limits.rooms {
        let of_account = parents.contains(&room.account) == room.user.is_some();
        let users = room.user.iter().map(Some).chain(of_account.then_some(None));
        users.for_each(|user| {
            *rooms.entry(pool(state, &room.account, user, room.unit)).or_default() += room.left.max(Su::ZERO)
        });
    }
    rooms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_clusters_agree_on_which_of_two_jobs_of_one_second_is_first() {
        let (account, names): (AccountName, [Label; 2]) =
            ("lab".parse().unwrap(), ["gull", "tern"].map(|it| it.parse().unwrap()));
        let pool = (account.clone(), None, Unit::SU);
        let [gull, tern] = names.each_ref().map(|name| {
            let (user, submit) = (Text::fitted("ines"), Instant::EPOCH);
            let job = WaitingJob {
                account: account.clone(),
                user,
                submit,
                cost: Su::whole(4),
                unit: Unit::SU,
                lacks_credit: true,
            };
            let (rooms, waiting) = (Some([(pool.clone(), Su::whole(3))].into()), [(account.clone(), vec![job])].into());
            Peer { name, rooms, waiting, is_silent: false }
        });
        let parts = [[&gull, &tern], [&tern, &gull]].map(|sharing| divide(&pool, Su::whole(6), &sharing));
        assert_eq!(parts, [Su::whole(3), Su::ZERO]);
    }
}
