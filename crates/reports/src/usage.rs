//! How one run adds to usage: its charge on the day it started, its seconds on the days it ran.

use std::{fmt, ops::AddAssign, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};
use hourbook_rules::runs::{Booked, Status};
use hourbook_types::{
    AccountName, Calendar, Day, Label, ParseError, Policy, RunRecord, Su, Text, Unit, spelling::as_text, words,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

const LONG_WAIT_SECONDS: u64 = 3_600;

words! {
    /// What usage can be grouped by.
    Dimension {
        Account = "account",
        /// The account just below the top of the query, `root` unless a subtree is asked for, with all below it.
        Subtree = "subtree",
        /// The first level of the tree, and the second.
        School = "school",
        Department = "department",
        /// Its number.
        Project = "project",
        User = "user",
        Cluster = "cluster",
        Partition = "partition",
        Qos = "qos",
        GpuType = "gpu_type",
        /// The credit that runs drew on.
        Unit = "unit",
        Day = "day",
        Month = "month",
        /// Of the calendar, such as 2026-Q3.
        Quarter = "quarter",
        Year = "year",
        /// By the calendar year that it ends in, such as FY2027.
        FiscalYear = "fiscal_year",
    }
}

impl Dimension {
    /// The key of that day, if this is a dimension of time.
    pub fn period_of(self, day: Day, policy: &Policy) -> Option<String> {
        let date = day.date();
        Some(match self {
            Self::Day => day.to_string(),
            Self::Month => date.strftime("%Y-%m").to_string(),
            Self::Quarter => format!("{}-Q{}", date.year(), (date.month() + 2) / 3),
            Self::Year => date.year().to_string(),
            Self::FiscalYear => format!("FY{}", policy.finance.fiscal_year(day)),
            _ => return None,
        })
    }
}

/// Several accounts, each with all below it.
#[derive(Debug, Clone, PartialEq)]
pub struct Subtrees(pub Vec<AccountName>);

impl FromStr for Subtrees {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.split(',').map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Subtrees {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(AccountName::as_str)).join(","))
    }
}

as_text!(Subtrees, "accounts, joined by commas");

/// Narrows usage or runs. Everything given must hold.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// This account alone.
    pub account: Option<AccountName>,
    /// This account and all below it.
    pub subtree: Option<AccountName>,
    /// These accounts, joined by commas, and all below them.
    #[param(value_type = Option<String>)]
    pub subtrees: Option<Subtrees>,
    /// The accounts of the project with this number.
    pub project: Option<u32>,
    pub user: Option<Text>,
    pub cluster: Option<Label>,
    pub partition: Option<Text>,
    pub qos: Option<Label>,
    pub gpu_type: Option<Label>,
    /// Only runs that drew on this credit. Left out, all runs count, and sums of credit are of the policy's first unit.
    pub unit: Option<Unit>,
    /// The first day that counts.
    pub from: Option<Day>,
    /// The first day that no longer counts.
    pub to: Option<Day>,
}

impl Filter {
    /// The top of every subtree that it names.
    pub fn tops(&self) -> impl Iterator<Item = &AccountName> {
        self.subtree.iter().chain(self.subtrees.iter().flat_map(|tops| &tops.0))
    }
}

/// Sums stop at the largest integer, which takes a million runs of the largest size allowed.
#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, BorshSerialize, BorshDeserialize)]
pub struct Measures {
    pub runs: u64,
    pub cpu_seconds: u64,
    pub gpu_seconds: u64,
    pub node_seconds: u64,
    pub charged: Su,
    /// Those of `runs` that have no price yet.
    pub unpriced: u64,
    /// From submission to start, summed over `runs`. Time on hold or behind a dependency counts too.
    pub wait_seconds: u64,
    /// Those of `runs` that waited over an hour.
    pub long_waits: u64,
}

impl Measures {
    fn combine(&mut self, other: &Self, operation: fn(u64, u64) -> u64) {
        self.runs = operation(self.runs, other.runs);
        self.cpu_seconds = operation(self.cpu_seconds, other.cpu_seconds);
        self.gpu_seconds = operation(self.gpu_seconds, other.gpu_seconds);
        self.node_seconds = operation(self.node_seconds, other.node_seconds);
        self.unpriced = operation(self.unpriced, other.unpriced);
        self.wait_seconds = operation(self.wait_seconds, other.wait_seconds);
        self.long_waits = operation(self.long_waits, other.long_waits);
    }

    pub fn take_back(&mut self, other: &Self) {
        self.combine(other, u64::saturating_sub);
        self.charged -= other.charged;
    }
}

impl AddAssign<&Self> for Measures {
    fn add_assign(&mut self, other: &Self) {
        self.combine(other, u64::saturating_add);
        self.charged += other.charged;
    }
}

/// A run's measures for each day and GPU type. The pieces add up to the run exactly.
///
/// With several GPU types, each has its own GPU-seconds and a share of the rest by its count of GPUs,
/// rounded down (the charge half to even) with the remainder on the last. The run counts once, under the first.
pub fn spread<'a>(calendar: &Calendar, run: &'a RunRecord, booked: &Booked) -> Vec<(Day, Option<&'a Label>, Measures)> {
    let mut pieces = Vec::new();
    let Some(end) = run.end.filter(|_| booked.status.counts_as_usage()) else { return pieces };
    let (span, elapsed) = ((end - run.start).max(1).unsigned_abs(), u64::from(run.elapsed_seconds));
    let (mut day, last_day) = (booked.day, calendar.day_of(end));
    let mut seconds_before = 0;
    loop {
        // Suspended time has no known place, so each day loses its share of it.
        let seconds_so_far = match day < last_day {
            true => {
                let passed = (calendar.start_of(day.plus_days(1)).min(end) - run.start).max(0).unsigned_abs();
                (u128::from(elapsed) * u128::from(passed) / u128::from(span)) as u64
            }
            false => elapsed,
        };
        let (seconds, is_first_day) = (seconds_so_far - seconds_before, day == booked.day);
        let wait_seconds = if is_first_day { (run.start - run.submit).max(0).unsigned_abs() } else { 0 };
        let whole = Measures {
            runs: is_first_day.into(),
            cpu_seconds: u64::from(run.cpus) * seconds,
            gpu_seconds: u64::from(run.gpu_count()) * seconds,
            node_seconds: u64::from(run.nodes.unwrap_or(0)) * seconds,
            charged: if is_first_day { booked.amount } else { Su::ZERO },
            unpriced: (is_first_day && booked.status == Status::Unpriced).into(),
            wait_seconds,
            long_waits: (wait_seconds > LONG_WAIT_SECONDS).into(),
        };
        if whole != Measures::default() {
            by_gpu_type(run, whole, |gpu_type, measures| pieces.push((day, gpu_type, measures)));
        }
        if day >= last_day {
            return pieces;
        }
        (day, seconds_before) = (day.plus_days(1), seconds_so_far);
    }
}

fn by_gpu_type<'a>(run: &'a RunRecord, mut left: Measures, mut each: impl FnMut(Option<&'a Label>, Measures)) {
    let mut gpus_left = run.gpu_count();
    if gpus_left == 0 {
        return each(None, left);
    }
    for (gpu_type, count) in run.gpus_by_type() {
        let share = |seconds: u64| (u128::from(seconds) * u128::from(count) / u128::from(gpus_left.max(count))) as u64;
        let piece = Measures {
            cpu_seconds: share(left.cpu_seconds),
            gpu_seconds: share(left.gpu_seconds),
            node_seconds: share(left.node_seconds),
            charged: left.charged.share(count, gpus_left),
            ..left
        };
        each(Some(gpu_type), piece);
        left.take_back(&piece);
        gpus_left = gpus_left.saturating_sub(count);
    }
}
