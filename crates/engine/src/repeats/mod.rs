//! Finds runs that the ledger has already, though under another time, id or cluster, so that their keys look new.

mod booked;
mod shift;
mod tasks;

use std::{borrow::Cow, collections::BTreeMap, fmt};

use foldhash::HashMap;
use hourbook_rules::runs::Run;
use hourbook_types::{AccountName, Feed, JobId, Label, RunKey, RunRecord};

pub use self::{
    booked::{Duplicate, Likeness},
    shift::Shift,
};
use self::{shift::Shifts, tasks::Tasks};
use crate::{Engine, Error, books::Books, decider::Decider};

/// So many alike runs are no coincidence, however many others differ.
pub const MANY: u64 = 5;

/// Where reports come from, which decides whose times are right.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub enum Witness {
    /// A dump whose local times may have been read in the wrong zone.
    #[default]
    Dump,
    /// A dump that is imported to correct the ledger's times.
    Correction,
    /// Slurm's messages or the agent, whose times are exact and whose ids are whole.
    Live,
}

impl Witness {
    /// Whether the report's times outrank those that the ledger has from a dump.
    fn vouches_for(self, report: &RunRecord) -> bool {
        self != Self::Dump || report.feed == Feed::Message
    }
}

/// What to do about a report that repeats a known run.
#[derive(Debug, Clone, PartialEq)]
pub enum Twin {
    /// The known run stands, and the report is a duplicate.
    Stands,
    /// The known run has the wrong times, or lacks its end and has another id, and is taken back.
    Mistimed {
        cluster: Label,
        run: RunKey,
        has_ended: bool,
        /// The account that an admin had moved it to.
        moved_to: Option<AccountName>,
    },
    /// It is known under this name of a cluster.
    OnCluster(Label),
}

impl Twin {
    fn mistimed(Run { facts, booked }: &Run) -> Self {
        let moved_to = facts.account.clone().filter(|_| booked.is_moved);
        Self::Mistimed { cluster: facts.cluster.clone(), run: facts.key(), has_ended: facts.end.is_some(), moved_to }
    }
}

/// Gathers evidence over all the reports of a dump or a batch.
#[derive(Default)]
pub struct Screening {
    witness: Witness,
    shifts: Shifts,
    tasks: Tasks,
    twins: HashMap<(Label, RunKey), Twin>,
}

#[derive(Debug, Default)]
pub struct Findings {
    pub shift: Option<Shift>,
    /// The commonest.
    pub namesake: Option<Namesake>,
    /// By the report's cluster and key.
    twins: HashMap<(Label, RunKey), Twin>,
}

impl Findings {
    pub fn twin_of(&self, report: &RunRecord) -> Option<&Twin> {
        if self.twins.is_empty() { None } else { self.twins.get(&(report.cluster.clone(), report.key())) }
    }
}

/// Runs that the ledger has, to the second, on a cluster of another name.
#[derive(Debug, Clone)]
pub struct Namesake {
    pub known: Label,
    pub given: Label,
    pub runs: u64,
    pub example: JobId,
}

impl fmt::Display for Namesake {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { known, given, runs, example } = self;
        write!(
            f,
            "{runs} jobs of {given}, such as {example}, are known already as jobs of {known}, with the same times; "
        )?;
        write!(f, "if those are two names of one cluster, run `hourbook cluster join {given} {known}`")
    }
}

impl Screening {
    pub fn new(witness: Witness) -> Self {
        Self { witness, ..Self::default() }
    }

    pub fn finish(mut self) -> Findings {
        self.twins.extend(self.tasks.paired(&self.shifts));
        let mut namesakes = BTreeMap::<_, (u64, JobId)>::new();
        for ((given, run), twin) in &self.twins {
            if let Twin::OnCluster(known) = twin {
                let (runs, example) = namesakes.entry((known, given)).or_insert((0, run.job));
                (*runs, *example) = (*runs + 1, run.job.min(*example));
            }
        }
        let namesake =
            namesakes.into_iter().max_by_key(|(_, (runs, _))| *runs).map(|((known, given), (runs, example))| {
                Namesake { known: known.clone(), given: given.clone(), runs, example }
            });
        Findings { shift: self.shifts.verdict(), namesake, twins: self.twins }
    }

    /// `decider` is the ledger's or a rehearsal's. `books` are the ledger's, whose listings a rehearsal does not keep up.
    pub(crate) fn take(
        &mut self,
        decider: &mut Decider,
        books: &mut Books,
        reports: &[&RunRecord],
    ) -> Result<(), Error> {
        let mut unknown = Vec::new();
        for (report, sighting) in reports.iter().copied().zip(sightings(decider, reports, self.witness)?) {
            let Sighting { offset, twin } = sighting;
            let is_trusted = self.witness.vouches_for(report);
            // An exact start says nothing against its source, and the run's end will find the twin.
            let is_explained = is_trusted && offset != Some(0) && (twin.is_some() || report.end.is_none());
            if !is_explained {
                self.shifts.note(report, offset);
            }
            unknown.extend((offset.is_none() && twin.is_none()).then_some(report));
            self.twins.extend(twin.map(|twin| ((report.cluster.clone(), report.key()), twin)));
        }
        if self.witness == Witness::Live { Ok(()) } else { self.tasks.take(books, reports, &unknown) }
    }
}

impl Engine {
    pub fn screen(&self, screening: &mut Screening, reports: &[&RunRecord]) -> Result<(), Error> {
        // It notes jobs in sets, so a second try after a rebuild counts none twice.
        self.read(|books| screening.take(&mut books.decider.clone(), books, reports)).map(drop)
    }
}

struct Sighting {
    /// How far the report lies from the run that the ledger knows, if it seems to know it.
    offset: Option<i64>,
    twin: Option<Twin>,
}

fn sightings(decider: &mut Decider, reports: &[&RunRecord], witness: Witness) -> Result<Vec<Sighting>, Error> {
    let of = |given: &RunRecord| {
        let routed = decider.routed(given)?;
        let report = routed.as_ref().unwrap_or(given);
        let near = shift::keys_near(decider, &report.cluster, report)?;
        let offset = shift::offset(decider, report, &near)?;
        let is_trusted = witness.vouches_for(report);
        let mut moved = shift::twin(decider, report, &near, witness == Witness::Correction)?;
        let mut elsewhere = None;
        if moved.is_none() && offset != Some(0) {
            let (others, state) = (on_other_clusters(decider, report)?, &decider.state);
            let is_joined = |run: &Run| state.cluster_named(&run.facts.cluster) == state.cluster_named(&report.cluster);
            moved = others.iter().find(|run| is_joined(run)).cloned();
            elsewhere = others.into_iter().find(|run| !is_joined(run));
        }
        let twin = match moved {
            Some(known) if is_trusted && known.facts.feed == Feed::Sacct => Some(Twin::mistimed(&known)),
            Some(_) if offset != Some(0) && report.feed == Feed::Sacct && witness != Witness::Live => {
                Some(Twin::Stands)
            }
            _ => elsewhere.map(|known| Twin::OnCluster(known.facts.cluster)),
        };
        Ok(Sighting { offset, twin })
    };
    reports.iter().copied().map(of).collect()
}

/// Whether they agree wherever both say anything.
fn agree<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
    a.is_none() || b.is_none() || a == b
}

/// Without an account that an admin gave it, which no report of it has.
fn as_reported(Run { facts, booked }: &Run) -> Cow<'_, RunRecord> {
    if booked.is_moved { Cow::Owned(RunRecord { account: None, ..facts.clone() }) } else { Cow::Borrowed(facts) }
}

/// In all but their ids, clusters and times.
fn are_alike(a: &RunRecord, b: &RunRecord) -> bool {
    let [user, other] = [a, b].map(|run| run.user.as_ref().map(|user| user.as_str().to_ascii_lowercase()));
    a.cpus == b.cpus && agree(&user, &other) && agree(&a.account, &b.account) && agree(&a.node_list, &b.node_list)
}

/// The same run under other names of a cluster, at these times or in another zone.
fn on_other_clusters(decider: &mut Decider, report: &RunRecord) -> Result<Vec<Run>, Error> {
    let names = decider.state.clusters.keys().chain(decider.state.cluster_aliases.keys());
    let mut found = Vec::new();
    for cluster in Vec::from_iter(names.filter(|name| **name != report.cluster).cloned()) {
        let near = shift::keys_near(decider, &cluster, report)?;
        if near.is_empty() {
            continue;
        }
        let is_same = |run @ Run { facts, .. }: &Run| {
            facts.keys().any(|key| report.keys().any(|own| own == key))
                && facts.start == report.start
                && agree(&facts.end, &report.end)
                && are_alike(&as_reported(run), report)
        };
        match decider.history.runs.recall(&decider.store, &cluster, &near, false)?.runs.into_iter().find(is_same) {
            Some(known) => found.push(known),
            None => found.extend(shift::twin(decider, &RunRecord { cluster, ..report.clone() }, &near, false)?),
        }
    }
    Ok(found)
}
