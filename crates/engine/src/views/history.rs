//! What deciding looks up: runs, idempotency keys, rejections and invoices.

use std::{collections::BTreeMap, sync::Arc};

use arrayvec::ArrayVec;
use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_reports::money::{Bookkeeper, Priced};
use hourbook_rules::{Command, Entry, Recalled, Rejection, Request, Resolution, Source, State, runs::Run};
use hourbook_types::{Digest, Instant, Text};

use super::{
    pages::{Page, Pages, Unsaved},
    run_index::RunIndex,
    store::{Store, Weighed},
};
use crate::Error;

/// The entry that bears each key, as JSON.
#[derive(Default, Clone, BorshSerialize, BorshDeserialize)]
struct KeyPage(BTreeMap<Text, Vec<u8>>);

impl KeyPage {
    fn key_for(key: &Text) -> u32 {
        crc32fast::hash(key.as_str().as_bytes()) % 4_096
    }
}

impl Page for KeyPage {
    type Key = u32;
    const TAG: u8 = b'k';
}

impl Weighed for KeyPage {
    fn bytes(&self) -> usize {
        self.0.values().map(|json| json.len() + 100).sum()
    }
}

/// A rejection on record.
#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Rejected {
    pub seq: u64,
    pub recorded_at: Instant,
    pub source: Option<Source>,
    pub rejection: Rejection,
    pub resolution: Option<Resolution>,
}

/// Those whose id begins with one byte.
#[derive(Default, Clone, BorshSerialize, BorshDeserialize)]
struct RejectionPage(BTreeMap<Digest, Rejected>);

impl Page for RejectionPage {
    type Key = u8;
    const TAG: u8 = b'x';
}

impl Weighed for RejectionPage {
    fn bytes(&self) -> usize {
        self.0.len() * 500
    }
}

impl Page for Bookkeeper {
    type Key = ();
    const TAG: u8 = b'm';
    const IS_LARGE: bool = true;
}

/// Every question about money needs it, so it counts for nothing and is not evicted for its size.
impl Weighed for Bookkeeper {
    fn bytes(&self) -> usize {
        0
    }
}

#[derive(Default, Clone)]
pub(crate) struct History {
    pub runs: RunIndex,
    money: Pages<Bookkeeper>,
    /// Lent by whoever rehearses a close.
    pub priced: Option<Priced>,
    keys: Pages<KeyPage>,
    rejections: Pages<RejectionPage>,
}

impl History {
    pub fn money(&mut self, store: &Store) -> Result<&Arc<Bookkeeper>, Error> {
        self.money.read(store, &())
    }

    pub fn recall(&mut self, store: &Store, request: &Request) -> Result<Recalled, Error> {
        let mut recalled = Recalled::default();
        if let Some(Source::Key(key)) = &request.source {
            let earlier = self.keys.read(store, &KeyPage::key_for(key))?.0.get(key);
            recalled.keyed = earlier.map(|json| serde_json::from_slice(json)).transpose().map_err(Error::views)?;
        }
        match &request.command {
            Command::Report(report) => {
                let keys = ArrayVec::<_, 4>::from_iter(report.keys());
                recalled.job = self.runs.recall(store, &report.cluster, &keys, report.shows_resize())?;
            }
            Command::Reject(Rejection { id, .. }) | Command::Resolve { rejection: id, .. } => {
                recalled.rejection = self.rejections.read(store, &id.0[0])?.0.get(id).map(|known| known.resolution);
            }
            Command::Pay(..) | Command::WriteOff(..) => {
                recalled.invoices = Some(self.money.read(store, &())?.issued().clone());
            }
            other => {
                if let Some((cluster, run)) = other.outline().run {
                    recalled.job = self.runs.recall(store, cluster, &[run], false)?;
                }
            }
        }
        Ok(recalled)
    }

    /// Returns the runs that the entry took back.
    pub fn record(&mut self, store: &Store, entry: &Entry) -> Result<Vec<Run>, Error> {
        if let Some(Source::Key(key)) = &entry.source {
            let json = serde_json::to_vec(entry).map_err(Error::views)?;
            self.keys.change(store, &KeyPage::key_for(key))?.0.insert(key.clone(), json);
        }
        if let Some((cluster, _)) = entry.facts.outline().run {
            let mended = entry.mends().iter().map(|mend| self.runs.take_run(store, cluster, mend));
            let mended: Vec<Run> = mended.collect::<Result<_, _>>()?;
            if let Command::Withdraw(_) = entry.facts {
                mended.iter().try_for_each(|run| self.runs.forget(store, &run.facts))?;
            }
            self.file_runs(store, entry)?;
            return Ok(mended);
        }
        if let Command::Reject(rejection) = &entry.facts {
            let (seq, recorded_at, source) = (entry.seq, entry.recorded_at, entry.source.clone());
            let rejected = Rejected { seq, recorded_at, source, rejection: rejection.clone(), resolution: None };
            self.rejections.change(store, &rejection.id.0[0])?.0.insert(rejection.id, rejected);
        }
        if let Command::Resolve { rejection: id, outcome, .. } = &entry.facts {
            self.rejections.change(store, &id.0[0])?.0.entry(*id).and_modify(|known| known.resolution = Some(*outcome));
        }
        Ok(Vec::new())
    }

    /// `state` is the one after `entry`.
    pub fn keep_books(&mut self, store: &Store, state: &State, entry: &Entry) -> Result<(), Error> {
        if Bookkeeper::may_need(entry) {
            self.money.change(store, &())?.read_with(
                state,
                entry,
                self.priced.as_mut().unwrap_or(&mut Priced::default()),
            );
        }
        Ok(())
    }

    fn file_runs(&mut self, store: &Store, entry: &Entry) -> Result<(), Error> {
        let mut as_reported = None;
        for (facts, booked) in entry.runs() {
            if entry.report().is_some_and(|report| std::ptr::eq(report, facts)) {
                as_reported = Some(booked);
            } else {
                self.runs.add_run(store, facts, booked)?;
            }
        }
        entry.report().map_or(Ok(()), |report| self.runs.add_report(store, report, as_reported))
    }

    /// The first `limit` that are wanted, oldest first.
    pub fn rejections(
        &mut self,
        store: &Store,
        wanted: impl Fn(&Rejected) -> bool,
        limit: usize,
    ) -> Result<Vec<Rejected>, Error> {
        let mut found = Vec::new();
        for page in 0..=u8::MAX {
            found.extend(self.rejections.read(store, &page)?.0.values().filter(|known| wanted(known)).cloned());
            found.sort_by_key(|known| known.seq);
            found.truncate(limit);
        }
        Ok(found)
    }

    pub fn unsaved(&mut self) -> [&mut dyn Unsaved; 4] {
        [&mut self.runs.pages, &mut self.money, &mut self.keys, &mut self.rejections]
    }
}
