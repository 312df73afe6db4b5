//! The days that an account's periods cover: from its opening day, or by the calendar.

use hourbook_types::{
    Day, Policy, Su,
    policy::{Cycle, FirstPeriod, Timeline},
};

/// From the day `starts` until the day `ends` begins.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Span {
    /// Later than its first month's first day, if the account joined it late.
    pub starts: Day,
    pub ends: Day,
    /// The day that its grant lapses on.
    pub lapses: Day,
    pub months: u32,
    /// Months count from this day itself, so 31 August is followed by the last of February and then by 31 August.
    anchor: Day,
    months_before: u32,
}

impl Span {
    /// The day that is so many months into the whole period.
    pub fn after_months(&self, months: u32) -> Day {
        self.anchor.plus_months(self.months_before + months)
    }

    /// How much of a whole period's grant is given to one who joins on that day.
    pub fn part_of(&self, grant: Su, joins: Day, terms: FirstPeriod) -> Su {
        match terms {
            FirstPeriod::Whole => grant,
            FirstPeriod::ByMonths => {
                let left = (1..=self.months).filter(|month| self.after_months(*month) > joins).count();
                grant.share(left as u32, self.months)
            }
            FirstPeriod::ByDays => {
                grant.share((self.ends - joins).unsigned_abs(), (self.ends - self.after_months(0)).unsigned_abs())
            }
        }
    }
}

/// The periods that begin from `opened` to `through`, each as the policy of its first day says.
pub(crate) fn spans<'a>(
    opened: Day,
    through: Day,
    timeline: &'a Timeline,
    cycle_of: impl Fn(&'a Policy) -> Cycle<'a>,
) -> Vec<Span> {
    let mut spans = Vec::new();
    let cycles = timeline.versions().iter().map(|version| (version.from, cycle_of(&version.policy)));
    let cycles = cycles.filter(|(_, cycle)| cycle.months.is_some());
    if cycles.clone().next().is_none() {
        return spans;
    }
    let mut starts = opened;
    let mut anchor = opened;
    let mut months_before = 0;
    while starts <= through && starts < Day::LAST {
        let cycle = cycle_of(timeline.on(starts));
        let Some(months) = cycle.months else {
            months_before += 1;
            // A cycle by the calendar begins with its policy. Any other waits for the account's day of the month.
            let calendars = cycles.clone().filter(|(from, cycle)| *from > starts && cycle.starts.is_some());
            starts = calendars.map(|(from, _)| from).fold(anchor.plus_months(months_before), Day::min);
            continue;
        };
        if let Some(first) = cycle.starts {
            (anchor, months_before) = first.period_of(starts, months);
        }
        let after = |periods: u32| anchor.plus_months(months_before + periods * months);
        let ends = after(1);
        let lapses = if cycle.carry_periods == 0 { ends } else { after(1 + cycle.carry_periods) };
        spans.push(Span { starts, ends, lapses, months, anchor, months_before });
        (starts, months_before) = (ends, months_before + months);
    }
    spans
}
