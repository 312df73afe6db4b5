//! Mistakes in the terms of periods. A replay checks these too.

use super::{
    BadPolicy, Cut, Cycle, Policy,
    check::{MONTHS, require, within},
};

const MAX_CUTS: usize = 48;

impl Policy {
    /// Whether any kind of account has them.
    pub(super) fn has_periods(&self) -> bool {
        self.credit.cycle_months.is_some() || self.kinds.values().any(|kind| kind.cycle_months.is_some())
    }

    pub(super) fn check_periods(&self) -> Result<(), BadPolicy> {
        let common = self.cycle(None);
        // `[credit]` may hold terms that are only for the kinds with a cycle of their own.
        if common.months.is_some() || !self.has_periods() {
            check_cycle(common, "credit")?;
        }
        let cycles = self.kinds.iter().map(|(name, kind)| (name, self.cycle(Some(kind))));
        let mut own = cycles.filter(|(_, cycle)| *cycle != common);
        own.try_for_each(|(name, cycle)| check_cycle(cycle, &format!("kinds.{name}")))
    }
}

fn check_cycle(cycle: Cycle, table: &str) -> Result<(), BadPolicy> {
    let field = |key: &str| format!("{table}.{key}");
    let Some(months) = cycle.months else {
        let given = [
            ("cycle_starts", cycle.starts.is_some()),
            ("first_period", cycle.first_period != Default::default()),
            ("carry_periods", cycle.carry_periods > 0),
            ("overdraft", cycle.overdraft != Default::default()),
            ("until_used_percent", cycle.until_used_percent.is_some()),
            ("cuts", !cycle.cuts.is_empty()),
        ];
        let remedy = "it is about periods, and there are none; give cycle_months too";
        return given.into_iter().try_for_each(|(key, is_given)| require(!is_given, &field(key), remedy));
    };
    within(Some(months), MONTHS, &field("cycle_months"))?;
    let remedy = "with cycle_starts, periods must fit the year; give 1, 2, 3, 4, 6 or 12";
    require(cycle.starts.is_none() || 12_u32.is_multiple_of(months), &field("cycle_months"), remedy)?;
    within(Some(cycle.carry_periods), 0..=120, &field("carry_periods"))?;
    let is_percent = cycle.until_used_percent.is_none_or(|percent| !percent.is_zero() && percent <= 10_000.into());
    require(is_percent, &field("until_used_percent"), "give a percentage above 0 and up to 10000, such as 130")?;
    require(cycle.cuts.len() <= MAX_CUTS, &field("cuts"), "give 48 at most")?;
    for (place, cut) in cycle.cuts.iter().enumerate() {
        let field = field(&format!("cuts, number {}", place + 1));
        let remedy = format!("after_months must fall within the period of {months} months; give 1 or more, and fewer");
        require((1..months).contains(&cut.after_months), &field, &remedy)?;
        let is_part = !cut.under_percent.is_zero() && cut.under_percent.max(cut.cut_percent) <= 100.into();
        require(is_part, &field, "give percentages up to 100, and an under_percent above 0")?;
        let hides = |it: &Cut| it.after_months == cut.after_months && it.under_percent >= cut.under_percent;
        let remedy = "it can never apply, as an earlier one for that day fits all its accounts; put it first";
        require(!cycle.cuts[..place].iter().any(hides), &field, remedy)?;
    }
    Ok(())
}
