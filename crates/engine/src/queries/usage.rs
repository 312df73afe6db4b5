//! Usage and fairshare, from the daily and monthly roll-ups.

use std::{borrow::Cow, collections::BTreeMap};

use hourbook_reports::{
    fairshare::{self, Standing, window},
    usage::{Dimension, Filter, Measures},
};
use hourbook_types::{
    Day, Instant, Su, Unit,
    policy::{Algorithm, Fairshare, Window},
};

use super::{
    Sight,
    totals::{Grouped, Keys, Totals, grains},
    user_of,
};
use crate::{Answer, Engine, Error, books::Books};

#[derive(Debug, Clone, PartialEq)]
pub struct UsageRow {
    pub keys: Keys,
    pub measures: Measures,
}

impl Engine {
    /// In order of their keys. With no dimension, one row of totals.
    pub fn usage(&self, filter: &Filter, by: &[Dimension]) -> Result<Answer<Vec<UsageRow>>, Error> {
        let Answer { seq, value } = self.usage_in_sight(filter, by, &Sight::Everything)?;
        Ok(Answer { seq, value: value.rows_after(None).map(|(keys, measures)| UsageRow { keys, measures }).collect() })
    }

    pub fn usage_in_sight(
        &self,
        filter: &Filter,
        by: &[Dimension],
        sight: &Sight,
    ) -> Result<Answer<Grouped<Measures>>, Error> {
        let counted = self.unit_summed(filter, by)?;
        self.read(|Books { decider, listings, .. }| {
            let (mut totals, chosen) =
                Totals::<Measures>::new(&decider.state, &listings.catalogue, filter, by, counted, sight);
            for grain in totals.grains()?.into_iter().filter(|_| chosen.len() > 0) {
                let day = totals.begin(grain);
                chosen.each_of(listings.usage.read(&decider.store, &grain)?, |profile, placed, measures| {
                    if let Some((total, is_counted)) = totals.of(profile, *placed, day) {
                        *total +=
                            &Measures { charged: if is_counted { measures.charged } else { Su::ZERO }, ..measures };
                    }
                });
            }
            Ok(totals.finish())
        })
    }

    /// The one that a query's sums of credit are in; `None` if each row has its own.
    pub fn unit_summed(&self, filter: &Filter, by: &[Dimension]) -> Result<Option<Unit>, Error> {
        let state = self.state();
        let last = filter.to.map_or(Day::LAST, |to| to.plus_days(-1)).min(state.today(self.now()));
        Ok(Some(state.unit(filter.unit, last)?).filter(|_| !by.contains(&Dimension::Unit)))
    }

    /// As of now, or as the day `at` begins.
    pub fn fairshare(&self, settings: &Fairshare, at: Option<Day>) -> Result<Answer<Vec<Standing>>, Error> {
        let now = self.now();
        if settings.algorithm == Algorithm::Window {
            return self.read(|books| by_window(books, &settings.window, at, now));
        }
        self.read(|Books { decider, listings, .. }| {
            let (before, present) = (at.unwrap_or(Day::LAST), at.unwrap_or(decider.state.today(now)));
            let by_profile = listings.decayed_charges(&decider.store, before, present, settings.half_life_days)?;
            let mut usage = fairshare::Usage::new();
            for ((_, profile), used) in listings.catalogue.profiles.iter().zip(by_profile) {
                if let Some(used) = used {
                    *usage
                        .entry(decider.state.resolve(&profile.account).clone())
                        .or_default()
                        .entry(user_of(&decider.state, profile).map(Cow::into_owned))
                        .or_default() += used;
                }
            }
            Ok(fairshare::standings(&decider.state, &usage, settings))
        })
    }
}

fn by_window(
    Books { decider, listings, .. }: &mut Books,
    terms: &Window,
    at: Option<Day>,
    now: Instant,
) -> Result<Vec<Standing>, Error> {
    let (state, catalogue) = (&decider.state, &listings.catalogue);
    let (today, mut used) = (at.unwrap_or(state.today(now)), BTreeMap::new());
    let days = window::days(terms, at.unwrap_or(today.plus_days(1)));
    for grain in grains(catalogue, days.clone(), false) {
        for (profile, measures) in listings.usage.read(&decider.store, &grain)?.iter() {
            let profile = &catalogue.profiles[profile];
            if terms.counts(profile.partition.as_ref()) {
                let seconds: &mut u64 = used.entry(state.resolve(&profile.account).clone()).or_default();
                *seconds = seconds.saturating_add(measures.node_seconds);
            }
        }
    }
    Ok(window::standings(state, &used, terms, days, today))
}
