//! What runs used of what they were allocated, by the day they started.

use hourbook_reports::{
    efficiency::Sums,
    usage::{Dimension, Filter},
};

use super::{Sees, runs::read_run, totals::Totals};
use crate::{
    Answer, Engine, Error,
    books::{Books, Decider},
    views::listings::Grain,
};

/// A key for each dimension asked for, and the sums of the runs that have them.
type Row = (Vec<Option<String>>, Sums);

impl Engine {
    /// In order of their keys, for the runs that `sees` passes. A group whose runs were not measured has empty sums.
    pub fn efficiency(&self, filter: &Filter, by: &[Dimension], sees: &Sees) -> Result<Answer<Vec<Row>>, Error> {
        let counted = self.unit_summed(filter, by)?;
        let mut answer = self.read(|Books { decider: Decider { state, history, store }, listings, .. }| {
            let mut totals = Totals::<Sums>::new(state, &listings.catalogue, filter, by, counted, sees);
            for grain in totals.grains()? {
                let day = totals.begin(grain);
                for (profile, _) in listings.usage.read(store, &grain)?.0.iter().filter(|(_, used)| used.runs > 0) {
                    totals.of(*profile, day);
                }
                let add = |(total, is_counted): (&mut Sums, bool), sums: Sums| {
                    *total += &if is_counted { sums } else { sums.without_credit() };
                };
                if let Grain::Month(month) = grain {
                    let rows = listings.efficiency.read(store, &month)?.0.iter();
                    for (profile, sums) in rows.filter(|(_, sums)| **sums != Sums::default()) {
                        totals.of(*profile, day).into_iter().for_each(|total| add(total, *sums));
                    }
                    continue;
                }
                for (listed, _) in listings.runs.read(store, &day)?.0.iter().filter(|(_, run)| run.is_measured) {
                    if let Some(total) = totals.of(listed.profile, day)
                        && let Some(run) = read_run(&mut history.runs, store, &listings.catalogue, *listed)?
                    {
                        add(total, Sums::of(&run.facts, &run.booked).unwrap_or_default());
                    }
                }
            }
            Ok(Vec::from_iter(totals.rows()))
        })?;
        answer.value.sort_by(|a, b| a.0.cmp(&b.0));
        if by.is_empty() && answer.value.is_empty() {
            answer.value.push(Row::default());
        }
        Ok(answer)
    }
}
