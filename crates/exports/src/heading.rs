//! What an export says about itself.

use std::fmt;

use hourbook_types::{Day, Zone};
use uuid::Uuid;

/// Booking days: `from` is in, and `to` is out.
#[derive(Debug, Default, Clone, Copy)]
pub struct Period {
    pub from: Option<Day>,
    pub to: Option<Day>,
}

impl Period {
    pub fn contains(self, day: Day) -> bool {
        self.from.is_none_or(|from| from <= day) && self.to.is_none_or(|to| day < to)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.from, self.to.map(|to| to.plus_days(-1))) {
            (Some(first), Some(last)) => write!(f, "{first} through {last}"),
            (Some(first), None) => write!(f, "from {first}"),
            (None, Some(last)) => write!(f, "through {last}"),
            (None, None) => f.write_str("all days"),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Heading {
    pub ledger: Uuid,
    pub zone: Zone,
    pub period: Period,
    /// The last entry read.
    pub seq: u64,
    /// The Merkle root of the entries up to `seq`, in hex.
    pub root: String,
    /// Whether `seq` closed the period.
    pub is_closed: bool,
    /// Whether a policy had named a unit by then. Until one does, tables have no column for it.
    pub has_units: bool,
}

impl Heading {
    pub(crate) fn lines(&self) -> [(&'static str, String); 4] {
        let Self { ledger, zone, period, seq, root, is_closed, .. } = self;
        let status = if *is_closed {
            format!("Closed by entry {seq}; these figures are final")
        } else {
            format!("Open, as known at entry {seq}; these figures may still change")
        };
        [
            ("Booked", format!("{period} ({zone})")),
            ("Status", status),
            ("Ledger", ledger.to_string()),
            ("Journal root", root.clone()),
        ]
    }
}
