//! Nodes that an account owns, and the credit they convert into.

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    amount::{Money, Su},
    calendar::Day,
    lots::{Lot, LotId},
    policy::{Conversion, LotKind, PartPeriod, Timeline},
    reallocation::Span,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Hardware {
    pub nodes: u32,
    /// Of all the nodes together.
    pub cores: u32,
    /// Of all the nodes together.
    pub gpus: u32,
    pub starts: Day,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Money>,
}

impl Hardware {
    /// What it earns in a whole year; `None` past the largest amount.
    pub fn yearly(&self, terms: &Conversion) -> Option<Su> {
        self.earned(terms, 1, 1)
    }

    /// The day its earning stops.
    pub fn ends(&self, terms: &Conversion) -> Day {
        self.starts.plus_months(12 * (terms.warranty_years + terms.years_after_warranty))
    }

    /// `part / whole` of a year's credit, rounded once.
    fn earned(&self, terms: &Conversion, part: i128, whole: i128) -> Option<Su> {
        let hourly = terms.core.millionths() * i128::from(self.cores) + terms.gpu.millionths() * i128::from(self.gpus);
        let (available, of) = terms.availability.fraction();
        Su::from_ratio(hourly.checked_mul(i128::from(terms.hours_a_year) * available * part)?, of * whole)
    }

    /// Its lot in one period of conversions, which lapses with that period.
    pub(crate) fn lot_in(&self, seq: u64, span: Span, timeline: &Timeline) -> Option<Lot> {
        let starts = self.starts.max(span.starts);
        let terms = timeline.on(starts).conversion.as_ref()?;
        let (days_covered, days) = (self.ends(terms).min(span.ends) - starts, span.ends - span.starts);
        let days_earned = match terms.part_period {
            _ if days_covered <= 0 => return None,
            PartPeriod::Prorated => days_covered,
            PartPeriod::Nothing if days_covered < days => return None,
            PartPeriod::Nothing | PartPeriod::Whole => days,
        };
        let amount = self.earned(terms, i128::from(span.months) * i128::from(days_earned), 12 * i128::from(days));
        let id = LotId::Hardware(seq, starts);
        Some(Lot::new(id, LotKind::Converted, amount.unwrap_or(Su::LARGEST), starts, Some(span.ends)))
    }
}
