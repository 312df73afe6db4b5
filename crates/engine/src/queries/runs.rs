//! Single runs, latest start first.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    str::FromStr,
};

use hourbook_reports::usage::Filter;
use hourbook_rules::runs::{Run, Status};
use hourbook_types::{Day, Instant, JobId, Label, ParseError, RunKey};

use super::{Sees, admits, checked_days, user_of};
use crate::{
    Answer, Engine, Error,
    books::{Books, Decider},
    views::listings::{Catalogue, Listed, Profile},
};

const RUNS_A_PAGE: usize = 4_096;

#[derive(Debug, Clone)]
pub struct RunQuery {
    /// Its days are those on which runs started.
    pub filter: Filter,
    pub job: Option<JobId>,
    pub status: Option<Status>,
    /// Only runs whose reports contradict each other, or that are overdue.
    pub flagged: bool,
    pub after: Option<RunCursor>,
    pub limit: usize,
}

/// A run's place in the order. It stays valid while runs are added.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RunCursor(Listed);

impl fmt::Display for RunCursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Listed { start, key, profile } = self.0;
        // A plus sign would turn into a space in a URL.
        let job = key.job.to_string().replace('+', "-");
        write!(f, "{}.{job}.{}.{profile}", start.epoch_seconds(), key.submit.epoch_seconds())
    }
}

impl FromStr for RunCursor {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let instant = |seconds: &str| Instant::from_epoch_seconds(seconds.parse().ok()?);
        let listed = || {
            let [start, job, submit, profile] = text.splitn(4, '.').collect::<Vec<_>>()[..] else { return None };
            let key = RunKey { job: job.replace('-', "+").parse().ok()?, submit: instant(submit)? };
            Some(Listed { start: instant(start)?, key, profile: profile.parse().ok()? })
        };
        listed().map(Self).ok_or_else(|| ParseError::new(text, "a cursor: pass on the `next` of the page before"))
    }
}

impl Engine {
    pub fn runs(&self, query: &RunQuery) -> Result<Answer<Vec<(RunCursor, Run)>>, Error> {
        self.runs_in_sight(query, &|_, _| true)
    }

    /// Only those that `sees` passes, by their account's present name and their user.
    pub fn runs_in_sight(&self, query: &RunQuery, sees: &Sees) -> Result<Answer<Vec<(RunCursor, Run)>>, Error> {
        self.read(|books| listed(books, query, sees))
    }

    /// Gives `each` all the runs that fit, a page at a time, so that writes go on in between.
    pub fn each_page_of_runs<E: From<Error>>(
        &self,
        filter: &Filter,
        job: Option<JobId>,
        status: Option<Status>,
        mut each: impl FnMut(Vec<Run>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut query =
            RunQuery { filter: filter.clone(), job, status, flagged: false, after: None, limit: RUNS_A_PAGE };
        loop {
            let page = self.runs(&query)?.value;
            let Some((last, _)) = page.last() else { return Ok(()) };
            query.after = Some(*last);
            each(page.into_iter().map(|(_, run)| run).collect())?;
        }
    }

    /// Makes the summaries that lists of runs need, a day at a time, so that the first to ask does not wait for them.
    pub fn summarise_days(&self) -> Result<(), Error> {
        for day in self.read(|books| Ok(books.listings.catalogue.days.clone()))?.value {
            self.read(|Books { decider, listings, .. }| listings.summarise(&decider.store, day))?;
        }
        Ok(())
    }

    /// The longest time from start to end of any run.
    pub fn longest_run_seconds(&self) -> Result<i64, Error> {
        Ok(self.read(|books| Ok(books.listings.catalogue.longest_run_seconds))?.value)
    }
}

fn listed(
    Books { decider, listings, .. }: &mut Books,
    query: &RunQuery,
    sees: &Sees,
) -> Result<Vec<(RunCursor, Run)>, Error> {
    let (filter, catalogue) = (&query.filter, &listings.catalogue);
    let days = checked_days(&decider.state, filter)?;
    let of_job = query.job.map(|job| runs_of(decider, catalogue, job)).transpose()?;
    let Decider { state, history, store } = decider;
    let admits = |profile: &Profile, day| {
        admits(state, filter, profile, day)
            && (filter.gpu_type.is_none() || profile.gpu_type.is_some())
            && sees(state.resolve(&profile.account), user_of(state, profile).as_deref())
    };
    let mut admitted = Vec::from_iter(catalogue.profiles.iter().map(|profile| admits(profile, Day::LAST)));
    // In a closed month, these may have been in another subtree.
    let mut have_moved = BTreeMap::new();
    let moved = catalogue.profiles.iter().enumerate().filter(|(_, Profile { account, .. })| {
        filter.subtree.is_some() && *have_moved.entry(account).or_insert_with(|| state.has_moved(account))
    });
    let moved = Vec::from_iter(moved.map(|(place, profile)| (place, profile.clone())));
    let last_day = query.after.map(|RunCursor(after)| state.calendar.day_of(after.start));

    let mut found = Vec::new();
    let days = catalogue.days.range(days).rev().filter(|day| last_day.is_none_or(|last| **day <= last));
    for day in &days.copied().collect::<Vec<_>>() {
        moved.iter().for_each(|(place, profile)| admitted[*place] = admits(profile, *day));
        if of_job.as_ref().is_some_and(|runs| runs.iter().all(|run| run.booked.day != *day))
            || !listings.may_list(store, *day, &admitted, query.status)?
        {
            continue;
        }
        for (listed, (status, has_flags)) in listings.runs.read(store, day)?.0.iter().rev() {
            let cluster = &listings.catalogue.profiles[listed.profile as usize].cluster;
            let is_listed = |run: &Run| {
                (run.facts.key(), run.facts.start, &run.facts.cluster) == (listed.key, listed.start, cluster)
            };
            let wanted = admitted[listed.profile as usize]
                && query.after.is_none_or(|RunCursor(after)| *listed < after)
                && query.status.is_none_or(|wanted| wanted == *status)
                && (!query.flagged || *has_flags || *status == Status::Overdue)
                && of_job.as_ref().is_none_or(|runs| runs.iter().any(is_listed));
            if found.len() >= query.limit {
                return Ok(found);
            }
            if wanted {
                let run = history.runs.runs_at(store, cluster, listed.key)?.into_iter().find(is_listed);
                found.extend(run.filter(|run| has_gpu_type(run, filter)).map(|run| (RunCursor(*listed), run)));
            }
        }
    }
    Ok(found)
}

fn has_gpu_type(run: &Run, filter: &Filter) -> bool {
    filter.gpu_type.as_ref().is_none_or(|wanted| run.facts.gpus_by_type().any(|(gpu_type, _)| gpu_type == wanted))
}

/// On every cluster, under any submit time.
fn runs_of(Decider { history, store, .. }: &mut Decider, catalogue: &Catalogue, job: JobId) -> Result<Vec<Run>, Error> {
    let mut runs = Vec::new();
    for cluster in catalogue.profiles.iter().map(|profile| &profile.cluster).collect::<BTreeSet<&Label>>() {
        let keys = history.runs.keys_of(store, cluster, job)?;
        runs.extend(history.runs.recall(store, cluster, &keys, false)?.runs);
    }
    runs.retain(|run| run.facts.ids().any(|id| id == job));
    Ok(runs)
}
