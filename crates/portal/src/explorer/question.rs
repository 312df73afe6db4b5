//! What the address asks for.

use std::ops::Range;

use axum::{extract::FromRequestParts, http::request::Parts};
use hourbook_reports::usage::{Dimension, Filter, Measures, Subtrees};
use hourbook_types::{AccountName, Appointment, Day, Unit, words};
use serde::Deserialize;

use crate::{
    Filters, Trouble, Visitor,
    kit::{day_words, hours, su},
};

/// The longest period that is drawn day by day.
pub const MAX_DAYS_DRAWN: i32 = 62;

words! {
    Measure { Su = "su", CpuHours = "cpu_hours", GpuHours = "gpu_hours", Runs = "runs" }
}

impl Measure {
    pub fn name(self, unit: &Unit) -> &str {
        match self {
            Self::Su => unit.as_str(),
            Self::CpuHours => "CPU-hours",
            Self::GpuHours => "GPU-hours",
            Self::Runs => "Runs",
        }
    }

    /// For charts, shares and order only.
    pub fn size(self, measures: &Measures) -> f64 {
        match self {
            Self::Su => measures.charged.approximate(),
            Self::CpuHours => measures.cpu_seconds as f64 / 3_600.0,
            Self::GpuHours => measures.gpu_seconds as f64 / 3_600.0,
            Self::Runs => measures.runs as f64,
        }
    }

    pub fn figure(self, measures: &Measures) -> String {
        match self {
            Self::Su => su(measures.charged),
            Self::CpuHours => hours(measures.cpu_seconds),
            Self::GpuHours => hours(measures.gpu_seconds),
            Self::Runs => crate::kit::count(measures.runs),
        }
    }
}

words! {
    Step { Month = "month", Day = "day" }
}

impl Step {
    pub fn dimension(self) -> Dimension {
        if self == Self::Day { Dimension::Day } else { Dimension::Month }
    }
}

/// What usage is shown by, each with its name.
pub const GROUPINGS: [(Dimension, &str); 9] = [
    (Dimension::School, "School"),
    (Dimension::Department, "Department"),
    (Dimension::Project, "Project"),
    (Dimension::Account, "Account"),
    (Dimension::User, "User"),
    (Dimension::Partition, "Partition"),
    (Dimension::GpuType, "GPU type"),
    (Dimension::Qos, "QOS"),
    (Dimension::Cluster, "Cluster"),
];

pub fn name_of(by: Dimension) -> &'static str {
    GROUPINGS.iter().find(|grouping| grouping.0 == by).map_or("Group", |grouping| grouping.1)
}

#[derive(Deserialize)]
struct View {
    by: Option<Dimension>,
    measure: Option<Measure>,
    step: Option<Step>,
    /// The last day that counts. People name that, where REST names the day after.
    through: Option<Day>,
}

pub(super) struct Question {
    pub by: Option<Dimension>,
    pub measure: Measure,
    pub step: Step,
    pub days: Range<Day>,
    pub filter: Filter,
    /// Those that the visitor inspects. Empty for one who sees the whole centre.
    pub subtrees: Vec<AccountName>,
}

impl<S: Send + Sync> FromRequestParts<S> for Question {
    type Rejection = Trouble;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Trouble> {
        let visitor = Visitor::from_request_parts(parts, state).await?;
        let Filters(view) = Filters::<View>::from_request_parts(parts, state).await?;
        let Filters(mut filter) = Filters::<Filter>::from_request_parts(parts, state).await?;
        if view.by.is_some_and(|by| GROUPINGS.iter().all(|grouping| grouping.0 != by)) {
            let known = GROUPINGS.map(|grouping| grouping.0.word()).join(", ");
            return Err(Trouble::field("by", format!("usage is shown by one of {known}")));
        }
        let last = view.through.unwrap_or(visitor.offers.today);
        let days = *filter.from.get_or_insert(a_year_before(last))..last.plus_days(1);
        if days.is_empty() {
            return Err(Trouble::field("through", "the period ends before it begins; swap its days"));
        }
        // Left open, the present month is read from its roll-up and not day by day.
        filter.to = (last < visitor.offers.today).then_some(days.end);
        // Otherwise their own jobs elsewhere would count too.
        let subtrees = visitor.me.inspects.clone();
        if filter.tops().next().is_none() {
            match &subtrees[..] {
                [] => {}
                [only] => filter.subtree = Some(only.clone()),
                several => filter.subtrees = Some(Subtrees(several.into())),
            }
        }
        let step = view.step.unwrap_or(if days.end - days.start <= MAX_DAYS_DRAWN { Step::Day } else { Step::Month });
        Ok(Self { by: view.by, measure: view.measure.unwrap_or(Measure::Su), step, days, filter, subtrees })
    }
}

impl Question {
    pub fn period(&self) -> String {
        let last = day_words(self.days.end.plus_days(-1));
        match self.days.start {
            Day::FIRST => format!("All time, through {last}"),
            first => format!("{} to {last}", day_words(first)),
        }
    }
}

/// The first day of the twelve months that end with that of `last`.
pub fn a_year_before(last: Day) -> Day {
    last.first_of_month().years_before(1).plus_months(1)
}

pub fn sees_everything(visitor: &Visitor) -> bool {
    visitor.me.roles.iter().any(|role| matches!(role, Appointment::Staff(_)))
}
