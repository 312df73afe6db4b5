//! What runs used of what they were allocated, by the day they started.

use hourbook_reports::{
    efficiency::Sums,
    usage::{Dimension, Filter},
};

use super::{
    Sight,
    runs::read_run,
    totals::{Grouped, Totals},
};
use crate::{Answer, Engine, Error, books::Books, decider::Decider, views::listings::Grain};

impl Engine {
    /// A group whose runs were not measured has empty sums.
    pub fn efficiency(&self, filter: &Filter, by: &[Dimension], sight: &Sight) -> Result<Answer<Grouped<Sums>>, Error> {
        let counted = self.unit_summed(filter, by)?;
        self.read(|Books { decider: Decider { state, history, store, .. }, listings, .. }| {
            let (mut totals, chosen) = Totals::<Sums>::new(state, &listings.catalogue, filter, by, counted, sight);
            for grain in totals.grains()? {
                let day = totals.begin(grain);
                let mut has_runs = false;
                chosen.each_of(listings.usage.read(store, &grain)?, |profile, placed, used| {
                    has_runs |= used.runs > 0 && totals.of(profile, *placed, day).is_some();
                });
                let add = |(total, is_counted): (&mut Sums, bool), sums: Sums| {
                    *total += &if is_counted { sums } else { sums.without_credit() };
                };
                if let Grain::Month(month) = grain {
                    chosen.each_of(listings.efficiency.read(store, &month)?, |profile, placed, sums| {
                        totals.of(profile, *placed, day).into_iter().for_each(|total| add(total, sums));
                    });
                    continue;
                }
                if !has_runs {
                    continue;
                }
                for (listed, _) in listings.runs.read(store, &day)?.0.iter().filter(|(_, run)| run.is_measured) {
                    if let Some(total) = chosen.get(listed.profile).and_then(|it| totals.of(listed.profile, *it, day))
                        && let Some(run) = read_run(&mut history.runs, store, &listings.catalogue, *listed)?
                    {
                        add(total, Sums::of(&run.facts, &run.booked).unwrap_or_default());
                    }
                }
            }
            Ok(totals.finish())
        })
    }
}
