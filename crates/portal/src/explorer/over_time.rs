//! The stacked bars: the largest few groups, and all others as one.

use std::collections::BTreeMap;

use hourbook_reports::usage::{Filter, Measures};
use hourbook_types::Day;
use maud::{Markup, html};
use serde_json::json;

use super::{
    groups::{Grouping, Row, usage},
    question::{MAX_DAYS_DRAWN, Question, Step},
};
use crate::{
    Trouble, Visitor,
    kit::{MAX_SERIES, Series, bar_chart},
};

/// Of groups times periods. Beyond it, asking for each drawn group is quicker than asking for all at once.
const MAX_ROWS_AT_ONCE: usize = 2_000;

/// Every day or month from the first with usage to the last, so that a quiet one shows as a gap.
pub struct Axis {
    pub filter: Filter,
    /// As REST names them.
    keys: Vec<String>,
    pub labels: Vec<String>,
    pub totals: Vec<Measures>,
    is_cut: bool,
}

impl Axis {
    pub async fn of(visitor: &Visitor, Question { step, days, filter, .. }: &Question) -> Result<Self, Trouble> {
        let earliest = days.end.plus_days(-MAX_DAYS_DRAWN);
        let is_cut = *step == Step::Day && days.start < earliest;
        let filter = Filter { from: if is_cut { Some(earliest) } else { filter.from }, ..filter.clone() };
        let rows = usage(visitor, &filter, &[step.dimension()]).await?;
        let (ending, key, label) = if *step == Step::Day { ("", "%F", "%-d %b") } else { ("-01", "%Y-%m", "%b %Y") };
        let day_of = |row: Option<&Row>| format!("{}{ending}", row?.period.as_ref()?).parse::<Day>().ok();
        let (first, last) = (day_of(rows.first()), day_of(rows.last()));
        let next = |day: &Day| if *step == Step::Day { day.plus_days(1) } else { day.plus_months(1) };
        let starts: Vec<_> = std::iter::successors(first, |day| (Some(*day) < last).then(|| next(day))).collect();
        let spelt = |format| starts.iter().map(|day| day.date().strftime(format).to_string()).collect();
        let axis = Self { filter, keys: spelt(key), labels: spelt(label), totals: Vec::new(), is_cut };
        Ok(Self { totals: axis.spread(&rows), ..axis })
    }

    fn spread<'a>(&self, rows: impl IntoIterator<Item = &'a Row>) -> Vec<Measures> {
        let found: BTreeMap<_, _> = rows.into_iter().map(|row| (row.period.as_ref(), row.measures)).collect();
        self.keys.iter().map(|key| found.get(&Some(key)).copied().unwrap_or_default()).collect()
    }

    pub fn note(&self) -> Markup {
        html! {
            @if self.is_cut { p.note { "Only the period's last " (MAX_DAYS_DRAWN) " days are drawn day by day." } }
        }
    }
}

/// `ranked` has the largest first.
pub async fn chart(
    visitor: &Visitor,
    question: &Question,
    grouping: &Grouping,
    ranked: &[Row],
) -> Result<Markup, Trouble> {
    let (axis, Question { measure, step, .. }) = (Axis::of(visitor, question).await?, question);
    let by = [grouping.by, step.dimension()];
    let parameter = grouping.parameter().filter(|_| ranked.len() * axis.keys.len() > MAX_ROWS_AT_ONCE);
    // No filter finds the runs that lack a name, so they are then left among the others.
    let drawable = ranked.iter().filter(|row| measure.size(&row.measures) > 0.0);
    let drawn: Vec<_> = drawable.filter(|row| parameter.is_none() || row.key.is_some()).take(MAX_SERIES - 1).collect();
    let mut rows = Vec::new();
    match parameter {
        None => rows = usage(visitor, &axis.filter, &by).await?,
        Some(parameter) => {
            for group in &drawn {
                let mut narrowed = json!(axis.filter);
                narrowed[parameter] = json!(group.key);
                rows.extend(usage(visitor, &serde_json::from_value(narrowed).map_err(Trouble::internal)?, &by).await?);
            }
        }
    }
    let sized = |name, parts: &[Measures]| Series { name, values: parts.iter().map(|it| measure.size(it)).collect() };
    let (mut series, mut others) = (Vec::new(), axis.totals.clone());
    for group in drawn {
        let parts = axis.spread(rows.iter().filter(|row| row.key == group.key));
        others.iter_mut().zip(&parts).for_each(|(rest, part)| rest.take_back(part));
        series.push(sized(grouping.name(group.key.as_deref()), &parts));
    }
    series.extend(Some(sized("Other".into(), &others)).filter(|other| other.values.iter().any(|size| *size > 0.0)));
    let label = format!(
        "{} each {step}, by {}. The table below has the totals.",
        measure.name(&visitor.unit()),
        grouping.noun()
    );
    Ok(html! {
        @if series.is_empty() || axis.keys.is_empty() {
            p.muted { "There are no " (measure.name(&visitor.unit())) " to draw. Choose another measure or period." }
        } @else {
            (bar_chart(&label, &axis.labels, &series))
        }
        (axis.note())
    })
}
