//! One lab under `hpc3`, worked out day by day in millionths of an SU, with none of the ledger's code.

use std::collections::BTreeMap;

use jiff::{ToSpan, civil::Date};

pub const SU: i64 = 1_000_000;
pub const BINS: [i64; 5] = [12_500, 25_000, 50_000, 75_000, 100_000];

/// In the order that they are spent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Credit {
    Converted,
    PeriodGrant,
    Refund,
    Purchased,
}

#[derive(Clone, Copy)]
pub struct Lot {
    pub credit: Credit,
    pub left: i64,
    pub starts: Date,
    pub expires: Date,
}

#[derive(Clone)]
pub struct Lab {
    pub name: String,
    pub anniversary: Date,
    /// Its place in [`BINS`].
    pub bin: usize,
    pub grant_used: i64,
    pub overdraft: i64,
    /// Apart from each period's grant.
    pub lots: Vec<Lot>,
    pub charges: BTreeMap<Date, i64>,
}

impl Lab {
    pub fn reallocation_after(&self, day: Date) -> Date {
        (1..).map(|periods| self.anniversary + (6 * periods).months()).find(|turn| *turn > day).unwrap()
    }

    /// Granted, converted, purchased and overdraft as the day `at` begins.
    pub fn figures(mut self, moved: Date, at: Date) -> [i64; 4] {
        let mut turn = self.reallocation_after(moved);
        self.grant(moved, turn);
        for day in moved.series(1.day()).take_while(|day| *day <= at) {
            self.lots.retain(|lot| lot.expires > day);
            if day == turn {
                (self.bin, self.grant_used, turn) = (self.next_bin(), 0, self.reallocation_after(day));
                self.grant(day, turn);
            }
            self.overdraft += self.charges.get(&day).filter(|_| day < at).unwrap_or(&0);
            for lot in self.lots.iter_mut().filter(|lot| lot.starts <= day) {
                let drawn = lot.left.min(self.overdraft);
                (lot.left, self.overdraft) = (lot.left - drawn, self.overdraft - drawn);
                self.grant_used += if lot.credit == Credit::PeriodGrant { drawn } else { 0 };
            }
        }
        let left = |credit| -> i64 {
            self.lots.iter().filter(|lot| lot.credit == credit && lot.starts <= at).map(|lot| lot.left).sum()
        };
        let granted = left(Credit::PeriodGrant) + left(Credit::Refund);
        [granted, left(Credit::Converted), left(Credit::Purchased), self.overdraft]
    }

    fn grant(&mut self, starts: Date, expires: Date) {
        let left = BINS[self.bin] * SU - self.grant_used;
        self.lots.push(Lot { credit: Credit::PeriodGrant, left, starts, expires });
        self.lots.sort_by_key(|lot| (lot.credit, lot.expires));
    }

    fn next_bin(&self) -> usize {
        let percent = BINS[self.bin] * SU / 100;
        match self.grant_used {
            used if used < 100 * SU => 0,
            used if used > 85 * percent => (self.bin + 1).min(BINS.len() - 1),
            used if used >= 50 * percent => self.bin,
            used if used >= 25 * percent => self.bin.saturating_sub(1),
            _ => self.bin.saturating_sub(2),
        }
    }
}
