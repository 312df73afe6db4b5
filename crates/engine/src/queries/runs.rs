//! Single runs, latest start first.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, BinaryHeap},
    fmt,
    str::FromStr,
};

use hourbook_reports::{efficiency::Sums, usage::Filter};
use hourbook_rules::runs::{Run, Status};
use hourbook_types::{Day, Instant, JobId, Label, ParseError, RunKey, Su, Text};

use super::{Sight, admits_account, checked_days, choose};
use crate::{
    Answer, Engine, Error,
    books::Books,
    decider::Decider,
    views::{
        Store,
        listings::{Catalogue, Glance, Listed, Wanted, coarse, ending, state_of},
        run_index::RunIndex,
    },
};

const RUNS_A_PAGE: usize = 4_096;

#[derive(Debug, Default, Clone)]
pub struct RunQuery {
    /// Its days are those on which runs started.
    pub filter: Filter,
    /// An array's or a heterogeneous job's id finds all its parts.
    pub job: Option<JobId>,
    pub status: Option<Status>,
    /// Only runs whose reports contradict each other, or that are overdue.
    pub flagged: bool,
    /// Only runs that ended so, or `RUNNING`.
    pub state: Option<Text>,
    /// Also runs that started before the filter's days, and went on into them.
    pub overlapping: bool,
    pub after: Option<RunCursor>,
    pub limit: usize,
}

/// What runs are ordered by, the most first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ranking {
    /// Charged or held.
    Cost,
    /// Of measured runs only.
    Idle,
}

impl Ranking {
    fn of(self, [cost, idle]: [u16; 2]) -> u16 {
        if self == Self::Cost { cost } else { idle }
    }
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
        self.runs_in_sight(query, &Sight::Everything)
    }

    pub fn runs_in_sight(&self, query: &RunQuery, sight: &Sight) -> Result<Answer<Vec<(RunCursor, Run)>>, Error> {
        self.read(|books| {
            let mut found = Vec::new();
            each_listed(books, query, sight, None, |listed, _, reader| {
                found.extend(reader.run(listed)?.map(|run| (RunCursor(listed), run)));
                Ok((found.len() < query.limit).then_some(0))
            })?;
            found.truncate(query.limit);
            Ok(found)
        })
    }

    /// The first `limit` in that order. Only those that may be among them are read.
    pub fn ranked_runs(&self, query: &RunQuery, ranking: Ranking, sight: &Sight) -> Result<Answer<Vec<Run>>, Error> {
        let amount = |run: &Run| match ranking {
            Ranking::Cost => run.booked.amount,
            Ranking::Idle => Sums::of(&run.facts, &run.booked).map_or(Su::ZERO, |sums| sums.idle()),
        };
        self.read(|books| {
            let (mut candidates, mut greatest) = (Vec::new(), BinaryHeap::new());
            // A glance does not show these, so any number of candidates may yet fail them.
            let is_sure = query.state.is_none() && query.filter.gpu_type.is_none();
            each_listed(books, query, sight, Some(ranking), |listed, glance, _| {
                let size = ranking.of([glance.cost, glance.idle]);
                if ranking == Ranking::Cost || glance.is_measured {
                    candidates.push((size, listed));
                    greatest.push(Reverse(size));
                    if greatest.len() > query.limit {
                        greatest.pop();
                    }
                }
                Ok(Some(
                    greatest.peek().filter(|_| is_sure && greatest.len() == query.limit).map_or(0, |least| least.0),
                ))
            })?;
            let Books { decider: Decider { history, store, .. }, listings, .. } = books;
            let mut reader = RunReader { index: &mut history.runs, store, catalogue: &listings.catalogue, query };
            let mut candidates = BinaryHeap::from(candidates);
            let mut found: Vec<Run> = Vec::new();
            while let Some((size, listed)) = candidates.pop() {
                let may_tie = size > 0 && found.last().is_some_and(|last| coarse(amount(last)) == size);
                if found.len() >= query.limit && !may_tie {
                    break;
                }
                found.extend(reader.run(listed)?);
            }
            found.sort_by_cached_key(|run| Reverse((amount(run), run.facts.start, run.facts.key())));
            found.truncate(query.limit);
            Ok(found)
        })
    }

    /// The partitions and the QOS that runs have had.
    pub fn partitions_and_qos(&self) -> Result<(BTreeSet<Text>, BTreeSet<Label>), Error> {
        let Catalogue { profiles, .. } = &*self.shared.books()?.listings.catalogue.clone();
        let partitions = profiles.partitions.iter().flat_map(|list| list.as_str().split(',')).map(Text::fitted);
        Ok((partitions.collect(), BTreeSet::clone(&profiles.qos)))
    }

    /// Gives `each` all the runs that fit, a page at a time, each as the ledger is by then.
    pub fn each_page_of_runs<E: From<Error>>(
        &self,
        filter: &Filter,
        job: Option<JobId>,
        status: Option<Status>,
        mut each: impl FnMut(Vec<Run>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut query = RunQuery { filter: filter.clone(), job, status, limit: RUNS_A_PAGE, ..RunQuery::default() };
        loop {
            let page = self.runs(&query)?.value;
            let Some((last, _)) = page.last() else { return Ok(()) };
            query.after = Some(*last);
            each(page.into_iter().map(|(_, run)| run).collect())?;
        }
    }

    /// Makes the summaries that lists of runs need, so that the first to ask does not wait for them.
    pub fn summarise_days(&self) -> Result<(), Error> {
        let all = |Books { decider, listings, .. }: &mut Books| {
            listings.catalogue.clone().days.iter().try_for_each(|day| listings.summarise(&decider.store, *day))
        };
        self.read(all).map(drop)
    }

    /// The longest time from start to end of any run.
    pub fn longest_run_seconds(&self) -> Result<i64, Error> {
        Ok(self.read(|books| Ok(books.listings.catalogue.longest_run_seconds))?.value)
    }
}

struct RunReader<'a> {
    index: &'a mut RunIndex,
    store: &'a Store,
    catalogue: &'a Catalogue,
    query: &'a RunQuery,
}

impl RunReader<'_> {
    /// `None` if it fails what only the whole run can show.
    fn run(&mut self, listed: Listed) -> Result<Option<Run>, Error> {
        let RunQuery { filter, state, .. } = self.query;
        let has_state = |run: &Run| {
            let own = state_of(&run.facts, &run.booked);
            state.as_ref().is_none_or(|wanted| wanted.as_str().split(',').any(|word| word.eq_ignore_ascii_case(own)))
        };
        let run = read_run(self.index, self.store, self.catalogue, listed)?;
        Ok(run.filter(|run| has_gpu_type(run, filter) && has_state(run)))
    }
}

pub(super) fn read_run(
    index: &mut RunIndex,
    store: &Store,
    catalogue: &Catalogue,
    listed: Listed,
) -> Result<Option<Run>, Error> {
    let runs = index.runs_at(store, &catalogue.profiles[listed.profile].cluster, listed.key)?;
    Ok(runs.into_iter().find(|run| (run.facts.key(), run.facts.start) == (listed.key, listed.start)))
}

/// Gives `each` the runs that the listings say fit, latest start first, until it answers `None`. With a `ranking`, the days
/// with the greatest runs come first, and `each` answers with the least size that still matters.
fn each_listed(
    Books { decider, listings, .. }: &mut Books,
    query: &RunQuery,
    sight: &Sight,
    ranking: Option<Ranking>,
    mut each: impl FnMut(Listed, Glance, &mut RunReader) -> Result<Option<u16>, Error>,
) -> Result<(), Error> {
    let (filter, catalogue) = (&query.filter, &*listings.catalogue.clone());
    let days = checked_days(&decider.state, filter)?;
    let of_job = query.job.map(|job| runs_of(decider, catalogue, job)).transpose()?;
    let Decider { state, history, store, .. } = decider;
    let chosen = choose(state, catalogue, filter, sight, false, |profile, has_moved| {
        (filter.gpu_type.is_none() || profile.gpu_type.is_some()).then_some(has_moved)
    });
    let endings = |words: &Text| words.as_str().split(',').fold(0, |endings, word| endings | 1 << ending(word));
    let endings = query.state.as_ref().map_or(u64::MAX, endings);
    let wanted = Wanted { status: query.status, endings, reaching: days.start };
    let last_day = query.after.map(|RunCursor(after)| state.calendar.day_of(after.start));

    let days =
        if query.overlapping { catalogue.days_reaching(days) } else { catalogue.days.range(days).copied().collect() };
    let days = days.into_iter().rev().filter(|day| last_day.is_none_or(|last| *day <= last) && chosen.len() > 0);
    let days = days.filter(|day| of_job.as_ref().is_none_or(|runs| runs.contains_key(day)));
    let mut days = Vec::from_iter(days.map(|day| (0, day)));
    if let Some(ranking) = ranking {
        for (most, day) in &mut days {
            *most = ranking.of(listings.greatest(store, *day, &chosen)?);
        }
        days.sort_by_key(|(most, _)| Reverse(*most));
    }
    let mut least = 0;
    for (most, day) in &days {
        if *most < least {
            break;
        }
        if !listings.may_list(store, *day, &chosen, wanted)? {
            continue;
        }
        let mut reader = RunReader { index: &mut history.runs, store, catalogue, query };
        for (listed, glance) in listings.runs.read(store, day)?.0.iter().rev() {
            let profile = || &catalogue.profiles[listed.profile];
            // In a closed month, one that has moved may have been in another subtree.
            let is_within = |has_moved: &bool| !has_moved || admits_account(state, filter, &profile().account, *day);
            let fits = query.status.is_none_or(|wanted| wanted == glance.status)
                && endings & 1 << glance.ending != 0
                && chosen.get(listed.profile).is_some_and(is_within)
                && query.after.is_none_or(|RunCursor(after)| *listed < after)
                && (!query.flagged || glance.has_flags || glance.status == Status::Overdue)
                && day.plus_days(glance.later_days.into()) >= wanted.reaching
                && of_job.as_ref().is_none_or(|runs| runs[day].contains(&(listed.key, profile().cluster.clone())));
            if fits {
                let Some(matters) = each(*listed, *glance, &mut reader)? else { return Ok(()) };
                least = matters;
            }
        }
    }
    Ok(())
}

fn has_gpu_type(run: &Run, filter: &Filter) -> bool {
    filter.gpu_type.as_ref().is_none_or(|wanted| run.facts.gpus_by_type().any(|(gpu_type, _)| gpu_type == wanted))
}

/// By the day they started, the keys and clusters of a job's runs under any submit time.
fn runs_of(
    Decider { history, store, .. }: &mut Decider,
    catalogue: &Catalogue,
    job: JobId,
) -> Result<BTreeMap<Day, BTreeSet<(RunKey, Label)>>, Error> {
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    for cluster in &catalogue.profiles.clusters {
        let mut keys = history.runs.keys_of(store, cluster, job)?;
        if let JobId::Raw(id) = job {
            let tasks = catalogue.task_ranges.iter().map(|first| JobId::Task(id, *first));
            for part in tasks.chain([JobId::Component(id, 0)]) {
                keys.extend(history.runs.keys_beside(store, cluster, part)?);
            }
        }
        for Run { facts, booked } in history.runs.recall(store, cluster, &keys, false)?.runs {
            if facts.ids().any(|id| id == job || id.whole() == Some(job)) {
                found.entry(booked.day).or_default().insert((facts.key(), cluster.clone()));
            }
        }
    }
    Ok(found)
}
