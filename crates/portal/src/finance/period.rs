//! Whole months, as the reports are asked for.

use hourbook_api::Months;
use hourbook_rules::Month;
use serde::Deserialize;

use crate::{Trouble, Visitor, kit::Field};

/// How far back the lists of months reach. An address may name any.
const YEARS_OFFERED: u8 = 10;

#[derive(Deserialize)]
pub struct Period {
    pub from: Option<Month>,
    pub through: Option<Month>,
}

impl Period {
    pub fn months(&self) -> Result<Months, Trouble> {
        if self.from.zip(self.through).is_some_and(|(from, through)| through < from) {
            return Err(Trouble::field("through", "the period ends before it begins; swap its months"));
        }
        Ok(Months { from: self.from.map(|month| month.days().start), to: self.through.map(|month| month.days().end) })
    }

    pub fn fields(&self, visitor: &Visitor) -> [Field; 2] {
        let mut months = recent_months(visitor);
        months.extend([self.from, self.through].into_iter().flatten());
        months.sort_by(|a, b| b.cmp(a));
        months.dedup();
        [("from", "From", "The beginning", self.from), ("through", "Through", "Today", self.through)].map(
            |(name, label, open, chosen)| {
                let each = months.iter().map(|month| (month.to_string(), month.in_words()));
                Field::select(name, label, [(String::new(), open.into())].into_iter().chain(each))
                    .value(chosen.map(|month| month.to_string()).unwrap_or_default())
            },
        )
    }
}

/// The present one first.
pub fn recent_months(visitor: &Visitor) -> Vec<Month> {
    let today = visitor.offers.today;
    let earlier = |month: &Month| Some(Month::of(month.days().start.plus_days(-1)));
    std::iter::successors(Some(Month::of(today)), earlier).take(12 * usize::from(YEARS_OFFERED)).collect()
}
