//! Every kept report and booked run, by cluster, job id and submit time.
//!
//! Job ids are nearly sequential, so a page holds a range of them. A slot stays encoded until it is asked for.

use std::{borrow::Cow, collections::BTreeSet, io, ops::Range};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_rules::{
    Correction,
    runs::{Booked, Job, Run},
};
use hourbook_types::{JobId, Label, RunKey, RunRecord};

use super::{
    pages::{Page, Pages},
    store::{Store, Weighed},
};
use crate::Error;

pub(crate) const IDS_A_PAGE: u32 = 128;

pub(crate) type PageKey = (Label, JobId);

fn page_key(cluster: &Label, job: JobId) -> PageKey {
    let range = match job {
        JobId::Raw(id) => JobId::Raw(id / IDS_A_PAGE),
        JobId::Task(id, task) => JobId::Task(id / IDS_A_PAGE, task / IDS_A_PAGE),
        JobId::Component(id, _) => JobId::Component(id / IDS_A_PAGE, 0),
    };
    (cluster.clone(), range)
}

#[derive(Default, Clone)]
pub(crate) struct IndexPage {
    /// Where each lies in `encoded`, in order of key.
    slots: Vec<(RunKey, Range<usize>)>,
    /// One piece, since a page is copied, loaded and freed far more often than a slot is read.
    encoded: Vec<u8>,
    /// How much of that is of slots that were since replaced.
    stale_bytes: usize,
    /// Jobs whose reports bear on each other across submit times, as they were resized or moved.
    linked: BTreeSet<JobId>,
}

impl Page for IndexPage {
    type Key = PageKey;
    const TAG: u8 = b'i';
}

impl Weighed for IndexPage {
    fn bytes(&self) -> usize {
        self.encoded.capacity() + self.slots.capacity() * size_of::<(RunKey, Range<usize>)>()
    }
}

impl BorshSerialize for IndexPage {
    fn serialize<W: io::Write>(&self, out: &mut W) -> io::Result<()> {
        let lengths = Vec::from_iter(self.slots.iter().map(|(key, place)| (key, place.len() as u32)));
        (lengths, &self.linked).serialize(out)?;
        self.slots.iter().try_for_each(|(_, place)| out.write_all(&self.encoded[place.clone()]))
    }
}

impl BorshDeserialize for IndexPage {
    fn deserialize_reader<R: io::Read>(input: &mut R) -> io::Result<Self> {
        let ((lengths, linked), mut end) = (<(Vec<(RunKey, u32)>, _)>::deserialize_reader(input)?, 0);
        let place = |(key, length)| {
            end += length as usize;
            (key, end - length as usize..end)
        };
        let slots = lengths.into_iter().map(place).collect();
        let mut encoded = vec![0; end];
        input.read_exact(&mut encoded).map(|()| Self { slots, encoded, stale_bytes: 0, linked })
    }
}

impl IndexPage {
    fn find(&self, key: RunKey) -> Result<usize, usize> {
        match self.slots.last() {
            // Most runs are new, and have the highest id yet.
            Some((last, _)) if *last < key => Err(self.slots.len()),
            _ => self.slots.binary_search_by_key(&key, |(key, _)| *key),
        }
    }

    fn is_new(&self, key: RunKey) -> bool {
        self.find(key).is_err() && !self.linked.contains(&key.job)
    }

    fn slot<'a>(&self, key: RunKey) -> Result<Slot<'a>, Error> {
        let decode = |place: usize| borsh::from_slice(&self.encoded[self.slots[place].1.clone()]).map_err(Error::views);
        self.find(key).map_or(Ok(Slot::default()), decode)
    }

    fn put(&mut self, key: RunKey, slot: &Slot) -> Result<(), Error> {
        let start = self.encoded.len();
        slot.serialize(&mut self.encoded).map_err(Error::views)?;
        let written = start..self.encoded.len();
        match self.find(key) {
            Ok(place) => self.stale_bytes += std::mem::replace(&mut self.slots[place].1, written).len(),
            Err(place) => self.slots.insert(place, (key, written)),
        }
        if self.stale_bytes > self.encoded.len() / 2 {
            *self = borsh::to_vec(self).and_then(|bytes| borsh::from_slice(&bytes)).map_err(Error::views)?;
        }
        Ok(())
    }

    fn keys_of(&self, job: JobId) -> impl Iterator<Item = RunKey> {
        let first = self.slots.partition_point(|(key, _)| key.job < job);
        self.slots[first..].iter().map(|(key, _)| *key).take_while(move |key| key.job == job)
    }
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
struct Slot<'a> {
    /// One that is being filed is only borrowed.
    reports: Vec<Cow<'a, RunRecord>>,
    /// Facts are left out where they are simply the first report.
    runs: Vec<(Option<Box<RunRecord>>, Booked)>,
    /// Where reports are filed that this key also finds.
    links: Vec<RunKey>,
}

impl Slot<'_> {
    fn run(&self, (facts, booked): (Option<Box<RunRecord>>, Booked)) -> Option<Run> {
        let first = || self.reports.first().map(|report| RunRecord::clone(report));
        Some(Run { facts: facts.map(|facts| *facts).or_else(first)?, booked })
    }

    fn take_runs(&mut self) -> impl Iterator<Item = Run> {
        std::mem::take(&mut self.runs).into_iter().filter_map(|run| self.run(run))
    }
}

#[derive(Default, Clone)]
pub(crate) struct RunIndex {
    pub pages: Pages<IndexPage>,
}

impl RunIndex {
    fn page(&mut self, store: &Store, cluster: &Label, job: JobId) -> Result<&IndexPage, Error> {
        Ok(self.pages.read(store, &page_key(cluster, job))?)
    }

    fn page_mut(&mut self, store: &Store, cluster: &Label, job: JobId) -> Result<&mut IndexPage, Error> {
        self.pages.change(store, &page_key(cluster, job))
    }

    /// Everything filed under `keys`, under the other keys of what is found there, and so on.
    /// With `all_submits`, or if the job was ever resized or moved, that goes for every submit time of its ids.
    pub fn recall(&mut self, store: &Store, cluster: &Label, keys: &[RunKey], all_submits: bool) -> Result<Job, Error> {
        let (mut job, mut is_new) = (Job::default(), !all_submits);
        for key in keys {
            is_new = is_new && self.page(store, cluster, key.job)?.is_new(*key);
        }
        // As most are.
        if is_new {
            return Ok(job);
        }
        let (mut wanted, mut seen, mut widened) = (keys.to_vec(), BTreeSet::new(), BTreeSet::new());
        while let Some(key) = wanted.pop() {
            let page = self.page(store, cluster, key.job)?;
            if !all_submits && page.linked.contains(&key.job) {
                return self.recall(store, cluster, keys, true);
            }
            if all_submits && widened.insert(key.job) {
                wanted.extend(page.keys_of(key.job));
            }
            if page.find(key).is_ok() && seen.insert(key) {
                let mut slot = page.slot(key)?;
                job.runs.extend(slot.take_runs());
                wanted.extend(slot.reports.iter().flat_map(|report| report.keys()).chain(slot.links));
                job.reports.extend(slot.reports.into_iter().map(Cow::into_owned));
            }
        }
        Ok(job)
    }

    /// The keys that a job id is known under, earliest submit first.
    pub fn keys_of(&mut self, store: &Store, cluster: &Label, job: JobId) -> Result<Vec<RunKey>, Error> {
        Ok(self.page(store, cluster, job)?.keys_of(job).collect())
    }

    /// The keys of the tasks or components that share a page and a job with `part`.
    pub fn keys_beside(&mut self, store: &Store, cluster: &Label, part: JobId) -> Result<Vec<RunKey>, Error> {
        let keys = self.page(store, cluster, part)?.slots.iter().map(|(key, _)| *key);
        Ok(keys.filter(|key| key.job.whole() == part.whole()).collect())
    }

    pub fn runs_at(&mut self, store: &Store, cluster: &Label, key: RunKey) -> Result<Vec<Run>, Error> {
        Ok(self.page(store, cluster, key.job)?.slot(key)?.take_runs().collect())
    }

    fn change<'a, T>(
        &mut self,
        store: &Store,
        cluster: &Label,
        key: RunKey,
        edit: impl FnOnce(&mut Slot<'a>) -> T,
    ) -> Result<T, Error> {
        let page = self.page_mut(store, cluster, key.job)?;
        let mut slot = page.slot(key)?;
        let result = edit(&mut slot);
        page.put(key, &slot).map(|()| result)
    }

    /// Files a report, with the booking of the run that it is, if it is one as it stands.
    pub fn add_report(&mut self, store: &Store, report: &RunRecord, booked: Option<Booked>) -> Result<(), Error> {
        let (cluster, home) = (&report.cluster, report.key());
        self.change(store, cluster, home, |slot| {
            let facts = (!slot.reports.is_empty()).then(|| Box::new(report.clone()));
            slot.runs.extend(booked.map(|booked| (facts, booked)));
            // Growing by itself, the list would make room for four of these large items.
            slot.reports.reserve_exact(1);
            slot.reports.push(Cow::Borrowed(report));
        })?;
        for key in report.keys().filter(|key| *key != home) {
            self.change(store, cluster, key, |slot| {
                if !slot.links.contains(&home) {
                    slot.links.push(home);
                }
            })?;
        }
        for job in report.ids().filter(|_| report.shows_resize()) {
            self.page_mut(store, cluster, job)?.linked.insert(job);
        }
        Ok(())
    }

    pub fn add_run(&mut self, store: &Store, facts: &RunRecord, booked: Booked) -> Result<(), Error> {
        for job in facts.ids().filter(|_| booked.is_moved) {
            self.page_mut(store, &facts.cluster, job)?.linked.insert(job);
        }
        self.change(store, &facts.cluster, facts.key(), |slot| slot.runs.push((Some(Box::new(facts.clone())), booked)))
    }

    /// Drops the reports of a run that was taken back, or the next report of its job would book it again.
    pub fn forget(&mut self, store: &Store, run: &RunRecord) -> Result<(), Error> {
        for key in run.keys() {
            let page = self.page_mut(store, &run.cluster, key.job)?;
            if let Ok(place) = page.find(key)
                && page.slot(key)?.runs.is_empty()
            {
                page.slots.remove(place);
            }
        }
        Ok(())
    }

    pub fn take_run(&mut self, store: &Store, cluster: &Label, mend: &Correction) -> Result<Run, Error> {
        let taken = self.change(store, cluster, mend.run, |slot| {
            let run = slot.runs.remove(slot.runs.iter().position(|(_, booked)| booked.seq == mend.seq)?);
            slot.run(run)
        })?;
        taken.ok_or_else(|| Error::views(format!("the run that entry {} booked is not in the index", mend.seq)))
    }
}
