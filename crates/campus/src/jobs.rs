//! The stream of jobs. Work is counted in SU-seconds: a rate in SU an hour, times seconds.

use std::collections::VecDeque;

use crate::{
    Account, Campus, Job, Kind, Outcome, Shape,
    dice::Dice,
    year::{HOUR_SECONDS, YEAR_SECONDS},
};

const FIRST_JOB_ID: u64 = 1_000_001;
const GPU_PERCENT: u64 = 8;
const MAX_ARRAY_TASKS: u64 = 200;
/// The year's last runs are paid and unfinished, so that even a small campus ends with holds.
const LAST_RUNS: u64 = 4;
/// The longest is what `hpc3` lets a paid job run.
const LIMIT_MINUTES: [u64; 11] = [10, 30, 60, 120, 240, 480, 1_440, 2_880, 4_320, 10_080, 20_160];
const MAX_SECONDS: u64 = 20_160 * 60;

pub struct Jobs<'a> {
    campus: &'a Campus,
    dice: Dice,
    /// Of accounts without GPUs, and of those with.
    pools: [Pool; 2],
    /// The work that each account has paid for.
    spent: Vec<u64>,
    runs: u64,
    gpu_runs: u64,
    next_id: u64,
    /// What is left of one submission.
    ready: VecDeque<Job<'a>>,
}

/// Accounts by their place in the campus, each with the sum of the weights up to and including its own.
struct Pool(Vec<(usize, u64)>);

impl Pool {
    fn of(accounts: &[Account], with_gpus: bool) -> Self {
        let members = accounts.iter().enumerate().filter(|(_, account)| (account.kind == Kind::Gpu) == with_gpus);
        let sums = members.scan(0, |sum, (place, account)| {
            *sum += account.weight;
            Some((place, *sum))
        });
        Self(sums.collect())
    }

    fn weight(&self) -> u64 {
        self.0.last().map_or(0, |(_, sum)| *sum)
    }

    fn draw(&self, dice: &mut Dice) -> usize {
        let drawn = dice.below(self.weight());
        self.0[self.0.partition_point(|(_, sum)| *sum <= drawn)].0
    }
}

/// What the tasks of one `sbatch` have in common.
struct Submission {
    place: usize,
    login: usize,
    second: u64,
    tasks: u64,
    shape: Shape,
    needed_seconds: u64,
    limit_seconds: u64,
    is_last: bool,
}

impl<'a> Jobs<'a> {
    pub(crate) fn new(campus: &'a Campus) -> Self {
        Self {
            campus,
            dice: Dice::new(campus.plan.seed, 1),
            pools: [false, true].map(|with_gpus| Pool::of(&campus.accounts, with_gpus)),
            spent: vec![0; campus.accounts.len()],
            runs: 0,
            gpu_runs: 0,
            next_id: FIRST_JOB_ID,
            ready: VecDeque::new(),
        }
    }

    fn runs_left(&self) -> u64 {
        self.campus.plan.runs - self.runs
    }

    /// An account keeps to its budget: behind it, its jobs grow, and ahead of it, they go to a free partition.
    fn submission(&mut self) -> Submission {
        let (campus, runs_left, dice) = (self.campus, self.runs_left(), &mut self.dice);
        let second = campus.year.second_of(self.runs * 64 + dice.below(64), campus.plan.runs * 64);
        let with_gpus = self.pools[1].weight() > 0 && self.gpu_runs * 100 < self.runs * GPU_PERCENT && dice.chance(30);
        let pool = &self.pools[usize::from(with_gpus)];
        let place = pool.draw(dice);
        let account = &campus.accounts[place];

        let pool_runs = campus.plan.runs * if with_gpus { GPU_PERCENT } else { 100 - GPU_PERCENT } / 100;
        let yearly_runs = (share(pool_runs, account.weight, pool.weight()) / campus.plan.years).max(1);
        let is_last = runs_left <= LAST_RUNS;
        let most_tasks = (yearly_runs / 50).min(MAX_ARRAY_TASKS).min(runs_left.saturating_sub(LAST_RUNS));
        let tasks = if !with_gpus && most_tasks > 1 && dice.chance(1) { dice.within(2..=most_tasks) } else { 1 };

        let yearly_work = account.yearly_su * HOUR_SECONDS;
        let unspent = share(yearly_work, second, YEAR_SECONDS).saturating_sub(self.spent[place]);
        let percent = dice.spread(&[(25, 1..=10), (35, 10..=80), (30, 80..=300), (10, 300..=900)]);
        let work = (yearly_work / yearly_runs + unspent / 8) * percent / if tasks > 1 { 400 } else { 100 };
        let shape = if with_gpus { Shape::for_gpus(dice) } else { Shape::for_cpus(work, dice) };
        let needed_seconds = (work / shape.su_per_hour()).clamp(5, MAX_SECONDS);
        let asked_seconds = needed_seconds * dice.within(130..=400) / 100;
        let limit = LIMIT_MINUTES.into_iter().map(|minutes| minutes * 60).find(|limit| *limit >= asked_seconds);
        Submission {
            place,
            // The first logins are the busiest.
            login: dice.below(account.logins.len() as u64).min(dice.below(account.logins.len() as u64 + 1)) as usize,
            second,
            tasks,
            shape: if is_last || work * tasks / 2 < unspent { shape } else { shape.free() },
            needed_seconds,
            limit_seconds: limit.unwrap_or(MAX_SECONDS),
            is_last,
        }
    }

    fn submit(&mut self) {
        let submission = self.submission();
        let Submission { tasks, second, .. } = submission;
        let (first_id, wait) = (self.next_id, self.wait_seconds());
        self.next_id += tasks;
        if tasks == 1 && !submission.is_last && self.dice.chance(2) {
            let cancelled = (second + wait).min(self.campus.year.seconds);
            let job = self.job(&submission, first_id, [second, cancelled, cancelled], Outcome::CancelledPending);
            return self.ready.push_back(job);
        }
        for task in 0..tasks {
            // As in Slurm, the last task keeps the array's own id.
            let id = first_id + (task + 1) % tasks;
            let (mut submit, mut start) = (second, second + wait + task * self.dice.below(20));
            while self.runs_left() > 0 {
                // Nothing is left pending: a job that would start after the year starts at once.
                start = if start < self.campus.year.seconds { start } else { submit };
                let (end, outcome) = self.run(&submission, start);
                let job = self.job(&submission, id, [submit, start, end], outcome);
                self.ready.push_back(Job { task: (tasks > 1).then_some((first_id, task)), ..job });
                if outcome != Outcome::Requeued {
                    break;
                }
                // Slurm gives a requeued job a new submit time, and two minutes' rest.
                (submit, start) = (end, end + 120 + self.wait_seconds());
            }
        }
    }

    fn wait_seconds(&mut self) -> u64 {
        self.dice.spread(&[(55, 0..=30), (25, 30..=900), (15, 900..=14_400), (5, 14_400..=86_400)])
    }

    /// Counts one run, and says when and how it ends.
    fn run(&mut self, submission: &Submission, start: u64) -> (u64, Outcome) {
        let Submission { place, shape, limit_seconds, .. } = *submission;
        let (dice, is_free) = (&mut self.dice, shape.su_per_hour() == 0);
        let needed = (submission.needed_seconds * dice.within(80..=120) / 100).min(limit_seconds);
        let (seconds, outcome) = match dice.below(100) {
            0..5 => (dice.below(needed.min(120)), Outcome::Failed),
            5..8 => (dice.within(1..=needed), Outcome::Failed),
            8..11 => (dice.within(1..=needed), Outcome::Cancelled),
            // Slurm takes a moment to notice.
            11..14 => (limit_seconds + dice.below(30), Outcome::Timeout),
            14 => (dice.within(1..=needed), Outcome::Requeued),
            15..19 if is_free => (dice.within(1..=needed), Outcome::Requeued),
            19..24 if is_free => (dice.within(1..=needed), Outcome::Preempted),
            _ => (needed, Outcome::Completed),
        };
        self.spent[place] += shape.su_per_hour() * seconds;
        self.runs += 1;
        self.gpu_runs += u64::from(shape.gpus.is_some());
        let outlasts_year = start + seconds >= self.campus.year.seconds || submission.is_last;
        if outlasts_year { (self.campus.year.seconds, Outcome::Running) } else { (start + seconds, outcome) }
    }

    fn job(&mut self, submission: &Submission, id: u64, seconds: [u64; 3], outcome: Outcome) -> Job<'a> {
        let Submission { place, login, shape, mut limit_seconds, .. } = *submission;
        if outcome == Outcome::Running {
            // One of the last runs may have outlasted its own limit.
            limit_seconds = limit_seconds.max((seconds[2] - seconds[1] + 1).next_multiple_of(HOUR_SECONDS));
        }
        let [submit, start, end] = seconds.map(|second| self.campus.year.at(second));
        let (account, first_node) = (&self.campus.accounts[place], self.dice.within(1..=240));
        Job { id, task: None, account, shape, limit_seconds, submit, start, end, outcome, login, first_node }
    }
}

impl<'a> Iterator for Jobs<'a> {
    type Item = Job<'a>;

    fn next(&mut self) -> Option<Job<'a>> {
        if self.ready.is_empty() && self.runs_left() > 0 {
            self.submit();
        }
        self.ready.pop_front()
    }
}

/// `part / whole` of an amount, rounded down.
fn share(amount: u64, part: u64, whole: u64) -> u64 {
    (u128::from(amount) * u128::from(part) / u128::from(whole)) as u64
}
